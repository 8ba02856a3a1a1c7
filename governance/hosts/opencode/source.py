"""One session in OpenCode's database, as a stream of records that only grows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, takewhile
from pathlib import Path

import msgspec

from governance.hosts.monitor import SUBAGENT_LABEL, Record
from governance.hosts.opencode import records
from governance.hosts.opencode.database import (
    START,
    Database,
    Position,
    Row,
    SessionRow,
    reading,
)
from governance.hosts.opencode.settings import Settings
from governance.hosts.protocol import Cursor, Source, Unreadable

# A reply whose process was killed stays unfinished for good, so only the latest few are looked at again.
_MAX_OPEN_MESSAGES = 8


@dataclass
class SessionSource(Source):
    """Its cursor has the `last` message read and, for each `open` one that may grow, the ids of its records so far."""

    path: str
    session: SessionRow
    signature: str

    def __post_init__(self) -> None:
        self.session_id = self.session.id
        self.locator = f"{self.path}#{self.session.id}"
        if self.session.parent:
            self.label = SUBAGENT_LABEL
            self.prompts_from = "automation"

    def continues(self, cursor: Cursor) -> bool:
        if "last" not in cursor:
            return False
        last = _position(cursor)
        with reading(self.path) as database:
            first_undone = self._first_undone(database)
            if first_undone and first_undone <= last:
                return False
            return database.message(self.session_id, last[1]) is not None

    def lines(self, cursor: Cursor) -> Iterator[bytes | None]:
        with reading(self.path) as database:
            if "last" not in cursor:
                yield _line(self._header())
            for record in self._new_records(database, cursor):
                yield _line(record)
            is_blank = "last" not in cursor
            if is_blank and database.has_prompts_in_newer_format(self.session_id):
                raise Unreadable(
                    f"session {self.session_id} was run through OpenCode's experimental API, whose format is not read"
                )

    def _header(self) -> Record:
        return {
            "type": "session",
            "timestamp": self.session.created,
            "directory": self.session.directory,
            "parent": self.session.parent,
            "headless": self.session.is_headless,
        }

    def _new_records(self, database: Database, cursor: Cursor) -> Iterator[Record]:
        settings = Settings(Path(self.session.directory))
        passed: dict[str, list[str]] = dict(cursor.get("open", {}))
        unfinished: dict[str, list[str]] = {}
        newest: dict[str, list[str]] = {}
        for message in self._messages(database, cursor):
            cursor["last"] = list(max(message.position, _position(cursor)))
            if self._is_inherited(message):
                continue
            found = self._records_of(database, message, settings)
            seen = set(passed.get(message.id, ()))
            yield from (record for record in found if record["id"] not in seen)
            ids = [record["id"] for record in found]
            is_reply = message.data.get("role") == "assistant"
            if is_reply and not records.is_complete(message):
                unfinished[message.id] = ids
            # A prompt's parts are written one by one, after the prompt itself.
            newest = {message.id: ids}
        cursor["open"] = dict(list((unfinished | newest).items())[-_MAX_OPEN_MESSAGES:])

    def _messages(self, database: Database, cursor: Cursor) -> Iterator[Row]:
        """The open messages and the new ones, short of any that were taken back."""
        reopened = [
            database.message(self.session_id, key) for key in cursor.get("open", ())
        ]
        messages = chain(
            [message for message in reopened if message],
            database.messages_after(self.session_id, _position(cursor)),
        )
        first_undone = self._first_undone(database)
        for message in messages:
            if message.position == first_undone and self.session.undone_part:
                yield message
            if first_undone and message.position >= first_undone:
                return
            yield message

    def _records_of(
        self, database: Database, message: Row, settings: Settings
    ) -> list[Record]:
        parts = database.parts(message.id)
        kept = takewhile(lambda part: part.id != self.session.undone_part, parts)
        found = list(records.of_message(message, list(kept), settings))
        if found and found[-1].get("is_empty"):
            # A model may well have nothing to add after a tool's result.
            before = database.message_before(self.session_id, message.position)
            follows_a_call = before and before.data.get("finish") == "tool-calls"
            found[-1]["is_empty"] = not follows_a_call
        return found

    def _first_undone(self, database: Database) -> Position | None:
        if not self.session.undone_message:
            return None
        if message := database.message(self.session_id, self.session.undone_message):
            return message.position
        return None

    def _is_inherited(self, message: Row) -> bool:
        """A fork begins with copies of its parent's messages, which have new ids and keep their old times."""
        return message.created < self.session.created <= message.updated


def _position(cursor: Cursor) -> Position:
    time, message_id = cursor.get("last", START)
    return time, message_id


def _line(record: Record) -> bytes | None:
    if record["type"] == records.OVERSIZED:
        return None
    if record["type"] == records.DAMAGED:
        return b"damaged row"  # counted like any malformed line
    return msgspec.json.encode(record)
