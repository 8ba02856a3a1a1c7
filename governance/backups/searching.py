"""Looks for a text in a backup, also where the ledger or git has split or compressed it."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from governance.backups import archive, store
from governance.config.home import Home
from governance.errors import CountersignError
from governance.history import repair


def holds(home: Home, backup: Path, pattern: re.Pattern[bytes]) -> bool:
    """Raises CountersignError if the backup cannot be read."""
    unreadable: tuple[type[Exception], ...] = (
        OSError,
        sqlite3.Error,
        *repair.damage_errors(),
    )
    with home.lock("backup"), store.staging_folder(home, "backup") as folder:
        try:
            archive.unpack(backup, folder)
            return (
                _in_files(folder, pattern)
                or _in_ledger(folder / archive.LEDGER, pattern)
                or _in_history(folder / "history" / ".git", pattern)
            )
        except unreadable as error:
            raise CountersignError(f"{backup} cannot be read: {error}") from None


def _in_files(folder: Path, pattern: re.Pattern[bytes]) -> bool:
    paths = [*folder.glob("*"), *folder.glob("attachments/*")]
    return any(path.is_file() and pattern.search(path.read_bytes()) for path in paths)


def _in_ledger(path: Path, pattern: re.Pattern[bytes]) -> bool:
    """A long value lies on several pages of the file."""
    with closing(sqlite3.connect(path)) as ledger:
        ledger.text_factory = bytes
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"
        for (table,) in ledger.execute(listing).fetchall():
            quoted = table.decode().replace('"', '""')
            for row in ledger.execute(f'SELECT * FROM "{quoted}"'):
                if any(
                    isinstance(cell, bytes) and pattern.search(cell) for cell in row
                ):
                    return True
    return False


def _in_history(git_folder: Path, pattern: re.Pattern[bytes]) -> bool:
    from dulwich.repo import Repo

    if not (git_folder / "config").exists():
        return False
    with Repo(git_folder) as repository:
        objects = repository.object_store
        return any(pattern.search(objects.get_raw(name)[1]) for name in objects)
