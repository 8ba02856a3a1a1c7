"""The record of each attempt to mend something: ordered, carried out at most once, then confirmed or failed."""

from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from governance.config.fleet import Fleet
from governance.config.nodes import MAIN
from governance.ledger import audit, incidents, jobs, mutes, outbox
from governance.ledger.database import Tx
from governance.ledger.incidents import Incident, headline
from governance.ledger.jobs import Job
from governance.ledger.outbox import Message
from governance.ledger.schema.patrol import recovery as table

JOB = "recovery"
CONFIRM_SECONDS = 300
Action = Literal["rotate", "restart", "stop"]
State = Literal["summarising", "due", "acting", "confirming", "done", "failed", "cancelled"]
_UNDER_WAY = table.c.state.in_(("summarising", "due", "acting", "confirming"))


@dataclass(frozen=True, slots=True)
class Recovery:
    id: int
    agent: str  # the fleet, for a gateway or a part of the stack
    action: Action
    target: str
    incident_id: int | None
    handoff_id: int | None
    state: State
    asked_by: str | None  # none where Countersign acts by itself
    created_at: float
    acted_at: float | None
    deadline: float  # of the present state; once it is over, when it ended
    detail: dict[str, Any]


def order(
    tx: Tx,
    agent: str,
    action: Action,
    target: str,
    incident: Incident | None,
    asked_by: str | None,
    **detail: Any,
) -> Recovery:
    number = tx.insert(
        table,
        agent=agent,
        action=action,
        target=target,
        incident_id=incident and incident.number,
        state="due",
        asked_by=asked_by,
        created_at=tx.now,
        deadline=tx.now,
        detail={"name": target, "label": "", **detail},
    )
    audit.record(tx, f"recovery.{action}", f"recovery:{number}", asked_by or audit.SYSTEM, agent=agent, target=target)
    return get(tx, number)


def queue(tx: Tx, parent: Job | None) -> int:
    """Somebody who waits for the parent waits for this too."""
    return jobs.add(tx, JOB, parent=parent) if parent and parent.attended else jobs.add_unless_queued(tx, JOB)


def move(tx: Tx, recovery: Recovery, state: State, **values: Any) -> bool:
    unchanged = (table.c.id == recovery.id, table.c.state == recovery.state)
    moved = bool(tx.change(table.update().where(*unchanged).values({"deadline": tx.now, **values, "state": state})))
    if moved and state in ("done", "failed", "cancelled"):
        problem = values.get("detail", {}).get("problem")
        audit.record(tx, f"recovery.{state}", f"recovery:{recovery.id}", problem=problem)
    return moved


def succeed(tx: Tx, recovery: Recovery, outcome: str) -> None:
    if not move(tx, recovery, "done"):
        return
    incident = incidents.get(tx, recovery.incident_id or 0)
    closes = incident is not None and incident.resolved_at is None and recovery.detail.get("closes", True)
    is_only_message = incident is not None and incident.is_told and not incidents.told_with(tx, incident.number)[1:]
    if incident and closes:
        incidents.resolve(tx, incident.agent, incident.symptom, outcome)
    if not (closes and is_only_message) and (recovery.asked_by or recovery.action != "stop"):
        tell(tx, recovery, f"✅ {headline(recovery.agent, outcome)}")


def tell(tx: Tx, recovery: Recovery, text: str) -> None:
    incident = incidents.get(tx, recovery.incident_id or 0)
    if recovery.asked_by or not mutes.until(tx, recovery.agent, incident.symptom if incident else mutes.EVERY):
        outbox.add(tx, Message(text), prompted=bool(recovery.asked_by), can_wait=not recovery.asked_by)


def get(tx: Tx, number: int) -> Recovery:
    return _select(tx, table.c.id == number)[0]


def under_way(tx: Tx) -> list[Recovery]:
    return _select(tx, _UNDER_WAY)


def node_of(fleet: Fleet, recovery: Recovery) -> str:
    if recovery.agent != incidents.FLEET:
        return fleet.node_of(recovery.agent)
    gateway = fleet.supervision.watchdog.gateways.get(recovery.target)
    return gateway.node if gateway else MAIN


def under_way_here(tx: Tx, fleet: Fleet) -> list[Recovery]:
    return [each for each in under_way(tx) if node_of(fleet, each) == fleet.here]


def is_under_way(tx: Tx, agent: str, target: str) -> bool:
    return bool(tx.count(table, _UNDER_WAY, table.c.agent == agent, table.c.target == target))


def of_incident(tx: Tx, number: int) -> list[Recovery]:
    return _select(tx, table.c.incident_id == number)


def unasked(tx: Tx, agent: str, action: Action, incident_id: int | None, since: float) -> list[Recovery]:
    """Countersign's own attempts: all for this incident, and the recent ones for any."""
    counted = sa.or_(table.c.created_at > since, table.c.incident_id == (incident_id or 0))
    own = (table.c.agent == agent, table.c.action == action, table.c.asked_by.is_(None))
    return _select(tx, *own, table.c.state != "cancelled", counted)


def _select(tx: Tx, *where: sa.ColumnElement[bool]) -> list[Recovery]:
    return [Recovery(**row) for row in tx.rows(table.select().where(*where).order_by(table.c.id))]
