"""The parts of fleet.yaml that say what patrol watches, and when it may act."""

import re
from datetime import time
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from governance.config.gates import Command, Url
from governance.config.nodes import MAIN, NodeName
from governance.config.values import AgentName, Count, Seconds, Section, TimeOfDay, Words


def _percent(value: object) -> object:
    return value.rstrip("% ") if isinstance(value, str) else value


def _pair(value: object) -> object:
    parts = re.split(r"\s*[,;/]\s*|\s+(?=\d)", value) if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or len(parts) != 2:
        raise ValueError("should be two percentages, such as [70, 80]")
    return parts


def _rising(bands: tuple[float, float]) -> tuple[float, float]:
    if bands[0] > bands[1]:
        raise ValueError("should name the lower percentage first")
    if 0 < bands[0] < bands[1] < 1:
        raise ValueError("should be percentages, such as [70, 80], not fractions")
    return bands


def _tokens(value: object) -> object:
    short = re.fullmatch(r"(?i)(\d{1,6}(?:\.\d+)?) ?([km])", value) if isinstance(value, str) else None
    return round(float(short[1]) * (1000 if short[2] in "kK" else 1_000_000)) if short else value


Percent = Annotated[float, BeforeValidator(_percent), Field(ge=0, le=100)]
Bands = Annotated[tuple[Percent, Percent], BeforeValidator(_pair), AfterValidator(_rising)]
Tokens = Annotated[Count, BeforeValidator(_tokens), Field(ge=100)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class SupervisedAgent(Section):
    """The keys of an agent that concern patrol."""

    context_window: Tokens | None = None
    stall_after: Seconds | None = None
    auto_rotate: bool = False
    rotate_command: Command | None = None
    restart_command: Command | None = None
    stop_idle_subagents: bool = False
    persona_files: Words = ()


class ResourceMonitor(Section):
    ram_bands: Bands = (70, 80)
    disk_bands: Bands = (90, 97)
    interval: Seconds = 60
    restart: Words = ()  # gateways that may be restarted unasked in the upper RAM band


class WatchedGateway(Section):
    url: Url
    restart_command: Command | None = None
    agents: Words = ()
    node: NodeName = MAIN  # which probes and restarts it
    timeout: Seconds = Field(5, le=60)


class Watchdog(Section):
    interval: Seconds = 120
    gateways: dict[AgentName, WatchedGateway] = {}


class EntropyWeights(Section):
    alpha: Weight = 1  # per 100 lines of memory files
    beta: Weight = 1  # per 10,000 tokens in context
    gamma: Weight = 2  # per live sub-agent


class Supervision(Section):
    interval: Seconds = 30
    stall_after: Seconds = 600
    abandoned_after: Seconds = 6 * 3600
    subagent_idle_after: Seconds = 1800
    bloat_percent: Percent = 80
    burn_factor: float = Field(5, gt=1, allow_inf_nan=False)
    remind_after: Seconds = 86_400
    recovery_attempts: Count = Field(3, ge=1, le=10)
    recovery_backoff: Seconds = 120
    drift_at: TimeOfDay = time(3, 30)
    drift_percent: Percent = 20
    memory_lines: Count = Field(400, ge=1)
    silent_after: Seconds = 7 * 86_400
    resource_monitor: ResourceMonitor = ResourceMonitor()
    watchdog: Watchdog = Watchdog()
    entropy: EntropyWeights = EntropyWeights()
