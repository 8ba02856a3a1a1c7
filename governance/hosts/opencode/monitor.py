"""OpenCode's health: how its replies end, and whether a process still works on a session or waits for its user."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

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
from governance.hosts.opencode import records
from governance.hosts.opencode.database import Database, Row, SessionRow, reading
from governance.hosts.opencode.reader import ABORTED
from governance.hosts.opencode.settings import Settings
from governance.hosts.opencode.source import SessionSource
from governance.hosts.protocol import Source, Unreadable
from governance.hosts.reader import field
from governance.ledger import process_identity

_QUESTION_TOOLS = ("question", "plan_enter", "plan_exit")
# Once they are permitted, these end at once or write their first metadata.
_QUICK_TO_START = frozenset(
    "bash task read edit write apply_patch glob grep skill todowrite".split()
)
# Commands that serve the sessions of any folder.
_SERVERS = frozenset({"serve", "web", "acp"})
# How a sub-agent that worked in the background reports to its parent.
_TASK_REPORT = re.compile(r'<task id="([^"]+)" state="(?:completed|error)">')
_NO_REPLY = "OpenCode began no reply. Its model may be unknown, or its provider may have no key."
_NEVER_RAN = (
    "Model tried to call unavailable tool",
    "The arguments provided to the tool are invalid",
)


class OpenCodeMonitor(Monitor):
    compacts = True
    marks_turn_end = True
    view_covers_subagents = True

    def signs(self, record: Record) -> Iterator[Sign]:
        match record.get("type"):
            case "session" if record["parent"]:
                yield Sign("parent", record["parent"])
            case "start":
                yield Sign("start")
            case "reasoning":
                yield Sign("progress")
            case "compaction":
                trigger = "auto" if record["auto"] else "manual"
                yield Sign("compaction", trigger)
            case "call" if record["tool"] in _QUESTION_TOOLS:
                yield Sign("wait")
            case "result" if record.get("delegate"):
                yield Sign("delegate", str(record["delegate"]))
            case "injected":
                if report := _TASK_REPORT.match(record["text"]):
                    yield Sign("delivered", report[1])
            case "no_reply":
                yield failure(_NO_REPLY)
            case "end":
                yield from _end_of_reply(record)

    def view(self, source: Source) -> HostView:
        if not isinstance(source, SessionSource):
            return HostView()
        with suppress(Unreadable), reading(source.path) as database:
            latest = database.latest_messages(source.session_id)
            written_at = max((message.updated for message in latest), default=0) / 1000
            processes = _processes(source, written_at)
            if not processes:
                # A turn may run as another user, whose files we cannot see.
                if latest and records.is_complete(latest[0]):
                    return HostView(process="none")
                return HostView()
            pid = None
            if len(processes) == 1:
                pid = next(iter(processes))
            # `opencode run` answers every question with no.
            can_ask = any("run" not in words for words in processes.values())
            if can_ask and _awaits_user(database, source.session):
                return HostView("waiting", process="alive", pid=pid)
            return HostView(process="alive", pid=pid)
        return HostView()

    def never_ran(self, result: str) -> bool:
        return result.startswith(_NEVER_RAN)

    def places(self, agent: Agent, transcripts: Path) -> Places:
        workspace = agent.workspace
        places: Places = [
            ("rule", workspace, "CLAUDE.md"),
            ("rule", workspace, "CONTEXT.md"),
            ("skill", workspace, ".claude/skills/**"),
        ]
        # OpenCode takes both spellings of each folder.
        for ending in ("", "s"):
            places.append(("persona", workspace, f".opencode/agent{ending}/**"))
            places.append(("persona", workspace, f".opencode/mode{ending}/**"))
            places.append(("skill", workspace, f".opencode/skill{ending}/**"))
        for path in Settings(workspace).extra_instructions():
            if path.is_relative_to(workspace):
                places.append(("rule", path.parent, path.name))
        return places


def _end_of_reply(record: Record) -> Iterator[Sign]:
    if record["window"]:
        yield Sign("window", count=record["window"])
    yield Sign("usage", record["id"], record["tokens"])
    error = record["error"]
    if error is None:
        if record["ends_turn"]:
            yield Sign("end")
        if record["is_empty"] and record["ends_turn"]:
            yield empty_reply(used_no_tokens=not record["tokens"])
        elif record["is_empty"]:  # OpenCode asks again
            yield Sign("retry", "the model's reply was empty.")
    elif error["name"] == ABORTED:
        yield Sign("end")
        yield Sign("delivered")  # its sub-agents are stopped with it
    elif error["name"] == "ContextOverflowError":
        yield Sign("overflow", error["message"])
    else:
        yield failure(error["message"])


def _processes(source: SessionSource, written_at: float) -> dict[int, list[str]]:
    """The arguments of each process that may have written the session's latest message, by its id."""
    database = os.path.realpath(source.path)
    directory = os.path.realpath(source.session.directory)
    found = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "opencode" not in process.name().lower():
                continue
            words = process.cmdline()
            serves_it = process.cwd() == directory or _SERVERS.intersection(words)
            if not serves_it or process_identity.began_at(process) > written_at + 1:
                continue
            if any(file.path == database for file in process.open_files()):
                found[process.pid] = words
    return found


def _awaits_user(database: Database, session: SessionRow) -> bool:
    """OpenCode stores no question for a permission. It shows as a call that has not begun its work."""
    for message in database.latest_messages(session.id):
        if message.data.get("role") != "assistant":
            continue
        if records.is_complete(message):
            return False
        parts = database.parts(message.id)
        return any(_is_held_up(database, session, part) for part in parts)
    return False


def _is_held_up(database: Database, session: SessionRow, part: Row) -> bool:
    state = part.data.get("state")
    if field(state, "status") != "running":
        return False
    tool = str(part.data.get("tool"))
    if child_id := field(state, "metadata", "sessionId"):
        child = database.session(str(child_id))
        is_own = child is not None and child.parent == session.id
        return bool(child and is_own and _awaits_user(database, child))
    if field(state, "metadata") is not None:
        return False
    if tool in _QUICK_TO_START or tool in _QUESTION_TOOLS:
        return True
    return Settings(Path(session.directory)).asks_before(tool, session.agent)
