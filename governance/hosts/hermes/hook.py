"""Hermes's hook events, which our plugin sends in the format of Hermes's own shell hooks, and their answers."""

from __future__ import annotations

from governance.hook import codec, outside_content
from governance.hook.dialect import Dialect
from governance.hook.events import Call, ChildEvent
from governance.hook.matching import address

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from governance.hook.context import Context

_CHILD_EVENTS = {
    "subagent_start": "started",
    "subagent_stop": "ended",
    "on_session_finalize": "session_ended",
}
# We may wake a stranger's session with these, from the command line, where nothing says whose it is.
_WAKE_TAGS = ("<countersign-release", "<countersign-redo")


class HermesDialect(Dialect):
    answers_every_event = True

    def read_call(self, event: dict[str, Any]) -> Call | None:
        kind = event[self.event_name_key]
        if kind not in ("pre_tool_call", "post_tool_call"):
            return None
        extra = event.get("extra") or {}
        session, subagent = _caller(event)
        call = Call(
            event.get("tool_name"),
            event.get("tool_input"),
            extra.get("tool_call_id"),
            session,
            event.get("cwd"),
        )
        call.subagent = subagent
        call.transcript = subagent or session
        if kind == "post_tool_call":
            _end(call, extra)
        return call

    def refusal(self, call: Call | None, reason: str) -> dict[str, Any]:
        return {"action": "block", "message": reason}

    def consent(self, reason: str) -> dict[str, Any]:
        return {"permitted": True}

    def governs(self, agent: str, folder_owner: str | None) -> bool:
        """A profile is one agent, in whichever folder it works."""
        return True

    def is_spawn(self, call: Call) -> bool:
        return call.tool == "delegate_task"

    def children_started(self, call: Call) -> int:
        tasks = None
        if isinstance(call.input, dict):
            tasks = _parsed(call.input.get("tasks"))
        if isinstance(tasks, list) and tasks:
            return len(tasks)
        return 1

    def read_child_event(self, event: dict[str, Any]) -> ChildEvent | None:
        if kind := _CHILD_EVENTS.get(event[self.event_name_key]):
            child = (event.get("extra") or {}).get("child_session_id")
            return ChildEvent(kind, event.get("session_id"), child)
        return None

    def takes_context(self, event: dict[str, Any]) -> bool:
        return bool(event[self.event_name_key] == "pre_llm_call")

    def add_context(
        self, event: dict[str, Any], context: Context
    ) -> dict[str, Any] | None:
        """A stranger's words, or a group's, are given no memories to be answered from."""
        extra = event.get("extra") or {}
        session, subagent = _caller(event)
        if not _is_operators(extra.get("chat"), context):
            folder = context.cache.folder
            outside_content.note(folder, subagent or session, "a stranger's message")
            return None
        prompt = extra.get("user_message")
        if "occasion" not in extra:
            if str(prompt).startswith(_WAKE_TAGS):
                return None
            text = context.memories(prompt, session, subagent)
        else:
            text = context.briefing(session, subagent, str(extra["occasion"]))
        if not text:
            return None
        return {"context": text}


def _caller(event: dict[str, Any]) -> tuple[str, str]:
    """The session that an approval should wake, and the sub-agent of it that is at work, if one is."""
    own = str(event.get("session_id") or "")
    if root := (event.get("extra") or {}).get("root_session_id"):
        return str(root), own
    return own, ""


def _is_operators(chat: dict[str, Any] | None, context: Context) -> bool:
    if not chat:
        return True
    is_listed = address(str(chat["sender"])) in context.content["policy"]["operator"]
    return bool(chat["is_direct"] and (chat["is_owner"] or is_listed))


def _end(call: Call, extra: dict[str, Any]) -> None:
    result = _parsed(extra.get("result"))
    if not isinstance(result, dict):
        call.end(result, extra.get("error_message"))
        return
    call.end(result, extra.get("error_message") or result.get("error"))
    if call.tool == "terminal" and result.get("session_id") and not call.failed:
        call.went_to_background = True


def _parsed(value: Any) -> Any:
    """Hermes writes a tool's result as JSON in a string, and takes a list of tasks in that form too."""
    if not isinstance(value, str):
        return value
    try:
        return codec.loads(value.encode(errors="replace"))
    except ValueError:
        return value


DIALECT = HermesDialect()
