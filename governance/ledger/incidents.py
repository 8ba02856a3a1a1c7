"""One open problem per agent and symptom, with one message when it opens and one when it clears."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from governance.ledger import audit, outbox
from governance.ledger.database import Row, Tx
from governance.ledger.outbox import Message
from governance.ledger.schema.patrol import incident
from governance.text.redaction import redact

FLEET = "fleet"  # the agent of an incident that belongs to no single agent


@dataclass(frozen=True, slots=True)
class Incident:
    agent: str
    symptom: str
    detail: str
    urgent: bool
    opened_at: float


def report(tx: Tx, agent: str, symptom: str, detail: str, *, urgent: bool) -> None:
    """Open the incident, or refresh its detail. One that is not urgent waits for the digest."""
    detail = redact(detail)
    if known := _open(tx, agent, symptom):
        if known["detail"] != detail:
            tx.change(incident.update().where(incident.c.id == known["id"]).values(detail=detail))
        return
    number = tx.insert(incident, agent=agent, symptom=symptom, detail=detail, urgent=urgent, opened_at=tx.now)
    audit.record(tx, "incident.opened", f"incident:{number}", agent=agent, symptom=symptom, detail=detail)
    if urgent:
        outbox.add(tx, Message(f"⚠️ {headline(agent, detail)}"), key=f"incident:{number}")


def resolve(tx: Tx, agent: str, symptom: str, all_clear: str = "") -> None:
    if (known := _open(tx, agent, symptom)) is None:
        return
    tx.change(incident.update().where(incident.c.id == known["id"]).values(resolved_at=tx.now))
    audit.record(tx, "incident.resolved", f"incident:{known['id']}")
    # An alert that never left needs no all-clear.
    if known["urgent"] and not outbox.withdraw(tx, f"incident:{known['id']}") and all_clear:
        outbox.add(tx, Message(f"✅ {headline(agent, all_clear)}"))


def keep_only(tx: Tx, agents: Collection[str]) -> None:
    """Close the incidents of agents that have left the fleet."""
    for each in open_incidents(tx):
        if each.agent != FLEET and each.agent not in agents:
            resolve(tx, each.agent, each.symptom)


def open_incidents(tx: Tx) -> list[Incident]:
    columns = (
        incident.c.agent,
        incident.c.symptom,
        incident.c.detail,
        incident.c.urgent,
        incident.c.opened_at,
    )
    query = sa.select(*columns).where(incident.c.resolved_at.is_(None))
    return [Incident(**row) for row in tx.rows(query.order_by(incident.c.urgent.desc(), incident.c.id))]


def headline(agent: str, detail: str) -> str:
    return detail if agent == FLEET else f"{agent}: {detail}"


def _open(tx: Tx, agent: str, symptom: str) -> Row | None:
    return tx.row(
        incident.select().where(
            incident.c.agent == agent, incident.c.symptom == symptom, incident.c.resolved_at.is_(None)
        )
    )
