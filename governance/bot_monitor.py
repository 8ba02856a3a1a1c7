"""The bot cannot report its own death, so a worker does, and sends that one message itself.

The API watches too, and speaks up when the workers are down as well.
"""

import logging
import threading
import time
from collections.abc import Callable

from governance.errors import LedgerUnreachable
from governance.ledger import alerts, incidents, outbox
from governance.review import operators
from governance.stack import direct_message, health, supervisor
from governance.stack.process_monitor import BOT_DOWN, LOOK_SECONDS, ProcessMonitor
from governance.wiring import Countersign

log = logging.getLogger(__name__)


def watch_the_bot(monitor: ProcessMonitor, countersign: Countersign) -> None:
    if _is_bot_down(monitor, countersign):
        _send_the_alert(countersign)


def stand_by(monitor: ProcessMonitor, countersign: Countersign) -> None:
    """Like `watch_the_bot`, but it leaves the sending to a worker that is able to."""
    if _is_bot_down(monitor, countersign) and _is_the_worker_down(countersign):
        _send_the_alert(countersign)


def start_standing_by(current: Callable[[], Countersign]) -> None:
    def keep_looking() -> None:
        monitor = ProcessMonitor(is_bot=False)
        while True:
            time.sleep(LOOK_SECONDS)
            try:
                stand_by(monitor, current())
            except LedgerUnreachable:
                # every heartbeat is old now, through no fault of its part
                monitor = ProcessMonitor(is_bot=False)
            except Exception:
                log.exception("The bot could not be checked")

    threading.Thread(target=keep_looking, daemon=True).start()


def _is_bot_down(monitor: ProcessMonitor, countersign: Countersign) -> bool:
    if not countersign.settings.has_bot:
        return False
    monitor.look(
        countersign.ledger, countersign.fleet, countersign.home, countersign.settings
    )
    return monitor.is_alarmed


def _is_the_worker_down(countersign: Countersign) -> bool:
    with countersign.ledger.read() as tx:
        state = health.of_processes(tx, countersign.settings)["worker-local"]
    return state == health.DOWN or "worker-local" in supervisor.stopped(
        countersign.home
    )


def _send_the_alert(countersign: Countersign) -> None:
    """Without buttons, which nobody would answer."""
    settings = countersign.settings
    with countersign.ledger.write() as tx:
        incident = incidents.find_open(tx, incidents.FLEET, BOT_DOWN)
        if incident is None:
            return
        outbox.address(tx, operators.ids(tx, settings))
        unsent = outbox.waiting_under(tx, alerts.key_of(incident.number))
    queue = countersign.delivery_queue
    for row in unsent:
        sent = direct_message.send(
            settings,
            row["chat_id"],
            row["text"],
            disable_notification=queue.is_silent(row),
        )
        if sent:
            queue.delivered(row, sent.message_id, sent.telegram_time)
