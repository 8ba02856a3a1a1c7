"""`agent add`, `agent move`, `agent remove` and `connect --all`."""

import shutil

import pytest

from governance.connect.connections import Connections
from governance.errors import CountersignError
from tests.hooks.hosts import EMAIL, Host
from tests.roster.lived_in import RULE, live
from tests.roster.test_init import work_in


def add(world, name, *options, runtime="codex", typed=""):
    folder = world.root / name
    folder.mkdir(exist_ok=True)
    words = ("--runtime", runtime, "--workspace", str(folder), *options)
    return world.attempt("agent", "add", name, *words, typed=typed)


def test_a_new_agent_gets_the_fleets_rules(world):
    world.run("teach", "all", RULE)
    assert add(world, "clerk", typed="n\n").err == "Nothing was changed.\n"
    assert list(world.open().fleet.agents) == ["scout"]
    assert "countersign connect clerk" in add(world, "clerk", typed="y\n").out
    assert RULE in (world.root / "clerk/AGENTS.md").read_text()


def test_the_first_agent_needs_no_init(world):
    world.home.fleet_file.unlink()
    assert add(world, "clerk", "--yes", runtime="Claude Code").code == 0
    assert world.open().fleet.agents["clerk"].runtime == "claude-code"


def test_a_wrong_agent_is_refused_with_the_cause(world):
    before = world.home.fleet_file.read_bytes()
    logs = ("--transcripts", str(world.logs()))
    assert "already" in add(world, "Scout", "--yes").err
    assert "Did you mean codex?" in add(world, "x", "--yes", runtime="codx").err
    assert "needs --transcripts" in add(world, "x", "--yes", runtime="generic").err
    assert "claimed twice" in add(world, "x", *logs, "--yes", runtime="generic").err
    nowhere = ("--runtime", "codex", "--workspace", "/no/such", "--yes")
    assert "is not a folder" in world.attempt("agent", "add", "x", *nowhere).err
    assert world.home.fleet_file.read_bytes() == before


def test_a_linked_fleet_file_stays_a_link(world):
    kept = world.root / "dotfiles.yaml"
    world.home.fleet_file.rename(kept)
    world.home.fleet_file.symlink_to(kept)
    add(world, "clerk", "--yes")
    assert world.home.fleet_file.is_symlink() and "clerk:" in kept.read_text()


def test_removing_says_what_it_does_and_keeps_the_history(world, scout):
    live(world, scout)
    assert "With --yes" in world.attempt("agent", "remove", "scout").err
    refused = world.attempt("agent", "remove", "scout", typed="\n")
    assert "D1" in refused.out and "leave 2 rules in its files" in refused.out
    assert refused.code == 1 and scout.state("D2") == "pending"

    world.run("agent", "remove", "scout", "--yes")
    assert world.open().fleet.agents == {} and world.pending() == []
    assert scout.http.get("/v1/proposals/D2").status_code == 401
    assert world.json("why", "D1")[0]["state"] == "undone"
    assert "its agent was removed" in world.run("show", "D2")
    assert RULE in world.run("why", "L1") and "agent removed" in world.run("history")
    assert "D1" in world.run("history", "Scout")
    assert "D1" in [each["id"] for each in world.json("history", "scout")["events"]]
    assert "There is no agent scoot" in world.attempt("history", "scoot").err
    world.run("run", "patrol")
    assert world.json("incidents") == []

    logs = ("--transcripts", str(world.logs()))
    added = add(world, "scout", *logs, "--yes", runtime="generic")
    assert "history of the earlier agent called scout" in added.out
    assert [rule["id"] for rule in world.json("rules")] == ["L1", "L3"]
    assert scout.http.get("/v1/proposals/D2").status_code == 401


def test_removing_disconnects(world, host, api):
    host.connect()
    assert "disconnect it" in world.run("agent", "remove", "desk", "--yes")
    assert not host.hooks_file.exists()


@pytest.mark.parametrize("prepare", [shutil.move, shutil.copytree, None])
def test_rules_and_hooks_follow_a_move(world, host, api, prepare):
    host.connect()
    world.run("teach", "desk", RULE)
    world.run("teach", "all", "Never use emoji.")
    old_file = world.rule_file("desk")
    new = world.root / "new place"
    if prepare:
        prepare(host.workspace, new)
    else:
        new.mkdir()
    world.run("agent", "move", "desk", str(new), "--yes")

    assert world.rule_file("desk").is_relative_to(new)
    assert not old_file.exists() or old_file.read_text() == ""
    written = world.rule_file("desk").read_text()
    assert written.count(RULE) == written.count("Never use emoji.") == 1
    moved = Host(world, host.runtime)
    moved.workspace = new
    assert "Held as D4" in moved.call(*EMAIL).reason
    world.run("run", "drift")
    assert world.pending() == []
    world.run("undo", "L1")
    assert RULE not in world.rule_file("desk").read_text()


def test_a_move_leaves_a_shared_file_to_the_others(world):
    world.add_agent("clerk", workspace=world.root / "scout")
    world.run("teach", "all", "Never use emoji.")
    world.run("teach", "scout", RULE)
    (world.root / "own").mkdir()
    world.run("agent", "move", "scout", str(world.root / "own"), "--yes")
    shared = world.rule_file("clerk").read_text()
    assert "Never use emoji." in shared and RULE not in shared
    assert RULE in world.rule_file().read_text()


def test_transcripts_in_the_workspace_move_with_it_and_teach_nothing_twice(world):
    world.add_agent("scout", transcripts=world.root / "scout/logs")
    world.teach(RULE)
    shutil.move(world.root / "scout", world.root / "moved")
    world.run("agent", "move", "scout", str(world.root / "moved"), "--yes")
    assert world.open().fleet.agents["scout"].transcripts == world.root / "moved/logs"
    world.run("run", "reflector")
    assert len(world.json("pending")[0]["evidence"]) == 1
    assert world.json("incidents") == []
    result = world.attempt("agent", "move", "scout", "/no/such", "--yes")
    assert "Make or move the folder first" in result.err


def test_connect_all_asks_once_and_one_fault_stops_no_other(world, api):
    for name in ("desk", "front", "broken"):
        world.add_agent(name, "claude-code")
    world.add_agent("clerk", "codex")
    (world.root / "broken/.claude").mkdir()
    (world.root / "broken/.claude/settings.local.json").write_text("{nope")
    result = world.attempt("connect", "--all", typed="y\n")
    assert result.code == 1 and "broken cannot be connected" in result.err
    assert result.out.count("Make these changes?") == 1
    assert "scout has no host to put hooks in" in result.out
    for name, runtime in (("desk", "claude-code"), ("clerk", "codex")):
        assert not Host(world, runtime, name).call(*EMAIL).runs
    assert world.attempt("connect").code == 2


def test_what_was_said_just_before_a_move_is_learned(world):
    work_in(world, world.root / "shop")
    add(world, "shop", "--yes", runtime="claude-code")
    shutil.move(world.root / "shop", world.root / "store")
    world.run("agent", "move", "shop", str(world.root / "store"), "--yes")
    world.run("run", "reflector")
    assert world.pending() == ["Never deploy shop on Fridays."]


def test_a_move_that_fails_halfway_says_so_and_is_completed(
    world, claude, api, monkeypatch
):
    def refuse(*_, **__):
        raise CountersignError("its settings are read-only")

    claude.connect()
    world.run("teach", "desk", RULE)
    new = world.root / "new"
    new.mkdir()
    with monkeypatch.context() as broken:
        broken.setattr(Connections, "change", refuse)
        failed = world.attempt("agent", "move", "desk", str(new), "--yes")
    assert failed.code == 1 and "Moved desk" in failed.err
    assert "not connected there yet" in failed.err
    assert RULE in (new / ".claude/rules/countersign.md").read_text()

    world.run("agent", "move", "desk", str(new), "--yes")
    moved = Host(world, claude.runtime)
    moved.workspace = new
    assert "Held as" in moved.call(*EMAIL).reason


def test_the_plan_names_what_would_surprise(world):
    at_home = ("--runtime", "codex", "--workspace", str(world.root))
    assert "every project below" in world.attempt("agent", "add", "x", *at_home).out
    assert "freeze" not in world.attempt("agent", "remove", "scout").out
    world.run("freeze", "scout")
    assert "end its freeze" in world.attempt("agent", "remove", "scout").out
