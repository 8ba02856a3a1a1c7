"""Each agent's state and entropy, now and by the hour."""

from dataclasses import dataclass

from governance.config.fleet import Fleet
from governance.config.supervision import EntropyWeights
from governance.ledger import incidents
from governance.ledger.database import Ledger, Tx
from governance.ledger.schema.patrol import reading
from governance.patrol import agent_files
from governance.patrol.sessions import Session
from governance.patrol.symptoms import DEAD_PROCESS, LOOPS, STALL

JOB = "readings"
KEPT_HOURS = 30 * 24
TREND_HOURS = 7 * 24
_ACTIVE_SECONDS = 3600
# an agent has the first that one of its sessions has
_STATES = ("working", "waiting", "error", "idle")


@dataclass(frozen=True, slots=True)
class AgentStatus:
    agent: str
    state: str  # also stalled, and quiet for one with no recent session
    context_tokens: int  # of all its active sessions
    context_share: float | None  # of the fullest one
    subagents: int
    memory_lines: int
    entropy: float
    entropy_day_before: float | None
    incidents: list[str]


def entropy(
    weights: EntropyWeights, memory_lines: int, context_tokens: int, subagents: int
) -> float:
    memory = weights.alpha * memory_lines / 100
    context = weights.beta * context_tokens / 1e4
    return round(memory + context + weights.gamma * subagents, 1)


def statuses(
    tx: Tx, fleet: Fleet, by_agent: dict[str, list[Session]]
) -> list[AgentStatus]:
    opened = incidents.open_incidents(tx)
    yesterday = int(tx.now // 3600) - 24
    query = reading.select().where(reading.c.hour >= yesterday)
    rows = tx.rows(query.order_by(reading.c.hour))
    memory_lines = {row["agent"]: row["memory_lines"] for row in rows}
    day_before = {}
    for name, points in trends(tx, fleet, yesterday, yesterday).items():
        _, day_before[name] = points[0]

    found = []
    for name, sessions in by_agent.items():
        symptoms = [incident.symptom for incident in opened if incident.agent == name]
        activity = _activity(fleet, sessions, tx.now)
        state = activity.state
        is_stalled = any(
            incident.agent == name
            and incident.symptom == STALL
            and not incident.about.once
            for incident in opened
        )
        if is_stalled or DEAD_PROCESS in symptoms:
            state = "stalled"
        elif state == "waiting" and any(symptom in LOOPS for symptom in symptoms):
            state = "working"  # a pending draft does not make a loop a wait
        lines = memory_lines.get(name, 0)
        weights = fleet.supervision.entropy
        status = AgentStatus(
            agent=name,
            state=state,
            context_tokens=activity.tokens,
            context_share=activity.context_share,
            subagents=activity.subagents,
            memory_lines=lines,
            entropy=entropy(weights, lines, activity.tokens, activity.subagents),
            entropy_day_before=day_before.get(name),
            incidents=symptoms,
        )
        found.append(status)
    return found


def current_session(status: AgentStatus, sessions: list[Session]) -> Session | None:
    """Of one agent's sessions, newest first, the one that says most of what it is doing."""
    own = []
    for session in sessions:
        vitals = session.vitals
        if not vitals.is_subagent and vitals.active_at > vitals.dismissed_at:
            own.append(session)
    # an older one may have been abandoned in mid-turn
    if own and status.state == "idle":
        return own[0]
    return min(own, key=lambda session: _STATES.index(session.state), default=None)


def state_since(status: AgentStatus, session: Session) -> float:
    vitals = session.vitals
    if status.state == "working":
        return vitals.prompted_at or vitals.began_at or vitals.active_at
    if status.state == "error":
        return vitals.failing_since or vitals.active_at
    return vitals.active_at


def take(ledger: Ledger, fleet: Fleet, by_agent: dict[str, list[Session]]) -> None:
    """Count the lines of the memory files, and store this hour's reading."""
    memory_lines = {}
    for name, agent in fleet.local.agents.items():
        files, _ = agent_files.read(agent, "memory")
        filled = [line for file in files for line in file.lines if line.strip()]
        memory_lines[name] = len(filled)

    with ledger.write() as tx:
        hour = int(tx.now // 3600)
        for status in statuses(tx, fleet, by_agent):
            row = {
                "agent": status.agent,
                "hour": hour,
                "memory_lines": memory_lines[status.agent],
                "context_tokens": status.context_tokens,
                "subagents": status.subagents,
            }
            tx.upsert(reading, row)
        is_old = reading.c.hour < hour - KEPT_HOURS
        tx.change(reading.delete().where(is_old))


def trends(
    tx: Tx, fleet: Fleet, first_hour: int, last_hour: int
) -> dict[str, list[tuple[float, float]]]:
    """Return each agent's (time, entropy) points.

    The ledger stores the inputs of the entropy, so new weights apply to the past too.
    """
    weights = fleet.supervision.entropy
    query = reading.select().where(reading.c.hour.between(first_hour, last_hour))
    found: dict[str, list[tuple[float, float]]] = {}
    for row in tx.rows(query.order_by(reading.c.hour)):
        if row["agent"] not in fleet.agents:
            continue
        value = entropy(
            weights, row["memory_lines"], row["context_tokens"], row["subagents"]
        )
        points = found.setdefault(row["agent"], [])
        points.append((row["hour"] * 3600.0, value))
    return found


@dataclass(frozen=True, slots=True)
class _Activity:
    state: str
    tokens: int
    context_share: float | None
    subagents: int


def _activity(fleet: Fleet, sessions: list[Session], now: float) -> _Activity:
    """Sum up one agent's sessions, which are ordered newest first."""
    if not sessions:
        return _Activity("quiet", 0, None, 0)

    active: list[Session] = []
    states = set()
    subagents = 0
    for session in sessions:
        vitals = session.vitals
        if vitals.active_at <= vitals.dismissed_at:
            continue
        is_recent = now - vitals.active_at < fleet.supervision.abandoned_after
        if vitals.is_subagent:
            if is_recent and session.state in ("working", "waiting"):
                subagents += 1
        elif not active or (is_recent and _is_active(session, now)):
            active.append(session)  # the newest main session counts at any age
            if is_recent:
                states.add(session.state)

    shares = [session.context_share for session in active if session.context_share]
    return _Activity(
        state=next((state for state in _STATES if state in states), "idle"),
        tokens=sum(session.vitals.context_tokens or 0 for session in active),
        context_share=max(shares, default=None),
        subagents=subagents,
    )


def _is_active(session: Session, now: float) -> bool:
    return (
        session.state in ("working", "waiting")
        or now - session.vitals.active_at < _ACTIVE_SECONDS
    )
