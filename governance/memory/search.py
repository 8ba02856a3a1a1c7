"""Finds the memories for a query. Chroma and the keyword index only suggest: the ledger says what may be seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from governance.config.fleet import Fleet
from governance.ledger import facts
from governance.ledger.database import Ledger, Tx
from governance.ledger.schema import memory, memory_vector
from governance.memory import chroma, embedder, ranking, records, terms, vectors
from governance.memory.chroma import ChromaUnavailable, NoCollection
from governance.memory.embedder import EmbedderUnavailable
from governance.memory.keywords import Query
from governance.memory.ranking import Candidate
from governance.memory.records import PASSED, Memory
from governance.memory.rights import Caller
from governance.memory.usage import Calendar
from governance.memory.vectors import Vector

_DEPTH = 40
_DEPTH_UNASKED = 120  # most of what is found may be too cold to inject
_LENDERS = 12
_REPAIR_SECONDS = 60
_COLUMNS = "id text terms trust uses place observed_at state scope layer access vetting used_at expires_at".split()
_ROWS = sa.select(
    *(memory.c[name] for name in _COLUMNS),
    sa.case((memory.c.layer == "scratch", records.origin("subagent")), else_=""),
    memory_vector.c.vector,
).outerjoin(
    memory_vector, (memory_vector.c.memory_id == memory.c.id) & (memory_vector.c.model == sa.bindparam("model"))
)
_ROWS_BY = {
    name: _ROWS.where(memory.c[name].in_(sa.bindparam("keys", expanding=True))) for name in ("id", "number", "place")
}
_WHOLE = memory.select().where(memory.c.id.in_(sa.bindparam("keys", expanding=True)))


@dataclass(frozen=True, slots=True)
class Match:
    memory: Memory
    score: float
    why: list[str]
    tier: str


@dataclass(frozen=True, slots=True)
class Search:
    ledger: Ledger
    fleet: Fleet
    model: str
    chroma_url: Callable[[], str | None]

    def find(
        self, caller: Caller, written: str, limit: int, *, unasked: bool = False, neighbours: bool = True
    ) -> tuple[list[Match], str]:
        """The matches, best first, and what kept the search from using meaning, if anything."""
        depth, scopes = max(_DEPTH_UNASKED if unasked else _DEPTH, 2 * limit), caller.scopes(self.fleet)
        query, numbers = self._by_keyword(scopes, written, depth)
        if not query.counts:
            return [], ""
        # No transaction is open meanwhile: a slow Chroma must not hold up a decision.
        vector, ids, problem = self._by_meaning(list(query.counts), written, depth)
        with self.ledger.read() as tx:
            pool = _Pool(tx, caller, scopes, self.model, vector, unasked)
            pool.take("number", numbers)
            pool.take("id", [each for each in ids if each not in pool.found])
            bar = ranking.UNASKED if unasked else ranking.ASKED
            ranking.score_alone(list(pool.found.values()), query, bar)
            if not neighbours:
                for each in pool.found.values():
                    each.place = None
            elif pool.take_neighbours():
                ranking.score_alone(list(pool.found.values()), query, bar)
            best = ranking.rank(list(pool.found.values()), written, query, bar)[:limit]
            rows = tx.connection.execute(_WHOLE, {"keys": [each.id for each in best]}).mappings()
            whole = {row["id"]: Memory(**row) for row in rows}
        found = ((each, whole[each.id]) for each in best)
        return [
            Match(own, each.score, ranking.explain(each, written), pool.calendar.tier(own.layer, own.used_at))
            for each, own in found
        ], problem

    def _by_keyword(self, scopes: list[str], written: str, depth: int) -> tuple[Query, list[int]]:
        with self.ledger.read() as tx:
            if not records.lacks_keywords(tx):
                query = Query.weigh(tx, scopes, terms.of_query(written))
                return query, query.candidates(tx, depth)
        with self.ledger.write() as tx:
            records.catch_up_keywords(tx)
        return self._by_keyword(scopes, written, depth)

    def _by_meaning(self, scopes: list[str], written: str, depth: int) -> tuple[Vector | None, list[str], str]:
        try:
            model = embedder.resident(self.model)
        except EmbedderUnavailable as error:
            return None, [], str(error)
        (vector,), ids, indexed, problem = model.embed([written]), [], [], ""
        with self.ledger.read() as tx:
            home_id = facts.get(tx, "identity", "")
            for scope in scopes:
                ids += vectors.nearest(waiting := vectors.waiting(tx, self.model, scope), vector, depth)
                if vectors.is_any_in_chroma(tx, self.model, scope):
                    indexed.append(scope)
                elif not waiting:
                    problem = "some memories are still being indexed"
        url = self.chroma_url()
        try:
            if url is None:
                raise ChromaUnavailable("Chroma is not running")
            if not indexed:
                chroma.searcher(url).check()
            for scope in indexed:
                ids += chroma.searcher(url).nearest(chroma.collection_name(scope, home_id), self.model, vector, depth)
        except ChromaUnavailable as error:
            problem = str(error)
            if isinstance(error, NoCollection):
                self._ask_for_repair()
        return (vector, ids, problem) if model.can_read(written) else (None, [], problem)

    def _ask_for_repair(self) -> None:
        with self.ledger.read() as tx:
            if 0 <= tx.now - facts.get(tx, "index_missed", 0) < _REPAIR_SECONDS:
                return
        with self.ledger.write() as tx:
            facts.put(tx, "index_missed", tx.now)
            facts.drop(tx, "indexed_counts")
            records.queue_indexing(tx)


class _Pool:
    """The candidates that this caller may see."""

    def __init__(
        self, tx: Tx, caller: Caller, scopes: list[str], model: str, vector: Vector | None, unasked: bool
    ) -> None:
        self._tx, self._caller, self._scopes = tx, caller, set(scopes)
        self._model, self._vector, self._unasked = model, vector, unasked
        self.calendar = Calendar.of(tx, caller.agent)
        self.found: dict[str, Candidate] = {}

    def take(self, column: str, keys: Sequence[str | int]) -> None:
        for start in range(0, len(keys), 5000):
            arguments = {"keys": keys[start : start + 5000], "model": self._model}
            rows = [row for row in self._tx.connection.execute(_ROWS_BY[column], arguments).all() if self._admits(row)]
            self.found |= {row[0]: Candidate(*row[:7]) for row in rows}
            if self._vector is not None and (embedded := [row for row in rows if row[-1]]):
                cosines = vectors.matrix([row[-1] for row in embedded]) @ self._vector
                for row, cosine in zip(embedded, cosines.tolist(), strict=True):
                    self.found[row[0]].cosine = cosine

    def take_neighbours(self) -> bool:
        """An answer often shares no word with the query, while the turn that prompted it does."""
        placed = sorted((-each.own, each.place) for each in self.found.values() if each.clears and each.place)
        near = {place + step for _, place in placed[:_LENDERS] for far in ranking.LENT for step in (-far, far)}
        self.take("place", sorted(near - {each.place or 0 for each in self.found.values()}))
        return bool(near)

    def _admits(self, row: Sequence[Any]) -> bool:
        state, scope, layer, access, vetting, used_at, expires_at, subagent = row[7:15]
        if state != "live" or scope not in self._scopes or (expires_at and expires_at <= self._tx.now):
            return False
        if self._unasked:
            is_sound = row[3] == "verified" or (row[3] == "unverified" and vetting == PASSED)
            if not is_sound or access != "open" or self.calendar.tier(layer, used_at) not in ("hot", "warm"):
                return False
        return self._caller.may_read_in(layer, access, subagent)
