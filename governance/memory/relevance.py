"""Chooses the few memories that are worth adding to a prompt.

The runners-up of a search mostly share the best hit's subject without bearing on the task. So one is added only if it
answers other words of the prompt, or is very close by itself.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from governance.memory import vectors
from governance.memory.keywords import Query
from governance.memory.ranking import UNASKED, Candidate

# A candidate's evidence is its cosine, corrected for the words that it shares with the prompt and for its vagueness.
_ENOUGH = 0.46
_ENOUGH_BY_ITSELF = 0.72
_BONUS_A_RARE_WORD = 0.25
_PENALTY_WITHOUT_WORDS = 0.04
_LARGEST_VAGUENESS = 0.06
# A long prompt shares words with everything.
_LARGEST_BONUS = 0.27
_TERMS_OF_A_SHORT_PROMPT = 6
_LEAST_COSINE = 0.25
# In a small store every word is rare. A long one, such as "chargeback", says more than a short one, such as "run".
_USUAL_TERM_BYTES = 6
_LONG_TERM_BYTES = 9


def choose(
    candidates: Sequence[Candidate], query: Query, packed: Mapping[str, bytes]
) -> list[Candidate]:
    """Best first. `packed` holds the candidates' vectors by id."""
    vagueness = _vagueness(packed)
    for candidate in candidates:
        candidate.score = _evidence(candidate, query, vagueness.get(candidate.id, 0))
    ranked = sorted(
        (candidate for candidate in candidates if candidate.score >= _ENOUGH),
        key=lambda candidate: (-candidate.score, -candidate.observed_at, candidate.id),
    )
    chosen: list[Candidate] = []
    answered: set[str] = set()
    for candidate in ranked:
        has_other_words = candidate.matched and answered.isdisjoint(candidate.matched)
        if not chosen or has_other_words or candidate.score >= _ENOUGH_BY_ITSELF:
            chosen.append(candidate)
            answered.update(candidate.matched)
    return chosen


def _evidence(candidate: Candidate, query: Query, vagueness: float) -> float:
    bonus = _bonus_for_words(candidate, query)
    if candidate.cosine is None:  # it is not embedded yet
        return _ENOUGH + bonus if candidate.clears else 0
    evidence = candidate.cosine + bonus - vagueness
    if query.share(candidate.matched) >= UNASKED.share:
        return max(_ENOUGH, evidence)
    if candidate.cosine < _LEAST_COSINE:
        return 0
    return evidence


def _bonus_for_words(candidate: Candidate, query: Query) -> float:
    if not candidate.matched:
        return -_PENALTY_WITHOUT_WORDS
    lengths = [min(len(term.encode()), _LONG_TERM_BYTES) for term in candidate.matched]
    rare_words = candidate.keywords / query.rarest * fmean(lengths) / _USUAL_TERM_BYTES
    damping = min(1, math.sqrt(_TERMS_OF_A_SHORT_PROMPT / len(query.weights)))
    return damping * min(_BONUS_A_RARE_WORD * rare_words, _LARGEST_BONUS)


def _vagueness(packed: Mapping[str, bytes]) -> dict[str, float]:
    """How much closer than usual each memory is to all the others. Such a one is close to many prompts too."""
    if not packed:
        return {}
    stored = list(packed.values())
    closeness = vectors.cosines(stored, vectors.matrix(stored).mean(axis=0))
    excess = (closeness - closeness.mean()).clip(
        -_LARGEST_VAGUENESS, _LARGEST_VAGUENESS
    )
    return dict(zip(packed, excess.tolist(), strict=True))
