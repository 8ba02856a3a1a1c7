"""The ledger's copy of each live memory's vector. Chroma is filled from it, and its hits are scored by it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from governance.ledger.database import Tx
from governance.ledger.prepared import Prepared
from governance.ledger.schema import memory
from governance.ledger.schema import memory_vector as table
from governance.memory import records
from governance.memory.records import LIVE, Memory

if TYPE_CHECKING:
    from numpy.typing import NDArray

Vector = Sequence[float]
_MAX_SCANNED = 50_000
_OF_SCOPE = (
    table.c.scope == sa.bindparam("scope"),
    table.c.model == sa.bindparam("model"),
)
_WAITING = Prepared(
    sa.select(table.c.memory_id, table.c.vector)
    .where(*_OF_SCOPE, table.c.in_chroma == sa.false())
    .limit(sa.bindparam("most"))
)
_ALL = Prepared(sa.select(table.c.memory_id, table.c.vector).where(*_OF_SCOPE))
_ANY_IN_CHROMA = Prepared(
    sa.select(table.c.memory_id)
    .where(*_OF_SCOPE, table.c.in_chroma == sa.true())
    .limit(1)
)


def store(
    tx: Tx, model: str, memories: Sequence[Memory], vectors: Sequence[Vector]
) -> None:
    """Skips those that were retired or reworded while they were being embedded."""
    ids = [record.id for record in memories]
    live = sa.select(memory.c.id, memory.c.text).where(memory.c.id.in_(ids), LIVE)
    texts = {row["id"]: row["text"] for row in tx.rows(live)}
    rows = (
        {
            "memory_id": record.id,
            "scope": record.scope,
            "model": model,
            "in_chroma": False,
            "vector": pack(vector),
        }
        for record, vector in zip(memories, vectors, strict=True)
        if texts.get(record.id) == record.text
    )
    tx.upsert(table, *rows)


def copy(tx: Tx, old_id: str, new: Memory) -> None:
    """Gives a fact's new reading the vector of the old one, so that it is found by meaning at once."""
    if row := tx.row(table.select().where(table.c.memory_id == old_id)):
        tx.upsert(
            table, {**row, "memory_id": new.id, "scope": new.scope, "in_chroma": False}
        )


def pack(vector: Vector) -> bytes:
    import numpy

    return numpy.asarray(vector, dtype="<f2").tobytes()


def matrix(packed: Sequence[bytes]) -> "NDArray[Any]":
    import numpy

    flat = numpy.frombuffer(b"".join(packed), dtype="<f2")
    return flat.reshape(len(packed), -1).astype(numpy.float32)


def cosines(packed: Sequence[bytes], vector: Vector) -> "NDArray[Any]":
    import numpy

    # Not `@`: a BLAS library would start threads that spin while Chroma needs the core.
    query = numpy.asarray(vector, dtype=numpy.float32)
    return numpy.asarray(numpy.einsum("ij,j->i", matrix(packed), query))


def of(tx: Tx, model: str, ids: Sequence[str]) -> dict[str, bytes]:
    wanted = (table.c.memory_id.in_(ids), table.c.model == model)
    query = sa.select(table.c.memory_id, table.c.vector).where(*wanted)
    return {row["memory_id"]: row["vector"] for row in tx.rows(query)}


def missing(tx: Tx, model: str, after_number: int, limit: int) -> list[Memory]:
    has_one = sa.exists().where(
        table.c.memory_id == memory.c.id, table.c.model == model
    )
    is_later = memory.c.number > after_number
    return records.find(
        tx, is_later, memory.c.removed_at.is_(None), LIVE, ~has_one, limit=limit
    )


def is_any_in_chroma(tx: Tx, model: str, scope: str) -> bool:
    return bool(_ANY_IN_CHROMA.rows(tx, scope=scope, model=model))


def waiting(
    tx: Tx, model: str, scope: str, limit: int = _MAX_SCANNED
) -> dict[str, bytes]:
    """Those that Chroma does not have yet."""
    return dict(_WAITING.rows(tx, scope=scope, model=model, most=limit))


def all_in(tx: Tx, model: str, scope: str) -> dict[str, bytes]:
    return dict(_ALL.rows(tx, scope=scope, model=model))


def nearest(packed: dict[str, bytes], vector: Vector, limit: int) -> list[str]:
    if len(packed) <= limit:
        return list(packed)
    ids = list(packed)
    scores = cosines(list(packed.values()), vector)
    best = (-scores).argsort()[:limit]
    return [ids[index] for index in best]


def count(tx: Tx, model: str, scope: str) -> int:
    return tx.count(table, table.c.scope == scope, table.c.model == model)


def ids_in(tx: Tx, model: str, scope: str) -> list[str]:
    own = (table.c.scope == scope, table.c.model == model)
    return tx.values(sa.select(table.c.memory_id).where(*own))


def mark(tx: Tx, ids: Sequence[str] | None, *, in_chroma: bool) -> None:
    if ids is None:
        tx.change(table.update().values(in_chroma=in_chroma))
        return
    for start in range(0, len(ids), 5000):
        part = table.c.memory_id.in_(ids[start : start + 5000])
        tx.change(table.update().where(part).values(in_chroma=in_chroma))
