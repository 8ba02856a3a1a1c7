"""Talks to Chroma: through its client for writes, and by plain HTTP for searches."""

import hashlib
import re
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from governance.config import proxies
from governance.errors import CountersignError

if TYPE_CHECKING:
    from chromadb.api import ClientAPI

_COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"
_SEARCH_SECONDS = 2
_BACKOFF_SECONDS = 5
_WRITE_SECONDS = 60
_DAMAGED = "Chroma's index is damaged"


class ChromaUnavailable(CountersignError):
    pass


class NoCollection(ChromaUnavailable):
    pass


class IndexDamaged(ChromaUnavailable):
    pass


def collection_name(scope: str, home_id: str) -> str:
    # Chroma takes only some ASCII. The digest keeps names apart that differ in the rest, and homes that share a server.
    digest = hashlib.sha256(f"{scope}{home_id}".encode()).hexdigest()[:8]
    readable = re.sub(r"[^A-Za-z0-9]+", "-", scope).strip("-")
    return f"{readable}-{digest}"


def answers(url: str) -> bool:
    with closing(Searcher(url)) as client, suppress(ChromaUnavailable):
        client.check()
        return True
    return False


def connect(url: str) -> "ClientAPI":
    """Always the server: a PersistentClient that two processes share damages its store."""
    import chromadb
    from chromadb.config import Settings

    parts = urlsplit(url)
    secure = parts.scheme == "https"
    # _env_file: left alone, Chroma takes its settings from any .env in the working directory.
    settings = Settings(_env_file=None, anonymized_telemetry=False)
    default_port = 443 if secure else 80
    port = parts.port or default_port
    with proxies.ignored():  # searches go to it directly too
        client = chromadb.HttpClient(
            parts.hostname or "", port, secure, settings=settings
        )
    client._server._session.timeout = _WRITE_SECONDS  # type: ignore[attr-defined]  # it has no setting for one
    return client


class Searcher:
    """Avoids Chroma's client, which takes a second to import and slows each search."""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        self._idle: SimpleQueue[HTTPConnection] = SimpleQueue()
        self._ids: dict[tuple[str, str], str] = {}
        # by collection: until when, and why
        self._backoff: dict[str, tuple[float, str]] = {}

    def nearest(
        self, name: str, model: str, vector: Sequence[float], limit: int
    ) -> list[str]:
        body = msgspec.json.encode(
            {"query_embeddings": [vector], "n_results": limit, "include": []}
        )
        try:
            return self._query(name, model, body)
        except NoCollection:  # a rebuild makes a new one under the same name
            self._ids.pop((name, model), None)
            return self._query(name, model, body)

    def check(self) -> None:
        self._ask("", "/api/v2/heartbeat", None)

    def count(self, name: str, model: str) -> int | None:
        """None if it has no such collection, or cannot say."""
        with suppress(ChromaUnavailable):
            collection = self._ask(name, f"{_COLLECTIONS}/{name}", None)
            if _model_of(collection) == model:
                return int(
                    self._ask(name, f"{_COLLECTIONS}/{collection['id']}/count", None)
                )
        return None

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _query(self, name: str, model: str, body: bytes) -> list[str]:
        if (name, model) not in self._ids:
            collection = self._ask(name, f"{_COLLECTIONS}/{name}", None)
            if _model_of(collection) != model:
                raise NoCollection("Chroma is being indexed with a new model")
            self._ids[name, model] = collection["id"]
        collection_id = self._ids[name, model]
        answer = self._ask(name, f"{_COLLECTIONS}/{collection_id}/query", body)
        ids_by_query = answer.get("ids")
        if not ids_by_query or not ids_by_query[0]:
            raise NoCollection("Chroma has lost its index")
        return list(ids_by_query[0])

    def _ask(self, name: str, path: str, body: bytes | None) -> Any:
        until, problem = self._backoff.get(name, (0, ""))
        # a damaged or hung server is not asked again with every prompt
        if time.monotonic() < until:
            raise ChromaUnavailable(problem)
        try:
            status, content = self._exchange(path, body)
            if status == 200:
                expected = int if path.endswith("/count") else dict
                return msgspec.json.decode(content, type=expected)
            if status in (400, 404):
                raise NoCollection("Chroma has lost its index")
            problem = _DAMAGED
        except ConnectionRefusedError:
            raise ChromaUnavailable("Chroma is not running") from None
        except (OSError, HTTPException, msgspec.DecodeError):
            problem = "Chroma does not answer"
        self._backoff[name] = (time.monotonic() + _BACKOFF_SECONDS, problem)
        if problem == _DAMAGED:
            raise IndexDamaged(problem)
        raise ChromaUnavailable(problem)

    def _exchange(self, path: str, body: bytes | None) -> tuple[int, bytes]:
        try:
            connection = self._idle.get_nowait()
            is_reused = True
        except Empty:
            connection = self._connect()
            is_reused = False
        method = "POST" if body else "GET"
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = response.status, response.read()
        except (OSError, HTTPException) as error:
            connection.close()
            # Chroma has restarted since
            if is_reused and isinstance(error, ConnectionError):
                return self._exchange(path, body)
            raise
        self._idle.put(connection)
        return answer

    def _connect(self) -> HTTPConnection:
        host = self._url.hostname or ""
        if self._url.scheme == "https":
            return HTTPSConnection(host, self._url.port, timeout=_SEARCH_SECONDS)
        return HTTPConnection(host, self._url.port, timeout=_SEARCH_SECONDS)


def _model_of(collection: dict[str, Any]) -> object:
    metadata = collection.get("metadata") or {}
    return metadata.get("model")


@lru_cache(maxsize=4)
def searcher(url: str) -> Searcher:
    return Searcher(url)
