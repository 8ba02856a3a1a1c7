"""Files that a call would send. A copy is kept, so that what is shown and sent is what was hashed."""

import hashlib
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from governance.config.home import Home
from governance.errors import TooLarge
from governance.hook.shell import simple_commands

MAX_FILES = 10
MAX_FILE_BYTES = 20_000_000


class Attachment(msgspec.Struct, frozen=True):
    path: str
    sha256: str
    size: int


def named_in_command(line: str, cwd: str) -> list[str]:
    """Any word of a command may name a file that it reads: `< body.txt`, `-d @x.json`, `--attach=a.pdf`."""
    paths = []
    for words in simple_commands(line):
        if words[0] == "cd" and words[1:]:
            cwd = os.path.join(cwd, os.path.expanduser(words[1]))
        for before, word in pairwise(words):
            if before != ">":
                names = {word, word.rpartition("=")[2].lstrip("@<").partition(";")[0]}
                paths += [os.path.join(cwd, os.path.expanduser(name)) for name in sorted(names) if name]
    return paths


def read(names: Iterable[object], cwd: str, home: Home) -> dict[Attachment, bytes]:
    """Those of the names that are files, with their contents."""
    found: dict[Attachment, bytes] = {}
    for name in names:
        with suppress(OSError, ValueError):  # a file that appears later makes it another call
            path = Path(cwd, os.path.expanduser(str(name).removeprefix("file://"))).resolve()
            if not stat.S_ISREG(path.stat().st_mode) or path.is_relative_to(home.root):
                continue
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            found[Attachment(str(path), hashlib.sha256(content).hexdigest(), len(content))] = content
            if len(content) > MAX_FILE_BYTES or len(found) > MAX_FILES:
                raise TooLarge(f"A held call may attach {MAX_FILES} files of 20 MB each; {path.name} is past that.")
    return found


def keep(home: Home, contents: dict[Attachment, bytes]) -> None:
    for attachment, content in contents.items():
        draft = copy_of(home, attachment).with_suffix(".tmp")
        with draft.open("wb") as file:
            file.write(content)
            os.fsync(file.fileno())
        draft.replace(copy_of(home, attachment))


def copy_of(home: Home, attachment: Attachment) -> Path:
    return home.folder("attachments") / attachment.sha256
