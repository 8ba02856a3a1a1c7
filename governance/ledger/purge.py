"""Takes one text out of every row of the ledger, and out of the pages that its file has freed."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from governance.ledger import schema
from governance.ledger.database import Ledger, Row, Tx


def holding(tx: Tx, table: sa.Table, spellings: Sequence[str]) -> Sequence[Row]:
    texts = [sa.cast(each, sa.Text) for each in table.c if isinstance(each.type, sa.Text | sa.JSON)]
    found = [
        text.icontains(each, autoescape=True) | text.contains(each, autoescape=True)
        for text in texts
        for each in spellings
    ]
    return tx.rows(table.select().where(sa.or_(*found))) if found else []


def scrub_rows(tx: Tx, spellings: Sequence[str], scrub: Callable[[str], str]) -> Counter[str]:
    """How many rows changed, by table."""
    changed = Counter[str]()
    for table in schema.metadata.sorted_tables:
        for row in holding(tx, table, spellings):
            own = [each == row[each.name] for each in table.primary_key]
            clean = {name: new for name, old in row.items() if (new := _scrubbed(old, scrub)) != old}
            if not clean:
                continue
            changed[table.name] += 1
            try:
                with tx.connection.begin_nested():
                    tx.change(table.update().where(*own).values(clean))
            except sa.exc.IntegrityError:  # it was part of a key, and another row is now the same
                tx.change(table.delete().where(*own))
    return changed


def follow_history(tx: Tx, renamed: dict[str, str]) -> None:
    """Rows name commits and blobs of the git history, which a rewrite gives new ids."""
    for table in (schema.placement, schema.patrol.watched_file, schema.proposal):
        for row in tx.rows(table.select()) if renamed else ():
            followed = {name: _scrubbed(old, lambda text: renamed.get(text, text)) for name, old in row.items()}
            if changes := {name: new for name, new in followed.items() if new != row[name]}:
                tx.change(table.update().where(*(each == row[each.name] for each in table.primary_key)).values(changes))


def compact(ledger: Ledger) -> bool:
    """False where the database is not ours to rewrite."""
    if ledger.engine.dialect.name != "sqlite":
        return False
    with ledger.engine.connect() as connection:
        connection.exec_driver_sql("VACUUM")
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return True


def _scrubbed(value: Any, scrub: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        # A name in plain lower case is one of ours, which the code reads.
        names = (name if name.replace("_", "").isalpha() and name.islower() else scrub(name) for name in value)
        return {name: _scrubbed(each, scrub) for name, each in zip(names, value.values(), strict=True)}
    if isinstance(value, list):
        return [_scrubbed(each, scrub) for each in value]
    return scrub(value) if isinstance(value, str) else value
