"""Replaces a file atomically while other programs, which take no lock of ours, may be writing it."""

import codecs
import errno
import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from governance.errors import CountersignError, Retryable

MAX_FILE_BYTES = 8 * 1024 * 1024
_ATTEMPTS = 20
_SETTLE_SECONDS = 0.05
Edit = Callable[[bytes], bytes]


def read(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise CountersignError("it is not a regular file")
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return b""
    if len(content) > MAX_FILE_BYTES:
        raise CountersignError("it is larger than the limit of 8 MB")
    return content


def decode(content: bytes) -> tuple[str, bytes, str]:
    """The text, its byte-order mark and its codec, from which the same bytes can be made again."""
    for mark, codec in (
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ):
        if content.startswith(mark) and len(content) % 2 == 0:
            return content[2:].decode(codec, "surrogatepass"), mark, codec
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    return content[len(mark) :].decode(errors="surrogateescape"), mark, "utf-8"


def rewrite(path: Path, edit: Edit) -> tuple[bytes, bytes]:
    """Apply `edit`, which must be safe to repeat. Returns the content before and after.

    `path` has its symlinks resolved, and the caller holds its lock.
    """
    for attempt in range(_ATTEMPTS):
        before = read(path)
        after = edit(before)
        if after == before or _replace(path, before, after, edit):
            return before, after
        time.sleep(0.01 * attempt)
    raise Retryable("another program keeps changing it")


def _replace(path: Path, before: bytes, after: bytes, edit: Edit) -> bool:
    draft = path.with_name(f".{path.name}.countersign-tmp")
    draft.unlink(missing_ok=True)
    if is_hard_linked(path):
        return _overwrite(path, before, after, draft)
    try:
        with open(draft, "xb") as new:
            if not path.exists():
                _share_like_its_folder(new.fileno(), path.parent)
                _write_durably(new.fileno(), after)
                return not before and _create(draft, path)
            with path.open("rb", buffering=0) as old:
                held = os.fstat(old.fileno())
                _take_over(
                    new.fileno(), held.st_uid, held.st_gid, stat.S_IMODE(held.st_mode)
                )
                _write_durably(new.fileno(), after)
                current = old.read()
                if not current.startswith(before):
                    return False
                # appended while we were writing
                os.write(new.fileno(), current[len(before) :])
                if not os.path.samestat(held, path.stat()):
                    return False
                os.replace(draft, path)
                _sync_folder(path.parent)
                # A program that opened the file just before the swap is still writing to the old one.
                time.sleep(_SETTLE_SECONDS)
                old.seek(0)
                _rescue(path, current, old.read(), edit)
                return True
    except FileNotFoundError:  # removed or renamed under us
        return False
    finally:
        draft.unlink(missing_ok=True)


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_hard_linked(path: Path) -> bool:
    try:
        return path.is_file() and path.stat().st_nlink > 1
    except OSError:
        return False


def _overwrite(path: Path, before: bytes, after: bytes, draft: Path) -> bool:
    """Writes into the file itself, since a rename would part it from its other names.

    That is not atomic, so the whole new content is on disk in `draft` until the file has it.
    """
    with path.open("r+b") as file:
        try:
            with open(draft, "xb") as copy:
                _write_durably(copy.fileno(), after)
            current = file.read()
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        is_unchanged = current.startswith(before)
        if is_unchanged:
            appended_meanwhile = current[len(before) :]
            file.seek(0)
            file.write(after + appended_meanwhile)
            file.truncate()
            os.fsync(file.fileno())
    draft.unlink()
    return is_unchanged


def _rescue(path: Path, known: bytes, late: bytes, edit: Edit) -> None:
    """Carry over what another program wrote to the old file after the swap."""
    if late == known or not late:
        return
    if late.startswith(known):
        with path.open("ab") as file:
            file.write(late[len(known) :])
    else:
        # rewritten in place: theirs is the newer text, and our edit goes on top of it
        _replace(path, read(path), edit(late), edit)


def _create(draft: Path, path: Path) -> bool:
    try:
        # unlike a rename, fails if somebody else has just created it
        os.link(draft, path)
    except FileExistsError:
        return False
    except OSError:  # a file system without hard links
        os.replace(draft, path)
    _sync_folder(path.parent)
    return True


def _share_like_its_folder(descriptor: int, folder: Path) -> None:
    # The agent may run as another user, and our own umask is private.
    info = folder.stat()
    _take_over(descriptor, info.st_uid, info.st_gid, stat.S_IMODE(info.st_mode) & 0o664)


def _take_over(descriptor: int, user: int, group: int, mode: int) -> None:
    for owner in ((-1, group), (user, -1)):
        with suppress(PermissionError):
            os.fchown(descriptor, *owner)
    os.fchmod(descriptor, mode)


def _write_durably(descriptor: int, content: bytes) -> None:
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # not every file system can
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folders(folder: Path) -> None:
    """Create missing folders with the owner and mode of the nearest one that exists."""
    if folder.exists():
        return
    make_folders(folder.parent)
    folder.mkdir(exist_ok=True)
    info = folder.parent.stat()
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _take_over(
            descriptor, info.st_uid, info.st_gid, stat.S_IMODE(info.st_mode) & 0o2775
        )
    finally:
        os.close(descriptor)


def create_executable(path: Path) -> None:
    """An empty file, whose mode a later `rewrite` keeps."""
    with open(path, "xb") as file:
        info = path.parent.stat()
        mode = stat.S_IMODE(info.st_mode) & 0o775
        _take_over(file.fileno(), info.st_uid, info.st_gid, mode)
