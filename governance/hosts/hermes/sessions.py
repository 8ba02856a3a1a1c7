"""Hermes's sessions as sources. A session's records are its rows, with the log's events between them."""

import json
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from governance.hosts.hermes import (
    agent_log,
    background,
    copies,
    prompts,
    senders,
    tables,
)
from governance.hosts.hermes.layout import DATABASE_FILE
from governance.hosts.hermes.plugin.profile import Profile
from governance.hosts.hermes.plugin.replies import CRON_SESSION
from governance.hosts.hermes.senders import Origin, Standing
from governance.hosts.hermes.tables import Row
from governance.hosts.monitor import SUBAGENT_LABEL
from governance.hosts.protocol import MAX_LINE_BYTES, Cursor, Found, Source, Unreadable
from governance.hosts.reader import field
from governance.hosts.turns import Speaker, parse_time

_MOST_ANCESTORS = 100
_SPEAKERS: dict[Standing, Speaker] = {"automation": "automation", "shared": "stranger"}


@dataclass(slots=True, kw_only=True)
class SessionRows(Source):
    locator: str
    path: str
    session_id: str
    signature: str
    label: str
    prompts_from: Speaker
    row: Row
    origin: Origin
    standing: Standing
    events: list[agent_log.Event]
    log_skew: float
    # when each sub-agent's result was ready that the session has not been given
    undelivered: dict[str, float]
    # when Hermes last listed its background commands; 0 if the session can hear of none
    commands_listed_at: float

    @property
    def home(self) -> Path:
        return Path(self.path).parent

    @property
    def parent(self) -> str:
        """The session that started this one as a sub-agent."""
        if self.label == SUBAGENT_LABEL:
            return str(self.row["parent_session_id"] or "")
        return ""

    def continues(self, cursor: Cursor) -> bool:
        """`/undo` marks rows as taken back, and `/retry` writes them all anew under other ids."""
        if cursor.get("rewinds") != self.row["rewind_count"]:
            return False
        with tables.reading(self.path) as database:
            query = "SELECT timestamp FROM messages WHERE session_id = ? AND id = ?"
            last = database.execute(
                query, (self.session_id, cursor.get("id"))
            ).fetchone()
        return last is not None and last[0] == cursor.get("time")

    def lines(self, cursor: Cursor) -> Iterator[bytes | None]:
        if "id" not in cursor:
            header = {"type": "session", "cwd": self.row["cwd"], "parent": self.parent}
            yield _encoded(header | {"timestamp": self.row["started_at"]})
        cursor["rewinds"] = self.row["rewind_count"]
        logged = cursor.get("logged", "")
        events = deque(event for event in self.events if event.stamp > logged)
        with tables.reading(self.path) as database:
            copied = self._copied_ids(database)
            for row in tables.messages(database, self.session_id, cursor.get("id", -1)):
                if tables.was_taken_back(row):
                    if row["role"] == "user":
                        yield _encoded(
                            {"type": "undone", "timestamp": row["timestamp"]}
                        )
                    cursor["in_turn"] = False
                elif row["id"] not in copied:
                    written_at = parse_time(row["timestamp"]) or 0
                    yield from self._events_until(written_at, events, cursor)
                    record = self._record(row)
                    yield _encoded(record)
                    cursor["in_turn"] = _leaves_turn_open(row, cursor)
                    if self.commands_listed_at and (new := background.promised(record)):
                        cursor["commands"] = cursor.get("commands", {}) | new
                cursor.update(id=row["id"], time=row["timestamp"])
        yield from self._events_until(float("inf"), events, cursor)
        yield from self._news_of_subagents(cursor)
        yield from self._news_of_commands(cursor)

    def lines_taken_back(self) -> Iterator[bytes]:
        with tables.reading(self.path) as database:
            for row in tables.messages(database, self.session_id, -1):
                if tables.was_taken_back(row) and (line := _encoded(self._record(row))):
                    yield line

    def _news_of_subagents(self, cursor: Cursor) -> Iterator[bytes | None]:
        reported = cursor.get("undelivered", [])
        for name in reported:
            if name not in self.undelivered:
                yield _encoded({"type": "delivered", "content": name})
        for name, ended_at in self.undelivered.items():
            if name not in reported:
                yield _encoded(
                    {"type": "notice", "content": name, "timestamp": ended_at}
                )
        cursor["undelivered"] = list(self.undelivered)

    def _news_of_commands(self, cursor: Cursor) -> Iterator[bytes | None]:
        commands = cursor.get("commands")
        if not commands or not self.commands_listed_at:
            return
        ended = background.ended(self.home, commands)
        for name in ended:
            yield _encoded(
                {"type": "exit", "content": name, "timestamp": self.commands_listed_at}
            )
        cursor["commands"] = {
            name: pid for name, pid in commands.items() if name not in ended
        }

    def _events_until(
        self, moment: float, events: deque[agent_log.Event], cursor: Cursor
    ) -> Iterator[bytes | None]:
        """Between turns, Hermes's own review of the session logs under the same id, and is left out."""
        while events and events[0].time(self.log_skew) <= moment:
            event = events.popleft()
            if cursor.get("in_turn"):
                yield _encoded(
                    {
                        "type": event.kind,
                        "timestamp": event.time(self.log_skew),
                        "content": event.text,
                        "input_tokens": event.input_tokens,
                        "output_tokens": event.output_tokens,
                    }
                )
            if event.kind in ("error", "end"):
                cursor["in_turn"] = False
            cursor["logged"] = event.stamp

    def _record(self, row: Row) -> Row:
        text = tables.content_text(row["content"])
        record = row | {"type": "message", "content": text}
        record["tool_calls"] = tables.parsed(row["tool_calls"])
        if row["role"] != "user":
            return record
        standing = self.standing
        if row["observed"]:  # overheard in a group
            standing = "shared"
        elif self.origin.source == senders.TERMINAL and senders.was_typed(
            self.home, prompts.unwrap(text)[0]
        ):
            standing = "typed"
        return record | {"standing": standing, "sender": self.origin.sender}

    def _copied_ids(self, database: sqlite3.Connection) -> set[int]:
        """Most sessions have none, which is found out without reading their rows again."""
        parent = self.row["parent_session_id"]
        inherits = bool(parent) and not self.parent
        if not inherits and not tables.was_compacted(database, self.session_id):
            return set()
        own = copies.outlines(database, self.session_id)
        is_branch = field(tables.parsed(self.row["model_config"]), "_branched_from")
        inherited = []
        if inherits and (is_branch or any(row.is_summary for row in own)):
            inherited = copies.outlines(database, parent)
        return copies.copied_ids(own, inherited)


def find(home: Path, since: float = 0) -> Found:
    found = Found()
    file = home / DATABASE_FILE
    try:
        if file.exists() and _written_at(file) >= since:
            with tables.reading(str(file)) as database:
                found.sources += _sources(database, file, since)
    except (Unreadable, OSError) as error:
        found.problems.append(f"{file}: {error}")
    return found


def _sources(
    database: sqlite3.Connection, file: Path, since: float
) -> Iterator[SessionRows]:
    if tables.is_blank(database):
        return
    rows = tables.session_rows(database)
    profile = Profile(file.parent)
    log = agent_log.events(file.parent)
    skew = log_skew(rows)
    waiting = tables.undelivered_results(database)
    listed_at = background.listed_at(file.parent)
    query = "SELECT session_id, max(id), count(*), max(timestamp) FROM messages GROUP BY session_id ORDER BY 2"
    for name, last_id, count, written_at in database.execute(query).fetchall():
        events = log.get(name, [])
        logged_at = 0.0
        if events:
            logged_at = events[-1].time(skew)
        if name not in rows or max(parse_time(written_at) or 0, logged_at) < since:
            continue
        row = rows[name]
        origin = _origin(row, rows)
        standing = origin.standing(profile)
        undelivered = {}
        commands_listed_at = 0.0
        # Only a gateway's session outlives its turn, and so can be given a result later.
        if origin.key and not row["ended_at"]:
            undelivered = waiting.get(name, {})
            commands_listed_at = listed_at
        yield SessionRows(
            locator=f"{file}#{name}",
            path=str(file),
            session_id=name,
            signature=f"{last_id}:{count}:{row['rewind_count']}:{logged_at}:{len(undelivered)}:{commands_listed_at}",
            label=_label(name, origin),
            prompts_from=_SPEAKERS.get(standing, "operator"),
            row=row,
            origin=origin,
            standing=standing,
            events=events,
            log_skew=skew,
            undelivered=undelivered,
            commands_listed_at=commands_listed_at,
        )


def standing_of(home: Path, session_id: str) -> Standing | None:
    """None if Hermes has no such session."""
    with suppress(Unreadable), tables.reading(str(home / DATABASE_FILE)) as database:
        rows = tables.session_rows(database)
        if session_id in rows:
            return _origin(rows[session_id], rows).standing(Profile(home))
    return None


def _written_at(file: Path) -> float:
    paths = (file, Path(f"{file}-wal"), file.parent / agent_log.LOG_FILE)
    return max((path.stat().st_mtime for path in paths if path.exists()), default=0)


def _origin(row: Row, rows: dict[str, Row]) -> Origin:
    """A branch, or the continuation of a compacted session, may name its chat only through its parent."""
    source = str(row["source"]).lower()
    if field(tables.parsed(row["model_config"]), "_delegate_from"):
        return Origin("subagent")
    for _ in range(_MOST_ANCESTORS):
        parent = rows.get(row["parent_session_id"])
        if parent is None or row["user_id"] or row["session_key"]:
            break
        row = parent
    keys = ("user_id", "chat_id", "chat_type", "session_key")
    return Origin(source, *(str(row[key] or "") for key in keys))


def _label(session_id: str, origin: Origin) -> str:
    if origin.source == "subagent":
        return SUBAGENT_LABEL
    if job := CRON_SESSION.fullmatch(session_id):
        return f"cron:{job[1]}"
    return origin.key


def log_skew(rows: dict[str, Row]) -> float:
    for name, row in reversed(rows.items()):
        skew = agent_log.skew(name, parse_time(row["started_at"]) or 0)
        if skew is not None:
            return skew
    return 0


def _leaves_turn_open(row: Row, cursor: Cursor) -> bool:
    if row["role"] not in ("user", "assistant", "tool") or row["observed"]:
        return bool(cursor.get("in_turn"))
    text = tables.content_text(row["content"])
    if prompts.is_summary(text) or prompts.begins_no_turn(text):
        return bool(cursor.get("in_turn"))
    return row["role"] != "assistant" or bool(tables.parsed(row["tool_calls"]))


def _encoded(record: Row) -> bytes | None:
    line = json.dumps(record, ensure_ascii=False, default=str).encode(errors="replace")
    if len(line) > MAX_LINE_BYTES:
        return None
    return line
