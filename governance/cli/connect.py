"""Commands that connect an agent's host to the gates."""

from typing import TYPE_CHECKING, Annotated

import typer

from governance.cli.declarations import started_by_host
from governance.cli.terminal import open_home, show, warn
from governance.errors import CountersignError

if TYPE_CHECKING:
    from governance.connect.connections import Connections

AgentName = Annotated[
    str,
    typer.Argument(
        metavar="AGENT", help="The agent's name in fleet.yaml.", show_default=False
    ),
]
Yes = Annotated[
    bool, typer.Option("--yes", "-y", help="Make the changes without asking.")
]
_GENERIC = """{name} has no host to put hooks in. It proposes over the HTTP API:
  1. `countersign token {name}` prints its bearer token.
  2. It posts to /v1/drafts or /v1/payments, at the address that `countersign up` prints.
  3. Once approved, a sender from fleet.yaml sends it, or the agent posts to /v1/proposals/ID/redeem.
Set agents.{name}.wake in fleet.yaml to have it told of an approval. /openapi.json describes every route."""


def connect(
    agent: Annotated[
        str,
        typer.Argument(
            metavar="[AGENT]",
            help="The agent's name in fleet.yaml.",
            show_default=False,
        ),
    ] = "",
    yes: Yes = False,
    everyone: Annotated[
        bool, typer.Option("--all", help="Connect every agent on this machine.")
    ] = False,
) -> None:
    """Install the hooks and the MCP server that put an agent behind the gates."""
    from governance.connect.services import get_connections
    from governance.hosts import registry

    if everyone == bool(agent):
        raise typer.BadParameter("Name one agent, or pass --all.")
    connections = get_connections(open_home())
    if everyone:
        _connect_all(connections, yes)
        return
    connector = registry.host_of(connections.agent(agent)).connector
    if connector is None:
        show(_GENERIC.format(name=agent))
    elif _change(connections, agent, yes, connected=True):
        show(f"Connected {agent}. {connector.after_connecting}")
    else:
        show(f"{agent} is connected; its host's files need no change.")
    if not _check(connections, agent):
        raise typer.Exit(1)


def disconnect(agent: AgentName, yes: Yes = False) -> None:
    """Remove everything that `connect` installed for an agent."""
    from governance.connect.services import get_connections

    connections = get_connections(open_home())
    if not connections.is_connected(agent):
        connections.agent(agent)
        show(f"{agent} is not connected.")
        return
    _change(connections, agent, yes, connected=False)
    show(
        f"Disconnected {agent}. Once its host has restarted, none of its calls is held."
    )


@started_by_host
def hook(
    runtime: Annotated[
        str,
        typer.Argument(help="The agent's `runtime` in fleet.yaml.", show_default=False),
    ],
    agent: Annotated[
        str, typer.Option(help="The agent's name in fleet.yaml.", show_default=False)
    ],
) -> None:
    """Judge one hook event from standard input, and print the host's answer.

    It is for a set-up by hand. The hook that `connect` installs gives the same answers and starts faster.
    """
    from governance.config.home import Home
    from governance.hook.main import main

    main(runtime, str(Home.from_environment().root), agent)


@started_by_host
def mcp(
    agent: Annotated[
        list[str],
        typer.Option(
            help="The agent's name. Repeat it for agents that share a host.",
            show_default=False,
        ),
    ],
) -> None:
    """Serve Countersign's tools to an agent over MCP, on standard input and output."""
    from governance.api.mcp_server import build
    from governance.config.home import Home

    build(Home.from_environment(), agent).run()


def _change(
    connections: "Connections", agent: str, yes: bool, *, connected: bool
) -> bool:
    diff = connections.preview(agent, connected=connected)
    _confirm(diff, yes)
    connections.change(agent, "the terminal", connected=connected)
    return bool(diff)


def _connect_all(connections: "Connections", yes: bool) -> None:
    """With one diff and one question. An agent that cannot be connected stops no other."""
    from governance.hosts import registry

    ready = []
    is_working = True
    for name, agent in connections.fleet.agents.items():
        if not connections.fleet.is_here(name):
            show(f"{name} runs on node {agent.node}. Run this command there too.")
        elif not registry.can_connect(agent):
            show(
                f"{name} has no host to put hooks in. `countersign connect {name}` says how it proposes."
            )
        else:
            try:
                connections.preview(name, connected=True)
                ready.append(name)
            except CountersignError as error:
                warn(f"{name} cannot be connected: {error}")
                is_working = False
    _confirm(connections.preview_all(ready), yes)
    for name in ready:
        has_changed = connections.preview(name, connected=True)
        was_connected = connections.is_connected(name)
        connections.change(name, "the terminal", connected=True)
        if has_changed or not was_connected:
            connector = registry.connector_of(connections.agent(name).runtime)
            show(f"Connected {name}. {connector.after_connecting}")
        else:
            show(f"{name} is connected; its host's files need no change.")
    for name in ready:
        is_working &= _check(connections, name)
    if not is_working:
        raise typer.Exit(1)


def _check(connections: "Connections", agent: str) -> bool:
    """Prints each finding. False if the hook does not work."""
    is_working = True
    for name, status, detail, remedy in connections.checks(agent):
        line = f"{name[0].upper()}{name[1:]}: {detail}. {remedy}".strip()
        if status == "ok":
            show(line)
        else:
            warn(line)
        if status == "failed" and name.startswith("hook"):
            is_working = False
    return is_working


def _confirm(diff: str, yes: bool) -> None:
    if diff:
        show(diff + "\n")
        if not yes and not typer.confirm("Make these changes?", default=False):
            raise CountersignError("Nothing was changed.")
