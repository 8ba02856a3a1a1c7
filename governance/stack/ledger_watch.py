"""Tries the ledger every few seconds, and sounds the alarm when it stays unusable.

Several processes run this, because the one that has stopped with the write lock may be any of them.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

import psutil
import sqlalchemy as sa

from governance.config.home import Home
from governance.errors import LedgerDamaged, LedgerUnreachable
from governance.ledger import key_values, ledger_files, opening, schema
from governance.ledger.database import Ledger
from governance.stack import alarm, supervisor
from governance.text.spans import span_text

log = logging.getLogger(__name__)
LOOK_SECONDS = 10
ALARM_AFTER_SECONDS = 40
_PATIENCE_SECONDS = 5
_HEARTBEAT_LATE_SECONDS = 20


class LedgerWatch:
    def __init__(
        self, home: Home, ledger: Ledger, uptime: Callable[[], float] = time.monotonic
    ) -> None:
        self._home = home
        self._ledger = opening.impatient_copy(home, ledger, _PATIENCE_SECONDS)
        self._uptime = uptime
        self._failing_since: float | None = None
        self._told: tuple[type, float] | None = None  # of what, and when

    def start(self) -> None:
        threading.Thread(target=self._keep_looking, daemon=True).start()

    def look(self) -> None:
        began = self._uptime()
        try:
            self._try_the_ledger()
        except LedgerUnreachable as error:
            if self._failing_since is None:
                self._failing_since = began
            self._react(error, self._uptime() - self._failing_since)
        else:
            self._failing_since = None
            self._told = None

    def _keep_looking(self) -> None:
        with closing(self._ledger):
            while True:
                time.sleep(LOOK_SECONDS)
                try:
                    self.look()
                except Exception:
                    log.exception("The ledger could not be checked")

    def _try_the_ledger(self) -> None:
        opening.recheck_damage(self._ledger)
        lasted = None
        if self._failing_since is not None:
            lasted = self._uptime() - self._failing_since
        with self._ledger.write() as tx:
            paired = tx.values(sa.select(schema.operator.c.user_id))
            # A heartbeat proves that the disk takes writes. Without one, this does.
            last_beat = tx.value(sa.select(sa.func.max(schema.part.c.seen_at))) or 0
            if tx.now - last_beat > _HEARTBEAT_LATE_SECONDS or lasted:
                key_values.put(tx, "ledger_tried_at", tx.now)
        ledger_files.note_operators(self._home, paired)
        if alarm.is_on(self._home):
            with self._ledger.write() as tx:
                alarm.clear(tx, self._home, lasted)

    def _react(self, error: LedgerUnreachable, lasted: float) -> None:
        is_damage = isinstance(error, LedgerDamaged)
        if not is_damage and lasted < ALARM_AFTER_SECONDS:
            return
        stopped = self._stopped_users()
        is_told = (
            self._told is not None
            and self._told[0] is type(error)
            and self._uptime() - self._told[1] < alarm.REMIND_AFTER_SECONDS
        )
        if not is_told:
            problem = str(error)
            if not is_damage:
                problem += (
                    f" That has lasted {span_text(lasted)}. {self._advice(stopped)}"
                )
            if alarm.sound(self._home, problem, is_damage=is_damage, lasted=lasted):
                self._told = (type(error), self._uptime())
        for process in stopped:
            if supervisor.is_part_of(process, self._home):
                with suppress(psutil.Error):
                    process.resume()

    def _advice(self, stopped: list[psutil.Process]) -> str:
        if self._ledger.engine.dialect.name != "sqlite":
            return "Check that server. I go on by myself once it answers."
        if not stopped:
            return "Check that the disk has room, and that no other program holds that file."
        process = stopped[0]
        if supervisor.is_part_of(process, self._home):
            return f"One of my processes ({process.pid}) was stopped while it used the ledger. I let it run on."
        return f"Process {process.pid} was stopped while it used the ledger. Run `kill -CONT {process.pid}`, or end it."

    def _stopped_users(self) -> list[psutil.Process]:
        """The processes that are stopped, as by Ctrl-Z, and have the ledger's file open."""
        path = os.path.realpath(self._home.ledger_file)
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_stopped = process.status() == psutil.STATUS_STOPPED
                if is_stopped and any(
                    file.path == path for file in process.open_files()
                ):
                    found.append(process)
        return found
