"""Notices that the bot has not been listening, in this run or between two runs."""

import time

from governance.conversation.catching_up import OUTAGE_SECONDS
from governance.ledger import incidents, key_values
from governance.ledger.database import Tx
from governance.stack.process_monitor import BOT_DOWN
from governance.wiring import Countersign

_KEY = "bot_listened"


def elapsed() -> float:
    """Seconds on a clock that nobody can set, and that runs on while the machine sleeps."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Outages:
    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None  # elapsed, and time awake
        self.ledger_has_failed = False

    def note_poll(self, app: Countersign) -> None:
        """After each poll that Telegram has answered."""
        now = (elapsed(), time.monotonic())
        if self._last is None:
            self._after_start(app)
        elif now[0] - self._last[0] > OUTAGE_SECONDS:
            # A machine that slept was not out of order, and the ledger has an alarm of its own.
            was_awake = now[1] - self._last[1] > OUTAGE_SECONDS
            is_news = was_awake and not self.ledger_has_failed
            with app.ledger.write() as tx:
                app.catching_up.after_outage(
                    tx, now[0] - self._last[0], is_news=is_news
                )
        self._last = now
        self.ledger_has_failed = False

    def save(self, tx: Tx, *, is_stopping: bool = False) -> None:
        if self._last is not None:
            at = tx.now - (elapsed() - self._last[0])
            key_values.put(tx, _KEY, {"at": at, "was_stopped": is_stopping})

    def _after_start(self, app: Countersign) -> None:
        with app.ledger.write() as tx:
            last = key_values.get(tx, _KEY)
            key_values.put(tx, _KEY, {"at": tx.now, "was_stopped": False})
            if last and tx.now - last["at"] > OUTAGE_SECONDS:
                is_told = incidents.find_open(tx, incidents.FLEET, BOT_DOWN)
                is_news = not last["was_stopped"] and not is_told
                app.catching_up.after_outage(tx, tx.now - last["at"], is_news=is_news)
