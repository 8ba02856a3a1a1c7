"""Finds the agents, and gathers what is wrong with each."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from governance.config.fleet import Agent, Fleet
from governance.config.fleet_file import load_fleet
from governance.config.home import Home
from governance.config.settings import load_settings
from governance.config.starter import name_agents
from governance.errors import ConfigError
from governance.hosts import registry
from governance.hosts.protocol import Origins, Source
from governance.patrol import agent_files, checks
from governance.patrol.agent_files import AgentFile, name_of
from governance.patrol.audit import corrections, notes
from governance.patrol.checks import Problem

EMPTY = "memory_empty"
UNREAD = "unread"
_ASSUMED_SOURCE_BYTES = 200_000  # a session in a database has no size
TRANSCRIPT_BYTES = 400_000_000  # for all agents together, so that it takes seconds


@dataclass(frozen=True, slots=True)
class Audited:
    name: str
    agent: Agent
    files: int
    transcripts: int
    transcripts_left: int  # older ones, past the limit
    problems: list[Problem]


def find_agents(home: Home) -> Fleet:
    """Discover the hosts' agents. A fleet.yaml, if any, adds agents and names them."""
    named: dict[str, Agent] = {}
    with suppress(ConfigError):
        fleet = load_fleet(home.fleet_file).seen_from(load_settings(home).node)
        named = dict(fleet.local.agents)
    known = {(agent.runtime, agent.workspace.resolve()) for agent in named.values()}
    claimed = [registry.host_of(agent).claim(agent) for agent in named.values()]
    agents = list(named.items())
    for name, agent in registry.discover():
        is_claimed = registry.host_of(agent).claim(agent) in claimed
        if (agent.runtime, agent.workspace.resolve()) not in known and not is_claimed:
            agents.append((name, agent))
    return Fleet.model_construct(agents=name_agents(agents))


def audit(fleet: Fleet) -> Iterator[Audited]:
    origins = Origins()
    bytes_left = TRANSCRIPT_BYTES
    for done, (name, agent) in enumerate(fleet.agents.items()):
        files, unread = agent_files.read(agent)
        found = registry.sources(fleet, name, origins)
        sources = [
            source
            for source in reversed(found.sources)
            if source.prompts_from != "automation" and not source.was_deleted
        ]
        agents_left = len(fleet.agents) - done
        read, size = _newest(sources, bytes_left // agents_left)
        bytes_left -= min(bytes_left, size)

        always_loaded = [file for file in files if file.role != "skill"]
        statements = notes.statements(agent, always_loaded)
        problems = [
            *checks.of_files(agent, files, fleet.supervision.memory_lines),
            *checks.of_workspace(agent),
            *_of_loaded_files(fleet, name, always_loaded),
            *_empty_memory(agent, files, has_worked=bool(sources)),
            *notes.repeats_and_conflicts(statements),
            *corrections.repeated(name, agent, read, statements),
        ]
        for reason in (*unread, *found.problems):
            problems.append(Problem(UNREAD, reason))
        yield Audited(
            name,
            agent,
            files=len(files),
            transcripts=len(read),
            transcripts_left=len(sources) - len(read),
            problems=problems,
        )


def _of_loaded_files(
    fleet: Fleet, name: str, files: list[AgentFile]
) -> Iterator[Problem]:
    agent = fleet.agents[name]
    limit = registry.rule_files(fleet, name)[0]
    if reason := registry.host_of(agent).why_not_loaded(agent, limit.path):
        where = os.path.relpath(limit.path, agent.workspace)
        yield Problem(notes.NOT_LOADED, where, f"never loaded: {reason}")
    names = set()
    for path in registry.instruction_files(agent):
        if path.exists() and path.is_relative_to(agent.workspace):
            names.add(path.name)
        if path.is_symlink():
            names.add(os.path.basename(os.path.realpath(path)))
    for file in files:
        yield from notes.not_loaded(agent, file, limit, names or {"AGENTS.md"})
        yield from notes.public_addresses(agent, file)


def _empty_memory(
    agent: Agent, files: list[AgentFile], *, has_worked: bool
) -> Iterator[Problem]:
    memories = [file for file in files if file.role == "memory"]
    indexes = [file for file in memories if file.path.stem.upper() == "MEMORY"]
    for file in indexes:
        if not checks.content_lines(file):
            what = "only a template" if file.text.strip() else "empty"
            yield Problem(EMPTY, name_of(agent, file.path), what)

    if indexes or not has_worked:
        return
    rules = [file for file in files if file.role == "rule"]
    if not any(checks.content_lines(file) for file in memories + rules):
        what = "no memory or instruction file, so every session starts from nothing"
        yield Problem(EMPTY, "its workspace", what)


def _newest(sources: list[Source], max_bytes: int) -> tuple[list[Source], int]:
    chosen: list[Source] = []
    used = 0
    for source in sources:
        if used >= max_bytes and chosen:
            break
        chosen.append(source)
        used += getattr(source, "size", _ASSUMED_SOURCE_BYTES)
    return chosen, used
