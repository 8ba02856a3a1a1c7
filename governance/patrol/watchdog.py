"""Probes each gateway. One that is down or slow is reported, then restarted."""

import asyncio
from collections.abc import Sequence

from governance.config import proxies
from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.config.settings import Settings
from governance.config.supervision import WatchedGateway
from governance.hosts import registry
from governance.ledger import incidents, jobs, key_values, process_identity
from governance.ledger.database import Ledger, Tx
from governance.ledger.incidents import FLEET, About, Incident
from governance.ledger.jobs import Job, Receipt
from governance.patrol import auto_recovery, recoveries
from governance.patrol.recoveries import Recovery
from governance.stack import endpoints, health, supervisor
from governance.text.normalise import clip

JOB = "watchdog"
GATEWAY_DOWN = "gateway_down"
_BACK_AT = "gateways_back_at"
_SECOND_TRY_SECONDS = 1
_PING_SECONDS = 10


def agents_of(fleet: Fleet, name: str) -> Sequence[str]:
    gateway = fleet.supervision.watchdog.gateways[name]
    if gateway.agents:
        return gateway.agents
    on_node = fleet.agents_on(gateway.node)
    return [
        agent
        for agent in on_node
        if registry.host_of(fleet.agents[agent]).runs_in_gateway
    ]


def agents_cut_off(tx: Tx, fleet: Fleet, opened: list[Incident]) -> dict[str, float]:
    """Return until when each agent's gateway was down. Silence before that is no stall."""
    gateways = fleet.supervision.watchdog.gateways
    if not gateways:
        return {}
    until = key_values.get(tx, _BACK_AT, {})
    for incident in opened:
        if incident.symptom.startswith(GATEWAY_DOWN):
            until[incident.about.target] = float("inf")

    cut_off = {}
    outages = [(until[name], name) for name in gateways if name in until]
    for moment, name in sorted(outages):  # an agent's latest outage wins
        for agent in agents_of(fleet, name):
            cut_off[agent] = moment
    return cut_off


def follow_restarts(tx: Tx, fleet: Fleet) -> None:
    """While a restart awaits confirmation, every session check queues a probe."""
    if _unconfirmed(recoveries.under_way_here(tx, fleet)):
        jobs.add_unless_queued(tx, JOB)


def _unconfirmed(under_way: list[Recovery]) -> list[Recovery]:
    """Select the restarts of gateways and parts that await confirmation."""
    return [
        recovery
        for recovery in under_way
        if recovery.agent == FLEET and recovery.state == "confirming"
    ]


class Watchdog:
    def __init__(
        self, ledger: Ledger, fleet: Fleet, home: Home, settings: Settings
    ) -> None:
        self._ledger = ledger
        self._fleet = fleet
        self._home = home
        self._settings = settings
        self._gateways = fleet.supervision.watchdog.gateways

    def run(self, job: Job) -> Receipt:
        here = {}
        for name, gateway in self._gateways.items():
            if gateway.node == self._fleet.here:
                here[name] = gateway
        results = asyncio.run(_probe_all(list(here.values())))
        failing = []
        with self._ledger.write() as tx:
            for name, problem in zip(here, results, strict=True):
                if problem:
                    failing.append(name)
                    self._failing(tx, job, name, problem)
                else:
                    self._answering(tx, name)
            for incident in incidents.open_incidents(tx):
                is_watched = incident.about.target in self._gateways
                if incident.symptom.startswith(GATEWAY_DOWN) and not is_watched:
                    incidents.resolve(tx, FLEET, incident.symptom)
        self._confirm_parts()
        return {"failing": failing, **self._ping()}

    def _failing(self, tx: Tx, job: Job, name: str, problem: str) -> None:
        known = incidents.find_open(tx, FLEET, f"{GATEWAY_DOWN}:{name}")
        if known is None:
            self._report_down(tx, name, problem)
            return
        for recovery in _unconfirmed(recoveries.under_way(tx)):
            if recovery.target == name and tx.now > recovery.deadline:
                auto_recovery.note_failure(
                    tx, self._fleet, recovery, f"afterwards {problem}"
                )
        if not self._gateways[name].restart_command:
            return
        if auto_recovery.may_try(tx, self._fleet, known, "restart", name):
            recoveries.order(tx, FLEET, "restart", name, known, None)
            recoveries.queue(tx, job)

    def _report_down(self, tx: Tx, name: str, problem: str) -> None:
        detail = f"Gateway {name} is down: {problem}."
        if agents := clip(", ".join(agents_of(self._fleet, name)), 300):
            detail += f" That takes out {agents}."
        about = About(name, None, "", ())
        if self._gateways[name].restart_command:
            advice = "I restart it if it fails the next probe too."
            about = About(name, None, advice, (("Restart", "restart {id}"),))
        incidents.report(
            tx, FLEET, f"{GATEWAY_DOWN}:{name}", detail, urgent=True, about=about
        )

    def _answering(self, tx: Tx, name: str) -> None:
        symptom = f"{GATEWAY_DOWN}:{name}"
        if incidents.find_open(tx, FLEET, symptom):
            back_at = key_values.get(tx, _BACK_AT, {})
            key_values.put(tx, _BACK_AT, back_at | {name: tx.now})
        for recovery in _unconfirmed(recoveries.under_way(tx)):
            if recovery.target == name:
                recoveries.succeed(
                    tx, recovery, f"Gateway {name} was restarted, and answers."
                )
        incidents.resolve(tx, FLEET, symptom, f"Gateway {name} answers again.")
        incidents.resolve(tx, FLEET, f"{auto_recovery.GAVE_UP}:{name}")

    def _confirm_parts(self) -> None:
        with self._ledger.read() as tx:
            waiting = _unconfirmed(recoveries.under_way_here(tx, self._fleet))
        for recovery in waiting:
            part = recovery.target
            if part in self._gateways:
                continue
            is_back = self._is_back(part, recovery.acted_at or 0)
            with self._ledger.write() as tx:
                if is_back:
                    recoveries.succeed(
                        tx, recovery, f"Countersign's {part} was restarted, and is up."
                    )
                elif tx.now > recovery.deadline:
                    auto_recovery.note_failure(
                        tx, self._fleet, recovery, f"{part} has not come back"
                    )

    def _is_back(self, part: str, restarted_at: float) -> bool:
        process = supervisor.parts(self._home).get(part)
        if process is None or process_identity.began_at(process) < restarted_at - 1:
            return False
        return self._health().get(part) == health.UP

    def _ping(self) -> Receipt:
        """Ping the dead man's switch. While a part is down, let it raise the alarm."""
        url = self._settings.deadman_url
        if url is None:
            return {}
        down = [name for name, state in self._health().items() if state == health.DOWN]
        if down:
            return {"ping": f"withheld: {', '.join(down)} down"}

        problem = _send_ping(url.get_secret_value())
        symptom = self._fleet.own("ping_failing")
        with self._ledger.write() as tx:
            if problem:
                detail = f"The dead man's ping does not get through ({problem}). Check COUNTERSIGN_DEADMAN_URL."
                incidents.report(
                    tx, FLEET, symptom, self._fleet.on_node(detail), urgent=False
                )
            else:
                incidents.resolve(tx, FLEET, symptom)
        return {"ping": problem or "sent"}

    def _health(self) -> dict[str, str]:
        running = endpoints.current(self._home, self._settings)
        return health.with_api(self._ledger, self._settings, running)


def _send_ping(url: str) -> str | None:
    """Return what went wrong, if anything."""
    import httpx

    try:
        with proxies.client(url, timeout=_PING_SECONDS) as client:
            response = client.get(url, follow_redirects=True)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return type(error).__name__
    return _status_problem(response.status_code)


def _status_problem(status: int) -> str | None:
    if status >= 400:
        return f"it answers {status}"
    return None


async def _probe_all(gateways: list[WatchedGateway]) -> list[str | None]:
    async def twice(gateway: WatchedGateway) -> str | None:
        if await _probe(gateway) is None:
            return None
        await asyncio.sleep(_SECOND_TRY_SECONDS)
        return await _probe(gateway)

    return list(await asyncio.gather(*map(twice, gateways)))


async def _probe(gateway: WatchedGateway) -> str | None:
    import httpx

    try:
        transport = proxies.async_transport(gateway.url)
        # One limit for the whole answer: a read timeout would let it trickle for ever.
        async with (
            asyncio.timeout(gateway.timeout),
            httpx.AsyncClient(timeout=None, transport=transport) as client,
        ):
            async with client.stream("GET", gateway.url) as response:
                async for _ in response.aiter_raw():
                    continue
            return _status_problem(response.status_code)
    except TimeoutError:
        return f"it takes over {gateway.timeout:g} s to answer"
    except (httpx.HTTPError, httpx.InvalidURL):
        return "it does not answer"
