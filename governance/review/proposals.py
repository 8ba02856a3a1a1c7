"""One table and one state machine for every kind of proposal. A payload never changes."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from governance.config.fleet import ALL_AGENTS
from governance.ledger import audit, key_values, outbox
from governance.ledger.database import Tx
from governance.ledger.schema import proposal as table

OPEN_STATES = ("pending", "approved", "unknown")
CLOSED_STATES = ("done", "rejected", "expired", "failed", "superseded", "undone")
_NEXT_STATES = {
    # the last only by a restore
    "pending": {"approved", "rejected", "expired", "superseded", "unknown"},
    "approved": {
        "done",
        "pending",
        "failed",
        "unknown",
        "superseded",
        "undone",
        "expired",
    },
    "unknown": {"done", "failed"},
    "expired": {"pending"},
    "failed": {"pending"},
    "done": {"undone", "superseded"},
    "rejected": {"pending", "superseded"},
    "undone": {"superseded", "approved", "pending"},
    "superseded": {"approved"},
}


@dataclass(frozen=True, slots=True)
class Proposal:
    id: str
    kind: str
    number: int
    agent: str
    payload: dict[str, Any]
    digest: str
    state: str
    rank: int
    created_at: float
    decided_at: float | None
    decided_by: str | None
    note: str  # the operator's reason for a rejection
    obstacle: dict[str, Any] | None  # what stopped an approval from taking effect
    superseded_by: str | None


def stage(
    tx: Tx,
    kind: str,
    prefix: str,
    agent: str,
    payload: dict[str, Any],
    rank: int,
    actor: str = audit.SYSTEM,
) -> Proposal:
    number = key_values.next_number(tx, kind)
    proposal_id = tx.insert(
        table,
        id=f"{prefix}{number}",
        kind=kind,
        number=number,
        agent=agent,
        payload=payload,
        digest=hashlib.sha256(json.dumps(payload, sort_keys=True).encode()).hexdigest(),
        state="pending",
        rank=rank,
        created_at=tx.now,
        note="",
    )
    audit.record(tx, "proposal.staged", proposal_id, actor)
    return require(tx, proposal_id)


def move(
    tx: Tx, proposal: Proposal, state: str, actor: str = audit.SYSTEM, **changes: Any
) -> bool:
    """Change state, with its audit entry and its cards' refresh. False if somebody else got there first."""
    if state not in _NEXT_STATES.get(proposal.state, ()):
        return False
    unchanged = (
        table.c.id == proposal.id,
        table.c.state == proposal.state,
        table.c.digest == proposal.digest,
    )
    if not tx.change(
        table.update()
        .where(*unchanged)
        .values({"obstacle": None, **changes, "state": state})
    ):
        return False
    detail = {
        key: value
        for key, value in changes.items()
        if value and not key.startswith("decided")
    }
    audit.record(tx, f"proposal.{state}", proposal.id, actor, **detail)
    outbox.mark_cards_stale(tx, proposal.id)
    return True


def return_to_pending(
    tx: Tx, proposal: Proposal, obstacle: dict[str, Any] | None = None
) -> None:
    """Takes back an approval that cannot be carried out."""
    move(tx, proposal, "pending", obstacle=obstacle, decided_at=None, decided_by=None)


def decide(tx: Tx, proposal: Proposal, state: str, actor: str, **changes: Any) -> bool:
    return move(
        tx, proposal, state, actor, decided_at=tx.now, decided_by=actor, **changes
    )


def finish(tx: Tx, proposal: Proposal) -> None:
    """An approved proposal has taken effect."""
    move(tx, proposal, "done")


def reopen(tx: Tx, proposal: Proposal, actor: str) -> bool:
    """It waits again, for a new decision."""
    return move(
        tx, proposal, "pending", actor, decided_at=None, decided_by=None, note=""
    )


def explain(tx: Tx, proposal: Proposal, actor: str, note: str) -> None:
    tx.change(table.update().where(table.c.id == proposal.id).values(note=note))
    audit.record(tx, "proposal.explained", proposal.id, actor, note=note)


def reassign(tx: Tx, proposal: Proposal, agent: str) -> None:
    tx.change(table.update().where(table.c.id == proposal.id).values(agent=agent))
    outbox.mark_cards_stale(tx, proposal.id)


def redirect(tx: Tx, superseded: Proposal, successor_id: str) -> None:
    """Names another proposal as the one that took its place."""
    own = table.c.id == superseded.id
    tx.change(table.update().where(own).values(superseded_by=successor_id))
    outbox.mark_cards_stale(tx, superseded.id)


def promote(tx: Tx, proposal_id: str, by: int) -> None:
    tx.change(
        table.update().where(table.c.id == proposal_id).values(rank=table.c.rank + by)
    )


def get(tx: Tx, proposal_id: str) -> Proposal | None:
    row = tx.row(table.select().where(table.c.id == proposal_id))
    if row is None:
        return None
    return Proposal(**row)


def require(tx: Tx, proposal_id: str) -> Proposal:
    found = get(tx, proposal_id)
    assert found is not None, proposal_id
    return found


def latest_version(tx: Tx, proposal_id: str) -> Proposal:
    found = require(tx, proposal_id)
    if found.superseded_by:
        return latest_version(tx, found.superseded_by)
    return found


def superseded_by(tx: Tx, proposal_id: str) -> list[Proposal]:
    query = table.select().where(
        table.c.state == "superseded", table.c.superseded_by == proposal_id
    )
    return [Proposal(**row) for row in tx.rows(query)]


def find(
    tx: Tx,
    *states: str,
    kind: str | None = None,
    agents: Collection[str] | None = None,
    limit: int | None = None,
    offset: int = 0,
    order: tuple[sa.ColumnElement[Any], ...] = (table.c.number,),
) -> list[Proposal]:
    query = (
        table.select()
        .where(*_filters(states, kind, agents))
        .order_by(*order)
        .limit(limit)
        .offset(offset)
    )
    return [Proposal(**row) for row in tx.rows(query)]


def count(
    tx: Tx, *states: str, kind: str | None = None, agents: Collection[str] | None = None
) -> int:
    return tx.count(table, *_filters(states, kind, agents))


MOST_IMPORTANT_FIRST = (table.c.rank.desc(), table.c.number)
NEWEST_FIRST = (table.c.number.desc(),)
LATEST_DECISION_FIRST = (table.c.decided_at.desc(), table.c.number.desc())


def _filters(
    states: Collection[str], kind: str | None, agents: Collection[str] | None
) -> list[sa.ColumnElement[bool]]:
    filters: list[sa.ColumnElement[bool]] = [table.c.state.in_(states)]
    if kind:
        filters.append(table.c.kind == kind)
    if agents:  # what is for all agents is for these too
        filters.append(table.c.agent.in_([*agents, ALL_AGENTS]))
    elif agents is not None:
        filters.append(sa.false())
    return filters
