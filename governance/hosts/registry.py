"""Finds an agent's host, and asks each host about its own agents in a fleet."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from governance import registration
from governance.config.fleet import Agent, Fleet
from governance.errors import ConfigError, CountersignError
from governance.hosts.connector import Connector
from governance.hosts.host import Host
from governance.hosts.monitor import Places, Role, files_at, shared_places
from governance.hosts.protocol import Found, Origins, RuleFile

log = logging.getLogger(__name__)
HOSTS: registration.Registry[type[Host]] = registration.HOSTS


def host_named(runtime: str) -> Host:
    if runtime not in HOSTS:
        raise CountersignError(f"No installed package provides the runtime {runtime}.")
    return HOSTS[runtime](runtime)


def host_of(agent: Agent) -> Host:
    return host_named(agent.runtime)


def all_hosts() -> list[Host]:
    """Those that load. A broken distribution stops only a fleet that uses its host."""
    hosts = []
    for runtime in HOSTS:
        try:
            hosts.append(host_named(runtime))
        except ConfigError as error:
            log.debug("%s", error)
    return hosts


def can_connect(agent: Agent) -> bool:
    """Whether its host takes hooks."""
    return host_of(agent).connector is not None


def can_start_turn(agent: Agent) -> bool:
    """Whether its host has a program by which we can start a turn."""
    connector = host_of(agent).connector
    return connector is not None and bool(connector.program)


def connector_of(runtime: str) -> Connector:
    connector = host_named(runtime).connector
    if connector is None:
        raise CountersignError(
            f"{runtime} has no hooks, and cannot start a turn from outside"
        )
    return connector


def plugins_folders() -> list[str]:
    """The folders in our home that hold plugins for hosts."""
    connectors = [host.connector for host in all_hosts()]
    return [
        connector.plugins_folder
        for connector in connectors
        if connector and connector.plugins_folder
    ]


def discover() -> list[tuple[str, Agent]]:
    """The agents of every host on this machine, each with a suggested name."""
    return [found for host in all_hosts() for found in host.discover()]


def discoverable_titles() -> str:
    """The hosts that `discover` searches, as "A, B or C"."""
    *others, last = [host.title for host in all_hosts() if host.title]
    return f"{', '.join(others)} or {last}"


def sources(fleet: Fleet, name: str, origins: Origins, since: float = 0) -> Found:
    host = host_of(fleet.agents[name])
    return host.sources(name, _agents_of(fleet, host), origins, since)


def recent(fleet: Fleet, origins: Origins, since: float) -> dict[str, Found]:
    found: dict[str, Found] = {}
    for host in all_hosts():
        found |= host.recent(_agents_of(fleet, host), origins, since)
    return found


def recent_under_hook(
    fleet: Fleet, host: Host, origins: Origins, since: float
) -> dict[str, Found]:
    return host.recent_under_hook(_agents_of(fleet, host), origins, since)


def own_files(agent: Agent) -> Iterator[tuple[Role, Path]]:
    """The agent's persona, rule, memory and skill files. One may come twice; its first role counts."""
    host = host_of(agent)
    transcripts, _ = host.claim(agent)
    places = shared_places(agent) + host.monitor.places(agent, transcripts)
    written_by_us: Places = [
        ("rule", agent.workspace, host.rule_file),
        ("skill", agent.workspace, f"{host.skill_folders[0]}/**"),
    ]
    places += [place for place in written_by_us if place not in places]
    for role, folder, pattern in sorted(
        places, key=lambda place: get_args(Role).index(place[0])
    ):
        for path in files_at(role, folder, pattern):
            yield role, path


def rule_files(fleet: Fleet, name: str) -> list[RuleFile]:
    host = host_of(fleet.agents[name])
    return host.rule_files(name, _agents_of(fleet, host))


def instruction_files(agent: Agent) -> list[Path]:
    return host_of(agent).instruction_files(agent)


def unclaimed(fleet: Fleet, origins: Origins) -> list[str]:
    found = []
    for host in all_hosts():
        for path in host.unclaimed(_agents_of(fleet, host), origins):
            if not any(Path(path).is_relative_to(ignored) for ignored in fleet.ignore):
                found.append(path + host.unclaimed_note)
    return sorted(found)


def check_claims(fleet: Fleet, fleet_file: Path) -> None:
    """Refuse a fleet in which two agents would read the same transcripts."""
    if shared := shared_claim(fleet):
        folder, first, second = shared
        raise ConfigError(
            f"{fleet_file}: agents.{second}.transcripts: {folder} is claimed twice, by {first} and "
            f"by {second}. Give each agent a transcript folder of its own."
        )


def shared_claim(fleet: Fleet) -> tuple[Path, str, str] | None:
    """Transcripts that two agents would both read, and the names of the two."""
    claims: list[tuple[str, Path, Path | None]] = []
    for name, agent in fleet.local.agents.items():
        folder, part = host_of(agent).claim(agent)
        folder = Path(os.path.realpath(folder))
        if part:
            part = Path(os.path.realpath(part))
        for other, other_folder, other_part in claims:
            overlap = folder.is_relative_to(
                other_folder
            ) or other_folder.is_relative_to(folder)
            take_different_parts = (
                part and other_part and part != other_part and folder == other_folder
            )
            if overlap and not take_different_parts:
                return folder, other, name
        claims.append((name, folder, part))
    return None


def _agents_of(fleet: Fleet, host: Host) -> dict[str, Agent]:
    here = fleet.here
    return {
        name: agent
        for name, agent in fleet.agents.items()
        if agent.runtime == host.name and agent.node == here
    }
