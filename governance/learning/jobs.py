"""The jobs of learning, and when they run."""

from governance.app import App
from governance.extension.jobs import Daily, Every, Jobs
from governance.history import repair
from governance.history.commits import History
from governance.learning import (
    candidates,
    check_files,
    check_journal,
    decision_reports,
    lessons,
    reflector,
    run_summary,
)
from governance.learning.rulebook import Rulebook
from governance.learning.services import get_ingester, get_rule_files
from governance.learning.skeptic import Skeptic
from governance.ledger import incidents, jobs
from governance.ledger.jobs import Job, Receipt

JOBS = Jobs()
SWEEP_JOB = "sweep"
_ROUTINE_JOBS_KEPT_SECONDS = 86_400
_PROBLEMS_IN_A_RECEIPT = 10


@JOBS.add(
    reflector.JOB,
    queue="model",
    per_agent=True,
    on="agent",
    schedule=lambda fleet: Daily(fleet.schedule.reflector),
    summarise=run_summary.summarise_reflection,
    delays_digest=True,
)
def reflect(app: App, job: Job) -> Receipt:
    return reflector.Reflector(
        app.ledger,
        app.fleet,
        get_ingester(app),
        app.gateway,
        get_rule_files(app),
        app.settings.embedding_model,
    ).run(job)


@JOBS.add(
    candidates.SKEPTIC_JOB,
    queue="model",
    per_agent=True,
    on="anywhere",
    delays_digest=True,
)
def judge_candidate(app: App, job: Job) -> Receipt:
    return Skeptic(app.ledger, app.fleet, app.gateway, get_rule_files(app)).run(job)


@JOBS.add(lessons.RULEBOOK_JOB, on="each", schedule=Every(300), in_patrol=True)
def write_rules(app: App, job: Job) -> Receipt:
    rule_files = get_rule_files(app)
    rulebook = Rulebook(app.ledger, app.fleet, rule_files, History(app.home))
    restored: Receipt = {}
    if "restore" in job.args:
        restored = decision_reports.restore(app.ledger, app.fleet, rulebook, job)
    if app.fleet.has_nodes:
        rulebook.look_again(job.args.get("ids", ()))
    receipt = rulebook.reconcile() | restored
    repair.report(app.home, app.ledger)
    with app.ledger.write() as tx:
        check_files.publish(tx, app.home, app.fleet)
        return receipt | decision_reports.report(
            tx, app.fleet, rule_files, job, rulebook.waiting_for_room
        )


@JOBS.add(check_journal.JOB, on="each", schedule=Every(60), in_patrol=True)
def collect_check_journals(app: App, job: Job) -> Receipt:
    return {"collected": check_journal.drain(app)}


@JOBS.add(SWEEP_JOB, on="each", schedule=Every(300))
def read_transcripts(app: App, job: Job) -> Receipt:
    results = [get_ingester(app).sweep(agent) for agent in app.fleet.agents]
    with app.ledger.write() as tx:
        jobs.forget_finished(
            tx, app.interval_jobs(), before=tx.now - _ROUTINE_JOBS_KEPT_SECONDS
        )
        incidents.keep_only(tx, app.fleet.agents)
    problems = [problem for result in results for problem in result.problems]
    return {
        "new_turns": sum(result.new_turns for result in results),
        "unreadable": problems[:_PROBLEMS_IN_A_RECEIPT],
    }
