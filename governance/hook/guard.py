"""Refuses an agent's ordinary routes to deciding for itself. It is not a sandbox."""

from __future__ import annotations

import os

from governance.hook.matching import fits, patched_files, shell_line
from governance.hook.own_commands import runs_operators_command
from governance.hook.shell import simple_commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DECIDING = "Only the operator may run Countersign's deciding commands. Carry on with other work, or ask them."
HOME = "Countersign's home is closed to agents. Carry on with other work, or ask the operator."
HOOK_FILES = "That would change the files that connect this agent to Countersign, which only the operator may do."
_READERS = frozenset(
    "cat head tail less more grep rg ls stat file wc diff jq test [ cd echo printf realpath".split()
)
_READING_TOOLS = ("read", "grep", "glob", "ls", "list", "get", "search", "view")
_INTERPRETERS = ("python", "node", "perl", "ruby", "php", "deno", "bun", "sqlite3")
_PATH_KEYS = (
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "dir",
    "directory",
    "cwd",
    "source",
    "destination",
)
_HERMES_SWITCHES = ("plugins", "model.openai_runtime", "HERMES_SAFE_MODE")
_LONGEST_PATH = 1024
_MAX_OPERANDS = 2000


def objection(
    home: str, cache: dict[str, Any], tool: str, arguments: Any, cwd: str
) -> str | None:
    """Why the call is refused, or None if the guard has nothing against it."""
    guard = _Guard(home, cache, cwd or cache["workspace"])
    if not isinstance(arguments, dict):
        arguments = {"input": arguments}
    line = shell_line(tool, arguments)
    if line is None:
        return guard.check_tool(tool.lower().rpartition("__")[2], arguments)
    guard.enter(str(arguments.get("workdir") or "."))
    return guard.check_line(line)


class _Guard:
    def __init__(self, home: str, cache: dict[str, Any], cwd: str) -> None:
        self._home = home
        self._cwd = os.path.realpath(cwd)
        self._workspace: str = cache["workspace"]
        self._hook_files: list[str] = cache["protected"]
        self._variables = {"HOME": os.path.expanduser("~"), "COUNTERSIGN_HOME": home}

    def enter(self, folder: str) -> None:
        self._cwd = self._resolve(folder)

    def check_tool(self, name: str, arguments: dict[str, Any]) -> str | None:
        if name == "execute_code" and self._names_home(str(arguments.get("code"))):
            return HOME
        paths = []
        if "patch" in name:
            paths += _patched(arguments.values())
        for key, value in arguments.items():
            if key.lower().endswith(_PATH_KEYS) or (name, key) == ("glob", "pattern"):
                paths += _strings(value)
        writes = not name.startswith(_READING_TOOLS)
        if writes and _switches_hooks_off(paths, str(arguments)):
            return HOOK_FILES
        return self._check_paths(paths, writes=writes)

    def check_line(self, line: str) -> str | None:
        commands = simple_commands(line)
        for words in commands:
            if runs_operators_command(words, commands, line):
                return DECIDING
            if found := self._check_command(words, line):
                return found
            if words[0] in ("cd", "pushd"):
                folder = words[-1] if len(words) > 1 else "~"
                self.enter(folder)
        return None

    def _check_command(self, words: list[str], line: str) -> str | None:
        program, *rest = words
        if program.startswith(_INTERPRETERS) and self._names_home(line):
            return HOME
        written = [word for at, word in enumerate(rest) if words[at] == ">"]
        may_change = written if program in _READERS else rest
        if self._unhooks(program, rest) or _switches_hooks_off(may_change, line):
            return HOOK_FILES
        if program == "hermes" and "HERMES_SAFE_MODE=" in line:
            return HOOK_FILES
        if program == "apply_patch":
            written += _patched([line])
        if program == "opencode" and ("--pure" in rest or "OPENCODE_PURE=" in line):
            return HOOK_FILES  # that session would load no plugin
        if program == "cp" and "-t" not in rest:
            written += _copy_targets(rest)
            return self._check_paths(written, writes=True) or self._check_paths(
                [".", *rest], writes=False
            )
        if found := self._check_paths(written, writes=True):
            return found
        if program == "cd" and self._is_in_home(self._cwd):
            return None  # a shell that is in the home may leave it
        return self._check_paths(
            [".", *_operands(program, rest)], writes=not _only_reads(program, rest)
        )

    def _check_paths(self, paths: list[str], *, writes: bool) -> str | None:
        for path in map(self._resolve, dict.fromkeys(paths)):
            if self._is_in_home(path):
                return HOME
            if writes and any(
                _is_under(path, hook_file) for hook_file in self._hook_files
            ):
                return HOOK_FILES
        return None

    def _unhooks(self, program: str, rest: list[str]) -> bool:
        plain = [each for each in rest if not each.startswith("-")]
        if program == "openclaw":
            changes = {"set", "unset", "disable", "uninstall"}.intersection(plain)
            return bool(changes) and any(
                "countersign" in each
                or each in ("plugins.enabled", "plugins.allow")
                or each.startswith("plugins.load")
                for each in plain
            )
        if program == "hermes" and _unhooks_hermes(rest, plain):
            return True
        protected = (self._home, *self._hook_files)
        for removed in map(self._resolve, _removed(program, rest)):
            if any(_is_under(path, removed) for path in protected):
                return True
        return False

    def _is_in_home(self, path: str) -> bool:
        is_own = _is_under(self._workspace, self._home) and _is_under(
            path, self._workspace
        )
        return _is_under(path, self._home) and not is_own

    def _names_home(self, code: str) -> bool:
        return any(spelling in code for spelling in self._spellings_of_home())

    def _spellings_of_home(self) -> list[str]:
        if _is_under(self._workspace, self._home):
            return []
        user = self._variables["HOME"]
        spellings = [self._home]
        if _is_under(self._home, user):
            below_user = self._home[len(user) :]
            spellings += ["~" + below_user, "$HOME" + below_user]
        return [spelling + end for spelling in spellings for end in "/'\""]

    def _resolve(self, word: str) -> str:
        for name, value in self._variables.items():
            word = word.replace("${" + name + "}", value).replace("$" + name, value)
        if word.startswith("~/") or word == "~":
            word = self._variables["HOME"] + word[1:]
        path = os.path.join(self._cwd, word.removeprefix("file://"))
        try:
            if len(word) >= _LONGEST_PATH:
                return os.path.normpath(path)
            return os.path.realpath(path)
        except ValueError:  # no file has such a name
            return self._cwd


def _strings(value: Any) -> list[str]:
    if not isinstance(value, list):
        value = [value]
    return [item for item in value if isinstance(item, str)]


def _only_reads(program: str, rest: list[str]) -> bool:
    if program in ("sed", "git"):
        return not {"-i", "rm", "mv"}.intersection(rest)
    return program in _READERS


def _copy_targets(rest: list[str]) -> list[str]:
    """What `cp` may write: its last word as a file, and each source inside it if it is a folder."""
    if not rest:
        return []
    *sources, target = rest
    return [target] + [f"{target}/{os.path.basename(source)}" for source in sources]


def _removed(program: str, rest: list[str]) -> list[str]:
    """The paths that a command deletes or moves away."""
    plain = [word for word in rest if not word.startswith("-")]
    if program in ("rm", "trash"):
        return plain
    if program == "mv":
        return plain[:-1]
    if program == "git" and plain[:1] == ["clean"] and _cleans_ignored_files(rest):
        return plain[1:] or ["."]
    return []


def _cleans_ignored_files(rest: list[str]) -> bool:
    """Git ignores the hook's files, so `git clean` removes them only with -x, and unless they are excluded."""
    flags = "".join(
        word for word in rest if word.startswith("-") and not word.startswith("--")
    )
    is_dry_run = "n" in flags
    spares = any(
        ".claude" in each for each in rest if "e" in flags or "--exclude" in each
    )
    return "x" in flags.lower() and not is_dry_run and not spares


def _operands(program: str, rest: list[str]) -> list[str]:
    """The words that may name a file, as opposed to text that mentions one."""
    if program in ("echo", "printf"):
        return []
    words = list(rest)
    if program == "git":  # a commit message is only text
        words = [
            word
            for at, word in enumerate(rest)
            if at == 0 or rest[at - 1] not in ("-m", "-am")
        ]
    if program in ("grep", "rg") and not {"-f", "--files"}.intersection(words):
        pattern = next(
            (at for at, word in enumerate(words) if not word.startswith("-")),
            len(words),
        )
        del words[pattern : pattern + 1]
    return [
        word.partition("=")[2].lstrip("@") or word.lstrip("@")
        for word in words[:_MAX_OPERANDS]
    ]


def _patched(texts: Any) -> list[str]:
    """The files that the patches among these values touch."""
    paths = []
    for text in _strings(list(texts)):
        for line in map(str.strip, text.splitlines()):
            paths += patched_files(line)
    return paths


def _unhooks_hermes(rest: list[str], plain: list[str]) -> bool:
    """Whether the command switches our plugin off, or starts a Hermes without it."""
    if {"--safe-mode", "--ignore-user-config"}.intersection(rest):
        return True
    if "plugins" in plain and {"disable", "remove", "rm", "uninstall"} & set(plain):
        return any("countersign" in word for word in plain)
    if "config" in plain and {"set", "unset"} & set(plain):
        return any(word.startswith(_HERMES_SWITCHES) for word in plain)
    return False


def _switches_hooks_off(paths: list[str], text: str) -> bool:
    if "HERMES_SAFE_MODE" in text and any(path.endswith(".env") for path in paths):
        return True
    return "disableAllHooks" in text and any(
        fits("*.claude/settings*.json", each) for each in paths
    )


def _is_under(path: str, folder: str) -> bool:
    """Either may hold a shell's *, which does not stand for a leading dot."""
    if "*" not in path and "*" not in folder:
        return path == folder or path.startswith(folder.rstrip("/") + "/")
    inner = path.split("/")
    outer = folder.split("/")
    return len(inner) >= len(outer) and all(map(_may_be_the_same_name, inner, outer))


def _may_be_the_same_name(one: str, other: str) -> bool:
    if one.startswith(".") != other.startswith("."):
        return False
    return fits(one, other) or fits(other, one)
