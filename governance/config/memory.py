"""The parts of fleet.yaml that govern memory: who shares it, what stays out, and how long a fact holds."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from governance.config.gates import Command, Url
from governance.config.values import AgentName, Count, Seconds, Section, Words
from governance.text.spans import parse_span

KEY = "{key}"


def _window(value: object) -> float:
    seconds = 0 if str(value).strip() == "0" else parse_span(str(value))
    if seconds is None:
        raise ValueError(f"{value!r} is not a span of time such as 0h, 24h or 7d")
    return seconds


def _pattern(written: str) -> str:
    try:
        if re.search(written, ""):
            raise ValueError("matches every text")
    except re.error as error:
        raise ValueError(f"is not a regular expression ({error})") from None
    return written


class Contract(Section):
    """How long a domain's facts hold, and where the truth is."""

    freshness: Annotated[float, BeforeValidator(_window)]
    primary: str | None = None
    words: Words = ()  # beside its name, by which a prompt is known to touch it


class Source(Section):
    url: Url | None = None
    command: Command | None = None
    timeout: Seconds = Field(4, le=60)

    @property
    def needs_key(self) -> bool:
        return any(KEY in each for each in self.command or (self.url or "",))

    @model_validator(mode="after")
    def _one_way(self) -> "Source":
        if (self.url is None) == (self.command is None):
            raise ValueError("needs exactly one of url and command")
        if KEY in (self.command[0] if self.command else urlsplit(self.url or "").netloc):
            raise ValueError(f"{KEY} comes from an agent, so it cannot name the host or the program")
        return self


class MemoryPolicy(Section):
    groups: dict[AgentName, Words] = {}
    barred: dict[str, Annotated[str, AfterValidator(_pattern)]] = {}
    inject_chars: Count = Field(2000, ge=0, le=8000)  # hosts cut injected text at 10,000
    notes_per_minute: Count = Field(600, ge=1)
    churn_cap: Count = Field(200, ge=0)
    time_cap: Seconds = 120
    review_window: Seconds = 30 * 86_400
