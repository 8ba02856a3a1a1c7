"""For a long-running process: follows edits to fleet.yaml and .env, and survives a wrong one."""

import os
import time
from contextlib import suppress
from pathlib import Path

from governance.config.home import Home
from governance.config.logs import start_logging
from governance.config.nodes import MAIN
from governance.config.settings import load_settings
from governance.errors import (
    CannotOpenLedger,
    ConfigError,
    CountersignError,
    LedgerUnreachable,
)
from governance.ledger import incidents, membership
from governance.ledger.incidents import FLEET
from governance.stack import alarm
from governance.stack.ledger_watch import LedgerWatch
from governance.wiring import Countersign

_RELOAD_AFTER_SECONDS = 120
_RELOAD_A_NODE_AFTER_SECONDS = 30  # its fleet.yaml comes through the ledger


class ReloadingApp:
    def __init__(self, *, sounds_alarm: bool = True) -> None:
        os.umask(0o077)
        start_logging("INFO")
        self._home = Home.from_environment()
        try:
            self._reload_after = _RELOAD_AFTER_SECONDS
            if load_settings(self._home).node != MAIN:
                self._reload_after = _RELOAD_A_NODE_AFTER_SECONDS
            self._stamp = self._read_stamp()
            self._app = Countersign.open(self._home, falls_back=True)
        except CannotOpenLedger as error:
            if sounds_alarm:
                alarm.sound(self._home, str(error), is_damage=error.is_damage)
            raise SystemExit(str(error)) from None
        except (CountersignError, LedgerUnreachable) as error:
            raise SystemExit(str(error)) from None
        start_logging(self._app.settings.log_level)

    def current(self, *, fresh: bool = False) -> Countersign:
        stamp = self._read_stamp()
        if stamp == self._stamp and not fresh:
            return self._app
        # then the caller finds that out too, and the next call tries again
        with suppress(LedgerUnreachable):
            self._reload()
            self._stamp = stamp
        return self._app

    def watch_the_ledger(self) -> None:
        LedgerWatch(self._home, self._app.ledger).start()

    def _reload(self) -> None:
        ledger = self._app.ledger
        changed_at = self._files_changed_at()
        try:
            self._app = Countersign.open(self._home, ledger)
        except ConfigError as error:
            with ledger.write() as tx:
                # otherwise another part may have given the all-clear already
                if self._files_changed_at() == changed_at:
                    membership.report_bad_configuration(tx, self._app.fleet, error)
            return
        fleet = self._app.fleet
        symptom = fleet.own(membership.BAD_CONFIGURATION)
        with ledger.read() as tx:
            was_wrong = incidents.find_open(tx, FLEET, symptom)
        if was_wrong:
            with ledger.write() as tx:
                all_clear = fleet.on_node("The configuration is valid again.")
                incidents.resolve(tx, FLEET, symptom, all_clear)

    def _read_stamp(self) -> tuple[object, ...]:
        # Worktrees and symlinks change too, and they decide where rules go.
        period = time.monotonic() // self._reload_after
        return period, self._files_changed_at()

    def _files_changed_at(self) -> dict[Path, int]:
        files = (self._home.fleet_file, self._home.env_file)
        return {path: path.stat().st_mtime_ns for path in files if path.exists()}
