"""`python -m workers QUEUE` runs the worker of one queue."""

import logging
import sys
import threading
import time

from celery import signals

from governance.ledger import parts
from governance.ledger.runner import QUEUES
from governance.patrol.sentry import LOOK_SECONDS, Sentry
from workers.celery_app import app, use_broker
from workers.sentry import watch_the_bot
from workers.tasks import live

log = logging.getLogger("workers")


def keep_beating(name: str) -> None:
    while True:
        try:
            with live().current().ledger.write() as tx:
                parts.beat(tx, name)
        except Exception:
            log.exception("The heartbeat could not be written")
        time.sleep(parts.BEAT_SECONDS)


def keep_watching() -> None:
    """Outside the pool, so that it needs neither Redis nor the scheduler."""
    sentry = Sentry(is_bot=False)
    while True:
        time.sleep(LOOK_SECONDS)
        try:
            watch_the_bot(sentry, live().current())
        except Exception:
            log.exception("The bot could not be checked")


def main() -> None:
    if sys.argv[1:] not in [[queue] for queue in QUEUES]:
        raise SystemExit(f"usage: python -m workers {'|'.join(QUEUES)}")
    queue, countersign = sys.argv[1], live().current()
    use_broker(countersign.settings)
    heartbeat = threading.Thread(target=keep_beating, args=[f"worker-{queue}"], daemon=True)
    signals.worker_ready.connect(lambda **_: heartbeat.start(), weak=False)
    if queue == "local":
        threading.Thread(target=keep_watching, daemon=True).start()
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--include", "workers.tasks"]
    app.worker_main(
        [
            "--quiet",
            "worker",
            "--queues",
            countersign.queue_name(queue),
            "--hostname",
            f"{queue}@%h",
            *options,
        ]
    )


if __name__ == "__main__":
    main()
