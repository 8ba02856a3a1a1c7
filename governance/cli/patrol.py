"""Commands about incidents, changes to agents' files, the drill and the service."""

from dataclasses import asdict
from typing import Annotated

import typer

from governance.cli.declarations import PROPOSALS, json_output, reads_only
from governance.cli.learning import attributes
from governance.cli.review import Ids, OneAgent, say, say_for_agent
from governance.cli.terminal import (
    AsJson,
    converse,
    open_home,
    operator,
    show,
    show_json,
    warn,
)
from governance.errors import CountersignError

Target = Annotated[
    str, typer.Argument(metavar="AGENT|ID", help="An agent, or an incident such as I3.")
]
Words = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[AGENT|ID|all] [SYMPTOM] [SPAN]",
        help="An agent or an incident, a symptom, and a span such as 2h.",
        show_default=False,
    ),
]


@reads_only
@json_output(
    "`[{id, agent, symptom, detail, urgent, opened_at, muted_until, dismissed_by}]`"
)
def incidents(as_json: AsJson = False) -> None:
    """List the open incidents."""
    from governance.config.local_time import iso
    from governance.ledger import mutes
    from governance.ledger.incidents import dismissed_by, open_incidents

    countersign = open_home()
    if not as_json:
        converse(countersign, "incidents")
        return
    rows = []
    with countersign.ledger.read() as tx:
        for incident in open_incidents(tx):
            row = attributes(incident, ("id", "agent", "symptom", "detail", "urgent"))
            row["opened_at"] = iso(incident.opened_at)
            row["muted_until"] = iso(mutes.until(tx, incident.agent, incident.symptom))
            row["dismissed_by"] = dismissed_by(tx, incident)
            rows.append(row)
    show_json(rows)


@reads_only
@json_output(PROPOSALS)
def changes(agent: OneAgent = "", as_json: AsJson = False) -> None:
    """Show what has changed in the agents' persona, rule, memory and skill files."""
    say_for_agent("changes", agent, as_json)


@json_output(PROPOSALS)
def keep(ids: Ids, as_json: AsJson = False) -> None:
    """Keep changes or dreams that you have been shown.

    `keep all` leaves out changes to personas.
    """
    say(["keep", *ids], as_json)


@json_output(PROPOSALS)
def revert(ids: Ids, as_json: AsJson = False) -> None:
    """Reverse changes that you have been shown."""
    say(["revert", *ids], as_json)


def rotate(target: Target) -> None:
    """Replace an agent's session with a new one that gets its handoff."""
    _refresh_and_say("rotate", target)


def restart(
    target: Annotated[
        str,
        typer.Argument(
            metavar="NAME|ID",
            help="An agent, a gateway, a part of the stack or an incident.",
        ),
    ],
) -> None:
    """Restart an agent, a gateway or a part of the stack.

    An agent or a gateway needs a `restart_command` in fleet.yaml.
    """
    _refresh_and_say("restart", target)


def stop(target: Target) -> None:
    """Stop an agent's idle sub-agent.

    To stop the stack, use `down`.
    """
    _refresh_and_say("stop", target)


def handoff(target: Target) -> None:
    """Print the handoff of an agent's session as it stands."""
    _refresh_and_say("handoff", target)


def dismiss(
    ids: Annotated[
        list[str], typer.Argument(metavar="ID...", help="Incidents, such as I3.")
    ],
) -> None:
    """Hear no more of an incident, unless it ends and comes back."""
    say(["dismiss", *ids], as_json=False)


def mute(words: Words = None) -> None:
    """Silence alerts for a time.

    A mute lasts 8 hours unless you give a span, and 30 days at most.
    """
    say(["mute", *(words or [])], as_json=False)


def unmute(words: Words = None) -> None:
    """End a mute."""
    say(["unmute", *(words or [])], as_json=False)


def away(
    span: Annotated[
        str, typer.Argument(help="How long you are away, such as 3d.")
    ] = "14d",
) -> None:
    """Hold digests and reminders while you are away.

    When the time is over, you get one summary.
    """
    say(["away", span], as_json=False)


def back() -> None:
    """End `away` now, with a summary."""
    say(["back"], as_json=False)


@json_output("`[{part, detected_seconds, recovered_seconds, passed}]`")
def recovery(
    supervisor: Annotated[
        bool, typer.Option("--supervisor", help="Kill supervisord too.")
    ] = False,
    gateway: Annotated[
        bool,
        typer.Option(
            "--gateway", help="Kill each gateway too, with its agents' turns."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Kill each part of the running stack in turn, and time its detection and recovery."""
    from governance.patrol.drill import Drill

    countersign = open_home()
    results = []
    drilling = Drill(
        countersign.ledger, countersign.fleet, countersign.home, countersign.settings
    )
    for result in drilling.run(
        operator().actor, with_supervisor=supervisor, with_gateways=gateway
    ):
        results.append(result)
        detected = "not noticed"
        if result.detected_seconds is not None:
            detected = f"noticed after {result.detected_seconds} s"
        recovered = "NOT back"
        if result.passed:
            recovered = f"back after {result.recovered_seconds} s"
        if not as_json:
            show(f"{result.part:<13} {detected}, {recovered}")
    if as_json:
        show_json([asdict(result) | {"passed": result.passed} for result in results])
    if failed := [result.part for result in results if not result.passed]:
        raise CountersignError(
            f"{failed[0]} did not come back, so the drill stopped. See `countersign logs`."
        )


def install() -> None:
    """Write the systemd or launchd unit for this home, and say how to start it."""
    import os

    from governance.config.settings import setting_names
    from governance.stack import service as units

    home = open_home().home
    unit = units.unit_for(home)
    units.install(home, unit)
    show(f"Wrote {unit.path}.")
    show(
        "\n  ".join(
            [
                f"To start it now and at every {unit.starts_at} (after `countersign down`):",
                *unit.start,
            ]
        )
    )
    if unit.caveat:
        show(unit.caveat)
    # the unit sets the home itself
    names = [name for name in setting_names() if name != "COUNTERSIGN_HOME"]
    if outside := [name for name in names if os.environ.get(name)]:
        warn(
            f"The service will not see {', '.join(outside)}. Put that in {home.env_file}."
        )


def uninstall() -> None:
    """Remove the systemd or launchd unit of this home."""
    from governance.config.home import Home
    from governance.stack.service import unit_for

    unit = unit_for(Home.from_environment())
    if not unit.path.exists():
        show("This home has no unit.")
        return
    unit.path.unlink()
    show(f"Removed {unit.path}. If it is running:\n  {unit.stop}")


def _refresh_and_say(verb: str, target: str) -> None:
    """Reads the sessions first, because nothing else has read them if the stack is not running."""
    from governance.patrol import sessions

    countersign = open_home()
    sessions.refresh(countersign.ledger, countersign.fleet, countersign.home)
    say([verb, target], as_json=False)
