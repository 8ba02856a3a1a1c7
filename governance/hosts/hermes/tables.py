"""The tables of Hermes's state.db, which is opened read-only."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from governance.hosts.protocol import Unreadable
from governance.hosts.reader import text_of

Row = dict[str, Any]
# Older versions lack some of these.
_SESSION_COLUMNS = (
    "id source user_id session_key chat_id chat_type model model_config parent_session_id started_at ended_at cwd "
    "rewind_count"
)
_MESSAGE_COLUMNS = "id role content tool_call_id tool_calls tool_name timestamp finish_reason observed active compacted"
_PAGE_ROWS = 64  # a long read would hold up Hermes's checkpoints
_CONTENT_IN_JSON = "\0json:"


@contextmanager
def reading(path: str) -> Iterator[sqlite3.Connection]:
    address = f"{Path(os.path.abspath(path)).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=10)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda raw: raw.decode(errors="replace")
            yield database
    except (sqlite3.Error, OSError) as error:
        raise Unreadable(str(error)) from error


def is_blank(database: sqlite3.Connection) -> bool:
    """Hermes makes the file a moment before its tables."""
    return not database.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()


def session_rows(database: sqlite3.Connection) -> dict[str, Row]:
    columns = _selection(database, "sessions", _SESSION_COLUMNS)
    query = f"SELECT {columns} FROM sessions ORDER BY started_at"
    return {str(row["id"]): dict(row) for row in database.execute(query)}


def messages(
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


def undelivered_results(database: sqlite3.Connection) -> dict[str, dict[str, float]]:
    """By session."""
    if not database.execute("PRAGMA table_info(async_delegations)").fetchall():
        return {}
    query = (
        "SELECT parent_session_id, delegation_id, completed_at FROM async_delegations "
        "WHERE delivery_state = 'pending' AND completed_at IS NOT NULL"
    )
    found: dict[str, dict[str, float]] = {}
    for session_id, name, ended_at in database.execute(query):
        found.setdefault(session_id, {})[name] = ended_at
    return found


def was_compacted(database: sqlite3.Connection, session_id: str) -> bool:
    column = _selection(database, "messages", "compacted")
    query = f"SELECT {column} FROM messages WHERE session_id = ? ORDER BY timestamp"
    return any(row[0] for row in database.execute(query, (session_id,)))


def was_taken_back(row: Row) -> bool:
    return row["active"] == 0 and not row["compacted"]


def content_text(content: Any) -> str:
    if isinstance(content, bytes):
        content = content.decode(errors="replace")
    if isinstance(content, str) and content.startswith(_CONTENT_IN_JSON):
        return text_of(parsed(content.removeprefix(_CONTENT_IN_JSON)))
    return str(content or "")


def parsed(text: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(text)
    return None


def _selection(database: sqlite3.Connection, table: str, columns: str) -> str:
    present = {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
    selected = []
    for column in columns.split():
        if column in present:
            selected.append(column)
        else:
            selected.append(f"NULL AS {column}")
    return ", ".join(selected)
