"""Any server that speaks OpenAI's chat completions, local ones included."""

from typing import Any
from urllib.parse import urlsplit

from governance.config.home import Home
from governance.config.settings import Settings
from governance.models.protocol import (
    CUT_OFF,
    Provider,
    Question,
    Reply,
    Request,
    Unavailable,
    Usage,
    error_for_status,
)

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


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
        self.is_free = host in _THIS_MACHINE

    @classmethod
    def questions(cls, settings: Settings) -> list[Question]:
        is_local = urlsplit(settings.openai_base_url).hostname in _THIS_MACHINE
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
        import httpx

        headers = {}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        try:
            response = httpx.post(
                f"{self._base_url}/chat/completions",
                json=self._body(request),
                headers=headers,
                timeout=request.timeout_seconds,
            )
        except httpx.ConnectError:
            raise Unavailable(f"{self._base_url} cannot be reached") from None
        except httpx.HTTPError as error:
            raise Unavailable(
                f"the provider did not answer ({type(error).__name__})",
                maybe_billed=True,
            ) from None
        if response.is_error:
            raise error_for_status(
                response.status_code, response.headers, " ".join(response.text.split())
            )
        try:
            return _reply(response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            return Reply(
                "", None, f"{self._base_url} did not answer with a chat completion"
            )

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
        if request.schema:
            shape = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        return body


def _reply(answer: Any) -> Reply:
    choice = answer["choices"][0]
    text = str(choice["message"].get("content") or "")
    usage = None
    if counts := answer.get("usage"):
        usage = Usage(int(counts["prompt_tokens"]), int(counts["completion_tokens"]))
    if (
        choice["message"].get("refusal")
        or choice.get("finish_reason") == "content_filter"
    ):
        return Reply(text, usage, "the model refused")
    if choice.get("finish_reason") == "length":
        return Reply(text, usage, CUT_OFF)
    return Reply(text, usage)
