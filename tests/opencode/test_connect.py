"""Connecting OpenCode, where its rules go, and an agent that is renamed, moved or removed."""

import json

import json5
import pytest

from governance.connect.services import get_connections
from tests.hooks.hosts import started
from tests.world import eventually

RULE = "Never quote prices in a first email."


@pytest.fixture
def folder(world, store):
    """OpenCode's configuration."""
    path = world.root / ".config/opencode"
    path.mkdir(parents=True)
    return path


def doctor(world, name):
    checks = json.loads(world.attempt("doctor", "--json").out)
    return next(check for check in checks if check["name"] == name)


def hooked(world):
    """The agent of each folder, as a running plugin reads it."""
    (path,) = world.home.root.glob("opencode-plugins/*/agents.json")
    return {entry["folder"]: entry["name"] for entry in json.loads(path.read_text())}


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '// mine\r\n{\r\n\t"model": "p/m", // the cheap one\r\n}\r\n',
        '{"plugin": ["theirs", ["other", {"a": 1}]], "mcp": {"crm": {"type": "local"}}}',
    ],
)
def test_disconnect_gives_back_the_same_bytes(world, folder, text):
    path = folder / "opencode.jsonc"
    path.write_bytes(text.encode())
    world.run("connect", "scout", "--yes")
    config = json5.loads(path.read_text())
    assert config["plugin"][-1].endswith("/plugin.js")
    assert config["mcp"]["countersign"]["command"][-1] == "scout"
    assert doctor(world, "hook of scout")["status"] == "ok"
    world.run("disconnect", "scout", "--yes")
    assert path.read_bytes() == text.encode()
    assert list(folder.iterdir()) == [path]


def test_the_plugin_joins_the_list_that_counts(world, folder):
    (folder / "opencode.json").write_text('{"plugin": ["theirs"]}')
    (folder / "opencode.jsonc").write_text("{}")
    world.run("connect", "scout", "--yes")
    assert len(json.loads((folder / "opencode.json").read_text())["plugin"]) == 2
    assert (folder / "opencode.jsonc").read_text() == "{}"


def test_a_config_that_cannot_be_parsed_is_left_alone(world, folder):
    (folder / "opencode.json").write_text('{"plugin": [')
    assert "opencode.json" in world.attempt("connect", "scout", "--yes").err
    assert (folder / "opencode.json").read_text() == '{"plugin": ['


@pytest.mark.parametrize("name", ["opencode.json", "opencode.jsonc"])
def test_a_plugin_that_is_shut_out_is_loud(world, folder, name):
    world.run("connect", "scout", "--yes")
    (folder / name).write_text('{"plugin": ["theirs"]}')
    assert doctor(world, "hook of scout")["status"] == "failed"
    world.run("run", "patrol")
    assert "gate_off" in [found["symptom"] for found in world.json("incidents")]
    world.run("connect", "scout", "--yes")
    assert doctor(world, "hook of scout")["status"] == "ok"


def test_a_missing_plugin_which_opencode_would_pass_over_is_loud(world, folder):
    world.run("connect", "scout", "--yes")
    (plugin,) = world.home.root.glob("opencode-plugins/*/plugin.js")
    plugin.unlink()
    assert doctor(world, "hook of scout")["status"] == "failed"


@pytest.mark.parametrize(
    ("present", "chosen"),
    [
        ([], "AGENTS.md"),
        (["CLAUDE.md"], "CLAUDE.md"),
        (["../CLAUDE.md"], "CLAUDE.md"),
        (["CLAUDE.md", "../AGENTS.md"], "AGENTS.md"),
    ],
)
def test_rules_go_to_the_name_that_opencode_loads(world, store, present, chosen):
    for name in present:
        (store.workspace / name).write_text("Be brief.\n")
    world.run("teach", "scout", RULE)
    holding = [path for path in store.workspace.iterdir() if RULE in path.read_text()]
    assert holding == [store.workspace / chosen]


def test_rules_follow_when_a_new_agents_md_hides_claude_md(world, store):
    (store.workspace / "CLAUDE.md").write_text("Be brief.\n")
    world.run("teach", "scout", RULE)
    (store.workspace / "AGENTS.md").write_text("Written by /init.\n")
    world.run("run", "rulebook")
    assert RULE in (store.workspace / "AGENTS.md").read_text()


def test_a_rule_is_not_applied_while_opencode_reads_no_project_file(
    world, store, monkeypatch
):
    store.start().exchange(RULE)
    world.reflect()
    monkeypatch.setenv("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
    refused = world.attempt("apply", "L1")
    assert "OPENCODE_DISABLE_PROJECT_CONFIG" in refused.out + refused.err
    assert world.pending() == [RULE]
    monkeypatch.delenv("OPENCODE_DISABLE_PROJECT_CONFIG")
    assert "Applied" in world.run("apply", "L1")


def test_a_session_is_woken_as_its_own_kind_of_agent(world, store):
    store.start(agent="plan").exchange("Hello.")
    connections = get_connections(world.open())
    connections.change("scout", "a test", connected=True)
    connections.wake("scout", "main", "--go on", {})
    (call,) = eventually(started)
    assert call["arguments"] == ["run", "--session", "main", "--agent=plan"]
    assert (call["stdin"], call["cwd"]) == ("--go on", str(store.workspace))


def test_an_agent_is_added_renamed_moved_and_removed(world, store, folder):
    blog, moved = world.root / "blog", world.root / "moved"
    blog.mkdir()
    store.start("post", directory=blog).exchange(RULE)
    options = ("--runtime", "OpenCode", "--workspace", str(blog))
    world.run("agent", "add", "blog", *options, "--yes")
    world.run("connect", "--all", "--yes")
    world.reflect("--agent", "blog")
    others = {str(store.workspace): "scout"}

    world.run("agent", "rename", "blog", "press", "--yes")
    assert hooked(world) == others | {str(blog): "press"}
    world.reflect("--agent", "press")
    (lesson,) = world.json("pending")
    assert (lesson["agent"], len(lesson["evidence"])) == ("press", 1)
    world.run("apply", "L1")

    blog.rename(moved)
    world.run("agent", "move", "press", str(moved), "--yes")
    assert hooked(world) == others | {str(moved): "press"}
    assert RULE in (moved / "AGENTS.md").read_text()
    assert doctor(world, "hook of press")["status"] == "ok"

    world.run("agent", "remove", "press", "--yes")
    assert hooked(world) == others
    assert "press" not in (folder / "opencode.json").read_text()
