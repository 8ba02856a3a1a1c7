"""Compares two rules by their words. Similarity is only a hint, since a rule and its negation are very similar."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, pairwise

from governance.text.normalise import fingerprint, words

NEAR = 0.6
# No two wordings of one rule are less similar than this.
SAME_RULE_FROM = 0.6
_FIGURES_AND_SIGNS = re.compile(r"\d+|[<>=≤≥$€£%+]")
_FILLER = frozenset(
    "a an the to of in on for with and or please always ever do you your we it is be should must from now going "
    "forward future any all use using again anymore more".split()
)
_NEGATIONS = frozenset(
    "never not don't dont no stop avoid quit without shouldn't mustn't никогда не ne jamais pas nunca nie niemals "
    "nicht 不 别 勿".split()
)
_CONTRAST = re.compile(
    r"(?i)(.*?)(?:[,;]? (?:and |but )?(?:not|never)|,? instead of|,? rather than| over) (.*)"
)


class Shortlist:
    """Finds the rules that may be very like one, without comparing it with each."""

    def __init__(self, rules: Iterable[str]) -> None:
        self._sizes: list[int] = []
        self._with_word: dict[str, list[int]] = defaultdict(list)
        self._with_fingerprint: dict[str, list[int]] = defaultdict(list)
        for place, rule in enumerate(rules):
            own = set(_content(rule))
            self._sizes.append(len(own))
            self._with_fingerprint[_fingerprint(rule)].append(place)
            for word in own:
                self._with_word[word].append(place)

    def near(self, rule: str, at_least: float) -> list[int]:
        """The sorted positions of all rules with this fingerprint or `at_least` this similarity, and of a few more."""
        own = set(_content(rule))
        shared = Counter(
            chain.from_iterable(self._with_word.get(word, ()) for word in own)
        )
        # the overlap of words that is needed if all letter pairs are shared
        in_words = 2 * at_least - 1 - 1e-9
        found = set(self._with_fingerprint.get(_fingerprint(rule), ()))
        for place, count in shared.items():
            if 2 * count >= in_words * (len(own) + self._sizes[place]):
                found.add(place)
        return sorted(found)


def similarity(one: str, other: str) -> float:
    """From 0 to 1: shared words and shared letter pairs, so that inflection and spacing matter little."""
    first = _content(one)
    second = _content(other)
    in_words = _overlap(set(first), set(second))
    in_letters = _overlap(_letter_pairs(first), _letter_pairs(second))
    return (in_words + in_letters) / 2


def is_same_rule(one: str, other: str) -> bool:
    """Whether one can stand for the other. A long rule with one word added or changed is another rule."""
    if _fingerprint(one) == _fingerprint(other):
        return True
    if _gist(one) != _gist(other) or plainly_reverses(one, other):
        return False
    return similarity(one, other) >= SAME_RULE_FROM


def plainly_reverses(one: str, other: str) -> bool:
    """Whether the rules have the same words with the sides swapped ("X, not Y"), or with the negation flipped."""
    first = _sides(one)
    second = _sides(other)
    if first and second:
        wanted, shunned = first
        other_wanted, other_shunned = second
        is_swapped = bool(wanted & other_shunned and shunned & other_wanted)
        return is_swapped and similarity(one, other) >= NEAR
    if first or second:
        return False

    stems = _stems(one)
    if not stems or stems != _stems(other):
        return False
    return _is_negative(one) != _is_negative(other)


# A list of lessons compares each of them with hundreds of others.
_fingerprint = lru_cache(maxsize=8192)(fingerprint)


@lru_cache(maxsize=8192)
def _gist(rule: str) -> tuple[bool, list[str], list[str]]:
    """What two wordings of one rule have in common."""
    return _is_negative(rule), _FIGURES_AND_SIGNS.findall(rule), _stems_in_order(rule)


def _sides(rule: str) -> tuple[set[str], set[str]] | None:
    """For a rule of the form "X, not Y": the words that only X has, and those that only Y has."""
    contrast = _CONTRAST.match(rule)
    if not contrast:
        return None
    wanted = set(_content(contrast[1]))
    shunned = set(_content(contrast[2]))
    if not wanted or not shunned or _is_negative(contrast[1]):
        return None
    return wanted - shunned, shunned - wanted


def _stems(rule: str) -> set[str]:
    return set(_stems_in_order(rule))


def _stems_in_order(rule: str) -> list[str]:
    return [word.removesuffix("ing").rstrip("es") for word in _content(rule)]


def _letter_pairs(content: tuple[str, ...]) -> set[tuple[str, str]]:
    return set(pairwise("".join(content)))


def _is_negative(rule: str) -> bool:
    return not _NEGATIONS.isdisjoint(words(rule))


@lru_cache(maxsize=8192)
def _content(rule: str) -> tuple[str, ...]:
    return tuple(
        word for word in words(rule) if word not in _FILLER and word not in _NEGATIONS
    )


def _overlap(
    one: set[str] | set[tuple[str, str]], other: set[str] | set[tuple[str, str]]
) -> float:
    if not one or not other:
        return 0
    return 2 * len(one & other) / (len(one) + len(other))
