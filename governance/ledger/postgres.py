"""PostgreSQL as the ledger, made to keep the promises that the rest of the code has from SQLite."""

from functools import partial
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.string import StrDumperUnknown
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler, PGTypeCompiler
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg

from governance.errors import ConfigError

# A machine that vanishes in the middle of a write must not keep the lock from all the others.
ABANDONED_WRITE_SECONDS = 45
_PATIENCE_FACTOR = 3  # so that an ordinary writer outwaits such a machine
WRITE_LOCK = 0x43534C47
_CONNECTION = {
    "connect_timeout": "5",
    "keepalives_idle": "20",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
    "client_encoding": "utf8",
    "application_name": "countersign",
}


def create_engine(url: sa.URL, patience_seconds: int, **options: Any) -> sa.Engine:
    engine = sa.create_engine(
        url.set(
            drivername="postgresql+countersign", query={**_CONNECTION, **url.query}
        ),
        # a writer must see what was committed while it waited for the lock
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        pool_size=3,
        # a read inside a write needs a second connection, and must never wait for one
        max_overflow=-1,
        **options,
    )
    sa.event.listen(
        engine, "connect", partial(_configure, _PATIENCE_FACTOR * patience_seconds)
    )
    return engine


def begin_read(connection: sa.Connection) -> None:
    connection.execution_options(isolation_level="REPEATABLE READ")


def begin_write(connection: sa.Connection) -> None:
    patience = f"set_config('idle_in_transaction_session_timeout', '{ABANDONED_WRITE_SECONDS}s', true)"
    connection.exec_driver_sql(
        f"SELECT {patience}, pg_advisory_xact_lock({WRITE_LOCK})"
    )


def outage(error: BaseException) -> str | None:
    """The cause, if this error says that the server cannot be used for now."""
    cause: BaseException | None = error
    if isinstance(error, sa.exc.DBAPIError):
        cause = error.orig
    if not isinstance(
        cause, psycopg.OperationalError | psycopg.errors.IdleInTransactionSessionTimeout
    ):
        return None
    is_our_fault = isinstance(
        cause, psycopg.errors.ProgramLimitExceeded | psycopg.errors.StatementTooComplex
    )
    if is_our_fault:
        return None
    first_line = str(cause).partition("\n")[0]
    return " ".join(first_line.split()).rstrip(".")


class _Text(StrDumperUnknown):
    """PostgreSQL's text holds neither NUL nor half a surrogate pair. JSON escapes both, so payloads stay exact."""

    def dump(self, obj: str) -> bytes:
        return obj.replace("\0", "␀").encode(errors="backslashreplace")


class _Number(Loader):
    """A sum of integers would otherwise come back as a Decimal."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        if text.lstrip(b"-").isdigit():
            return int(text)
        return float(text)


def _configure(
    lock_wait_seconds: int, connection: psycopg.Connection[Any], _: object
) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise ConfigError(
            f"COUNTERSIGN_DATABASE_URL: that database is in {encoding}. Create it with ENCODING 'UTF8'."
        )
    connection.adapters.register_dumper(str, _Text)
    connection.adapters.register_loader("numeric", _Number)
    connection.execute(f"SET lock_timeout = '{lock_wait_seconds}s'")
    connection.commit()


class _Types(PGTypeCompiler):
    def visit_INTEGER(self, type_: Any, **options: Any) -> str:
        return "BIGINT"


class _Tables(PGDDLCompiler):
    def get_column_specification(self, column: Any, **options: Any) -> str:
        written = super().get_column_specification(column, **options)  # type: ignore[no-untyped-call]
        return str(written).replace(" SERIAL", " BIGSERIAL")


class _Queries(PGCompiler_psycopg):
    def render_bind_cast(self, type_: Any, dbapi_type: Any, sqltext: str) -> str:
        # the driver gives each number a type that is wide enough
        if isinstance(dbapi_type, sa.Integer):
            return sqltext
        return str(super().render_bind_cast(type_, dbapi_type, sqltext))  # type: ignore[no-untyped-call]


class Dialect(PGDialect_psycopg):
    """Every integer column has 64 bits, as in SQLite, and a query may ask for any number."""

    supports_statement_cache = True
    type_compiler_cls = _Types
    ddl_compiler = _Tables
    statement_compiler = _Queries


registry.register("postgresql.countersign", __name__, "Dialect")
