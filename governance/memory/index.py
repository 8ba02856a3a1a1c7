"""Brings Chroma into line with the ledger: a collection per scope, holding each live memory."""

import hashlib
import re
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from governance.ledger import incidents
from governance.ledger.database import Ledger
from governance.ledger.incidents import FLEET
from governance.ledger.jobs import Receipt
from governance.memory import records
from governance.memory.embedder import Embedder, EmbedderUnavailable
from governance.memory.records import Memory

if TYPE_CHECKING:
    from chromadb.api import ClientAPI

_BATCH = 256


def collection_name(scope: str) -> str:
    # Chroma takes only some ASCII; the digest keeps names apart that differ in the rest.
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', scope).strip('-')}-{hashlib.sha256(scope.encode()).hexdigest()[:8]}"


def chroma_answers(url: str) -> bool:
    import httpx

    try:
        return httpx.get(f"{url}/api/v2/heartbeat", timeout=3, trust_env=False).is_success
    except httpx.HTTPError:
        return False


def connect(url: str) -> "ClientAPI":
    """Always the server: a PersistentClient that two processes share damages its store."""
    import chromadb
    from chromadb.config import Settings

    parts = urlsplit(url)
    secure = parts.scheme == "https"
    # _env_file: left alone, Chroma takes its settings from any .env in the working directory.
    settings = Settings(_env_file=None, anonymized_telemetry=False)
    return chromadb.HttpClient(parts.hostname or "", parts.port or (443 if secure else 80), secure, settings=settings)


class Indexer:
    """One pass. The embedder is loaded only if something needs it, and goes with this object."""

    def __init__(self, ledger: Ledger, chroma_url: str | None, embedding_model: str) -> None:
        self._ledger, self._url, self._model = ledger, chroma_url, embedding_model
        self._receipt: Receipt = {"added": 0, "removed": 0}

    def run(self) -> Receipt:
        with self._ledger.read() as tx:
            scopes = records.live_by_scope(tx)
        if not scopes:
            return self._receipt
        if self._url is None or not chroma_answers(self._url):  # its client would wait for ever
            return {**self._receipt, "waiting": "Chroma is not running"}
        try:
            client = connect(self._url)
            for scope, live in scopes.items():
                self._align(client, scope, live)
        except Exception as error:  # Chroma's client raises httpx's errors and builtins as well as its own
            reason = str(error) if isinstance(error, EmbedderUnavailable) else f"Chroma failed ({error!r:.120})"
            with self._ledger.write() as tx:
                detail = f"Rules still apply, but indexing waits: {reason}."
                incidents.report(tx, FLEET, "indexing_waits", detail, urgent=False)
            return {**self._receipt, "waiting": reason}
        with self._ledger.write() as tx:
            incidents.resolve(tx, FLEET, "indexing_waits")
        return self._receipt

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._model)

    def _align(self, client: "ClientAPI", scope: str, live: list[Memory]) -> None:
        name = collection_name(scope)
        options: dict[str, Any] = {
            "metadata": {"scope": scope, "model": self._model},
            "configuration": {"hnsw": {"space": "cosine"}},
            "embedding_function": None,
        }
        collection = client.get_or_create_collection(name, **options)
        if (collection.metadata or {}).get("model") != self._model:
            self._embedder.embed([scope])  # keep the old vectors until the new model is known to work
            client.delete_collection(name)
            collection = client.create_collection(name, **options)
        held = set(collection.get(include=[])["ids"])
        if extra := sorted(held - {memory.id for memory in live}):
            collection.delete(ids=extra)
            self._receipt["removed"] += len(extra)
        missing = [memory for memory in live if memory.id not in held]
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            vectors: Any = self._embedder.embed([memory.text for memory in batch])
            collection.upsert(
                ids=[memory.id for memory in batch],
                embeddings=vectors,
                documents=[memory.text for memory in batch],
                metadatas=[_metadata(memory) for memory in batch],
            )
            self._receipt["added"] += len(batch)


def _metadata(memory: Memory) -> dict[str, str | float]:
    own = {"kind": memory.kind, "layer": memory.layer, "scope": memory.scope, "trust": memory.trust}
    return {**memory.provenance, **own, "observed_at": memory.observed_at}
