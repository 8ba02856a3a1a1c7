"""Refuses an agent that proposes too much, with one alert in place of many cards."""

from governance.config.fleet import Fleet
from governance.errors import TooMany
from governance.gates.payloads import KINDS
from governance.ledger import incidents, outbox
from governance.ledger.database import Tx
from governance.ledger.schema import hold
from governance.review import proposals

_SYMPTOM = "flood"
_CALM_AFTER_SECONDS = 600


def refusal(tx: Tx, fleet: Fleet, agent: str) -> TooMany | None:
    limits = fleet.limits
    if _opened_within(tx, agent, 60) >= limits.proposals_per_minute:
        reason = (
            f"more than {limits.proposals_per_minute} drafts and payments in a minute"
        )
    elif _pending(tx, agent) >= limits.pending_per_agent:
        reason = f"{limits.pending_per_agent} drafts and payments waiting"
    else:
        return None
    if not is_flooding(tx, agent):
        outbox.withdraw(tx, cards_key(agent))
        detail = (
            f"It has {reason}, so I refuse more and send no cards for it until it calms down. "
            f"Say “pending for {agent}” to see them, or “reject all from {agent}”."
        )
        incidents.report(tx, agent, _SYMPTOM, detail, urgent=True)
    return TooMany(
        f"Refused, and not held: you have {reason}. Stop proposing, and wait for the operator."
    )


def is_flooding(tx: Tx, agent: str) -> bool:
    return agent in _flooding_agents(tx)


def resolve_floods(tx: Tx, fleet: Fleet) -> None:
    limits = fleet.limits
    for agent in _flooding_agents(tx):
        if (
            _opened_within(tx, agent, _CALM_AFTER_SECONDS)
            >= limits.proposals_per_minute
        ):
            continue
        waiting = _pending(tx, agent)
        if waiting < limits.pending_per_agent:
            incidents.resolve(
                tx,
                agent,
                _SYMPTOM,
                f"It has calmed down, with {waiting} waiting: say “pending”.",
            )


def cards_key(agent: str) -> str:
    return f"cards:{agent}"


def _flooding_agents(tx: Tx) -> list[str]:
    opened = incidents.open_incidents(tx)
    return [incident.agent for incident in opened if incident.symptom == _SYMPTOM]


def _opened_within(tx: Tx, agent: str, seconds: float) -> int:
    # After the clock is set back, much lies in the future, and is no flood.
    is_recent = (hold.c.opened_at > tx.now - seconds, hold.c.opened_at <= tx.now)
    return tx.count(hold, hold.c.agent == agent, *is_recent)


def _pending(tx: Tx, agent: str) -> int:
    return sum(
        proposals.count(tx, "pending", kind=kind, agents=[agent]) for kind in KINDS
    )
