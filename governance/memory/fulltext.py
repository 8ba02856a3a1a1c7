"""Which memories hold these terms. The only module that knows SQLite's FTS5; elsewhere it is a scan."""

import hashlib
from collections.abc import Sequence

import sqlalchemy as sa

from governance.ledger.database import Tx
from governance.ledger.schema import memory

Entry = tuple[int, str]  # a memory's number, and its terms
TABLE_PREFIX = "memory_words_"


def add(tx: Tx, scope: str, entries: Sequence[Entry]) -> None:
    if _has_fts(tx):
        # A table per scope: a search then costs nothing for what other agents know.
        table, run = _table(scope), tx.connection.exec_driver_sql
        run(f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING fts5(terms, content='', tokenize='ascii')")
        run(f"INSERT INTO {table} (rowid, terms) VALUES (?, ?)", list(entries))


def remove(tx: Tx, scope: str, entries: Sequence[Entry]) -> None:
    if _has_fts(tx):
        table = _table(scope)
        tx.connection.exec_driver_sql(
            f"INSERT INTO {table} ({table}, rowid, terms) VALUES ('delete', ?, ?)", list(entries)
        )


def drop_all(tx: Tx) -> None:
    if _has_fts(tx):
        own = f"SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE {TABLE_PREFIX}%'"
        for table in tx.values(sa.text(own)):
            tx.connection.exec_driver_sql(f"DROP TABLE {table}")


def best_with_any(tx: Tx, scope: str, terms: Sequence[str], limit: int) -> list[int]:
    if _has_fts(tx):
        return _match(tx, scope, " OR ".join(map(_quoted, terms)), f"bm25({_table(scope)})", limit)
    held = sum((sa.case((_holds(term), 1), else_=0) for term in terms), sa.literal(0))
    return tx.values(_live(scope).where(held > 0).order_by(held.desc(), memory.c.number.desc()).limit(limit))


def newest_with_all(tx: Tx, scope: str, terms: Sequence[str], limit: int) -> list[int]:
    if _has_fts(tx):
        return _match(tx, scope, " AND ".join(map(_quoted, terms)), "rowid DESC", limit)
    return tx.values(_live(scope).where(*map(_holds, terms)).order_by(memory.c.number.desc()).limit(limit))


def _match(tx: Tx, scope: str, expression: str, order: str, limit: int) -> list[int]:
    table = _table(scope)
    query = f"SELECT rowid FROM {table} WHERE {table} MATCH ? ORDER BY {order} LIMIT ?"
    return [number for (number,) in tx.connection.connection.execute(query, (expression, limit)).fetchall()]


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'


def _holds(term: str) -> sa.ColumnElement[bool]:
    return (" " + memory.c.terms + " ").contains(f" {term} ", autoescape=True)


def _live(scope: str) -> sa.Select[int]:
    return sa.select(memory.c.number).where(memory.c.state == "live", memory.c.scope == scope)


def _has_fts(tx: Tx) -> bool:
    return tx.connection.dialect.name == "sqlite"


def _table(scope: str) -> str:
    return TABLE_PREFIX + hashlib.sha256(scope.encode()).hexdigest()[:16]
