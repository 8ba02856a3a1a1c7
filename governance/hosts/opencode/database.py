"""OpenCode's SQLite store, with the sessions of all projects. It also holds credentials, which stay unread."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from governance.hosts.protocol import MAX_LINE_BYTES, Unreadable
from governance.hosts.reader import UnknownRecord, decode, field

Position = tuple[int, str]  # a message's time and id, by which OpenCode sorts them
START: Position = (-1, "")
_DECODER = msgspec.json.Decoder(Any)
_DATA = f"substr(CAST(data AS BLOB), 1, {MAX_LINE_BYTES + 1})"
_MESSAGES = (
    f"SELECT id, time_created, time_updated, {_DATA} FROM message WHERE session_id = ?"
)
# An event's type ends in the version of its format.
_EVENTS = "FROM event WHERE aggregate_id = ? AND type GLOB ? AND json_valid(data)"
_NEWEST_FIRST = "ORDER BY time_created DESC, id DESC"
_PAGE_ROWS = 64
# A reply that is under way is followed by the prompts that were typed meanwhile.
_LATEST_MESSAGES = 4
# OpenCode stores a reply before it asks the model, so this is ample.
_TO_BEGIN_A_REPLY_SECONDS = 120


@dataclass(frozen=True, slots=True)
class SessionRow:
    id: str
    directory: str
    parent: str
    agent: str  # OpenCode's own kind of agent, such as build or plan
    created: int
    updated: int
    is_headless: bool
    # After /undo, the first message and part that are taken back. They are deleted only at the next prompt.
    undone_message: str
    undone_part: str


@dataclass(frozen=True, slots=True)
class Row:
    """A message, or one of its parts."""

    id: str
    created: int
    updated: int
    data: dict[str, Any]  # empty if it cannot be read
    is_oversized: bool

    @property
    def position(self) -> Position:
        return self.created, self.id


class Database:
    """Each method is one short read, so OpenCode is never kept from writing."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def sessions(self, since: float = 0) -> list[SessionRow]:
        """Those that were written to since then, oldest first."""
        if self._is_blank():
            return []
        if not since:
            return self._sessions("1")
        newest = f"SELECT time_updated FROM message WHERE session_id = session.id {_NEWEST_FIRST} LIMIT 1"
        since_ms = since * 1000
        return self._sessions(
            f"time_updated >= ? OR ({newest}) >= ?", since_ms, since_ms
        )

    def session(self, session_id: str) -> SessionRow | None:
        return next(iter(self._sessions("id = ?", session_id)), None)

    def directories(self) -> list[str]:
        if self._is_blank():
            return []
        rows = self._all("SELECT DISTINCT directory FROM session")
        return [_directory(written) for (written,) in rows]

    def signature(self, session: SessionRow) -> str:
        """OpenCode updates rows in place, and leaves the session's own time as it is meanwhile."""
        parts = "SELECT count(*) || ':' || total(time_updated) FROM part WHERE message_id = message.id"
        latest = self._all(
            f"SELECT time_created, id, time_updated, ({parts}) FROM message WHERE session_id = ? "
            f"{_NEWEST_FIRST} LIMIT {_LATEST_MESSAGES}",
            session.id,
        )
        marks = [session.updated, session.undone_message, session.undone_part]
        marks += [value for row in latest for value in row]
        if latest:  # a prompt becomes a failed turn without any write
            marks.append(is_reply_overdue(latest[0][0]))
        return " ".join(map(str, marks))

    def messages_after(self, session_id: str, position: Position) -> Iterator[Row]:
        query = f"{_MESSAGES} AND (time_created, id) > (?, ?) ORDER BY time_created, id LIMIT {_PAGE_ROWS}"
        while page := self._rows(query, session_id, *position):
            yield from page
            position = page[-1].position

    def message(self, session_id: str, message_id: str) -> Row | None:
        found = self._rows(f"{_MESSAGES} AND id = ?", session_id, message_id)
        return next(iter(found), None)

    def latest_messages(self, session_id: str) -> list[Row]:
        query = f"{_MESSAGES} {_NEWEST_FIRST} LIMIT {_LATEST_MESSAGES}"
        return self._rows(query, session_id)

    def parts(self, message_id: str) -> list[Row]:
        query = f"SELECT id, time_created, time_updated, {_DATA} FROM part WHERE message_id = ? ORDER BY id"
        return self._rows(query, message_id)

    def has_removed_messages(self, session_id: str) -> bool:
        return bool(self._removed_ids(session_id))

    def removed_messages(self, session_id: str) -> list[tuple[Row, list[Row]]]:
        """Each with its parts, as they last stood. Only OpenCode's log of events still has them."""
        found = []
        parts: dict[Any, list[Row]] = {}
        for part in self._last_states(session_id, "message.part.updated", "part"):
            parts.setdefault(part.data.get("messageID"), []).append(part)
        for message in self._last_states(session_id, "message.updated", "info"):
            found.append((message, parts.get(message.id, [])))
        return found

    def has_prompts_in_newer_format(self, session_id: str) -> bool:
        """OpenCode's experimental `/api/session` routes keep their messages in another table."""
        if not self._columns("session_message"):
            return False
        query = "SELECT 1 FROM session_message WHERE session_id = ? AND type = 'user' LIMIT 1"
        return bool(self._all(query, session_id))

    def _removed_ids(self, session_id: str) -> list[str]:
        if not self._columns("event"):  # older versions keep no log
            return []
        query = f"SELECT json_extract(data, '$.messageID') {_EVENTS}"
        return [key for (key,) in self._all(query, session_id, "message.removed.*")]

    def _last_states(self, session_id: str, event: str, key: str) -> list[Row]:
        """Of the removed messages, or of their parts, which such events carry under this key."""
        removed = self._removed_ids(session_id)
        if not removed:
            return []
        own_id = f"json_extract(data, '$.{key}.id')"
        message_id = f"coalesce(json_extract(data, '$.{key}.messageID'), {own_id})"
        query = (
            f"SELECT {own_id}, json_extract(data, '$.{key}'), max(seq) {_EVENTS} "
            f"AND {message_id} IN (SELECT value FROM json_each(?)) GROUP BY 1 ORDER BY 1"
        )
        values = (session_id, f"{event}.*", msgspec.json.encode(removed).decode())
        rows = []
        for row_id, raw, _ in self._all(query, *values):
            data = _parsed(raw)
            if isinstance(data, dict):
                created = field(data, "time", "created") or 0
                rows.append(Row(row_id, created, created, data, is_oversized=False))
        return rows

    def _is_blank(self) -> bool:
        """OpenCode makes the file a moment before its tables."""
        return not self._all("SELECT 1 FROM sqlite_master LIMIT 1")

    def _sessions(self, condition: str, *values: Any) -> list[SessionRow]:
        present = self._columns("session")
        # Older versions lack some of these.
        optional = [
            name if name in present else "NULL"
            for name in ("parent_id", "agent", "permission", "revert")
        ]
        query = (
            f"SELECT id, directory, time_created, time_updated, {', '.join(optional)} "
            f"FROM session WHERE {condition} ORDER BY time_created, id"
        )
        return [_session_row(*row) for row in self._all(query, *values)]

    def _rows(self, query: str, *values: Any) -> list[Row]:
        rows = []
        for row_id, created, updated, raw in self._all(query, *values):
            is_oversized = len(raw or b"") > MAX_LINE_BYTES
            data = None
            if not is_oversized:
                data = _parsed(raw)
            if not isinstance(data, dict):
                data = {}
            rows.append(Row(row_id, created, updated, data, is_oversized))
        return rows

    def _columns(self, table: str) -> set[str]:
        return {row[1] for row in self._all(f"PRAGMA table_info({table})")}

    def _all(self, query: str, *values: Any) -> list[Any]:
        return self._connection.execute(query, values).fetchall()


@contextmanager
def reading(path: str) -> Iterator[Database]:
    address = f"{Path(os.path.abspath(path)).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=10)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            yield Database(connection)
    except (sqlite3.Error, OSError) as error:
        raise Unreadable(str(error)) from error


def is_reply_overdue(prompted_at: int) -> bool:
    return time.time() - prompted_at / 1000 > _TO_BEGIN_A_REPLY_SECONDS


def written_since(path: str, since: float) -> bool:
    for file in (path, f"{path}-wal"):
        try:
            if os.path.getmtime(file) >= since:
                return True
        except OSError:
            continue
    return False


def _session_row(
    session_id: str,
    directory: Any,
    created: int,
    updated: int,
    parent: str | None,
    agent: str | None,
    permission: str | None,
    revert: str | None,
) -> SessionRow:
    undone = _parsed(revert)
    return SessionRow(
        id=session_id,
        directory=_directory(directory),
        parent=parent or "",
        agent=agent or "",
        created=created,
        updated=updated,
        is_headless=_denies_questions(_parsed(permission)),
        undone_message=str(field(undone, "messageID") or ""),
        undone_part=str(field(undone, "partID") or ""),
    )


def _directory(written: Any) -> str:
    return str(written or "").replace("\0", "")


def _denies_questions(rules: Any) -> bool:
    """`opencode run` begins its sessions so, because nobody is there to answer."""
    if not isinstance(rules, list):
        return False
    return any(
        field(rule, "permission") == "question" and field(rule, "action") == "deny"
        for rule in rules
    )


def _parsed(raw: bytes | str | None) -> Any:
    if not raw:
        return None
    if isinstance(raw, str):
        raw = raw.encode()
    try:
        return decode(_DECODER, raw)
    except (ValueError, UnknownRecord):
        return None
