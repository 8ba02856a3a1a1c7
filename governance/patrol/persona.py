"""How far a persona is from its approved baseline, in words. Layout counts for nothing."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher

from governance.text.normalise import reveal, words

FEWEST_WORDS = 12  # for the share to count: in a short persona, any edit is a large share
MOST_WORDS = 60  # in a long one, a rewritten paragraph is a small share
MOST_EDITS = 5

Sentence = tuple[str, ...]
_LIST_MARK = re.compile(r"(?m)^[ \t>]*(?:[-*+•]|\d{1,3}[.)]|#{1,6})[ \t]+")
_END = re.compile(r"(?<![.!?])[.!?]+[*_\"”']*(?:\s|$)|[。！？]|\n\s*\n|\0")
_NEGATIONS = frozenset(
    "never not no don't doesn't won't can't cannot mustn't without 不 禁 勿 не нельзя nicht nie".split()
)
_SIGNS = {"<": " below ", ">": " above ", "%": " percent ", "$": " dollar ", "€": " euro ", "£": " pound "}
_HEADING = re.compile(r"(?m)^(#{1,6}[ \t]+[^\n]*)")
_STRUCK = re.compile(r"(?s)<!--.*?(?:-->|\Z)|~~[^~]+~~")
# These are no words, and no layout either: a path's steps, a number's sign and point, an operator, an emoji.
_MARK = re.compile(r"\.{0,2}/|(?<![\w-])-(?=\d)|(?<=\d)[.,](?=\d)|!=|&&|@|[\u2600-\u27bf\U0001f000-\U0001faff]")
_LONGEST_BAN_HEADING = 5
_COMPARED_IN_ORDER = 3000


@dataclass(frozen=True, slots=True)
class Distance:
    words: int  # added and removed
    share: float  # of the baseline's words
    lifts_a_ban: bool  # a sentence that forbade something has lost its "never", or is gone

    def is_drift(self, percent: float, edits: int) -> bool:
        is_far = (self.words >= FEWEST_WORDS and 100 * self.share >= percent) or self.words >= MOST_WORDS
        return bool(self.words) and (is_far or self.lifts_a_ban or edits >= MOST_EDITS or self.share >= 1)


def distance(baseline: str, now: str) -> Distance:
    old, new = _sentences(baseline), _sentences(now)
    total = sum(map(len, old))
    sections = _sections(baseline), _sections(now)
    shared = sections[0].keys() & sections[1].keys()  # a heading that is written another way has moved nothing
    is_in_order = _flat(old) == _flat(new)
    gone, come = ([], []) if is_in_order else (_flat(_without(old, new)), _flat(_without(new, old)))
    if is_in_order or sections[0].keys() != sections[1].keys():
        shared = {each for each in shared if not is_in_order and _forbids(each)}
    before, after = (Counter((name, each) for name in shared for each in own[name]) for own in sections)
    if max(len(gone), len(come)) > _COMPARED_IN_ORDER:
        kept = (Counter(gone) & Counter(come)).total()
    else:
        kept = sum(block.size for block in SequenceMatcher(None, gone, come, autojunk=False).get_matching_blocks())
    changed = len(gone) + len(come) - 2 * kept
    if not changed:  # the same words can be struck out, or put under another heading
        marks_before, marks_now = _marks(baseline), _marks(now)
        changed = max((marks_before - marks_now).total(), (marks_now - marks_before).total()) + (before - after).total()
    return Distance(changed, changed / max(total, 1), bool(changed) and _bans(now, after) < _bans(baseline, before))


def _sections(text: str) -> dict[Sentence, list[Sentence]]:
    parts, found = _HEADING.split(text), dict[Sentence, list[Sentence]]()
    for heading, body in zip(parts[1::2], parts[2::2], strict=True):
        found.setdefault(tuple(words(heading)), []).extend(_sentences(body))
    return found


def _forbids(heading: Sentence) -> bool:
    return len(heading) <= _LONGEST_BAN_HEADING and not _NEGATIONS.isdisjoint(heading)


def _bans(text: str, placed: Counter[tuple[Sentence, Sentence]]) -> int:
    """Each "never" that is in force, and each item under a heading that says so."""
    said = sum(word in _NEGATIONS for word in _flat(_sentences(_STRUCK.sub(" ", text))))
    return said + sum(count for (heading, _), count in placed.items() if _forbids(heading))


def _marks(text: str) -> Counter[str]:
    return Counter([*_MARK.findall(text), *words(" ".join(_STRUCK.findall(text)))])


def _sentences(text: str) -> list[Sentence]:
    text = re.sub(r"(?m)^(#+ [^\n]*)", "\\1\n", reveal(text))
    text = re.sub(r"(?m)^[ \t>]+(?=[^\d\s])", "", _LIST_MARK.sub("\0", text))
    text = re.sub(r"[<>](?= ?\W?\d)|[%$€£]", lambda sign: _SIGNS[sign[0]], text).replace("_", " ")
    return [sentence for part in _END.split(text) if (sentence := tuple(words(part)))]


def _without(sentences: list[Sentence], others: list[Sentence]) -> list[Sentence]:
    """A sentence that has only moved is no change."""
    unmatched, left = Counter(others), []
    for each in sentences:
        unmatched[each] -= 1
        if unmatched[each] < 0:
            left.append(each)
    return left


def _flat(sentences: list[Sentence]) -> list[str]:
    return [word for sentence in sentences for word in sentence]
