"""Where the combined worker runs the jobs of one queue. Each queue has a lane, so neither waits for the other."""

import logging
import threading
import time
from collections.abc import Callable

from workers.helper import Helper

log = logging.getLogger("workers")
HELPER_IDLE_SECONDS = 3


class Lane:
    """Jobs in order of arrival, and the threads that take them."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[int, float] = {}  # since when each job waits
        self._running: set[int] = set()
        self._helpers: set[Helper] = set()
        self._is_closed = False

    def add(self, job_id: int) -> None:
        """The scheduler sends a job again until it has started, so most that wait arrive several times."""
        with self._changed:
            if job_id not in self._running:
                self._waiting.setdefault(job_id, time.monotonic())
                self._changed.notify_all()

    def run_here(self, run: Callable[[int], None]) -> None:
        """Gives the lane a thread that runs jobs in this process."""
        threading.Thread(target=self._keep_running, args=[run], daemon=True).start()

    def run_in_a_helper(self, after_seconds: float = 0) -> None:
        """Gives the lane a helper process, which is started once a job has waited so long, and ends when idle."""
        threading.Thread(
            target=self._keep_helping, args=[after_seconds], daemon=True
        ).start()

    def close(self, patience_seconds: float) -> None:
        """Starts no more jobs, and gives those that run so long to end."""
        with self._changed:
            self._is_closed = True
            self._changed.wait_for(lambda: not self._running, patience_seconds)
            helpers = list(self._helpers)
        for helper in helpers:
            helper.end()

    def _keep_running(self, run: Callable[[int], None]) -> None:
        while True:
            self._wait_for_a_job(0)
            while (job_id := self._take(0)) is not None:
                try:
                    run(job_id)
                except Exception:
                    log.exception("Job %s could not be run", job_id)
                finally:
                    self._finish(job_id)

    def _keep_helping(self, after_seconds: float) -> None:
        while True:
            self._wait_for_a_job(after_seconds)
            try:
                self._help()
            except (OSError, ValueError) as error:
                log.warning("A helper process failed: %s", error)
                time.sleep(1)

    def _help(self) -> None:
        """Runs jobs in one helper, until none is left or the helper has died."""
        helper = None
        job_id = self._take(0)
        try:
            while job_id is not None:
                try:
                    if helper is None:
                        helper = Helper()
                        self._helpers.add(helper)
                    if not helper.run(job_id):
                        log.warning("Job %s has lost its process", job_id)
                        return
                finally:
                    self._finish(job_id)
                job_id = self._take(HELPER_IDLE_SECONDS)
        finally:
            if helper:
                self._helpers.discard(helper)
                helper.end()

    def _wait_for_a_job(self, waited_seconds: float) -> None:
        """Returns once a job has waited so long."""
        with self._changed:
            while True:
                self._changed.wait_for(self._has_work)
                since = next(iter(self._waiting.values()))
                left = since + waited_seconds - time.monotonic()
                if left <= 0:
                    return
                self._changed.wait(left)

    def _take(self, patience_seconds: float) -> int | None:
        with self._changed:
            if not self._changed.wait_for(self._has_work, patience_seconds):
                return None
            job_id = next(iter(self._waiting))
            del self._waiting[job_id]
            self._running.add(job_id)
            return job_id

    def _finish(self, job_id: int) -> None:
        with self._changed:
            self._running.discard(job_id)
            self._changed.notify_all()

    def _has_work(self) -> bool:
        return bool(self._waiting) and not self._is_closed
