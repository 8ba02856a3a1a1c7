"""Starts recoveries unasked where fleet.yaml allows it, with a limit and a backoff."""

import msgspec

from governance.config.fleet import Fleet
from governance.ledger import incidents
from governance.ledger.alerts import Reach
from governance.ledger.database import Tx
from governance.ledger.incidents import FLEET, About, Incident, headline
from governance.ledger.jobs import Job
from governance.patrol import handoffs, recoveries, session_actions
from governance.patrol.recoveries import Action, Recovery
from governance.patrol.sessions import Session, find_session
from governance.patrol.symptoms import (
    ALL_CLEAR,
    BLOAT,
    ERROR_LOOP,
    IDLE_SUBAGENT,
    STALL,
)
from governance.text.normalise import clip, plural

GAVE_UP = "recovery_failed"
# attempts that worked count too, or an agent could be rotated for ever
COUNTED_SECONDS = 6 * 3600
_NOUNS = {"rotate": "Rotation", "restart": "The restart", "stop": "Stopping it"}
# How long past its deadline a recovery may stay in a state before it gets a new job.
_GRACE_SECONDS = {"due": 0, "summarising": 0, "acting": recoveries.CONFIRM_SECONDS}


def should_hold_alert(
    tx: Tx, fleet: Fleet, session: Session, symptom: str, known: Incident | None
) -> bool:
    """Whether the alert can wait for a first attempt, so that the operator gets one message with the outcome."""
    action = action_for(fleet, session, symptom)
    if action is None:
        return False
    if known and (known.is_told or recoveries.of_incident(tx, known.number)):
        return False
    attempts = _attempts(tx, session.agent, action, session.id, None)
    return _next_attempt(tx, fleet, attempts) == tx.now


def order_due(
    tx: Tx,
    fleet: Fleet,
    by_agent: dict[str, list[Session]],
    cut_off: dict[str, float],
    job: Job,
) -> None:
    """Order the recoveries that open incidents call for, and queue overdue ones."""
    opened = incidents.open_incidents(tx)
    for incident in opened:
        if (
            incident.symptom not in ALL_CLEAR
            or cut_off.get(incident.agent, 0) >= tx.now
        ):
            continue
        session = find_session(by_agent.get(incident.agent, []), incident.about.target)
        if session is None:
            continue
        action = action_for(fleet, session, incident.symptom)
        if action and may_try(tx, fleet, incident, action, session.id):
            order_for_session(tx, fleet, session, action, incident, None, job)

    numbers = {incident.number for incident in opened}
    for incident in opened:
        if (
            incident.symptom.startswith(GAVE_UP)
            and incident.about.follows not in numbers
        ):
            incidents.resolve(tx, incident.agent, incident.symptom)

    under_way = recoveries.under_way_here(tx, fleet)
    if any(_needs_a_job(recovery, tx.now) for recovery in under_way):
        recoveries.queue(tx, job)


def may_try(
    tx: Tx, fleet: Fleet, incident: Incident, action: Action, target: str
) -> bool:
    """Whether an attempt is due. Opens an incident once the attempts are used up."""
    if recoveries.is_under_way(tx, incident.agent, target):
        return False
    attempts = _attempts(tx, incident.agent, action, target, incident.number)
    due_at = _next_attempt(tx, fleet, attempts)
    if due_at is None:
        _give_up(tx, incident, attempts)
        return False
    return due_at <= tx.now


def order_for_session(
    tx: Tx,
    fleet: Fleet,
    session: Session,
    action: Action,
    incident: Incident | None,
    asked_by: str | None,
    parent: Job | None = None,
) -> int:
    """Record the recovery, and return the id of the job that begins it."""
    recovery = recoveries.order(
        tx,
        session.agent,
        action,
        session.id,
        incident,
        asked_by,
        name=session.name,
        label=session.vitals.label,
    )
    if action != "rotate":
        return recoveries.queue(tx, parent)

    earlier = _last_handoff(tx, incident)
    handoff_id, job_id = handoffs.prepare(tx, fleet, session, parent, reuse=earlier)
    if job_id:
        deadline = tx.now + (handoffs.SUMMARY_SECONDS + 15)
        recoveries.move(
            tx, recovery, "summarising", handoff_id=handoff_id, deadline=deadline
        )
        return job_id
    recoveries.move(tx, recovery, "due", handoff_id=handoff_id, deadline=tx.now)
    return recoveries.queue(tx, parent)


def note_failure(tx: Tx, fleet: Fleet, recovery: Recovery, problem: str) -> None:
    """Put the failure on the incident's card, and tell whoever asked for the recovery."""
    problem = clip(problem.rstrip("."), 300)
    if not recoveries.move(
        tx, recovery, "failed", detail=recovery.detail | {"problem": problem}
    ):
        return
    text = f"{_NOUNS[recovery.action]} failed: {problem}."
    incident = incidents.get(tx, recovery.incident_id or 0)
    # it may have nothing to do
    if incident is None and recovery.state == "confirming" and recovery.agent != FLEET:
        text = f"I cannot confirm {_NOUNS[recovery.action].lower()}: {problem}."
    if recovery.asked_by:
        recoveries.tell(tx, recovery, f"⚠️ {headline(recovery.agent, text)}")
    if incident is None or incident.resolved_at:
        return
    attempts = _attempts(
        tx, recovery.agent, recovery.action, recovery.target, incident.number
    )
    left = fleet.supervision.recovery_attempts - len(attempts)
    advice = text
    if left > 0 and not recovery.asked_by:
        advice += f" I try up to {plural(left, 'more time')}."
    reach = incident.about.reach
    if reach == "held":  # the alert was waiting for this attempt
        reach = "daytime"
        if recovery.action == "stop":
            reach = ""
    about = msgspec.structs.replace(incident.about, advice=advice, reach=reach)
    incidents.report(
        tx,
        incident.agent,
        incident.symptom,
        incident.detail,
        urgent=incident.urgent,
        about=about,
    )


def action_for(fleet: Fleet, session: Session, symptom: str) -> Action | None:
    agent = fleet.agents[session.agent]
    if symptom == IDLE_SUBAGENT:
        if agent.stop_idle_subagents and session_actions.can_stop_subagents(agent):
            return "stop"
        return None
    if not agent.auto_rotate or not session_actions.can_rotate(agent):
        return None
    if session.vitals.is_subagent:
        return None
    if symptom == ERROR_LOOP:  # a new session does not fix a failing provider
        return None
    # it needs an answer or a message, and a new session would lose its work
    if symptom == STALL and session.state in ("waiting", "idle"):
        return None
    if symptom == BLOAT and session.state != "idle":  # let the turn finish first
        return None
    return "rotate"


def _needs_a_job(recovery: Recovery, now: float) -> bool:
    grace = _GRACE_SECONDS.get(recovery.state)
    return grace is not None and recovery.deadline + grace <= now


def _last_handoff(tx: Tx, incident: Incident | None) -> int | None:
    if incident is None:
        return None
    for recovery in reversed(recoveries.of_incident(tx, incident.number)):
        if recovery.handoff_id:
            return recovery.handoff_id
    return None


def _attempts(
    tx: Tx, agent: str, action: Action, target: str, incident_id: int | None
) -> list[Recovery]:
    found = recoveries.unasked(tx, agent, action, incident_id, tx.now - COUNTED_SECONDS)
    if action == "rotate":  # it gives the session a new id, so count for the agent
        return found
    return [recovery for recovery in found if recovery.target == target]


def _next_attempt(tx: Tx, fleet: Fleet, attempts: list[Recovery]) -> float | None:
    if len(attempts) >= fleet.supervision.recovery_attempts:
        return None
    if not attempts:
        return tx.now
    wait = fleet.supervision.recovery_backoff * 2.0 ** (len(attempts) - 1)
    return max(tx.now, attempts[-1].deadline + wait)


def _give_up(tx: Tx, incident: Incident, attempts: list[Recovery]) -> None:
    last = attempts[-1]
    why = "Each helped only for a while."
    if last.state == "failed":
        why = f"The last: {last.detail['problem']}."
    count = plural(len(attempts), "attempt")
    detail = (
        f"I have given up after {count} to {last.action} {last.detail['name']}. {why}"
    )

    # For a gateway this is a new, urgent alert. For a session it joins the first alert.
    is_gateway = incident.agent == FLEET
    reach: Reach
    if is_gateway:
        symptom = f"{GAVE_UP}:{last.target}"
        reach = ""
    else:
        symptom = GAVE_UP
        reach = "joined"
    about = About(
        last.target, None, "It needs you now.", reach=reach, follows=incident.number
    )
    if incidents.find_open(tx, incident.agent, symptom) is None:
        incidents.report(
            tx, incident.agent, symptom, detail, urgent=is_gateway, about=about
        )
