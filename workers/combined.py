"""The scheduler and the workers of both queues in one process, which is how `countersign up` runs them.

Celery receives every task, and passes it to the lane of its queue. One local job at a time runs in this process.
Model jobs run in helper processes, and so do local jobs that would otherwise wait.
"""

import logging
import os
import signal
import sys
import threading
import time

import psutil

from governance.cli import answering
from governance.config.nodes import MAIN
from governance.ledger.jobs import TIME_LIMIT_SECONDS
from governance.ledger.runner import QUEUES
from governance.reloading import ReloadingApp
from governance.stack import heap
from workers import scheduler, tasks, worker
from workers.lanes import Lane

log = logging.getLogger("workers")
_LOCAL_PATIENCE_SECONDS = 2  # longer than a round of patrol takes
# so that a second model job first gets the chance of a helper that has started already
_MODEL_PATIENCE_SECONDS = 1
_LONG_JOB_SECONDS = 1
_MOST_BYTES = 400_000_000
_STOP_SECONDS = 20


def run_local_job(job_id: int) -> None:
    limit = threading.Timer(TIME_LIMIT_SECONDS, _give_up, [job_id])
    limit.daemon = True
    limit.start()
    began = time.monotonic()
    try:
        tasks.run_job(job_id)
    finally:
        limit.cancel()
    if time.monotonic() - began > _LONG_JOB_SECONDS:
        heap.give_back()
        if psutil.Process().memory_info().rss > _MOST_BYTES:
            log.info("The workers start again, to give back the memory that a job took")
            os.kill(os.getpid(), signal.SIGTERM)


def _give_up(job_id: int) -> None:
    """A thread cannot be killed. supervisord starts the process again, and the scheduler the job."""
    log.error("Job %s has run out of time, so the workers start again", job_id)
    os.kill(os.getpid(), signal.SIGTERM)


def keep_scheduling(reloading_app: ReloadingApp) -> None:
    while True:
        try:
            scheduler.run(reloading_app)
        except Exception:
            log.exception("The scheduler crashed, and starts again")
            time.sleep(3)


def main() -> None:
    # A thread that holds the ledger's lock must not wait long for one that computes.
    sys.setswitchinterval(0.001)
    countersign = tasks.reloading_app().current()
    tasks.reloading_app().watch_the_ledger()

    local = Lane()
    local.run_here(run_local_job)
    local.run_in_a_helper(_LOCAL_PATIENCE_SECONDS)
    model = Lane()
    model.run_in_a_helper()
    model.run_in_a_helper(_MODEL_PATIENCE_SECONDS)
    lanes = {"local": local, "model": model}
    for name, spec in countersign.features.jobs().items():
        tasks.HANDED_TO[name] = lanes[spec.queue].add

    if countersign.settings.node == MAIN:
        # with an app of its own, since each job opens the workers' afresh
        threading.Thread(
            target=keep_scheduling, args=[ReloadingApp()], daemon=True
        ).start()
    answering.start(countersign.home)
    try:
        worker.run(QUEUES, ["--pool", "solo", "--prefetch-multiplier", "16"])
    finally:
        model.close(0)
        local.close(_STOP_SECONDS)


if __name__ == "__main__":
    main()
