"""Any server that speaks OpenAI's chat completions, local ones included."""

from urllib.parse import urlsplit

from governance.config.home import Home
from governance.config.settings import Settings
from governance.models.protocol import CUT_OFF, Reply, Request, Unavailable, Usage, error_for_status


class OpenAiApi:
    def __init__(self, settings: Settings, home: Home) -> None:
        self._key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else ""
        self._base_url = settings.openai_base_url
        self._env_file = home.env_file
        host = urlsplit(self._base_url).hostname
        self._is_openai = host == "api.openai.com"
        self.is_free = host in ("localhost", "127.0.0.1", "::1")

    def missing(self) -> str | None:
        if self._key or not self._is_openai:
            return None
        return f"Set COUNTERSIGN_OPENAI_API_KEY, or COUNTERSIGN_OPENAI_BASE_URL, in {self._env_file}"

    def complete(self, request: Request) -> Reply:
        import httpx

        body = {
            "model": request.model,
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.prompt},
            ],
            # OpenAI has retired the old name; most compatible servers know only that one.
            "max_completion_tokens" if self._is_openai else "max_tokens": request.max_tokens,
        }
        if request.schema:
            shape = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        try:
            response = httpx.post(
                f"{self._base_url}/chat/completions",
                json=body,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=request.timeout_seconds,
            )
        except httpx.ConnectError:
            raise Unavailable(f"{self._base_url} cannot be reached") from None
        except httpx.HTTPError as error:
            raise Unavailable(f"the provider did not answer ({type(error).__name__})", maybe_billed=True) from None
        if response.is_error:
            raise error_for_status(response.status_code, response.headers, " ".join(response.text.split()))
        try:
            answer = response.json()
            choice, counts = answer["choices"][0], answer.get("usage")
            refused = choice["message"].get("refusal") or choice.get("finish_reason") == "content_filter"
            cut_off = choice.get("finish_reason") == "length"
            return Reply(
                text=str(choice["message"].get("content") or ""),
                usage=Usage(int(counts["prompt_tokens"]), int(counts["completion_tokens"])) if counts else None,
                defect="the model refused" if refused else CUT_OFF if cut_off else None,
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            return Reply("", None, f"{self._base_url} did not answer with a chat completion")
