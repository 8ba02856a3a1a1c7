"""Keyword search over the live memories: kept in the transaction that changes them, and scored by BM25."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from governance.ledger.database import Tx
from governance.ledger.prepared import Prepared
from governance.ledger.schema import memory_term as table
from governance.memory import fulltext
from governance.memory.fulltext import Entry

_MEMORIES, _TERMS = "#memories", "#terms"  # a scope's totals, kept among its terms
_MAX_QUERY_TERMS = 400
_MAX_SEARCHED_TERMS = 32
_POSTINGS = 800  # ranked per scope and search, so that a search costs the same in a store of any size
_SATURATION, _LENGTH_WEIGHT = 0.9, 0.4  # BM25's k1 and b, as is usual for short passages
_COUNTS = Prepared.among(
    table.c.term, sa.select(table.c.term, table.c.memories).where(table.c.scope == sa.bindparam("scope"))
)


def add(tx: Tx, scope: str, entries: Sequence[Entry]) -> None:
    fulltext.add(tx, scope, entries)
    _count(tx, scope, entries, 1)


def remove(tx: Tx, scope: str, entries: Sequence[Entry]) -> None:
    fulltext.remove(tx, scope, entries)
    _count(tx, scope, entries, -1)


def clear(tx: Tx) -> None:
    fulltext.drop_all(tx)
    tx.change(table.delete())


@dataclass(frozen=True, slots=True)
class Query:
    """A query's terms, each weighed by its rarity in the scopes that are searched."""

    counts: dict[str, dict[str, int]]  # by scope, for the scopes that hold anything
    weights: dict[str, float]
    mean_length: float
    whole: float  # a word that no memory holds counts in this as the rarest that one does

    @classmethod
    def weigh(cls, tx: Tx, scopes: Sequence[str], terms: Sequence[str]) -> "Query":
        terms, counts, totals = terms[:_MAX_QUERY_TERMS], dict[str, dict[str, int]](), Counter[str]()
        for scope in scopes:
            if held := dict(_COUNTS.rows_among(tx, [*terms, _MEMORIES, _TERMS], scope=scope)):
                counts[scope] = held
                totals.update(held)
        size = totals[_MEMORIES]
        weights = {term: math.log(1 + (size - totals[term] + 0.5) / (totals[term] + 0.5)) for term in terms}
        whole = sum(min(weight, math.log(1 + max(0.5, size - 0.5) / 1.5)) for weight in weights.values())
        return cls(counts, weights, max(1, totals[_TERMS] / max(1, size)), whole)

    def candidates(self, tx: Tx, limit: int) -> list[int]:
        """Memories' numbers. The rarest terms find them; `score` then counts every term."""
        found: list[int] = []
        for scope, counts in self.counts.items():
            known = sorted(filter(counts.get, self.weights), key=counts.__getitem__)[:_MAX_SEARCHED_TERMS]
            rare, room = [], _POSTINGS
            for term in known:
                if (room := room - counts[term]) >= 0:
                    rare.append(term)
            if rare:
                found += fulltext.best_with_any(tx, scope, rare, limit, lambda terms: self.score(terms)[0])
            if known and sum(counts[term] for term in rare) < limit and (common := known[len(rare) :]):
                together = fulltext.newest_with_all(tx, scope, common[:2], limit)
                found += together or fulltext.newest_with_all(tx, scope, common[:1], limit)
        return found

    def score(self, terms: str) -> tuple[float, list[str]]:
        held = terms.split()
        matched = [term for term in self.weights if term in held]
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(held) / self.mean_length)
        return sum(self.weights[term] * (n := held.count(term)) / (n + damping) for term in matched), matched

    def share(self, matched: Sequence[str]) -> float:
        """How much of the query these terms are."""
        return sum(self.weights[term] for term in matched) / self.whole if matched else 0


def _count(tx: Tx, scope: str, entries: Sequence[Entry], sign: int) -> None:
    changes = Counter(term for _, terms in entries for term in set(terms.split()))
    changes.update({_MEMORIES: len(entries), _TERMS: sum(len(terms.split()) for _, terms in entries)})
    names = list(changes)
    for start in range(0, len(names), 5000):
        part = names[start : start + 5000]
        known = dict(_COUNTS.rows_among(tx, part, scope=scope))
        after = {term: known.get(term, 0) + sign * changes[term] for term in part}
        tx.upsert(table, *({"scope": scope, "term": term, "memories": n} for term, n in after.items() if n > 0))
        if gone := [term for term, n in after.items() if n <= 0]:
            tx.change(table.delete().where(table.c.scope == scope, table.c.term.in_(gone)))
