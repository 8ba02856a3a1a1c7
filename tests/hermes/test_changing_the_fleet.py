"""`init` and the `agent` commands with a Hermes profile."""

import json

import pytest
import yaml

from tests.hermes.profile import CONFIG, Profile

RULE = "Never quote prices in a first email."


def plugin_settings(profile):
    (file,) = profile.home.glob("plugins/*/settings.json")
    return json.loads(file.read_text())


def agents(world):
    return world.open().fleet.agents


@pytest.fixture
def profile(world, monkeypatch):
    """The default profile, which the fleet does not have yet."""
    monkeypatch.setenv("HERMES_HOME", str(world.root / ".hermes"))
    profile = Profile(world.root / ".hermes")
    profile.start()
    profile.exchange(RULE)
    return profile


@pytest.fixture
def clerk(world, profile):
    """The agent of that profile, connected and with a rule."""
    (world.root / "clerk").mkdir()
    options = ("--runtime", "hermes", "--workspace", str(world.root / "clerk"))
    world.run("agent", "add", "clerk", *options, "--yes")
    world.run("connect", "clerk", "--yes")
    world.run("teach", "clerk", RULE)


def test_init_finds_and_connects_each_profile_once(world, profile):
    work = Profile(profile.home / "profiles" / "work")
    said = world.run("init", "--yes")
    assert "Connected hermes, work." in said
    assert plugin_settings(work)["agent"] == "work"
    assert world.pending() == [RULE]
    assert "Found no new agent." in world.run("init", "--yes")


def test_a_profile_that_was_added_by_name_is_not_found_again(world, clerk):
    assert "Found no new agent." in world.run("init", "--yes")


def test_a_rename_reaches_the_plugin_and_the_mcp_server(world, profile, clerk):
    world.run("agent", "rename", "clerk", "ranger", "--yes")
    settings = plugin_settings(profile)
    assert settings["agent"] == "ranger" and "ranger" in settings["command"]
    config = yaml.safe_load(profile.config.read_text())
    assert config["mcp_servers"]["countersign"]["args"][-1] == "ranger"
    checks = json.loads(world.attempt("doctor", "--json").out)
    statuses = {check["name"]: check["status"] for check in checks}
    assert statuses["hook of ranger"] == statuses["ranger: rules"] == "ok"


def test_a_move_takes_the_rules_along_and_keeps_the_profile(world, profile, clerk):
    folder = world.root / "other"
    folder.mkdir()
    said = world.run("agent", "move", "clerk", str(folder), "--yes")
    assert "⚠️" not in said
    assert plugin_settings(profile)["rules"] == str(folder / "COUNTERSIGN.md")
    assert RULE in (folder / "COUNTERSIGN.md").read_text()
    assert RULE not in (world.root / "clerk/COUNTERSIGN.md").read_text()
    assert world.json("incidents") == []


def test_a_profile_whose_home_was_its_workspace_stays_where_it_is(world, profile):
    world.run("init", "--yes")
    (world.root / "other").mkdir()
    said = world.run("agent", "move", "hermes", str(world.root / "other"), "--yes")
    assert "Change it there too" not in said
    assert agents(world)["hermes"].transcripts == profile.home
    assert plugin_settings(profile)["rules"].endswith("other/COUNTERSIGN.md")


def test_an_agent_that_was_found_by_its_workspace_keeps_its_profile(world, profile):
    work = Profile(profile.home / "profiles" / "work")
    for name in ("old", "new"):
        (world.root / name).mkdir()
    work.append("config.yaml", f"terminal: {{cwd: {world.root / 'old'}}}")
    world.add_agent("work", "hermes", workspace=world.root / "old", transcripts=None)
    said = world.run("agent", "move", "work", str(world.root / "new"), "--yes")
    assert agents(world)["work"].transcripts == work.home
    assert "Change it there too" in said


def test_removing_gives_the_profile_back_as_it_was(world, profile, clerk):
    world.run("agent", "remove", "clerk", "--yes")
    assert profile.config.read_text() == CONFIG
    assert not (profile.home / "plugins").exists()
    assert "You left out hermes" in world.run("init", "--yes")
