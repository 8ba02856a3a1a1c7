"""Tells which of a session's rows are copies.

A compaction writes the first and the last messages again around its summary, and a branch begins with its parent's
messages. Most copies get a new time, and none is marked.
"""

import sqlite3
from collections import Counter
from dataclasses import dataclass

from governance.hosts.hermes import prompts, tables
from governance.hosts.reader import field
from governance.hosts.turns import parse_time

# Copies are written in one go. A message that follows a longer pause is new, even if it was said before.
_PAUSE_SECONDS = 2
_ONE_TRANSACTION_SECONDS = 0.01
_FINGERPRINT_CHARS = 300
_MOST_ROWS_BEFORE_A_SUMMARY = 20
_MOST_JOINED = 100  # more cannot change a fingerprint


@dataclass(frozen=True, slots=True)
class Outline:
    """As much of a row as tells it from others."""

    id: int
    time: float
    fingerprint: tuple[object, ...]
    is_summary: bool
    is_archived: bool
    # Hermes joins prompts that follow one another, and then copies them as one row.
    joined_fingerprint: tuple[object, ...] | None

    @property
    def forms(self) -> list[tuple[object, ...]]:
        """The fingerprints that a copy of it may have."""
        if self.joined_fingerprint:
            return [self.fingerprint, self.joined_fingerprint]
        return [self.fingerprint]


def outlines(database: sqlite3.Connection, session_id: str) -> list[Outline]:
    found = []
    unanswered: list[str] = []
    for row in tables.messages(database, session_id, -1):
        text = tables.content_text(row["content"]).strip()
        calls = tables.parsed(row["tool_calls"])
        fingerprint: tuple[object, ...] = (row["role"], text[:_FINGERPRINT_CHARS])
        # A compaction shortens the calls and results that it copies, so these go by their ids.
        if isinstance(calls, list) and calls:
            fingerprint = tuple(str(field(call, "id")) for call in calls)
        elif row["tool_call_id"]:
            fingerprint = (row["role"], row["tool_call_id"])
        if row["role"] in ("assistant", "tool"):
            unanswered = []
        joined_fingerprint = None
        if row["role"] == "user" and not tables.was_taken_back(row):
            unanswered.append(text[:_FINGERPRINT_CHARS])
            if len(unanswered) > 1:
                joined = "\n\n".join(unanswered[:_MOST_JOINED])
                joined_fingerprint = ("user", joined[:_FINGERPRINT_CHARS])
        outline = Outline(
            row["id"],
            parse_time(row["timestamp"]) or 0,
            fingerprint,
            is_summary=row["role"] != "tool" and prompts.is_summary(text),
            is_archived=bool(row["compacted"]),
            joined_fingerprint=joined_fingerprint,
        )
        found.append(outline)
    return found


def copied_ids(rows: list[Outline], inherited: list[Outline]) -> set[int]:
    """`inherited` has the rows of the session that this one was branched or continued from."""
    earlier: Counter[tuple[object, ...]] = Counter()
    for row in inherited:
        earlier.update(row.forms)
    exact = {(row.fingerprint, row.time) for row in inherited}
    copied = set()
    run = _Run(earlier)
    for position, row in enumerate(rows):
        if _begins_a_compaction(rows, position):
            run = _Run(earlier)
        has_its_old_time = (row.fingerprint, row.time) in exact
        if run.takes(row, has_its_old_time) or has_its_old_time:
            copied.add(row.id)
        earlier.update(row.forms)
        exact.add((row.fingerprint, row.time))
    return copied


def _begins_a_compaction(rows: list[Outline], position: int) -> bool:
    """Only the latest compaction has a mark, which is the first row that is not archived."""
    row = rows[position]
    if position and rows[position - 1].is_archived and not row.is_archived:
        return True
    for following in rows[position : position + _MOST_ROWS_BEFORE_A_SUMMARY]:
        if following.is_summary:
            return abs(following.time - row.time) < _ONE_TRANSACTION_SECONDS
    return False


class _Run:
    """Rows in a row that repeat earlier ones, each of those at most once."""

    def __init__(self, earlier: Counter[tuple[object, ...]]) -> None:
        self._left = earlier.copy()
        self._written_at: float | None = None
        self._is_over = False

    def takes(self, row: Outline, has_its_old_time: bool) -> bool:
        if self._is_over:
            return False
        if not has_its_old_time and not row.is_summary:
            previous = self._written_at or row.time
            self._written_at = row.time
            self._is_over = row.time - previous > _PAUSE_SECONDS
        if self._left[row.fingerprint] and not self._is_over:
            self._left[row.fingerprint] -= 1
            return True
        if not row.is_summary:
            self._is_over = True
        return False
