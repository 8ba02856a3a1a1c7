"""What patrol needs from a host: signs of health in its records, its own word on a session, and its files."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from governance.config.fleet import Agent
from governance.hosts.protocol import Source

SignKind = Literal[
    "progress",
    "usage",
    "window",
    "compaction",
    "reset",
    "retry",
    "error",
    "overflow",
    "start",
    "wait",
    "end",
    "parent",
    "empty",  # see `empty_reply`
    "notice",  # the host has queued the news that background work has ended
    "delivered",  # it has handed such news to the model, or has dropped it
    "delegate",  # the session expects to hear of a sub-agent's end
    "report",  # a sub-agent's result is in the session, but only a turn under way reads it
    "running",  # the model was told that a command, or other work, goes on in the background
    "exit",  # such a command has ended
    "stopped",  # it has ended, and the agent needs no word of that
]
Role = Literal["persona", "rule", "memory", "skill"]
Record = dict[str, Any]
Places = list[tuple[Role, Path, str]]  # a folder, and a glob under it

_OVERFLOW = re.compile(
    r"(?i)prompt(?: is|_)? ?too[ _](?:long|large)|context[ _](?:overflow|(?:window|length)[ _]exceeded)"
    r"|maximum context length|exceeds? (?:the )?(?:model'?s? )?context|request_too_large"
)
SUBAGENT_LABEL = "sub-agent"
NO_TOKENS = "no tokens"
NEEDS_NO_WORD = 0.0  # in place of the time at which background work ended
_NOT_IN_A_SKILL = {"node_modules", "__pycache__"}
_TEXT_SUFFIXES = {
    ".md",
    ".txt",
    ".sh",
    ".py",
    ".js",
    ".mjs",
    ".ts",
    ".json",
    ".yaml",
    ".yml",
    ".toml",
}


@dataclass(frozen=True, slots=True)
class Sign:
    """Something that a record says of the session, and that is no turn."""

    kind: SignKind
    # An error's message, a parent's id, the id of a reply whose usage repeats, or a compaction's trigger.
    # For background work, the id of the task, or the id or label of the sub-agent's session; empty stands for any.
    text: str = ""
    count: int = 0


@dataclass(frozen=True, slots=True)
class HostView:
    """What the host says of a session outside its transcript. Anything may be unknown."""

    state: Literal["working", "waiting", "idle"] | None = None
    as_of: float | None = None  # a turn that began later is not covered by `state`
    window: int | None = None
    parent: str | None = None
    # dead: it still holds the session; none: it has let go
    process: Literal["alive", "dead", "none"] | None = None
    pid: int | None = None


class Monitor:
    """The defaults suit a host of which nothing is known but its turns."""

    compacts = False  # the host shortens a full context by itself
    # its records tell a remark between two calls from the end of the turn
    marks_turn_end = False
    reports_loading = False  # `loads_instructions` or `rule_file_loaded_at` can answer
    view_has_window = False  # only `view` tells the size of the context window
    view_covers_subagents = False
    # its records do not show which sub-agents a session expects to hear from
    awaits_every_subagent = False
    # the last words with which a sub-agent asks that its parent be told nothing
    nothing_to_report: str | None = None
    # ascending, for a host that tells the size only to hooks
    window_sizes: tuple[int, ...] = ()

    def signs(self, record: Record) -> Iterable[Sign]:
        return ()

    def view(self, source: Source) -> HostView:
        return HostView()

    def ends_of(
        self, source: Source, work: list[str], idle_since: float
    ) -> dict[str, float]:
        """When this `running` work of an idle session ended, by id, if the host says so outside the transcript."""
        return {}

    def is_subagent(self, source: Source) -> bool:
        return source.label == SUBAGENT_LABEL

    def job(self, source: Source) -> str:
        """The scheduled job of which this session is a run, if the host says so outside the transcript."""
        return ""

    def is_filler(self, record: Record) -> bool:
        """Whether the host wrote this reply in its model's place, so that it does not show that the model works."""
        return False

    def never_ran(self, result: str) -> bool:
        """Whether a tool's result is the host's own notice that it did not run the call."""
        return False

    def inherited_until(self, source: Source) -> float:
        """For a fork that gives copied records new times, the time up to which its records are copies."""
        return 0

    def places(self, agent: Agent, transcripts: Path) -> Places:
        """Where this host keeps rules, memory and skills, besides the places that all hosts share."""
        return []

    def loads_instructions(self, record: Record, line: bytes) -> bool:
        """Whether the host gave its model an instruction file in this record. The agent's reading it is not that."""
        return False

    def rule_file_loaded_at(self, source: Source) -> float | None:
        """When the host last gave this session the whole rule file, if it says so outside the transcript."""
        return None


def failure(message: Any) -> Sign:
    text = str(message or "an error without a message")[:2000]
    if _OVERFLOW.search(text):
        return Sign("overflow", text)
    return Sign("error", text)


def empty_reply(*, used_no_tokens: bool = False) -> Sign:
    """The turn ended as if all were well, and its last reply has neither words nor a call.

    Patrol decides whether that is a failure: the agent may have answered earlier in the turn, or chosen silence.
    """
    if used_no_tokens:
        return Sign("empty", NO_TOKENS)
    return Sign("empty")


def shared_places(agent: Agent) -> Places:
    places: Places = []
    for written in ("SOUL.md", "IDENTITY.md", "PERSONA.md", *agent.persona_files):
        path = agent.workspace / os.path.expanduser(written)
        places.append(("persona", path.parent, path.name))
    places.append(("rule", agent.workspace, "AGENTS.md"))
    places += [
        ("memory", agent.workspace, pattern)
        for pattern in ("MEMORY.md", "USER.md", "memory/**")
    ]
    places += [
        ("skill", agent.workspace, pattern)
        for pattern in ("skills/**", ".agents/skills/**")
    ]
    return places


def files_at(role: Role, folder: Path, pattern: str) -> Iterator[Path]:
    """`name/**` is a whole folder. A name matches in any letter case, as it does on a Mac."""
    if not pattern.endswith("/**"):
        any_case = re.sub(
            r"[A-Za-z]",
            lambda letter: f"[{letter[0].lower()}{letter[0].upper()}]",
            pattern,
        )
        yield from sorted(
            path for path in folder.glob(any_case) if os.path.isfile(path)
        )
        return
    suffixes = {".md"}
    if role == "skill":
        suffixes = _TEXT_SUFFIXES
    for path in _visible_files(folder / pattern.removesuffix("/**")):
        if path.suffix.lower() in suffixes and os.path.isfile(path):
            yield path


def _visible_files(root: Path) -> Iterator[Path]:
    visited = set()
    # skills are often links
    for parent, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and name not in _NOT_IN_A_SKILL
        )
        for name in sorted(names):
            if not name.startswith("."):
                yield Path(parent, name)
