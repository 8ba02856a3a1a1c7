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
    Misconfigured,
    Reply,
    Request,
    Unavailable,
    Usage,
    UsageLimit,
    error_for_status,
)
from governance.text.own_output import HELPER_FOLDER

_LIMIT = re.compile(r"(?i)usage limit|limit reached|(?:hit|reached) your .{0,30}limit|out of (?:extra )?usage")
_NOT_LOGGED_IN = re.compile(r"(?i)/login|not logged in|invalid api key")


class ClaudeCli:
    def __init__(self, settings: Settings, home: Home) -> None:
        self._home = home
        # With a key in its environment the program bills that key instead of the subscription.
        self.is_free = not (os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN"))

    def missing(self) -> str | None:
        return None if shutil.which("claude") else "Install Claude Code: there is no `claude` program on PATH"

    def complete(self, request: Request) -> Reply:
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
        command += ["--model", request.model, "--system-prompt", request.system]
        command += [
            "--output-format",
            "json",
            *(["--json-schema", json.dumps(request.schema)] if request.schema else []),
        ]
        environment = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
        environment |= {
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        try:
            done = subprocess.run(
                command,
                input=request.prompt,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=request.timeout_seconds,
                cwd=self._home.folder(HELPER_FOLDER),  # any transcript that it writes is known as ours by this
                env=environment,
            )
        except subprocess.TimeoutExpired:
            raise Unavailable("`claude` timed out", maybe_billed=True) from None
        except OSError as error:
            raise Misconfigured(f"`claude` cannot be started: {error.strerror}") from None
        result = _parse(done.stdout)
        if done.returncode or result.get("is_error") or not result:  # subtype says "success" even then
            raise _failure(str(result.get("result") or done.stderr or done.stdout), result.get("api_error_status"))
        usage = Usage.from_anthropic(result["usage"]) if isinstance(result.get("usage"), dict) else None
        if request.schema is None:
            return Reply(str(result.get("result") or ""), usage)
        if result.get("structured_output") is None:
            return Reply("", usage, "the reply was not in the format asked for")
        return Reply(json.dumps(result["structured_output"]), usage)


def _parse(output: str) -> dict[str, Any]:
    try:
        result = json.loads(output)
    except ValueError:
        return {}
    result = result[-1] if isinstance(result, list) and result else result  # `verbose` prints every event
    return result if isinstance(result, dict) else {}


def _failure(detail: str, status: object) -> CountersignError:
    detail = " ".join(detail.split())[:200]
    if _LIMIT.search(detail):
        return UsageLimit(f"`claude` says: {detail}")
    if _NOT_LOGGED_IN.search(detail):
        return Misconfigured(f"`claude` says: {detail}. Run `claude` and log in")
    if isinstance(status, int):
        return error_for_status(status, {}, detail)
    return Unavailable(f"`claude` failed: {detail or 'no output'}", maybe_billed=True)
