"""What a model provider must do.

A new provider is a module with a subclass of `Provider`, and one line in `governance/registration.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from governance.config.home import Home
from governance.config.settings import Settings
from governance.errors import CountersignError, Retryable

LONGEST_RETRY_SECONDS = 120
CUT_OFF = "the reply was cut off"
_QUOTA_WORDS = (
    "spend_limit",
    "usage limit",
    "usage_limit",
    "credit balance",
    "insufficient_quota",
    "billing",
)


class Unavailable(Retryable):
    """The provider is busy or out of reach. `maybe_billed` when the request may have been served."""

    def __init__(
        self, message: str, after_seconds: float = 0, *, maybe_billed: bool = False
    ) -> None:
        super().__init__(message, after_seconds)
        self.maybe_billed = maybe_billed


class UnusableReply(Retryable):
    """The model answered, but refused, was cut off, or ignored the format."""


class Misconfigured(CountersignError):
    """Trying again cannot help: a wrong key, an unknown model, a missing program."""


class Stopped(CountersignError):
    """No call is made for now: model work is paused, or a cap is reached. Nothing is lost."""


class UsageLimit(Stopped):
    """The provider says that the account's quota or credit is used up."""

    def __init__(self, message: str, after_seconds: float = 0) -> None:
        super().__init__(message)
        self.after_seconds = after_seconds


@dataclass(frozen=True, slots=True)
class Request:
    model: str
    system: str
    prompt: str
    schema: dict[str, Any] | None  # none for plain text
    max_tokens: int
    timeout_seconds: float


@dataclass(frozen=True, slots=True)
class Usage:
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_write + self.cache_read

    @classmethod
    def from_anthropic(cls, usage: Mapping[str, Any]) -> "Usage":
        keys = (
            "input_tokens",
            "output_tokens",
            "cache_creation_input_tokens",
            "cache_read_input_tokens",
        )
        return cls(*(int(usage.get(key) or 0) for key in keys))


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    # None where the provider does not say; the reservation then stands
    usage: Usage | None
    defect: str | None = None  # why the text must not be used


@dataclass(frozen=True, slots=True)
class Question:
    """A setting that `countersign init` asks for, and saves in .env."""

    setting: str  # without the COUNTERSIGN_ prefix
    text: str
    default: str = ""
    is_secret: bool = False


class Provider(ABC):
    """Only `complete` is required."""

    description = ""  # for the list that `countersign init` shows
    not_ready_note = ""  # follows the description unless `is_ready`
    key_setting = ""  # the setting that holds its key, if it cannot work without one
    # no dollar price unless fleet.yaml gives one: a subscription, or a model on this machine
    is_free = False
    # it does not serve the default models, so fleet.yaml must name others
    needs_model_names = False
    server_setting = ""  # with those, the setting that holds its server's address
    takes_base_url = False  # `settings_for_server` can point it at another server

    def __init__(self, settings: Settings, home: Home) -> None:
        self.settings = settings
        self.home = home

    @abstractmethod
    def complete(self, request: Request) -> Reply:
        """Raises Unavailable, UnusableReply, UsageLimit or Misconfigured. `error_for_status` picks one for HTTP."""

    def missing(self) -> str | None:
        """What the operator still has to set up, if anything."""
        return None

    @classmethod
    def is_ready(cls) -> bool:
        """Whether it works on this machine with no key to fetch. `countersign init` then recommends it."""
        return False

    @classmethod
    def questions(cls, settings: Settings) -> list[Question]:
        return []

    @classmethod
    def settings_for_server(cls, settings: Settings, base_url: str) -> Settings:
        """The settings with which it calls that server, and sends it no key."""
        raise Misconfigured("this provider cannot be pointed at another server")


def error_for_status(
    status: int, headers: Mapping[str, str], detail: str
) -> CountersignError:
    """An HTTP error from a provider, classified by what to do about it."""
    retry_after = headers.get("retry-after", "")
    wait = 0.0
    if retry_after.replace(".", "", 1).isdigit():
        wait = float(retry_after)
    message = f"the provider answered {status}: {detail[:200]}"
    if status == 402 or (
        status < 500 and any(word in detail.lower() for word in _QUOTA_WORDS)
    ):
        return UsageLimit(message, wait)
    if status == 429 and wait > LONGEST_RETRY_SECONDS:
        return UsageLimit(message, wait)
    if status in (408, 409, 429) or status >= 500:
        return Unavailable(message, min(wait, LONGEST_RETRY_SECONDS))
    if status == 413 or (
        status == 400
        and any(word in detail.lower() for word in ("too long", "context"))
    ):
        return UnusableReply(
            f"{message}. Lower models.reflector_input_chars in fleet.yaml"
        )
    if status in (401, 403):
        return Misconfigured(f"{message}. Check the API key in .env")
    return Misconfigured(f"{message}. Check the models section of fleet.yaml")
