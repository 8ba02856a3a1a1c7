"""A tool turn as steps: what was done, without what it was done to."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby

from governance.runtimes.turns import Turn
from governance.text.normalise import clip, fold

_LINE_CHARS, _STEP_CHARS = 1000, 60
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]{1,20}")
_SCRIPT = re.compile(r"\.(?:py|sh|js|ts|rb)$")
_LAUNCHER = re.compile(
    r"(?:(?:\w+=\S*|sudo|time|env|do|then|else|timeout \d\S*|npx|uvx|(?:uv|poetry|pipenv) run|bundle exec"
    r"|python3? -m) )*"
)
_PLUMBING = frozenset("cd export source set echo printf true sleep for while if fi done test [ [[ { } exit".split())
# Nearly any task looks around and edits files, and nearly any change to code is tested and committed.
_ORDINARY = frozenset(
    "read edit multiedit write grep glob ls cat rg sed find apply_patch agent task read_file write_file edit_file "
    "head tail wc nl sort uniq cut awk tee jq pwd mkdir".split()
)
_ROUTINE = re.compile(r"git\b|.*(?:test|lint|search|fetch)|(?:ruff|mypy|tsc|python3?|node|bash|sh)$|ruff ")
_SHELLS = r"bash|sh|shell|exec|exec_command|terminal|run_command"
_A_COMMAND = re.compile(
    rf"(?i)\W*(?:{_SHELLS}|run|ran|running)\b[\]:(\s]+|\s*\$ |(?=(?:git|gh|npm|uv|docker|kubectl|python3?|curl) )"
)
_A_NAME = re.compile(r"(?i)[\W\d]*(?:(?:tool|call(?:ed|ing)?|used|using)\b\W*)*([^\W\d][\w.-]*\w)")


def of_turn(turn: Turn) -> list[str]:
    text = turn.text[: 20 * _LINE_CHARS]
    arguments = _arguments(turn.text)
    command = arguments.get("command") or arguments.get("cmd")
    if isinstance(command, list):
        command = command[-1] if "-lc" in command or "-c" in command[:2] else shlex.join(map(str, command))
    name = turn.tool
    if turn.act != "call":  # a generic transcript has one turn for a call and its result, in any form
        is_shell = not name or re.fullmatch(_SHELLS, name.lower())
        if not command and is_shell and (lead := _A_COMMAND.match(text)):
            command = text[lead.end() :].partition("\n")[0]
        named = _A_NAME.match(text[:100])
        name = name or str(arguments.get("name") or arguments.get("tool") or (named[1].lower() if named else ""))
    found = _of_command(command) if isinstance(command, str) else [name]
    return [clip(fold(each), _STEP_CHARS) for each in found if each]


@lru_cache(maxsize=5000)
def is_ordinary(step: str) -> bool:
    return step.lower().partition(" ")[0] in _ORDINARY


def telling(steps: list[str]) -> list[str]:
    """Those that set one kind of work apart from another, each once."""
    return [each for each in dict.fromkeys(steps) if not is_ordinary(each) and not _ROUTINE.match(each.lower())]


def _arguments(text: str) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    return {}


def _of_command(line: str) -> Iterator[str]:
    """Each program of `a && b | c`: one host chains what another calls one by one."""
    line = line[:_LINE_CHARS].partition("<<")[0].replace("\\\n", " ")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters, tokens = " \t\r", True, "", []
    with suppress(ValueError):  # a quote that the cut left open
        for token in lexer:
            tokens.append(token)
    is_piped = False
    for is_joint, run in groupby(tokens, lambda token: bool(token) and not token.strip(";&|\n")):
        written = " ".join(run)
        parts = [] if is_joint else written[_LAUNCHER.match(written).end() :].split()  # type: ignore[union-attr]
        program = os.path.basename(parts[0]) if parts else ""
        if (
            re.fullmatch(r"\w[\w.+-]+", program)
            and program not in _PLUMBING
            and not (is_piped and is_ordinary(program))
        ):
            yield f"{program} {_what_it_runs(program, parts[1:])}".strip()
        is_piped = written == "|"


def _what_it_runs(program: str, rest: list[str]) -> str:
    if program in ("curl", "wget"):
        return host[1] if (host := re.search(r"://(?:[^/\s]*@)?([\w.-]+)", " ".join(rest))) else ""
    rest = rest[2:] if rest[:1] == ["-C"] else rest[1:] if rest[:1] == ["run"] and rest[1:] else rest
    if not rest or is_ordinary(program) or _SCRIPT.search(program):
        return ""
    return os.path.basename(rest[0]) if _SCRIPT.search(rest[0]) else rest[0] * bool(_SUBCOMMAND.fullmatch(rest[0]))
