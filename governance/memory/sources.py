"""Reads one fact from a primary source. Nothing is ever written to one."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from governance.config import proxies
from governance.config.home import Home
from governance.config.memory import KEY, Source
from governance.config.settings import PREFIX
from governance.errors import CountersignError
from governance.hosts.turns import parse_time
from governance.text.decoding import decode_text
from governance.text.normalise import fold
from governance.text.redaction import excerpt

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 64 * 1024
MAX_CHARS = 2000
_TIMES = ("observed_at", "as_of", "updated_at", "last_updated", "timestamp")
_OF_AN_ERROR = {
    "error",
    "errors",
    "error_description",
    "ok",
    "success",
    "code",
    "status",
    "message",
    "detail",
    *_TIMES,
}
_WEB_PAGE = re.compile(r"(?i)\s*<(?:!doctype html|html)\b")


class SourceFailed(CountersignError):
    pass


@dataclass(frozen=True, slots=True)
class Reading:
    value: str
    observed_at: float | None = None  # as the source dates it


def read(source: Source, key: str | None, home: Home) -> Reading:
    if source.needs_key and not key:
        raise SourceFailed("it has no key to ask for")
    if key and _is_option_or_path(key):
        raise SourceFailed("its key could be taken for an option or a path")

    if source.url:
        raw, modified = _over_http(source, key or "")
    else:
        raw = _by_command(source, key or "", home)
        modified = None
    if len(raw) > MAX_BYTES:
        raise SourceFailed(f"its answer is over {MAX_BYTES // 1024} KB")
    text = decode_text(raw)
    if _WEB_PAGE.match(text):  # as a lapsed login answers, with a 200
        raise SourceFailed("it answered with a web page, not a value")
    value, dated = _value(text)
    value = fold(excerpt(value, MAX_CHARS))
    if not value:
        raise SourceFailed("its answer was empty")
    return Reading(value, dated or modified)


def _is_option_or_path(key: str) -> bool:
    parts = key.replace("\\", "/").split("/")
    return key.startswith("-") or key == "." or ".." in parts


@cache  # each new one loads the certificates
def _client(proxy: str | None) -> "httpx.Client":
    import httpx

    # No kept connections: a source that has restarted would fail its next reading.
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(transport=httpx.HTTPTransport(proxy=proxy, limits=limits))


def _over_http(source: Source, key: str) -> tuple[bytes, float | None]:
    import httpx

    url = (source.url or "").replace(KEY, quote(key, safe=""))
    raw = b""
    deadline = time.monotonic() + source.timeout
    try:
        with _client(proxies.proxy_for(url)).stream(
            "GET", url, timeout=source.timeout, headers={"Cache-Control": "no-cache"}
        ) as response:
            if not response.is_success:
                raise SourceFailed(f"it answered {response.status_code}")
            for part in response.iter_bytes():
                raw += part
                if len(raw) > MAX_BYTES:
                    break
                if time.monotonic() > deadline:
                    raise SourceFailed("it did not answer in time")
    except httpx.TimeoutException:
        raise SourceFailed("it did not answer in time") from None
    except (httpx.HTTPError, httpx.InvalidURL):  # the URL may hold a token
        raise SourceFailed("it cannot be reached") from None
    with suppress(ValueError):
        return raw, parsedate_to_datetime(
            response.headers.get("last-modified", "")
        ).timestamp()
    return raw, None


def _by_command(source: Source, key: str, home: Home) -> bytes:
    program, *words = source.command or ("",)
    arguments = [
        os.path.expanduser(program),
        *(word.replace(KEY, key) for word in words),
    ]
    environment = {}
    for name, value in os.environ.items():
        if not name.startswith((PREFIX, "SUPERVISOR_")):
            environment[name] = value
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                env=environment,
                cwd=home.root,
                start_new_session=True,
            )
            code = process.wait(source.timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise SourceFailed("it did not answer in time") from None
        except OSError as error:
            raise SourceFailed(
                f"{program} cannot be started: {error.strerror}"
            ) from None
        if code:
            raise SourceFailed(f"{program} exited with {code}")
        output.seek(0)
        return output.read(MAX_BYTES + 1)


def _value(text: str) -> tuple[str, float | None]:
    """Plain text as it is. JSON as `name: value` pairs, without the field that dates it."""
    try:
        parsed = json.loads(text, parse_float=str, parse_int=str)  # 49.00 stays 49.00
        if not isinstance(parsed, dict):
            return "; ".join(_pairs(parsed, "")), None
        if _reports_failure(parsed):
            raise SourceFailed("it answered with an error")
        times = {name: parse_time(parsed[name]) for name in _TIMES if name in parsed}
        rest = {
            name: value for name, value in parsed.items() if not times.get(name)
        } or parsed
        dated = next((moment for moment in times.values() if moment), None)
        return "; ".join(_pairs(rest, "")), dated
    except (ValueError, RecursionError):
        return text, None


def _reports_failure(answer: dict[str, Any]) -> bool:
    """`status` does not count, since the status of a payment may truly be "failed"."""
    flags = (answer.get("ok"), answer.get("success"))
    says_so = answer.get("error") or answer.get("errors") or False in flags
    filled = {name for name, value in answer.items() if value is not None}
    return bool(says_so) and filled <= _OF_AN_ERROR


def _pairs(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            if name in ("value", "text"):
                yield from _pairs(item, path)
            else:
                yield from _pairs(item, f"{path} {name}".strip())
    elif isinstance(value, list):
        for item in value:
            yield from _pairs(item, path)
    elif value is not None:
        if not isinstance(value, str):
            value = json.dumps(value)
        if path:
            value = f"{path}: {value}"
        yield value
