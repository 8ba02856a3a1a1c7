"""Returns a draft that trips a check to its agent, once, before the operator sees it."""

from msgspec.structs import replace

from governance.gates import agent_messages, broken_rules, holds, payloads, repeats
from governance.gates.holds import Hold
from governance.gates.payloads import DRAFT, Payload
from governance.ledger import audit
from governance.ledger.database import Tx
from governance.ledger.schema import hold
from governance.review import proposals
from governance.review.proposals import Proposal

_ANSWERED = "return.answered"
# For this long, any draft to the same recipient counts as the returned one, however it is reworded.
_ANY_WORDING_SECONDS = holds.HOUR
_MAX_COMPARED = 50


def was_returned(tx: Tx, draft: Proposal) -> bool:
    return (
        draft.state == "rejected" and holds.get(tx, draft.id).outcome == holds.RETURNED
    )


def is_due(payload: Payload) -> bool:
    return bool(payload.breaks) and not payload.strict and not payload.came_again


def give_back(tx: Tx, draft: Proposal, session: str | None) -> Proposal:
    """For a draft that has just been staged. Countersign rejects it, so it is no decision of the operator's."""
    payload = payloads.of(draft)
    rules = [proposals.require(tx, rule_id) for rule_id in payload.breaks]
    note = agent_messages.returned(payload, rules)
    proposals.decide(tx, draft, "rejected", audit.SYSTEM, note=note)
    holds.update(tx, draft.id, deadline=None, outcome=holds.RETURNED)
    broken_rules.record_stop(tx, draft, payload.breaks, session)
    return proposals.require(tx, draft.id)


def linked(tx: Tx, agent: str, payload: Payload, session: str | None) -> Payload:
    """The payload of a new draft, marked if it was returned before and still breaks a rule."""
    if payload.kind != DRAFT or payload.is_strict_call:
        return payload
    returned = _answered_by(tx, agent, payload)
    if returned is None:
        return payload
    audit.record(tx, _ANSWERED, returned.id)
    broken_rules.record_override(tx, returned, payload.breaks, session)
    return replace(payload, came_again=bool(payload.breaks))


def _answered_by(tx: Tx, agent: str, payload: Payload) -> Proposal | None:
    returned = holds.find(
        tx,
        hold.c.agent == agent,
        hold.c.outcome == holds.RETURNED,
        hold.c.party == holds.party_of(payload),
        hold.c.opened_at > tx.now - holds.WAITS_SECONDS[DRAFT],
    )
    identity = payload.identity
    for held in returned:
        if held.identity == identity:
            return proposals.require(tx, held.proposal_id)
    for held in returned[:_MAX_COMPARED]:
        if _is_reworded_as(tx, held, payload):
            return proposals.require(tx, held.proposal_id)
    return None


def _is_reworded_as(tx: Tx, returned: Hold, payload: Payload) -> bool:
    if audit.has_happened(tx, _ANSWERED, returned.proposal_id):
        return False
    if tx.now - returned.opened_at < _ANY_WORDING_SECONDS:
        return True
    earlier = payloads.of(proposals.require(tx, returned.proposal_id))
    return repeats.is_same_draft(payload, earlier, is_recent=True)
