"""The agents on this machine that the fleet does not have, and which of them the operator has been offered."""

import os
import tempfile
from pathlib import Path

from governance.config.fleet import Agent, Fleet
from governance.config.starter import name_agents
from governance.hosts import registry
from governance.hosts.repository import project_of
from governance.ledger import key_values, known_agents
from governance.ledger.database import Ledger, Tx
from governance.ledger.known_agents import KnownAgent

_LEFT_OUT = "agents_left_out"


def new_agents(fleet: Fleet, ledger: Ledger | None = None) -> dict[str, Agent]:
    """A removed agent has its old name, so that it gets its history back. Any other has a name that was never used."""
    known = {}
    if ledger:
        with ledger.read() as tx:
            known = known_agents.stored(tx)
    found = [
        (name, agent)
        for name, agent in registry.discover()
        if not is_general_folder(agent.workspace) and not _is_covered(fleet, agent)
    ]
    new: dict[str, Agent] = {}
    for fresh_name, agent in name_agents(found, {*fleet.agents, *known}).items():
        name = (
            _name_when_removed(agent, known, taken=[*fleet.agents, *new]) or fresh_name
        )
        if not registry.shared_claim(with_agents(fleet, new | {name: agent})):
            new[name] = agent
    return new


def with_agents(fleet: Fleet, agents: dict[str, Agent]) -> Fleet:
    return fleet.model_copy(update={"agents": fleet.agents | agents})


def identity(agent: Agent) -> str:
    """The same for an agent under any name."""
    return f"{agent.runtime}:{os.path.realpath(agent.workspace)}"


def as_listed(agent: Agent) -> Agent | None:
    """The agent as its host lists it, if the host keeps its agents apart. Its workspace there may be another."""
    host = registry.host_of(agent)
    for _, found in host.discover():
        if found.transcripts and host.claim(found) == host.claim(agent):
            return found
    return None


def left_out(tx: Tx) -> list[str]:
    """The identities of the agents that the operator did not tick, or has removed or moved."""
    return list(key_values.get(tx, _LEFT_OUT, []))


def leave_out(tx: Tx, *agents: Agent) -> None:
    key_values.put(tx, _LEFT_OUT, sorted({*left_out(tx), *map(identity, agents)}))


def is_general_folder(folder: Path) -> bool:
    """People start a host in such a folder for odd jobs. Rules there would reach every project below it."""
    real = folder.resolve()
    is_temporary = real in (
        Path(tempfile.gettempdir()).resolve(),
        Path("/tmp").resolve(),
    )
    return is_temporary or Path.home().resolve().is_relative_to(real)


def _name_when_removed(
    agent: Agent, known: dict[str, KnownAgent], taken: list[str]
) -> str | None:
    in_use = {name.lower() for name in taken}
    for name, earlier in known.items():
        if not earlier.is_removed or name.lower() in in_use:
            continue
        is_same_place = (earlier.workspace, earlier.transcripts) == (
            str(agent.workspace),
            str(agent.transcripts or ""),
        )
        if is_same_place and earlier.runtime == agent.runtime:
            return name
    return None


def _is_covered(fleet: Fleet, found: Agent) -> bool:
    folder, _ = registry.host_of(found).claim(found)
    for ignored in fleet.ignore:
        if folder.is_relative_to(ignored) or found.workspace.is_relative_to(ignored):
            return True
    if found.transcripts:  # the host keeps its agents apart, even in one workspace
        return False
    return any(
        agent.runtime == found.runtime
        and project_of(agent.workspace).resolve() == found.workspace.resolve()
        for agent in fleet.local.agents.values()
    )
