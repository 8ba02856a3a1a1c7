"""One agent's session in any host's format, written step by step on the night's clock."""

import json
import uuid

from tests.hermes.profile import Profile
from tests.opencode.store import Session, Store
from tests.runtimes.records import (
    claude_reply,
    claude_tool,
    claude_typed,
    claude_user,
    claw_message,
    codex,
    codex_prompt,
)

RUNTIMES = ("claude-code", "codex", "openclaw", "hermes", "opencode", "generic")


class Transcript:
    def __init__(self, night, runtime, session="main"):
        self.night = night
        self.runtime = runtime
        self.session = session
        if "desk" not in night.world.config["agents"]:
            night.world.add_agent("desk", runtime)
        if runtime == "hermes":
            self.profile = Profile(night.world.logs("desk"))
        elif runtime == "opencode":
            self.store = Store(night.world.logs("desk"), night.world.root / "desk")
            self.store.clock = night

    def opencode(self, **columns):
        if not self.store.execute("SELECT 1 FROM session WHERE id = ?", self.session):
            self.store.start(self.session, **columns)
        return Session(self.store, self.session)

    def hermes(self, source="tui"):
        """Its profile, a second later, since Hermes's rows and log are put in order by their times."""
        self.profile.now = self.night.now
        self.wait(1)
        self.profile.start(self.session, source)
        return self.profile

    def row(self, role, text, source="tui"):
        self.hermes(source).write(role, text, self.session, after=1)

    def write(self, *records):
        if self.runtime != "generic":
            self.night.write(*records, agent="desk", session=self.session)
            return
        for record in records:
            self.night.say(**record, agent="desk", session=self.session)

    def wait(self, seconds):
        self.night.now += seconds

    def prompt(self, text):
        match self.runtime:
            case "claude-code":
                self.write(claude_typed(text))
            case "codex":
                self.write(codex("event_msg", type="task_started"), *codex_prompt(text))
            case "openclaw":
                self.write(claw_message("user", text, owner=True, sender="1001"))
            case "hermes":
                self.row("user", text)
            case "opencode":
                self.opencode().prompt(text)
            case "generic":
                self.write({"speaker": "operator", "text": text})

    def scripted_prompt(self, text):
        match self.runtime:
            case "claude-code":
                self.write(claude_user(text, promptSource="sdk"))
            case "codex":
                self.write(codex("session_meta", source="exec"))
                self.prompt(text)
            case "openclaw":
                self.write(claw_message("user", text))
            case "hermes":
                self.row("user", text, source="cli")
            case "opencode":
                self.opencode(headless=True).prompt(text)
            case "generic":
                self.write({"speaker": "operator", "text": text, "headless": True})

    def hook_message(self, text):
        match self.runtime:
            case "claude-code":
                self.write(claude_user(f"Stop hook feedback:\n{text}", isMeta=True))
            case "codex":
                content = f"<hook_prompt>{text}</hook_prompt>"
                self.write(
                    codex("response_item", type="message", role="user", content=content)
                )
            case "openclaw":
                self.write(
                    claw_message("user", text, provenance={"kind": "inter_session"})
                )
            case "hermes":
                self.row("user", f"[System: {text}]")
            case "opencode":
                self.opencode().prompt(text, synthetic=True)
            case "generic":
                self.write({"speaker": "automation", "text": text})

    def reply(self, text):
        match self.runtime:
            case "claude-code":
                self.write(claude_reply(text, stop_reason="end_turn"))
            case "codex":
                self.write(
                    codex(
                        "response_item", type="message", role="assistant", content=text
                    ),
                    codex("event_msg", type="task_complete", last_agent_message=text),
                )
            case "openclaw":
                self.write(claw_message("assistant", text, stopReason="stop"))
            case "hermes":
                self.row("assistant", text)
            case "opencode":
                self.opencode().reply(text)
            case "generic":
                self.write({"speaker": "agent", "text": text})

    def empty_reply(self, tokens=0):
        match self.runtime:
            case "claude-code":
                usage = {"input_tokens": tokens}
                self.write(claude_reply(stop_reason="end_turn", usage=usage))
            case "codex":
                self.write(
                    codex("event_msg", type="task_complete", last_agent_message=None)
                )
            case "openclaw":
                usage = {"totalTokens": tokens}
                self.write(
                    claw_message("assistant", [], stopReason="stop", usage=usage)
                )
            case "hermes":
                self.row("assistant", "(empty)")
            case "opencode":
                self.opencode().reply(tokens=tokens)
            case "generic":
                self.write({"speaker": "agent", "text": "", "tokens": tokens})

    def fail(self, error):
        match self.runtime:
            case "claude-code":
                self.write(claude_reply(error) | {"isApiErrorMessage": True})
            case "codex":
                self.write(
                    codex("event_msg", type="task_complete", error={"message": error})
                )
            case "openclaw":
                self.write(
                    claw_message(
                        "assistant", [], stopReason="error", errorMessage=error
                    )
                )
            case "hermes":
                self.hermes().log("ERROR", error, self.session)
            case "opencode":
                self.opencode().fail(message=error)
            case "generic":
                self.write({"speaker": "automation", "text": error, "event": "error"})

    def call(self, tool, arguments, result):
        call_id = uuid.uuid4().hex
        written = json.dumps(arguments)
        match self.runtime:
            case "claude-code":
                self.write(*claude_tool(tool, arguments, result))
            case "codex":
                self.write(
                    codex(
                        "response_item",
                        type="function_call",
                        name=tool,
                        arguments=written,
                        call_id=call_id,
                    ),
                    codex(
                        "response_item",
                        type="function_call_output",
                        output=result,
                        call_id=call_id,
                    ),
                )
            case "openclaw":
                call = {
                    "type": "toolCall",
                    "id": call_id,
                    "name": tool,
                    "arguments": arguments,
                }
                self.write(
                    claw_message("assistant", [call], stopReason="toolUse"),
                    claw_message(
                        "toolResult", result, toolCallId=call_id, toolName=tool
                    ),
                )
            case "hermes":
                self.hermes().call(tool, arguments, result, self.session, after=0.5)
            case "opencode":
                self.opencode().call(tool, arguments, result)
            case "generic":
                self.write(
                    {"speaker": "agent", "text": f"[{tool}] {written}"},
                    {"speaker": "tool", "text": result, "tool": tool},
                )

    def ask_permission(self):
        match self.runtime:
            case "claude-code":
                self.write(claude_tool("Edit", {"file_path": "a.md"}, "")[0])
            case "codex":
                self.write(codex("event_msg", type="exec_approval_request"))
            case "openclaw":
                self.write(
                    claw_message(
                        "toolResult", "", details={"status": "approval-pending"}
                    )
                )
            case "hermes":
                self.hermes().call("clarify", {}, None, self.session, after=1)
            case "opencode":
                self.opencode().begin_call("question", {})
            case "generic":
                self.write({"speaker": "agent", "text": "May I?", "event": "waiting"})

    def symptoms(self):
        self.night.passes(0)
        return [symptom for _, symptom in self.night.symptoms()]
