"""Connects to the ledger and hands out transactions."""

import json
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from governance.errors import ConfigError, LedgerDamaged, LedgerUnreachable

Clock = Callable[[], float]
Row = Mapping[Any, Any]
MIGRATIONS = Path(__file__).with_name("migrations")
_TURN_SECONDS = 120
_BUSY_SECONDS = 30
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_PASSING_FAULTS = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
)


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
        return int(
            self.value(sa.select(sa.func.count()).select_from(table).where(*where))
        )

    def change(self, statement: sa.Executable) -> int:
        """Run an update or a delete; returns how many rows it touched."""
        return self.connection.execute(statement).rowcount

    def insert(self, table: sa.Table, **values: Any) -> Any:
        """Add a row; returns its primary key."""
        key = self.connection.execute(
            table.insert().values(values)
        ).inserted_primary_key
        if not key:
            return None
        return key[0]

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
        insert = self._insert(table)
        keys = [column.name for column in table.primary_key]
        changed = {name: insert.excluded[name] for name in rows[0] if name not in keys}
        self.connection.execute(
            insert.on_conflict_do_update(index_elements=keys, set_=changed), list(rows)
        )

    def _insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        if self.connection.dialect.name == "sqlite":
            return sqlite.insert(table)
        return postgresql.insert(table)


class Ledger:
    def __init__(self, engine: sa.Engine, clock: Clock = time.time) -> None:
        self.engine = engine
        self.clock = clock
        # A home's own ledger has these. The file tells every process of damage that one of them has met.
        self.damage_file: Path | None = None
        self.how_to_restore: Callable[[], str] = lambda: ""

    @contextmanager
    def read(self) -> Iterator[Tx]:
        """A transaction that sees one state of the ledger throughout."""
        with self._noticing_faults("read"), self.engine.connect() as connection:
            connection.connection.execute("BEGIN")  # the pool ends it
            yield Tx(connection, self.clock())

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """A transaction that holds the write lock from its start, so what it reads stays true."""
        if self.damage_file and self.damage_file.exists():
            raise self.damage("is damaged")
        with self._noticing_faults("written"), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield Tx(connection, self.clock())

    @contextmanager
    def savepoint(self, tx: Tx) -> Iterator[None]:
        """An error undoes only this part of a write. LedgerUnreachable means that the whole of it is lost."""
        with self._noticing_faults("written"):
            savepoint = tx.connection.begin_nested()
            try:
                with self._noticing_faults("written"):
                    yield
            except LedgerUnreachable:
                raise  # there may be no savepoint left to go back to
            except BaseException:
                savepoint.rollback()
                raise
            savepoint.commit()

    def check(self) -> None:
        """Reads the whole file. Raises LedgerDamaged if it is not sound."""
        if self.engine.dialect.name != "sqlite":
            return
        with self.read() as tx:
            verdict = tx.value(sa.text("PRAGMA quick_check(1)"))
        if verdict != "ok":
            raise self.found_damaged(f"is damaged ({' '.join(verdict.split())[:100]})")

    def damage(self, state: str) -> LedgerDamaged:
        self.engine.dispose()  # the next connection gets the file that is put in its place
        problem = f"{described(self.engine.url)} {state}, so it cannot be opened. Nothing was changed."
        return LedgerDamaged(f"{problem} {self.how_to_restore()}".rstrip())

    def found_damaged(self, state: str) -> LedgerDamaged:
        if self.damage_file:
            with suppress(OSError):
                self.damage_file.touch()
        return self.damage(state)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _noticing_faults(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            code = getattr(cause, "sqlite_errorcode", None) or 0
            if self.damage_file and (state := file_state(self.engine.url)):
                raise self.damage(state) from None
            if code == sqlite3.SQLITE_READONLY_DBMOVED:
                self.engine.dispose()
            elif code & 0xFF in _DAMAGE:
                raise self.found_damaged(f"is damaged ({cause})") from None
            elif code & 0xFF not in _PASSING_FAULTS:
                raise
            raise LedgerUnreachable(
                f"{described(self.engine.url)} cannot be {action}: {cause}."
            ) from None


class ServerLedger(Ledger):
    """The same two kinds of transaction on PostgreSQL, which several machines can share."""

    def __init__(self, url: sa.URL, clock: Clock, patience_seconds: int) -> None:
        try:
            from governance.ledger import postgres
        except ImportError:
            raise ConfigError(
                "COUNTERSIGN_DATABASE_URL: PostgreSQL's driver, psycopg, is not installed. "
                "Install Countersign again with its `postgres` extra."
            ) from None
        super().__init__(
            postgres.create_engine(
                url, patience_seconds, hide_parameters=True, json_serializer=_to_json
            ),
            clock,
        )
        self._postgres = postgres
        # so that waiting threads do not each hold one of the server's connections
        self._turn = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with self._noticing_faults("read"), self.engine.connect() as connection:
            self._postgres.begin_read(connection)
            yield Tx(connection, self.clock())

    @contextmanager
    def write(self) -> Iterator[Tx]:
        if not self._turn.acquire(timeout=_TURN_SECONDS):
            raise LedgerUnreachable(
                f"{described(self.engine.url)} is busy with another write."
            )
        try:
            with self._noticing_faults("written"), self.engine.begin() as connection:
                self._postgres.begin_write(connection)
                yield Tx(connection, self.clock())
        finally:
            self._turn.release()

    @contextmanager
    def _noticing_faults(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if cause := self._postgres.outage(error):
                raise LedgerUnreachable(
                    f"{described(self.engine.url)} cannot be reached: {cause}."
                ) from None
            raise


def connect(
    address: sa.URL, clock: Clock = time.time, patience_seconds: int = _BUSY_SECONDS
) -> Ledger:
    """The database as it is, at whatever schema version."""
    if address.get_backend_name() != "sqlite":
        return ServerLedger(address, clock, patience_seconds)
    ledger = Ledger(
        sa.create_engine(address, hide_parameters=True, json_serializer=_to_json), clock
    )
    sa.event.listen(
        ledger.engine, "connect", partial(_configure_sqlite, patience_seconds)
    )
    # A command skips the garbage collection that would close the file at its exit.
    weakref.finalize(ledger, ledger.engine.dispose)
    return ledger


def file_url(path: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(path))


def file_state(url: sa.URL) -> str:
    """What is wrong with an SQLite file, as far as can be told without reading it."""
    if url.get_backend_name() != "sqlite":
        return ""
    try:
        return "" if os.stat(url.database or "").st_size else "is empty"
    except FileNotFoundError:
        return "is missing"
    except OSError:
        return ""


def described(url: sa.URL) -> str:
    """Without the user and the options, either of which can hold a password."""
    return f"The ledger at {sa.URL.create(url.get_backend_name(), host=url.host, port=url.port, database=url.database)}"


def wal_is_safe(version: tuple[int, int, int] = sqlite3.sqlite_version_info) -> bool:
    """Whether this SQLite has the fix for the race that can corrupt a WAL database on reset."""
    return (
        version >= (3, 51, 3)
        or (3, 50, 7) <= version < (3, 51)
        or (3, 44, 6) <= version < (3, 45)
    )


def _to_json(value: Any) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeError:  # a path that is no UTF-8, which only escapes can carry
        return json.dumps(value)


def _configure_sqlite(
    patience_seconds: int, connection: sqlite3.Connection, _: object
) -> None:
    # transactions begin where Ledger says, not where sqlite3 guesses
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout = {patience_seconds * 1000}")
    # The journal mode is left as the file has it. A host and its containers may have different versions of SQLite.
    # secure_delete: a passage that has been read and erased must not linger in free pages.
    for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def revision(tx: Tx) -> str:
    """Empty for a database that has no tables yet."""
    if not sa.inspect(tx.connection).has_table("alembic_version"):
        return ""
    return str(tx.value(sa.text("SELECT version_num FROM alembic_version")) or "")


def migrate(tx: Tx, to: str = "head") -> None:
    from alembic import command  # slow to import, and needed once per release
    from alembic.config import Config

    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)
