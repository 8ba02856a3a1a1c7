"""The candidates of one search. Whatever index suggested them, only what the ledger lets the caller see gets in."""

import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from governance.ledger.database import Tx
from governance.ledger.prepared import Prepared
from governance.ledger.schema import memory, memory_vector
from governance.memory import ranking, vectors
from governance.memory.keywords import Query
from governance.memory.permissions import Caller
from governance.memory.ranking import Candidate
from governance.memory.records import PASSED, Memory
from governance.memory.usage import ActiveDays
from governance.memory.vectors import Vector

_LENDERS = 10
_COLUMNS = "id text terms trust uses place observed_at state scope layer access vetting used_at expires_at".split()
_ROWS = sa.select(
    *(memory.c[name] for name in _COLUMNS),
    sa.case((memory.c.layer == "scratch", sa.cast(memory.c.provenance, sa.Text))),
    memory_vector.c.vector,
).outerjoin(
    memory_vector,
    (memory_vector.c.memory_id == memory.c.id)
    & (memory_vector.c.model == sa.bindparam("model")),
)
_ROWS_BY = {
    name: Prepared.among(memory.c[name], _ROWS) for name in ("id", "number", "place")
}


class CandidatePool:
    def __init__(
        self,
        tx: Tx,
        caller: Caller,
        scopes: list[str],
        model: str,
        query: Query,
        unasked: bool,
    ) -> None:
        self._now = tx.now
        self._caller = caller
        self._scopes = set(scopes)
        self._model = model
        self.query = query
        self._unasked = unasked
        self._unscored: list[tuple[Candidate, bytes | None]] = []
        self._spare: dict[int | None, tuple[Candidate, bytes | None]] = {}
        self.calendar = ActiveDays.of(tx, caller.agent)
        self.found: dict[str, Candidate] = {}
        self.vectors: dict[str, bytes] = {}  # of those that have been scored

    def take(self, tx: Tx, column: str, keys: Sequence[str | int]) -> None:
        for candidate, packed in self._fetch(tx, column, keys):
            self.found[candidate.id] = candidate
            self._unscored.append((candidate, packed))

    def fetch_likely_neighbours(self, tx: Tx) -> None:
        """Fetches ahead, while the query is being embedded. They join only if `take_neighbours` then wants them."""
        placed = []
        for candidate in self.found.values():
            if candidate.place:
                placed.append((-candidate.keywords, candidate.place))
        near = self._around_the_best(placed)
        fetched = self._fetch(tx, "place", near)
        self._spare = {
            candidate.place: (candidate, packed) for candidate, packed in fetched
        }

    def score(self, vector: Vector | None, bar: ranking.Threshold) -> None:
        embedded = [
            (candidate, packed) for candidate, packed in self._unscored if packed
        ]
        self.vectors.update((candidate.id, packed) for candidate, packed in embedded)
        if vector is not None and embedded:
            cosines = vectors.cosines([packed for _, packed in embedded], vector)
            for (candidate, _), cosine in zip(embedded, cosines.tolist(), strict=True):
                candidate.cosine = cosine
        for candidate, _ in self._unscored:
            candidate.clears = ranking.clears(candidate, self.query, bar)
        self._unscored = []
        ranking.score_alone(list(self.found.values()))

    def take_neighbours(self, tx: Tx) -> bool:
        """An answer often shares no word with the query, while the turn that prompted it does."""
        placed = []
        for candidate in self.found.values():
            if candidate.clears and candidate.place:
                placed.append((-candidate.own, candidate.place))
        near = self._around_the_best(placed)

        unfetched = []
        for place in near:
            if place in self._spare:
                candidate, packed = self._spare[place]
                self.found[candidate.id] = candidate
                self._unscored.append((candidate, packed))
            else:
                unfetched.append(place)
        self.take(tx, "place", unfetched)
        return bool(near)

    def is_still_there(self, found: Memory) -> bool:
        return found.state == "live" and not (
            self._unasked and found.trust == "untrusted"
        )

    def _around_the_best(self, placed: list[tuple[float, int]]) -> list[int]:
        """The new places beside the best candidates, which are given as (negated score, place)."""
        near = set()
        for _, place in sorted(placed)[:_LENDERS]:
            for distance in ranking.LENT:
                near.add(place - distance)
                near.add(place + distance)
        taken = {candidate.place or 0 for candidate in self.found.values()}
        return sorted(near - taken)

    def _fetch(
        self, tx: Tx, column: str, keys: Sequence[str | int]
    ) -> list[tuple[Candidate, bytes | None]]:
        fetched = []
        for row in _ROWS_BY[column].rows_among(tx, keys, model=self._model):
            if self._admits(row):
                candidate = Candidate(*row[:7])
                candidate.keywords, candidate.matched = self.query.score(
                    candidate.terms
                )
                fetched.append((candidate, row[-1]))
        return fetched

    def _admits(self, row: Sequence[Any]) -> bool:
        state, scope, layer, access, vetting, used_at, expires_at, origin = row[7:15]
        if state != "live" or scope not in self._scopes:
            return False
        if expires_at and expires_at <= self._now:
            return False
        if self._unasked:
            trust = row[3]
            is_sound = trust == "verified" or (
                trust == "unverified" and vetting == PASSED
            )
            if not is_sound or access != "open":
                return False
            if self.calendar.tier(layer, used_at) not in ("hot", "warm"):
                return False
        subagent = ""
        if origin:
            subagent = json.loads(origin).get("subagent", "")
        return self._caller.may_read_in(layer, access, subagent)
