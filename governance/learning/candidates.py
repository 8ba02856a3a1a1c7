"""Candidates: rules that the reflector proposed. Each becomes a lesson, waits for a repeat, or is discarded."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from governance.learning import evidence, rule_similarity
from governance.learning.back_test import TestedCheck
from governance.learning.evidence import MAX_QUOTE_CHARS, Evidence
from governance.learning.rule_text import MAX_RULE_CHARS
from governance.ledger import audit, jobs
from governance.ledger.database import Tx
from governance.ledger.jobs import Job
from governance.ledger.schema import candidate as table
from governance.text.normalise import clip, fingerprint, fold
from governance.text.topic import overlap, topic

SKEPTIC_JOB = "skeptic"
_SAME_SUBJECT = 0.4
_CHECK = "tested_check"  # a key of the column `evidence`, which is emptied when a candidate is settled
_UNSETTLED = table.c.state == "waiting"


@dataclass(frozen=True, slots=True)
class Candidate:
    id: int
    agent: str
    rule: str
    evidence: dict[str, Any]  # Evidence, or only the quote once it is settled
    # the Evidence of the other times that it was said
    repeats: list[dict[str, Any]] | None
    state: str
    reason: str
    rounds: int  # how many skeptic jobs have ended without a readable verdict
    proposal_id: str | None
    created_at: float
    deferred_at: float | None  # set while it waits to be said again

    @property
    def support(self) -> list[Evidence]:
        stored = [self.evidence, *(self.repeats or ())]
        return msgspec.convert(stored, list[Evidence])

    @property
    def tested_check(self) -> TestedCheck | None:
        if _CHECK not in self.evidence:
            return None
        return msgspec.convert(self.evidence[_CHECK], TestedCheck)

    @property
    def awaits_verdict(self) -> bool:
        return self.state == "waiting" and self.deferred_at is None


def propose(
    tx: Tx,
    agent: str,
    rule: str,
    support: Sequence[Evidence],
    earlier: Sequence[Candidate],
    tested_check: TestedCheck | None = None,
) -> list[int]:
    """Adds the evidence to the `earlier` candidates that say the same, or makes a new candidate.

    Returns the ids of the candidates that have come to await a verdict.
    """
    matches = []
    for candidate in earlier:
        if _is_about_the_same(candidate, agent, rule, support):
            matches.append(get(tx, candidate.id))

    awaiting = []
    for candidate in matches:
        combined = evidence.combined(candidate.support, support)
        check = candidate.tested_check
        if tested_check and candidate.agent == agent:
            check = tested_check
        _update(tx, candidate, **_columns(combined, check))
        if candidate.deferred_at is not None and _has_grown(
            candidate.support, combined
        ):
            # The newer wording rests on more evidence. Another agent's candidate keeps its own wording.
            wording = candidate.rule
            if candidate.agent == agent:
                wording = rule
            _update(tx, candidate, deferred_at=None, reason="", rule=wording)
            awaiting.append(candidate.id)

    if not any(candidate.agent == agent for candidate in matches):
        awaiting.append(_add(tx, agent, rule, _columns(support, tested_check)))
    return awaiting


def was_said_again(before: Candidate, now: Candidate) -> bool:
    return now.awaits_verdict and _has_grown(before.support, now.support)


def discard(
    tx: Tx, agent: str, rule: str, support: Sequence[Evidence], quote: str, reason: str
) -> int:
    if support:
        columns = _columns(support)
    else:
        columns = {"evidence": {"quote": clip(fold(quote), MAX_QUOTE_CHARS)}}
    candidate_id = _add(tx, agent, rule, columns)
    settle(tx, get(tx, candidate_id), "discarded", reason=reason)
    return candidate_id


def settle(
    tx: Tx,
    candidate: Candidate,
    state: str,
    *,
    reason: str = "",
    proposal_id: str | None = None,
) -> None:
    # The passages are no longer needed here: a lesson keeps its own copy.
    kept = {
        key: candidate.evidence[key]
        for key in ("quote", "speaker", "turn_key")
        if key in candidate.evidence
    }
    repeats = [{"turn_key": repeat["turn_key"]} for repeat in candidate.repeats or ()]
    _update(
        tx,
        candidate,
        state=state,
        reason=reason,
        proposal_id=proposal_id,
        evidence=kept,
        repeats=repeats or None,
    )
    audit.record(
        tx,
        f"candidate.{state}",
        f"candidate:{candidate.id}",
        reason=reason,
        proposal=proposal_id,
    )


def drop_support(
    tx: Tx, candidate: Candidate, turn_keys: Collection[str], reason: str
) -> None:
    """Takes these turns out of its evidence, and discards it for this reason if it has no other."""
    support = candidate.support
    kept = [quote for quote in support if quote.turn_key not in turn_keys]
    if not kept:
        settle(tx, candidate, "discarded", reason=reason)
    elif kept != support:
        _update(tx, candidate, **_columns(kept, candidate.tested_check))


def forget_turns(tx: Tx, agent: str, turn_keys: Collection[str]) -> None:
    """Lets these turns be proposed from again, by deleting the settled candidates that came from them."""
    for candidate in _select(
        tx, table.select().where(table.c.agent == agent, ~_UNSETTLED)
    ):
        if candidate.evidence.get("turn_key") in turn_keys:
            tx.change(table.delete().where(table.c.id == candidate.id))


def hold(tx: Tx, candidate: Candidate, reason: str, *, rounds: int) -> None:
    _update(tx, candidate, reason=reason, rounds=rounds)


def defer(tx: Tx, candidate: Candidate, reason: str) -> None:
    _update(tx, candidate, reason=reason, rounds=0, deferred_at=tx.now)
    audit.record(tx, "candidate.deferred", f"candidate:{candidate.id}", reason=reason)


def send_to_skeptic(tx: Tx, agents: Collection[str], parent: Job | None) -> int:
    """Queue a skeptic job for each candidate that awaits a verdict and has none; returns how many."""
    busy = {job.args.get("candidate") for job in jobs.unfinished(tx, SKEPTIC_JOB)}
    idle = [candidate for candidate in waiting(tx, agents) if candidate.id not in busy]
    for candidate in idle:
        jobs.add(
            tx, SKEPTIC_JOB, candidate.agent, {"candidate": candidate.id}, parent=parent
        )
    return len(idle)


def get(tx: Tx, candidate_id: int) -> Candidate:
    return _select(tx, table.select().where(table.c.id == candidate_id))[0]


def unsettled(tx: Tx, agents: Collection[str]) -> list[Candidate]:
    query = table.select().where(_UNSETTLED, table.c.agent.in_(agents))
    return _select(tx, query.order_by(table.c.id))


def waiting(tx: Tx, agents: Collection[str]) -> list[Candidate]:
    """The candidates that await the skeptic's verdict."""
    return [
        candidate for candidate in unsettled(tx, agents) if candidate.awaits_verdict
    ]


def deferred(tx: Tx, since: float = 0, limit: int | None = None) -> list[Candidate]:
    """The candidates that wait to be said again, newest first."""
    query = table.select().where(_UNSETTLED, table.c.deferred_at >= since)
    return _select(tx, query.order_by(table.c.id.desc()).limit(limit))


def discarded(tx: Tx, since: float = 0, limit: int | None = None) -> list[Candidate]:
    query = table.select().where(
        table.c.state == "discarded", table.c.created_at >= since
    )
    return _select(tx, query.order_by(table.c.id.desc()).limit(limit))


def already_proposed(tx: Tx, agent: str) -> set[tuple[str, str]]:
    """Pairs of a rule's fingerprint and a turn that it rested on. A refuted quote stands in place of the turn."""
    query = sa.select(table.c.rule, table.c.evidence, table.c.repeats)
    marks = set()
    for row in tx.rows(query.where(table.c.agent == agent)):
        repeats = row["repeats"] or ()
        for support in (row["evidence"], *repeats):
            source = support.get("turn_key") or support["quote"]
            marks.add((fingerprint(row["rule"]), source))
    return marks


def _is_about_the_same(
    earlier: Candidate, agent: str, rule: str, support: Sequence[Evidence]
) -> bool:
    """Whether `earlier` has this wording, or a similar one from the same turn. One turn may hold two lessons."""
    if earlier.agent == agent and fingerprint(earlier.rule) == fingerprint(rule):
        return True
    if overlap(topic(earlier.rule), topic(rule)) < _SAME_SUBJECT:
        return False
    if rule_similarity.plainly_reverses(earlier.rule, rule):
        return False
    earlier_turns = {quote.turn_key for quote in earlier.support}
    return any(quote.turn_key in earlier_turns for quote in support)


def _has_grown(before: Sequence[Evidence], now: Sequence[Evidence]) -> bool:
    """Whether the evidence has gained an occasion, or now has the operator's own words."""
    if len(evidence.occasions_of(now)) > len(evidence.occasions_of(before)):
        return True
    return now[0].basis != before[0].basis


def _columns(
    support: Sequence[Evidence], tested_check: TestedCheck | None = None
) -> dict[str, Any]:
    first, *repeats = msgspec.to_builtins(list(support))
    if tested_check:
        first[_CHECK] = msgspec.to_builtins(tested_check)
    return {"evidence": first, "repeats": repeats or None}


def _add(tx: Tx, agent: str, rule: str, columns: dict[str, Any]) -> int:
    start = {"state": "waiting", "reason": "", "rounds": 0, "created_at": tx.now}
    return int(
        tx.insert(
            table, agent=agent, rule=clip(rule, MAX_RULE_CHARS), **start, **columns
        )
    )


def _update(tx: Tx, candidate: Candidate, **values: Any) -> None:
    tx.change(table.update().where(table.c.id == candidate.id).values(values))


def _select(tx: Tx, query: sa.Executable) -> list[Candidate]:
    return [Candidate(**row) for row in tx.rows(query)]
