"""Where the drill's ledger is kept: in the home's file, or on a PostgreSQL server of the drill's own."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from benchmarks.crash.traffic import Traffic
from benchmarks.stage import from_tests


@contextmanager
def on_a_server(world: Any) -> Iterator[Any]:
    """Yields the server. Call it before the home's first command, which would make a ledger in the home."""
    with closing(from_tests("postgres").Postgres()) as server:
        world.set(database_url=server.url("migrated"))
        yield server


@contextmanager
def held_lock(traffic: Traffic) -> Iterator[None]:
    """On PostgreSQL the holder lacks the time limit of Countersign's own writers, so the server never ends it."""
    address, statement = traffic.world.home.ledger_file, "BEGIN IMMEDIATE"
    if url := traffic.settings.database_url:
        from governance.ledger.postgres import WRITE_LOCK

        address, statement = url, f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
    with from_tests("stopped_writer").holding_the_lock(address, statement):
        yield
