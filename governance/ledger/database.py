"""Opens the ledger and hands out transactions."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from governance.config.home import Home
from governance.errors import ConfigError, CountersignError
from governance.ledger import schema

Clock = Callable[[], float]
Row = Mapping[Any, Any]
MIGRATIONS = Path(__file__).with_name("migrations")
_POSTGRES_WRITE_LOCK = 0x43534C47


@dataclass(frozen=True, slots=True)
class Tx:
    """One transaction, and the moment at which it happens."""

    connection: sa.Connection
    now: float

    def rows(self, query: sa.Executable) -> Sequence[Row]:
        return self.connection.execute(query).mappings().all()

    def row(self, query: sa.Executable) -> Row | None:
        return self.connection.execute(query).mappings().first()

    def value(self, query: sa.Executable) -> Any:
        return self.connection.execute(query).scalar()

    def values(self, query: sa.Executable) -> list[Any]:
        return list(self.connection.execute(query).scalars())

    def count(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> int:
        return int(self.value(sa.select(sa.func.count()).select_from(table).where(*where)))

    def change(self, statement: sa.Executable) -> int:
        """Run an update or a delete; returns how many rows it touched."""
        return self.connection.execute(statement).rowcount

    def insert(self, table: sa.Table, **values: Any) -> Any:
        """Add a row; returns its primary key."""
        key = self.connection.execute(table.insert().values(values)).inserted_primary_key
        return key[0] if key else None

    def insert_new(self, table: sa.Table, *rows: Row) -> bool:
        """Add the rows that break no unique constraint. For one row, says whether it was new."""
        if not rows:
            return False
        statement = self._insert(table).on_conflict_do_nothing()
        counted = statement.execution_options(preserve_rowcount=True)
        return self.connection.execute(counted, list(rows)).rowcount > 0

    def upsert(self, table: sa.Table, *rows: Row) -> None:
        if not rows:
            return
        insert, keys = self._insert(table), [column.name for column in table.primary_key]
        changed = {name: insert.excluded[name] for name in rows[0] if name not in keys}
        self.connection.execute(insert.on_conflict_do_update(index_elements=keys, set_=changed), list(rows))

    def _insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self.connection.dialect.name == "sqlite" else postgresql.insert(table)


class Ledger:
    def __init__(self, engine: sa.Engine, clock: Clock = time.time) -> None:
        self.engine = engine
        self.clock = clock

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with self.engine.connect() as connection:
            if connection.dialect.name == "sqlite":
                connection.connection.execute("BEGIN")  # the pool ends it
            yield Tx(connection, self.clock())

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """A transaction that holds the write lock from its start, so what it reads stays true."""
        with self.engine.begin() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRES_WRITE_LOCK)))
            yield Tx(connection, self.clock())

    def close(self) -> None:
        self.engine.dispose()


def open_ledger(home: Home, url: str | None = None, clock: Clock = time.time) -> Ledger:
    """Open the ledger, creating or upgrading it as needed."""
    if url is None and not home.ledger_file.exists():
        os.close(os.open(home.ledger_file, os.O_CREAT | os.O_WRONLY, 0o600))
    try:
        engine = sa.create_engine(
            url or sa.URL.create("sqlite", database=str(home.ledger_file)),
            hide_parameters=True,
            json_serializer=_to_json,
        )
    except ImportError as error:
        raise ConfigError(f"COUNTERSIGN_DATABASE_URL: its driver is not installed ({error.name}).") from None
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", _configure_sqlite)
    ledger = Ledger(engine, clock)
    try:
        with ledger.read() as tx:
            current = _revision(tx)
        if current != schema.REVISION:
            _migrate(ledger)
    except sa.exc.DBAPIError as error:
        raise CountersignError(f"The ledger at {engine.url} cannot be opened: {error.orig}") from error
    return ledger


def wal_is_safe(version: tuple[int, int, int] = sqlite3.sqlite_version_info) -> bool:
    """Whether this SQLite has the fix for the race that can corrupt a WAL database on reset."""
    return version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)


def _to_json(value: Any) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeError:  # a path that is no UTF-8, which only escapes can carry
        return json.dumps(value)


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # transactions begin where Ledger says, not where sqlite3 guesses
    connection.execute("PRAGMA busy_timeout = 30000")
    wanted = "wal" if wal_is_safe() else "delete"
    if connection.execute("PRAGMA journal_mode").fetchone()[0] != wanted:
        connection.execute(f"PRAGMA journal_mode = {wanted}")
    # secure_delete: a passage that has been read and erased must not linger in free pages.
    for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _revision(tx: Tx) -> str | None:
    if not sa.inspect(tx.connection).has_table("alembic_version"):
        return None
    return str(tx.value(sa.text("SELECT version_num FROM alembic_version")))


def _migrate(ledger: Ledger) -> None:
    from alembic import command  # slow to import, and needed once per release
    from alembic.config import Config

    with ledger.write() as tx:
        if (_revision(tx) or "") > schema.REVISION:
            raise CountersignError("This home was written by a newer Countersign. Upgrade to open it.")
        config = Config(attributes={"connection": tx.connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
