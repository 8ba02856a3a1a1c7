"""A hold is the mutable state of a draft or payment: deadline, permit and outcome."""

from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from governance.gates import payloads, release_pause, repeats
from governance.gates.payloads import DRAFT, PAYMENT, Payload
from governance.ledger import audit, freezes, jobs, outbox
from governance.ledger.database import Tx
from governance.ledger.schema import hold as table
from governance.ledger.schema import proposal as proposal_table
from governance.review import proposals
from governance.review.proposals import Proposal

RELEASE_JOB = "release"
HOUR = 3600
WAITS_SECONDS = {DRAFT: 72 * HOUR, PAYMENT: 24 * HOUR}
PERMIT_SECONDS = {DRAFT: 24 * HOUR, PAYMENT: 15 * 60}
UNUSED_AFTER_SECONDS = 15 * 60
RESULT_WITHIN_SECONDS = 15 * 60
# a reported failure can be wrong
MAY_GO_OUT = ("pending", "approved", "done", "unknown", "failed")
# What used a permit, if not a tool call.
REDEEMED = "redeem"
SENDER = "sender"
FROZEN = "the agent is frozen"  # the outcome so far of an approval that waits for that
# The outcome of a rejected draft that its agent is to write again.
SENT_BACK = "sent back"
# The outcome of a draft that Countersign itself rejected, because it trips a check.
RETURNED = "returned"
# The outcomes of a strict call that its check has stopped holding: while it waited, and once it was approved.
RAN_UNHELD = "it has run since, when no check held it"
LEFT_TO_THE_AGENT = "no check holds it any more"
PREFIXES = {DRAFT: "D", PAYMENT: "P"}
_LOOK_BACK_SECONDS = {DRAFT: 72 * HOUR, PAYMENT: 30 * 24 * HOUR}
_MAX_COMPARED = 50
_JOINED = sa.select(table).join_from(table, proposal_table)
_UNUSED = (proposal_table.c.state == "approved") & table.c.used_at.is_(None)


@dataclass(frozen=True, slots=True)
class Hold:
    proposal_id: str
    agent: str
    gate: str
    identity: str
    party: str
    session: str | None
    like: str | None  # an earlier one that this may repeat
    is_new_party: bool
    opened_at: float
    # when something is next due: expiry, or a word about an unused permit
    deadline: float | None
    approved_at: float | None
    used_at: float | None
    used_by: str | None
    outcome: str


def stage(
    tx: Tx, agent: str, payload: Payload, session: str | None, actor: str = audit.SYSTEM
) -> Proposal:
    party = party_of(payload)
    like = None
    if not payload.is_strict_call:  # an agent may well run the same command every day
        like = _likely_repeat(tx, agent, payload, party)
    paid_before = find(
        tx,
        table.c.party == party,
        table.c.used_at.is_not(None),
        proposal_table.c.state != "failed",
    )
    prefix = PREFIXES[payload.kind]
    content = msgspec.to_builtins(payload)
    staged = proposals.stage(tx, payload.kind, prefix, agent, content, 0, actor)
    tx.insert(
        table,
        proposal_id=staged.id,
        agent=agent,
        gate=payload.gate,
        identity=payload.identity,
        party=party,
        session=session,
        like=like,
        is_new_party=not (payload.party and paid_before),
        opened_at=tx.now,
        deadline=tx.now + WAITS_SECONDS[payload.kind],
        outcome="",
    )
    if like:
        outbox.mark_cards_stale(tx, like)
    return staged


def party_of(payload: Payload) -> str:
    return f"{payload.noun}:{payload.account}"


def get(tx: Tx, proposal_id: str) -> Hold:
    return find(tx, table.c.proposal_id == proposal_id)[0]


def find(tx: Tx, *where: sa.ColumnElement[bool]) -> list[Hold]:
    """Newest first. Conditions may name the proposal's columns too."""
    order = (table.c.opened_at.desc(), proposal_table.c.number.desc())
    query = _JOINED.where(*where).order_by(*order)
    return [Hold(**row) for row in tx.rows(query)]


def update(tx: Tx, proposal_id: str, **values: Any) -> None:
    statement = table.update().where(table.c.proposal_id == proposal_id)
    tx.change(statement.values(values))
    for affected in (proposal_id, *duplicates(tx, proposal_id)):
        outbox.mark_cards_stale(tx, affected)


def close(
    tx: Tx, proposal: Proposal, state: str, outcome: str = "", actor: str = audit.SYSTEM
) -> bool:
    if moved := proposals.move(tx, proposal, state, actor):
        update(tx, proposal.id, deadline=None, outcome=outcome)
    return moved


def queue_release(tx: Tx, proposal: Proposal) -> int:
    return jobs.add(tx, RELEASE_JOB, proposal.agent, {"id": proposal.id}, attended=True)


def use(tx: Tx, proposal: Proposal, by: str) -> bool:
    """Spend the permit. However many ask at once, one gets True."""
    if release_pause.is_paused(tx) or proposal.state != "approved":
        return False
    if freezes.is_frozen(tx, proposal.agent):
        return False
    unused = table.update().where(
        table.c.proposal_id == proposal.id,
        table.c.used_at.is_(None),
    )
    if not tx.change(unused.values(used_at=tx.now, used_by=by)):
        return False
    deadline = None
    if by != REDEEMED:  # an agent that redeems may have no way to report a result
        deadline = tx.now + RESULT_WITHIN_SECONDS
    update(tx, proposal.id, deadline=deadline, outcome="")
    audit.record(tx, "permit.used", proposal.id, proposal.agent, by=by)
    return True


def resume_releases(tx: Tx, actor: str) -> list[int] | None:
    """The jobs that release what was approved meanwhile. None if nothing was held back."""
    if not release_pause.lift(tx, actor):
        return None
    return list(_release_again(tx, find(tx, _UNUSED)).values())


def mark_frozen(tx: Tx, agent: str) -> None:
    """Note on the agent's unused approvals why they wait."""
    for hold in find(tx, _UNUSED, table.c.agent == agent):
        update(tx, hold.proposal_id, outcome=FROZEN)


def release_waiting(tx: Tx, agents: list[str]) -> dict[str, int]:
    """After a freeze. Returns the job that releases each proposal."""
    if release_pause.is_paused(tx):
        return {}
    return _release_again(tx, find(tx, _UNUSED, table.c.agent.in_(agents)))


def _release_again(tx: Tx, newest_first: list[Hold]) -> dict[str, int]:
    job_ids = {}
    for hold in reversed(newest_first):
        update(tx, hold.proposal_id, outcome="")
        proposal = proposals.require(tx, hold.proposal_id)
        job_ids[proposal.id] = queue_release(tx, proposal)
    return job_ids


def duplicates(tx: Tx, proposal_id: str) -> list[str]:
    """Return the proposal that this one may repeat, and those that may repeat it."""
    hold = get(tx, proposal_id)
    found = []
    if hold.like:
        found.append(hold.like)
    later = sa.select(table.c.proposal_id).where(
        table.c.party == hold.party,
        table.c.like == proposal_id,
    )
    found += tx.values(later)
    return found


def _likely_repeat(tx: Tx, agent: str, payload: Payload, party: str) -> str | None:
    candidates = find(
        tx,
        table.c.party == party,
        proposal_table.c.state.in_(MAY_GO_OUT),
        table.c.opened_at > tx.now - _LOOK_BACK_SECONDS[payload.kind],
        table.c.proposal_id != (payload.edit_of or ""),
    )
    for earlier in candidates[:_MAX_COMPARED]:
        if _repeats(tx, agent, payload, earlier):
            return earlier.proposal_id
    return None


def _repeats(tx: Tx, agent: str, payload: Payload, earlier: Hold) -> bool:
    proposal = proposals.require(tx, earlier.proposal_id)
    other = payloads.of(proposal)
    if payload.kind == PAYMENT:
        return repeats.is_same_payment(payload, other)
    if earlier.agent != agent:
        return False
    # The operator's edit changes the words, but it is still the same message.
    if payload.edit_of and earlier.proposal_id in duplicates(tx, payload.edit_of):
        return True
    is_recent = _is_current(tx, proposal, earlier)
    return repeats.is_same_draft(payload, other, is_recent=is_recent)


def _is_current(tx: Tx, proposal: Proposal, hold: Hold) -> bool:
    if proposal.state == "pending" or not hold.used_at:
        return True
    return tx.now - hold.used_at < HOUR
