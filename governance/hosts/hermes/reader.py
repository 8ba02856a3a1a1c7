"""The records that sessions.py makes of a Hermes session."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from governance.hosts.hermes import prompts
from governance.hosts.reader import NOTHING, Reader, UnknownRecord, decode, field
from governance.hosts.turns import Act, Doubt, Turn, parse_time

EMPTY_REPLY = "(empty)"  # what Hermes stores once the model has kept answering nothing
_INTERRUPTED = "Operation interrupted"
_RETRY_SECONDS = 600
_DOUBTS: dict[str, Doubt] = {"headless": "headless", "unconfirmed": "unconfirmed"}
_UNTRUSTED = re.compile(
    r"(?s)<untrusted_tool_result[^>]*>\n[^\n]*\n\n(.*)\n</untrusted_tool_result>"
)
# Its count rises with each repeat, which would make the results of a loop differ.
_LOOP_WARNING = re.compile(r"\n\n\[Tool loop [\w ]+: \w+; count=\d+; .*\]")
_NEVER_RAN = re.compile(
    r"BLOCKED|\[Tool execution (?:cancelled|skipped)|Tool '[^']*' does not exist|Command denied"
)


class _Record(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    cwd: Any = None
    role: Any = None
    content: str = ""
    tool_calls: Any = None
    tool_call_id: Any = None
    tool_name: Any = None
    observed: Any = None
    standing: str = ""
    sender: str = ""
    input_tokens: int = 0


_DECODER = msgspec.json.Decoder(_Record)


class HermesReader(Reader):
    # The operator's last prompt: a hash of its words, its key, and when it was first sent.
    prompt_hash: str = ""
    prompt_key: str = ""
    prompted_at: float = 0

    def read(self, line: bytes) -> Sequence[Turn]:
        record = decode(_DECODER, line)
        match record.type:
            case "message":
                return self._message(record)
            case "session":
                self.note_folder(record.cwd)
            case "undone":
                self._note_undone(record)
            case "usage":
                self.context_tokens = record.input_tokens or self.context_tokens
            case "error":
                self.state = "error"
            case "end":
                self.state = "idle"
        return NOTHING

    def _note_undone(self, record: _Record) -> None:
        """The same words count as new if they are typed again afterwards."""
        self.rewinds += 1
        self.prompt_hash = ""
        self.prompted_at = parse_time(record.timestamp) or 0

    def _message(self, record: _Record) -> Sequence[Turn]:
        # A row's id changes when Hermes writes the session anew, but its time does not.
        key = f"{record.timestamp}:{record.role}:{_hash(record.content)}"
        if record.role == "tool":
            return [_result(record, key)]
        if prompts.is_summary(record.content):
            self.context_tokens = None
            return [Turn(key, "automation", record.content, record.timestamp)]
        if record.role == "assistant":
            return self._reply(record, key)
        if record.role == "user":
            return [self._incoming(record, key)]
        if record.role == "system":
            return [Turn(key, "automation", record.content, record.timestamp)]
        if record.role != "session_meta":
            raise UnknownRecord(f"role {record.role}")
        return NOTHING

    def _reply(self, record: _Record, key: str) -> Sequence[Turn]:
        text = record.content.strip()
        calls = []
        if isinstance(record.tool_calls, list):
            calls = record.tool_calls
        if not calls and text in ("", EMPTY_REPLY):
            self.state = "error"
            return NOTHING
        self.state = "idle"
        if text.startswith(_INTERRUPTED):
            return [Turn(key, "automation", text, record.timestamp)]
        turns = []
        if text:
            turns.append(Turn(key, "agent", text, record.timestamp))
        for position, call in enumerate(calls):
            self.state = "working"
            turns.append(_call(call, f"{key}#{position}", record.timestamp))
        return turns

    def _incoming(self, record: _Record, key: str) -> Turn:
        words, wrapping = prompts.unwrap(record.content)
        if not record.observed and not prompts.begins_no_turn(record.content):
            self.state = "working"
        standing = self._standing(record)
        if standing == "automation" or not words:
            return Turn(key, "automation", record.content, record.timestamp)
        if standing in ("stranger", "shared"):
            return Turn(key, "stranger", record.content, record.timestamp)
        doubt = _DOUBTS.get(standing, "")
        turn = self.prompt(key, words, record.timestamp, doubt, wrapping)
        if turn.speaker == "operator":
            self._identify(turn)
        return turn

    def _standing(self, record: _Record) -> str:
        is_in_a_chat = record.standing in ("owner", "unconfirmed", "stranger")
        if not is_in_a_chat or not self.operator_ids:
            return record.standing
        if self.is_listed_operator(record.sender):
            return "owner"
        return "stranger"

    def _identify(self, turn: Turn) -> None:
        """`/retry` sends the last prompt again, and may delete its first row. Both get one key and one time."""
        sent_at = parse_time(turn.time) or 0
        words = _hash(turn.text)
        is_retry = (
            words == self.prompt_hash and sent_at - self.prompted_at < _RETRY_SECONDS
        )
        if not is_retry:
            self.prompt_key = f"{words} after {self.prompted_at}"
            self.prompt_hash = words
            self.prompted_at = sent_at
        turn.key = self.prompt_key
        turn.time = self.prompted_at


def _call(call: Any, key: str, time: Any) -> Turn:
    function = field(call, "function") or call
    name = field(function, "name")
    arguments = _parsed(field(function, "arguments"))
    # With many tools, Hermes hides most behind this wrapper.
    if name == "tool_call" and field(arguments, "name"):
        name = arguments["name"]
        arguments = _parsed(arguments.get("arguments"))
    text = json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
    call_id = str(field(call, "id") or "")
    return Turn(key, "agent", text, time, "call", call_id, str(name))


def _result(record: _Record, key: str) -> Turn:
    text = _LOOP_WARNING.sub("", record.content)
    if wrapped := _UNTRUSTED.match(text):
        text = wrapped[1]
    call_id = str(record.tool_call_id or "")
    act: Act = "ok"
    result = _parsed(text)
    if isinstance(result, dict):
        text, act = _outcome(result, text)
    elif _NEVER_RAN.match(text):
        act = "refused"
    elif text.startswith("Error executing tool"):
        act = "failed"
    tool = str(record.tool_name or "")
    return Turn(f"{key}#{call_id}", "tool", text, record.timestamp, act, call_id, tool)


def _outcome(result: dict[str, Any], written: str) -> tuple[str, Act]:
    error = str(result.get("error") or "")
    status = result.get("status")
    if status in ("blocked", "pending_approval") or _NEVER_RAN.match(error):
        return error or written, "refused"
    if error and not result.get("output"):
        return error, "failed"
    if "output" in result and "exit_code" in result:
        if result["exit_code"]:
            return f"Exit code {result['exit_code']}\n{result['output']}", "failed"
        return str(result["output"]), "ok"
    if error or result.get("success") is False:
        return written, "failed"
    return written, "ok"


def _parsed(value: Any) -> Any:
    """Hermes may add a warning after a result's JSON."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(value)[0]
    return value


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
