"""What has appeared on this machine without joining the fleet. The digest mentions each once."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass

from governance.app import App
from governance.config.fleet import Agent
from governance.extension.reports import DigestItem
from governance.hosts import discovery, registry, sweep
from governance.ledger.database import Tx
from governance.text.normalise import clip, plural
from governance.text.paths import short_path


@dataclass(frozen=True, slots=True)
class Newcomers:
    agents: dict[str, Agent]
    # transcripts that belong to no agent, and would belong to none of those either
    unclaimed: list[str]

    @property
    def identities(self) -> list[str]:
        return [discovery.identity(agent) for agent in self.agents.values()]

    def digest_items(
        self, tx: Tx, offered: Collection[str], reported: Collection[str]
    ) -> list[DigestItem]:
        known = {*offered, *discovery.left_out(tx)}
        agents = {
            name: agent
            for name, agent in self.agents.items()
            if discovery.identity(agent) not in known
        }
        places = [place for place in self.unclaimed if place not in reported]
        items = []
        if agents:
            items.append(DigestItem(_offer(agents), order=80))
        if places:
            items.append(DigestItem(_report(places), order=90, weight="minor"))
        return items


def find(app: App) -> Newcomers:
    agents = discovery.new_agents(app.fleet, app.ledger)
    with_them = discovery.with_agents(app.fleet, agents)
    return Newcomers(agents, sweep.unclaimed(app.ledger, with_them))


def _offer(agents: dict[str, Agent]) -> str:
    if len(agents) > 1:
        names = clip(", ".join(agents), 100)
        return f"{len(agents)} new agents are on this machine: {names}. To pick from them, run: countersign init"
    ((name, agent),) = agents.items()
    workspace = short_path(str(agent.workspace))
    command = f"countersign agent add {name} --runtime {agent.runtime} --workspace {workspace}"
    if agent.transcripts or shlex.quote(workspace.lstrip("~")) != workspace.lstrip("~"):
        command = "countersign init"  # the other would be too hard to copy from a phone
    host = registry.host_of(agent).title
    return (
        f"A new {host} agent is on this machine: {name}. To govern it, run: {command}"
    )


def _report(places: list[str]) -> str:
    text = f"No agent claims the transcripts of {clip(short_path(places[0]), 200)}"
    if len(places) > 1:
        text += f" and {plural(len(places) - 1, 'other')}"
    return f"{text}."
