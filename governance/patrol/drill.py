"""Kills each part in turn, and times how soon that is noticed and fixed."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from urllib.parse import urlsplit

import psutil

from governance.config import proxies
from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.config.settings import Settings
from governance.errors import CountersignError
from governance.gates.holds import RELEASE_JOB
from governance.ledger import audit, incidents, jobs, key_values, process_identity
from governance.ledger.database import Ledger
from governance.patrol.watchdog import GATEWAY_DOWN
from governance.stack import endpoints, health, supervisor
from governance.stack.programs import program_of

LAST_DRILL = "last_drill"
LIMIT_SECONDS = 60
SUPERVISOR = "supervisord"
_POLL_SECONDS = 0.2
# supervisord takes a part that dies sooner for one that cannot start, and waits before it retries
_SETTLED_SECONDS = 4


@dataclass(frozen=True, slots=True)
class Result:
    part: str
    detected_seconds: float | None
    recovered_seconds: float | None

    @property
    def passed(self) -> bool:
        return self.recovered_seconds is not None


@dataclass(frozen=True, slots=True)
class Drill:
    ledger: Ledger
    fleet: Fleet
    home: Home
    settings: Settings

    def run(
        self, actor: str, *, with_supervisor: bool = False, with_gateways: bool = False
    ) -> Iterator[Result]:
        """Kill each part in turn, and stop at the first that stays down."""
        if not endpoints.current(self.home, self.settings).supervisor:
            raise CountersignError(
                "The stack is not running, so there is nothing to drill. Run `countersign up`."
            )
        if self._wait(self._is_healthy, LIMIT_SECONDS) is None:
            raise CountersignError(
                "A part is down already. `countersign status` says which."
            )
        gateways = []
        if with_gateways:
            gateways = list(self.fleet.supervision.watchdog.gateways)
        if with_gateways and not gateways:
            raise CountersignError(
                "fleet.yaml names no gateway under supervision.watchdog.gateways."
            )
        for name in gateways:
            # find out that it cannot be drilled before anything is killed
            self._listener(name)

        steps = [(self._kill_part, name) for name in supervisor.parts(self.home)]
        if with_supervisor:
            steps.append((self._kill_supervisor, SUPERVISOR))
        steps += [(self._kill_gateway, name) for name in gateways]

        results = []
        by_program: dict[str | None, Result] = {}
        for step, name in steps:
            program = program_of(name) if step == self._kill_part else None
            if program in by_program:  # it died and came back with another part
                result = replace(by_program[program], part=name)
            else:
                self._wait(self._sends_nothing, LIMIT_SECONDS)
                result = step(name)
            if program:
                by_program[program] = result
            results.append(result)
            yield result
            if not result.passed:
                break
        self._record(actor, results)

    def _record(self, actor: str, results: list[Result]) -> None:
        passed = all(result.passed for result in results)
        details = [asdict(result) for result in results]
        slowest = max(result.recovered_seconds or 0 for result in results)
        with self.ledger.write() as tx:
            audit.record(
                tx, "drill.recovery", "stack", actor, passed=passed, results=details
            )
            summary = {"at": tx.now, "passed": passed, "slowest_seconds": slowest}
            key_values.put(tx, LAST_DRILL, summary)

    def _kill_part(self, name: str) -> Result:
        old = supervisor.parts(self.home)[name]
        age = time.time() - process_identity.began_at(old)
        time.sleep(max(0, _SETTLED_SECONDS - age))

        def is_replaced() -> bool:
            return supervisor.parts(self.home).get(name, old) != old

        return self._kill_and_time(name, old, is_replaced, self._is_healthy)

    def _kill_supervisor(self, name: str) -> Result:
        owner = endpoints.current(self.home, self.settings).supervisor
        if owner is None:
            return Result(name, None, None)
        old = process_identity.find(owner)
        if old is None:
            return Result(name, None, None)

        def is_replaced() -> bool:
            return endpoints.current(self.home, self.settings).supervisor not in (
                None,
                owner,
            )

        return self._kill_and_time(name, old, is_replaced, self._is_healthy)

    def _kill_gateway(self, name: str) -> Result:
        old = self._listener(name)

        def is_reported() -> bool:
            with self.ledger.read() as tx:
                return (
                    incidents.find_open(tx, incidents.FLEET, f"{GATEWAY_DOWN}:{name}")
                    is not None
                )

        def is_back() -> bool:
            with suppress(CountersignError):
                return self._listener(name) != old
            return False

        def is_noticed() -> bool:
            # Its own service manager may revive it before the watchdog probes it.
            return is_reported() or is_back()

        def is_fixed() -> bool:
            return is_back() and not is_reported()

        limit = 2 * self.fleet.supervision.watchdog.interval + 2 * LIMIT_SECONDS
        return self._kill_and_time(name, old, is_noticed, is_fixed, limit)

    def _kill_and_time(
        self,
        name: str,
        process: psutil.Process,
        is_noticed: Callable[[], bool],
        is_fixed: Callable[[], bool],
        limit: float = LIMIT_SECONDS,
    ) -> Result:
        # psutil first checks the start time, so a reused id is never signalled
        process.kill()
        detected = self._wait(is_noticed, limit)
        if detected is None:
            return Result(name, None, None)
        rest = self._wait(is_fixed, limit - detected)
        if rest is None:
            return Result(name, detected, None)
        return Result(name, detected, round(detected + rest, 1))

    def _listener(self, name: str) -> psutil.Process:
        gateways = self.fleet.supervision.watchdog.gateways
        url = urlsplit(gateways[name].url)
        if (
            not proxies.is_this_machine(url.hostname)
            or not gateways[name].restart_command
        ):
            raise CountersignError(
                f"Gateway {name} can be drilled only on this machine, and with a restart_command."
            )
        default_port = 443 if url.scheme == "https" else 80
        port = url.port or default_port
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                for connection in process.net_connections("tcp"):
                    is_listening = connection.status == psutil.CONN_LISTEN
                    if is_listening and connection.laddr[1] == port:
                        return process
        raise CountersignError(
            f"No process of this user listens on port {port} for gateway {name}."
        )

    def _is_healthy(self) -> bool:
        running = endpoints.current(self.home, self.settings)
        states = health.with_api(self.ledger, self.settings, running)
        return set(states.values()) == {health.UP}

    def _sends_nothing(self) -> bool:
        """A kill in mid-send would leave a real message's outcome unknown."""
        with self.ledger.read() as tx:
            return not any(
                job.state == "running" for job in jobs.unfinished(tx, RELEASE_JOB)
            )

    def _wait(self, condition: Callable[[], bool], seconds: float) -> float | None:
        started = time.monotonic()
        while not condition():
            if time.monotonic() - started > seconds:
                return None
            time.sleep(_POLL_SECONDS)
        return round(time.monotonic() - started, 1)
