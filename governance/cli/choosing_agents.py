"""The question of `init` about which agents to govern: one list to tick."""

import re
from typing import TYPE_CHECKING

import typer

from governance.cli.terminal import show, warn
from governance.errors import CountersignError
from governance.text.paths import short_path

if TYPE_CHECKING:
    from governance.config.fleet import Agent

_AS_TICKED = ("", "y", "yes", "ok")
_NONE = ("n", "no", "none", "0")
_EXCEPT = re.compile(r"(?P<all>all\s+)?(?:but|except|not|without)\s+")
_RANGE = re.compile(r"(\d{1,4})[-–](\d{1,4})")


def show_list(found: "dict[str, Agent]", ticked: list[str]) -> None:
    width = max(map(len, found))
    for number, (name, agent) in enumerate(found.items(), 1):
        box = "[x]" if name in ticked else "[ ]"
        workspace = short_path(str(agent.workspace))
        show(f"  {box} {number:>2}  {name:<{width}}  {agent.runtime:<11}  {workspace}")


def ask(names: list[str], ticked: list[str]) -> list[str]:
    show(
        "Press Enter to take those that are ticked. Or type your own: “1 3-5”, “not 2”, “all” or “none”."
    )
    while True:
        answer = typer.prompt("Which agents", default="", show_default=False)
        try:
            return chosen_by(answer, names, ticked)
        except CountersignError as error:
            warn(str(error))


def chosen_by(answer: str, names: list[str], ticked: list[str]) -> list[str]:
    said = answer.strip(" \t.“”\"'").lower()
    if said in _AS_TICKED:
        return ticked
    if said == "all":
        return names
    if said in _NONE:
        return []
    leaving_out = _EXCEPT.match(said)
    if leaving_out:
        said = said[leaving_out.end() :]
        if leaving_out["all"]:
            ticked = names
    added: set[str] = set()
    dropped: set[str] = set()
    for word in _words(said):
        if leaving_out or word.startswith("-"):
            dropped.update(_named_by(word.removeprefix("-"), names))
        else:
            added.update(_named_by(word, names))
    chosen = (added or set(ticked)) - dropped
    return [name for name in names if name in chosen]


def _words(said: str) -> list[str]:
    with_whole_ranges = re.sub(r"(?<=\d)\s+[-–]\s+(?=\d)", "-", said)  # as in "2 - 4"
    words = re.findall(r"[^\s,;]+", with_whole_ranges)
    return [word for word in words if word != "and"]


def _named_by(word: str, names: list[str]) -> list[str]:
    first = last = 0
    if span := _RANGE.fullmatch(word):
        first = int(span[1])
        last = int(span[2])
    elif re.fullmatch(r"\d{1,4}", word):
        first = last = int(word)
    if 1 <= first <= last <= len(names):
        return names[first - 1 : last]
    if word in names:
        return [word]
    raise CountersignError(
        f"“{word[:40]}” is not in the list. Type names, or numbers from 1 to {len(names)}."
    )
