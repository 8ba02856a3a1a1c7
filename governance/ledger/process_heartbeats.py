"""Heartbeats of the long-running processes."""

import time
from dataclasses import dataclass

from governance.ledger import key_values, process_identity
from governance.ledger.database import Tx
from governance.ledger.schema import part

BEAT_SECONDS = 15
SILENT_AFTER_SECONDS = 60
_CLOCK = "clock_offset:"  # with the name of a part


@dataclass(frozen=True, slots=True)
class Heartbeat:
    alive: bool
    problem: str | None = None


def beat(tx: Tx, name: str, problem: str | None = None) -> None:
    if abs(_step_since_beat(tx, name)) > 1 or not key_values.get(tx, _CLOCK + name):
        key_values.put(tx, _CLOCK + name, _clock_offset())
    tx.upsert(
        part,
        {
            "name": name,
            "owner": process_identity.identify(),
            "seen_at": tx.now,
            "problem": problem,
        },
    )


def heartbeat(
    tx: Tx, name: str, within_seconds: float = SILENT_AFTER_SECONDS
) -> Heartbeat:
    row = tx.row(part.select().where(part.c.name == name))
    if row is None:
        return Heartbeat(alive=False)
    is_alive = process_identity.is_alive(row["owner"])
    age = tx.now - row["seen_at"]
    if is_alive and not 0 <= age <= within_seconds:
        age -= _step_since_beat(tx, name)
    if is_alive is False or age > within_seconds:
        return Heartbeat(alive=False)
    return Heartbeat(alive=True, problem=row["problem"])


def has_run(tx: Tx, name: str) -> bool:
    return bool(tx.count(part, part.c.name == name))


def _clock_offset() -> float:
    """It changes when the clock is set, and when this machine has slept."""
    return time.time() - time.monotonic()


def _step_since_beat(tx: Tx, name: str) -> float:
    """For a process of this machine."""
    offset = _clock_offset()
    return float(offset - key_values.get(tx, _CLOCK + name, offset))
