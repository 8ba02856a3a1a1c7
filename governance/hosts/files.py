"""JSON Lines files as sources: appended to, torn, rewritten, renamed or compressed."""

import codecs
import gzip
import hashlib
import io
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from governance.hosts.fragments import leading_records
from governance.hosts.protocol import (
    MAX_LINE_BYTES,
    TORN_SINCE,
    Cursor,
    Found,
    Source,
    Unreadable,
)
from governance.hosts.turns import Speaker

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_TRANSCRIPT_NAME = re.compile(r"(?i)([^.].*?)\.jsonl(?:[.-].*)?")
_NOT_A_TRANSCRIPT = re.compile(r"(?i)\.(?:lock|tmp|swp|json)$|\.trajectory\.")
_ANCHOR_BYTES = 2048
_NEWLINE = ord("\n")
_BUFFER_BYTES = 64 * 1024
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
BLANK = b" \t\r\n\0" + codecs.BOM_UTF8
READ_ERRORS = (OSError, EOFError, UnicodeError, zlib.error, zstd.ZstdError)


@dataclass(slots=True)
class FileSource:
    locator: str
    path: str
    session_id: str
    signature: str
    size: int
    inode: int
    label: str = ""
    prompts_from: Speaker = "operator"
    was_deleted: bool = False

    @property
    def is_archive(self) -> bool:
        return not self.path.lower().endswith(".jsonl") or ".checkpoint." in self.path

    def continues(self, cursor: Cursor) -> bool:
        # A file that changed without growing was rewritten, perhaps between the two anchors.
        grew = self.inode == cursor.get("inode") and self.size > cursor.get("size", 0)
        return grew and self.is_copy_of(cursor)

    def is_copy_of(self, cursor: Cursor) -> bool:
        if not 0 < cursor.get("offset", 0) <= self.size:
            return False
        try:
            with open(self.path, "rb", buffering=0) as file:
                return bool(_anchor(file, cursor["offset"]) == cursor["anchor"])
        except OSError:
            return False

    def lines(self, cursor: Cursor) -> Iterator[bytes | None]:
        try:
            with open(self.path, "rb", buffering=_BUFFER_BYTES) as file:
                if (unpacked := _unpack(self.path, file)) is not None:
                    # No cursor: an archive does not grow, and if it changes it is read from the start.
                    is_torn = yield from bounded_lines(unpacked, {})
                else:
                    file.seek(cursor.get("offset", 0))
                    is_torn = yield from bounded_lines(file, cursor)
                    cursor.update(
                        size=self.size,
                        inode=self.inode,
                        anchor=_anchor(file, cursor["offset"]),
                    )
                cursor.pop(TORN_SINCE, None)
                if is_torn:
                    cursor[TORN_SINCE] = os.fstat(file.fileno()).st_mtime
        except READ_ERRORS as error:
            raise Unreadable(getattr(error, "strerror", None) or str(error)) from error


def bounded_lines(
    stream: IO[bytes], cursor: Cursor
) -> Generator[bytes | None, None, bool]:
    """Yields each line, and returns whether an unfinished one is left."""
    offset = cursor.get("offset", 0)
    read_line = stream.readline
    limit = MAX_LINE_BYTES + 1
    while line := read_line(limit):
        size = len(line)
        if line[-1] == _NEWLINE:
            yield line
        elif size > MAX_LINE_BYTES:
            while line and line[-1] != _NEWLINE:
                line = stream.readline(_BUFFER_BYTES)
                size += len(line)
            yield None
        else:
            # An editor often leaves the last line without its end. What is not whole is still being written.
            records, size = leading_records(line)
            yield from records
            cursor["offset"] = offset + size
            return bool(line[size:].strip(BLANK))
        offset += size
    cursor["offset"] = offset
    return False


def find_transcripts(
    folder: Path,
    found: Found,
    *,
    skip: tuple[str, ...] = (),
    since: float = 0,
    named: str = "",
) -> list[FileSource]:
    """Every transcript under a folder that was written since then, oldest first. Problems go to `found`.

    `named` is text that a file's name must have.
    """
    dated: list[tuple[int, str, FileSource]] = []
    entries = _files_under(folder, found, skip, since)
    if named:
        entries = [entry for entry in entries if named in entry.name]
    for entry in entries:
        match = _TRANSCRIPT_NAME.fullmatch(entry.name)
        path = entry.path
        if not match or _NOT_A_TRANSCRIPT.search(entry.name):
            continue
        try:
            info = entry.stat()
        except OSError as error:
            if os.path.lexists(path):
                found.problems.append(f"{path}: {error.strerror}")
            continue
        if not stat.S_ISREG(info.st_mode):
            continue  # opening a pipe would hang the sweep
        if not path.isprintable():
            found.problems.append(f"{path!a}: the name is not printable text")
            continue
        signature = (
            f"{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}:{info.st_ino}"
        )
        dated.append(
            (
                info.st_mtime_ns,
                path,
                FileSource(path, path, match[1], signature, info.st_size, info.st_ino),
            )
        )
    dated.sort(key=lambda item: item[:2])
    return [source for _, _, source in dated]


def _files_under(
    folder: Path, found: Found, skip: tuple[str, ...], since: float
) -> list[os.DirEntry[str]]:
    """Patrol runs this over every transcript twice a minute, so a quiet file costs one stat and no more."""
    files = []
    folders = [str(folder)]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except OSError as error:
            found.problems.append(f"{error.filename}: {error.strerror}")
            continue
        for entry in entries:
            try:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in skip and entry.name[0] != ".":
                        folders.append(entry.path)
                elif not since or entry.stat().st_mtime >= since:
                    files.append(entry)
            except OSError:
                files.append(entry)  # the caller reports it, if it is a transcript
    return files


def first_value(
    source: Source, pick: Callable[[Any], Any], within_lines: int = 50
) -> str | None:
    """The first text that `pick` finds in the records at the top of a transcript."""
    try:
        for _, line in zip(range(within_lines), source.lines({}), strict=False):
            try:
                value = pick(
                    msgspec.json.decode((line or b"").removeprefix(codecs.BOM_UTF8))
                )
            except (ValueError, RecursionError):
                continue
            if isinstance(value, str) and value and "\0" not in value:
                return value
    except Unreadable:
        pass  # whoever reads the file reports it
    return None


def unzstd(packed: IO[bytes]) -> IO[bytes]:
    return cast(IO[bytes], zstd.ZstdFile(packed))


def _unpack(path: str, file: IO[bytes]) -> IO[bytes] | None:
    if path.endswith(".zst"):
        return unzstd(file)
    if path.endswith(".gz"):
        return cast(IO[bytes], gzip.GzipFile(fileobj=file))
    if os.pread(file.fileno(), 2, 0) in _UTF16_MARKS:
        if len(content := file.read(MAX_LINE_BYTES + 1)) > MAX_LINE_BYTES:
            raise Unreadable("a UTF-16 file over 32 MB; save it as UTF-8")
        return io.BytesIO(content.decode("utf-16", "replace").encode())
    return None


def _anchor(file: IO[bytes], offset: int) -> str:
    """A digest of the first and the last bytes before `offset`."""
    length = min(offset, _ANCHOR_BYTES)
    ends = os.pread(file.fileno(), length, 0) + os.pread(
        file.fileno(), length, offset - length
    )
    return hashlib.blake2b(ends, digest_size=12).hexdigest()
