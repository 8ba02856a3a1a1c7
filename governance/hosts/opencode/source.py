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
    is_reply_overdue,
    reading,
)
from governance.hosts.opencode.settings import Settings
from governance.hosts.protocol import Cursor, Source, Unreadable

# A reply whose process was killed stays unfinished for good, so only the latest few are looked at again.
_MAX_OPEN_MESSAGES = 8


@dataclass
class SessionSource(Source):
    """Its cursor has the `last` message read, the point at which the session was then `undone`, and, for each `open`
    message that may grow, the ids of its records so far."""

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
        if last == START:
            return True
        with reading(self.path) as database:
            first_undone = self._first_undone(database)
            if first_undone and first_undone <= last:
                return False
            return database.message(self.session_id, last[1]) is not None

    def lines(self, cursor: Cursor) -> Iterator[bytes | None]:
        with reading(self.path) as database:
            is_from_top = "last" not in cursor
            if is_from_top:
                cursor["last"] = list(START)
                yield _line(self._header())
            undone = self.session.undone_message + self.session.undone_part
            was_cut = is_from_top and database.has_removed_messages(self.session_id)
            if was_cut or undone != cursor.get("undone", ""):
                yield _line({"type": "rewind"})
            cursor["undone"] = undone
            for record in self._new_records(database, cursor):
                yield _line(record)
            is_blank = _position(cursor) == START
            if is_blank and database.has_prompts_in_newer_format(self.session_id):
                raise Unreadable(
                    f"session {self.session_id} was run through OpenCode's experimental API, whose format is not read"
                )

    def lines_taken_back(self) -> Iterator[bytes]:
        """The messages that /undo hides, and those that the prompt after it has deleted."""
        settings = Settings(Path(self.session.directory))
        with reading(self.path) as database:
            messages = database.removed_messages(self.session_id)
            if first_undone := self._first_undone(database):
                just_before = (first_undone[0], first_undone[1][:-1])
                for message in database.messages_after(self.session_id, just_before):
                    messages.append((message, database.parts(message.id)))
        yield msgspec.json.encode(self._header())
        for message, parts in messages:
            # What a fork takes back of its copy still stands in its parent.
            if message.created >= self.session.created:
                found = records.of_message(message, parts, settings)
                yield from map(msgspec.json.encode, found)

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
        found: list[Record] = []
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
        if not unfinished and (failure := _failure_to_reply(found)):
            (ids,) = newest.values()
            if not any(failure["id"] in earlier for earlier in passed.values()):
                yield failure
            ids.append(failure["id"])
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
        return list(records.of_message(message, list(kept), settings))

    def _first_undone(self, database: Database) -> Position | None:
        if not self.session.undone_message:
            return None
        if message := database.message(self.session_id, self.session.undone_message):
            return message.position
        return None

    def _is_inherited(self, message: Row) -> bool:
        """A fork begins with copies of its parent's messages, which have new ids and keep their old times."""
        return message.created < self.session.created <= message.updated


def _failure_to_reply(newest: list[Record]) -> Record | None:
    """With an unknown model, or a provider that has no key, OpenCode stores the prompt and no trace of the error."""
    for record in newest:
        if record["type"] == "prompt" and is_reply_overdue(record["timestamp"]):
            key = f"{record['message']}:no-reply"
            return {"type": "no_reply", "id": key, "timestamp": record["timestamp"]}
    return None


def _position(cursor: Cursor) -> Position:
    time, message_id = cursor.get("last", START)
    return time, message_id


def _line(record: Record) -> bytes | None:
    if record["type"] == records.OVERSIZED:
        return None
    if record["type"] == records.DAMAGED:
        return b"damaged row"  # counted like any malformed line
    return msgspec.json.encode(record)
