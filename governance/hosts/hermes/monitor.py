"""Hermes's health: signs in its rows and its log, and what our plugin has noted of a session."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import psutil

from governance.config.fleet import Agent
from governance.hosts import yaml_text
from governance.hosts.hermes import background, layout, prompts
from governance.hosts.hermes.failed_starts import FailedStarts
from governance.hosts.hermes.plugin import notes
from governance.hosts.hermes.plugin.profile import Profile
from governance.hosts.hermes.plugin.replies import CRON_SESSION
from governance.hosts.hermes.reader import EMPTY_REPLY
from governance.hosts.hermes.sessions import SessionRows
from governance.hosts.monitor import (
    NEEDS_NO_WORD,
    HostView,
    Monitor,
    Places,
    Record,
    Sign,
    failure,
)
from governance.hosts.protocol import Source, Unreadable
from governance.hosts.reader import field, token_sum
from governance.hosts.turns import parse_time
from governance.ledger import process_identity

# Of these, Hermes loads the first that exists.
INSTRUCTION_FILES = (".hermes.md", "HERMES.md", "AGENTS.md")
_CLOCK_SLACK_SECONDS = 5


class HermesMonitor(Monitor):
    compacts = True
    marks_turn_end = True
    reports_loading = True
    view_has_window = True
    view_covers_subagents = True

    def signs(self, record: Record) -> Iterator[Sign]:
        text = str(record.get("content") or "")
        match record.get("type"):
            case "session" if record.get("parent"):
                yield Sign("parent", record["parent"])
            case "usage":
                count = token_sum(record, "input_tokens", "output_tokens")
                yield Sign("usage", count=count)
            case "retry":
                yield Sign("retry", text)
            case "error":
                yield _failure(text)
            case "notice":
                yield Sign("notice", text)
            case "delivered":
                yield Sign("delivered", text)
            case "exit":
                yield Sign("exit", text)
            case "end":
                yield Sign("end")
            case "message" if record.get("role") != "tool" and prompts.is_summary(text):
                yield Sign("compaction")
            case "message" if record.get("role") == "assistant":
                yield from _reply(text, record.get("tool_calls"))
                for command in background.looked_after(record.get("tool_calls")):
                    yield Sign("stopped", command)
            case "message":
                yield from background.signs(record)

    def view(self, source: Source) -> HostView:
        if not isinstance(source, SessionRows):
            return HostView()
        window = _window(source)
        if ended_at := parse_time(source.row["ended_at"]):
            return HostView("idle", ended_at, window)
        note = notes.read(source.home, source.session_id)
        noted_at = parse_time(note.get("at"))
        if noted_at is None:
            return HostView(window=window)
        if note.get("state") == "idle":
            return HostView("idle", noted_at, window)
        process = _process(note, noted_at)
        if process is None:
            pid = None
        else:
            pid = note["pid"]
        if note.get("state") == "waiting" and process != "dead":
            return HostView("waiting", noted_at, window, process=process, pid=pid)
        return HostView(None, noted_at, window, process=process, pid=pid)

    def ends_of(
        self, source: Source, work: list[str], idle_since: float
    ) -> dict[str, float]:
        # A gateway's session has such news among its records.
        if not isinstance(source, SessionRows) or source.origin.key:
            return {}
        if not _is_open(source):
            return dict.fromkeys(work, NEEDS_NO_WORD)
        try:
            ends = background.ends(Path(source.path), source.session_id)
        except Unreadable:  # the sweep reports it
            return {}
        return {name: ends[name] for name in work if name in ends}

    def job(self, source: Source) -> str:
        if isinstance(source, FailedStarts):
            return source.job
        assert isinstance(source, SessionRows)
        if run := CRON_SESSION.fullmatch(source.session_id):
            return layout.job_name(source.home, run[1])
        return ""

    def places(self, agent: Agent, transcripts: Path) -> Places:
        home = layout.home_of(agent)
        places: Places = [
            ("persona", home, "SOUL.md"),
            ("memory", home, "memories/**"),
            ("skill", home, "skills/**"),
        ]
        places += [("rule", agent.workspace, name) for name in INSTRUCTION_FILES]
        return places

    def rule_file_loaded_at(self, source: Source) -> float | None:
        assert isinstance(source, SessionRows)
        return parse_time(notes.read(source.home, source.session_id).get("rules_at"))


def _failure(message: str) -> Sign:
    if "compression failed" in message or "Cannot compress further" in message:
        return Sign("overflow", message)
    return failure(message.removeprefix("Non-retryable client error: "))


def _reply(text: str, calls: Any) -> Iterator[Sign]:
    if not isinstance(calls, list) or not calls:
        if text.strip() in ("", EMPTY_REPLY):
            yield failure("the model's reply was empty")
    elif any(field(call, "function", "name") == "clarify" for call in calls):
        yield Sign("wait")  # it has put a question to a person


def _is_open(source: SessionRows) -> bool:
    """A Hermes that is killed does not end its session, so its process must be seen too."""
    note = notes.read(source.home, source.session_id)
    process = _process(note, parse_time(note.get("at")) or 0)
    return process == "alive" and not source.row["ended_at"]


def _process(note: dict[str, Any], noted_at: float) -> Literal["alive", "dead"] | None:
    if note.get("machine") != notes.machine() or not isinstance(note.get("pid"), int):
        return None
    try:
        process = psutil.Process(note["pid"])
        is_the_same = (
            process_identity.began_at(process) <= noted_at + _CLOCK_SLACK_SECONDS
        )
        if is_the_same and process.status() != psutil.STATUS_ZOMBIE:
            return "alive"
    except psutil.NoSuchProcess:
        return "dead"
    except (psutil.Error, ValueError):
        return None
    return "dead"


def _window(source: SessionRows) -> int | None:
    """As it is set, or as Hermes has found it out for the session's model."""
    if size := token_sum(Profile(source.home).setting("model"), "context_length"):
        return size
    with suppress(OSError, ValueError):
        text = (source.home / "context_length_cache.yaml").read_text("utf-8")
        sizes = field(yaml_text.parse(text), "context_lengths") or {}
        for model_at_address in sizes:
            if str(model_at_address).startswith(f"{source.row['model']}@"):
                return token_sum(sizes, model_at_address) or None
    return None
