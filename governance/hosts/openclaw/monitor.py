"""OpenClaw's health: errors, compactions and resets in its events, and the gateway's entry for a session."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from governance.config.fleet import Agent
from governance.hosts.monitor import (
    NEEDS_NO_WORD,
    HostView,
    Monitor,
    Places,
    Record,
    Sign,
    empty_reply,
    failure,
)
from governance.hosts.openclaw import background
from governance.hosts.openclaw.database import EventRows, session_entry
from governance.hosts.openclaw.reader import COPIES_OF_REPLIES
from governance.hosts.protocol import Source, Unreadable
from governance.hosts.reader import field, text_of, token_sum
from governance.hosts.turns import parse_time

# some versions write it as if the model had said it
_OVERFLOW_NOTICE = "Context overflow: prompt too large"
_TIMED_OUT = re.compile(r"(?i)timed? ?out")
_CRON_KEY = re.compile(r"(?:agent:[^:]+:)?cron:([^:]+)")
_OVER = ("done", "failed", "killed", "timeout")


class OpenClawMonitor(Monitor):
    compacts = True
    marks_turn_end = True
    reports_loading = True
    view_has_window = True
    view_covers_subagents = True
    nothing_to_report = "ANNOUNCE_SKIP"

    def signs(self, record: Record) -> Iterator[Sign]:
        kind = record.get("type")
        message = record.get("message")
        status = field(message, "details", "status")
        if kind == "compaction":
            yield Sign("compaction")
        elif kind == "reset":
            yield Sign("reset")
        elif record.get("customType") == "run-failed-before-reply":
            yield failure(text_of(record.get("content")))
        elif field(message, "role") == "assistant":
            yield from _reply(message)
        elif status == "approval-pending":
            yield Sign("wait")
        elif status == "yielded":  # a sub-agent's result begins the next turn
            yield Sign("end")
            yield Sign("delegate")
        else:
            yield from _background_work(field(message, "details"))

    def view(self, source: Source) -> HostView:
        entry = _entry(source, source.label)
        if not isinstance(entry, dict):
            return HostView()
        parent = entry.get("parentSessionKey") or entry.get("spawnedBy")
        if not isinstance(parent, str):
            parent = None
        window = token_sum(entry, "contextTokens") or None
        is_current = entry.get("sessionId") in (
            None,
            source.session_id.partition("-topic-")[0],
        )
        if not is_current:
            return HostView("idle", window=window, parent=parent)
        ended = entry.get("endedAt") or entry.get("updatedAt")
        as_of = None
        if isinstance(ended, int | float):
            as_of = ended / 1000
        if entry.get("status") in _OVER:
            return HostView("idle", as_of, window, parent)
        return HostView(None, as_of, window, parent)

    def ends_of(
        self, source: Source, work: list[str], idle_since: float
    ) -> dict[str, float]:
        # The news of a job's command goes to the main session.
        if self.job(source):
            return dict.fromkeys(work, NEEDS_NO_WORD)
        agent_folder = Path(source.path).parent.parent
        try:
            ends = dict(background.ends(agent_folder, work, idle_since))
        except Unreadable:  # older versions have no table of tasks
            return {}
        for name, ended_at in ends.items():
            if ended_at and _woken_apart_at(source, agent_folder.name) >= ended_at:
                ends[name] = NEEDS_NO_WORD
        return ends

    def is_subagent(self, source: Source) -> bool:
        return ":subagent:" in source.label

    def job(self, source: Source) -> str:
        if key := _CRON_KEY.match(source.label):
            return key[1]
        return ""

    def places(self, agent: Agent, transcripts: Path) -> Places:
        return [
            ("rule", agent.workspace, name) for name in ("TOOLS.md", "HEARTBEAT.md")
        ]

    def rule_file_loaded_at(self, source: Source) -> float | None:
        report = field(_entry(source, source.label), "systemPromptReport")
        for file in field(report, "injectedWorkspaceFiles") or ():
            if (
                field(file, "name") == "AGENTS.md"
                and field(file, "injectedChars")
                and not field(file, "truncated")
            ):
                return parse_time(field(report, "generatedAt"))
        return None


def _background_work(details: Any) -> Iterator[Sign]:
    # the result of a tool that was called through `tool_call` is one level down
    match field(details, "result", "details") or details:
        case {
            "mode": "run",
            "expectsCompletionMessage": True,
            "childSessionKey": str(child),
        }:
            yield Sign("delegate", child)
        case {"status": "running", "sessionId": str(command)}:
            yield Sign("running", command)


def _reply(message: Any) -> Iterator[Sign]:
    usage = field(message, "usage")
    yield Sign("usage", count=token_sum(usage, "totalTokens"))
    text = text_of(field(message, "content"))
    stop_reason = field(message, "stopReason")
    error = field(message, "errorMessage")
    was_timed_out = stop_reason == "aborted" and _TIMED_OUT.search(str(error))
    if stop_reason == "error" or was_timed_out:
        yield failure(error)
    elif text.startswith(_OVERFLOW_NOTICE):
        yield Sign("overflow", text)
    elif stop_reason == "aborted":
        yield Sign("end")
    elif not text.strip() and _ends_turn(message):
        used = token_sum(usage, "totalTokens", "input", "output")
        yield empty_reply(used_no_tokens=not used)


def _ends_turn(reply: Any) -> bool:
    if field(reply, "model") in COPIES_OF_REPLIES:
        return False
    blocks = field(reply, "content")
    if not isinstance(blocks, list):
        return True
    return all(field(block, "type") in ("text", "thinking") for block in blocks)


def _woken_apart_at(source: Source, agent_id: str) -> float:
    """With `heartbeat.isolatedSession`, OpenClaw wakes the agent in a session beside this one."""
    prefix = f"agent:{agent_id}:"
    key = f"{prefix}{source.label.removeprefix(prefix)}:heartbeat"
    return parse_time(field(_entry(source, key), "updatedAt")) or 0


def _entry(source: Source, key: str) -> Any:
    with suppress(Unreadable, OSError, ValueError, RecursionError):
        if isinstance(source, EventRows):
            return session_entry(source.path, key)
        return field(
            json.loads(Path(source.path).with_name("sessions.json").read_bytes()),
            key,
        )
    return None
