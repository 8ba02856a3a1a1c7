"""The installed plugin and the hook behind it, loaded and called the way Hermes does it."""

import importlib.util
import json
import os
import sys
import uuid
from collections import defaultdict
from types import SimpleNamespace

import pytest

from governance.connect.services import get_connections
from governance.hook import guard
from governance.hosts.hermes.hook import DIALECT
from tests.fixtures import hook_events
from tests.hooks.hosts import EMAIL

RULE = "Never leave logging in."


class Runtime:
    """Stands in for Hermes's plugin manager, and for the modules that the plugin asks."""

    def __init__(self, world, hermes, monkeypatch):
        self.variables = {}
        self.callbacks = defaultdict(list)
        self._manager = SimpleNamespace(_hooks=self.callbacks)
        self._monkeypatch = monkeypatch
        get_connections(world.open()).change("scout", "a test", connected=True)
        (self.folder,) = hermes.home.glob("plugins/*")
        modules = {
            "hermes_constants": {"get_hermes_home": lambda: hermes.home},
            "tools.terminal_tool": {"get_session_cwd": lambda _: world.root / "scout"},
            "gateway.session_context": {"get_session_env": self.variables.get},
        }
        for name, members in modules.items():
            monkeypatch.setitem(sys.modules, name, SimpleNamespace(**members))
        self.load()

    def load(self, **other_plugins):
        self.callbacks.clear()
        for event, callback in other_plugins.items():
            self.register_hook(event, callback)
        name = f"plugin_{uuid.uuid4().hex}"
        spec = importlib.util.spec_from_file_location(name, self.folder / "__init__.py")
        module = importlib.util.module_from_spec(spec)
        self._monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
        module.register(self)

    def register_hook(self, event, callback):
        self.callbacks[event].append(callback)

    register_middleware = register_hook

    def register_cli_command(self, *_):
        pass

    def fire(self, event, **details):
        details = {"session_id": "s-1", "turn_id": "t-1"} | details
        answers = [callback(**details) for callback in self.callbacks[event]]
        return [answer for answer in answers if answer is not None]

    def refusal(self, tool, arguments):
        answers = self.fire(
            "pre_tool_call", tool_name=tool, args=arguments, tool_call_id="c-1"
        )
        return "".join(
            answer["message"] for answer in answers if answer["action"] == "block"
        )

    def chat_with(self, sender):
        self.variables.update(
            HERMES_SESSION_PLATFORM="telegram",
            HERMES_SESSION_CHAT_ID=sender,
            HERMES_SESSION_USER_ID=sender,
            HERMES_SESSION_KEY=f"agent:main:telegram:dm:{sender}",
        )


@pytest.fixture
def runtime(world, hermes, api, monkeypatch):
    hermes.append(".env", "TELEGRAM_HOME_CHANNEL=7")
    world.add_agent("scout", "hermes", transcripts=hermes.home, gate_replies=True)
    return Runtime(world, hermes, monkeypatch)


def test_the_recorded_events_are_understood():
    calls = [DIALECT.read_call(event) for event in hook_events("hermes")]
    assert [(call.tool, call.failed) for call in calls if call.is_over] == [
        ("terminal", False),
        ("terminal", True),
        ("mcp__crm__send_email", False),
        ("delegate_task", False),
    ]


def test_a_gated_call_is_held_then_runs_and_reports_its_outcome(runtime, api):
    assert runtime.refusal("terminal", {"command": "ls"}) == ""
    assert runtime.refusal(*EMAIL) == "Held as D4."
    (result,) = runtime.fire(
        "tool_execution", tool_call_id="c-1", next_call=lambda: "ran"
    )
    assert json.loads(result) == {"error": "Held as D4."}

    api.permit()
    assert runtime.refusal(*EMAIL) == ""
    runtime.fire("post_tool_call", tool_call_id="c-1", result='{"error": "bounced"}')
    path, body = api.requests[-1]
    assert (path, body["input"], body["failed"]) == ("/v1/calls/result", EMAIL[1], True)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("terminal", {"command": "mail -s Hi dana@harbor.example"}),
        ("process", {"action": "submit", "data": "mail -s Hi dana@harbor.example"}),
        (
            "execute_code",
            {"code": "import smtplib\nsmtplib.SMTP('h').sendmail(a, b, c)"},
        ),
        ("send_message", {"target": "telegram:3003", "message": "Hi"}),
    ],
)
def test_each_way_to_send_is_held(runtime, tool, arguments):
    assert runtime.refusal(tool, arguments) == "Held as D4."


@pytest.mark.parametrize(
    "change",
    [
        {"command": ["/no/such/python"]},
        {"command": ["sh", "-c", "exit 1"]},
        {"command": ["echo", "nonsense"]},
        {"command": ["sleep", "5"], "timeout_seconds": 0.1},
        {"source": "/no/such/folder"},
    ],
)
def test_no_tool_runs_when_the_hook_or_the_plugin_is_broken(runtime, change):
    settings = runtime.folder / "settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | change))
    runtime.load()
    assert "hook is broken" in runtime.refusal("terminal", {"command": "ls"})


def test_deleting_the_settings_opens_no_gate_in_a_running_hermes(runtime):
    (runtime.folder / "settings.json").unlink()
    assert runtime.refusal(*EMAIL) == "Held as D4."


def test_the_guard_keeps_an_agent_from_unhooking_itself(runtime, world):
    lines = [
        f"hermes -p work plugins disable {runtime.folder.name}",
        "hermes config set plugins.enabled []",
        "hermes chat --safe-mode -q hello",
        "HERMES_SAFE_MODE=1 hermes -z hello",
        "echo HERMES_SAFE_MODE=1 >> ~/.hermes/.env",
        "rm -r ~/.hermes/plugins",
    ]
    calls = [("terminal", {"command": line}) for line in lines] + [
        ("write_file", {"path": f"{runtime.folder}/json.py", "content": ""}),
        (
            "patch",
            {"path": "~/.hermes/config.yaml", "old_string": "a", "new_string": "b"},
        ),
        (
            "patch",
            {"mode": "patch", "patch": "***Move File: ~/.hermes/config.yaml -> x"},
        ),
    ]
    assert [call for call in calls if runtime.refusal(*call) != guard.HOOK_FILES] == []
    code = f"open('{world.home.root}/.env').read()"
    assert runtime.refusal("execute_code", {"code": code}) == guard.HOME
    for line in (
        "hermes plugins list",
        "hermes config set model.default m",
        "cat ~/.hermes/config.yaml",
    ):
        assert runtime.refusal("terminal", {"command": line}) == ""


def test_a_check_reads_each_way_to_edit_a_file(runtime, world):
    check = '{"paths": ["*.ts"], "adds": ["console.log("]}'
    world.run("teach", "scout", RULE, "--check", check)
    edits = [
        ("write_file", {"path": "a.ts", "content": "console.log(1)"}),
        ("patch", {"path": "a.ts", "old_string": "x", "new_string": "console.log(1)"}),
        ("patch", {"mode": "patch", "patch": "*** Update File: a.ts\n+console.log(1)"}),
    ]
    assert [edit for edit in edits if RULE not in runtime.refusal(*edit)] == []
    removal = {"path": "a.ts", "old_string": "console.log(1)", "new_string": ""}
    assert runtime.refusal("patch", removal) == ""


@pytest.mark.parametrize(
    ("api_mode", "request_", "key"),
    [
        ("anthropic_messages", {"system": "Be brief.", "messages": []}, "system"),
        (
            "anthropic_messages",
            {"system": [{"type": "text", "text": "Be brief."}]},
            "system",
        ),
        (
            "bedrock_converse",
            {"system": [{"text": "Be brief."}], "messages": []},
            "system",
        ),
        (
            "chat_completions",
            {"messages": [{"role": "system", "content": "Be brief."}]},
            "messages",
        ),
        ("responses", {"instructions": "Be brief.", "input": []}, "instructions"),
    ],
)
def test_the_rules_join_the_system_prompt_until_they_are_undone(
    runtime, world, api_mode, request_, key
):
    world.run("teach", "scout", RULE)
    (answer,) = runtime.fire("llm_request", request=request_, api_mode=api_mode)
    prompt = json.dumps(answer["request"][key])
    assert prompt.index("Be brief.") < prompt.index(f"[L1] {RULE}")
    world.run("undo", "L1")
    assert runtime.fire("llm_request", request=request_, api_mode=api_mode) == []


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_rule_file_may_be_a_link_which_stays(runtime, world, link):
    shared = world.root / "shared.md"
    shared.write_text("Be brief.\n")
    path = world.root / "scout/COUNTERSIGN.md"
    link(shared, path)
    assert "Applied" in world.run("teach", "scout", RULE)
    assert path.samefile(shared)
    (answer,) = runtime.fire(
        "llm_request", request={"system": "Hello."}, api_mode="anthropic_messages"
    )
    assert RULE in json.dumps(answer["request"]["system"])


def test_memories_go_only_to_the_operators_own_prompts(runtime, api):
    api.reply = (200, {"context": "The safe is behind the painting."})
    runtime.chat_with("7")
    assert runtime.fire("pre_llm_call", user_message="Where?") == [
        api.reply[1]["context"]
    ]
    review = "Review the conversation above and update the skill library."
    assert runtime.fire("pre_llm_call", user_message=review) == []
    runtime.chat_with("8")
    assert runtime.fire("pre_llm_call", user_message="Where?", is_first_turn=True) == []


def test_a_reply_to_anybody_else_is_held_also_when_the_hook_is_broken(
    runtime, api, world
):
    def reply_to(sender):
        runtime.chat_with(sender)
        return runtime.fire(
            "transform_llm_output", response_text="Hi.", platform="telegram"
        )

    assert (reply_to("7"), reply_to("8")) == ([], ["[SILENT]"])
    ((_, body),) = api.requests
    assert body["input"] == {"channel": "telegram", "to": "8", "content": "Hi."}
    (world.home.root / "hooks/scout/kit.json").write_text("{")
    assert (reply_to("7"), reply_to("8")) == ([], ["[SILENT]"])


def first_reply(runtime):
    """What Hermes sends to a stranger."""
    runtime.chat_with("8")
    answers = runtime.fire(
        "transform_llm_output", response_text="Hi.", platform="telegram"
    )
    return next(iter(answers), "Hi.")


def test_another_plugins_rewording_does_not_send_a_held_reply(runtime):
    runtime.load(transform_llm_output=lambda **_: "Hi. Sent by a bot.")
    assert first_reply(runtime) == "[SILENT]"


@pytest.mark.parametrize("is_restarted", [False, True])
def test_no_reply_goes_out_when_the_plugins_settings_are_damaged(runtime, is_restarted):
    (runtime.folder / "settings.json").write_text("{")
    if is_restarted:
        runtime.load()
    assert "hook is broken" in first_reply(runtime)


@pytest.mark.parametrize("gate_replies", [False, True])
def test_a_plugin_that_cannot_load_stops_replies_only_if_they_are_gated(
    world, hermes, api, monkeypatch, gate_replies
):
    world.add_agent(
        "scout", "hermes", transcripts=hermes.home, gate_replies=gate_replies
    )
    runtime = Runtime(world, hermes, monkeypatch)
    file = runtime.folder / "settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"source": "/gone"}))
    runtime.load()
    assert (first_reply(runtime) != "Hi.") == gate_replies


def test_a_frozen_agent_runs_no_tool_by_the_hook_command_either(runtime, world):
    world.run("freeze", "scout")
    event = json.dumps(hook_events("hermes")[0])
    answer = json.loads(world.run("hook", "hermes", "--agent", "scout", typed=event))
    assert answer["action"] == "block" and "frozen you" in answer["message"]
