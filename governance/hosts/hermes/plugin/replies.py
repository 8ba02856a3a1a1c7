"""A turn's last words, which Hermes sends to a chat or to a cron job's targets without any tool call."""

import json
import re
import sys
import uuid
from contextlib import suppress
from typing import Any

from . import hermes_api
from .connection import Connection
from .hermes_api import Chat
from .profile import Profile

SILENCE = "[SILENT]"  # Hermes delivers nothing in its place
REPLY_TOOL = "chat_reply"
CRON_SESSION = re.compile(r"cron_(.+)_\d{8}_\d{6}")
# These answer a program or the person at the machine, and have no chat to send an approved reply to.
_NO_CHATS = ("api_server", "cli", "tui", "desktop", "acp", "local", "subagent")


def may_go_out(connection: Connection, session: str, platform: str, text: str) -> bool:
    if platform in _NO_CHATS or text.strip() in (SILENCE, "NO_REPLY"):
        return True
    try:
        return _judge(connection, session, platform, text)
    except Exception:
        return not _gates_replies(connection)


def send_approved(connection: Connection) -> None:
    """Sends the reply on standard input, if the hook has a permit for it."""
    order = json.load(sys.stdin)
    reply = order["reply"]
    call = _call(order["session"], reply)
    verdict = connection.ask("pre_tool_call", **call)
    if verdict.get("action") == "block":
        raise SystemExit(verdict["message"])
    parts = [reply["channel"], reply["to"]]
    if "thread" in reply:
        parts.append(reply["thread"])
    result = hermes_api.send(":".join(parts), reply["content"])
    _report(connection, call, result)
    if result.get("error"):
        raise SystemExit(str(result["error"]))


def _judge(connection: Connection, session: str, platform: str, text: str) -> bool:
    permitted = []
    is_held = False
    for chat in _other_peoples_chats(connection, session, platform):
        reply = {"channel": chat.platform, "to": chat.id, "content": text}
        if chat.thread:
            reply["thread"] = chat.thread
        call = _call(session, reply)
        verdict = connection.ask("pre_tool_call", **call)
        if verdict.get("action") == "block":
            is_held = True
        elif verdict.get("permitted"):
            permitted.append(call)

    result = {"result": "It was handed to Hermes for delivery."}
    if is_held:
        result = {"error": "It was not sent, as another of its recipients is held."}
    for call in permitted:
        _report(connection, call, result)
    return not is_held


def _other_peoples_chats(
    connection: Connection, session: str, platform: str
) -> list[Chat]:
    profile = Profile(connection.home)
    if platform == "cron":
        job = CRON_SESSION.fullmatch(session)
        if job is None:
            raise LookupError(f"{session} names no job")
        others = []
        for target in hermes_api.cron_chats(job[1]):
            own = profile.home_chat(target.platform), profile.sole_user(target.platform)
            if target.id not in own:
                others.append(target)
        return others

    chat = hermes_api.current_chat()
    if chat is None or (chat.is_direct and _is_operators(connection, profile, chat)):
        return []
    return [chat]


def _is_operators(connection: Connection, profile: Profile, chat: Chat) -> bool:
    if profile.is_owner(chat.platform, chat.sender, chat.id):
        return True
    return chat.sender.lower() in connection.policy_cache()["policy"]["operator"]


def _gates_replies(connection: Connection) -> bool:
    with suppress(OSError, ValueError, TypeError):
        return connection.policy_cache().get("gate_replies") is not False
    return True


def _call(session: str, reply: dict[str, Any]) -> dict[str, Any]:
    return {
        "tool_name": REPLY_TOOL,
        "tool_input": reply,
        "session_id": session,
        "extra": {"tool_call_id": uuid.uuid4().hex},
    }


def _report(connection: Connection, call: dict[str, Any], result: Any) -> None:
    extra = call["extra"] | {"result": result}
    connection.ask("post_tool_call", **call | {"extra": extra})
