"""Brings Chroma into line with the ledger: a collection per scope, holding each live memory's id and vector.

It gets no text, because any user of this machine can ask Chroma.
"""

import time
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from governance.errors import LedgerUnreachable
from governance.ledger import incidents, jobs, key_values
from governance.ledger.database import Ledger
from governance.ledger.incidents import FLEET
from governance.ledger.jobs import Receipt
from governance.ledger.schema import memory
from governance.memory import embedder, records, vectors
from governance.memory.embedder import Embedder, EmbedderUnavailable
from governance.memory.records import INDEX_JOB
from governance.stack import chroma
from governance.stack.chroma import collection_name

if TYPE_CHECKING:
    from chromadb.api import ClientAPI
    from chromadb.api.models.Collection import Collection

DAMAGED = "index_damaged"  # the key of a note that Chroma answers with errors
_HOLDS_NO_TEXT = "index_holds_no_text"
_BATCH = 500
_PAGE = 5000
_THOROUGH_SECONDS = 86_400
_EMBEDDING_SECONDS = 60  # then other work gets its turn on this queue


class Indexer:
    """One pass. The embedder is loaded only if something needs it, and goes with this object."""

    def __init__(
        self,
        ledger: Ledger,
        chroma_url: str | None,
        embedding_model: str,
        advance: Callable[[int], None] | None = None,
    ) -> None:
        self._ledger = ledger
        self._url = chroma_url
        self._model = embedding_model
        self._advance = advance
        self._receipt: Receipt = {"embedded": 0, "added": 0, "removed": 0}
        # how many each scope had when it was last in line
        self._counts: dict[str, int] = {}

    def run(self, *, thorough: bool = True, afresh: bool = False) -> Receipt:
        """Unless `thorough`, scopes that have not changed are mostly skipped. `afresh` reads no old collection."""
        scopes, home_id = self._begin(thorough)
        if not scopes:
            return self._receipt
        if self._url is None or not chroma.answers(self._url):
            return {**self._receipt, "waiting": "Chroma is not running"}
        with self._ledger.read() as tx:
            # An earlier release stored the texts too.
            afresh = afresh or not key_values.get(tx, _HOLDS_NO_TEXT)
        problem = self._embed_missing()
        try:
            self._align_scopes(self._url, scopes, home_id, afresh=afresh)
        except LedgerUnreachable:
            raise
        except Exception as error:
            # Chroma's client raises httpx's errors and builtins as well as its own
            problem = f"Chroma failed ({error!r:.120})"
            outcome = DAMAGED if chroma.answers(self._url) else None
        else:
            outcome = _HOLDS_NO_TEXT

        with self._ledger.write() as tx:
            key_values.put(tx, "indexed_counts", self._counts)
            if outcome:
                key_values.put(tx, outcome, True)
            if problem:
                detail = f"Rules still apply and recall goes on by keyword, but indexing waits: {problem}."
                incidents.report(tx, FLEET, "indexing_waits", detail, urgent=False)
                return {**self._receipt, "waiting": problem}
            incidents.resolve(tx, FLEET, "indexing_waits")
        return self._receipt

    def _begin(self, thorough: bool) -> tuple[list[str], str]:
        """Returns the scopes to index, and the id of this home."""
        with self._ledger.write() as tx:
            records.catch_up_keywords(tx)
            # Earlier scopes stay listed, since a scope's last row may be erased before its vector is.
            known = set(key_values.get(tx, "indexed_scopes", []))
            known.update(tx.values(sa.select(memory.c.scope).distinct()))
            scopes = sorted(known)
            key_values.put(tx, "indexed_scopes", scopes)
            home_id = key_values.identity(tx)

            since_thorough = tx.now - key_values.get(tx, "indexed_thoroughly", 0)
            if thorough or not 0 <= since_thorough < _THOROUGH_SECONDS:
                key_values.put(tx, "indexed_thoroughly", tx.now)
                key_values.drop(tx, "indexed_counts")
            self._counts = key_values.get(tx, "indexed_counts", {})
        return scopes, home_id

    def _align_scopes(
        self, url: str, scopes: list[str], home_id: str, *, afresh: bool
    ) -> None:
        with closing(chroma.Searcher(url)) as searcher:
            behind = [
                scope
                for scope in scopes
                if afresh or not self._is_in_line(searcher, scope, home_id)
            ]
        if not behind:  # Chroma's own client takes seconds to import
            return
        client = chroma.connect(url)
        existing = {
            collection.name: collection for collection in client.list_collections()
        }
        for scope in behind:
            self._align(client, existing, scope, home_id, afresh=afresh)

    @cached_property
    def _embedder(self) -> Embedder:
        return embedder.loaded(self._model) or Embedder(self._model)

    def _embed_missing(self) -> str | None:
        last = 0
        deadline = time.monotonic() + _EMBEDDING_SECONDS
        while True:
            with self._ledger.read() as tx:
                batch = vectors.missing(tx, self._model, last, _BATCH // 4)
            if not batch:
                return None
            try:
                embedded = self._embedder.embed([record.wording for record in batch])
            except EmbedderUnavailable as error:
                return str(error)
            with self._ledger.write() as tx:
                vectors.store(tx, self._model, batch, embedded)
                self._receipt["embedded"] += len(batch)
                if time.monotonic() > deadline:
                    jobs.add_unless_queued(tx, INDEX_JOB)
                    return None
            last = batch[-1].number or 0

    def _is_in_line(self, searcher: chroma.Searcher, scope: str, home_id: str) -> bool:
        with self._ledger.read() as tx:
            wanted = vectors.count(tx, self._model, scope)
            has_news = vectors.waiting(tx, self._model, scope, 1)
        is_unchanged = not has_news and self._counts.get(scope) == wanted
        return (
            is_unchanged
            and searcher.count(collection_name(scope, home_id), self._model) == wanted
        )

    def _align(
        self,
        client: "ClientAPI",
        existing: "dict[str, Collection]",
        scope: str,
        home_id: str,
        *,
        afresh: bool,
    ) -> None:
        name = collection_name(scope, home_id)
        unowned = collection_name(scope, "")
        if unowned in existing:  # from before homes had names of their own
            client.delete_collection(unowned)
        with self._ledger.read() as tx:
            wanted = vectors.count(tx, self._model, scope)
            has_live = bool(
                wanted
                or records.find(tx, records.LIVE, memory.c.scope == scope, limit=1)
            )
        if name in existing and (afresh or _model_of(existing[name]) != self._model):
            if has_live and not wanted and not afresh:
                return  # the old vectors stay until the new model is known to work
            client.delete_collection(name)
        options: dict[str, Any] = {
            "metadata": {"scope": scope, "model": self._model},
            "configuration": {"hnsw": {"space": "cosine", "ef_search": 64}},
            "embedding_function": None,
        }
        collection = client.get_or_create_collection(name, **options)
        self._send_waiting(collection, scope)
        # comparing every id of a large one takes seconds
        if wanted <= _PAGE or collection.count() != wanted:
            self._compare(collection, scope)
        self._counts[scope] = wanted

    def _compare(self, collection: "Collection", scope: str) -> None:
        held: set[str] = set()
        for offset in range(0, collection.count(), _PAGE):
            page = collection.get(include=[], limit=_PAGE, offset=offset)
            held.update(page["ids"])
        with self._ledger.read() as tx:
            wanted = set(vectors.ids_in(tx, self._model, scope))
        extra = sorted(held - wanted)
        for start in range(0, len(extra), _PAGE):
            collection.delete(ids=extra[start : start + _PAGE])
        self._receipt["removed"] += len(extra)
        if lost := sorted(wanted - held):
            with self._ledger.write() as tx:
                vectors.mark(tx, lost, in_chroma=False)
            self._send_waiting(collection, scope)

    def _send_waiting(self, collection: "Collection", scope: str) -> None:
        while True:
            with self._ledger.read() as tx:
                packed = vectors.waiting(tx, self._model, scope, _BATCH)
            if not packed:
                return
            embeddings = vectors.matrix(list(packed.values()))
            collection.upsert(ids=list(packed), embeddings=embeddings)
            with self._ledger.write() as tx:
                vectors.mark(tx, list(packed), in_chroma=True)
            self._receipt["added"] += len(packed)
            if self._advance:
                self._advance(len(packed))


def _model_of(collection: "Collection") -> object:
    return (collection.metadata or {}).get("model")
