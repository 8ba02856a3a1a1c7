"""A session as pieces of work: a request, the tools that it took, and what went wrong on the way."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from governance.hosts.turns import Turn
from governance.learning import cues
from governance.learning.entries import context_entry, is_check_refusal, operator_entry
from governance.learning.passages import Entry
from governance.skills import roles, steps
from governance.skills.steps import Step
from governance.text.normalise import clip, fold
from governance.text.topic import topic

FEWEST_STEPS = 2
_MOST_STEPS = 60
_MOST_NOTED = 4
_BOOKKEEPING = re.compile(
    r"(?i)todo|update_plan|^task(?:create|update|list)|tool_?search"
)
_OPENS_WITH_A_CORRECTION = re.compile(
    r"(?i)\W*(?:no|nope|wait|stop|wrong|not|don'?t|do not|never|always|actually|you|that)\b"
)
_PRAISE = re.compile(
    r"(?i)\W*(?:(?:that|this|it)(?:['’]s| is| was| looks)? (?:\w+ly |very )?"
    r"(?:great|good|perfect|fine|right|work(?:s|ed))"
    r"|you(?:['’]re| are)? (?:nailed|rock|the best|a star|right)|not bad|no (?:problem|worries|changes))\b"
    r"(?!.*\b(?:but|though|except|never|always|next time)\b)"
)
_ONCE_MORE = re.compile(r"(?i)\W*(?:please )?\w+ (?:it |that )?again(?:,? please)?\W*")
_AGAIN = re.compile(r"(?i)\bagain\b")  # which is how repeated work is asked for
_DOCUMENT = re.compile(
    r'(?i)(?:path": ?"|Add File: )([^"\\\n]{1,300}\.(?:md|txt|csv|tsv|tex|ics|eml))(?![\w.])'
)
_WORKING_NOTES = re.compile(
    r"(?i)(?<![a-z])(?:plan|spec|doc|memory|todo|readme|claude|agent|soul)s?(?![a-z])"
)
_HELD_AT_A_GATE = "Countersign · held as"


@dataclass(slots=True)
class Episode:
    session_id: str
    request: Entry
    steps: list[str] = field(default_factory=list)
    calls: list[Turn] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    corrections: list[str] = field(default_factory=list)
    used_a_skill: bool = False
    edited_files: bool = False
    wrote_a_document: bool = False
    # by call, until that call fails
    attempts: dict[str, list[Step]] = field(default_factory=dict)
    # for each step that worked, what it was given
    inputs: dict[str, set[str]] = field(default_factory=dict)

    @property
    def asked(self) -> str:
        return clip(fold(self.request.own_words), 600)

    @property
    def topic(self) -> set[str]:
        return topic(self.asked)


def of_session(session_id: str, turns: Iterable[Turn]) -> Iterator[Episode]:
    """Yields only what the operator asked for. A stranger's request makes no skill."""
    episode: Episode | None = None
    for turn in turns:
        if is_check_refusal(turn):  # the call did not run, and nothing went wrong
            if episode:
                episode.attempts.pop(turn.call_id, None)
            continue
        if turn.speaker == "operator" and episode and _continues(episode, turn):
            _note_words(episode, turn)
        elif turn.speaker in ("operator", "stranger"):
            yield from _if_substantial(episode)
            if turn.speaker == "operator":
                episode = Episode(session_id, operator_entry(turn, session_id))
            else:
                episode = None
        elif episode and _is_tool_use(turn):
            _note_step(episode, turn)
        if (
            episode
            and turn.act in ("failed", "refused")
            and _HELD_AT_A_GATE not in turn.text[:500]
        ):
            episode.attempts.pop(turn.call_id, None)
        if episode and turn.act == "failed" and len(episode.failures) < _MOST_NOTED:
            _note_failure(episode, turn)
    yield from _if_substantial(episode)


def _is_tool_use(turn: Turn) -> bool:
    """A call, or the one turn that a generic transcript has for a call and its result."""
    return turn.act == "call" or (turn.speaker == "tool" and not turn.call_id)


def _continues(episode: Episode, turn: Turn) -> bool:
    """Whether the operator's turn is about the work at hand, and not a new request."""
    if not episode.steps:
        return False
    text = turn.text[:2000]
    if _is_praise_or_retry(text):
        return True
    if _OPENS_WITH_A_CORRECTION.match(text) or any(cues.standing_instructions(text)):
        return True
    is_objection = cues.weight(_AGAIN.sub("", text)) >= cues.CORRECTING
    restates_request = topic(text) >= episode.topic
    return is_objection and not restates_request and len(text) < 200


def _is_praise_or_retry(text: str) -> bool:
    """Praise, or only "go on" or "try again": neither a correction nor new work."""
    if cues.weight(text) == 0:
        return True
    return len(text) < 60 and bool(_PRAISE.match(text) or _ONCE_MORE.fullmatch(text))


def _note_words(episode: Episode, turn: Turn) -> None:
    if (
        not _is_praise_or_retry(turn.text[:2000])
        and len(episode.corrections) < _MOST_NOTED
    ):
        said = clip(fold(operator_entry(turn, episode.session_id).own_words), 300)
        if said:
            episode.corrections.append(said)


def _note_step(episode: Episode, turn: Turn) -> None:
    reads_a_skill = turn.act == "call" and "SKILL.md" in turn.text[:500]
    if turn.tool.lower() in ("skill", "skill_view") or reads_a_skill:
        episode.used_a_skill = True
    if _BOOKKEEPING.search(turn.tool):
        return
    taken = steps.of_turn(turn)
    _note_effects(episode, turn, taken)
    before = len(episode.steps)
    for step in taken:
        if _has_room_for(episode, step.name):
            episode.steps.append(step.name)
    if len(episode.steps) > before:
        call = Turn(
            turn.key,
            turn.speaker,
            turn.text[:3000],
            turn.time,
            turn.act,
            turn.call_id,
            turn.tool,
        )
        episode.calls.append(call)


def _has_room_for(episode: Episode, step: str) -> bool:
    if len(episode.steps) < _MOST_STEPS:
        return not episode.steps or episode.steps[-1] != step
    # The outcome comes last, however long the way to it was.
    if len(episode.steps) >= 2 * _MOST_STEPS:
        return False
    return step not in episode.steps and not steps.is_ordinary(step)


def _note_effects(episode: Episode, turn: Turn, taken: list[Step]) -> None:
    for step in taken:
        program = roles.program_of(step.name)
        if (
            program in roles.WRITING_TOOLS or program == "apply_patch"
        ) and _writes_a_document(turn):
            episode.wrote_a_document = True
        elif program in roles.EDITING_TOOLS:
            episode.edited_files = True
    if turn.act == "call" and turn.call_id:
        episode.attempts[turn.call_id] = taken
    elif turn.act not in ("failed", "refused"):
        _note_inputs(episode, taken)


def _writes_a_document(turn: Turn) -> bool:
    """Whether it writes something like a report. Notes and code documentation are part of any task."""
    path = _DOCUMENT.search(turn.text)
    if path is None:
        return False
    folder_and_name = "/".join(path[1].split("/")[-2:])
    return not _WORKING_NOTES.search(folder_and_name)


def _note_inputs(episode: Episode, worked: list[Step]) -> None:
    for step in worked:
        episode.inputs.setdefault(step.name, set()).add(step.inputs)


def _note_failure(episode: Episode, turn: Turn) -> None:
    calls = [call for call in episode.calls if call.call_id == turn.call_id]
    if calls:
        call = calls[-1]
    else:
        call = turn
    call_entry = context_entry("call", call, episode.session_id)
    if not call_entry.fetched:  # an error from outside is a stranger's text
        failure = context_entry("failure", turn, episode.session_id, call_entry)
        episode.failures.append(fold(failure.text))


def _if_substantial(episode: Episode | None) -> Iterator[Episode]:
    if episode is None or len(set(episode.steps)) < FEWEST_STEPS:
        return
    for worked in episode.attempts.values():
        _note_inputs(episode, worked)
    episode.attempts.clear()
    # One word will do where a step says the rest: "Deploy".
    if steps.distinctive(episode.steps):
        fewest_words = 1
    else:
        fewest_words = 2
    if len(episode.topic) >= fewest_words:
        yield episode
