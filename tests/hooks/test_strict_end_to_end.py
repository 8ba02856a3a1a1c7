"""Strict checks and drafts that break a rule, with the installed hook and the real API."""

from tests.gates.rules import enforce
from tests.hooks.hosts import EMAIL, started
from tests.hooks.test_end_to_end import approve
from tests.world import eventually

PUSH = ("Bash", {"command": "git push"})


def test_a_strict_call_is_held_woken_run_once_and_reported(claude, world, real_api):
    claude.connect()
    check = {"commands": ["git push"], "unless_after": ["pytest"]}
    enforce(world, "Always test before you push.", check, strict=True, agent="desk")
    held = claude.call(*PUSH)
    assert not held.runs and "held as D1" in held.reason and "[L1]" in held.reason
    approve(world, "D1")
    assert "git push" in eventually(started)[0]["stdin"]
    assert claude.call(*PUSH, tool_use_id="c2").runs
    claude.call(*PUSH, "PostToolUse", tool_use_id="c2", tool_response="pushed")
    assert world.json("why", "D1")[0]["state"] == "done"

    assert "held as D2" in claude.call(*PUSH).reason
    assert claude.shell("pytest").runs and claude.call(*PUSH).runs
    claude.call(*PUSH, "PostToolUse", tool_response="pushed")
    assert world.pending() == []


def test_a_draft_is_returned_once_through_the_hook(claude, world, real_api):
    claude.connect()
    enforce(world, "Never open with hello.", {"says": ["hello"]}, agent="desk")
    returned = claude.call(*EMAIL)
    assert not returned.runs and "[L1] Never open with hello." in returned.reason
    assert world.pending() == []
    assert "held as D2" in claude.call(*EMAIL).reason
