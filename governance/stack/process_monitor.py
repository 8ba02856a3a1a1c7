"""Countersign's parts watch each other: the bot all the others, and a worker and the API the bot.

On a worker node, which has no bot, the local worker watches the parts beside it.
"""

import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress

import psutil

from governance import registration
from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.config.settings import Settings
from governance.errors import LedgerUnreachable
from governance.ledger import incidents, jobs, key_values, process_identity
from governance.ledger.database import Ledger
from governance.ledger.incidents import FLEET, About
from governance.stack import endpoints, health, supervisor

log = logging.getLogger(__name__)

LOOK_SECONDS = 10
# the key under which patrol notes each check of the sessions
LAST_SESSION_CHECK = "last_round"
_INDEX_JOB = "index"
PART_DOWN = "part_down"
BOT_DOWN = "bot_down"
# supervisord is usually quicker, and a part that it has revived is no news
GRACE_SECONDS = 30
START_SECONDS = 90
HUNG_SECONDS = 120
_PATROL_LATE_SECONDS = 600
_SLOW_LEDGER_SECONDS = 5
# a worker node never reports these
_REPORTED_BY_MAIN = ("redis", "chroma", "scheduler", "worker-local")
_WITHOUT = {
    "chroma": "Recall is by keyword only.",
    "api": "Gated calls are refused.",
    "bot": "Your messages wait until it is back.",
    "supervisord": "Nothing revives a part that dies.",
}
_WITHOUT_JOBS = "Patrol, learning and sending wait. Your decisions are kept."


class ProcessMonitor:
    """Times outages on the monotonic clock, which stops while this machine sleeps."""

    def __init__(
        self, *, is_bot: bool, uptime: Callable[[], float] = time.monotonic
    ) -> None:
        self._is_bot = is_bot
        self._uptime = uptime
        self._down_since: dict[str, float] = {}
        self._seen_up: set[str] = set()
        self._last_check = 0.0  # when patrol last checked the sessions
        self._last_check_seen_at = uptime()

    @property
    def is_alarmed(self) -> bool:
        return bool(self._down_since)

    def look(
        self, ledger: Ledger, fleet: Fleet, home: Home, settings: Settings
    ) -> None:
        if not self._is_ledger_usable(ledger):
            # Every heartbeat is old now, through no fault of its part. The ledger has an alarm of its own.
            self._down_since = {}
            self._last_check_seen_at = self._uptime()
            return
        states = self._states(ledger, fleet, home, settings)
        for name in supervisor.stopped(home).keys() & states.keys():
            states[name] = health.DOWN
            self._seen_up.add(name)
        if self._watches_only_the_bot(fleet):
            states = self._left_by_the_bot(states)
        now = self._uptime()
        down_since = {}
        for name, state in states.items():
            if state == health.DOWN:
                down_since[name] = self._down_since.get(name, now)
            else:
                self._seen_up.add(name)
        self._down_since = down_since
        down = self._down_too_long(home, states, now)
        self._end_hung(home, self._down_for(HUNG_SECONDS, now))

        symptom = fleet.own(PART_DOWN)
        if self._watches_only_the_bot(fleet):
            symptom = fleet.own(BOT_DOWN)
        with ledger.read() as tx:
            is_open = incidents.find_open(tx, FLEET, symptom) is not None
        if "chroma" in down_since and registration.is_on("memory"):
            with (
                ledger.write() as tx
            ):  # it rebuilds a store that keeps Chroma from starting
                jobs.add_unless_queued(tx, _INDEX_JOB)
        if down:
            advice = ""
            if down[0] != "patrol":  # it is no process, and has no log
                advice = f"See `countersign logs {down[0]}`."
            about = About(" ".join(down), advice=advice)
            with ledger.write() as tx:
                incidents.report(
                    tx,
                    FLEET,
                    symptom,
                    fleet.on_node(_describe(down)),
                    urgent=True,
                    about=about,
                )
        elif is_open and not self._down_since:
            with ledger.write() as tx:
                incidents.resolve(
                    tx,
                    FLEET,
                    symptom,
                    fleet.on_node("Every part of Countersign is up again."),
                )

    def _is_ledger_usable(self, ledger: Ledger) -> bool:
        began = time.monotonic()
        with suppress(LedgerUnreachable), ledger.write():
            return time.monotonic() - began < _SLOW_LEDGER_SECONDS
        return False

    def _watches_only_the_bot(self, fleet: Fleet) -> bool:
        return fleet.is_main and not self._is_bot

    def _down_for(self, seconds: float, now: float) -> list[str]:
        return [
            name for name, since in self._down_since.items() if now - since >= seconds
        ]

    def _down_too_long(
        self, home: Home, states: dict[str, str], now: float
    ) -> list[str]:
        late = self._down_for(GRACE_SECONDS, now)
        if not late:
            return []
        # A part that has never been up may be slow to start, unless it has no process.
        with_process = supervisor.parts(home) or states
        starting = with_process.keys() - self._seen_up
        starting -= set(self._down_for(START_SECONDS, now))
        return [name for name in late if name not in starting]

    def _states(
        self, ledger: Ledger, fleet: Fleet, home: Home, settings: Settings
    ) -> dict[str, str]:
        if self._watches_only_the_bot(fleet):
            with ledger.read() as tx:
                return health.of_processes(tx, settings)

        running = endpoints.current(home, settings)
        states = health.with_api(ledger, settings, running)
        states.pop("bot", None)
        if running.supervisor or "supervisord" in self._seen_up:
            states["supervisord"] = health.up_or_down(running.supervisor)
        # Every process may send heartbeats while no job gets done.
        is_late = self._is_patrol_late(ledger, fleet) and registration.is_on("patrol")
        is_stuck = is_late and health.DOWN not in states.values()
        states["patrol"] = health.up_or_down(not is_stuck)
        if not fleet.is_main:
            for name in _REPORTED_BY_MAIN:
                states.pop(name, None)
        return states

    def _left_by_the_bot(self, states: dict[str, str]) -> dict[str, str]:
        """The other parts are the bot's to report, unless they went down while it was down."""
        if states["bot"] == health.DOWN:
            return states
        self._seen_up.update(name for name in states if states[name] != health.DOWN)
        return {name: states[name] for name in ("bot", *self._down_since)}

    def _is_patrol_late(self, ledger: Ledger, fleet: Fleet) -> bool:
        with ledger.read() as tx:
            last_check = key_values.get(tx, fleet.own(LAST_SESSION_CHECK), {}).get(
                "at", 0
            )
        if last_check != self._last_check:
            self._last_check = last_check
            self._last_check_seen_at = self._uptime()
        waited = self._uptime() - self._last_check_seen_at
        return waited > _PATROL_LATE_SECONDS + fleet.supervision.interval

    def _end_hung(self, home: Home, names: Collection[str]) -> None:
        """Kill hung parts, since supervisord restarts only those that have died."""
        if not names:
            return
        stopped = supervisor.stopped(home)
        for name, process in supervisor.parts(home).items():
            with suppress(psutil.Error):
                if name not in names:
                    continue
                for own in stopped.get(name, ()):
                    own.resume()  # or it would outlive the part
                age = time.time() - process_identity.began_at(process)
                if age > HUNG_SECONDS + START_SECONDS:
                    log.warning(
                        "%s runs but does not answer, so it is killed for supervisord to restart",
                        name,
                    )
                    process.kill()


def _describe(down: list[str]) -> str:
    effects = dict.fromkeys(_WITHOUT.get(name, _WITHOUT_JOBS) for name in down)
    verb = "are" if len(down) > 1 else "is"
    return f"Countersign's {', '.join(down)} {verb} down. {' '.join(effects)}"
