"""Turns a message and its parts, which OpenCode updates in place, into records that never change once they exist.

Each record has a `type`, an `id` and a `timestamp`. A prompt gives `prompt`, `injected` or `compaction` records.
A reply gives `start`, then `text`, `reasoning`, `call` and `result` records as each is complete, and then `end`.
"""

from collections.abc import Iterator
from typing import Any

from governance.hosts.monitor import Record
from governance.hosts.opencode import prompts
from governance.hosts.opencode.database import Row
from governance.hosts.opencode.hook import qualified_name
from governance.hosts.opencode.settings import Settings
from governance.hosts.reader import field, token_sum

DAMAGED = "damaged"
OVERSIZED = "oversized"
# Our plugin begins the error of every call that it stops with this.
REFUSED_BY_HOOK = "Refused by a hook: "
# The turn stops after a call that ends with one of these.
DISMISSALS = (
    "The user rejected permission to use this specific tool call.",
    "The user dismissed this question",
)
_BOOKKEEPING = frozenset(
    "step-start step-finish snapshot patch file agent retry".split()
)
_SCRIPT_TOOL = "execute"
_GOES_ON = (None, "tool-calls", "unknown")


def of_message(message: Row, parts: list[Row], settings: Settings) -> Iterator[Record]:
    role = message.data.get("role")
    if role not in ("user", "assistant"):
        yield _unusable(message, role)
        return
    if role == "assistant":
        yield _record("start", f"{message.id}:start", message.created)
    for part in parts:
        kind = part.data.get("type")
        if str(kind) in _BOOKKEEPING:
            continue
        if role == "user":
            yield _of_prompt(message, part, settings)
        elif kind == "tool":
            yield from _of_tool(part, settings)
        elif kind not in ("text", "reasoning"):
            yield _unusable(part, kind)
        elif is_complete(message) or field(part.data, "time", "end"):
            yield _of_words(message, part)
    if role == "assistant" and is_complete(message):
        yield _end(message, parts, settings)


def is_complete(reply: Row) -> bool:
    return bool(field(reply.data, "time", "completed"))


def _record(kind: str, record_id: str, time: Any, /, **fields: Any) -> Record:
    return {"type": kind, "id": record_id, "timestamp": time, **fields}


def _unusable(row: Row, kind: Any) -> Record:
    if row.is_oversized:
        return _record(OVERSIZED, row.id, row.created)
    if not row.data:
        return _record(DAMAGED, row.id, row.created)
    return _record("unknown", row.id, row.created, kind=str(kind))


def _of_prompt(message: Row, part: Row, settings: Settings) -> Record:
    data = part.data
    kind = data.get("type")
    if kind == "compaction":
        causes = {key: bool(data.get(key)) for key in ("auto", "overflow")}
        return _record("compaction", part.id, message.created, **causes)
    if kind == "subtask":  # a slash command that runs in a sub-agent
        text = str(data.get("prompt") or "")
        return _record("injected", part.id, message.created, text=text)
    if kind != "text":
        return _unusable(part, kind)
    text = str(data.get("text") or "")
    marks = field(data, "metadata", "countersign")
    is_command = field(marks, "command") or settings.is_command(text)
    is_hidden = data.get("synthetic") or data.get("ignored")
    if is_hidden or is_command or prompts.is_automatic(text):
        return _record("injected", part.id, message.created, text=text)
    return _record(
        "prompt",
        part.id,
        message.created,
        text=text,
        message=message.id,
        headless=field(marks, "headless"),
    )


def _of_words(message: Row, part: Row) -> Record:
    time = field(part.data, "time", "end") or message.created
    if part.data["type"] == "reasoning":
        return _record("reasoning", part.id, time)
    text = str(part.data.get("text") or "")
    if message.data.get("summary") is True or part.data.get("synthetic"):
        return _record("injected", part.id, time, text=text)
    return _record("text", part.id, time, text=text)


def _of_tool(part: Row, settings: Settings) -> Iterator[Record]:
    state = part.data.get("state")
    status = field(state, "status")
    if status in (None, "pending"):  # the model is still writing the arguments
        return
    tool = str(part.data.get("tool") or "")
    call = {
        "call": str(part.data.get("callID") or part.id),
        "tool": qualified_name(tool, settings.servers),
    }
    began = field(state, "time", "start") or part.created
    yield _record("call", part.id, began, **call, input=field(state, "input"))
    if status == "running":
        return
    ended = field(state, "time", "end") or part.updated
    if tool == _SCRIPT_TOOL:
        yield from _of_script(part, began, ended, settings)
    text = str(field(state, "error") or field(state, "output") or "")
    result = _record(
        "result", f"{part.id}:result", ended, **call, text=text, act=_act(state, text)
    )
    if status == "completed" and field(state, "metadata", "background"):
        result["delegate"] = field(state, "metadata", "sessionId")
    yield result


def _act(state: Any, text: str) -> str:
    if field(state, "status") == "error":
        refusals = (
            REFUSED_BY_HOOK,
            "The user rejected",
            "The user has specified a rule",
        )
        if text.startswith((*refusals, *DISMISSALS)):
            return "refused"
        return "failed"
    metadata = field(state, "metadata")
    # A command that timed out has the exit code null.
    if isinstance(metadata, dict) and metadata.get("exit", 0) != 0:
        return "failed"
    return "ok"


def _of_script(
    part: Row, began: Any, ended: Any, settings: Settings
) -> Iterator[Record]:
    """The calls that a script of OpenCode's code mode made. Their results are not stored."""
    calls = field(part.data, "state", "metadata", "toolCalls")
    if not isinstance(calls, list):
        return
    for number, made in enumerate(calls, start=1):
        tool = str(field(made, "tool")).replace(".", "_", 1)
        call = {
            "call": f"{part.data.get('callID')}/{number}",
            "tool": qualified_name(tool, settings.servers),
        }
        key = f"{part.id}/{number}"
        yield _record("call", key, began, **call, input=field(made, "input"))
        # A call that our hook stopped looks the same as one that failed.
        act = "ok" if field(made, "status") == "completed" else "refused"
        yield _record("result", f"{key}:result", ended, **call, text="", act=act)


def _end(message: Row, parts: list[Row], settings: Settings) -> Record:
    data = message.data
    tokens = data.get("tokens")
    context = token_sum(tokens, "input") + token_sum(
        field(tokens, "cache"), "read", "write"
    )
    calls = [part.data for part in parts if part.data.get("type") == "tool"]
    was_dismissed = any(field(call, "state", "error") in DISMISSALS for call in calls)
    has_finished = data.get("finish") not in _GOES_ON and not calls
    has_words = any(
        part.data.get("type") == "text" and str(part.data.get("text") or "").strip()
        for part in parts
    )
    return _record(
        "end",
        f"{message.id}:end",
        field(data, "time", "completed"),
        context=context,
        tokens=context + token_sum(tokens, "output", "reasoning"),
        window=settings.window(str(data.get("providerID")), str(data.get("modelID"))),
        is_summary=data.get("summary") is True,
        ends_turn=has_finished or was_dismissed,
        is_empty=bool(data.get("finish")) and not (calls or has_words),
        error=_error(data.get("error")),
    )


def _error(error: Any) -> dict[str, str] | None:
    if not error:
        return None
    name = str(field(error, "name") or "error")
    message = str(field(error, "data", "message") or name)
    if status := field(error, "data", "statusCode"):
        message = f"{status} {message}"
    elif name == "ProviderAuthError":
        message = f"Authentication failed: {message}"
    return {"name": name, "message": message}
