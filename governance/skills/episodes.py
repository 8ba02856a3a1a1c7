"""A session as pieces of work: a request, the tools that it took, and what went wrong on the way."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from governance.learning import cues
from governance.learning.entries import context_entry, operator_entry
from governance.learning.passages import Entry
from governance.runtimes.turns import Turn
from governance.text.normalise import clip, fold, words
from governance.text.topic import topic

FEWEST_STEPS = 2
_MOST_STEPS, _MOST_NOTED = 60, 4
_BOOKKEEPING = re.compile(r"(?i)todo|update_plan|^task(?:create|update|list)|tool_?search")
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]{1,20}")
_PRELUDE = re.compile(r"^(?:\s*(?:cd \S+|export \S+|source \S+)\s*(?:&&|;))*\s*(?:\w+=\S*\s+|sudo\s+)*")
_OPENS_WITH_A_CORRECTION = re.compile(
    r"(?i)\W*(?:no|nope|wait|stop|wrong|not|don'?t|do not|never|always|actually|you|that)\b"
)


@dataclass(slots=True)
class Episode:
    session_id: str
    request: Entry
    steps: list[str] = field(default_factory=list)
    calls: list[Turn] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    corrections: list[str] = field(default_factory=list)
    used_a_skill: bool = False

    @property
    def asked(self) -> str:
        return clip(fold(self.request.own_words), 600)

    @property
    def topic(self) -> set[str]:
        return topic(self.asked)


def of_session(session_id: str, turns: Iterable[Turn]) -> Iterator[Episode]:
    """Only what the operator asked for. A stranger's request makes no skill."""
    episode: Episode | None = None
    for turn in turns:
        if turn.speaker == "operator" and episode and _continues(episode, turn):
            _note_words(episode, turn)
        elif turn.speaker in ("operator", "stranger"):
            yield from _if_substantial(episode)
            episode = Episode(session_id, operator_entry(turn, session_id)) if turn.speaker == "operator" else None
        elif episode and (turn.act == "call" or (turn.speaker == "tool" and not turn.call_id)):
            _note_step(episode, turn)
        if episode and turn.act == "failed" and len(episode.failures) < _MOST_NOTED:
            _note_failure(episode, turn)
    yield from _if_substantial(episode)


def _continues(episode: Episode, turn: Turn) -> bool:
    text = turn.text[:2000]
    is_correction = _OPENS_WITH_A_CORRECTION.match(text) or any(cues.standing_instructions(text))
    is_short_objection = cues.weight(text) >= cues.CORRECTING and not topic(text) >= episode.topic
    return bool(episode.steps) and bool(
        cues.weight(text) == 0 or is_correction or (is_short_objection and len(text) < 200)
    )


def _note_words(episode: Episode, turn: Turn) -> None:
    if cues.weight(turn.text[:2000]) and len(episode.corrections) < _MOST_NOTED:
        said = clip(fold(operator_entry(turn, episode.session_id).own_words), 300)
        episode.corrections += [said] if said else []


def _note_step(episode: Episode, turn: Turn) -> None:
    episode.used_a_skill |= turn.tool == "Skill" or (turn.act == "call" and "SKILL.md" in turn.text[:500])
    if _BOOKKEEPING.search(turn.tool) or len(episode.steps) >= _MOST_STEPS:
        return
    if (step := _step(turn)) and episode.steps[-1:] != [step]:
        episode.steps.append(step)
        episode.calls.append(
            Turn(turn.key, turn.speaker, turn.text[:3000], turn.time, turn.act, turn.call_id, turn.tool)
        )


def _note_failure(episode: Episode, turn: Turn) -> None:
    call = next((each for each in reversed(episode.calls) if each.call_id == turn.call_id), turn)
    made = context_entry("call", call, episode.session_id)
    if not made.fetched:  # an error from outside is a stranger's text
        episode.failures.append(fold(context_entry("failure", turn, episode.session_id, made).text))


def _step(turn: Turn) -> str:
    """What was done, without what it was done to."""
    if turn.act != "call":  # a generic transcript has only results
        return clip(fold(turn.tool), 60) or next((word for word in words(turn.text[:100]) if word.isalpha()), "")
    try:
        arguments = json.loads(turn.text)
        command = arguments.get("command") or arguments.get("cmd")
    except (ValueError, RecursionError, AttributeError):
        command = None
    command = command[-1] if isinstance(command, list) and "-lc" in command else command
    line = " ".join(map(str, command)) if isinstance(command, list) else command
    if not isinstance(line, str) or not (parts := _PRELUDE.sub("", line[:500]).split()):
        return clip(fold(turn.tool), 60)
    program = os.path.basename(parts[0])[:40]
    script = os.path.basename(parts[1])[:40] if parts[1:] and re.search(r"\.(?:py|sh|js|ts|rb)$", parts[1]) else ""
    return " ".join(filter(None, (program, script or next((p for p in parts[1:2] if _SUBCOMMAND.fullmatch(p)), ""))))


def _if_substantial(episode: Episode | None) -> Iterator[Episode]:
    if episode and len(set(episode.steps)) >= FEWEST_STEPS and len(episode.topic) >= 2:
        yield episode
