"""Carries a home's SQLite ledger into an empty PostgreSQL database, so that no id is issued twice."""

import sqlalchemy as sa

from governance.errors import CountersignError
from governance.ledger import audit, parts, schema
from governance.ledger.database import Tx

_BATCH_ROWS = 2000


def copy(source: Tx, target: Tx) -> None:
    if any(parts.heartbeat(source, name).alive for name in source.values(sa.select(schema.part.c.name))):
        raise CountersignError(
            "COUNTERSIGN_DATABASE_URL is new, and the stack still runs on the ledger in the home. "
            "Stop it with `countersign down`; the next start moves the ledger over."
        )
    last_ids = {row["name"]: row["seq"] for row in source.rows(sa.text("SELECT name, seq FROM sqlite_sequence"))}
    for table in schema.metadata.sorted_tables:
        for batch in source.connection.execute(table.select()).mappings().partitions(_BATCH_ROWS):
            target.connection.execute(table.insert(), [dict(row) for row in batch])
        if last_id := last_ids.get(table.name):
            sequence = sa.func.pg_get_serial_sequence(sa.literal(f'"{table.name}"'), "id")
            target.value(sa.select(sa.func.setval(sequence, last_id)))
    audit.record(target, "ledger.moved", "ledger")
