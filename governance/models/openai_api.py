"""Any server that speaks OpenAI's chat completions, local ones included."""

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from governance.config import proxies
from governance.config.home import Home
from governance.config.settings import Settings
from governance.models import cut_prompts
from governance.models.protocol import (
    CUT_OFF,
    PROMPT_CUT,
    REFUSED,
    Provider,
    Question,
    Reply,
    Request,
    Unavailable,
    Usage,
    error_for_status,
)

if TYPE_CHECKING:
    import httpx

_REASONS_BY_DEFAULT = re.compile(
    r"(?:^|/)(?:o[1-9]\b|gpt-(?:[5-9]|oss)|gemini-(?:2\.5|[3-9]))"
)
_EFFORT = "reasoning_effort"


class OpenAiApi(Provider):
    description = "OpenAI, or any compatible server, a local one too"
    needs_model_names = True
    server_setting = "OPENAI_BASE_URL"
    takes_base_url = True

    def __init__(self, settings: Settings, home: Home) -> None:
        super().__init__(settings, home)
        self._base_url = settings.openai_base_url
        self._key = ""
        if settings.openai_api_key:
            self._key = settings.openai_api_key.get_secret_value()
        host = urlsplit(self._base_url).hostname
        self._is_openai = host == "api.openai.com"
        self.is_free = proxies.is_this_machine(host)

    @classmethod
    def questions(cls, settings: Settings) -> list[Question]:
        is_local = proxies.is_this_machine(urlsplit(settings.openai_base_url).hostname)
        if is_local or settings.openai_api_key:
            return []
        text = "API key (hidden; empty for none)"
        return [Question("OPENAI_API_KEY", text, is_secret=True)]

    @classmethod
    def settings_for_server(cls, settings: Settings, base_url: str) -> Settings:
        return settings.model_copy(
            update={"openai_base_url": base_url.rstrip("/"), "openai_api_key": None}
        )

    def missing(self) -> str | None:
        if self._key or not self._is_openai:
            return None
        return f"Set COUNTERSIGN_OPENAI_API_KEY, or COUNTERSIGN_OPENAI_BASE_URL, in {self.home.env_file}"

    def complete(self, request: Request) -> Reply:
        body = self._body(request)
        response = self._post(body, request.timeout_seconds)
        is_refused = response.status_code in (400, 422)
        if is_refused and _EFFORT in body and "reasoning" in response.text.lower():
            del body[_EFFORT]  # not every model of a family takes it
            response = self._post(body, request.timeout_seconds)
        if response.is_error:
            raise error_for_status(
                response.status_code, response.headers, " ".join(response.text.split())
            )
        try:
            return _reply(request, response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            return Reply(
                "", None, f"{self._base_url} did not answer with a chat completion"
            )

    def _post(self, body: dict[str, Any], seconds: float) -> "httpx.Response":
        import httpx

        headers = {}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        url = f"{self._base_url}/chat/completions"
        try:
            with proxies.client(url, timeout=seconds) as client:
                return client.post(url, json=body, headers=headers)
        except (httpx.ConnectError, httpx.ProxyError):
            raise Unavailable(f"{self._base_url} cannot be reached") from None
        except httpx.HTTPError as error:
            raise Unavailable(
                f"the provider did not answer ({type(error).__name__})",
                maybe_billed=True,
            ) from None

    def _body(self, request: Request) -> dict[str, Any]:
        # OpenAI has retired the old name; most compatible servers know only that one.
        limit_name = "max_completion_tokens" if self._is_openai else "max_tokens"
        body = {
            "model": request.model,
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.prompt},
            ],
            limit_name: request.max_tokens,
        }
        # A model under test is left to reason as it would.
        if request.schema and _REASONS_BY_DEFAULT.search(request.model):
            body[_EFFORT] = "low"
        if request.schema:
            shape = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        return body


def _reply(request: Request, answer: Any) -> Reply:
    choice = answer["choices"][0]
    text = str(choice["message"].get("content") or "")
    usage = None
    if counts := answer.get("usage"):
        usage = Usage(int(counts["prompt_tokens"]), int(counts["completion_tokens"]))
        if cut_prompts.was_cut(f"{request.system} {request.prompt}", usage.input):
            return Reply(text, usage, PROMPT_CUT)
    if (
        choice["message"].get("refusal")
        or choice.get("finish_reason") == "content_filter"
    ):
        return Reply(text, usage, REFUSED)
    if choice.get("finish_reason") == "length":
        return Reply(text, usage, CUT_OFF)
    return Reply(text, usage)
