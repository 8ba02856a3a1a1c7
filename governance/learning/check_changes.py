"""Changes the check of a rule for an operator, and gets the change to the hooks."""

from governance.app import App
from governance.errors import CountersignError
from governance.learning import check_files, checks, lessons
from governance.learning.cards import rule_line
from governance.learning.checks import Check
from governance.learning.kind import LessonKind
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.review.requests import Request


def lesson_named(request: Request, name: str) -> Proposal:
    lesson = proposals.get(request.tx, name)
    if lesson is None:
        raise CountersignError(f"There is no {name}.")
    if lesson.kind != lessons.KIND:
        raise CountersignError(
            f"{name} is a {lesson.kind}. Only a rule has a check, so nothing changed."
        )
    return lesson


def require_in_force(app: App, request: Request, lesson: Proposal) -> None:
    if lesson.state == "pending":
        how = request.phrase(f"apply {lesson.id}")
        raise CountersignError(
            f"{lesson.id} is not in force yet, so nothing changed. First {how}."
        )
    if lesson.state not in lessons.IN_FORCE:
        LessonKind(app).already(request, lesson, is_error=True)


def change(
    app: App, request: Request, lesson: Proposal, check: Check | None, *, strict: bool
) -> None:
    """None drops the check. This node's hooks have the change at once, and the others' by the rulebook job."""
    checks.set_for(request.tx, lesson, check, request.operator.actor, strict=strict)
    request.changed(lesson.id)
    check_files.publish(request.tx, app.home, app.fleet)
    request.start_job(
        lessons.RULEBOOK_JOB, only=lesson.agent, chat_id=request.operator.chat_id
    )


def relax(app: App, request: Request, lesson: Proposal) -> None:
    """A pending lesson may lose its check too, so that it can be applied as a rule only."""
    if lesson.state not in lessons.OPEN:
        LessonKind(app).already(request, lesson, is_error=True)
    if checks.of(request.tx, lesson) is None:
        request.reply(f"{lesson.id} has no check, so nothing changed.")
        return
    change(app, request, lesson, None, strict=False)
    standing = "The rule stays in force"
    if lesson.state == "pending":
        standing = "The lesson is still pending"
    request.reply(f"✅ {lesson.id} has no check now. {standing}:\n{rule_line(lesson)}")
