"""The kinds of value in fleet.yaml, read as people write them."""

import os
import re
from datetime import time
from functools import cache
from pathlib import Path
from typing import Annotated, Any, get_args
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
)

from governance.config.reading import did_you_mean
from governance.text.spans import parse_span

_TIME_OF_DAY = re.compile(
    r"(?P<hour>\d{1,2})(?:[:.](?P<minute>\d\d)(?::00)?)?\s*(?P<half>[ap]m)?"
)


def one_of(choices: Any) -> BeforeValidator:
    """Accepts a Literal's values."""
    return BeforeValidator(lambda value: choose_from(list(get_args(choices)), value))


def choose_from(choices: list[str], value: object) -> str:
    """Accepts a choice in any case or spacing, and suggests the nearest for anything else."""
    known = {_without_separators(choice): choice for choice in choices}
    choice = known.get(_without_separators(str(value).lower()))
    if choice is None:
        raise ValueError(f"{value!r} is not known." + did_you_mean(str(value), choices))
    return choice


def _without_separators(text: str) -> str:
    return re.sub(r"[\s_-]+", "", text)


def _absolute(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value) or "\0" in str(value):
        raise ValueError("should be a path")
    path = os.path.expanduser(os.path.expandvars(value))
    context = info.context or {}
    return Path(os.path.abspath(os.path.join(context.get("folder", ""), path)))


def agent_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError(
            "an agent's name is up to 64 letters, digits, dots, hyphens and underscores"
        )
    return name


def _time_of_day(value: object) -> time:
    match = _TIME_OF_DAY.fullmatch(str(value).strip().lower())
    if match and (match["minute"] or match["half"]):
        hour = int(match["hour"])
        minute = int(match["minute"] or 0)
        if match["half"] and 1 <= hour <= 12:
            hour %= 12
            if match["half"] == "pm":
                hour += 12
        if hour < 24 and minute < 60:
            return time(hour, minute)
    raise ValueError(f"{value!r} is not a time of day such as 04:10")


def _span_of_day(value: object) -> tuple[time, time] | None:
    if str(value).lower() in ("off", "none", "false", "no"):
        return None
    if isinstance(value, list | tuple):
        ends = value
    else:
        ends = re.split(r"[-–—]|\bto\b", str(value))
    if len(ends) != 2:
        raise ValueError("should be two times such as 22:00-07:00, or off")
    return _time_of_day(ends[0]), _time_of_day(ends[1])


@cache  # listing the zones opens every one, and workers read fleet.yaml for each job
def _zone_name(name: str) -> str:
    zones = {zone.lower(): zone for zone in available_timezones()}
    if zone := zones.get(name.lower().replace(" ", "_")):
        return zone
    problem = f"{name!r} is not a time zone such as Europe/Berlin."
    hint = did_you_mean(name, zones.values())
    if "mean" in hint:  # otherwise the hint would list every zone
        problem += hint
    raise ValueError(problem)


def _seconds(value: object) -> float:
    written = str(value).strip()
    is_bare_number = written.replace(".", "").isdigit() and not written.endswith(".")
    if is_bare_number:
        written += "s"
    seconds = parse_span(written)
    if not seconds:
        raise ValueError(f"{value!r} is not a span of time such as 90s, 10m, 2h or 7d")
    return seconds


def without_grouping(value: object) -> object:
    """A number without its currency sign or the marks between its thousands."""
    if not isinstance(value, str):
        return value
    return re.sub(r"^[$€£¥]\s*|(?<=\d)[,_ ](?=\d{3}(?!\d))", "", value)


def as_list(value: object) -> object:
    if isinstance(value, str):
        return [value]
    return value


Folder = Annotated[Path, BeforeValidator(_absolute)]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
Seconds = Annotated[float, BeforeValidator(_seconds)]
Dollars = Annotated[
    float, BeforeValidator(without_grouping), Field(ge=0, allow_inf_nan=False)
]
Count = Annotated[int, BeforeValidator(without_grouping)]
AgentName = Annotated[str, AfterValidator(agent_name)]
ZoneName = Annotated[str, AfterValidator(_zone_name)]
SpanOfDay = Annotated[tuple[time, time] | None, BeforeValidator(_span_of_day)]
Folders = Annotated[tuple[Folder, ...], BeforeValidator(as_list)]
Words = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class Section(BaseModel):
    """A part of fleet.yaml. The docstring under each field is its description in the reference of settings."""

    model_config = ConfigDict(frozen=True, extra="forbid")
