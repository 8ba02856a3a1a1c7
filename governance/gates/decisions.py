"""The operator's decisions on drafts and payments. A refusal is a CountersignError that says why."""

from decimal import Decimal

from governance.config.fleet import Fleet
from governance.config.local_time import day_of
from governance.errors import CountersignError
from governance.gates import broken_rules, claims, feedback, holds, payloads
from governance.gates.payloads import DRAFT, PAYMENT, Payload
from governance.ledger import key_values
from governance.ledger.database import Tx
from governance.ledger.schema import hold
from governance.ledger.schema import proposal as proposal_table
from governance.review import proposals
from governance.review.proposals import Proposal


def start_release(tx: Tx, proposal: Proposal) -> int:
    """For a proposal that has just been approved. Returns the job that releases it."""
    deadline = tx.now + holds.UNUSED_AFTER_SECONDS
    holds.update(tx, proposal.id, approved_at=tx.now, deadline=deadline)
    broken_rules.record_approval(tx, proposal, holds.get(tx, proposal.id).session)
    return holds.queue_release(tx, proposal)


def over_limit(tx: Tx, fleet: Fleet, payload: Payload) -> str | None:
    """Read in the transaction that approves, which holds the write lock: no other confirm can come between."""
    limits = fleet.limits.payments
    amount = payload.amount_at_most
    if not limits or amount is None:
        return None
    limit = limits.get(payload.currency or "")
    if limit is None:
        hint = f"a payment that names no currency (set gates.{payload.gate}.currency)"
        return f"limits are set, but none for {payload.currency or hint}"
    if limit.per_payment is not None and amount > limit.per_payment:
        return f"it is over the limit of {limit.per_payment} {payload.currency} per payment"
    if limit.per_day is not None:
        spent = _confirmed_today(tx, fleet, payload.currency)
        if amount + spent > limit.per_day:
            return f"with {spent} confirmed today, it is over the limit of {limit.per_day} {payload.currency} a day"
    return None


def reject(tx: Tx, proposal: Proposal, actor: str, reason: str) -> bool:
    """Reject it, or add a reason to a rejection that was made by a tap."""
    if proposal.state == "rejected" and reason and not proposal.note:
        proposals.explain(tx, proposal, actor, reason)
    elif not proposals.decide(tx, proposal, "rejected", actor, note=reason):
        return False
    holds.update(tx, proposal.id, deadline=None)
    feedback.from_rejection(tx, proposal, reason)
    return True


def cancel(tx: Tx, proposal: Proposal, actor: str) -> bool:
    """Take back an approval that has not been used."""
    if proposal.state != "approved" or holds.get(tx, proposal.id).used_at:
        return False
    proposals.decide(tx, proposal, "undone", actor)
    holds.update(tx, proposal.id, deadline=None)
    return True


def edit(tx: Tx, original: Proposal, actor: str, body: str) -> Proposal:
    payload = payloads.of(original)
    if body == payload.body:
        raise CountersignError(f"{original.id} already says that.")
    new_payload = payload.with_body(body, original.id)
    new_payload = broken_rules.after_edit(tx, original.agent, new_payload)
    session = holds.get(tx, original.id).session
    edited = holds.stage(tx, original.agent, new_payload, session, actor)
    claims.inherit(tx, original, edited)
    proposals.decide(tx, original, "superseded", actor, superseded_by=edited.id)
    holds.update(tx, original.id, deadline=None)
    feedback.from_edit(tx, original, body)
    return edited


def can_edit(tx: Tx, proposal: Proposal) -> bool:
    if proposal.state not in ("pending", "approved", "rejected"):
        return False
    return not holds.get(tx, proposal.id).used_at


def revive(tx: Tx, proposal: Proposal, actor: str) -> bool:
    """A draft that did not go out waits again, for a new decision. A payment has to be proposed anew."""
    if proposal.kind != DRAFT or proposal.state not in (
        "expired",
        "failed",
        "rejected",
        "undone",
    ):
        return False
    if key_values.get(tx, f"purged:{proposal.id}"):
        raise CountersignError(
            f"A secret was purged from {proposal.id}. {proposal.agent} has to propose it again."
        )
    own = holds.get(tx, proposal.id)
    same = holds.find(tx, hold.c.agent == own.agent, hold.c.identity == own.identity)
    newest = same[0]
    if newest != own:
        raise CountersignError(
            f"{proposal.agent} has proposed the same again as {newest.proposal_id}. See that one."
        )
    proposals.reopen(tx, proposal, actor)
    deadline = tx.now + holds.WAITS_SECONDS[DRAFT]
    holds.update(
        tx,
        proposal.id,
        deadline=deadline,
        approved_at=None,
        used_at=None,
        used_by=None,
        outcome="",
    )
    return True


def settle(tx: Tx, proposal: Proposal, actor: str, *, went_out: bool) -> bool:
    if proposal.state != "unknown":
        return False
    state = "done" if went_out else "failed"
    return holds.close(tx, proposal, state, f"settled by {actor}", actor)


def _confirmed_today(tx: Tx, fleet: Fleet, currency: str | None) -> Decimal:
    # A failure that an agent reports frees nothing: the money may have moved all the same.
    counted = proposal_table.c.state.in_(("approved", "done", "unknown", "failed"))
    is_recent = hold.c.approved_at > tx.now - 26 * holds.HOUR
    today = day_of(fleet.schedule, tx.now)
    total = Decimal(0)
    for held in holds.find(tx, proposal_table.c.kind == PAYMENT, counted, is_recent):
        if day_of(fleet.schedule, held.approved_at or 0) != today:
            continue
        payload = payloads.of(proposals.require(tx, held.proposal_id))
        if payload.currency == currency:
            total += payload.amount_at_most or 0
    return total
