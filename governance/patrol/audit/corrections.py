"""Finds corrections that the operator repeated. With no model, only clear ones count."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from governance.config.fleet import Agent
from governance.hosts.protocol import Source, Unreadable
from governance.hosts.scan import Scan, find_rewound
from governance.learning import (
    grouping,
    literal_rules,
    occasions,
    remarks,
    routine_messages,
    rule_similarity,
)
from governance.learning.entries import CONTEXT_CHARS, operator_entry
from governance.learning.grouping import Group
from governance.learning.passages import Entry
from governance.learning.remarks import Remark
from governance.patrol.audit.notes import Statement
from governance.patrol.checks import Problem
from governance.text.normalise import clip, fingerprint, plural, words
from governance.text.topic import overlap

REPEATED = "repeated_correction"
MAX_REMARKS = 3000
# a longer one is a brief, and its rules are repeated on purpose
_LONGEST_PROMPT_CHARS = 1500
_SESSIONS_OF_A_HABIT = 3
_WRITTEN_DOWN = 0.7  # of a correction's subject
_AGAINST = frozenset(
    "not no never don't dont stop avoid without instead rather".split()
)
_LEAD_IN = (
    r"(?:^|[,:;!] ?|\b(?:and|but|also|so|then|please|pls|ok|okay|no|just|first|now) )"
)
# Complaints about the agent's conduct. A bare "again", "wrong" or "actually" is left
# out, since it is as often about a bug.
_COMPLAINT = re.compile(
    rf"""(?ix) \b(?:i(?:'ve|\ have)?\ (?:already\ |just\ )?(?:told|asked)\ you
          | i\ (?:already\ )?said | how\ many\ times
          | why\ (?:did|do|are|have|would)(?:n'?t)?\ you(?!\ (?:choose|chose|pick|decide|think|mean|say))
          | (?:didn'?t|don'?t)\ (?:we|i)\ (?:say|agree|tell|have)
          | you(?:'re|\ are|'ve|\ have)?\ (?:forgot\w*|keep|kept|still|never|didn'?t|did\ not|not|haven'?t
              |missed|ignored|should(?:n'?t|\ not|\ have)?|must|supposed)
          | keep\ in\ mind | remember\ (?:to|that|we) | (?:make\ sure|ensure)\ (?:you|to)
          | we\ (?:must|should)(?:\ not|n'?t|\ never|\ always) )\b
      | ^again[,:] | ^no,\ (?:use|run|put|in)\b | ^no\ (?!no\b)\w+s\b | ^you\ .*\bagain\b
      | (?-x:{_LEAD_IN})(?:don'?t|do\ not|never|always|stop\ \w+ing|avoid)\ (?!think|know|see|understand|worry|mind)
      | ^(?:please\ )?use\ (?:.*\b(?:not|instead)\b|(?!th(?:e|is|at)\b).{{1,40}}$)
      | \btoo\ (?:verbose|wordy|chatty|formal)\b
      | 不要|別再|别再|不是.*[嗎吗]|應該要|应该要|記得|记得|ないで|忘れ"""
)
_VERBS = (
    "add answer ask bump check clean cleanup create delete document format follow keep log look mark move note "
    "plan put read record remove reply respond review run save search sort test update use verify write"
).split()
_REQUEST = re.compile(
    rf"(?i)(?:{_LEAD_IN}|\b(?:can|could) you (?:also )?|\b(?:free|need|forget) to |\bwe should |\bafterwards )"
    rf"(?:{'|'.join(_VERBS)}) "
)
# Words that say when to do something. They mark a habit, not a one-off task.
_SAYS_WHEN = re.compile(
    r"(?i)\b(?:also|too|as well|first|before|after(?:wards)?|when|once|then|every|each|last|accordingly)\b"
)


@dataclass(frozen=True, slots=True)
class Repeat(Problem):
    said: Sequence[Remark] = ()  # one for each occasion


@dataclass(frozen=True, slots=True)
class _Asked:
    remark: Remark
    message: str  # the fingerprint of the whole message
    is_correction: bool


def repeated(
    name: str, agent: Agent, sources: Sequence[Source], written: list[Statement]
) -> Iterator[Repeat]:
    """`sources` are newest first. Grouping is by words: the audit downloads no model."""
    requests = islice(_asked_for(name, agent, sources), MAX_REMARKS)
    asked = {request.remark: request for request in requests}

    def is_correction(remark: Remark) -> bool:
        return asked[remark].is_correction

    def rank(group: Group) -> tuple[bool, int]:
        return any(map(is_correction, group.members)), len(group.occasions)

    index = grouping.Index(list(asked), objects=is_correction)
    groups = [_without_strays(group) for group in grouping.find(list(asked), index)]
    reported: set[str] = set()
    subjects: list[set[str]] = []
    for group in sorted(groups, key=rank, reverse=True):
        said = group.occasions
        already_reported = sum(remark.turn_key in reported for remark in said)
        if 2 * already_reported > len(said) and not is_correction(group.centre):
            continue
        subject = _shared_subject(said)
        if not subject or subject in subjects:
            continue
        if _is_clear_repeat([asked[remark] for remark in said]):
            subjects.append(subject)
            reported.update(remark.turn_key for remark in said)
            yield _finding(group, written)


def _asked_for(name: str, agent: Agent, sources: Sequence[Source]) -> Iterator[_Asked]:
    seen: set[str] = set()  # a fork copies its parent's turns
    for source in sources:
        messages, taken_back = _messages(source, agent)
        seen |= taken_back
        for entry in messages:
            if entry.key in seen:
                continue
            seen.add(entry.key)
            rules = [quote for _, quote in literal_rules.rules_in(entry)]
            for remark in remarks.of_entry(
                entry, name, source.session_id, entry.at or 0
            ):
                text = remark.text.replace("’", "'")
                states_a_rule = any(rule in remark.text for rule in rules)
                is_correction = states_a_rule or bool(_COMPLAINT.search(text))
                if is_correction or _REQUEST.search(text):
                    yield _Asked(remark, fingerprint(entry.text), is_correction)


def _messages(source: Source, agent: Agent) -> tuple[list[Entry], set[str]]:
    """The operator's messages, and the keys of those that they took back, here or in an earlier source."""
    messages = []
    taken_back = set()
    last_words = ""
    with suppress(Unreadable):
        scan = Scan.start(source, agent)
        for turn in scan.turns():
            if turn.speaker == "agent":
                last_words = turn.text[-CONTEXT_CHARS:]
            elif turn.speaker == "operator" and len(turn.text) <= _LONGEST_PROMPT_CHARS:
                entry = operator_entry(turn, source.session_id)
                entry.history_key = occasions.history_key(entry.text, last_words)
                if not literal_rules.is_a_prompt_or_minutes(entry.own_words):
                    messages.append(entry)
        if scan.reader.rewinds:
            taken_back = find_rewound(source, agent).keys_taken_back(source.session_id)
    return messages, taken_back


def _without_strays(group: Group) -> Group:
    """Drop the members that resemble the centre only in words that the rest lack."""
    shared = _shared_subject(group.occasions)

    def belongs(remark: Remark) -> bool:
        own = remarks.subject(remark.text)
        if _takes_the_other_side(remark.text, group.centre.text):
            return False
        if own <= shared and _COMPLAINT.search(remark.text):  # "again: no mocks"
            return True
        return len(own & shared) >= min(2, len(shared))

    members = list(filter(belongs, group.members))
    if group.centre in members or not members:
        return Group(group.centre, members)
    return Group(members[-1], members)


def _is_clear_repeat(said: Sequence[_Asked]) -> bool:
    """Whether a correction was repeated, or a habit asked for in several sessions."""
    sessions = len({asked.remark.session_id for asked in said})
    corrections = sum(asked.is_correction for asked in said)
    if corrections > 1 or (corrections == 1 and sessions > 1):
        return True
    if sessions < _SESSIONS_OF_A_HABIT:
        return False
    # The same message each time is a button or a routine step.
    is_varied = len({asked.message for asked in said}) > 1
    return is_varied and any(_SAYS_WHEN.search(asked.remark.text) for asked in said)


def _shared_subject(said: Sequence[Remark]) -> set[str]:
    """Return the stems that most remarks share, except routine ones like "commit"."""
    counts: Counter[str] = Counter()
    for remark in said:
        counts.update(remarks.subject(remark.text))
    shared = {stem for stem, count in counts.items() if 2 * count > len(said)}
    # "Don't commit" is a correction, although committing is a routine step.
    if any(_COMPLAINT.search(remark.text) for remark in said):
        return shared
    return shared - routine_messages.STEMS


def _finding(group: Group, written: Sequence[Statement]) -> Repeat:
    said = group.occasions
    shared = _shared_subject(said)

    def typicality(remark: Remark) -> float:
        return overlap(set(remarks.subject(remark.text)), shared)

    quote = clip(max(said, key=typicality).text, 120)
    sessions = {remark.session_id for remark in said}
    times = f"{len(said)} times in {plural(len(sessions), 'session')}"
    state = "and it is written down nowhere"
    if where := _where_written(said, written):
        state = f"although {where} says so"
    return Repeat(REPEATED, "transcripts", f"“{quote}”: {times}, {state}", said)


def _where_written(said: Sequence[Remark], written: Sequence[Statement]) -> str | None:
    for statement in written:
        if any(_says_so(statement.text, remark.text) for remark in said):
            return statement.where
    return None


def _says_so(line: str, correction: str) -> bool:
    """Whether the line covers the correction. It may also say more."""
    wanted = remarks.subject(correction)
    shared = wanted & remarks.subject(line)
    if len(shared) < max(2, _WRITTEN_DOWN * len(wanted)):
        return False
    if rule_similarity.plainly_reverses(line, correction):
        return False
    if _AGAINST.isdisjoint(words(line)) != _AGAINST.isdisjoint(words(correction)):
        return False
    return not _takes_the_other_side(line, correction)


def _takes_the_other_side(one: str, other: str) -> bool:
    """Whether they disagree, like "pnpm, never npm" and "don't use pnpm, use npm"."""
    wanted, shunned = _sides(one)
    others_wanted, others_shunned = _sides(other)
    return bool(wanted & others_shunned and shunned & others_wanted)


def _sides(text: str) -> tuple[set[str], set[str]]:
    """The stems that stand before any negation in their clause, and those that stand after one."""
    wanted: set[str] = set()
    shunned: set[str] = set()
    for clause in re.split(r"[,;:]", text):
        side = wanted
        for word in words(clause):
            if word in _AGAINST:
                side = shunned
            side.update(remarks.subject(word))
    return wanted - shunned, shunned - wanted
