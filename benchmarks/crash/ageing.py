"""Makes rows old enough for the retention job, which in a drill's few minutes would find none."""

from benchmarks.stage import Line
from governance import retention
from governance.config.backups import Retention
from governance.ledger import jobs
from governance.ledger.database import Tx
from governance.ledger.schema import job, outbox

_AGE_SECONDS = Retention().working + 86_400
# The traffic's own jobs. To age a scheduled one would make its check look overdue.
_JOBS = ("reflector", "skeptic", "rulebook", "release")


def age_and_prune(tx: Tx) -> int:
    """Ages those jobs and every sent message, cards that still wait among them. Returns how many rows."""
    long_ago = tx.now - _AGE_SECONDS
    finished = job.update().where(
        job.c.name.in_(_JOBS), job.c.finished_at > _cutoff(tx)
    )
    sent = outbox.update().where(
        outbox.c.state == "sent", outbox.c.created_at > _cutoff(tx)
    )
    aged = tx.change(finished.values(finished_at=long_ago))
    aged += tx.change(sent.values(created_at=long_ago))
    jobs.add_unless_queued(tx, retention.JOB)
    return aged


def judge(tx: Tx, aged: int) -> Line:
    """The rest of the verdict shows whether anything was taken that was still needed."""
    kept = tx.count(job, job.c.finished_at < _cutoff(tx))
    kept += tx.count(outbox, outbox.c.created_at < _cutoff(tx))
    return kept < aged, f"{aged - kept} of {aged} old rows pruned"


def _cutoff(tx: Tx) -> float:
    return tx.now - Retention().working
