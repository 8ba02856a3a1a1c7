"""Skills: the harvester drafts them from repeated work, and approved ones are installed."""

from governance.app import App
from governance.extension.feature import Feature
from governance.extension.jobs import Jobs, daily_if
from governance.extension.phrases import END, FOR_AGENT, SHOW, Phrases
from governance.extension.retention import Pruning
from governance.history.commits import History
from governance.learning.services import get_ingester
from governance.ledger import outbox
from governance.ledger.database import Tx
from governance.ledger.jobs import Job, Receipt
from governance.ledger.outbox import Message
from governance.ledger.schema.evals import workflow as workflow_table
from governance.review.requests import Request
from governance.skills import harvester, installer
from governance.skills.kind import SkillKind
from governance.text.frames import framed
from governance.text.normalise import plural

JOBS = Jobs()
PHRASES = Phrases()
_SUNDAYS = "* * 0"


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
    done, problems = installer.SkillInstaller(
        app.ledger, app.fleet, History(app.home)
    ).reconcile()
    text = "\n".join([*done, *problems])
    if text and job.args.get("chat_id"):
        with app.ledger.write() as tx:
            outbox.add(tx, Message(text), job.args["chat_id"], prompted=True)
    return {"report": "\n".join(done), "questions": problems}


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
