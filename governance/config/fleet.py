"""The shape of fleet.yaml."""

import os
import re
from collections.abc import Callable
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo
from tzlocal import get_localzone

from governance.config.reading import did_you_mean

RuntimeName = Literal["claude-code", "openclaw", "codex", "generic"]
ProviderName = Literal["anthropic", "claude-cli", "openai", "none"]
HeadlessSpeaker = Literal["operator", "automation"]
RESERVED_SECTIONS = ("gates", "freshness", "sources", "supervision", "topology")


def one_of(choices: Any) -> BeforeValidator:
    """Accepts a Literal's values in any case or spacing, and suggests the nearest for anything else."""
    known = {re.sub(r"[\s_-]+", "", choice): choice for choice in get_args(choices)}

    def choose(value: object) -> str:
        if (choice := known.get(re.sub(r"[\s_-]+", "", str(value).lower()))) is None:
            raise ValueError(f"{value!r} is not known." + did_you_mean(str(value), known.values()))
        return str(choice)

    return BeforeValidator(choose)


def _absolute(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value) or "\0" in str(value):
        raise ValueError("should be a path")
    path = os.path.expanduser(os.path.expandvars(value))
    return Path(os.path.abspath(os.path.join((info.context or {}).get("folder", ""), path)))


def _agent_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("an agent's name is up to 64 letters, digits, dots, hyphens and underscores")
    return name


def _time_of_day(value: object) -> time:
    match = re.fullmatch(r"(\d{1,2})(?:[:.](\d\d)(?::00)?)?\s*([ap]m)?", str(value).strip().lower())
    if match and (match[2] or match[3]):
        hour, minute = int(match[1]), int(match[2] or 0)
        if match[3] and 1 <= hour <= 12:
            hour = hour % 12 + (12 if match[3] == "pm" else 0)
        if hour < 24 and minute < 60:
            return time(hour, minute)
    raise ValueError(f"{value!r} is not a time of day such as 04:10")


def _span_of_day(value: object) -> tuple[time, time] | None:
    if str(value).lower() in ("off", "none", "false", "no"):
        return None
    ends = value if isinstance(value, list | tuple) else re.split(r"[-–—]|\bto\b", str(value))
    if len(ends) != 2:
        raise ValueError("should be two times such as 22:00-07:00, or off")
    return _time_of_day(ends[0]), _time_of_day(ends[1])


def _zone_name(name: str) -> str:
    zones = {zone.lower(): zone for zone in available_timezones()}
    if zone := zones.get(name.lower().replace(" ", "_")):
        return zone
    hint = did_you_mean(name, zones.values())
    raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin." + (hint if "mean" in hint else ""))


def _without(pattern: str) -> Callable[[object], object]:
    return lambda value: re.sub(pattern, "", value) if isinstance(value, str) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


_THOUSANDS = r"(?<=\d)[,_ ](?=\d{3}(?!\d))"
Folder = Annotated[Path, BeforeValidator(_absolute)]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
Dollars = Annotated[float, BeforeValidator(_without(r"^\$\s*")), Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, BeforeValidator(_without(_THOUSANDS))]
Words = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Agent(Section):
    runtime: Annotated[RuntimeName, one_of(RuntimeName)]
    workspace: Folder
    transcripts: Folder | None = None
    headless_prompts: Annotated[HeadlessSpeaker, one_of(HeadlessSpeaker)] = "operator"
    operator_ids: Words = ()
    auto_apply: bool = False
    edit_tracked_files: bool = False
    rule_budget_chars: Count = Field(8000, ge=200)


class Price(Section):
    """Dollars per million tokens."""

    input: Dollars
    output: Dollars


class Models(Section):
    provider: Annotated[ProviderName, one_of(ProviderName)] = "none"
    reflector: str = "claude-sonnet-5-6"
    skeptic: str = "claude-haiku-5-5"
    daily_budget_usd: Dollars = 2
    daily_budget_tokens: Count = Field(1_000_000, ge=0)
    reflector_input_chars: Count = Field(48_000, ge=4000, le=400_000)
    timeout_seconds: float = Field(180, gt=0, le=600)
    prices: dict[str, Price] = {}


class Schedule(Section):
    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None
    reflector: TimeOfDay = time(4, 10)
    digest: TimeOfDay = time(8, 0)
    quiet_hours: Annotated[tuple[time, time] | None, BeforeValidator(_span_of_day)] = (time(22), time(7))

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone) if self.timezone else get_localzone()


class Fleet(Section):
    agents: dict[Annotated[str, AfterValidator(_agent_name)], Agent]
    models: Models = Models()
    schedule: Schedule = Schedule()
    ignore: Annotated[tuple[Folder, ...], BeforeValidator(_as_list)] = ()
    # Accepted so that a file which has them loads; nothing acts on them, and `doctor` says so.
    gates: dict[str, Any] = {}
    freshness: dict[str, Any] = {}
    sources: dict[str, Any] = {}
    supervision: dict[str, Any] = {}
    topology: dict[str, Any] = {}
