"""The changes to hosts' files that lead from what is installed to what is wanted: shown first, then made."""

import difflib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from governance.config.home import Home
from governance.connect import record
from governance.connect.entries import EMPTY_JSON, Entry
from governance.connect.hosts import HOSTS, codex
from governance.connect.record import Link, Record
from governance.errors import CountersignError
from governance.history import files


def text_of(path: str) -> str:
    return files.read(Path(path)).decode()


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, RecursionError, CountersignError) as error:
        raise CountersignError(f"{path} cannot be used, and is left as it is: {error}") from None


class Plan:
    def __init__(self, home: Home, installed: Record, links: dict[str, Link], runtime: str, *, mend: bool) -> None:
        """For one host. Without `mend`, what was installed before and has been changed since stays changed."""
        self._home, self._installed, self.links = home, installed, links
        old = _of_host(installed, runtime)
        self.wanted = HOSTS[runtime].entries(home, [each for each in links.values() if each.runtime == runtime])
        self._gone = [each for each in old if not any(map(each.is_same_slot, self.wanted))]
        self._added = [each for each in self.wanted if mend or each not in old]
        self._made = set(installed.made)
        self._moves: dict[str, dict[str, str]] = {}
        for path in dict.fromkeys(each.path for each in (*self.wanted, *old)):
            if runtime == "codex" and path.endswith(codex.HOOKS_FILE):
                with naming(path):
                    before, after = text_of(path), self._edit(path, files.read(Path(path))).decode()
                    trust, self._moves[codex.config_beside(path)] = codex.trust(path, before, after, self.wanted)
                self.wanted += trust
                self._added += [each for each in trust if mend or each not in old]
        self._gone = [each for each in old if not any(map(each.is_same_slot, self.wanted))]
        self._kept = [each for each in installed.entries if each not in old]

    def diff(self) -> str:
        """Without lines of context: these files hold keys."""
        lines: list[str] = []
        for path in self._paths():
            with naming(path):
                before = text_of(path)
                after = self._edit(path, before.encode()).decode()
            lines += difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, n=0, lineterm="")
        return "\n".join(lines)

    def carry_out(self) -> None:
        self.diff()  # a file that cannot be used stops it before any other is touched
        for entry in self._added:
            self._made.update(entry.places_missing_from(text_of(entry.path)))
            self._made.update(str(each) for each in (Path(entry.path), *Path(entry.path).parents) if not each.exists())
        # Recorded first, so that `disconnect` can clear up after a crash half-way.
        self._save(self._installed.links | self.links, [*self._kept, *self._gone, *self.wanted])
        for path in self._paths():
            with naming(path):
                self._write(path)
        remaining = [*self._kept, *self.wanted]
        in_use = {each.place(depth) for each in remaining for depth in range(len(each.keys) + 1)}
        in_use |= {str(place) for each in remaining for place in (Path(each.path), *Path(each.path).parents)}
        self._made &= in_use
        self._save(self.links, remaining)

    def _save(self, links: dict[str, Link], entries: list[Entry]) -> None:
        record.save(self._home, Record(links=links, entries=entries, made=sorted(self._made)))

    def _paths(self) -> list[str]:
        return list(dict.fromkeys(each.path for each in (*self._added, *self._gone)))

    def _edit(self, path: str, content: bytes) -> bytes:
        text = content.decode()
        for entry in reversed(self._gone):
            text = entry.take(text, self._made) if entry.path == path else text
        text = codex.moved(text, self._moves.get(path, {}))
        for entry in self._added:
            text = entry.put(text) if entry.path == path else text
        return b"" if path in self._made and text.strip() in ("", EMPTY_JSON.strip()) else text.encode()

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
            for folder in (each for each in Path(path).parents if str(each) in self._made):
                with suppress(OSError):
                    folder.rmdir()


def _of_host(installed: Record, runtime: str) -> list[Entry]:
    return [each for each in installed.entries if each.host == runtime]
