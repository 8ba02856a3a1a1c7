"""Whether two memories say the same or contradict. Judged by words: to an embedding, a negation is a near twin."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from governance.memory import terms, values
from governance.memory.records import Memory
from governance.text.normalise import UNSPACED_SCRIPTS, fingerprint, words

_FILLER = frozenset("a an the is are be do does please always now currently that of 的 了 之 在 请".split())
_NEGATIONS = frozenset(
    "not no never don't doesn't isn't aren't won't can't cannot shouldn't mustn't не нет никогда nicht kein keine nie "
    "pas jamais nunca 不 别 勿 没".split()
)
_LINKS = frozenset("on at in to for by with longer".split())  # they vary freely between wordings
_STATES = frozenset(map(terms.stem, "runs uses listens moved changed set has been became starts costs".split()))
_SIGNS = re.compile(r"[<>=≤≥$€£¥%]|(?<!\w)[-−](?=\d)|[?？]$")
_THE_LETTER_A = re.compile(r"(?<=\w )A\b")  # as in "plan A", and no article
_OPPOSITES = [
    {terms.stem(word) for word in pair.split("/")}
    for pair in """open/closed allowed/forbidden allowed/banned allowed/prohibited enabled/disabled on/off paid/unpaid
    true/false required/optional public/private active/inactive approved/rejected accepted/declined
    confirmed/cancelled included/excluded likes/dislikes available/unavailable""".split()
]
_UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}]")
_NAME = re.compile(r"(?<= )[A-ZÀ-ÞА-Я]\w+")
_MAX_DIFFERING_WORDS = 2


@dataclass(frozen=True, slots=True)
class Gist:
    words: tuple[str, ...]  # in order, each value as #
    values: tuple[str, ...]
    is_negative: bool
    denied: tuple[str, ...]  # the word after each negation: "not in sales but support" is not its mirror image


@lru_cache(maxsize=20_000)
def gist(text: str) -> Gist:
    found, rest = values.marked(text)
    said = [each for each in words(rest) if each not in _FILLER]
    telling = [each for each in said if each not in _LINKS]
    denied = tuple(terms.stem(after) for each, after in pairwise(telling) if each in _NEGATIONS)
    kept = tuple("#" if each == values.MARK else terms.stem(each) for each in said if each not in _NEGATIONS)
    signs = (*_SIGNS.findall(rest), *_THE_LETTER_A.findall(text))
    return Gist(kept, (*found, *signs), sum(each in _NEGATIONS for each in said) % 2 == 1, denied)


def are_duplicates(one: Memory, other: Memory) -> bool:
    if (one.domain, one.key) != (other.domain, other.key) or _are_about_their_headings(one, other):
        return False
    first, second = gist(one.text), gist(other.text)
    if fingerprint(one.text) == fingerprint(other.text):
        return True
    if first == second and len(first.words) > 2:
        return True
    same_but_links = _without_links(first) == _without_links(second) and len(first.words) != len(second.words)
    return (
        same_but_links
        and (first.values, first.denied) == (second.values, second.denied)
        and first.is_negative == second.is_negative
    )


def contradict(one: Memory, other: Memory) -> bool:
    """The same subject with another value, with the sides swapped, or denied."""
    if one.place is not None and other.place is not None:
        return False  # the turns of a conversation are what was said, not what is so
    if _are_about_their_headings(one, other) or "```" in one.text + other.text:
        return False
    if one.key and (one.domain, one.key) == (other.domain, other.key):
        return bool(outdated(one, other))
    first, second = gist(one.text), gist(other.text)
    left, right = _without_links(first), _without_links(second)
    if min(len(left), len(right)) < 2 or (one.key and other.key):
        return False
    if left == right:
        if first.values == second.values:
            return first.is_negative != second.is_negative or ("but" in left and first.denied != second.denied)
        return first.is_negative == second.is_negative and _differ_in_a_value(left, first, second)
    if first.is_negative != second.is_negative:
        return False
    if are_opposites(one.text, other.text):
        return True
    if _restate_one_value(first, second):
        return True
    if sorted(left) == sorted(right):  # "pnpm, not npm" and "npm, not pnpm"
        return first.is_negative or any(each in ("instead", "rather", "over", "befor") for each in left)
    return not first.is_negative and first.values == second.values and _swap_a_word(one, other, left, right)


def outdated(old: Memory, new: Memory) -> set[str]:
    """The values or, where it has none, the words of a fact that its successor no longer holds."""
    before, after = (values.values(_without_key(each)) for each in (old, new))
    said, says = (set(terms.of_query(values.split(_without_key(each))[1])) for each in (old, new))
    if lost := {each for each in before - after if not each.startswith("year ") or any("year " in e for e in after)}:
        return lost if after or old.checked_at is not None else lost | said - says
    # A note and a reading word the same thing differently. Two readings, or two notes, do not.
    is_comparable = (old.checked_at is None) == (new.checked_at is None)
    return said - says if (is_comparable and says - said) or (not before and not says <= said) else set()


def _are_about_their_headings(one: Memory, other: Memory) -> bool:
    """As "Port: 80" is, under Staging and under Production."""
    is_one_file = one.provenance.get("source") == other.provenance.get("source")
    return (
        one.heading != other.heading
        and bool(one.heading and other.heading)
        and (is_one_file or len(gist(one.text).words) < 5)
    )


def _without_key(fact: Memory) -> str:
    return fact.text.removeprefix(f"{fact.key}: ")


def _without_links(summary: Gist) -> list[str]:
    return [each for each in summary.words if each not in _LINKS]


def _differ_in_a_value(said: list[str], first: Gist, second: Gist) -> bool:
    """In "Invoice 12 is paid" and "Invoice 13 is paid" the number is part of the subject, so both can be true."""
    slots = [at for at, each in enumerate(said) if each == "#"]
    changed = [at for at, one, other in zip(slots, first.values, second.values, strict=False) if one != other]
    return bool(changed) and (changed[0] >= 2 or changed[0] == len(said) - 1)


def are_opposites(one: str, other: str) -> bool:
    """The same but for one word, such as allowed and forbidden."""
    first, second = gist(one), gist(other)
    if (first.values, first.is_negative, len(first.words)) != (second.values, second.is_negative, len(second.words)):
        return False
    differing = [set(pair) for pair in zip(first.words, second.words, strict=True) if pair[0] != pair[1]]
    return len(differing) == 1 and differing[0] in _OPPOSITES


def _restate_one_value(first: Gist, second: Gist) -> bool:
    """The same subject in another order or with another verb, and one figure changed."""
    subjects = [[each for each in _without_links(said) if each not in _STATES] for said in (first, second)]
    changed = sum(one != other for one, other in zip(first.values, second.values, strict=False))
    is_one_figure = changed == 1 and len(first.values) == len(second.values) and subjects[0].count("#") == 1
    # Where the figure follows the first word, it names the thing: "Invoice 12".
    is_stated = all("#" in said.words and said.words.index("#") >= 2 for said in (first, second))
    return is_one_figure and is_stated and sorted(subjects[0]) == sorted(subjects[1]) and not first.is_negative


def _swap_a_word(one: Memory, other: Memory, left: list[str], right: list[str]) -> bool:
    """The same subject, and then another name, another day or another ending."""
    shared = next((at for at, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1]), 0)
    if not shared or (one.heading and one.heading == other.heading):  # the items of one list are alternatives
        return False
    names = [{terms.stem(word.lower()) for word in _NAME.findall(each.text)} for each in (one, other)]
    if left[shared] in names[0] and right[shared] in names[1] and left[shared + 1 :] == right[shared + 1 :]:
        return True
    rest = max(len(left), len(right)) - shared
    return shared >= (4 if _UNSPACED.search(one.text) else 2) and rest <= min(shared - 1, _MAX_DIFFERING_WORDS)
