"""Turns due schedules into jobs, and due jobs into Celery tasks. Any number of these may run at once."""

import logging
import time
from contextlib import suppress

from kombu.exceptions import OperationalError
from redis import RedisError

from governance.errors import LedgerUnreachable
from governance.ledger import jobs, process_heartbeats, schedules
from governance.ledger.change_watch import ChangeWatch
from governance.reloading import ReloadingApp
from governance.stack import health
from governance.stack.node_watch import NodeWatch
from governance.wiring import Countersign
from workers.celery_app import app, use_broker
from workers.tasks import task_name

log = logging.getLogger("scheduler")
POLL_SECONDS = 0.25
TICK_SECONDS = 5
RESEND_AFTER_SECONDS = 5


class Scheduler:
    def __init__(self, reloading_app: ReloadingApp) -> None:
        self._reloading_app = reloading_app
        self._redis = health.redis_client(use_broker(reloading_app.current().settings))
        self._ticked = float("-inf")
        self._nodes = NodeWatch()

    def step(self) -> None:
        countersign = self._reloading_app.current()
        if time.monotonic() - self._ticked >= TICK_SECONDS:
            self._ticked = time.monotonic()
            self._tick(countersign)
        self._dispatch(countersign)

    def _tick(self, countersign: Countersign) -> None:
        problem = self._mark_redis(countersign)
        if problem:
            self._ticked -= TICK_SECONDS - 1
        countersign.runner.reclaim()
        with countersign.ledger.write() as tx:
            schedules.tick(tx, countersign.schedules, countersign.fleet.schedule.zone)
            countersign.runner.router.follow_fleet(tx)
            if not problem:  # otherwise no node can work, and that is Redis's incident
                self._nodes.look(tx, countersign.fleet)
            process_heartbeats.beat(tx, "scheduler", problem)

    def _mark_redis(self, countersign: Countersign) -> str | None:
        try:
            self._redis.set(
                health.scheduler_mark(countersign.identity),
                1,
                ex=2 * process_heartbeats.SILENT_AFTER_SECONDS,
            )
        except RedisError:
            self._nodes = NodeWatch()
            return health.NO_REDIS
        return None

    def _dispatch(self, countersign: Countersign) -> None:
        due = countersign.runner.dispatchable(RESEND_AFTER_SECONDS)
        for job in due:
            # its feature is switched off, so no worker has its task
            if job.name not in countersign.runner.kinds:
                countersign.runner.run(job.id)
        due = [job for job in due if job.name in countersign.runner.kinds]
        queues = {
            job.id: countersign.queue_name(
                countersign.runner.kinds[job.name].queue, job.node
            )
            for job in due
        }
        # A task that was sent, is not in Redis and has not started may be lost. A second copy does no harm.
        backed_up = {queue for queue in set(queues.values()) if self._redis.llen(queue)}
        due = [
            job
            for job in due
            if job.dispatched_at is None or queues[job.id] not in backed_up
        ]
        if due:
            with countersign.ledger.write() as tx:
                jobs.mark_dispatched(tx, [job.id for job in due])
        for job in due:
            app.send_task(task_name(job.name), [job.id], queue=queues[job.id])


def main() -> None:
    reloading_app = ReloadingApp()
    reloading_app.watch_the_ledger()
    run(reloading_app)


def run(reloading_app: ReloadingApp) -> None:
    with suppress(LedgerUnreachable), reloading_app.current().ledger.write() as tx:
        schedules.restart_intervals(tx, reloading_app.current().schedules)
    scheduler = Scheduler(reloading_app)
    changes = ChangeWatch(reloading_app.current().ledger)
    while True:
        try:
            if changes.is_worth_a_look():
                scheduler.step()
        except (RedisError, OperationalError) as error:
            log.warning("Jobs wait for Redis: %s", error)
            time.sleep(1)
        except LedgerUnreachable as error:
            log.warning("%s", error)
            # whose watch gives every node time to find the ledger again
            scheduler = Scheduler(reloading_app)
            time.sleep(2)
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    main()
