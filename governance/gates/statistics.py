"""Is the gate real? What became of the proposals of each class."""

from dataclasses import dataclass
from statistics import median

import sqlalchemy as sa

from governance.ledger.database import Tx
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
    columns = (hold.c.gate, hold.c.approved_at, hold.c.used_by, proposal.c.state, proposal.c.created_at)
    query = sa.select(*columns, proposal.c.decided_at, proposal.c.id, proposal.c.superseded_by).join_from(
        hold, proposal
    )
    rows = tx.rows(query.where(hold.c.opened_at > tx.now - DAYS * 86_400))
    edits = {row["superseded_by"] for row in rows}
    found = []
    for gate in sorted({row["gate"] for row in rows}):
        own = [row for row in rows if row["gate"] == gate]
        states = [row["state"] for row in own]
        approved, rejected = sum(bool(row["approved_at"]) for row in own), states.count("rejected")
        waits = [row["decided_at"] - row["created_at"] for row in own if row["decided_at"] and row["id"] not in edits]
        found.append(
            Tally(
                gate,
                proposed=sum(row["id"] not in edits for row in own),
                approved=approved,
                edited=states.count("superseded"),
                rejected=rejected,
                expired=states.count("expired"),
                executed=sum(
                    row["state"] == "done" or (row["state"] == "approved" and bool(row["used_by"])) for row in own
                ),
                pending=states.count("pending"),
                median_seconds_to_decide=median(waits) if waits else None,
                verdict=_verdict(approved, rejected, states.count("superseded")),
            )
        )
    return found


def _verdict(approved: int, rejected: int, edited: int) -> str | None:
    if approved >= FAIR_SAMPLE and not rejected and not edited:
        return "decoration"
    return "under_briefed" if approved + rejected >= _SAMPLE_FOR_TOO_MANY and rejected >= approved else None
