"""The Anthropic API, through its SDK."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from governance.config.home import Home
from governance.config.settings import Settings
from governance.models.protocol import CUT_OFF, Reply, Request, Unavailable, Usage, error_for_status

if TYPE_CHECKING:
    from anthropic import Anthropic
    from anthropic.types import OutputConfigParam

_DEFECTS = {"refusal": "the model refused", "max_tokens": CUT_OFF}
_THINKS_BY_DEFAULT = re.compile(r"claude-[a-z]+-[5-9]")


class AnthropicApi:
    is_free = False

    def __init__(self, settings: Settings, home: Home) -> None:
        self._key = settings.anthropic_api_key.get_secret_value() if settings.anthropic_api_key else ""
        self._base_url = settings.anthropic_base_url
        self._env_file = home.env_file

    def missing(self) -> str | None:
        # Without a key of ours the SDK would fall back to whatever profile it finds on disk.
        return None if self._key else f"Set COUNTERSIGN_ANTHROPIC_API_KEY in {self._env_file}"

    def complete(self, request: Request) -> Reply:
        import anthropic  # over two seconds

        output: OutputConfigParam = (
            {"format": {"type": "json_schema", "schema": request.schema}} if request.schema else {}
        )
        if _THINKS_BY_DEFAULT.match(request.model):
            output["effort"] = "low"  # thinking is billed as output and counts toward max_tokens
        try:
            # Not messages.parse, which loses the usage of a reply that it cannot validate.
            message = _client(self._key, self._base_url).messages.create(
                model=request.model,
                max_tokens=request.max_tokens,
                system=request.system,
                messages=[{"role": "user", "content": request.prompt}],
                output_config=output or anthropic.omit,
                timeout=request.timeout_seconds,
            )
        except anthropic.APIStatusError as error:
            detail = " ".join(filter(None, (error.error_code, error.api_message or error.message)))
            raise error_for_status(error.status_code, error.response.headers, detail) from None
        except anthropic.APITimeoutError:
            raise Unavailable("the provider timed out", maybe_billed=True) from None
        except anthropic.APIConnectionError as error:
            never_sent = type(error.__cause__).__name__ == "ConnectError"
            raise Unavailable(f"{self._base_url} cannot be reached", maybe_billed=not never_sent) from None
        except ValueError:
            raise Unavailable(f"{self._base_url} sent broken JSON", maybe_billed=True) from None
        if not isinstance(message, anthropic.types.Message) or message.content is None:
            raise Unavailable(f"{self._base_url} did not answer as the Anthropic API does")
        stop = str(message.stop_reason)
        return Reply(
            text="".join(block.text for block in message.content if block.type == "text"),
            usage=Usage.from_anthropic(message.usage.model_dump()) if message.usage else None,
            defect=None if stop == "end_turn" else _DEFECTS.get(stop, f"the reply ended with {stop}"),
        )


@lru_cache(maxsize=1)  # each new one loads the certificates and opens its own connection
def _client(key: str, base_url: str) -> "Anthropic":
    from anthropic import Anthropic

    # The ledger does the retrying: the SDK would sleep for as long as a server tells it to.
    return Anthropic(api_key=key, base_url=base_url, max_retries=0, open_telemetry=False)
