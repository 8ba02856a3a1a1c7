"""Runs jobs: in a Celery worker, or in the command that waits for them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from governance.errors import CountersignError, NotYet, Retryable
from governance.ledger import incidents, jobs
from governance.ledger.database import Ledger, Tx
from governance.ledger.jobs import Job, Receipt

log = logging.getLogger(__name__)
Queue = Literal["local", "model"]
QUEUES: tuple[Queue, ...] = ("local", "model")
_RETRY_SECONDS = {True: (1, 3), False: (60, 600)}  # by whether somebody is waiting


@dataclass(frozen=True, slots=True)
class JobKind:
    run: Callable[[Job], Receipt]
    queue: Queue
    per_agent: bool = False


class Runner:
    def __init__(self, ledger: Ledger, kinds: Mapping[str, JobKind]) -> None:
        self.ledger = ledger
        self.kinds = kinds

    def run(self, job_id: int) -> bool:
        """Run the job if it can be claimed. Never raises for what the job does."""
        with self.ledger.write() as tx:
            job = jobs.claim(tx, job_id)
        if job is None:
            return False
        try:
            with self._keeping_lease(job):
                receipt = self.kinds[job.name].run(job)
        except NotYet as wait:
            with self.ledger.write() as tx:
                jobs.requeue(tx, job, wait.after_seconds, str(wait), counts=False)
        except CountersignError as error:
            log.info("%s: %s", _label(job), error)
            with self.ledger.write() as tx:
                if isinstance(error, Retryable) and not job.is_last_attempt:
                    jobs.requeue(tx, job, max(error.after_seconds, _retry_delay(job)), str(error))
                else:
                    jobs.fail(tx, job, str(error))
        except Exception as error:
            log.exception("%s crashed", _label(job))
            with self.ledger.write() as tx:
                _after_crash(tx, job, f"{type(error).__name__}: {error}", _retry_delay(job))
        else:
            log.log(logging.INFO if job.agent or job.attended else logging.DEBUG, "%s done", _label(job))
            with self.ledger.write() as tx:
                jobs.finish(tx, job, receipt)
                incidents.resolve(tx, *_crash_incident(job), f"The {job.name} job works again.")
        return True

    def reclaim(self) -> None:
        """Put back the jobs of processes that died."""
        with self.ledger.read() as tx:
            if not jobs.abandoned(tx):
                return
        with self.ledger.write() as tx:
            for job in jobs.abandoned(tx):
                _after_crash(tx, job, "its process died", 0)

    def wait(self, root_ids: Sequence[int], workers_are_up: Callable[[], bool]) -> list[Job]:
        """Wait for these jobs and all that they start, running them here while no worker can."""
        while True:
            with self.ledger.read() as tx:
                family = jobs.families(tx, root_ids)
            due = [job for job in family if job.state == "queued" and job.not_before <= tx.now]
            if all(job.finished for job in family):
                return family
            if not workers_are_up():
                self.reclaim()
                if any(self.run(job.id) for job in due):
                    continue
            time.sleep(0.1)

    @contextmanager
    def _keeping_lease(self, job: Job) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(jobs.LEASE_SECONDS / 4):
                with self.ledger.write() as tx:
                    jobs.renew(tx, job)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def _label(job: Job) -> str:
    return f"Job {job.id} ({' '.join(filter(None, (job.name, job.agent)))})"


def _retry_delay(job: Job) -> float:
    return _RETRY_SECONDS[job.attended][min(job.attempts, 2) - 1]


def _crash_incident(job: Job) -> tuple[str, str]:
    return job.agent or incidents.FLEET, f"{job.name}_crashed"


def _after_crash(tx: Tx, job: Job, error: str, delay_seconds: float) -> None:
    if not job.is_last_attempt:
        jobs.requeue(tx, job, delay_seconds, error)
        return
    jobs.fail(tx, job, error)
    detail = f"The {job.name} job failed {job.attempts} times ({error[:300]}). See `countersign logs`."
    incidents.report(tx, *_crash_incident(job), detail, urgent=True)
