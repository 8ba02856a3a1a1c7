"""Sending a draft back: it is rejected with a note, and its agent is woken to write it again."""

import difflib

from msgspec.structs import replace

from governance.errors import CountersignError, NotYet
from governance.gates import (
    agent_messages,
    decisions,
    feedback,
    holds,
    outcomes,
    payloads,
    returning,
)
from governance.gates.payloads import DRAFT, Payload
from governance.gates.release import Wake
from governance.ledger import audit, freezes, jobs
from governance.ledger.database import Ledger, Tx
from governance.ledger.jobs import Job, Receipt
from governance.ledger.schema import hold
from governance.ledger.schema import proposal as proposal_table
from governance.review import proposals
from governance.review.kinds import reason_in
from governance.review.proposals import Proposal
from governance.review.requests import Request

JOB = "redo"
_ANSWERED = "redo.answered"
_RETRY_SECONDS = 60  # while its agent is frozen
_SIMILAR_ENOUGH = 0.5
_COMPARED_WORDS = 500


def was_sent_back(tx: Tx, draft: Proposal) -> bool:
    return (
        draft.state == "rejected" and holds.get(tx, draft.id).outcome == holds.SENT_BACK
    )


def send_back(request: Request, draft: Proposal) -> None:
    """For a draft that has not gone out. An approval of it is taken back."""
    tx = request.tx
    actor = request.operator.actor
    note = reason_in(request)
    if not note:
        if request.operator.at_terminal:
            raise CountersignError(
                f"Say what to change: {request.phrase(f'redo {draft.id} <note>')}."
            )
        request.ask(
            f"What should {draft.agent} change in {draft.id}? Your next message is the note.",
            f"redo {draft.id}",
        )
        return
    if draft.state == "rejected" and not returning.was_returned(tx, draft):
        proposals.explain(tx, draft, actor, note)
        feedback.from_rejection(tx, draft, note)
    else:
        proposals.reopen(tx, draft, actor)
        decisions.reject(tx, proposals.require(tx, draft.id), actor, note)
    holds.update(tx, draft.id, outcome=holds.SENT_BACK, approved_at=None)
    request.changed(draft.id)
    request.answer.job_ids.append(
        jobs.add(tx, JOB, draft.agent, {"draft": draft.id}, attended=True)
    )
    what_follows = "The new draft will come here."
    if payloads.of(draft).is_strict_call:
        what_follows = "You hear of it again only if it still breaks a rule."
    if freezes.is_frozen(tx, draft.agent):
        what_follows = "It hears of that once you unfreeze it."
    request.reply(
        f"↩️ Sent {draft.id} back to {draft.agent} with your note. {what_follows}"
    )


def wake_agent(ledger: Ledger, wake: Wake, job: Job) -> Receipt:
    if "draft" not in job.args:
        raise CountersignError("This job follows `redo`, and cannot be run by itself.")
    with ledger.read() as tx:
        draft = proposals.require(tx, job.args["draft"])
        session = holds.get(tx, draft.id).session
        if not was_sent_back(tx, draft) or audit.has_happened(tx, _ANSWERED, draft.id):
            return {}
        is_frozen = freezes.is_frozen(tx, draft.agent)
    if is_frozen and job.attended:  # the terminal must not wait for the unfreeze
        with ledger.write() as tx:
            jobs.add(tx, JOB, draft.agent, job.args)
        return {}
    if is_frozen:
        raise NotYet(f"{draft.agent} is frozen", _RETRY_SECONDS)
    handed = {"id": draft.id, "state": draft.state, "note": draft.note}
    problem = ""
    try:
        if not wake(draft.agent, session, agent_messages.sent_back(draft), handed):
            problem = "it has no wake route."
    except CountersignError as error:
        problem = str(error)
    with ledger.write() as tx:
        if not problem:
            audit.record(tx, "agent.woken", draft.id)
            return {}
        news = (
            f"sent back, but the agent was not woken: {problem} "
            "It gets your note when it asks about the draft or tries again."
        )
        outcomes.tell(tx, draft, news)
    return {"report": f"{draft.id} is {news}"}


def linked(tx: Tx, agent: str, payload: Payload) -> Payload:
    """The payload of a new draft, with the draft that was sent back, if it answers one."""
    if payload.kind != DRAFT:
        return payload
    sent_back = holds.find(
        tx,
        hold.c.agent == agent,
        hold.c.outcome == holds.SENT_BACK,
        proposal_table.c.state == "rejected",
        proposal_table.c.decided_at > tx.now - holds.WAITS_SECONDS[DRAFT],
    )
    scores = {}
    for held in sent_back:
        if not audit.has_happened(tx, _ANSWERED, held.proposal_id):
            earlier = payloads.of(proposals.require(tx, held.proposal_id))
            scores[held.proposal_id] = _likeness(earlier, payload)
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] < _SIMILAR_ENOUGH:
        return payload
    audit.record(tx, _ANSWERED, best, agent)
    return replace(payload, redo_of=best)


def _likeness(earlier: Payload, later: Payload) -> float:
    """The same recipient is enough. The note may have asked for another one, so a similar text is enough too."""
    if earlier.is_strict_call != later.is_strict_call:
        return 0
    before, after = (
        draft.content.split()[:_COMPARED_WORDS] for draft in (earlier, later)
    )
    likeness = difflib.SequenceMatcher(None, before, after).ratio()
    if earlier.party and earlier.account == later.account:
        return 1 + likeness
    return likeness
