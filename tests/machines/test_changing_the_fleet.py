"""`agent` commands run on the main node, and the agent's own node follows."""

import pytest

from governance.connect import record
from tests.hooks.hosts import install_programs


@pytest.fixture
def connected(pair, monkeypatch):
    install_programs(pair.attic.root / "bin")
    monkeypatch.setenv("PATH", str(pair.attic.root / "bin"), prepend=":")
    pair.main.config["agents"]["far"]["runtime"] = "claude-code"
    pair.main.configure(nodes=["attic"])
    pair.main.open()
    pair.attic.run("connect", "far", "--yes")
    return pair


def test_a_node_follows_a_rename_and_a_removal(connected):
    main = connected.main
    attic = connected.attic
    assert "main node" in attic.attempt("agent", "remove", "far", "--yes").err
    assert "within a minute" in main.run("agent", "rename", "far", "away", "--yes")
    connected.run("roster")
    assert list(record.load(attic.home).links) == ["away"]
    assert (attic.home.root / "hooks/far").resolve().name == "away"
    main.run("agent", "remove", "away", "--yes")
    connected.run("roster")
    assert record.load(attic.home).links == {}


def test_a_node_that_loses_its_last_agent_is_disconnected_by_hand(connected):
    connected.main.configure(nodes=[])
    said = connected.main.run("agent", "remove", "far", "--yes")
    assert "`countersign disconnect far` there" in said
    connected.attic.run("disconnect", "far", "--yes")
    assert record.load(connected.attic.home).links == {}
