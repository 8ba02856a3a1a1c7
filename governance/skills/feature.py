"""Skills: the harvester drafts them from repeated work, and approved ones are installed."""

from governance.app import App
from governance.extension.feature import Feature
from governance.extension.jobs import Jobs, daily_if
from governance.extension.phrases import END, FOR_AGENT, SHOW, Phrases
from governance.extension.retention import Pruning
from governance.history.commits import History
from governance.learning.services import get_ingester
from governance.ledger import jobs, outbox
from governance.ledger.database import Tx
from governance.ledger.jobs import Job, Receipt
from governance.ledger.outbox import Message
from governance.ledger.schema.evals import workflow as workflow_table
from governance.review.decisions import full_disk_notice
from governance.review.requests import Request
from governance.skills import harvester, installer
from governance.skills.kind import SkillKind
from governance.text.frames import framed
from governance.text.normalise import plural

JOBS = Jobs()
PHRASES = Phrases()
_SUNDAYS = "* * 0"
_RETRY_SECONDS = 300


def _nodes_with_skills(app: App, tx: Tx, job: Job) -> set[str]:
    return {app.fleet.node_of(skill.agent) for skill in installer.waiting(tx)}


@JOBS.add(
    harvester.JOB,
    queue="model",
    per_agent=True,
    on="agent",
    schedule=lambda fleet: daily_if(fleet.evals.harvester, fleet.evals.at, _SUNDAYS),
)
def harvest(app: App, job: Job) -> Receipt:
    runner = harvester.Harvester(app.ledger, app.fleet, get_ingester(app), app.gateway)
    receipt = runner.run(job)
    return receipt | {"report": framed(_harvest_report(job.agent, receipt))}


@JOBS.add(installer.JOB, on=_nodes_with_skills)
def install_skills(app: App, job: Job) -> Receipt:
    outcome = installer.SkillInstaller(
        app.ledger, app.fleet, History(app.home)
    ).reconcile()
    chat_id = job.args.get("chat_id")
    problems = outcome.problems
    if outcome.waiting_for_room and not job.args.get("is_retry"):
        problems.append(full_disk_notice(outcome.waiting_for_room))
    text = "\n".join([*outcome.done, *problems])
    with app.ledger.write() as tx:
        if outcome.waiting_for_room:
            _try_again_later(tx, chat_id)
        if text and chat_id:
            outbox.add(tx, Message(text), chat_id, prompted=True)
    return {"report": "\n".join(outcome.done), "questions": problems}


@PHRASES.add(
    "skills",
    rf"{SHOW}(?:pending )?skills?{FOR_AGENT}{END}",
    help="show pending skills; apply S1",
    menu=("skills", "Skills drafted from repeated work"),
)
def list_skills(app: App, request: Request) -> None:
    request.send(
        *SkillKind(app).list_alone(request, app.agents_named(request.intent.text))
    )


def _try_again_later(tx: Tx, chat_id: int | None) -> None:
    # One job does the work of every node, so the key keeps the retries from multiplying.
    key = f"{installer.JOB}:retry:{int(tx.now // _RETRY_SECONDS)}"
    args = {"chat_id": chat_id, "is_retry": True}
    jobs.add(tx, installer.JOB, args=args, key=key, delay_seconds=_RETRY_SECONDS)


def _harvest_report(agent: str, receipt: Receipt) -> str:
    workflows = receipt["workflows"]
    if not workflows and receipt["outcome"] == "blind":
        return f"{agent}: could not read its transcripts."
    if not workflows:
        return f"{agent}: no repeated workflow."
    lines = [f"{agent}: {plural(len(workflows), 'repeated workflow')}"]
    for workflow in workflows:
        steps = " → ".join(workflow["steps"])
        work = f"“{workflow['request']}” in {workflow['sessions']} sessions"
        lines.append(f"{work} ({steps}): {workflow['outcome']}.")
    return "\n".join(lines)


def prune(pruning: Pruning) -> None:
    """One that became a skill stays with it, so that it is not proposed again."""
    is_old = workflow_table.c.at < pruning.records_cutoff
    pruning.delete(workflow_table, is_old & workflow_table.c.proposal_id.is_(None))


FEATURE = Feature(
    "skills",
    jobs=JOBS,
    kinds=[SkillKind],
    phrases=PHRASES,
    retention=[prune],
    digest=[lambda app, tx, since: SkillKind(app).digest_items(tx, since)],
)
