"""Edits of fleet.yaml keep every other line, however the file is written."""

import json
from pathlib import Path

import pytest
import yaml

from governance.config.fleet import Agent, Models
from governance.config.fleet_edits import FleetEdit
from governance.config.fleet_file import load_fleet
from governance.errors import ConfigError

COMMENTED = """\
# My fleet, café and all
agents:   # who works here
  # the researcher
  scout:  # since May
    runtime: generic
    workspace: /w/scout   # on the big disk
    transcripts: /w/logs

  # the clerk
  clerk: {runtime: codex, workspace: /w/clerk}
  # more to come

memory:
  groups:
    sales: [scout, clerk]  # both
    research:
    - scout   # alone
    solo: scout
topology:
  coordinator: clerk
  delegates:
    - scout
schedule:
  digest: 08:00  # scout's favourite hour
"""
DATA = yaml.load(COMMENTED, yaml.BaseLoader)
NEW = Agent(runtime="codex", workspace=Path("/w/my new: one #1"))
FORMS = {
    "plain": COMMENTED.encode(),
    "crlf and bom": COMMENTED.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": COMMENTED.encode("utf-16"),
    "windows-1252": COMMENTED.encode("cp1252"),
    "tabs": COMMENTED.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t").encode(),
    "no last line end": COMMENTED.rstrip().encode(),
    "other case": COMMENTED.replace("agents:", "Agents:")
    .replace("workspace:", "Workspace:")
    .encode(),
    "json": json.dumps(DATA).encode(),
    "indented json": json.dumps(DATA, indent=2).encode(),
    "dumped": yaml.safe_dump(DATA, indent=4, explicit_start=True).encode(),
    "flow": yaml.safe_dump(DATA, default_flow_style=True).encode(),
}


@pytest.fixture
def edit_of(tmp_path):
    def make(content):
        path = tmp_path / "fleet.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return FleetEdit(path)

    return make


def saved(edit):
    edit.path.write_bytes(edit.content())
    return load_fleet(edit.path)


@pytest.mark.parametrize("form", FORMS)
def test_every_edit_works_on_every_form(edit_of, form):
    edit = edit_of(FORMS[form])
    edit.add("2026", NEW)
    edit.rename("scout", "ranger")
    edit.set_folders("ranger", {"workspace": Path("/w/ranger")})
    edit.set_folders("clerk", {"transcripts": Path("/w/clerk-logs")})
    edit.set_models(Models(provider="claude-cli"))
    fleet = saved(edit)
    assert set(fleet.agents) == {"ranger", "clerk", "2026"}
    assert fleet.agents["2026"].workspace == NEW.workspace
    assert fleet.agents["ranger"].workspace == Path("/w/ranger")
    assert fleet.topology.delegates == fleet.memory.groups["solo"] == ("ranger",)
    assert fleet.models.provider == "claude-cli"
    if "json" in form:
        assert json.loads(edit.content())["agents"]["2026"]["runtime"] == "codex"
    if b"#" in FORMS[form]:
        assert edit.content().count(b"# ") == COMMENTED.count("# ")
        assert "café" in edit.content().decode()

    edit = FleetEdit(edit.path)
    edit.remove("ranger")
    edit.remove("2026")
    fleet = saved(edit)
    assert list(fleet.agents) == ["clerk"] and fleet.topology.delegates == ()
    assert fleet.memory.groups == {"sales": ("clerk",), "research": (), "solo": ()}


def test_only_the_name_changes(edit_of):
    edit = edit_of(FORMS["tabs"].replace(b"\n", b"\r\n"))
    edit.rename("scout", "ranger")
    written = edit.content().decode()
    assert "# scout's favourite" in written and "\t\truntime: generic\r\n" in written
    assert written.count("ranger") == 5 and written.count("\r\n") == written.count("\n")


def test_the_comments_around_a_removed_agent_stay(edit_of):
    edit = edit_of(COMMENTED)
    edit.remove("scout")
    for comment in ("who works here", "the clerk", "more to come", "both"):
        assert f"# {comment}\n" in edit.content().decode()


@pytest.mark.parametrize(
    "text", ["agents:\n", "agents: {}  # none\n", "agents: null", '{"agents": {}}']
)
def test_the_first_agent_comes_and_the_last_goes(edit_of, text):
    edit = edit_of(text)
    edit.add("one", NEW)
    assert list(saved(edit).agents) == ["one"]
    edit = FleetEdit(edit.path)
    edit.remove("one")
    assert saved(edit).agents == {}


def test_what_another_entry_depends_on_is_refused(edit_of):
    with pytest.raises(ConfigError, match="coordinator depends on clerk"):
        edit_of(COMMENTED).remove("clerk")
    feed = "context: {feeds: {news: {url: 'https://example.org/f', agents: [scout]}}}\n"
    with pytest.raises(ConfigError, match="agents depends on scout"):
        edit_of(COMMENTED + feed).remove("scout")

    anchored = "agents:\n  a: &base\n    runtime: codex\n    workspace: /a\n  b:\n    <<: *base\n"
    edit = edit_of(anchored)
    with pytest.raises(ConfigError, match=r"through an anchor.*by hand"):
        edit.remove("a")
    with pytest.raises(ConfigError, match="through an anchor"):
        edit.set_folders("a", {"workspace": Path("/c")})
    assert edit.content().decode() == anchored
    edit.set_folders("b", {"workspace": Path("/b")})
    edit.rename("a", "c")
    assert saved(edit).agents["c"].workspace == Path("/a")


@pytest.mark.parametrize("written", [">-\n      /b", "|-\n      /b\n", "*shared"])
def test_a_folder_is_set_however_it_is_written(edit_of, written):
    edit = edit_of(
        "agents:\n  a: {runtime: codex, workspace: &shared /a}\n"
        f"  b:\n    workspace: {written}\n    runtime: opencode\n"
    )
    edit.set_folders("b", {"workspace": Path("/c")})
    folders = [str(agent.workspace) for agent in saved(edit).agents.values()]
    assert folders == ["/a", "/c"]


def test_a_setting_that_is_switched_off_stays_with_its_agent(edit_of):
    first = "agents:\n    a:\n        runtime: codex\n        workspace: /a\n        # auto_apply: true\n"
    second = "    b:\n        runtime: codex\n        workspace: /b\n"
    rest = "    # c:\n        # runtime: codex\n"
    edit = edit_of(first + rest)
    edit.add("b", Agent(runtime="codex", workspace=Path("/b")))
    assert edit.content().decode() == first + second + rest
    edit.remove("a")
    assert edit.content().decode() == "agents:\n" + second + rest


@pytest.mark.parametrize("name", ["no", "007", "1.5", "2026-01-01", "Null", "büro"])
def test_any_reader_of_yaml_gets_the_name_as_text(edit_of, name):
    edit = edit_of("agents:\n")
    edit.add(name, NEW)
    assert list(yaml.safe_load(edit.content())["agents"]) == [name]
