"""Counts what became of each gate's proposals, to show whether they are really read."""

from collections import Counter
from dataclasses import dataclass
from statistics import median

import sqlalchemy as sa

from governance.gates import holds, standing
from governance.gates.payloads import STRICT_CHECK
from governance.ledger.database import Row, Tx
from governance.ledger.schema import hold, proposal

DAYS = 30
FAIR_SAMPLE = 20
_SAMPLE_FOR_TOO_MANY = 10


@dataclass(frozen=True, slots=True)
class Tally:
    gate: str
    proposed: int
    approved: int
    edited: int
    rejected: int
    expired: int
    executed: int
    pending: int
    median_seconds_to_decide: float | None
    verdict: str | None  # decoration or under_briefed


def tallies(tx: Tx) -> list[Tally]:
    query = sa.select(
        hold.c.gate,
        hold.c.approved_at,
        hold.c.used_by,
        proposal.c.state,
        proposal.c.created_at,
        proposal.c.decided_at,
        proposal.c.decided_by,
        proposal.c.id,
        proposal.c.superseded_by,
    ).join_from(hold, proposal)
    since = tx.now - DAYS * 86_400
    # No gate held a strict call, and the operator never saw a returned draft.
    was_shown_by_a_gate = (
        hold.c.gate != STRICT_CHECK,
        hold.c.outcome != holds.RETURNED,
    )
    rows = tx.rows(query.where(hold.c.opened_at > since, *was_shown_by_a_gate))
    edit_ids = {row["superseded_by"] for row in rows}
    by_gate: dict[str, list[Row]] = {}
    for row in rows:
        by_gate.setdefault(row["gate"], []).append(row)
    return [_tally(gate, by_gate[gate], edit_ids) for gate in sorted(by_gate)]


def _tally(gate: str, rows: list[Row], edit_ids: set[str]) -> Tally:
    states = Counter(row["state"] for row in rows)
    approved = sum(1 for row in rows if row["approved_at"])
    going_out = sum(1 for row in rows if row["state"] == "approved" and row["used_by"])
    originals = [row for row in rows if row["id"] not in edit_ids]
    # Nobody read these, so they say nothing about how well the others are read.
    unread = {row["id"] for row in rows if standing.is_actor(row["decided_by"])}
    waits = []
    for row in originals:
        if row["decided_at"] and row["id"] not in unread:
            waits.append(row["decided_at"] - row["created_at"])
    median_wait = median(waits) if waits else None
    return Tally(
        gate,
        proposed=len(originals),
        approved=approved,
        edited=states["superseded"],
        rejected=states["rejected"],
        expired=states["expired"],
        executed=states["done"] + going_out,
        pending=states["pending"],
        median_seconds_to_decide=median_wait,
        verdict=_verdict(
            approved - len(unread), states["rejected"], states["superseded"]
        ),
    )


def _verdict(approved: int, rejected: int, edited: int) -> str | None:
    if approved >= FAIR_SAMPLE and not rejected and not edited:
        return "decoration"
    if approved + rejected >= _SAMPLE_FOR_TOO_MANY and rejected >= approved:
        return "under_briefed"
    return None
