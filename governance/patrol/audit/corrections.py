"""Corrections that the operator has had to make more than once."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from governance.config.fleet import Agent
from governance.learning import cues, likeness
from governance.learning.entries import operator_entry
from governance.patrol.audit.notes import Statement
from governance.patrol.checks import Problem
from governance.runtimes.protocol import Source, Unreadable
from governance.runtimes.scan import Scan
from governance.text.normalise import clip, fingerprint, fold, plural, words
from governance.text.topic import overlap, topic

REPEATED = "repeated_correction"
MAX_CORRECTIONS = 600
_ALIKE, _SAME_SUBJECT = 0.7, 0.8
_AGAINST = frozenset("not no never don't dont stop avoid without instead rather".split())
_LONGEST_PROMPT_CHARS = 1500  # a longer one is a brief, and its rules are repeated on purpose


@dataclass(slots=True)
class _Correction:
    text: str
    turns: set[str] = field(default_factory=set)
    sessions: set[str] = field(default_factory=set)


def repeated(agent: Agent, sources: Sequence[Source], written: list[Statement]) -> Iterator[Problem]:
    """`sources` are newest first."""
    by_text: dict[str, _Correction] = {}
    for source in sources:
        with suppress(Unreadable):
            for turn in Scan.start(source, agent).turns():
                if turn.speaker != "operator" or len(turn.text) > _LONGEST_PROMPT_CHARS:
                    continue
                if not _may_correct(turn.text) or len(by_text) >= MAX_CORRECTIONS:
                    continue
                entry = operator_entry(turn, source.session_id)
                for text in _corrections_in(entry.own_words):
                    found = by_text.setdefault(fingerprint(text), _Correction(text))
                    if entry.key not in found.turns:  # a fork copies its parent's turns
                        found.turns.add(entry.key)
                        found.sessions.add(source.session_id)
    for each in sorted(_merged(list(by_text.values())), key=lambda each: -len(each.turns)):
        if len(each.turns) > 1:
            noted = next((line.where for line in written if _says_so(line.text, each.text)), None)
            times = f"{len(each.turns)} times in {plural(len(each.sessions), 'session')}"
            state = f"although {noted} says so" if noted else "and it is written down nowhere"
            yield Problem(REPEATED, "transcripts", f"“{clip(each.text, 120)}”: {times}, {state}")


def _may_correct(text: str) -> bool:
    return cues.weight(text) >= cues.CORRECTING or any(cues.standing_instructions(text))


def _corrections_in(text: str) -> list[str]:
    rules = [rule for rule, _ in cues.standing_instructions(text)]
    others = (each for each in cues.sentences(text) if cues.weight(each) >= cues.CORRECTING and not each.endswith("?"))
    # "No, that is wrong" and "try again" are said about anything.
    return [fold(each) for each in rules or [each for each in others if _has_a_subject(each)] if len(each) <= 300]


def _has_a_subject(sentence: str) -> bool:
    return len(set(words(sentence)) - cues.EMPTY_WORDS) >= 2


def _merged(corrections: list[_Correction]) -> list[_Correction]:
    groups: list[tuple[set[str], _Correction]] = []
    for each in corrections:
        own = set(words(each.text)) - cues.EMPTY_WORDS
        like = next(
            (other for its, other in groups if len(own & its) * 2 >= len(own) and _is_alike(other.text, each.text)),
            None,
        )
        if like:
            like.turns |= each.turns
            like.sessions |= each.sessions
        else:
            groups.append((own, each))
    return [each for _, each in groups]


def _is_alike(one: str, other: str) -> bool:
    subjects = [" ".join(word for word in words(each) if word not in cues.EMPTY_WORDS) for each in (one, other)]
    first, second = map(topic, subjects)
    is_reworded = len(first & second) >= 3 and overlap(first, second) >= _SAME_SUBJECT and _agree(one, other)
    return (is_reworded or likeness.similarity(*subjects) >= _ALIKE) and not likeness.plainly_reverses(one, other)


def _says_so(line: str, correction: str) -> bool:
    """A line may say more than the correction did. The order tells "pnpm, never npm" from its reverse."""
    wanted, rest = [word for word in words(correction) if word not in cues.EMPTY_WORDS], iter(words(line))
    is_within = len(wanted) >= 2 and all(word in rest for word in wanted) and _agree(line, correction)
    return is_within or _is_alike(line, correction)


def _agree(one: str, other: str) -> bool:
    return _AGAINST.isdisjoint(words(one)) == _AGAINST.isdisjoint(words(other))
