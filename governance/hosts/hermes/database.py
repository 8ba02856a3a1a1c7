"""Hermes's state.db, opened read-only. A session's records are its rows, with the log's events between them."""

import json
import os
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from governance.hosts.hermes import agent_log, copies, prompts, senders
from governance.hosts.hermes.layout import DATABASE_FILE
from governance.hosts.hermes.plugin.profile import Profile
from governance.hosts.hermes.plugin.replies import CRON_SESSION
from governance.hosts.hermes.senders import Origin, Standing
from governance.hosts.monitor import SUBAGENT_LABEL
from governance.hosts.protocol import MAX_LINE_BYTES, Cursor, Found, Source, Unreadable
from governance.hosts.reader import field, text_of
from governance.hosts.turns import Speaker, parse_time

Row = dict[str, Any]
# Older versions lack some of these.
_SESSION_COLUMNS = (
    "id source user_id session_key chat_id chat_type model model_config parent_session_id started_at ended_at cwd "
    "rewind_count"
)
_MESSAGE_COLUMNS = "id role content tool_call_id tool_calls tool_name timestamp finish_reason observed active compacted"
_PAGE_ROWS = 64  # a long read would hold up Hermes's checkpoints
_CONTENT_IN_JSON = "\0json:"
_FINGERPRINT_CHARS = 300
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
        with _reading(self.path) as database:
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
        with _reading(self.path) as database:
            copied = self._copied_ids(database)
            for row in _messages(database, self.session_id, cursor.get("id", -1)):
                if row["id"] not in copied and not _was_taken_back(row):
                    written_at = parse_time(row["timestamp"]) or 0
                    yield from self._events_until(written_at, events, cursor)
                    yield _encoded(self._record(row))
                    cursor["in_turn"] = _leaves_turn_open(row, cursor)
                cursor.update(id=row["id"], time=row["timestamp"])
        yield from self._events_until(float("inf"), events, cursor)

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
        text = _text(row["content"])
        record = row | {"type": "message", "content": text}
        record["tool_calls"] = _json(row["tool_calls"])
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
        if not inherits and not _was_compacted(database, self.session_id):
            return set()
        own = _outlines(database, self.session_id)
        is_branch = field(_json(self.row["model_config"]), "_branched_from")
        inherited = []
        if inherits and (is_branch or any(row.is_summary for row in own)):
            inherited = _outlines(database, parent)
        return copies.copied_ids(own, inherited)


def sessions(home: Path, since: float = 0) -> Found:
    found = Found()
    file = home / DATABASE_FILE
    try:
        if _written_at(file) < since or not file.exists():
            return found
        with _reading(str(file)) as database:
            rows = _session_rows(database)
            query = "SELECT session_id, max(id), count(*), max(timestamp) FROM messages GROUP BY session_id"
            newest = {name: rest for name, *rest in database.execute(query)}
    except (Unreadable, OSError) as error:
        found.problems.append(f"{file}: {error}")
        return found

    profile = Profile(home)
    events = agent_log.events(home)
    skew = _log_skew(rows)
    for name, row in rows.items():
        if name not in newest:
            continue
        last_id, count, written_at = newest[name]
        own_events = events.get(name, [])
        changed_at = parse_time(written_at) or 0
        last_logged = ""
        if own_events:
            last_logged = own_events[-1].stamp
            changed_at = max(changed_at, own_events[-1].time(skew))
        if changed_at < since:
            continue
        origin = _origin(row, rows)
        standing = origin.standing(profile)
        source = SessionRows(
            locator=f"{file}#{name}",
            path=str(file),
            session_id=name,
            signature=f"{last_id}:{count}:{row['rewind_count']}:{last_logged}",
            label=_label(name, origin),
            prompts_from=_SPEAKERS.get(standing, "operator"),
            row=row,
            origin=origin,
            standing=standing,
            events=own_events,
            log_skew=skew,
        )
        found.sources.append(source)
    return found


def standing_of(home: Path, session_id: str) -> Standing | None:
    """None if Hermes has no such session."""
    with suppress(Unreadable), _reading(str(home / DATABASE_FILE)) as database:
        rows = _session_rows(database)
        if session_id in rows:
            return _origin(rows[session_id], rows).standing(Profile(home))
    return None


def _written_at(file: Path) -> float:
    paths = (file, Path(f"{file}-wal"), file.parent / agent_log.LOG_FILE)
    return max((path.stat().st_mtime for path in paths if path.exists()), default=0)


def _session_rows(database: sqlite3.Connection) -> dict[str, Row]:
    columns = _selection(database, "sessions", _SESSION_COLUMNS)
    query = f"SELECT {columns} FROM sessions ORDER BY started_at"
    return {str(row["id"]): dict(row) for row in database.execute(query)}


def _origin(row: Row, rows: dict[str, Row]) -> Origin:
    """A branch, or the continuation of a compacted session, may name its chat only through its parent."""
    source = str(row["source"]).lower()
    if field(_json(row["model_config"]), "_delegate_from"):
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


def _log_skew(rows: dict[str, Row]) -> float:
    for name, row in reversed(rows.items()):
        skew = agent_log.skew(name, parse_time(row["started_at"]) or 0)
        if skew is not None:
            return skew
    return 0


def _messages(
    database: sqlite3.Connection, session_id: str, after: int
) -> Iterator[Row]:
    columns = _selection(database, "messages", _MESSAGE_COLUMNS)
    query = "SELECT id FROM messages WHERE session_id = ? AND id > ? ORDER BY id"
    ids = [row[0] for row in database.execute(query, (session_id, after))]
    for start in range(0, len(ids), _PAGE_ROWS):
        page = ids[start : start + _PAGE_ROWS]
        marks = ", ".join("?" * len(page))
        query = f"SELECT {columns} FROM messages WHERE id IN ({marks}) ORDER BY id"
        yield from map(dict, database.execute(query, page).fetchall())


def _was_compacted(database: sqlite3.Connection, session_id: str) -> bool:
    column = _selection(database, "messages", "compacted")
    query = f"SELECT {column} FROM messages WHERE session_id = ? ORDER BY timestamp"
    return any(row[0] for row in database.execute(query, (session_id,)))


def _outlines(database: sqlite3.Connection, session_id: str) -> list[copies.Outline]:
    outlines = []
    for row in _messages(database, session_id, -1):
        text = _text(row["content"]).strip()
        calls = _json(row["tool_calls"])
        fingerprint: tuple[object, ...] = (row["role"], text[:_FINGERPRINT_CHARS])
        # A compaction shortens the calls and results that it copies.
        if isinstance(calls, list) and calls:
            fingerprint = tuple(str(field(call, "id")) for call in calls)
        elif row["tool_call_id"]:
            fingerprint = (row["role"], row["tool_call_id"])
        outline = copies.Outline(
            row["id"],
            parse_time(row["timestamp"]) or 0,
            fingerprint,
            is_summary=row["role"] != "tool" and prompts.is_summary(text),
            is_archived=bool(row["compacted"]),
        )
        outlines.append(outline)
    return outlines


def _was_taken_back(row: Row) -> bool:
    return row["active"] == 0 and not row["compacted"]


def _leaves_turn_open(row: Row, cursor: Cursor) -> bool:
    if row["role"] not in ("user", "assistant", "tool") or row["observed"]:
        return bool(cursor.get("in_turn"))
    text = _text(row["content"])
    if prompts.is_summary(text) or prompts.begins_no_turn(text):
        return bool(cursor.get("in_turn"))
    return row["role"] != "assistant" or bool(_json(row["tool_calls"]))


def _text(content: Any) -> str:
    if isinstance(content, bytes):
        content = content.decode(errors="replace")
    if isinstance(content, str) and content.startswith(_CONTENT_IN_JSON):
        return text_of(_json(content.removeprefix(_CONTENT_IN_JSON)))
    return str(content or "")


def _json(text: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(text)
    return None


def _encoded(record: Row) -> bytes | None:
    line = json.dumps(record, ensure_ascii=False, default=str).encode(errors="replace")
    if len(line) > MAX_LINE_BYTES:
        return None
    return line


def _selection(database: sqlite3.Connection, table: str, columns: str) -> str:
    present = {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
    selected = []
    for column in columns.split():
        if column in present:
            selected.append(column)
        else:
            selected.append(f"NULL AS {column}")
    return ", ".join(selected)


@contextmanager
def _reading(path: str) -> Iterator[sqlite3.Connection]:
    address = f"{Path(os.path.abspath(path)).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=10)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda raw: raw.decode(errors="replace")
            yield database
    except (sqlite3.Error, OSError) as error:
        raise Unreadable(str(error)) from error
