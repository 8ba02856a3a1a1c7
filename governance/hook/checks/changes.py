"""The files that a call writes, edits or deletes, and the text that it puts there."""

from __future__ import annotations

import os

from governance.hook.checks.commands import Command, without_redirections
from governance.hook.matching import name_words, patched_files
from governance.hook.shell import documents

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CHANGING_WORDS = frozenset("write edit multiedit replace delete remove move".split())
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "source", "destination")
_NEW_KEYS = ("new_string", "newString", "newText", "new_str", "new_source")
_OLD_KEYS = ("old_string", "oldString", "oldText", "old_str")
_PATCH_START = "*** Begin Patch"
_PRINTERS = ("echo", "printf", "cat")
_CHANGE_EVERY_OPERAND = ("rm", "mv", "touch", "unlink", "rmdir", "tee", "truncate")


class Change:
    def __init__(self, path: str, new: str = "", old: str | None = "") -> None:
        self.path = path  # absolute
        self.new = new
        self.old = old  # None where the call replaces the whole file
        self.is_output = False  # a program's log, which is no edit of the work


def in_tool(tool: str, arguments: dict[str, Any], cwd: str) -> list[Change]:
    words = name_words(tool.rpartition("__")[2])
    # A tool named `patch` may also replace one string with another.
    is_replacement = "new_string" in arguments and arguments.get("mode") != "patch"
    if "patch" in words and not is_replacement:
        texts = [value for value in arguments.values() if isinstance(value, str)]
        return in_patch("\n".join(texts), cwd)
    if "patch" not in words and _CHANGING_WORDS.isdisjoint(words):
        return []

    edits = arguments.get("edits")
    parts = [arguments]
    if isinstance(edits, list):
        parts += [edit for edit in edits if isinstance(edit, dict)]
    new = "\n".join(_texts(parts, _NEW_KEYS))
    old: str | None = "\n".join(_texts(parts, _OLD_KEYS))
    if whole := _texts([arguments], ("content",)):
        new = whole[0]
        old = None
    paths = _texts([arguments], _PATH_KEYS)
    return [Change(_absolute(path, cwd), new, old) for path in paths]


def in_patch(text: str, cwd: str) -> list[Change]:
    sections: list[tuple[str, list[str], list[str]]] = []
    for line in text.splitlines():
        if paths := patched_files(line):
            sections += [(path, [], []) for path in paths]
        elif sections and line.startswith("+"):
            sections[-1][1].append(line[1:])
        elif sections and line.startswith("-"):
            sections[-1][2].append(line[1:])
    return [
        Change(_absolute(path, cwd), "\n".join(new), "\n".join(old))
        for path, new, old in sections
    ]


def in_command(command: Command, line: str, cwd: str) -> list[Change]:
    """Only where that is plain to see."""
    program, *rest = without_redirections(command.inner) or [""]
    if program == "apply_patch" and _PATCH_START in line:
        return in_patch(line, cwd)
    if program == "git" and rest[:1] in (["rm"], ["mv"]) and "--cached" not in rest:
        program, *rest = rest
    operands = [word for word in rest if not word.startswith("-")]

    changes = _redirected(command, line, cwd)
    if program in _CHANGE_EVERY_OPERAND:
        changes += [Change(_absolute(path, cwd)) for path in operands]
    elif program in ("cp", "ln", "install") and len(operands) > 1:
        changes.append(Change(_absolute(operands[-1], cwd)))
    elif program in ("sed", "perl") and any(map(_edits_in_place, rest)):
        changes += _substituted(operands, cwd)
    if program == "tee":
        for change in changes:
            change.new = _printed_by(line)
            change.is_output = not change.new
    return changes


def _redirected(command: Command, line: str, cwd: str) -> list[Change]:
    words = command.words
    changes = []
    for before, word in zip(["", *words], words, strict=False):
        if before != ">" or word == ">" or word.startswith(("&", "/dev/")):
            continue
        change = Change(_absolute(word, cwd))
        if command.inner[0] in _PRINTERS:
            printed = without_redirections(command.inner)[1:]
            change.new = "\n".join([" ".join(printed), *documents(line)])
        else:
            change.is_output = True
        changes.append(change)
    return changes


def _printed_by(line: str) -> str:
    """What the line pipes into `tee`, if it says so itself."""
    texts = documents(line)
    head = line.partition("|")[0].strip()
    if head.startswith(("echo ", "printf ")):
        texts.append(head.partition(" ")[2])
    return "\n".join(texts)


def _edits_in_place(word: str) -> bool:
    if word.startswith("--"):
        return word.startswith("--in-place")
    return word.startswith("-") and "i" in word[1:4]


def _substituted(operands: list[str], cwd: str) -> list[Change]:
    script, *paths = [operand for operand in operands if operand] or [""]
    old = ""
    new = ""
    if script[:1] == "s" and script[1:2] and script.count(script[1]) >= 3:
        _, old, new, *_ = script.replace("\\", "").split(script[1])
    elif not script.endswith("d"):  # it may append or insert a line
        new = script
    return [Change(_absolute(path, cwd), new, old) for path in paths]


def _texts(parts: list[dict[str, Any]], keys: tuple[str, ...]) -> list[str]:
    values = [part.get(key) for part in parts for key in keys]
    return [value for value in values if isinstance(value, str) and value]


def _absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))
