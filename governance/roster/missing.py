"""Agents that have vanished from fleet.yaml without a command, and the command that mends each."""

import os
from dataclasses import dataclass

import sqlalchemy as sa

from governance.app import App
from governance.connect import record
from governance.ledger import key_values, known_agents, schema
from governance.ledger.database import Tx
from governance.ledger.decision_search import EVERY_AGENT
from governance.ledger.known_agents import KnownAgent


@dataclass(frozen=True, slots=True)
class MissingAgent:
    name: str
    successor: str | None  # the agent in fleet.yaml that has taken its place

    @property
    def problem(self) -> str:
        if self.successor:
            return (
                f"{self.name} seems to be called {self.successor} in fleet.yaml now. "
                "Its rules, memories, tokens and hooks still have the old name."
            )
        return f"{self.name} is no longer in fleet.yaml, but it still has rules, memories, tokens or hooks."

    @property
    def advice(self) -> str:
        if self.successor:
            return f"Run `countersign agent rename {self.name} {self.successor}`."
        return (
            f"If you renamed it, run `countersign agent rename {self.name} NEW`. "
            f"If it is gone, run `countersign agent remove {self.name}`."
        )


def find(app: App, tx: Tx) -> list[MissingAgent]:
    known = known_agents.stored(tx)
    links = record.load(app.home).links
    found = []
    for name in sorted(names_with_data(app, tx) - app.fleet.agents.keys()):
        if name in known and known[name].was_dismissed:
            continue
        # A home from before agents were noted may know the workspace in other ways.
        last = KnownAgent("", key_values.get(tx, f"versioned:{name}", ""))
        if name in links:
            last = KnownAgent(links[name].runtime, links[name].folders[0])
        found.append(MissingAgent(name, _successor(app, known.get(name, last))))
    return found


def names_with_data(app: App, tx: Tx) -> set[str]:
    """The names that have proposals, memories, tokens or hooks."""
    names = set(record.load(app.home).links)
    for column in (schema.proposal.c.agent, schema.token.c.agent):
        names.update(tx.values(sa.select(column).distinct()))
    live = schema.memory.c.state == "live"
    for scope in tx.values(sa.select(schema.memory.c.scope).where(live).distinct()):
        if scope.startswith("agent:"):
            names.add(scope.removeprefix("agent:"))
    return names.difference(EVERY_AGENT)


def _successor(app: App, last: KnownAgent) -> str | None:
    same_workspace = []
    same_transcripts = []
    for name, agent in app.fleet.agents.items():
        if last.runtime and last.runtime != agent.runtime:
            continue
        if last.transcripts and _is_same_folder(last.transcripts, agent.transcripts):
            same_transcripts.append(name)
        elif not last.transcripts and _is_same_folder(last.workspace, agent.workspace):
            same_workspace.append(name)
    candidates = same_transcripts or same_workspace
    if len(candidates) == 1:
        return candidates[0]
    return None


def _is_same_folder(written: str, folder: os.PathLike[str] | None) -> bool:
    if not written or folder is None:
        return False
    return os.path.realpath(written) == os.path.realpath(folder)
