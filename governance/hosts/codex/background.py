"""Work that outlasts a Codex turn. Codex notes its end in the rollout, and never begins a turn for it."""

import re
from collections.abc import Iterator
from typing import Any

from governance.hosts.monitor import Record, Sign
from governance.hosts.reader import field, text_of
from governance.hosts.servers import is_server

_HEAD_CHARS = 300
_SPAWNED = re.compile(r'\{\s*"agent_id": ?"([^"]+)"')
# The second form is what a script prints in code mode.
_STILL_RUNNING = re.compile(
    r'(?m)^Process running with session ID (\d+)$|"session_id": ?(\d+)\b'
)
_NOTIFICATION = re.compile(
    r'\s*<subagent_notification>\s*\{\s*"agent_(?:path|id)": ?"(?P<id>[^"]+)"'
    r',\s*"status": ?\{?\s*"(?P<status>\w+)"'
)
# The exit codes of a command that Codex or a person has stopped.
_STOPPED = (-1, 130, 137, 143)


def signs(payload: Record) -> Iterator[Sign]:
    kind = str(payload.get("type"))
    if kind == "item_completed":
        yield from _item(payload.get("item"))
    elif kind == "exec_command_end":  # of earlier versions
        yield _exit(payload)
    elif kind == "turn_aborted":  # the operator has stopped it, so it waits for nothing
        yield Sign("delivered")
    elif kind.endswith("_output"):
        yield from _result(payload.get("output"))
    elif kind == "message" and payload.get("role") == "user":
        yield from _notification(text_of(payload.get("content")))


def _item(item: Any) -> Iterator[Sign]:
    match item:
        case {"type": "CommandExecution"}:
            yield _exit(item)
        case {"type": "SubAgentActivity", "agent_thread_id": str(child), "kind": kind}:
            if kind == "started":
                yield Sign("delegate", child)
            elif kind == "completed":
                yield Sign("report", child)
            elif kind == "interrupted":
                yield Sign("delivered", child)


def _result(output: Any) -> Iterator[Sign]:
    head = text_of(field(output, "content") or output)[:_HEAD_CHARS]
    if spawned := _SPAWNED.match(head):
        yield Sign("delegate", spawned[1])
    elif running := _STILL_RUNNING.search(head):
        yield Sign("running", running[1] or running[2])


def _notification(text: str) -> Iterator[Sign]:
    if notification := _NOTIFICATION.match(text):
        if notification["status"] in ("completed", "errored"):
            yield Sign("report", notification["id"])
        else:
            yield Sign("delivered", notification["id"])


def _exit(command: Record) -> Sign:
    process = str(command.get("process_id"))
    words = command.get("command")
    if isinstance(words, list):
        words = " ".join(map(str, words))
    if command.get("exit_code") in _STOPPED or is_server(str(words)):
        return Sign("stopped", process)
    return Sign("exit", process)
