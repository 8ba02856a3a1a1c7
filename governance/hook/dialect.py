"""How one host's hook events are read and answered.

A host's package has a `hook.py` that sets `DIALECT`. That module is loaded for every tool call, without
site-packages, so it may import only `governance.hook` and light parts of the standard library (no `re` or `json`).
"""

from __future__ import annotations

import os

from governance.hook.events import Call, ChildEvent
from governance.hook.policy_cache import Broken, PolicyCache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from governance.hook.context import Context

HOSTS_FOLDER = __file__.rsplit("/", 2)[0] + "/hosts"
_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
_CHILD_EVENTS = {
    "SubagentStart": "started",
    "SubagentStop": "ended",
    "SessionEnd": "session_ended",
}
# A resumed session still holds its briefing. A compacted one has lost it.
_STARTS_WITHOUT_BRIEFING = ("startup", "clear", "compact")


class Dialect:
    """The `PreToolUse` format that several hosts share. A host overrides what it does differently."""

    event_name_key = "hook_event_name"
    # the host expects `{}` where the hook has nothing to say
    answers_every_event = False

    def read_call(self, event: dict[str, Any]) -> Call | None:
        """None for an event that concerns no tool."""
        kind = event[self.event_name_key]
        if kind not in _TOOL_EVENTS:
            return None
        call = Call(
            tool=event.get("tool_name"),
            arguments=event.get("tool_input"),
            call_id=event.get("tool_use_id"),
            session=event.get("session_id"),
            cwd=event.get("cwd"),
        )
        call.subagent = str(event.get("agent_id") or "")
        window = event.get("context_window")
        if isinstance(window, dict) and isinstance(
            window.get("context_window_size"), int
        ):
            call.window = window["context_window_size"]
        if kind == "PostToolUse":
            call.end(event.get("tool_response"), event.get("error"))
        elif kind == "PostToolUseFailure":
            call.end(event.get("tool_response"), event.get("error") or "failed")
        return call

    def has_failed(self, call: Call, event: dict[str, Any]) -> bool:
        """Whether a finished call failed. It is asked only about gated calls, so it may be slow."""
        return call.failed

    def refusal(self, call: Call | None, reason: str) -> dict[str, Any]:
        """The answer that stops a call. There is no call if the event could not be read."""
        return _decision("deny", reason)

    def consent(self, reason: str) -> dict[str, Any] | None:
        """The answer that lets a call past the host's own prompt too, which nobody would see in a woken session."""
        return _decision("allow", reason)

    def session_folder(self, cwd: str) -> str:
        """The folder in which the session was started, given the one that it is in now."""
        return cwd

    def governs(self, agent: str, folder_owner: str | None) -> bool:
        """Whether this agent's hook judges a session in a folder that belongs to `folder_owner`, or to nobody."""
        return folder_owner in (agent, None)

    def is_spawn(self, call: Call) -> bool:
        """Whether the call starts a sub-agent."""
        return call.tool in ("Agent", "Task")

    def children_started(self, call: Call) -> int:
        """How many sub-agents one spawn starts."""
        return 1

    def is_message_to_agent(self, call: Call) -> bool:
        return False

    def target_agent(self, call: Call) -> str:
        """The host's name for the agent that a spawn or a message is for. Empty for the caller itself."""
        return ""

    def read_child_event(self, event: dict[str, Any]) -> ChildEvent | None:
        if kind := _CHILD_EVENTS.get(event[self.event_name_key]):
            return ChildEvent(kind, event.get("session_id"), event.get("agent_id"))
        return None

    def takes_context(self, event: dict[str, Any]) -> bool:
        """Whether a briefing or memories can be added to the session at this event."""
        kind = event[self.event_name_key]
        if kind == "SessionStart":
            return event.get("source") in _STARTS_WITHOUT_BRIEFING
        return bool(kind == "UserPromptSubmit")

    def add_context(
        self, event: dict[str, Any], context: Context
    ) -> dict[str, Any] | None:
        """The answer to an event that takes context."""
        kind = event[self.event_name_key]
        session = str(event.get("session_id") or "")
        subagent = str(event.get("agent_id") or "")
        if kind == "SessionStart":
            text = context.briefing(session, subagent, str(event.get("source")))
        else:
            text = context.memories(event.get("prompt"), session, subagent)
        if not text:
            return None
        return {
            "hookSpecificOutput": {"hookEventName": kind, "additionalContext": text}
        }


def load_dialect(runtime: str, home: str, agent: str) -> Dialect:
    """A built-in host's dialect is found by its name. The policy cache has the path of any other's."""
    package = runtime.replace("-", "_")
    if package.isidentifier() and _has_dialect(package):
        namespace = vars(
            __import__(f"governance.hosts.{package}.hook", fromlist=["DIALECT"])
        )
    elif path := PolicyCache(home, agent).current().get("dialects", {}).get(runtime):
        namespace = {"__name__": "dialect", "__file__": path}
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec"), namespace)
    else:
        known = sorted(
            name.replace("_", "-")
            for name in os.listdir(HOSTS_FOLDER)
            if _has_dialect(name)
        )
        raise Broken(
            f"{runtime} has no hooks; the runtimes that do are {', '.join(known)}"
        )
    dialect: Dialect = namespace["DIALECT"]
    return dialect


def _has_dialect(package: str) -> bool:
    return os.path.exists(f"{HOSTS_FOLDER}/{package}/hook.py")


def _decision(decision: str, reason: str) -> dict[str, Any]:
    answer = {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }
    return {"hookSpecificOutput": answer}
