"""Commands that start, stop and inspect the stack."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from governance.cli.declarations import json_output, reads_only
from governance.cli.terminal import (
    AsJson,
    open_home,
    operator,
    show,
    show_json,
    tell_the_phone_of_damage,
    warn,
)
from governance.errors import (
    CannotOpenLedger,
    ConfigError,
    CountersignError,
    LedgerUnreachable,
)

if TYPE_CHECKING:
    from governance.config.fleet import Fleet
    from governance.config.home import Home
    from governance.config.settings import Settings
    from governance.ledger.database import Ledger, Tx
    from governance.wiring import Countersign

START_SECONDS = 90
_MARKS = {"ok": "ok  ", "warning": "warn", "failed": "FAIL"}


def up(
    role: Annotated[
        str,
        typer.Option(
            help="This machine's role: main, or worker to join a fleet.",
            show_default=False,
        ),
    ] = "",
    node: Annotated[
        str,
        typer.Option(help="A worker node's name in fleet.yaml.", show_default=False),
    ] = "",
) -> None:
    """Run the whole stack in the foreground.

    Ctrl-C or SIGTERM stops all of it. With --role worker, this machine joins a fleet as a worker node.
    """
    from governance.backups.store import before_upgrade
    from governance.config.home import Home
    from governance.hosts import registry
    from governance.ledger import membership
    from governance.stack import alarm, joining
    from governance.stack.ledger_watch import LedgerWatch

    home = Home.from_environment()
    joining.take_role(home, role, node)
    # The features are not needed here, and take a second to import.
    try:
        settings, fleet, ledger = membership.open_node(
            home,
            None,
            registry.check_claims,
            partial(before_upgrade, home),
            falls_back=True,
        )
    except CannotOpenLedger as error:  # nobody may be at this terminal
        alarm.sound(home, str(error), is_damage=error.is_damage)
        raise
    ledger.check()
    LedgerWatch(home, ledger).start()
    try:
        membership.open_node(home, ledger, registry.check_claims)
    except ConfigError as error:
        warn(f"{error}\nI start with the last fleet.yaml that was right.")
    for line in joining.check_before_start(home, settings, fleet, ledger):
        warn(line)
    with _stop_signals() as stopping:
        _run_stack(home, settings, fleet, ledger, stopping)
    show("Stopped.")


def _run_stack(
    home: "Home",
    settings: "Settings",
    fleet: "Fleet",
    ledger: "Ledger",
    stopping: threading.Event,
) -> None:
    """Starts the stack, and becomes its keeper. Returns only if it is stopped while it starts."""
    from governance.stack import endpoints, keeper, supervisor

    with supervisor.running(home, settings) as process:

        def is_over() -> bool:
            has_ended = endpoints.current(home, settings).supervisor is None
            return stopping.is_set() or has_ended

        show(f"Starting Countersign in {home.root} …")
        ailing = wait_until_ready(home, settings, ledger, is_over)
        if not is_over():
            _show_started(home, settings, fleet, ailing)
        keeper.hold_signals()
        if not stopping.is_set():
            keeper.become(process.pid, deaths=[])


def _show_started(
    home: "Home", settings: "Settings", fleet: "Fleet", ailing: dict[str, str]
) -> None:
    from governance.stack import endpoints

    for name, state in ailing.items():
        where = f"`countersign logs {name}`"
        if name == "scheduler" and not fleet.is_main:
            where += " on the main node"
        warn(f"{name}: {state}. See {where}.")
    port = endpoints.current(home, settings).api_port
    headline = "Partly up" if ailing else "Up"
    show(f"{headline}; health at http://127.0.0.1:{port}/readyz.")
    schedule = fleet.schedule
    show(
        f"Reflection at {schedule.reflector:%H:%M}, digest at {schedule.digest:%H:%M} ({schedule.zone})."
    )
    if fleet.has_nodes:
        show(
            f"This is node {fleet.here}, with {', '.join(fleet.agents_on(fleet.here)) or 'no agents'}."
        )
    if not settings.telegram_token and fleet.is_main:
        show("There is no Telegram token, so review with `countersign review`.")


def wait_until_ready(
    home: "Home", settings: "Settings", ledger: "Ledger", is_over: Callable[[], bool]
) -> dict[str, str]:
    """Returns the parts that are still not up when the wait ends."""
    from governance.stack import endpoints, health

    deadline = time.monotonic() + START_SECONDS
    while not is_over() and time.monotonic() < deadline:
        with suppress(LedgerUnreachable):
            if health.is_ready(ledger, settings, endpoints.current(home, settings)):
                return {}
        time.sleep(0.5)
    try:
        return {
            name: state
            for name, state in _parts(home, settings, ledger).items()
            if state != "up"
        }
    except LedgerUnreachable as error:
        return {"worker-local": str(error).rstrip(".")}


def down() -> None:
    """Stop the stack of this home, from any terminal."""
    from governance.config.home import Home
    from governance.stack import supervisor

    home = Home.from_environment()
    if home.root.is_dir() and supervisor.stop(home):
        show("Stopped.")
    else:
        show("It was not running.")


@reads_only
@json_output(
    "`{ready, parts, nodes, paused, pending, incidents, agents: [{agent, state, context_tokens, context_share, "
    "subagents, memory_lines, entropy, entropy_day_before, incidents}]}`. For one agent: its entry of `agents`, "
    "with `work`, `since`, `rules`, `waiting`, `open_incidents` and `paid_this_month`."
)
def status(
    agent: Annotated[
        str,
        typer.Argument(
            help="Show what this agent is doing, what waits and what it has paid. Agents may not ask this.",
            show_default=False,
        ),
    ] = "",
    chart: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the entropy trend to this file, as a PNG."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what runs and what waits, and each agent's state, context use, incidents and entropy."""
    from governance.conversation.agent_phrases import agent_in
    from governance.conversation.status import status_text
    from governance.ledger import nodes
    from governance.ledger.incidents import open_incidents
    from governance.models.pause import why_paused
    from governance.patrol import agent_status, sessions
    from governance.patrol.chart import entropy_trend
    from governance.patrol.patrol_views import agent_statuses
    from governance.review import proposals

    countersign = open_home()
    ledger = countersign.ledger
    fleet = countersign.fleet
    agent = agent_in(countersign, agent)
    parts = _parts(countersign.home, countersign.settings, ledger)
    agent_status.take(ledger, fleet, sessions.refresh(ledger, fleet, countersign.home))
    with ledger.read() as tx:
        if chart:
            chart.write_bytes(entropy_trend(tx, fleet)[0])
        if not as_json:
            features = countersign.features
            show(status_text(features, countersign, tx, operator(), parts, agent))
            return
        if agent:
            show_json(_agent_as_json(countersign, tx, agent))
            return
        counts = {
            "pending": proposals.count(tx, "pending"),
            "incidents": len(open_incidents(tx)),
        }
        stack = {
            "ready": set(parts.values()) == {"up"},
            "parts": parts,
            "paused": why_paused(tx),
            "nodes": nodes.states(tx, fleet),
        }
        show_json(
            {
                **stack,
                **counts,
                "agents": list(map(asdict, agent_statuses(countersign, tx))),
            }
        )


def _agent_as_json(countersign: "Countersign", tx: "Tx", agent: str) -> dict[str, Any]:
    from governance.conversation import status_of_agent
    from governance.learning.reports import rules_of
    from governance.patrol.patrol_views import agent_as_json

    return {
        **agent_as_json(countersign, tx, agent),
        **status_of_agent.as_json(countersign.features, countersign, tx, agent),
        "rules": [rule.id for rule in rules_of(tx, agent)],
    }


@reads_only
def logs(
    part: Annotated[
        str,
        typer.Argument(
            help="Print only the log of this part, such as bot.", show_default=False
        ),
    ] = "",
    lines: Annotated[
        int,
        typer.Option(
            "--lines", "-n", min=0, help="How many lines of each log to print."
        ),
    ] = 20,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing new lines.")
    ] = False,
) -> None:
    """Print the end of the stack's logs."""
    from governance.config.home import Home
    from governance.config.reading import did_you_mean
    from governance.stack.programs import PART_NAMES, WORKERS, program_of

    known = ("supervisord", *PART_NAMES, WORKERS)
    names = [program_of(name) for name in known if name.startswith(part.lower())]
    if not names:
        raise CountersignError(
            f"There is no part {part}.{did_you_mean(part, PART_NAMES)}"
        )
    folder = Home.from_environment().root / "logs"
    paths = [folder / f"{name}.log" for name in names]
    positions = {path: 0 for path in paths if path.exists()}
    if not positions:
        show("No logs yet. They begin with `countersign up`.")
        return
    _show_new_lines(positions, at_most=lines)
    while follow:
        time.sleep(0.5)
        _show_new_lines(positions)


def _show_new_lines(positions: dict[Path, int], at_most: int | None = None) -> None:
    """Prints what each log has past its position, and moves that position to the end."""
    for path, position in positions.items():
        with path.open("rb") as file:
            # otherwise the log was rotated, and is read from its start
            if position <= path.stat().st_size:
                file.seek(position)
            lines = file.read().decode(errors="replace").splitlines()
            positions[path] = file.tell()
        if at_most is not None and len(lines) > at_most:
            lines = lines[len(lines) - at_most :]
        for line in lines:
            show(f"{path.stem:<12} {line}")


@reads_only
@json_output("`[{name, status, detail, mend}]`. `mend` says how to fix the problem.")
def doctor(as_json: AsJson = False) -> None:
    """Check the set-up, and say how to fix each problem.

    The exit code is 1 if a check fails.
    """
    from governance.doctor import run_checks
    from governance.extension.reports import Check

    try:
        countersign = open_home()
        checks = list(run_checks(countersign.features, countersign))
    except (CountersignError, LedgerUnreachable) as error:
        tell_the_phone_of_damage(error)
        name = "configuration"
        if isinstance(error, CannotOpenLedger | LedgerUnreachable):
            name = "ledger"
        advice = "Fix that, then run `countersign doctor` again."
        checks = [Check(name, "failed", str(error), advice)]
        warn(str(error))
    if as_json:
        show_json([asdict(check) for check in checks])
    else:
        for check in checks:
            show(f"{_MARKS[check.status]}  {check.name}: {check.detail}")
            if check.mend:
                show(f"      {check.mend}")
    if any(check.status == "failed" for check in checks):
        raise typer.Exit(1)


def _parts(home: "Home", settings: "Settings", ledger: "Ledger") -> dict[str, str]:
    from governance.stack import endpoints, health

    return health.with_api(ledger, settings, endpoints.current(home, settings))


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    from governance.stack.keeper import stop_signals

    stopping = threading.Event()
    numbers = stop_signals()
    before = {
        number: signal.signal(number, lambda *_: stopping.set()) for number in numbers
    }
    try:
        yield stopping
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
