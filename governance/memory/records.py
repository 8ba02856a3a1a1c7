"""The memory table."""

from dataclasses import asdict, dataclass

from governance.ledger import jobs
from governance.ledger.database import Tx
from governance.ledger.schema import memory as table

INDEX_JOB = "index"


@dataclass(frozen=True, slots=True)
class Memory:
    id: str
    kind: str
    layer: str
    scope: str
    text: str
    trust: str
    provenance: dict[str, str]
    observed_at: float
    review_at: float | None
    state: str = "live"


def add(tx: Tx, memory: Memory) -> None:
    tx.upsert(table, asdict(memory))
    jobs.add_unless_queued(tx, INDEX_JOB)


def retire(tx: Tx, memory_id: str) -> None:
    if tx.change(table.update().where(table.c.id == memory_id, table.c.state == "live").values(state="retired")):
        jobs.add_unless_queued(tx, INDEX_JOB)


def live_by_scope(tx: Tx) -> dict[str, list[Memory]]:
    """Every scope that has had a memory, with those that are live."""
    scopes: dict[str, list[Memory]] = {}
    for row in tx.rows(table.select()):
        live = scopes.setdefault(row["scope"], [])
        if row["state"] == "live":
            live.append(Memory(**row))
    return scopes
