"""Finds the memories for a query. The indexes return candidate ids, and the ledger decides which may be seen."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from governance.config.fleet import Fleet
from governance.ledger import key_values
from governance.ledger.database import Ledger
from governance.memory import embedder, ranking, records, relevance, terms, vectors
from governance.memory.embedder import EmbedderUnavailable
from governance.memory.index import DAMAGED
from governance.memory.keywords import Query
from governance.memory.permissions import Caller
from governance.memory.pool import CandidatePool
from governance.memory.records import Memory
from governance.memory.vectors import Vector
from governance.stack import chroma
from governance.stack.chroma import ChromaUnavailable, IndexDamaged, NoCollection

_DEPTH = 30
_DEPTH_UNASKED = 120  # most of what is found may be too cold to inject
# Chroma's graph can lose the way to one unusual memory among many that are alike, so scopes of these sizes are scanned
# too. In a smaller one the graph drops no link, and a larger one takes too long.
_SCANNED_SIZES = range(33, 1001)
_REPAIR_SECONDS = 60
_NUDGE_CHARS = 80
_threads = ThreadPoolExecutor(40, "recall")
_home_ids: WeakKeyDictionary[Ledger, str] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Match:
    memory: Memory
    score: float
    why: list[str]
    tier: str


@dataclass(frozen=True, slots=True)
class _ScopeVectors:
    """Where the vectors of one scope are."""

    scope: str
    is_in_chroma: bool
    to_scan: dict[str, bytes]  # those that Chroma does not have yet, or may miss


@dataclass(frozen=True, slots=True)
class Search:
    ledger: Ledger
    fleet: Fleet
    model: str
    chroma_url: Callable[[], str | None]

    def find(
        self,
        caller: Caller,
        written: str,
        limit: int,
        *,
        unasked: bool = False,
        neighbours: bool = True,
        sparing: bool = False,
    ) -> tuple[list[Match], str]:
        """The matches, best first, and what kept the search from using meaning, if anything.

        `sparing` keeps only what is worth adding to a prompt.
        """
        if (
            unasked
            and len(written) < _NUDGE_CHARS
            and not ranking.has_a_subject(written)
        ):
            return [], ""
        depth = _DEPTH
        bar = ranking.ASKED
        if unasked:
            depth = _DEPTH_UNASKED
            bar = ranking.UNASKED
        depth = max(depth, 2 * limit)

        # The embedder needs no interpreter lock, so the keywords are searched meanwhile.
        by_keyword = _threads.submit(self._by_keyword, caller, written, depth, unasked)
        early = None
        if model := embedder.loaded(self.model):
            early = model.embed([written])[0]
        pool, scope_vectors = by_keyword.result()
        if not scope_vectors:
            return [], ""

        # No transaction is open here: a slow Chroma must not hold up a decision.
        vector, ids, problem = self._by_meaning(scope_vectors, written, early, depth)
        with self.ledger.read() as tx:
            pool.take(
                tx,
                "id",
                [memory_id for memory_id in ids if memory_id not in pool.found],
            )
            pool.score(vector, bar)
            if not neighbours:
                for candidate in pool.found.values():
                    candidate.place = None
            elif pool.take_neighbours(tx):
                pool.score(vector, bar)
            candidates = list(pool.found.values())
            if sparing and vector is not None:
                best = relevance.choose(candidates, pool.query, pool.vectors)[:limit]
            else:
                best = ranking.rank(candidates, written, pool.query, bar)[:limit]
            whole = records.by_id(tx, [candidate.id for candidate in best])

        matches = []
        for candidate in best:
            memory = whole.get(candidate.id)
            if memory and pool.is_still_there(memory):
                tier = pool.calendar.tier(memory.layer, memory.used_at)
                matches.append(
                    Match(
                        memory,
                        candidate.score,
                        ranking.explain(candidate, written),
                        tier,
                    )
                )
        return matches, problem

    def _catch_up(self) -> None:
        if self.ledger in _home_ids:
            return
        home_id = None
        with self.ledger.read() as tx:
            if not records.lacks_keywords(tx):
                home_id = key_values.get(tx, "identity")
        if home_id is None:
            with self.ledger.write() as tx:
                records.catch_up_keywords(tx)
                home_id = key_values.identity(tx)
        _home_ids[self.ledger] = home_id

    def _by_keyword(
        self, caller: Caller, written: str, depth: int, unasked: bool
    ) -> tuple[CandidatePool, list[_ScopeVectors]]:
        self._catch_up()
        with self.ledger.read() as tx:
            scopes = caller.scopes(self.fleet)
            query = Query.weigh(tx, scopes, terms.of_query(written))
            pool = CandidatePool(tx, caller, scopes, self.model, query, unasked)
            pool.take(tx, "number", query.candidates(tx, depth))
            pool.fetch_likely_neighbours(tx)
            scope_vectors = []
            for scope in query.counts:
                is_in_chroma = vectors.is_any_in_chroma(tx, self.model, scope)
                if query.size_of(scope) in _SCANNED_SIZES:
                    to_scan = vectors.all_in(tx, self.model, scope)
                else:
                    to_scan = vectors.waiting(tx, self.model, scope)
                scope_vectors.append(_ScopeVectors(scope, is_in_chroma, to_scan))
            return pool, scope_vectors

    def _by_meaning(
        self,
        scope_vectors: list[_ScopeVectors],
        written: str,
        vector: Vector | None,
        depth: int,
    ) -> tuple[Vector | None, list[str], str]:
        try:
            model = embedder.resident(self.model)
        except EmbedderUnavailable as error:
            return None, [], str(error)
        vector = vector or model.embed([written])[0]
        url = self.chroma_url()

        ids = []
        indexed = []
        problem = ""
        for stored in scope_vectors:
            ids += vectors.nearest(stored.to_scan, vector, depth)
            if stored.is_in_chroma:
                indexed.append(
                    chroma.collection_name(stored.scope, _home_ids[self.ledger])
                )
            elif not stored.to_scan:
                problem = "some memories are still being indexed"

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
            elif isinstance(error, IndexDamaged):
                self._ask_for_rebuild()
        if not model.can_read(written):
            return None, [], problem
        return vector, ids, problem

    def _ask_for_rebuild(self) -> None:
        with self.ledger.write() as tx:
            key_values.put(tx, DAMAGED, True)
            records.queue_indexing(tx)

    def _ask_for_repair(self) -> None:
        with self.ledger.read() as tx:
            if 0 <= tx.now - key_values.get(tx, "index_missed", 0) < _REPAIR_SECONDS:
                return
        with self.ledger.write() as tx:
            key_values.put(tx, "index_missed", tx.now)
            key_values.drop(tx, "indexed_counts")
            records.queue_indexing(tx)
