"""Finds the memories for a query. Chroma and the keyword index only suggest: the ledger says what may be seen."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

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

_DEPTH = 30
_DEPTH_UNASKED = 120  # most of what is found may be too cold to inject
_LENDERS = 10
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
_threads = ThreadPoolExecutor(40, "recall")
_home_ids: WeakKeyDictionary[Ledger, str] = WeakKeyDictionary()
_WHOLE = sa.select(*(memory.c[name] for name in Memory.__slots__)).where(
    memory.c.id.in_(sa.bindparam("keys", expanding=True))
)


@dataclass(frozen=True, slots=True)
class Match:
    memory: Memory
    score: float
    why: list[str]
    tier: str


@dataclass(frozen=True, slots=True)
class _Holding:
    scope: str
    is_in_chroma: bool
    waiting: dict[str, bytes]  # the vectors that are not there yet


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
        depth = max(_DEPTH_UNASKED if unasked else _DEPTH, 2 * limit)
        bar, scopes = ranking.UNASKED if unasked else ranking.ASKED, caller.scopes(self.fleet)
        self._catch_up()
        with self.ledger.read() as tx:
            query = Query.weigh(tx, scopes, terms.of_query(written))
            if not query.counts:
                return [], ""
            # The embedder and Chroma need no interpreter lock, so the keywords are searched meanwhile.
            meaning = _threads.submit(self._by_meaning, self._holdings(tx, list(query.counts)), written, depth)
            pool = _Pool(tx, caller, scopes, self.model, query, unasked)
            pool.take(tx, "number", query.candidates(tx, depth))
        vector, ids, problem = meaning.result()  # with no transaction open: a slow Chroma must not hold up a decision
        with self.ledger.read() as tx:
            pool.take(tx, "id", [each for each in ids if each not in pool.found])
            pool.score(vector, bar)
            if not neighbours:
                for each in pool.found.values():
                    each.place = None
            elif pool.take_neighbours(tx):
                pool.score(vector, bar)
            best = ranking.rank(list(pool.found.values()), written, query, bar)[:limit]
            rows = tx.connection.execute(_WHOLE, {"keys": [each.id for each in best]}).all()
        whole = {row[0]: Memory(*row) for row in rows}
        return [
            Match(own, each.score, ranking.explain(each, written), pool.calendar.tier(own.layer, own.used_at))
            for each in best
            if (own := whole.get(each.id)) and pool.is_still_there(own)
        ], problem

    def _catch_up(self) -> None:
        if self.ledger not in _home_ids:
            with self.ledger.read() as tx:
                home_id = None if records.lacks_keywords(tx) else facts.get(tx, "identity")
            if home_id is None:
                with self.ledger.write() as tx:
                    records.catch_up_keywords(tx)
                    home_id = facts.identity(tx)
            _home_ids[self.ledger] = home_id

    def _holdings(self, tx: Tx, scopes: list[str]) -> list[_Holding]:
        return [
            _Holding(scope, vectors.is_any_in_chroma(tx, self.model, scope), vectors.waiting(tx, self.model, scope))
            for scope in scopes
        ]

    def _by_meaning(self, holdings: list[_Holding], written: str, depth: int) -> tuple[Any, list[str], str]:
        try:
            model = embedder.resident(self.model)
        except EmbedderUnavailable as error:
            return None, [], str(error)
        (vector,), url = model.embed([written]), self.chroma_url()
        ids = [name for each in holdings for name in vectors.nearest(each.waiting, vector, depth)]
        indexed = [chroma.collection_name(each.scope, _home_ids[self.ledger]) for each in holdings if each.is_in_chroma]
        problem = "" if all(e.is_in_chroma or e.waiting for e in holdings) else "some memories are still being indexed"
        try:
            if url is None:
                raise ChromaUnavailable("Chroma is not running")
            if not indexed:
                chroma.searcher(url).check()
            for name in indexed:
                ids += chroma.searcher(url).nearest(name, self.model, vector, depth)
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

    def __init__(self, tx: Tx, caller: Caller, scopes: list[str], model: str, query: Query, unasked: bool) -> None:
        self._now, self._caller, self._scopes = tx.now, caller, set(scopes)
        self._model, self._query, self._unasked = model, query, unasked
        self._unscored: list[tuple[Candidate, bytes | None]] = []
        self.calendar = Calendar.of(tx, caller.agent)
        self.found: dict[str, Candidate] = {}

    def take(self, tx: Tx, column: str, keys: Sequence[str | int]) -> None:
        for start in range(0, len(keys), 5000):
            rows = tx.connection.execute(_ROWS_BY[column], {"keys": keys[start : start + 5000], "model": self._model})
            for row in filter(self._admits, rows.all()):
                self.found[row[0]] = candidate = Candidate(*row[:7])
                candidate.keywords, candidate.matched = self._query.score(candidate.terms)
                self._unscored.append((candidate, row[-1]))

    def score(self, vector: Vector | None, bar: ranking.Bar) -> None:
        if vector is not None and (embedded := [(each, packed) for each, packed in self._unscored if packed]):
            cosines = vectors.cosines([packed for _, packed in embedded], vector)
            for (each, _), cosine in zip(embedded, cosines.tolist(), strict=True):
                each.cosine = cosine
        for each, _ in self._unscored:
            each.clears = ranking.clears(each, self._query, bar)
        self._unscored = []
        ranking.score_alone(list(self.found.values()))

    def take_neighbours(self, tx: Tx) -> bool:
        """An answer often shares no word with the query, while the turn that prompted it does."""
        placed = sorted((-each.own, each.place) for each in self.found.values() if each.clears and each.place)
        near = {place + step for _, place in placed[:_LENDERS] for far in ranking.LENT for step in (-far, far)}
        self.take(tx, "place", sorted(near - {each.place or 0 for each in self.found.values()}))
        return bool(near)

    def is_still_there(self, found: Memory) -> bool:
        return found.state == "live" and not (self._unasked and found.trust == "untrusted")

    def _admits(self, row: Sequence[Any]) -> bool:
        state, scope, layer, access, vetting, used_at, expires_at, subagent = row[7:15]
        if state != "live" or scope not in self._scopes or (expires_at and expires_at <= self._now):
            return False
        if self._unasked:
            is_sound = row[3] == "verified" or (row[3] == "unverified" and vetting == PASSED)
            if not is_sound or access != "open" or self.calendar.tier(layer, used_at) not in ("hot", "warm"):
                return False
        return self._caller.may_read_in(layer, access, subagent)
