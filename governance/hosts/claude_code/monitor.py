"""Claude Code's health: retries and compactions in its records, and its list of live processes."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from governance.config.fleet import Agent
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
from governance.hosts.reader import field, text_of, token_sum
from governance.ledger import process_identity

_USAGE = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)
_QUESTIONS = ("AskUserQuestion", "ExitPlanMode")
# these take no time, so only a permission prompt holds one
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_STATES: dict[str, Any] = {"busy": "working", "waiting": "waiting", "idle": "idle"}
_LOADING_ATTACHMENTS = ("instructions", "edited_text_file", "nested_memory")
_NOTICES = ("<task-notification", "<bash-notification", "<agent-notification")
_TASK_ID = re.compile(r"<(?:task|shell|agent)-id>([\w-]{1,80})<")
_WAS_STOPPED = re.compile(r"<status>(?:killed|stopped)<")
# Newer versions write no empty reply, only this request for another.
_AFTER_AN_EMPTY_REPLY = "[Your previous response had no visible output"
_BLANK_REPLIES = ("", "(no content)")
_USUAL_WINDOW = 200_000
_LONG_WINDOW = 1_000_000
_START_SLACK_SECONDS = 60


class ClaudeCodeMonitor(Monitor):
    compacts = True
    marks_turn_end = True
    reports_loading = True
    window_sizes = (_USUAL_WINDOW, _LONG_WINDOW)

    def signs(self, record: Record) -> Iterator[Sign]:
        kind = record.get("type")
        subtype = record.get("subtype")
        parent = record.get("sessionId")
        if record.get("isSidechain") and isinstance(parent, str):
            yield Sign("parent", parent)
        if kind == "assistant":
            yield from _reply(record)
        elif kind == "progress":
            yield Sign("progress")
        elif (
            kind == "attachment"
            and field(record, "attachment", "type") == "hook_deferred_tool"
        ):
            yield Sign("wait")
        elif kind == "api-request" and "context-1m" in str(
            field(record, "params", "betas")
        ):
            yield Sign("window", count=_LONG_WINDOW)
        elif kind == "system" and subtype == "api_error":
            yield Sign(
                "retry",
                str(
                    field(record, "error", "formatted")
                    or field(record, "error", "status")
                    or ""
                ),
            )
        elif kind == "system" and subtype == "compact_boundary":
            yield Sign("compaction", str(field(record, "compactMetadata", "trigger")))
        elif kind == "user":
            yield from _unprompted(record)
            yield from _background_agent(record.get("toolUseResult"))
        elif kind == "queue-operation":
            yield from _queue_operation(record)
        elif field(record, "attachment", "type") == "queued_command":
            yield from _delivery(text_of(field(record, "attachment", "prompt")))

    def view(self, source: Source) -> HostView:
        root = next(
            (
                folder.parent
                for folder in Path(source.path).parents
                if folder.name == "projects"
            ),
            None,
        )
        if root is None or not (root / "sessions").is_dir():
            return HostView()
        dead = None
        # A session that was resumed after a crash is listed twice.
        for path in (root / "sessions").glob("*.json"):
            view = _listed(path, source.session_id)
            if view and view.process != "dead":
                return view
            dead = dead or view
        return dead or HostView(process="none")

    def is_filler(self, record: Record) -> bool:
        return bool(field(record, "message", "model") == "<synthetic>")

    def places(self, agent: Agent, transcripts: Path) -> Places:
        names = (
            "CLAUDE.md",
            "CLAUDE.local.md",
            ".claude/CLAUDE.md",
            ".claude/rules/**",
        )
        places: Places = [("rule", agent.workspace, name) for name in names]
        places.append(("memory", transcripts, "memory/**"))
        return places

    def loads_instructions(self, record: Record, line: bytes) -> bool:
        return field(record, "attachment", "type") in _LOADING_ATTACHMENTS


def _unprompted(record: Record) -> Iterator[Sign]:
    text = text_of(field(record, "message", "content")).lstrip()
    yield from _delivery(text)
    if text.startswith(_AFTER_AN_EMPTY_REPLY):
        yield empty_reply()
    elif text.startswith("<local-command-std"):
        # a command such as /exit or /clear, which runs only between turns
        yield Sign("end")
    elif (
        text.startswith(("<command-message>", *_NOTICES))
        or field(record, "origin", "kind") == "task-notification"
    ):
        # a skill or a finished background task, which the model answers
        yield Sign("start")


def _background_agent(result: Any) -> Iterator[Sign]:
    if field(result, "status") == "async_launched" and field(result, "agentId"):
        yield Sign("delegate", f"agent-{result['agentId']}")


def _queue_operation(record: Record) -> Iterator[Sign]:
    text = text_of(record.get("content")).lstrip()
    operation = record.get("operation")
    if operation == "enqueue":
        # the host does not wake the agent for work that somebody stopped
        if _WAS_STOPPED.search(text):
            yield from _delivery(text)
        elif text.startswith(_NOTICES):
            yield Sign("notice", _task_id(text))
    elif operation in ("remove", "popAll"):
        if text:
            yield from _delivery(text)
        else:
            yield Sign("delivered")


def _delivery(text: str) -> Iterator[Sign]:
    if any(tag in text for tag in _NOTICES):
        for task_id in _TASK_ID.findall(text) or [""]:
            yield Sign("delivered", task_id)


def _task_id(notice: str) -> str:
    if found := _TASK_ID.search(notice):
        return found[1]
    return ""


def _is_empty(message: Any) -> bool:
    """A reply's thinking is a record of its own, so it does not show how the reply ends."""
    blocks = field(message, "content")
    if field(message, "stop_reason") == "tool_use":
        return False
    if isinstance(blocks, list) and any(
        field(block, "type") != "text" for block in blocks
    ):
        return False
    return text_of(blocks).strip() in _BLANK_REPLIES


def _reply(record: Record) -> Iterator[Sign]:
    message = record.get("message")
    if record.get("isApiErrorMessage"):
        text = text_of(field(message, "content"))
        if record.get("apiError") == "prompt_too_long":
            yield Sign("overflow", text)
        else:
            yield failure(text)
        return
    yield Sign("progress")  # thinking makes no turn
    used = token_sum(field(message, "usage"), *_USAGE)
    yield Sign("usage", str(field(message, "id") or ""), used)
    if field(message, "stop_reason") and _is_empty(message):
        yield empty_reply(used_no_tokens=not used)
    blocks = field(message, "content")
    asks_first: tuple[str, ...] = _QUESTIONS
    if not str(record.get("entrypoint")).startswith("sdk"):
        asks_first += _EDITS
    if isinstance(blocks, list) and any(
        field(block, "name") in asks_first for block in blocks
    ):
        yield Sign("wait")


def _listed(path: Path, session_id: str) -> HostView | None:
    try:
        entry = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    pid = field(entry, "pid")
    if field(entry, "sessionId") != session_id or not isinstance(pid, int):
        return None
    state = _STATES.get(str(entry.get("status")))
    if not _shares_our_process_ids(str(entry.get("pidDomain") or "")):
        return HostView(state)
    with suppress(psutil.NoSuchProcess, ValueError, OverflowError):
        process = psutil.Process(pid)
        listed_at = entry.get("startedAt")
        is_reused = (
            isinstance(listed_at, int | float)
            and process_identity.began_at(process)
            > listed_at / 1000 + _START_SLACK_SECONDS
        )
        if not is_reused and process.status() != psutil.STATUS_ZOMBIE:
            return HostView(state, process="alive", pid=pid)
    return HostView(process="dead", pid=pid)


def _shares_our_process_ids(domain: str) -> bool:
    """False for a host in another container."""
    with suppress(OSError):
        return "pid:[" not in domain or domain.endswith(
            os.readlink("/proc/self/ns/pid")
        )
    return True
