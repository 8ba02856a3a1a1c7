"""Pieces of work that were asked for in like words, and done in like steps, in two sessions or more."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher

from governance.skills.episodes import Episode
from governance.text.topic import overlap

LIKE_REQUESTS, LIKE_STEPS = 0.4, 0.6
MOST_OCCURRENCES = 4  # that a model is shown
# Nearly any task reads and edits files, so these steps alone say nothing without very like requests.
_ORDINARY_STEPS = frozenset("read edit multiedit write grep glob ls cat rg sed find apply_patch agent task".split())
_VERY_LIKE_REQUESTS = 0.7


@dataclass(frozen=True, slots=True)
class Workflow:
    episodes: list[Episode]  # newest first

    @property
    def sessions(self) -> int:
        return len({each.session_id for each in self.episodes})

    @property
    def topic(self) -> set[str]:
        """The words that most of its requests share."""
        counts = Counter(word for each in self.episodes for word in each.topic)
        return {word for word, count in counts.items() if count >= max(2, len(self.episodes) / 2)}

    @property
    def shown(self) -> list[Episode]:
        """One from each session, those with corrections first."""
        ranked = sorted(self.episodes, key=lambda each: -len(each.corrections))
        return list({each.session_id: each for each in ranked[::-1]}.values())[::-1][:MOST_OCCURRENCES]


def find(episodes: Iterable[Episode]) -> list[Workflow]:
    """The most often done first."""
    distinct = {each.request.key: each for each in episodes}  # a fork copies its parent's turns
    groups: list[list[tuple[set[str], Episode]]] = []
    for episode in sorted(distinct.values(), key=lambda each: -(each.request.at or 0)):
        own = episode.topic
        alike = (
            g for g in groups if any(are_alike(own, episode.steps, its, e.steps) for its, e in g[:MOST_OCCURRENCES])
        )
        if (group := next(alike, None)) is None:
            groups.append(group := [])
        group.append((own, episode))
    found = (Workflow([episode for _, episode in group]) for group in groups)
    return sorted((each for each in found if each.sessions >= 2), key=lambda each: -each.sessions)


def are_alike(topic: set[str], steps: list[str], other_topic: set[str], other_steps: list[str]) -> bool:
    if (in_words := overlap(topic, other_topic)) < LIKE_REQUESTS:
        return False
    is_ordinary = all(step.lower().partition(" ")[0] in _ORDINARY_STEPS for step in {*steps} & {*other_steps})
    in_steps = SequenceMatcher(None, steps, other_steps, autojunk=False).ratio()
    return in_steps >= LIKE_STEPS and (in_words >= _VERY_LIKE_REQUESTS or not is_ordinary)
