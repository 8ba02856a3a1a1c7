"""The `claude` program as a provider, for operators with a subscription and no API key."""

import json
import os
import re
import shutil
import subprocess
from typing import Any

from governance.config.home import Home
from governance.config.settings import PREFIX, Settings
from governance.errors import CountersignError
from governance.models.protocol import (
    CUT_OFF,
    REFUSED,
    WRONG_FORMAT,
    Misconfigured,
    Provider,
    Reply,
    Request,
    TooLong,
    Unavailable,
    Usage,
    UsageLimit,
    error_for_status,
)
from governance.text.own_output import HELPER_FOLDER

_LIMIT = re.compile(
    r"(?i)usage limit|limit reached|(?:hit|reached) your .{0,30}limit|out of (?:extra )?usage"
)
_NOT_LOGGED_IN = re.compile(r"(?i)/login|not logged in|invalid api key")


class ClaudeCli(Provider):
    description = "the `claude` program, on your subscription"
    not_ready_note = " (not found on PATH)"

    def __init__(self, settings: Settings, home: Home) -> None:
        super().__init__(settings, home)
        # With a key in its environment the program bills that key instead of the subscription.
        self.is_free = not (
            os.environ.get("ANTHROPIC_API_KEY")
            or os.environ.get("ANTHROPIC_AUTH_TOKEN")
        )

    @classmethod
    def is_ready(cls) -> bool:
        return shutil.which("claude") is not None

    def missing(self) -> str | None:
        if self.is_ready():
            return None
        return "Install Claude Code: there is no `claude` program on PATH"

    def complete(self, request: Request) -> Reply:
        done = self._run(request)
        result = _parse(done.stdout)
        usage = None
        if isinstance(result.get("usage"), dict):
            usage = Usage.from_anthropic(result["usage"])
        # The program reports both as errors, in words that differ between its versions.
        if result.get("stop_reason") == "refusal":
            return Reply("", usage, REFUSED)
        if result.get("api_error") == "max_output_tokens":
            return Reply("", usage, CUT_OFF)
        if result.get("subtype") == "error_max_structured_output_retries":
            return Reply("", usage, WRONG_FORMAT)
        # subtype says "success" even then
        if done.returncode or result.get("is_error") or not result:
            raise _failure(
                str(result.get("result") or done.stderr or done.stdout),
                result.get("api_error_status"),
            )
        if request.schema is None:
            return Reply(str(result.get("result") or ""), usage)
        if result.get("structured_output") is None:
            return Reply("", usage, WRONG_FORMAT)
        return Reply(json.dumps(result["structured_output"]), usage)

    def _run(self, request: Request) -> subprocess.CompletedProcess[str]:
        # Without --safe-mode the operator's hooks would fire, and their CLAUDE.md would join the prompt.
        command = [
            "claude",
            "-p",
            "--safe-mode",
            "--tools",
            "",
            "--strict-mcp-config",
            "--no-session-persistence",
        ]
        command += [
            "--model",
            request.model,
            "--system-prompt",
            request.system,
            "--output-format",
            "json",
        ]
        if request.schema:
            command += ["--json-schema", json.dumps(request.schema)]
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(PREFIX)
        }
        environment |= {
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        if request.schema:  # reasoning counts toward the cap
            environment["CLAUDE_CODE_EFFORT_LEVEL"] = "low"
        try:
            return subprocess.run(
                command,
                input=request.prompt,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=request.timeout_seconds,
                # any transcript that it writes is known as ours by this
                cwd=self.home.folder(HELPER_FOLDER),
                env=environment,
            )
        except subprocess.TimeoutExpired:
            raise Unavailable("`claude` timed out", maybe_billed=True) from None
        except OSError as error:
            raise Misconfigured(
                f"`claude` cannot be started: {error.strerror}"
            ) from None


def _parse(output: str) -> dict[str, Any]:
    try:
        result = json.loads(output)
    except ValueError:
        return {}
    if isinstance(result, list) and result:  # `verbose` prints every event
        result = result[-1]
    if isinstance(result, dict):
        return result
    return {}


def _failure(detail: str, status: object) -> CountersignError:
    detail = " ".join(detail.split())[:200]
    if _LIMIT.search(detail):
        return UsageLimit(f"`claude` says: {detail}")
    if _NOT_LOGGED_IN.search(detail):
        return Misconfigured(f"`claude` says: {detail}. Run `claude` and log in")
    if "prompt is too long" in detail.lower():
        return TooLong(f"`claude` says: {detail}")
    if isinstance(status, int):
        return error_for_status(status, {}, detail)
    return Unavailable(f"`claude` failed: {detail or 'no output'}", maybe_billed=True)
