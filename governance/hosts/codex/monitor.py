"""Codex's health: its events, and whether a process still has the rollout open."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from governance.config.fleet import Agent
from governance.hosts.codex import background
from governance.hosts.codex.forks import COPYING_SECONDS
from governance.hosts.files import first_value
from governance.hosts.monitor import (
    HostView,
    Monitor,
    Places,
    Record,
    Sign,
    empty_reply,
    failure,
)
from governance.hosts.protocol import Source
from governance.hosts.reader import field, token_sum
from governance.hosts.turns import parse_time

_REQUESTS = (
    "exec_approval_request",
    "apply_patch_approval_request",
    "request_user_input",
    "elicitation_request",
)
_PATCH_BY_SHELL = re.compile(r'\{\s*"cmd": ?"apply_patch ')
_NEVER_RAN = re.compile(
    r"(?:Wall time: .*\s+Output:\s+)?"
    r"(?:unsupported call|MCP tool call (?:cancelled|requires approval|blocked)"
    r"|user (?:cancelled|rejected) MCP tool call|failed to parse function arguments"
    r"|approval policy is|\w+ failed(?: for .*)?: (?:CreateProcess|Rejected))"
)


class CodexMonitor(Monitor):
    compacts = True
    marks_turn_end = True
    reports_loading = True

    def signs(self, record: Record) -> Iterator[Sign]:
        kind = record.get("type")
        payload = record.get("payload")
        if not isinstance(payload, dict):
            return
        yield from background.signs(payload)
        if kind == "event_msg":
            yield from _event(payload)
        elif kind == "compacted":
            yield Sign("compaction")
        elif kind == "session_meta":
            spawned_by = field(
                payload, "source", "subagent", "thread_spawn", "parent_thread_id"
            )
            if parent := payload.get("parent_thread_id") or spawned_by:
                yield Sign("parent", str(parent))
        elif payload.get("type") == "reasoning":
            yield Sign("progress")
        elif _may_ask_first(payload):
            yield Sign("wait")

    def view(self, source: Source) -> HostView:
        rollout = os.path.realpath(source.path)
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.name().startswith("codex") and any(
                    file.path == rollout for file in process.open_files()
                ):
                    return HostView(process="alive", pid=process.pid)
        if _was_let_go(source):
            return HostView(process="none")
        return HostView()  # it may run as another user, whose files we cannot see

    def never_ran(self, result: str) -> bool:
        return bool(_NEVER_RAN.match(result))

    def inherited_until(self, source: Source) -> float:
        forked_at = parse_time(first_value(source, _time_of_fork, within_lines=1))
        if forked_at is None:
            return 0
        return forked_at + COPYING_SECONDS

    def places(self, agent: Agent, transcripts: Path) -> Places:
        return [
            ("rule", agent.workspace, "AGENTS.override.md"),
            ("skill", agent.workspace, ".codex/skills/**"),
        ]

    def loads_instructions(self, record: Record, line: bytes) -> bool:
        is_input = field(record, "payload", "role") in ("user", "developer")
        return (is_input and b"AGENTS.md instructions" in line) or record.get(
            "type"
        ) == "world_state"


def _may_ask_first(call: Record) -> bool:
    """A rollout lacks the question itself. A patch takes no time, so one without a result waits for its approval."""
    if call.get("name") in (*_REQUESTS, "apply_patch"):
        return True
    arguments = str(call.get("arguments"))
    return "require_escalated" in arguments or bool(_PATCH_BY_SHELL.match(arguments))


def _was_let_go(source: Source) -> bool:
    """Recent versions keep a lock file for each open thread."""
    for folder in Path(source.path).parents:
        if folder.name == "sessions":
            with suppress(OSError):
                locks = os.listdir(folder.with_name("thread-writer-locks"))
                return f"{source.session_id}.lock" not in locks
    return False


def _event(event: Record) -> Iterator[Sign]:
    kind = event.get("type")
    if window := token_sum(event, "model_context_window") or token_sum(
        event.get("info"), "model_context_window"
    ):
        yield Sign("window", count=window)
    if kind == "token_count":
        # The same count is written again when only the rate limits have changed.
        total = token_sum(field(event, "info", "total_token_usage"), "total_tokens")
        used = token_sum(
            field(event, "info", "last_token_usage"), "input_tokens", "output_tokens"
        )
        yield Sign("usage", str(total or ""), used)
    elif kind == "task_complete" and event.get("error"):
        sign = failure(field(event, "error", "message") or event["error"])
        if field(event, "error", "codex_error_info") == "context_window_exceeded":
            sign = Sign("overflow", sign.text)
        yield sign
    elif kind == "task_complete" and not event.get("last_agent_message"):
        yield empty_reply()
    elif kind == "stream_error":
        yield Sign("retry", str(event.get("message") or ""))
    elif kind in _REQUESTS:
        yield Sign("wait")
    elif kind == "task_started":
        yield Sign("start")


def _time_of_fork(header: Any) -> Any:
    if field(header, "payload", "forked_from_id"):
        return header.get("timestamp")
    return None
