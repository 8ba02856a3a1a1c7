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

# A scope's totals are stored as two special terms.
_MEMORIES = "#memories"
_TERMS = "#terms"
_MAX_QUERY_TERMS = 400
_MAX_SEARCHED_TERMS = 32
# ranked per scope and search, so that a search costs the same in a store of any size
_POSTINGS = 800
# BM25's k1 and b, as is usual for short passages.
_SATURATION = 0.9
_LENGTH_WEIGHT = 0.4
_BATCH = 5000
_COUNTS = Prepared.among(
    table.c.term,
    sa.select(table.c.term, table.c.memories).where(
        table.c.scope == sa.bindparam("scope")
    ),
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
    # the sum of the weights, where an unknown term weighs as much as a term that one memory holds
    whole: float
    rarest: float  # the weight of a term that one memory holds

    @classmethod
    def weigh(cls, tx: Tx, scopes: Sequence[str], terms: Sequence[str]) -> "Query":
        terms = terms[:_MAX_QUERY_TERMS]
        counts: dict[str, dict[str, int]] = {}
        totals: Counter[str] = Counter()
        for scope in scopes:
            if held := dict(
                _COUNTS.rows_among(tx, [*terms, _MEMORIES, _TERMS], scope=scope)
            ):
                counts[scope] = held
                totals.update(held)
        size = totals[_MEMORIES]
        weights = {}
        for term in terms:
            holders = totals[term]
            weights[term] = math.log(1 + (size - holders + 0.5) / (holders + 0.5))
        rarest = math.log(1 + max(0.5, size - 0.5) / 1.5)
        whole = sum(min(weight, rarest) for weight in weights.values())
        mean_length = max(1, totals[_TERMS] / max(1, size))
        return cls(counts, weights, mean_length, whole, rarest)

    def size_of(self, scope: str) -> int:
        """How many live memories it holds."""
        return self.counts[scope].get(_MEMORIES, 0)

    def candidates(self, tx: Tx, limit: int) -> list[int]:
        """The row numbers of likely matches. The rarest terms find them, and `score` then counts every term."""
        found: list[int] = []
        for scope, counts in self.counts.items():
            known = [term for term in self.weights if counts.get(term)]
            known.sort(key=counts.__getitem__)
            known = known[:_MAX_SEARCHED_TERMS]

            rare = []
            postings = 0
            for term in known:
                if postings + counts[term] > _POSTINGS:
                    break
                postings += counts[term]
                rare.append(term)
            if rare:
                found += fulltext.best_with_any(
                    tx, scope, rare, limit, lambda terms: self.score(terms)[0]
                )

            common = known[len(rare) :]
            if common and postings < limit:
                together = fulltext.newest_with_all(tx, scope, common[:2], limit)
                found += together or fulltext.newest_with_all(
                    tx, scope, common[:1], limit
                )
        return found

    def score(self, terms: str) -> tuple[float, list[str]]:
        held = terms.split()
        matched = [term for term in self.weights if term in held]
        damping = _SATURATION * (
            1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(held) / self.mean_length
        )
        parts = []
        for term in matched:
            count = held.count(term)
            parts.append(self.weights[term] * count / (count + damping))
        return sum(parts), matched

    def share(self, matched: Sequence[str]) -> float:
        """The part of the query's weight that these terms have."""
        if not matched:
            return 0
        return sum(self.weights[term] for term in matched) / self.whole


def _count(tx: Tx, scope: str, entries: Sequence[Entry], sign: int) -> None:
    changes: Counter[str] = Counter()
    term_count = 0
    for _, terms in entries:
        held = terms.split()
        changes.update(set(held))
        term_count += len(held)
    changes.update({_MEMORIES: len(entries), _TERMS: term_count})

    names = list(changes)
    for start in range(0, len(names), _BATCH):
        part = names[start : start + _BATCH]
        known = dict(_COUNTS.rows_among(tx, part, scope=scope))
        rows = []
        gone = []
        for term in part:
            count = known.get(term, 0) + sign * changes[term]
            if count > 0:
                rows.append({"scope": scope, "term": term, "memories": count})
            else:
                gone.append(term)
        tx.upsert(table, *rows)
        if gone:
            tx.change(
                table.delete().where(table.c.scope == scope, table.c.term.in_(gone))
            )
