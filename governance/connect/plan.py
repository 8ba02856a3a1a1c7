"""The changes to hosts' files that lead from what is installed to what is wanted: shown first, then made."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from governance.config.home import Home
from governance.connect import record
from governance.connect.record import Record
from governance.errors import CountersignError
from governance.history import files
from governance.hosts import registry
from governance.hosts.connector import Link
from governance.hosts.entries import EMPTY_JSON, Entry


def text_of(path: str) -> str:
    return files.read(Path(path)).decode()


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, RecursionError, CountersignError) as error:
        raise CountersignError(
            f"{path} cannot be used, and is left as it is: {error}"
        ) from None


class Plan:
    def __init__(
        self,
        home: Home,
        installed: Record,
        links: dict[str, Link],
        runtime: str,
        *,
        repair: bool,
    ) -> None:
        """For one host. Without `repair`, what was installed before and has been changed since stays changed."""
        self.links = links
        self.wanted: list[Entry] = []
        self._home = home
        self._installed = installed
        self._repair = repair
        self._old = [entry for entry in installed.entries if entry.host == runtime]
        self._kept = [entry for entry in installed.entries if entry.host != runtime]
        self._made = set(installed.made)
        self._added: list[Entry] = []
        self._renames: dict[str, dict[str, str]] = {}

        connector = registry.connector_of(runtime)
        self._want(
            connector.entries(
                home, [link for link in links.values() if link.runtime == runtime]
            )
        )
        for path in _paths_of(self.wanted + self._old):
            if not connector.has_follow_up(path):
                continue
            with naming(path):
                before = text_of(path)
                after = self._edit(path, before.encode()).decode()
                follow_up = connector.follow_up(path, before, after, self.wanted)
            self._renames |= follow_up.renames
            self._want(follow_up.entries)

    def _want(self, entries: list[Entry]) -> None:
        self.wanted += entries
        self._added += [
            entry for entry in entries if self._repair or entry not in self._old
        ]
        self._gone = [
            entry
            for entry in self._old
            if not any(map(entry.is_same_slot, self.wanted))
        ]

    def diff(self) -> str:
        """Without lines of context: these files hold keys."""
        lines: list[str] = []
        for path in self.paths():
            with naming(path):
                before = text_of(path)
                after = self._edit(path, before.encode()).decode()
            lines += difflib.unified_diff(
                before.splitlines(), after.splitlines(), path, path, n=0, lineterm=""
            )
        return "\n".join(lines)

    def carry_out(self) -> None:
        self.diff()  # a file that cannot be used stops it before any other is touched
        for entry in self._added:
            self._made.update(entry.places_missing_from(text_of(entry.path)))
            self._made.update(
                str(path) for path in _with_parents(entry.path) if not path.exists()
            )
        # Recorded first, so that `disconnect` can clear up after a crash half-way.
        self._save(
            self._installed.links | self.links, [*self._kept, *self._gone, *self.wanted]
        )
        for path in self.paths():
            with naming(path):
                self._write(path)
        remaining = [*self._kept, *self.wanted]
        in_use: set[str] = set()
        for entry in remaining:
            in_use.update(entry.place(depth) for depth in range(len(entry.keys) + 1))
            in_use.update(map(str, _with_parents(entry.path)))
        self._made &= in_use
        self._save(self.links, remaining)

    def _save(self, links: dict[str, Link], entries: list[Entry]) -> None:
        record.save(
            self._home, Record(links=links, entries=entries, made=sorted(self._made))
        )

    def paths(self) -> list[str]:
        return _paths_of(self._added + self._gone)

    def _edit(self, path: str, content: bytes) -> bytes:
        text = content.decode()
        for entry in reversed(self._gone):
            if entry.path == path:
                text = entry.take(text, self._made)
        text = _renamed(text, self._renames.get(path, {}))
        for entry in self._added:
            if entry.path == path:
                text = entry.put(text)
        if path in self._made and text.strip() in ("", EMPTY_JSON.strip()):
            return b""
        return text.encode()

    def _write(self, path: str) -> None:
        real = Path(os.path.realpath(path))
        is_new = not real.exists()
        if is_new and not self._edit(path, b""):
            return
        files.make_folders(real.parent)
        with self._home.lock(str(real)):
            _, after = files.rewrite(real, partial(self._edit, path))
        if is_new:
            real.chmod(0o600)  # the host may go on to keep credentials in it
        if not after and path in self._made:
            real.unlink()
            for folder in Path(path).parents:
                if str(folder) in self._made:
                    with suppress(OSError):
                        folder.rmdir()


def _paths_of(entries: list[Entry]) -> list[str]:
    return list(dict.fromkeys(entry.path for entry in entries))


def _with_parents(path: str) -> list[Path]:
    return [Path(path), *Path(path).parents]


def _renamed(text: str, renames: dict[str, str]) -> str:
    """In one pass, since a new name may be another's old one."""
    if not renames:
        return text
    return re.sub(
        "|".join(map(re.escape, renames)), lambda match: renames[match[0]], text
    )
