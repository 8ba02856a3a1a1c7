"""How a hold ends: by its deadline, or by the result of its release. What the operator must know is sent."""

from governance.gates import holds, lost_answers, payloads, strict_calls
from governance.gates.holds import Hold
from governance.gates.payloads import DRAFT
from governance.ledger import outbox
from governance.ledger.database import Tx
from governance.ledger.outbox import Buttons, Message
from governance.ledger.schema import hold as table
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.normalise import clip, fold
from governance.text.redaction import excerpt


def record(tx: Tx, proposal: Proposal, state: str, detail: str = "") -> None:
    """Close the hold as `done`, `failed` or `unknown`. A success sends no message."""
    if state == "done":
        holds.close(tx, proposal, state)
        return
    detail = fold(excerpt(detail, 200)).rstrip(".")
    if not holds.close(tx, proposal, state, detail):
        return
    name = proposal.id
    if state == "unknown":
        happened = "It went out"
        again = "send it"
        if payloads.of(proposal).is_strict_call:
            happened = "It ran"
            again = "let it run"
        choices = (
            (happened, f"settle {name} done"),
            ("It did not", f"settle {name} failed"),
        )
        how = f"Please check, then say “settle {name} done” or “settle {name} failed”. I will not {again} again."
        tell(tx, proposal, f"outcome unknown: {detail}. {how}", (choices,))
    else:
        tell(tx, proposal, f"failed: {detail}.", _revive_button(proposal))


def pass_deadlines(tx: Tx) -> int:
    """Act on due deadlines. Call this before any decision or release: the job may lag."""
    lost_answers.give_back(tx)
    due = holds.find(tx, table.c.deadline <= tx.now)
    for hold in due:
        proposal = proposals.require(tx, hold.proposal_id)
        if proposal.state == "pending":
            holds.close(tx, proposal, "expired", "no decision")
        elif proposal.state != "approved":
            holds.update(tx, proposal.id, deadline=None)
        elif strict_calls.needs_no_watching(tx, proposal, hold):
            holds.close(tx, proposal, "done", holds.LEFT_TO_THE_AGENT)
        elif hold.used_at:
            record(tx, proposal, "unknown", "it was started, and no result was seen")
        else:
            _unused(tx, proposal, hold)
    return len(due)


def tell(tx: Tx, proposal: Proposal, news: str, buttons: Buttons = ()) -> None:
    who = proposal.agent
    if party := clip(fold(payloads.of(proposal).party), 60):
        who += f" to {party}"
    # Every operator gets this, and only one of them decided.
    if proposal.decided_by and proposal.state != "rejected":
        news += f" It was approved by {proposal.decided_by}."
    outbox.add(tx, Message(f"⚠️ {proposal.id} · {who} · {news}", buttons))


def _unused(tx: Tx, proposal: Proposal, hold: Hold) -> None:
    lapses = (hold.approved_at or 0) + holds.PERMIT_SECONDS[proposal.kind]
    is_strict_call = payloads.of(proposal).is_strict_call
    if lapses <= tx.now:
        holds.close(tx, proposal, "expired", "approved, but never used")
        news = "nothing was paid. The agent has to propose it again"
        if is_strict_call:
            news = "the call is held again if it comes"
        elif proposal.kind == DRAFT:
            news = "nothing was sent"
        tell(
            tx,
            proposal,
            f"your approval lapsed unused, so {news}.",
            _revive_button(proposal),
        )
    else:
        holds.update(tx, proposal.id, deadline=lapses)
        # the first wake may have met a stack that was still starting
        holds.queue_release(tx, proposal)
        cause = hold.outcome or "the agent has not picked it up"
        done = "run" if is_strict_call else "sent"
        news = (
            f"approved, but not {done} yet: {cause}. Your approval stands for 24 hours."
        )
        cancel = ("Cancel it", f"undo {proposal.id}")
        tell(tx, proposal, news, ((cancel,),))


def _revive_button(proposal: Proposal) -> Buttons:
    if proposal.kind != DRAFT:
        return ()
    revive = ("Revive", f"revive {proposal.id}")
    return ((revive,),)
