"""Summarising without a model: whole sentences, chosen for what they alone say."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import heapify, heappop, heappush

import msgspec

from governance.context import figures
from governance.context.sizes import tokens
from governance.memory import terms
from governance.text.normalise import fingerprint

MAX_SENTENCE_CHARS = 400
_SHORT_FORMS = "Mr Mrs Ms Dr No Nr vs St Rs ca approx Mio Mrd Jan Feb Aug Sep Sept Oct Nov Dec".split()
_NO_END = "".join(rf"(?<!\b{each}\.)" for each in ("[A-Z]", *_SHORT_FORMS))
_SENTENCE = re.compile(rf"(?<=[.!?؟۔।]){_NO_END}\s+(?![a-z])|(?<=[。！？])|\n+")
_AMOUNT = re.compile(r"\d[.,]\d|[$€£¥%]")
_FIGURE_WEIGHT, _AMOUNT_WEIGHT = 1.5, 2


class Line(msgspec.Struct, frozen=True):
    text: str
    inputs: tuple[str, ...]  # what it rests on: feed items, tasks, sessions, or summaries of the tier below


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE.split(text) if any(char.isalnum() for char in each)]


def size(lines: Iterable[Line]) -> int:
    return sum(tokens(each.text) + 2 for each in lines)


def choose(candidates: Sequence[Line], room: int, already: Sequence[Line] = ()) -> list[Line]:
    """In their given order. Rare words and figures count most, and a word that has been said counts no more."""
    unique = list({fingerprint(each.text): each for each in reversed(candidates)}.values())[::-1]
    words = [_words(each.text) for each in unique]
    counts = Counter(word for own in words for word in own)
    rarity = {word: math.log(1 + len(unique) / count) ** 2 for word, count in counts.items()}
    said = {word for each in already for word in _words(each.text)}
    stated = {figure for each in already for figure in figures.of(each.text)}
    sizes, own_figures = [size([each]) for each in unique], [figures.of(each.text) for each in unique]

    def worth(at: int) -> float:
        is_new_figure = bool(own_figures[at] - stated)
        weight = (_AMOUNT_WEIGHT if _AMOUNT.search(unique[at].text) else _FIGURE_WEIGHT) if is_new_figure else 1
        return float(weight * (math.fsum(rarity[each] for each in words[at] - said) + is_new_figure) / sizes[at] ** 0.7)

    heapify(queue := [(-worth(at), at) for at in range(len(unique))])
    chosen = []
    while queue:  # worth only falls, so one that still leads after a recount is the best
        _, at = heappop(queue)
        if sizes[at] > room or not (now := worth(at)):
            continue
        if queue and now < -queue[0][0]:
            heappush(queue, (-now, at))
            continue
        chosen.append(at)
        room, said, stated = room - sizes[at], said | words[at], stated | own_figures[at]
    return [unique[at] for at in sorted(chosen)]


def _words(text: str) -> set[str]:
    """Without its numbers, or each day's routine count would pass for news."""
    return {each for each in terms.of_query(text) if not any(char.isdigit() for char in each)}
