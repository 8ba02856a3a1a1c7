"""Drafts and payments as kinds of proposal."""

from abc import abstractmethod
from typing import Any

from governance.app import App
from governance.errors import CountersignError
from governance.gates import (
    attachment_transfer,
    decisions,
    edit_notes,
    gate_views,
    holds,
    money,
    outcomes,
    payloads,
    rate_limit,
    redo,
    release_pause,
    standing_offers,
)
from governance.gates.gate_cards import what_to_type
from governance.gates.holds import Hold
from governance.gates.payloads import DRAFT, KINDS, PAYMENT
from governance.gates.services import get_gate_cards
from governance.ledger import freezes, outbox
from governance.ledger.database import Row, Tx
from governance.ledger.jobs import Receipt
from governance.ledger.outbox import Message
from governance.review import proposals
from governance.review.kinds import ProposalKind, Shown, reason_in
from governance.review.proposals import Proposal
from governance.review.requests import Answer, Operator, Request

FRESH_SECONDS = 120
_OUTCOMES = {
    "approved": "approved, not out yet",
    "unknown": "approved, outcome unknown",
    "failed": "approved, but failed",
    "expired": "approved, but never used",
}


class HeldKind(ProposalKind):
    """What drafts and payments share."""

    is_urgent = True
    approved_word: str
    done_word: str

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._cards = get_gate_cards(app)

    @abstractmethod
    def words_to_approve(self, proposal: Proposal) -> str: ...

    def card(
        self, tx: Tx, proposal: Proposal, listing_id: int | None = None
    ) -> Message:
        return self._cards.card(tx, proposal, listing_id)

    def state(self, tx: Tx, proposal: Proposal) -> str:
        return self._cards.state(tx, proposal)

    def summary(self, proposal: Proposal) -> str:
        payload = payloads.of(proposal)
        if payload.is_strict_call:
            return payload.gist
        words = []
        if payload.amount:
            words += [payload.amount, payload.currency or ""]
        elif proposal.kind == PAYMENT:
            words.append("an unknown amount")
        if payload.party:
            words.append(f"to {payload.party}")
        elif payload.tool:
            words.append(f"by {payload.tool}")
        if topic := payload.subject or payload.purpose:
            words.append(f"“{topic}”")
        return " ".join(word for word in words if word)

    def outcome(self, tx: Tx, proposal: Proposal) -> str:
        held = holds.get(tx, proposal.id)
        if payloads.of(proposal).is_strict_call:
            return _outcome_of_a_call(proposal, held)
        if proposal.state == "done":
            return self.done_word
        was_released = held.used_at is not None
        if proposal.state == "approved" and was_released:
            return "released, outcome unknown"
        return _OUTCOMES.get(proposal.state, "approved")

    def as_json(self, tx: Tx, proposal: Proposal) -> dict[str, Any]:
        return self._cards.as_json(tx, proposal)

    def pending(self, tx: Tx, agents: list[str] | None = None) -> list[Proposal]:
        return gate_views.waiting(tx, self.name, agents=agents)

    def unseen_notice(self, request: Request, proposal: Proposal) -> str:
        again = request.phrase(self.words_to_approve(proposal))
        return f"You had not seen all of {proposal.id}, so nothing {_went_out(proposal)}. Read it, then: {again}."

    def approve(self, request: Request, proposal: Proposal) -> None:
        request.answer.job_ids.append(decisions.start_release(request.tx, proposal))
        if release_pause.is_paused(request.tx):
            what_follows = f"it waits, as releases are held since a restore. {request.phrase('resume')} lets it go"
        elif freezes.is_frozen(request.tx, proposal.agent):
            what_follows = f"it waits until you unfreeze {proposal.agent}"
        elif payloads.of(proposal).sender:
            what_follows = "I am sending it"
        else:
            what_follows = f"{proposal.agent} may now carry it out, once"
        request.reply(f"{self.approved_word} {proposal.id}: {what_follows}.")
        standing_offers.offer_if_due(self.app, request, proposal)

    def reject(self, request: Request, proposal: Proposal) -> None:
        if not decisions.reject(
            request.tx, proposal, request.operator.actor, reason_in(request)
        ):
            self.already(request, proposal, is_error=proposal.state != "rejected")
            return
        request.changed(proposal.id)
        if request.intent.text:
            request.reply(f"❌ Rejected {proposal.id}. I will learn from your reason.")
        elif request.operator.tapped:
            request.reply(f"❌ Rejected {proposal.id}.")
        else:
            how = request.phrase(f"reject {proposal.id} <reason>")
            request.reply(
                f"❌ Rejected {proposal.id}. To teach {proposal.agent}, say why: {how}."
            )

    def undo(self, request: Request, proposal: Proposal) -> None:
        if decisions.cancel(request.tx, proposal, request.operator.actor):
            request.changed(proposal.id)
            request.reply(f"↩️ Cancelled {proposal.id}. Nothing {_went_out(proposal)}.")
        elif proposal.state == "rejected":
            self.revive(request, proposal)
        else:
            self.already(request, proposal, is_error=proposal.state != "undone")

    def other_verb(self, request: Request, proposal: Proposal) -> None:
        if request.intent.verb == "settle":
            self._settle(request, proposal)
        elif proposal.state != "pending":
            self.already(request, proposal, is_error=True)
        else:
            how = request.phrase(self.words_to_approve(proposal))
            raise CountersignError(
                f"{proposal.id} is a {payloads.of(proposal).noun}, so nothing changed. To approve it, type {how}."
            )

    def already(self, request: Request, proposal: Proposal, *, is_error: bool) -> None:
        outbox.mark_cards_stale(request.tx, proposal.id)
        if proposal.state == "pending":
            text = f"{proposal.id} is still pending."
        else:
            text = (
                f"{proposal.id} is already decided: {self.state(request.tx, proposal)}."
            )
        if not is_error:
            request.reply(text)
            return
        text += " Nothing changed."
        if (
            proposal.state == "approved"
            and not holds.get(request.tx, proposal.id).used_at
        ):
            text += f" {request.phrase(f'undo {proposal.id}')} cancels it."
        raise CountersignError(text)

    def report_result(
        self, tx: Tx, answer: Answer, proposal: Proposal, receipt: Receipt
    ) -> None:
        problem = receipt.get("problem", "")
        text = f"{proposal.id}: {self.state(tx, proposal)}. {problem}".strip()
        if proposal.state in ("approved", "done") and not problem:
            answer.messages.append(Message(text))
        else:
            answer.errors.append(text)

    def _settle(self, request: Request, proposal: Proposal) -> None:
        went_out = request.intent.text.lower() in ("done", "sent", "paid")
        if not decisions.settle(
            request.tx, proposal, request.operator.actor, went_out=went_out
        ):
            self.already(request, proposal, is_error=True)
        request.changed(proposal.id)
        if went_out:
            request.reply(f"Noted: {proposal.id} {_went_out(proposal)}.")
        elif proposal.kind == DRAFT:
            again = request.phrase(f"revive {proposal.id}")
            go_out = "run" if payloads.of(proposal).is_strict_call else "go out"
            request.reply(
                f"Noted: {proposal.id} did not {go_out}. To try again: {again}."
            )
        else:
            request.reply(f"Noted: {proposal.id} did not go out.")


class DraftKind(HeldKind):
    """Drafts and payments share one list, one reminder and one table of deadlines. This kind answers for both."""

    name = DRAFT
    prefix = holds.PREFIXES[DRAFT]
    shown = Shown.TO_THEM_BEFORE
    nouns = ("email", "mail", "draught")
    learns_from_reasons = True
    approve_verbs = ("send",)
    approved_word = "Approved"
    done_word = "sent"
    pruned_states = proposals.CLOSED_STATES

    def words_to_approve(self, proposal: Proposal) -> str:
        return f"send {proposal.id}"

    def list_in_pending(
        self, request: Request, agents: list[str] | None
    ) -> list[Message]:
        return self.cards(
            request, gate_views.waiting(request.tx, *KINDS, agents=agents)
        )

    def how_to_approve(self, tx: Tx, operator: Operator) -> str:
        return gate_views.how_to_approve(tx, operator)

    def expire(self, tx: Tx) -> int:
        rate_limit.resolve_floods(tx, self.app.fleet)
        return outcomes.pass_deadlines(tx)

    def before_delivery(self, tx: Tx, message: Row) -> Row:
        return attachment_transfer.with_own_copy(tx, self.app.home, message)

    def edit(self, request: Request, proposal: Proposal) -> None:
        if not decisions.can_edit(request.tx, proposal):
            self.already(request, proposal, is_error=True)
        if payloads.of(proposal).is_strict_call:
            how = request.phrase(f"redo {proposal.id} <note>")
            raise CountersignError(
                f"{proposal.id} is a call, which cannot be edited. Say what to change: {how}."
            )
        body = edit_notes.new_text(request, proposal)
        if body is None:
            return
        edited = decisions.edit(request.tx, proposal, request.operator.actor, body)
        request.changed(proposal.id, edited.id)
        request.send(self.card(request.tx, edited))

    def other_verb(self, request: Request, proposal: Proposal) -> None:
        if request.intent.verb != "redo":
            super().other_verb(request, proposal)
        elif decisions.can_edit(request.tx, proposal) and not redo.was_sent_back(
            request.tx, proposal
        ):
            redo.send_back(request, proposal)
        else:
            self.already(request, proposal, is_error=True)

    def revive(self, request: Request, proposal: Proposal) -> None:
        if decisions.revive(request.tx, proposal, request.operator.actor):
            request.changed(proposal.id)
            self.explain(request, proposals.require(request.tx, proposal.id))
        else:
            self.already(request, proposal, is_error=proposal.state != "pending")


class PaymentKind(HeldKind):
    """Money moves only on a fresh typed command that restates the amount."""

    name = PAYMENT
    prefix = holds.PREFIXES[PAYMENT]
    shown = Shown.TO_THEM_BEFORE_TYPING
    nouns = ("invoice",)
    needs_typing = True
    approve_verbs = ("confirm",)
    approved_word = "Confirmed"
    done_word = "paid"

    def words_to_approve(self, proposal: Proposal) -> str:
        return what_to_type(proposal)

    def list_in_pending(
        self, request: Request, agents: list[str] | None
    ) -> list[Message]:
        return []  # DraftKind lists them

    def check_operator(self, request: Request, proposal: Proposal) -> None:
        if request.operator.tapped:
            self.other_verb(request, proposal)
        if request.operator.cannot_pay:
            raise CountersignError(
                f"{proposal.id} is not confirmed: {request.operator.cannot_pay}."
            )

    def check_approval(self, request: Request, proposal: Proposal) -> None:
        payload = payloads.of(proposal)
        if problem := _typing_problem(request, payload):
            how = request.phrase(what_to_type(proposal))
            raise CountersignError(
                f"{proposal.id} is not confirmed: {problem}. To pay, type {how}."
            )
        if problem := decisions.over_limit(request.tx, self.app.fleet, payload):
            raise CountersignError(
                f"{proposal.id} is not confirmed: {problem}. The limits are in fleet.yaml."
            )

    def edit(self, request: Request, proposal: Proposal) -> None:
        if not decisions.can_edit(request.tx, proposal):
            self.already(request, proposal, is_error=True)
        raise CountersignError(
            f"A payment cannot be edited. Reject {proposal.id} and say why."
        )

    def revive(self, request: Request, proposal: Proposal) -> None:
        if proposal.state != "pending":
            raise CountersignError(
                f"A payment cannot be revived. {proposal.agent} has to propose it again."
            )
        self.already(request, proposal, is_error=False)


def _outcome_of_a_call(call: Proposal, held: Hold) -> str:
    if call.state == "done" and held.outcome != holds.LEFT_TO_THE_AGENT:
        return "ran"
    if call.state == "approved":
        return "approved"
    return _OUTCOMES.get(call.state, "approved")


def _went_out(proposal: Proposal) -> str:
    if payloads.of(proposal).is_strict_call:
        return "ran"
    return "went out"


def _typing_problem(request: Request, payload: payloads.Payload) -> str | None:
    age = request.operator.age_seconds
    if age is None or age > FRESH_SECONDS:
        return "your message reached me too late to be sure that you still mean it"
    if payload.amount:
        return money.typed_problem(
            request.intent.text, payload.amount, payload.currency
        )
    if request.intent.text.upper().strip(" .!") != payload.code:
        return "that is not its code"
    return None
