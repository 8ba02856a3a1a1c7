"""What the reflector proposed, on its way to a card or to the list of what was thrown out."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from governance.learning.evidence import MAX_QUOTE_CHARS, Evidence
from governance.learning.rule_text import MAX_RULE_CHARS
from governance.ledger import audit, jobs
from governance.ledger.database import Tx
from governance.ledger.jobs import Job
from governance.ledger.schema import candidate as table
from governance.text.normalise import clip, fingerprint, fold

SKEPTIC_JOB = "skeptic"


@dataclass(frozen=True, slots=True)
class Candidate:
    id: int
    agent: str
    rule: str
    evidence: dict[str, Any]  # Evidence, or only the quote if that was refuted
    state: str
    reason: str
    rounds: int  # how many skeptic jobs have ended without a readable verdict
    proposal_id: str | None
    created_at: float


def add(tx: Tx, agent: str, rule: str, evidence: Evidence | str, discarded_for: str = "") -> int:
    detail = {"quote": clip(fold(evidence), MAX_QUOTE_CHARS)} if isinstance(evidence, str) else evidence
    number = tx.insert(
        table,
        agent=agent,
        rule=clip(rule, MAX_RULE_CHARS),
        evidence=msgspec.to_builtins(detail),
        state="waiting",
        reason="",
        rounds=0,
        created_at=tx.now,
    )
    if discarded_for:
        settle(tx, get(tx, number), "discarded", reason=discarded_for)
    return int(number)


def settle(tx: Tx, candidate: Candidate, state: str, *, reason: str = "", proposal_id: str | None = None) -> None:
    # The passage is no longer needed here: a lesson keeps its own copy.
    kept = {key: candidate.evidence[key] for key in ("quote", "speaker", "turn_key") if key in candidate.evidence}
    values = {"state": state, "reason": reason, "proposal_id": proposal_id, "evidence": kept}
    tx.change(table.update().where(table.c.id == candidate.id).values(values))
    audit.record(tx, f"candidate.{state}", f"candidate:{candidate.id}", reason=reason, proposal=proposal_id)


def hold(tx: Tx, candidate: Candidate, reason: str, *, rounds: int) -> None:
    tx.change(table.update().where(table.c.id == candidate.id).values(reason=reason, rounds=rounds))


def send_to_skeptic(tx: Tx, agents: Collection[str], parent: Job | None) -> int:
    """Queue a skeptic job for each waiting candidate that has none; returns how many."""
    busy = {job.args.get("candidate") for job in jobs.unfinished(tx, SKEPTIC_JOB)}
    idle = [each for each in waiting(tx, agents) if each.id not in busy]
    for each in idle:
        jobs.add(tx, SKEPTIC_JOB, each.agent, {"candidate": each.id}, parent=parent)
    return len(idle)


def get(tx: Tx, candidate_id: int) -> Candidate:
    return _select(tx, table.select().where(table.c.id == candidate_id))[0]


def waiting(tx: Tx, agents: Collection[str]) -> list[Candidate]:
    query = table.select().where(table.c.state == "waiting", table.c.agent.in_(agents))
    return _select(tx, query.order_by(table.c.id))


def discarded(tx: Tx, since: float = 0, limit: int | None = None) -> list[Candidate]:
    query = table.select().where(table.c.state == "discarded", table.c.created_at >= since)
    return _select(tx, query.order_by(table.c.id.desc()).limit(limit))


def already_proposed(tx: Tx, agent: str) -> set[tuple[str, str]]:
    """Each rule's fingerprint with the turn that it rested on, or with its quote if that was refuted."""
    rows = tx.rows(sa.select(table.c.rule, table.c.evidence).where(table.c.agent == agent))
    return {(fingerprint(row["rule"]), row["evidence"].get("turn_key") or row["evidence"]["quote"]) for row in rows}


def _select(tx: Tx, query: sa.Executable) -> list[Candidate]:
    return [Candidate(**row) for row in tx.rows(query)]
