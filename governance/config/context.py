"""The parts of fleet.yaml about briefings, tasks, mandates, roll-ups and dreams."""

from datetime import time
from typing import Annotated

from pydantic import BeforeValidator, Field

from governance.config.gates import Url
from governance.config.supervision import Tokens
from governance.config.values import AgentName, Count, Seconds, Section, TimeOfDay, Words

FEWEST_BRIEFING_TOKENS = 200


def _bare_url(value: object) -> object:
    return {"url": value} if isinstance(value, str) else value or {}


class Topology(Section):
    """There is one allowlist, the coordinator's, so no other agent can be given one."""

    max_spawn_depth: Count = Field(1, ge=0, le=5)
    max_children: Count = Field(3, ge=0, le=50)
    coordinator: str | None = None
    delegates: Words | None = None  # left out, every other agent

    def may_reach(self, sender: str, receiver: str) -> bool:
        return sender == receiver or (
            sender == self.coordinator and (self.delegates is None or receiver in self.delegates)
        )


class Feed(Section):
    url: Url | None = None  # without one, its items are posted to the API
    agents: Words = ()  # those that are briefed on it. With none named, any agent may ask for it

    def is_open_to(self, agent: str) -> bool:
        return not self.agents or agent in self.agents


class ContextPolicy(Section):
    briefings: bool = True
    briefing_tokens: Tokens = Field(10_000, ge=FEWEST_BRIEFING_TOKENS, le=100_000)
    tasks: bool = True
    snapshot_tokens: Tokens = Field(800, ge=200, le=2000)
    mandates: bool = True
    mandate_idle_after: Seconds = 1800
    keep_archived: Seconds = 30 * 86_400
    rollups: bool = True
    rollup_at: TimeOfDay = time(3, 7)
    feeds: Annotated[dict[AgentName, Annotated[Feed, BeforeValidator(_bare_url)]], Field(max_length=100)] = {}
    feed_interval: Seconds = Field(3600, ge=60)
    feed_timeout: Seconds = Field(20, le=120)
    scope: bool = True
    dream_cycle: bool = True
    dream_at: TimeOfDay = time(3, 37)
    dreams: bool = False
