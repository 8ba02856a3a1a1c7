"""Token counts and failed requests, which Hermes writes only to its log."""

import re
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

LOG_FILE = "logs/agent.log"
# in place of a session, for the messages that the gateway could not answer since the model last did
GATEWAY = ""
_TAIL_BYTES = 2_000_000
_LINE = re.compile(
    r"^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) (\w+)(?: \[(\S+)\])? "
    r"(agent\.conversation_loop|gateway\.run): (.*)",
    re.MULTILINE,
)
_USAGE = re.compile(r"API call #\d+: .* in=(\d{1,8}) out=(\d{1,8}) ")
_RETRY = re.compile(r"API call failed \(attempt .* summary=(.*)")
_NO_LOGIN = re.compile(r"Primary provider auth failed: (.*) — trying fallback")
_TIME_IN_AN_ID = re.compile(r"\d{8}_\d{6}(?=_)")
_ZONE_STEP_SECONDS = 900

Events = dict[str, list["Event"]]  # by session


@dataclass(frozen=True, slots=True)
class Event:
    stamp: str  # local time, as it is written
    kind: str  # usage, retry, error or end
    text: str = ""
    input_tokens: int = 0
    output_tokens: int = 0

    def time(self, skew: float) -> float:
        return datetime.fromisoformat(self.stamp).timestamp() - skew


def events(home: Path) -> Events:
    path = home / LOG_FILE
    with suppress(OSError):
        status = path.stat()
        return _events_in(path, status.st_size, status.st_mtime_ns)
    return {}


def skew(session_id: str, started_at: float) -> float | None:
    """How far Hermes's local time is ahead of ours, as in a container. A session's id begins with that time."""
    written = _TIME_IN_AN_ID.match(session_id)
    if written is None:
        return None
    with suppress(ValueError, OverflowError, OSError):
        theirs = datetime.strptime(written[0], "%Y%m%d_%H%M%S").replace(tzinfo=UTC)
        ours = started_at + time.localtime(started_at).tm_gmtoff
        steps, rest = divmod(theirs.timestamp() - ours + 60, _ZONE_STEP_SECONDS)
        # A session at the terminal gets its id long before its first prompt, and then says nothing of the zone.
        if rest <= 61:
            return steps * _ZONE_STEP_SECONDS
    return None


@lru_cache(maxsize=16)
def _events_in(path: Path, size: int, written_at: int) -> Events:
    text = _tail(path, _TAIL_BYTES)
    if size < _TAIL_BYTES:  # it may just have been rotated
        with suppress(OSError):
            text = _tail(Path(f"{path}.1"), _TAIL_BYTES - size) + text
    found: Events = defaultdict(list)
    for stamp, level, session, logger, message in _LINE.findall(text):
        if message.startswith(("API call #", "Fallback provider resolved")):
            found.pop(GATEWAY, None)
        with suppress(ValueError):
            datetime.fromisoformat(stamp)
            if logger == "gateway.run":
                if cause := _NO_LOGIN.match(message):
                    error = f"Authentication failed: {cause[1]}"
                    found[GATEWAY].append(Event(stamp, "error", error))
            elif session and (event := _event(stamp, level, message.strip())):
                found[session].append(event)
    return dict(found)


def _tail(path: Path, size: int) -> str:
    """Whole lines only: the last may be half written."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        text = file.read(size).decode(errors="replace")
    return text[: text.rfind("\n") + 1]


def _event(stamp: str, level: str, message: str) -> Event | None:
    if usage := _USAGE.match(message):
        return Event(stamp, "usage", "", int(usage[1]), int(usage[2]))
    if retry := _RETRY.match(message):
        return Event(stamp, "retry", retry[1])
    if message.startswith("Turn ended"):
        return Event(stamp, "end")
    if level == "ERROR" and not message.startswith("Outer loop error"):
        return Event(stamp, "error", message.partition(" | provider=")[0])
    return None
