"""Runs a Celery worker, with its heartbeats and its watch over the other parts."""

import itertools
import logging
import threading
import time
from collections.abc import Sequence

from celery import signals

from governance.bot_monitor import watch_the_bot
from governance.config.nodes import MAIN, of_node
from governance.errors import LedgerUnreachable
from governance.ledger import process_heartbeats
from governance.ledger.jobs import ANYWHERE
from governance.stack import health, node_watch
from governance.stack.process_monitor import LOOK_SECONDS, ProcessMonitor
from governance.wiring import Countersign
from workers.celery_app import app, use_broker
from workers.tasks import reloading_app

log = logging.getLogger("workers")
LOOKS_PER_COMPARISON = 6


def keep_beating(queues: Sequence[str]) -> None:
    while True:
        try:
            countersign = reloading_app().current()
            settings = countersign.settings
            # The main node's Redis is the scheduler's to report. Another node may be alone in not reaching it.
            problem = None
            if settings.node != MAIN and not health.redis_answers(
                settings.redis_url or ""
            ):
                problem = health.NO_REDIS
            with countersign.ledger.write() as tx:
                for queue in queues:
                    name = of_node(f"worker-{queue}", settings.node)
                    process_heartbeats.beat(tx, name, problem)
        except LedgerUnreachable as error:
            log.warning("%s", error)
        except Exception:
            log.exception("The heartbeat could not be written")
        time.sleep(process_heartbeats.BEAT_SECONDS)


def watch_the_others(process_monitor: ProcessMonitor, countersign: Countersign) -> None:
    if countersign.fleet.is_main:
        watch_the_bot(process_monitor, countersign)
    else:
        process_monitor.look(
            countersign.ledger,
            countersign.fleet,
            countersign.home,
            countersign.settings,
        )


def keep_watching() -> None:
    """Outside the pool, so that it needs neither Redis nor the scheduler."""
    process_monitor = ProcessMonitor(is_bot=False)
    for look in itertools.count():
        time.sleep(LOOK_SECONDS)
        try:
            countersign = reloading_app().current()
            watch_the_others(process_monitor, countersign)
            if countersign.fleet.has_nodes and look % LOOKS_PER_COMPARISON == 0:
                node_watch.check_agreement(
                    countersign.home,
                    countersign.settings,
                    countersign.fleet,
                    countersign.ledger,
                )
        except LedgerUnreachable:
            # every heartbeat is old now, through no fault of its part
            process_monitor = ProcessMonitor(is_bot=False)
        except Exception:
            log.exception("The other parts could not be checked")


def run(queues: Sequence[str], pool_options: Sequence[str]) -> None:
    countersign = reloading_app().current()
    use_broker(countersign.settings)
    heartbeat = threading.Thread(target=keep_beating, args=[queues], daemon=True)
    signals.worker_ready.connect(lambda **_: heartbeat.start(), weak=False)
    if "local" in queues:
        threading.Thread(target=keep_watching, daemon=True).start()
    names_in_redis = [
        countersign.queue_name(queue, node)
        for queue in queues
        for node in (countersign.settings.node, ANYWHERE)
    ]
    app.worker_main(
        [
            "--quiet",
            "worker",
            "--queues",
            ",".join(names_in_redis),
            "--hostname",
            f"{'-'.join(queues)}@%h",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
            "--include",
            "workers.celery_app",
            *pool_options,
        ]
    )
