"""The revisions that change a rule's check: `enforce` sets one, `strict` tightens it, and `relax` drops it."""

import msgspec

from governance.app import App
from governance.errors import CountersignError
from governance.evals import revisions
from governance.evals.revisions import Revision
from governance.learning import (
    back_test,
    check_changes,
    check_wording,
    checks,
    lesson_checks,
    lessons,
)
from governance.learning.back_test import BackTest
from governance.ledger.database import Tx
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.review.requests import Request

_QUESTIONS = {
    "enforce": "Enforce this rule with a check?",
    "strict": "Make the check of this rule strict?",
    "relax": "Drop the check of this rule? The rule stays.",
}


def question(app: App, tx: Tx, revision: Revision) -> list[str]:
    lines = [_QUESTIONS[revision.action], f"[{revision.lesson}] {revision.rule}"]
    if revision.why:
        lines.append(revision.why)
    if revision.check:
        result = msgspec.convert(revision.back_test, BackTest | None)
        lines += back_test.lines(revision.check, revision.strict, result)
        lesson = proposals.require(tx, revision.lesson)
        lines += lesson_checks.missing_hook_lines(app, lesson.agent, revision.check)
    if revision.old_check and revision.old_check != revision.check:
        trigger = check_wording.describe(revision.old_check)
        lines.append(f"This ends the check on a call that {trigger}.")
    return lines


def carry_out(app: App, request: Request, proposal: Proposal) -> None:
    revision = revisions.of(proposal)
    lesson = proposals.require(request.tx, revision.lesson)
    proposals.finish(request.tx, proposal)
    check_changes.change(app, request, lesson, revision.check, strict=revision.strict)
    if not request.is_card_tap:
        how = request.phrase(f"undo {proposal.id}")
        standing = _standing(request.tx, lesson)
        request.reply(f"✅ Applied {proposal.id}. {standing} To take that back: {how}.")


def undo(app: App, request: Request, proposal: Proposal) -> None:
    """Gives the rule back what it had before."""
    tx = request.tx
    revision = revisions.of(proposal)
    lesson = proposals.latest_version(tx, revision.lesson)
    if lesson.state not in lessons.IN_FORCE:
        raise CountersignError(
            f"{lesson.id} is no longer in force, so nothing changed."
        )
    if checks.setting(tx, lesson) != (revision.check, revision.strict):
        how = request.phrase(f"why {lesson.id}")
        raise CountersignError(
            f"The check of {lesson.id} has changed since {proposal.id}, so that is not undone. See {how}."
        )
    proposals.decide(tx, proposal, "undone", request.operator.actor)
    request.changed(proposal.id)
    check_changes.change(
        app, request, lesson, revision.old_check, strict=revision.old_strict
    )
    if not request.is_card_tap:
        request.reply(f"↩️ Undid {proposal.id}. {_standing(tx, lesson)}")


def _standing(tx: Tx, lesson: Proposal) -> str:
    enforcement = checks.of(tx, lesson)
    if enforcement is None:
        return f"{lesson.id} stays in force, with no check."
    if enforcement.is_strict:
        return f"A call that breaks {lesson.id} is now held for you."
    return f"A call that breaks {lesson.id} is now refused once."
