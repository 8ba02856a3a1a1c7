"""The shape of fleet.yaml."""

from datetime import time
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, PrivateAttr
from tzlocal import get_localzone

from governance.config.backups import Backup, Retention
from governance.config.context import ContextPolicy, Topology
from governance.config.evals import Evals
from governance.config.gates import Gate, Limits, Sender, Wake
from governance.config.memory import Contract, MemoryPolicy, Source
from governance.config.nodes import MAIN, NodeName, NodeNames, of_node
from governance.config.registered import ProviderNameOrNone, RuntimeName
from governance.config.supervision import SupervisedAgent, Supervision
from governance.config.values import (
    AgentName,
    Count,
    Dollars,
    Folder,
    Folders,
    Section,
    SpanOfDay,
    TimeOfDay,
    Words,
    ZoneName,
    as_list,
    one_of,
)

Skippable = Literal[
    "reflector",
    "sweep",
    "digest",
    "consolidator",
    "watch",
    "drift",
    "readings",
    "resources",
    "watchdog",
]
HeadlessSpeaker = Literal["operator", "automation"]
# The agent of a fleet rule. No agent can have this name.
ALL_AGENTS = "*"


def agent_label(agent: str) -> str:
    """A proposal's agent, as the operator reads it."""
    if agent == ALL_AGENTS:
        return "all agents"
    return agent


def agent_in_json(agent: str) -> str:
    if agent == ALL_AGENTS:
        return "all"
    return agent


class Agent(SupervisedAgent):
    runtime: RuntimeName
    """The host program that runs the agent. Use `generic` for an agent of your own."""
    node: NodeName = MAIN
    """The machine on which the agent runs."""
    workspace: Folder
    """The folder in which the agent works, and where its rules are written."""
    transcripts: Folder | None = None
    """The folder of its transcripts. If unset, the host's usual folder is used. A `generic` agent needs it."""
    headless_prompts: Annotated[HeadlessSpeaker, one_of(HeadlessSpeaker)] = "operator"
    """Who counts as the speaker of a prompt given through `claude -p` or a similar headless command."""
    operator_ids: Words = ()
    """Your own sender ids in the chats of OpenClaw or Hermes."""
    auto_apply: bool = False
    """Apply a lesson without asking if it quotes your own typing and a model skeptic kept it as worded."""
    edit_tracked_files: bool = False
    """Write rules into a file that git tracks without asking first."""
    rule_budget_chars: Count = Field(8000, ge=200)
    """The largest size of the agent's block of rules, in characters."""
    gates: dict[str, Gate] = {}
    """Classes of gated calls for this agent, which add to the fleet's `gates` or override them."""
    gate_replies: bool = False
    """Hold the agent's plain replies to anybody but you. This works for OpenClaw and Hermes only."""
    wake: Wake | None = None
    """How to wake the agent, in place of its host's own way. With `wake: {}` it is never woken."""


class Price(Section):
    """Dollars per million tokens."""

    input: Dollars
    """The price of a million input tokens, in dollars."""
    output: Dollars
    """The price of a million output tokens, in dollars."""


class Models(Section):
    provider: ProviderNameOrNone = "none"
    """The provider that may read excerpts of transcripts. With `none`, no model is used."""
    reflector: str = "claude-sonnet-5-6"
    """The model that proposes lessons. You must name it when the provider is `openai`."""
    skeptic: str = "claude-haiku-5-5"
    """The cheaper model that checks lessons and drafts. You must name it when the provider is `openai`."""
    daily_budget_usd: Dollars = 2
    """The most that model calls may cost in a day, for the whole fleet."""
    daily_budget_tokens: Count = Field(1_000_000, ge=0)
    """The most tokens that model calls may use in a day, counting input, output and cache tokens."""
    reflector_input_chars: Count = Field(48_000, ge=4000, le=400_000)
    """How many characters of an agent's queued turns the reflector reads in one call."""
    timeout_seconds: float = Field(180, gt=0, le=600)
    """How many seconds one model call may take."""
    prices: dict[str, Price] = {}
    """Prices by model name, which add to the built-in prices or override them."""


class Schedule(Section):
    timezone: ZoneName | None = None
    """The time zone of all times of day, such as `Europe/Berlin`. If unset, the machine's zone is used."""
    reflector: TimeOfDay = time(4, 10)
    """When the reflector looks for lessons each day."""
    consolidator: TimeOfDay = time(5, 30)
    """When the consolidator tidies memory each day."""
    digest: TimeOfDay = time(8, 0)
    """When the daily digest is sent."""
    quiet_hours: SpanOfDay = (time(22), time(7))
    """The hours in which urgent messages come without a sound and others wait. Write `off` to have none."""
    skip: Annotated[
        tuple[Annotated[Skippable, one_of(Skippable)], ...], BeforeValidator(as_list)
    ] = ()
    """Jobs that are not scheduled. They still run with `countersign run JOB`."""

    @property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        return get_localzone()


class Fleet(Section):
    agents: dict[AgentName, Agent]
    """The agents to govern, by name."""
    nodes: NodeNames = ()
    """The worker nodes that have no agent. Any other node is known from its agents' `node`."""
    models: Models = Models()
    """The models that Countersign uses, and what they may cost."""
    schedule: Schedule = Schedule()
    """When the daily jobs run."""
    ignore: Folders = ()
    """Transcript folders that no agent is meant to claim, so that they are not reported."""
    gates: dict[str, Gate] = {}
    """Classes of gated calls, by name. `outbound_human` and `money` exist by default, and you can add to them."""
    hold_guesses: bool = True
    """Hold a call that looks like a send or a payment, though no service in the catalogue has it.

    If false, such a call runs, and the digest lists it.
    """
    operator_addresses: Words = ()
    """Your own addresses. A tool call that is plainly addressed to you alone runs without approval."""
    senders: dict[str, Sender] = {}
    """How Countersign itself sends what you approved. Name each after a channel, a class, or `payments`."""
    limits: Limits = Limits()
    """Limits on payments and on the number of proposals."""
    supervision: Supervision = Supervision()
    """What patrol watches, and when it may act."""
    memory: MemoryPolicy = MemoryPolicy()
    """Who shares memory, what stays out of it, and how it is tidied."""
    freshness: dict[str, Contract] = {}
    """Freshness contracts by domain. Each says how long the domain's facts hold, and where to check them."""
    sources: dict[str, Source] = {}
    """The primary sources that freshness contracts read, by name."""
    evals: Evals = Evals()
    """The harvester, the scorecard, memory evals and trials. A job that is off still runs on demand."""
    context: ContextPolicy = ContextPolicy()
    """Briefings, tasks, mandates, roll-ups, feeds, scoped output and dreams."""
    topology: Topology | None = None
    """Caps on sub-agents, and who may delegate. Without it, any agent may reach any other."""
    backup: Backup = Backup()
    """The nightly backup."""
    retention: Retention = Retention()
    """How long finished records are kept."""
    _here: str = PrivateAttr(MAIN)

    def seen_from(self, node: str) -> "Fleet":
        fleet = self.model_copy()
        fleet._here = node
        return fleet

    @property
    def here(self) -> str:
        return self._here

    @property
    def is_main(self) -> bool:
        return self.here == MAIN

    @property
    def node_names(self) -> list[str]:
        named = set(self.nodes)
        named.update(agent.node for agent in self.agents.values())
        named.update(
            gateway.node for gateway in self.supervision.watchdog.gateways.values()
        )
        return [MAIN, *sorted(named - {MAIN})]

    @property
    def has_nodes(self) -> bool:
        return self.here != MAIN or len(self.node_names) > 1

    @property
    def local(self) -> "Fleet":
        """The fleet with only the agents whose files and processes are on this machine."""
        agents = {name: self.agents[name] for name in self.agents_on(self.here)}
        return self.model_copy(update={"agents": agents})

    def agents_meant(self, agent: str) -> list[str]:
        """The agents that a proposal's agent stands for."""
        if agent == ALL_AGENTS:
            return list(self.agents)
        return [agent]

    def node_of(self, agent: str) -> str:
        if agent not in self.agents:
            return MAIN
        return self.agents[agent].node

    def is_here(self, agent: str) -> bool:
        return self.node_of(agent) == self.here

    def agents_on(self, node: str) -> list[str]:
        return [name for name, agent in self.agents.items() if agent.node == node]

    def own(self, name: str) -> str:
        """The name under which this node stores a fact or a symptom that every node has."""
        return of_node(name, self.here)

    def on_node(self, text: str) -> str:
        """The message with this node's name in front, unless this is the main node."""
        if self.is_main:
            return text
        return f"Node {self.here}: {text}"

    def located(self, path: Path) -> str:
        if self.is_main:
            return str(path)
        return f"{self.here}:{path}"
