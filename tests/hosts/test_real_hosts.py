"""The real hosts, against a mock model, in a jail with loopback only. See README.md."""

import pytest

from tests.hosts import drive_gates, drive_learning, drive_memory, drive_patrol
from tests.hosts.lab.scenario import in_jail
from tests.hosts.marks import needs_hosts

pytestmark = needs_hosts


@pytest.mark.parametrize(
    "host", ["claude-code", "codex", "openclaw", "hermes", "opencode"]
)
def test_an_applied_rule_is_in_the_hosts_next_model_request(host):
    assert in_jail(drive_learning.teach, host) == {
        "before": {"rule": False, "own_text": True},
        "applied": {"rule": True, "own_text": True},
        "undone": {"rule": False, "own_text": True},
    }


def test_the_real_claude_program_serves_as_a_provider():
    assert in_jail(drive_learning.provide, "claude-code") == {
        "pending": ["Never quote prices in a first email."],
        "new_transcripts": 0,
    }


@pytest.mark.parametrize(
    "host", ["claude-code", "codex", "openclaw", "hermes", "opencode"]
)
def test_a_gated_tool_runs_once_after_approval_and_never_without(host):
    assert in_jail(drive_gates.tools, host) == {
        "held": {"sent": [], "states": ["pending", "pending"], "told": True},
        "may_decide": False,
        "approved": {"sent": ["Hello, Dana."], "state": "done"},
        "stopped": {"sent": ["Hello, Dana."], "told": True, "works": True},
        "doctor": "ok",
        "broken": {"told": True, "works": False},
    }


def test_openclaws_replies_and_messages_reach_others_only_after_approval():
    assert in_jail(drive_gates.replies, "openclaw") == {
        "held": [["To the owner."], [], []],
        "approved": [["By the tool."], ["To a stranger."]],
        "states": ["done", "done"],
        "more": False,
    }


def test_a_hung_openclaw_session_is_rotated_and_its_next_request_holds_the_handoff():
    assert in_jail(drive_patrol.hung_session, "openclaw") == {
        "symptoms": ["stall"],
        "handoff": True,
        "old_context": False,
        "confirmed": True,
        "transcript_kept": True,
    }


def test_an_idle_openclaw_sub_agent_is_stopped():
    assert in_jail(drive_patrol.subagent, "openclaw") == {
        "reported": True,
        "stopped": True,
    }


@pytest.mark.parametrize("host", ["claude-code", "codex", "hermes", "opencode"])
def test_a_killed_host_is_noticed_and_its_next_session_gets_the_handoff(host):
    assert in_jail(drive_patrol.killed, host) == {
        "hung": ["stall"],
        "killed": True,
        "handoff": True,
        "afterwards": [],
    }


def test_claude_code_at_a_permission_prompt_is_waiting():
    assert in_jail(drive_patrol.prompting, "claude-code") == {
        "state": "waiting",
        "symptoms": [],
    }


@pytest.mark.parametrize(
    "host", ["claude-code", "codex", "openclaw", "hermes", "opencode"]
)
def test_a_note_made_over_mcp_is_in_a_later_prompts_request(host):
    assert in_jail(drive_memory.remembering, host) == {
        "trust": ["untrusted", "unverified"],
        "injected": True,
        "contract": True,
        "looked_up": True,
        "learned": [],
    }
