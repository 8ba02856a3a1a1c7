"""Files that a call would send. A copy is kept, so that what is shown and sent is what was hashed."""

import glob
import hashlib
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import msgspec

from governance.config.home import Home
from governance.errors import BadRequest, TooLarge
from governance.hook.matching import values_at
from governance.hook.shell import simple_commands

MAX_FILES = 10
MAX_FILE_BYTES = 20_000_000
_PRINTERS = ("cat", "head", "tail", "base64")
_FILE_OPTION = re.compile(r"-[aAFHiqT]|--(?:attach\w*|body|data|file|media|upload-file|(?:body|post)-file)")


class Attachment(msgspec.Struct, frozen=True):
    path: str
    sha256: str
    size: int


def named_in_command(line: str, cwd: str) -> list[str]:
    """The files that a message is made from: `< body.txt`, `cat *.txt |`, `-d @x.json`, `--attach=a.pdf`.

    Others that the command names, such as a key or a log, are no part of it and must not reach a card.
    """
    sent, written = [], set()
    for program, *rest in simple_commands(line):
        if program == "cd" and rest:
            cwd = os.path.join(cwd, os.path.expanduser(rest[0]))
        reads_operands = program in _PRINTERS or (program == "git" and "send-email" in rest)
        for before, word in pairwise([program, *rest]):
            option, _, value = word.partition("=")
            if before == ">" or program == "tee":
                written.add(_path(cwd, word))
            elif before == "<" or reads_operands or (before.startswith("-") and _FILE_OPTION.fullmatch(before)):
                sent.append(_path(cwd, word.removeprefix("@")))
            elif word.startswith("@") or value.startswith(("@", "<")) or (value and _FILE_OPTION.fullmatch(option)):
                sent.append(_path(cwd, (value or word).lstrip("@<").partition(";")[0]))
    if made := written.intersection(sent):
        name = os.path.basename(min(made))
        raise BadRequest(f"This writes {name} and sends it in one go, so nobody could read it first. Use two commands.")
    return [found for each in sent for found in sorted(islice(glob.iglob(each), MAX_FILES + 1)) or [each]]


def named_in_input(arguments: dict[str, Any], paths: Iterable[str]) -> list[object]:
    keys = (key for key in arguments if "attach" in key.lower())
    return [each for path in dict.fromkeys([*paths, *keys]) for each in values_at(arguments, path)]


def read(names: Iterable[object], cwd: str, home: Home, agents_user: int) -> dict[Attachment, bytes]:
    """Those of the names that are files, with their contents."""
    found: dict[Attachment, bytes] = {}
    for name in names:
        with suppress(OSError, ValueError):  # a file that appears later makes it another call
            path = Path(cwd, os.path.expanduser(str(name).removeprefix("file://"))).resolve()
            info = path.stat()
            if not stat.S_ISREG(info.st_mode) or path.is_relative_to(home.root):
                continue
            if agents_user not in (os.getuid(), info.st_uid) and not info.st_mode & stat.S_IROTH:
                raise BadRequest(
                    f"{path.name} is neither this agent's own nor readable by all, so it cannot attach it."
                )
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            found[Attachment(str(path), hashlib.sha256(content).hexdigest(), len(content))] = content
            if len(content) > MAX_FILE_BYTES or len(found) > MAX_FILES:
                raise TooLarge(f"A held call may attach {MAX_FILES} files of 20 MB each; {path.name} is past that.")
    return found


def is_made_when_run(line: str) -> bool:
    """Whether the command may send text that exists neither in its words nor in a file."""
    programs = [words[0] for words in simple_commands(line)]
    makers = [each for each in programs if each not in (*_PRINTERS, "cd", "echo", "printf", "tee")]
    return "$" in line or "`" in line or len(makers) > 1


def keep(home: Home, contents: dict[Attachment, bytes]) -> None:
    for attachment, content in contents.items():
        draft = copy_of(home, attachment).with_suffix(".tmp")
        with draft.open("wb") as file:
            file.write(content)
            os.fsync(file.fileno())
        draft.replace(copy_of(home, attachment))


def copy_of(home: Home, attachment: Attachment) -> Path:
    return home.folder("attachments") / attachment.sha256


def _path(cwd: str, word: str) -> str:
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(word)))
