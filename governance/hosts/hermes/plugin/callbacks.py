"""Hands Hermes's events to the hook. Hermes goes on if a callback raises, so those that gate catch every error."""

import json
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from . import hermes_api, notes, replies, system_prompt
from .connection import Connection, Connections
from .loader import BROKEN
from .profile import Profile

T = TypeVar("T")
LOADED = "Countersign's plugin is loaded."
_MOST_REMEMBERED = 2000
_BRIEFING_TAG = "<countersign-briefing"
_SUMMARY_MARK = "[CONTEXT COMPACTION"
# After a turn, Hermes reviews it under the same session id, and stores nothing of that.
_REVIEW_PROMPT = "Review the conversation above and "


class _Recent(OrderedDict[str, T]):
    """A gateway runs for months, so the oldest entries make way."""

    def __setitem__(self, key: str, value: T) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > _MOST_REMEMBERED:
            self.popitem(last=False)


@dataclass
class _Call:
    session: str
    event: dict[str, Any]  # as the hook saw it; Hermes later converts the arguments
    refusal: str = ""


def register(context: Any, folder: Path) -> None:
    plugin = Plugin(Connections(folder))
    hooks: list[tuple[str, Callable[..., Any]]] = [
        ("pre_tool_call", plugin.before_tool),
        ("post_tool_call", plugin.after_tool),
        # Hermes limits the length of each answer, so these are two.
        ("pre_llm_call", plugin.briefing),
        ("pre_llm_call", plugin.memories),
        ("transform_llm_output", plugin.before_reply),
        ("on_session_end", plugin.turn_ended),
        ("on_session_finalize", plugin.session_ended),
        ("subagent_start", plugin.child_started),
        ("subagent_stop", plugin.child_ended),
        ("pre_approval_request", plugin.prompt_shown),
        ("post_approval_response", plugin.prompt_answered),
    ]
    for event, callback in hooks:
        context.register_hook(event, callback)
    # Hermes sends the first text that any plugin returns, so another's rewording would get past a held reply.
    hermes_api.call_first(context, "transform_llm_output")
    context.register_middleware("llm_request", plugin.add_rules)
    context.register_middleware("tool_execution", plugin.run_tool)
    context.register_cli_command(
        folder.name,
        "Used by Countersign to check its plugin, and to send an approved reply",
        lambda parser: parser.add_argument("action", choices=("check", "reply")),
        plugin.run_command,
    )
    notes.remove_old(hermes_api.home())


class Plugin:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._calls = _Recent[_Call]()
        # by a sub-agent's session, the session at the top of its family
        self._roots = _Recent[str]()
        # A call from within `execute_code` names only its task.
        self._sessions_of_tasks = _Recent[str]()
        self._reviews = _Recent[bool]()  # by the id of the turn

    def before_tool(self, **details: Any) -> dict[str, str] | None:
        call = _Call("", {})
        try:
            self._calls[_call_key(details)] = call
            self._judge(call, details)
        except Exception as error:
            call.refusal = str(error)
            if BROKEN not in call.refusal:
                call.refusal = f"{BROKEN} ({error})"
        if call.refusal:
            return {"action": "block", "message": call.refusal}
        return None

    def _judge(self, call: _Call, details: dict[str, Any]) -> None:
        connection = self._connection()
        if connection is None:
            return
        task = details.get("task_id") or ""
        call.session = details.get("session_id") or self._sessions_of_tasks.get(
            task, ""
        )
        self._sessions_of_tasks[task] = call.session
        call_id = details.get("tool_call_id") or uuid.uuid4().hex
        call.event = {
            "tool_name": details["tool_name"],
            "tool_input": json.loads(json.dumps(details["args"], default=str)),
            "cwd": hermes_api.working_folder(task),
            **self._about(call.session, tool_call_id=call_id),
        }
        verdict = connection.ask("pre_tool_call", **call.event)
        if verdict.get("action") == "block":
            call.refusal = verdict["message"]

    def run_tool(self, next_call: Callable[..., Any], **details: Any) -> Any:
        """Hermes takes the first plugin's verdict, so another's request for approval would hide our refusal."""
        call = self._calls.get(_call_key(details))
        if call and call.refusal:
            return json.dumps({"error": call.refusal}, ensure_ascii=False)
        return next_call()

    def after_tool(self, **details: Any) -> None:
        call = self._calls.pop(_call_key(details), None)
        connection = self._connection()
        if connection and call and call.event and not call.refusal:
            outcome = {key: details.get(key) for key in ("result", "error_message")}
            extra = call.event["extra"] | outcome
            connection.ask("post_tool_call", **call.event | {"extra": extra})

    def add_rules(self, request: dict[str, Any], **details: Any) -> Any:
        """The rules are read for each request, so a running session gets a new one, and loses one that is undone."""
        connection = self._connection()
        if connection is None:
            return None
        rules = connection.rules()
        if details.get("turn_id") not in self._reviews:
            session = details["session_id"]
            notes.write(connection.home, session, "working", rules_at=time.time())
        if not rules:
            return None
        return {"request": system_prompt.with_text(request, details["api_mode"], rules)}

    def briefing(self, **details: Any) -> Any:
        if details.get("is_first_turn"):
            return self._context(details, occasion="startup")
        history = details.get("conversation_history") or []
        was_compacted = _mentions(history, "content", _SUMMARY_MARK)
        if was_compacted and not _mentions(history, "api_content", _BRIEFING_TAG):
            return self._context(details, occasion="compact")
        return None

    def memories(self, **details: Any) -> Any:
        return self._context(details, user_message=details.get("user_message"))

    def _context(self, details: dict[str, Any], **extra: Any) -> Any:
        connection = self._connection()
        is_review = str(details.get("user_message")).startswith(_REVIEW_PROMPT)
        if is_review or details.get("platform") == "curator":
            self._reviews[details.get("turn_id") or ""] = True
            return None
        # Hermes drops what a hook adds to a prompt with pictures, and a message of the operator's would be lost.
        history = details.get("conversation_history") or [{}]
        if connection is None or isinstance(history[-1].get("content"), list):
            return None
        if chat := hermes_api.current_chat():
            profile = Profile(connection.home)
            is_owner = profile.is_owner(chat.platform, chat.sender, chat.id)
            extra["chat"] = {
                "sender": chat.sender,
                "is_direct": chat.is_direct,
                "is_owner": is_owner,
            }
        about = self._about(details["session_id"], **extra)
        return connection.ask("pre_llm_call", **about).get("context")

    def before_reply(self, response_text: str, **details: Any) -> str | None:
        session = details.get("session_id") or ""
        platform = details.get("platform") or ""
        try:
            connection = self._connection()
        except Exception:
            return BROKEN
        if connection is None or threading.current_thread().name == "bg-review":
            return None
        if replies.may_go_out(connection, session, platform, response_text):
            return None
        return replies.SILENCE

    def turn_ended(self, session_id: str, **details: Any) -> None:
        if details.get("turn_id") in self._reviews:
            return
        self._note(session_id, "idle")
        # `subagent_stop` comes only when all the sub-agents of one call have ended.
        if session_id in self._roots:
            self.child_ended(child_session_id=session_id)

    def session_ended(self, session_id: str | None = None, **_: Any) -> None:
        if session_id:
            self._tell("on_session_finalize", session_id=session_id)

    def child_started(
        self, parent_session_id: str, child_session_id: str, **_: Any
    ) -> None:
        root = self._roots.get(parent_session_id, parent_session_id)
        self._roots[child_session_id] = root
        self._tell_of_child("subagent_start", child_session_id)

    def child_ended(self, child_session_id: str, **_: Any) -> None:
        self._tell_of_child("subagent_stop", child_session_id)

    def prompt_shown(self, **details: Any) -> None:
        if details.get("surface") != "smart":  # which asks a model, not a person
            self._note(self._session_at_prompt(details), "waiting")

    def prompt_answered(self, **details: Any) -> None:
        self._note(self._session_at_prompt(details), "working")

    def run_command(self, arguments: Any) -> None:
        connection = self._connection()
        if connection is None:
            raise SystemExit("This profile is not connected.")
        if arguments.action == "reply":
            replies.send_approved(connection)
        else:
            print(LOADED)

    def _connection(self) -> Connection | None:
        return self._connections.of(hermes_api.home())

    def _about(self, session: str, **extra: Any) -> dict[str, Any]:
        if root := self._roots.get(session):
            extra["root_session_id"] = root
        return {"session_id": session, "extra": extra}

    def _tell_of_child(self, event: str, child: str) -> None:
        root = self._roots.get(child, "")
        self._tell(event, session_id=root, extra={"child_session_id": child})

    def _tell(self, event: str, **details: Any) -> None:
        if connection := self._connection():
            connection.ask(event, **details)

    def _session_at_prompt(self, details: dict[str, Any]) -> str:
        with suppress(KeyError):
            return self._calls[_call_key(details)].session
        return ""

    def _note(self, session: str, state: str) -> None:
        connection = self._connection()
        if connection and session:
            notes.write(connection.home, session, state)


def _call_key(details: dict[str, Any]) -> str:
    """Some providers number the calls of each session from zero, and calls from within `execute_code` have no id."""
    if call_id := details.get("tool_call_id"):
        return f"{details.get('turn_id')} {call_id}"
    return f"thread {threading.get_ident()}"


def _mentions(history: list[dict[str, Any]], key: str, mark: str) -> bool:
    return any(mark in str(message.get(key)) for message in history)
