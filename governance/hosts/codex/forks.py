"""What a Codex rollout shares with others: a fork's copy of its parent, and the turns that a revert leaves behind."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from governance.hosts.files import FileSource, find_transcripts
from governance.hosts.protocol import Found, Source, Unreadable
from governance.hosts.reader import field, record_in, text_of
from governance.hosts.turns import parse_time

# a fork writes its copies at once, and no model answers as fast
COPYING_SECONDS = 0.5
_STORES = ("sessions", "archived_sessions")
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A revert goes on in a new file, whose name has the thread's id and then one of its own.
_AFTER_A_REVERT = re.compile(rf"({_UUID})_{_UUID}\.jsonl")
# Such ids begin with the time at which they were made, so they sort by it.
_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-")


class ParentCopy(msgspec.Struct, omit_defaults=True):
    """Finds where a fork's copy of its parent ends. The copy has new times, but its old turn ids."""

    thread_id: str
    forked_at: float
    # Checksums of the parent's turn ids and prompts. None if its rollout is gone.
    parent_marks: list[int] | None = None
    has_turn_ids: bool = False

    @classmethod
    def of(cls, header: dict[str, Any], path: str) -> "ParentCopy | None":
        meta = header.get("payload")
        parent_id = field(meta, "forked_from_id")
        only_points_at_parent = field(meta, "history_base")
        if not isinstance(parent_id, str) or not parent_id or only_points_at_parent:
            return None
        copy = cls(str(field(meta, "id")), parse_time(header.get("timestamp")) or 0)
        for parent in _rollouts_of(parent_id, path):
            copy.parent_marks = [*(copy.parent_marks or ()), *_marks_in(parent)]
        return copy

    def ends_at(self, record: dict[str, Any]) -> bool:
        """Whether this is the first record that shows a turn of the fork's own."""
        if turn_id := _turn_id(record):
            self.has_turn_ids = True
            return not self._is_parents_turn(turn_id, record)
        if self.has_turn_ids:
            return False
        if self.parent_marks is None:
            return not self._is_written_at_once(record)
        prompt = prompt_in(record)
        if prompt is None:
            return False
        if _mark(prompt) not in self.parent_marks:
            return True
        # the same words a second time are the fork's own
        self.parent_marks.remove(_mark(prompt))
        return False

    def _is_parents_turn(self, turn_id: str, record: dict[str, Any]) -> bool:
        if self.parent_marks is not None:
            return _mark(turn_id) in self.parent_marks
        if _TIME_ORDERED_ID.match(turn_id) and _TIME_ORDERED_ID.match(self.thread_id):
            return turn_id < self.thread_id
        return self._is_written_at_once(record)

    def _is_written_at_once(self, record: dict[str, Any]) -> bool:
        written_at = parse_time(record.get("timestamp")) or 0
        return written_at <= self.forked_at + COPYING_SECONDS


def follows_a_revert(path: str) -> bool:
    return "_" in Path(path).name and bool(_AFTER_A_REVERT.search(path))


def reverted_lines(source: Source) -> Iterator[bytes]:
    """The records of the thread's earlier files from the point to which it was reverted."""
    name = _AFTER_A_REVERT.search(source.path)
    if not name:
        return
    header = record_in(next(source.lines({}), None))
    cut = field(header, "payload", "history_base", "end_ordinal_exclusive")
    if not isinstance(cut, int):
        cut = 0  # it was reverted to before its first turn
    reverted_at = parse_time(header.get("timestamp")) or 0
    for earlier in _rollouts_of(name[1], source.path):
        for line, record in _records_in(earlier):
            ordinal = record.get("ordinal")
            is_earlier = (parse_time(record.get("timestamp")) or 0) < reverted_at
            if is_earlier and isinstance(ordinal, int) and ordinal >= cut:
                yield line


def _rollouts_of(thread_id: str, beside: str) -> list[FileSource]:
    """The thread's files in the store that holds this one, apart from this one."""
    folders = [Path(beside).parent]
    for folder in Path(beside).parents:
        if folder.name in _STORES:
            folders = [folder.with_name(name) for name in _STORES]
            break
    else:  # a folder that the operator named, with or without one for each day
        while folders[0].name.isdigit():
            folders = [folders[0].parent]
    found = []
    for folder in folders:
        for source in find_transcripts(folder, Found(), named=thread_id):
            if source.path != beside:
                found.append(source)
    return found


def _records_in(source: Source) -> Iterator[tuple[bytes, dict[str, Any]]]:
    with suppress(Unreadable):  # the sweep reports it
        for line in source.lines({}):
            if line:
                yield line, record_in(line)


def _marks_in(parent: Source) -> list[int]:
    turn_ids = set()
    prompts = []
    for _, record in _records_in(parent):
        if turn_id := _turn_id(record):
            turn_ids.add(turn_id)
        elif (prompt := prompt_in(record)) is not None:
            prompts.append(prompt)
    return [_mark(text) for text in (*turn_ids, *prompts)]


def _turn_id(record: dict[str, Any]) -> str:
    turn_id = field(record, "payload", "turn_id")
    if isinstance(turn_id, str):
        return turn_id
    return ""


def prompt_in(record: dict[str, Any]) -> str | None:
    event = record.get("payload")
    if field(event, "type") == "user_message":
        return text_of(field(event, "message"))
    if field(event, "item", "type") == "UserMessage":
        return text_of(field(event, "item", "content"))
    return None


def _mark(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
