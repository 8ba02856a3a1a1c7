"""`enforce`: sets the check that the operator gives, or has the model propose one. The slow parts are jobs."""

from collections import Counter
from dataclasses import asdict, replace

import msgspec

from governance.app import App
from governance.errors import CountersignError, Retryable
from governance.evals import revisions
from governance.evals.kind import RevisionKind
from governance.evals.revisions import Revision
from governance.learning import (
    back_test,
    check_changes,
    check_proposer,
    checks,
    lesson_checks,
)
from governance.learning.cards import rule_line
from governance.learning.checks import Check
from governance.ledger import outbox
from governance.ledger.database import Tx
from governance.ledger.jobs import Job, Receipt
from governance.ledger.outbox import Message
from governance.review import listings, proposals
from governance.review.proposals import Proposal
from governance.review.requests import PHONE, Request

PROPOSAL_JOB = "check_proposal"
BACK_TEST_JOB = "back_test"
_RANK = 1000  # the operator asked for it, so it comes before other revisions


def enforce(app: App, request: Request, *, strict: bool) -> None:
    """The request's text is the check as JSON, if the operator gave one."""
    lesson = check_changes.lesson_named(request, request.intent.ids[0])
    check_changes.require_in_force(app, request, lesson)
    current = checks.of(request.tx, lesson)
    if given := request.intent.as_typed:
        check = checks.parse(given)
        _set(app, request, lesson, check, strict=strict)
        _start(request, BACK_TEST_JOB, lesson, check=check)
    elif strict and current:
        _set(app, request, lesson, current.check, strict=True)
    else:
        _ask_model(app, request, lesson, strict=strict)


def node_with_transcripts(app: App, tx: Tx, job: Job) -> list[str]:
    """For a fleet rule, that is the node with the most agents."""
    lesson = proposals.get(tx, job.args.get("lesson", ""))
    if lesson is None:
        return []
    nodes = Counter(map(app.fleet.node_of, app.fleet.agents_meant(lesson.agent)))
    return [node for node, _ in nodes.most_common(1)]


def run_back_test(app: App, job: Job) -> Receipt:
    lesson = _lesson_of(app, job)
    check = job.args["check"]
    result = back_test.run(app, app.fleet.agents_meant(lesson.agent), check)
    _, *findings = back_test.lines(check, False, result)
    if result.is_too_often:
        how = _phrase(job, f"relax {lesson.id}")
        findings.append(f"⚠️ That is often. To drop the check: {how}.")
    text = "\n".join([f"{lesson.id} · back-test", *findings])
    with app.ledger.write() as tx:
        return _answer(tx, job, Message(text))


def run_proposal(app: App, job: Job) -> Receipt:
    lesson = _lesson_of(app, job)
    try:
        revision = _proposed(app, job, lesson)
        with app.ledger.write() as tx:
            return _answer(tx, job, _stage(app, tx, revision))
    except CountersignError as error:
        if isinstance(error, Retryable) and not job.is_last_attempt:
            raise
        text = f"No check is proposed for {lesson.id}: {str(error).rstrip('.')}."
    with app.ledger.write() as tx:
        _answer(tx, job, Message(text))
    return {"questions": [text]}


def _set(
    app: App, request: Request, lesson: Proposal, check: Check, *, strict: bool
) -> None:
    lead = f"{lesson.id} is enforced like this already, so nothing changed."
    if checks.setting(request.tx, lesson) != (check, strict):
        check_changes.change(app, request, lesson, check, strict=strict)
        lead = f"✅ {lesson.id} is enforced."
    lines = [lead, rule_line(lesson), back_test.what_it_does(check, strict)]
    lines += lesson_checks.missing_hook_lines(app, lesson.agent, check)
    lines.append(f"To drop the check: {request.phrase(f'relax {lesson.id}')}.")
    request.reply("\n".join(lines))


def _ask_model(app: App, request: Request, lesson: Proposal, *, strict: bool) -> None:
    tx = request.tx
    waiting = _waiting_for(tx, lesson.id)
    if waiting and revisions.of(waiting).strict == strict:
        request.send(RevisionKind(app).card(tx, waiting, listings.begin(tx)))
        return
    if app.fleet.models.provider == "none":
        raise CountersignError(
            f"{check_proposer.NO_MODEL} To give the check yourself: "
            f"""`countersign enforce {lesson.id} --check '{{"commands": ["git push"]}}'`."""
        )
    _start(request, PROPOSAL_JOB, lesson, strict=strict)
    if request.operator.chat_id:
        request.reply(f"Writing a check for {lesson.id}, and trying it on past work …")


def _start(request: Request, name: str, lesson: Proposal, **args: object) -> None:
    operator = request.operator
    request.start_job(
        name,
        lesson=lesson.id,
        chat_id=operator.chat_id,
        in_shell=operator.in_shell,
        **args,
    )


def _lesson_of(app: App, job: Job) -> Proposal:
    if "lesson" not in job.args:
        raise CountersignError("`countersign enforce ID` starts this job.")
    with app.ledger.read() as tx:
        return proposals.require(tx, job.args["lesson"])


def _proposed(app: App, job: Job, lesson: Proposal) -> Revision:
    """Raises CountersignError with the reason why there is none."""
    rule = lesson.payload["rule"]
    check = check_proposer.propose(app, job, rule)
    if check is None:
        raise CountersignError(
            "the model found no command, file or words that would show a breach. The rule stays in force"
        )
    result = back_test.run(app, app.fleet.agents_meant(lesson.agent), check)
    if result.is_too_often:
        findings = "\n".join(back_test.lines(check, job.args["strict"], result))
        raise CountersignError(
            f"the one that the model wrote fires too often.\n{findings}\nThe rule stays in force"
        )
    return Revision(
        "enforce",
        lesson.id,
        rule,
        why="",
        check=check,
        strict=job.args["strict"],
        back_test=msgspec.to_builtins(result),
    )


def _stage(app: App, tx: Tx, revision: Revision) -> Message:
    """Returns its card, as a list of one, so that "apply all" covers it."""
    lesson = proposals.require(tx, revision.lesson)
    if lesson.state != "done":
        raise CountersignError("it is not in force now")
    old_check, old_strict = checks.setting(tx, lesson)
    if old_check == revision.check and (old_strict or not revision.strict):
        raise CountersignError("the model wrote the one that it has already")
    revision = replace(revision, old_check=old_check, old_strict=old_strict)
    earlier = _waiting_for(tx, lesson.id)
    staged = proposals.stage(
        tx, revisions.KIND, revisions.PREFIX, lesson.agent, asdict(revision), _RANK
    )
    if earlier:
        proposals.move(tx, earlier, "superseded", superseded_by=staged.id)
    return RevisionKind(app).card(tx, staged, listings.begin(tx))


def _waiting_for(tx: Tx, lesson_id: str) -> Proposal | None:
    for pending in proposals.find(tx, "pending", kind=revisions.KIND):
        revision = revisions.of(pending)
        if revision.action == "enforce" and revision.lesson == lesson_id:
            return pending
    return None


def _answer(tx: Tx, job: Job, message: Message) -> Receipt:
    """The phone gets the message from the outbox, and the terminal from the receipt."""
    if chat_id := job.args["chat_id"]:
        outbox.add(tx, message, chat_id, prompted=True)
    shown = {
        "text": message.text,
        "shows": list(message.shows),
        "listing_id": message.listing_id,
    }
    return {"message": shown}


def _phrase(job: Job, words: str) -> str:
    return replace(PHONE, in_shell=job.args["in_shell"]).phrase(words)
