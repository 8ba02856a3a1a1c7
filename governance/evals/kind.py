"""Revisions as a kind of proposal. Approving one decides on the lessons that it names."""

from typing import Any

from governance.conversation.suggestions import SuggestionKind
from governance.errors import CountersignError
from governance.evals import check_revisions, revisions
from governance.evals.revisions import Revision
from governance.learning import check_files, checks, decision_reports, sharing
from governance.learning.check_wording import describe
from governance.ledger.database import Tx
from governance.ledger.outbox import Message, buttons_for
from governance.review import decisions, proposals
from governance.review.proposals import Proposal
from governance.review.requests import PHONE, Request
from governance.text.normalise import clip


class RevisionKind(SuggestionKind):
    name = revisions.KIND
    prefix = revisions.PREFIX
    pruned_states = proposals.CLOSED_STATES

    def title(self, proposal: Proposal) -> str:
        revision = revisions.of(proposal)
        return f"{revision.action} {revision.lesson}"

    def card(
        self, tx: Tx, proposal: Proposal, listing_id: int | None = None
    ) -> Message:
        revision = revisions.of(proposal)
        if _is_about_a_check(proposal):
            lines = check_revisions.question(self.app, tx, revision)
        else:
            lines = _question(revision) + _check_note(tx, revision)
        text = "\n".join([self.heading(tx, proposal), *lines])
        buttons = buttons_for(proposal.id, _verbs(proposal))
        return Message(text, buttons, (proposal.id,), listing_id, proposal.id)

    def as_json(self, tx: Tx, proposal: Proposal) -> dict[str, Any]:
        return revisions.as_json(tx, proposal)

    def expire(self, tx: Tx) -> int:
        return revisions.expire_outdated(tx)

    def check_approval(self, request: Request, proposal: Proposal) -> None:
        revisions.require_applicable(request.tx, proposal)

    def approve(self, request: Request, proposal: Proposal) -> None:
        if _is_about_a_check(proposal):
            check_revisions.carry_out(self.app, request, proposal)
            return
        lessons = revisions.carry_out(
            request.tx, self.app.fleet, proposal, request.operator.actor
        )
        ids = [lesson.id for lesson in lessons]
        # A retired rule's check goes out at once, even while the worker is busy.
        check_files.publish(request.tx, self.app.home, self.app.fleet)
        decision_reports.start_writing(request, ids)
        request.changed(*ids)

    def undo(self, request: Request, proposal: Proposal) -> None:
        if proposal.state == "done" and _is_about_a_check(proposal):
            check_revisions.undo(self.app, request, proposal)
            return
        if proposal.state == "done":
            how = request.phrase("rules")
            raise CountersignError(
                f"{proposal.id} changed rules. Undo or revive those; {how} lists them."
            )
        super().undo(request, proposal)

    def revive(self, request: Request, proposal: Proposal) -> None:
        if proposal.state != "undone":
            super().revive(request, proposal)
            return
        revisions.require_applicable(request.tx, proposal)
        if (
            proposals.require(request.tx, revisions.of(proposal).lesson).agent
            != proposal.agent
        ):
            raise CountersignError(
                f"Its rule is for other agents now, so {proposal.id} has lapsed."
            )
        decisions.restore_approval(self, request, proposal)


def _is_about_a_check(proposal: Proposal) -> bool:
    return revisions.of(proposal).action in revisions.CHECK_ACTIONS


def _check_note(tx: Tx, revision: Revision) -> list[str]:
    lesson = proposals.get(tx, revision.lesson)
    enforcement = checks.of(tx, lesson) if lesson else None
    if (
        revision.all_agents
    ):  # the fleet's rule inherits the check of a rule that it replaces
        for twin in sharing.OpenLessons(tx).saying(revision.rule):
            if enforcement is None and twin.state == "done":
                enforcement = checks.of(tx, twin)
    if enforcement is None:
        return []
    lead = "Its check goes with it."
    if revision.action == "reword":
        lead = "It keeps its check."
    return [f"{lead} That stops a call that {describe(enforcement.check)}."]


def _question(revision: Revision) -> list[str]:
    rule = f"[{revision.lesson}] {revision.rule}"
    if revision.action == "retire":
        return ["Retire this rule?", rule, revision.why]
    if revision.all_agents:
        return [
            "Make this one rule for all agents, and those that you add later?",
            rule,
            revision.why,
        ]
    if revision.action == "share":
        return [
            f"Give this rule to {clip(', '.join(revision.agents), 2500)} too?",
            rule,
            revision.why,
        ]
    lines = ["Reword this rule?", rule]
    if revision.wording:
        lines.append(f"│ New: {revision.wording}")
    how = PHONE.phrase(f"edit {revision.lesson} <new wording>")
    return [*lines, revision.why, f"For your own wording: {how}."]


def _verbs(proposal: Proposal) -> tuple[str, ...]:
    if proposal.state == "rejected":
        return ("Undo",)
    if proposal.state == "done" and _is_about_a_check(proposal):
        return ("Undo",)
    if proposal.state == "undone":
        return ("Revive",)
    if proposal.state != "pending":
        return ()
    revision = revisions.of(proposal)
    if revision.action == "reword" and not revision.wording:
        return ("Reject",)
    return ("Apply", "Reject")
