"""Connecting a profile, and what `apply` does without the plugin."""

import pytest
import yaml

from governance.connect.services import get_connections
from tests.hermes.profile import Profile
from tests.hooks.hosts import started
from tests.world import eventually

RULE = "Never quote prices in a first email."
CONFIGS = [
    "",
    "# only a comment",
    "model: m",
    "\ufeffmodel: m\r\nplugins:\r\n  enabled:\r\n  - other\r\n",
    "plugins:\nmcp_servers:   # none yet\nmodel: m\n",
    "plugins: null\nmcp_servers: ~  # none\n",
    "plugins: {}\nmcp_servers: {}\n",
    "plugins:\n    enabled: []  # opt in\n    disabled: [a]\n",
    "plugins:\n  enabled: [a, b,]\nmcp_servers: {crm: {command: x}}\n",
    "plugins:\n  # mine\n  enabled:\n    # the first\n    - a\n\n# next\nmcp_servers:\n   crm:\n      command: x",
    "---\nprompt: |\n  Grüße 😀\n  two\nplugins:\n  enabled:",
    '{"model": "m", "plugins": {"enabled": ["a"]}}\n',
]


def doctor(world, name):
    checks = yaml.safe_load(world.attempt("doctor", "--json").out)
    return next(check for check in checks if check["name"] == name)


def plugin_name(hermes):
    (folder,) = hermes.home.glob("plugins/*")
    return folder.name


@pytest.mark.parametrize("text", CONFIGS)
def test_disconnect_gives_back_the_same_bytes(world, hermes, text):
    hermes.config.write_bytes(text.encode())
    before = sorted(hermes.home.rglob("*"))
    connections = get_connections(world.open())
    connections.change("scout", "a test", connected=True)
    config = yaml.safe_load(hermes.config.read_bytes())
    assert plugin_name(hermes) in config["plugins"]["enabled"]
    assert config["mcp_servers"]["countersign"]["args"][-1] == "scout"
    assert connections.preview("scout", connected=True) == ""
    connections.change("scout", "a test", connected=False)
    assert hermes.config.read_bytes() == text.encode()
    assert sorted(hermes.home.rglob("*")) == before


def test_disconnect_works_after_hermes_has_rewritten_its_config(world, hermes):
    world.run("connect", "scout", "--yes")
    config = yaml.safe_load(hermes.config.read_text())
    config["plugins"]["enabled"].append("theirs")
    hermes.config.write_text(yaml.safe_dump(config))
    assert doctor(world, "hook of scout")["status"] == "ok"
    world.run("disconnect", "scout", "--yes")
    assert yaml.safe_load(hermes.config.read_text()) == {
        "model": {"default": "m"},
        "plugins": {"enabled": ["theirs"]},
    }


@pytest.mark.parametrize(
    "text",
    [
        "key: sk-secret: [",
        "plugins: [a]\n",
        "plugins:\n  enabled: all\n",
        "mine: &list [a]\nplugins:\n  enabled: *list\n",
        "base: &base {enabled: [a]}\nplugins:\n  <<: *base\n",
    ],
)
def test_a_config_that_cannot_be_edited_stops_connect_before_any_change(
    world, hermes, text
):
    hermes.config.write_text(text)
    result = world.attempt("connect", "scout", "--yes")
    assert result.code == 1
    assert "is left as it is" in result.err and "sk-secret" not in result.err
    assert hermes.config.read_text() == text
    assert not (hermes.home / "plugins").exists()


@pytest.mark.parametrize(
    ("file", "line", "cause"),
    [
        ("config.yaml", "  disabled: [PLUGIN]", "plugins.disabled"),
        ("config.yaml", "  enabled: []", "plugins.enabled"),
        (".env", "HERMES_SAFE_MODE=1", "HERMES_SAFE_MODE"),
        ("config.yaml", "model: {openai_runtime: app_server}", "openai_runtime"),
    ],
)
def test_a_plugin_that_is_shut_out_is_loud(world, hermes, file, line, cause):
    hermes.config.write_text("mcp_servers: {}\n")
    world.run("connect", "scout", "--yes")
    world.run("teach", "scout", RULE)
    hermes.append(file, line.replace("PLUGIN", plugin_name(hermes)))
    assert cause in doctor(world, "hook of scout")["detail"]
    assert doctor(world, "scout: rules")["status"] == "failed"
    world.run("run", "patrol")
    assert "gate_off" in [found["symptom"] for found in world.json("incidents")]


def test_a_rule_is_applied_only_once_hermes_would_load_it(world, hermes, phone):
    hermes.start()
    hermes.exchange(RULE)
    world.reflect()
    phone.say("show pending lessons")
    answer = phone.say("apply L1")
    assert "countersign connect" in answer and "Applied" not in answer
    assert world.pending() == [RULE]
    world.run("connect", "scout", "--yes")
    assert "Applied" in phone.say("apply L1")
    assert f"- [L1] {RULE}" in (world.root / "scout/COUNTERSIGN.md").read_text()


def test_two_agents_cannot_share_a_profile(world, hermes):
    world.add_agent("desk", "hermes", transcripts=hermes.home)
    assert "claimed twice" in world.attempt("connect", "desk", "--yes").err


def test_a_wake_goes_to_the_agents_own_profile(world, hermes, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(hermes.home))
    work = Profile(hermes.home / "profiles" / "work")
    work.start("s-1")
    world.add_agent("work", "hermes", transcripts=work.home)
    connections = get_connections(world.open())
    connections.change("work", "a test", connected=True)
    connections.wake("work", "s-1", "--go on", {})
    (call,) = eventually(started)
    assert call["arguments"] == [
        "chat",
        "--quiet",
        "--resume",
        "s-1",
        "--query=--go on",
    ]
    assert call["environment"]["HERMES_HOME"] == str(work.home)


def test_the_operators_message_never_goes_into_a_strangers_session(world, hermes):
    hermes.append(".env", "TELEGRAM_ALLOWED_USERS=8")
    hermes.start_chat("7")
    hermes.exchange("Hello.")
    get_connections(world.open()).change("scout", "a test", connected=True)
    world.run("tell", "scout", "the code is 1234")
    (call,) = eventually(started)
    assert "--resume" not in call["arguments"] and "1234" in call["arguments"][-1]
