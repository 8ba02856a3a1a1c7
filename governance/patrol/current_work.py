"""What a session was asked to do and what it is running, in a few words for alerts and `status`."""

import json
import re
from collections import deque
from typing import Any

from governance.hook import matching
from governance.hosts.turns import Turn
from governance.patrol.vitals import Vitals
from governance.text.normalise import fold
from governance.text.own_output import split_own_output
from governance.text.redaction import excerpt, redact_values

_CHARS = 110
_SEARCHED_CHARS = 6000
_CALLS_KEPT = 12
# Such a prompt keeps a task going, and says nothing of what it is.
_NUDGE = re.compile(
    r"(?i)(?:\W*\b(?:yes|no|ok(?:ay)?|sure|please|thanks|hello|hi|hey|go (?:on|ahead)|continue|carry on|proceed"
    r"|do it|(?:try )?again|(?:are you |you )?(?:still )?(?:there|stuck)|any (?:news|progress|update)s?)\b)*\W*"
)
_LONGEST_NUDGE = 60


class WorkTracker:
    """Collects turns cheaply, and redacts only the few that it keeps."""

    def __init__(self) -> None:
        self._prompt: Turn | None = None
        self._calls: deque[Turn] = deque(maxlen=_CALLS_KEPT)
        self._words: Turn | None = None

    def see(self, turn: Turn, *, begins_work: bool) -> None:
        is_prompt = turn.speaker == "operator" or (
            begins_work and turn.speaker != "tool"
        )
        if turn.act == "call":
            self._calls.append(turn)
        elif turn.speaker == "agent":
            self._words = turn
        elif is_prompt and sets_a_task(turn):
            self._prompt = turn
            self._words = None
            self._calls.clear()

    def close(self, vitals: Vitals) -> None:
        if self._prompt:
            vitals.task = task_line(self._prompt)
            vitals.recent_calls = {}
            vitals.last_words = ""
        if self._words:
            vitals.last_words = _brief(self._words.text)
        recent = dict(vitals.recent_calls)
        for call in self._calls:
            recent[call.call_id] = _call_line(call)
        latest = list(recent)[-2:]
        vitals.recent_calls = {
            call_id: line
            for call_id, line in recent.items()
            if call_id in latest or call_id in vitals.open_calls
        }


def sets_a_task(prompt: Turn) -> bool:
    is_nudge = len(prompt.text) < _LONGEST_NUDGE and _NUDGE.fullmatch(prompt.text)
    return prompt.act == "say" and not is_nudge


def task_line(prompt: Turn) -> str:
    if prompt.speaker == "stranger":
        return "Task: a message from somebody else"
    own_words, _ = split_own_output(excerpt(prompt.text, _SEARCHED_CHARS))
    if not own_words:
        return "Task: a message from Countersign"
    if prompt.speaker == "operator":
        return f"Task: “{_brief(own_words)}”"
    return f"Automated task: “{_brief(own_words)}”"


def describe(vitals: Vitals, calls: int = 1) -> tuple[str, ...]:
    """The task, and the call that has not returned, or else the latest `calls`."""
    lines = []
    if vitals.task:
        lines.append(vitals.task)
    recent = vitals.recent_calls
    running = [line for name, line in recent.items() if name in vitals.open_calls]
    if running and calls == 1:
        lines.append(running[0])
    elif recent and calls == 1:
        lines.append(as_past(list(recent.values())[-1]))
    elif recent and calls:
        lines += dict.fromkeys(list(recent.values())[-calls:])
    elif vitals.last_words:  # a generic transcript records no calls
        lines.append(f"It last said: “{vitals.last_words}”")
    return tuple(lines)


def as_past(line: str) -> str:
    """Turns "Command: make" into "Last command: make"."""
    return f"Last {line[0].lower()}{line[1:]}"


def _call_line(call: Turn) -> str:
    arguments: Any
    try:
        arguments = json.loads(call.text)
    except (ValueError, RecursionError):
        return f"Tool call: {_brief(f'{call.tool} {call.text}')}"
    if command := matching.shell_line(call.tool, arguments):
        return f"Command: {_brief(command)}"
    written = call.text
    if len(written) < _SEARCHED_CHARS:
        written = json.dumps(redact_values(arguments), ensure_ascii=False)
    return f"Tool call: {_brief(f'{call.tool} {written}')}"


def _brief(text: str) -> str:
    return fold(excerpt(text, _CHARS))
