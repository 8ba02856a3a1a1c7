"""The jobs of memory, and when they run."""

from dataclasses import replace

from governance.app import App
from governance.errors import CountersignError
from governance.extension.jobs import Daily, Every, Jobs, RunSummary
from governance.ledger import outbox
from governance.ledger.jobs import Job, Receipt
from governance.memory import consolidator, memory_views, repairing
from governance.memory.permissions import Caller
from governance.memory.records import INDEX_JOB
from governance.memory.services import get_recall
from governance.review.requests import PHONE

JOBS = Jobs()
ANSWER_JOB = "recall"
_HITS_ON_THE_PHONE = 5


def _summarise_consolidation(summary: RunSummary, job: Job) -> None:
    summary.lines += memory_views.consolidation(job.receipt or {}, summary.operator)


# On the model queue, because a download of the embedder must never hold up an approval.
@JOBS.add(
    INDEX_JOB,
    queue="model",
    schedule=Every(900),
    after_command=lambda settings: bool(settings.chroma_url),
)
def update_index(app: App, job: Job) -> Receipt:
    return repairing.update(app, job)


@JOBS.add(
    consolidator.JOB,
    queue="model",
    schedule=lambda fleet: Daily(fleet.schedule.consolidator),
    summarise=_summarise_consolidation,
)
def consolidate(app: App, job: Job) -> Receipt:
    return consolidator.Consolidator(get_recall(app)).run()


@JOBS.add(ANSWER_JOB)
def answer_question(app: App, job: Job) -> Receipt:
    """The job behind "what does scout know about…". The operator's look does not count as the agent's use."""
    if "query" not in job.args:
        raise CountersignError(
            "Ask with `countersign recall`; this job cannot be run by itself."
        )
    recall = get_recall(app)
    agent = job.args["agent"]
    query = job.args["query"]
    found = recall.peek(Caller(agent), query, _HITS_ON_THE_PHONE)

    operator = replace(PHONE, in_shell=job.args["in_shell"])
    message = memory_views.found(
        found, agent, query, operator, to_forget=job.args["to_forget"]
    )
    key = f"report:{job.id}"
    with app.ledger.write() as tx:
        if job.args["chat_id"] and not outbox.has_had(tx, key):
            outbox.add(tx, message, job.args["chat_id"], key=key, prompted=True)
    return {"report": message.text}
