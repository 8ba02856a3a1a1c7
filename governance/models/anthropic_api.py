"""The Anthropic API, through its SDK."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from governance.config import proxies
from governance.config.home import Home
from governance.config.settings import Settings
from governance.models.protocol import (
    CUT_OFF,
    REFUSED,
    Misconfigured,
    Provider,
    Question,
    Reply,
    Request,
    Unavailable,
    Usage,
    error_for_status,
)

if TYPE_CHECKING:
    from anthropic import Anthropic
    from anthropic.types import Message, OutputConfigParam

_DEFECTS = {"refusal": REFUSED, "max_tokens": CUT_OFF}
_THINKS_BY_DEFAULT = re.compile(r"claude-[a-z]+-[5-9]")


class AnthropicApi(Provider):
    description = "the Anthropic API, with your key"
    key_setting = "ANTHROPIC_API_KEY"

    def __init__(self, settings: Settings, home: Home) -> None:
        super().__init__(settings, home)
        self._base_url = settings.anthropic_base_url
        self._key = ""
        if settings.anthropic_api_key:
            self._key = settings.anthropic_api_key.get_secret_value()

    @classmethod
    def questions(cls, settings: Settings) -> list[Question]:
        if settings.anthropic_api_key:
            return []
        return [Question(cls.key_setting, "Anthropic API key (hidden)", is_secret=True)]

    def missing(self) -> str | None:
        # Without a key of ours the SDK would fall back to whatever profile it finds on disk.
        if self._key:
            return None
        return f"Set COUNTERSIGN_ANTHROPIC_API_KEY in {self.home.env_file}"

    def complete(self, request: Request) -> Reply:
        import anthropic  # over two seconds

        if problem := proxies.problem(self._base_url):
            raise Misconfigured(problem)
        proxy = proxies.proxy_for(self._base_url)
        output: OutputConfigParam = {}
        if request.schema:
            output["format"] = {"type": "json_schema", "schema": request.schema}
        if _THINKS_BY_DEFAULT.match(request.model):
            # thinking is billed as output and counts toward max_tokens
            output["effort"] = "low"
        try:
            # Not messages.parse, which loses the usage of a reply that it cannot validate.
            message = _client(self._key, self._base_url, proxy).messages.create(
                model=request.model,
                max_tokens=request.max_tokens,
                system=request.system,
                messages=[{"role": "user", "content": request.prompt}],
                output_config=output or anthropic.omit,
                timeout=request.timeout_seconds,
            )
        except anthropic.APIStatusError as error:
            parts = (error.error_code, error.api_message or error.message)
            detail = " ".join(part for part in parts if part)
            raise error_for_status(
                error.status_code, error.response.headers, detail
            ) from None
        except anthropic.APITimeoutError:
            raise Unavailable("the provider timed out", maybe_billed=True) from None
        except anthropic.APIConnectionError as error:
            never_sent = type(error.__cause__).__name__ in (
                "ConnectError",
                "ProxyError",
            )
            raise Unavailable(
                f"{self._base_url} cannot be reached", maybe_billed=not never_sent
            ) from None
        except ValueError:
            raise Unavailable(
                f"{self._base_url} sent broken JSON", maybe_billed=True
            ) from None
        if not isinstance(message, anthropic.types.Message) or message.content is None:
            raise Unavailable(
                f"{self._base_url} did not answer as the Anthropic API does"
            )
        return _reply(message)


def _reply(message: "Message") -> Reply:
    text = "".join(block.text for block in message.content if block.type == "text")
    usage = None
    if message.usage:
        usage = Usage.from_anthropic(message.usage.model_dump())
    stop = str(message.stop_reason)
    if stop == "end_turn":
        return Reply(text, usage)
    return Reply(text, usage, _DEFECTS.get(stop, f"the reply ended with {stop}"))


# each new one loads the certificates and opens its own connection
@lru_cache(maxsize=1)
def _client(key: str, base_url: str, proxy: str | None) -> "Anthropic":
    from anthropic import Anthropic, DefaultHttpxClient

    with proxies.ignored():
        http_client = DefaultHttpxClient(proxy=proxy)
    # The ledger does the retrying: the SDK would sleep for as long as a server tells it to.
    return Anthropic(
        api_key=key,
        base_url=base_url,
        max_retries=0,
        open_telemetry=False,
        http_client=http_client,
    )
