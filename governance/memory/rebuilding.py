"""Makes Chroma anew from the ledger, without opening what it held."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress

import psutil
from filelock import Timeout

from governance.config.home import Home
from governance.config.settings import Settings
from governance.errors import CountersignError
from governance.ledger import key_values, process_identity
from governance.ledger.database import Ledger
from governance.ledger.jobs import Receipt
from governance.memory import records, vectors
from governance.memory.index import DAMAGED, Indexer
from governance.stack import chroma, endpoints

_RESTART_SECONDS = 60


def rebuild(
    home: Home,
    settings: Settings,
    ledger: Ledger,
    advance: Callable[[int], None] | None = None,
) -> Receipt:
    """With the stack down, the next `up` does the filling. Until then nothing is lost: the ledger has the vectors."""
    with home.lock("index"):
        with ledger.write() as tx:
            records.reset_keywords(tx)
            vectors.mark(tx, None, in_chroma=False)
            key_values.drop(tx, DAMAGED)
            records.queue_indexing(tx)
        places = endpoints.current(home, settings)
        if not settings.chroma_url or runs_own_chroma(home):
            _wipe(home, places)
        return Indexer(
            ledger, places.chroma_url, settings.embedding_model, advance
        ).run(afresh=True)


def runs_own_chroma(home: Home) -> bool:
    """Whether `up` has started one. It gives its parts the address as if that were configured."""
    started = endpoints.last_started(home)
    if started is None or not started.chroma_url or not started.supervisor:
        return False
    return bool(process_identity.is_alive(started.supervisor))


def _wipe(home: Home, places: endpoints.Endpoints) -> None:
    supervisor = None
    if places.supervisor:
        supervisor = process_identity.find(places.supervisor)
    if supervisor is None:
        try:
            with home.lock("stack", timeout_seconds=0):
                shutil.rmtree(home.root / "chroma", ignore_errors=True)
            return
        except Timeout:
            raise CountersignError(
                "The stack is starting or stopping. Try again in a moment."
            ) from None
    with suppress(psutil.NoSuchProcess):
        for child in supervisor.children():
            _kill_if_chroma(child)
    # At once, before supervisord has started the next one.
    aside = home.root / "chroma.old"
    shutil.rmtree(aside, ignore_errors=True)
    with suppress(FileNotFoundError):
        (home.root / "chroma").rename(aside)
    shutil.rmtree(aside, ignore_errors=True)
    deadline = time.monotonic() + _RESTART_SECONDS
    while not chroma.answers(places.chroma_url or ""):
        if time.monotonic() > deadline:
            raise CountersignError(
                "Chroma did not start again. See `countersign logs chroma`."
            )
        time.sleep(0.2)


def _kill_if_chroma(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        if any("chromadb_rust_bindings" in argument for argument in process.cmdline()):
            process.kill()
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)
