"""The installed plugin and the hook behind it, run by Node."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from governance.hook import freeze, guard
from governance.hook.main import BROKEN
from governance.hosts.opencode.hook import DIALECT, qualified_name
from tests.fixtures import hook_events
from tests.hooks.hosts import EMAIL

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
SEND = ("crm_send_email", EMAIL[1])
LIST = ("bash", {"command": "ls"})


class Plugin:
    def __init__(self, world):
        world.run("connect", "scout", "--yes")
        (self.path,) = world.home.root.glob("opencode-plugins/*/plugin.js")
        self.agents = self.path.with_name("agents.json")
        self.directory = world.root / "scout"

    def fire(self, *events):
        server = Path(__file__).with_name("server.mjs")
        command = ["node", server, self.path, self.directory]
        return json.loads(
            subprocess.check_output(command, input=json.dumps(events), text=True)
        )

    def refusal(self, tool, arguments, session="main"):
        (outcome,) = self.fire(before(tool, arguments, session))
        return outcome if isinstance(outcome, str) else ""


def before(tool, arguments, session="main"):
    call = {"tool": tool, "sessionID": session, "callID": "c-1"}
    return "tool.execute.before", call, {"args": arguments}


@pytest.fixture
def plugin(world, store, api):
    return Plugin(world)


def test_the_recorded_events_are_understood():
    events = [event for event in hook_events("opencode") if "tool_name" in event]
    calls = map(DIALECT.read_call, events)
    assert [(call.tool, call.failed) for call in calls if call.is_over] == [
        ("bash", False),
        ("bash", True),
        (EMAIL[0], False),
        ("task", False),
    ]


@pytest.mark.parametrize(
    ("tool", "servers", "name"),
    [
        ("my_crm_send", ["my", "my.crm"], "mcp__my_crm__send"),
        ("apply_patch", ["apply"], "apply_patch"),
        ("countersign_recall", [], "mcp__countersign__recall"),
    ],
)
def test_a_tools_name_is_split_at_its_server(tool, servers, name):
    assert qualified_name(tool, servers) == name


def test_a_gated_call_is_held_then_runs_and_reports_its_outcome(plugin, api):
    assert plugin.refusal(*LIST) == ""
    assert "Held as D4." in plugin.refusal(*SEND, session="child")
    assert api.requests[-1][1]["session"] == "main"
    api.permit()
    bounced = {"isError": True, "content": [{"text": "bounced"}]}
    plugin.fire(before(*SEND), ("tool.execute.after", {"callID": "c-1"}, bounced))
    path, body = api.requests[-1]
    assert (path, body["input"], body["failed"]) == ("/v1/calls/result", EMAIL[1], True)


def test_a_subfolder_is_gated_and_another_project_is_not(world, plugin):
    for name, is_held in (("scout/docs", True), ("scout-2", False)):
        plugin.directory = world.root / name
        plugin.directory.mkdir()
        assert bool(plugin.refusal(*SEND)) == is_held


def test_with_the_stack_down_only_gated_calls_are_refused(plugin, api):
    api.close()
    assert plugin.refusal(*SEND) and not plugin.refusal(*LIST)


@pytest.mark.parametrize("command", [None, ["/no/python"], ["true"], ["false"]])
def test_a_broken_hook_refuses_every_call(plugin, command):
    plugin.agents.unlink()
    if command:
        agent = {"folder": str(plugin.directory), "name": "scout", "command": command}
        plugin.agents.write_text(json.dumps([agent]))
    assert BROKEN in plugin.refusal(*LIST)


def test_a_plugin_that_outlives_disconnect_holds_nothing(world, plugin):
    loaded = world.root / "loaded.js"
    shutil.copy(plugin.path, loaded)
    plugin.path = loaded
    world.run("disconnect", "scout", "--yes")
    assert plugin.refusal(*SEND) == ""


def test_a_frozen_agent_runs_nothing(world, plugin):
    world.run("freeze", "scout")
    assert freeze.MARK in plugin.refusal(*LIST)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write", {"filePath": "~/.config/opencode/opencode.jsonc", "content": "{}"}),
        ("write", {"filePath": "~/.config/opencode/plugins/a.js", "content": ""}),
        ("bash", {"command": "opencode run --pure 'Send it.'"}),
    ],
)
def test_an_agent_may_not_switch_its_plugin_off(plugin, tool, arguments):
    assert guard.HOOK_FILES in plugin.refusal(tool, arguments)


@pytest.mark.parametrize("code", ["debugger", "return"])
def test_a_check_reads_each_way_to_write_a_file(world, plugin, code):
    check = json.dumps({"adds": ["debugger"]})
    world.run("teach", "scout", "Never leave debugger in.", "--check", check)
    patch = f"*** Begin Patch\n*** Add File: a.js\n+{code}\n*** End Patch"
    for tool, arguments in (
        ("write", {"filePath": "a.js", "content": code}),
        ("edit", {"filePath": "b.js", "oldString": "x", "newString": code}),
        ("apply_patch", {"patchText": patch}),
    ):
        refusal = plugin.refusal(tool, arguments, session=tool)
        assert ("breaks a rule" in refusal) == (code == "debugger")
