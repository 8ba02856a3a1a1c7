"""OpenClaw's SQLite stores. Only the tables of sessions and tasks are read: the same files hold its credentials."""

import io
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from governance.hosts.files import READ_ERRORS, bounded_lines, unzstd
from governance.hosts.openclaw.prompts import sender_of_session
from governance.hosts.protocol import MAX_LINE_BYTES, Cursor, Found, Unreadable
from governance.hosts.turns import Speaker, parse_time

DATABASE_FILE = Path("agent/openclaw-agent.sqlite")
STATE_FILE = Path("state/openclaw.sqlite")  # which all agents share
# few at a time: a row can be megabytes, and a long read would hold up the gateway
_PAGE_ROWS = 16


@dataclass(slots=True)
class _Stored:
    locator: str
    path: str
    session_id: str
    label: str
    signature: str
    prompts_from: Speaker
    generation: str
    was_deleted: bool = False

    @property
    def is_archive(self) -> bool:
        return isinstance(self, ArchiveRow)

    def is_copy_of(self, cursor: Cursor) -> bool:
        return False


class EventRows(_Stored):
    def continues(self, cursor: Cursor) -> bool:
        if cursor.get("generation") != self.generation:
            return False
        with _reading(self.path) as database:
            query = "SELECT created_at FROM transcript_events WHERE session_id = ? AND seq = ?"
            row = database.execute(
                query, (self.session_id, cursor.get("seq"))
            ).fetchone()
        return row is not None and row[0] == cursor.get("created_at")

    def lines(self, cursor: Cursor) -> Iterator[bytes | None]:
        cursor["generation"] = self.generation
        with _reading(self.path) as database:
            packed = _column_or_null(database, "transcript_events", "event_zstd")
            query = (
                f"SELECT seq, created_at, substr(CAST(event_json AS BLOB), 1, {MAX_LINE_BYTES + 1}), {packed} "
                f"FROM transcript_events WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT {_PAGE_ROWS}"
            )
            while rows := database.execute(
                query, (self.session_id, cursor.get("seq", -1))
            ).fetchall():
                for seq, created_at, plain, compressed in rows:
                    yield _event_of_row(plain, compressed)
                    cursor.update(seq=seq, created_at=created_at)


class ArchiveRow(_Stored):
    """A session that was reset or deleted, kept as one blob."""

    def continues(self, cursor: Cursor) -> bool:
        return False

    def lines(self, cursor: Cursor) -> Iterator[bytes | None]:
        with _reading(self.path) as database:
            query = (
                "SELECT encoding, archive_blob FROM session_transcript_archives "
                "WHERE session_id = ? AND generation = ?"
            )
            for encoding, blob in database.execute(
                query, (self.session_id, self.generation)
            ).fetchall():
                stream: IO[bytes] = io.BytesIO(blob)
                if encoding == "zstd":
                    stream = unzstd(stream)
                yield from bounded_lines(stream, {})


def database_sources(file: str, found: Found, since: float = 0) -> None:
    if not any(
        os.path.exists(path) and os.path.getmtime(path) >= since
        for path in (file, f"{file}-wal")
    ):
        return
    try:
        with _reading(file) as database:
            found.sources += _live_sessions(database, file, since)
            if not since:
                found.sources += _archives(database, file)
    except Unreadable as error:
        found.problems.append(f"{file}: {error}")


def session_entry(file: str, key: str) -> Any:
    with _reading(file) as database:
        row = database.execute(
            "SELECT entry_json, status FROM session_nodes WHERE session_key = ?", (key,)
        ).fetchone()
    if not row:
        return None
    written, status = row
    entry = json.loads(written)
    if not isinstance(entry, dict):
        return None
    return entry | {"status": status or entry.get("status")}


def command_task(file: Path, name: str, started_by: float) -> dict[str, Any] | None:
    """The task of a background command. A name may be used again, so this is the latest by the given time."""
    query = (
        "SELECT task, status, ended_at FROM task_runs WHERE run_id = ? AND created_at <= ? "
        "ORDER BY created_at DESC LIMIT 1"
    )
    with _reading(os.path.abspath(file)) as database:
        database.row_factory = sqlite3.Row
        row = database.execute(query, (f"exec:{name}", started_by * 1000)).fetchone()
    if not row:
        return None
    return dict(row)


def _live_sessions(
    database: sqlite3.Connection, path: str, since: float
) -> list[EventRows]:
    generations: dict[str, str] = {}
    if _columns(database, "transcript_rewrite_watermarks"):
        generations.update(
            database.execute(
                "SELECT session_id, generation FROM transcript_rewrite_watermarks"
            )
        )
    external_source = _column_or_null(
        database, "session_windows", "hook_external_content_source"
    )
    sessions = database.execute(
        f"SELECT session_id, session_key, {external_source}, "
        "(SELECT seq || ':' || created_at FROM transcript_events e WHERE e.session_id = w.session_id "
        " ORDER BY seq DESC LIMIT 1) FROM session_windows w"
    )
    sources = []
    for session_id, key, external, newest in sessions:
        if since and (parse_time(str(newest).partition(":")[2]) or 0) < since:
            continue
        generation = generations.get(session_id, "")
        sender: Speaker = "stranger"
        if not external:
            sender = sender_of_session(key)
        signature = f"{generation}:{newest}"
        sources.append(
            EventRows(
                f"{path}#{session_id}",
                path,
                session_id,
                key,
                signature,
                sender,
                generation,
            )
        )
    return sources


def _archives(database: sqlite3.Connection, path: str) -> list[ArchiveRow]:
    if not _columns(database, "session_transcript_archives"):
        return []
    query = "SELECT session_id, generation, session_key, reason FROM session_transcript_archives"
    return [
        ArchiveRow(
            locator=f"{path}#{session_id}@{generation}",
            path=path,
            session_id=session_id,
            label=key,
            signature=generation,
            prompts_from=sender_of_session(key),
            generation=generation,
            was_deleted=reason == "deleted",
        )
        for session_id, generation, key, reason in database.execute(query)
    ]


def _event_of_row(plain: bytes | None, compressed: bytes | None) -> bytes | None:
    """None for an event over the size limit."""
    event = plain
    if event is None:
        event = _unpack_row(compressed)
    if len(event) > MAX_LINE_BYTES:
        return None
    return event


def _unpack_row(compressed: bytes | None) -> bytes:
    try:
        return (
            unzstd(io.BytesIO(compressed or b"")).read(MAX_LINE_BYTES + 1)
            or b"empty row"
        )
    except READ_ERRORS:
        # counted like any malformed line, so the rows after it are still read
        return b"damaged row"


def _column_or_null(database: sqlite3.Connection, table: str, column: str) -> str:
    """SQL for a column that older versions lack."""
    if column in _columns(database, table):
        return column
    return "NULL"


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {row[1] for row in database.execute(f"PRAGMA table_info({table})")}


@contextmanager
def _reading(path: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(
            sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, timeout=10)
        ) as database:
            yield database
    except (sqlite3.Error, *READ_ERRORS) as error:
        raise Unreadable(str(error)) from error
