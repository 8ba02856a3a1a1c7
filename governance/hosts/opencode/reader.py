"""OpenCode's sessions, as the records that records.py makes of its database."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from governance.hosts.opencode import prompts
from governance.hosts.reader import NOTHING, Reader, UnknownRecord, decode
from governance.hosts.turns import Act, Doubt, Turn

ABORTED = "MessageAbortedError"
# OpenCode stores a command that its user ran with `!` as a call of the agent's, after this text.
_USERS_COMMAND = "The following tool was executed by the user"
_FEEDBACK = re.compile(
    r"(?s)(The user rejected permission .{0,60}?) with the following feedback: (.+)"
)
# `opencode run` puts quotes around an argument with a space in it, and appends its standard input.
_QUOTED_ARGUMENT = re.compile(r'(?s)"((?:\\"|[^"])*+)"(?:\n(.*))?')


class _Record(msgspec.Struct, gc=False):
    type: str
    id: str = ""
    timestamp: Any = None
    text: str = ""
    message: str = ""
    headless: Any = None
    directory: str = ""
    kind: str = ""
    call: str = ""
    tool: str = ""
    input: Any = None
    act: Act = "ok"
    overflow: bool = False
    context: int = 0
    is_summary: bool = False
    ends_turn: bool = False
    error: dict[str, str] | None = None


_DECODER = msgspec.json.Decoder(_Record)


class OpenCodeReader(Reader):
    began_headless: bool = False
    in_users_command: bool = False
    # After an overflow, OpenCode compacts and then stores the last prompt again.
    expects_replay: bool = False
    last_prompt_id: str = ""
    last_prompt_digests: list[str] = []

    def read(self, line: bytes) -> Sequence[Turn]:
        record = decode(_DECODER, line)
        match record.type:
            case "session":
                self.note_folder(record.directory)
                self.began_headless = bool(record.headless)
            case "rewind":
                self.rewinds += 1
            case "prompt":
                return [self._prompt(record)]
            case "injected":
                self.in_users_command = record.text == _USERS_COMMAND
                return [Turn(record.id, "automation", record.text, record.timestamp)]
            case "compaction":
                self.context_tokens = None
                self.expects_replay = record.overflow
            case "no_reply":
                self.state = "error"
            case "start" | "reasoning":
                self.state = "working"
            case "text" if record.text.strip():
                return [Turn(record.id, "agent", record.text, record.timestamp)]
            case "call":
                return [self._call(record)]
            case "result":
                return self._result(record)
            case "end":
                return self._end(record)
            case "unknown":
                raise UnknownRecord(record.kind)
        return NOTHING

    def _prompt(self, record: _Record) -> Turn:
        self.in_users_command = False
        digest = hashlib.blake2b(record.text.encode(), digest_size=6).hexdigest()
        if self.expects_replay and digest in self.last_prompt_digests:
            return Turn(record.id, "automation", record.text, record.timestamp)
        if record.message != self.last_prompt_id:
            self.last_prompt_id = record.message
            self.last_prompt_digests = []
        self.last_prompt_digests.append(digest)

        text, wrapping = prompts.unwrap(record.text)
        # Our plugin notes how each prompt came. Without it, only the session's start and the quotes tell.
        is_headless = record.headless
        quoted = _QUOTED_ARGUMENT.fullmatch(text)
        if is_headless is None:
            is_headless = self.began_headless or bool(quoted)
        elif self.began_headless and quoted:
            # `run --attach` reaches the plugin in a terminal's process
            is_headless = True
        if is_headless and quoted:
            text = quoted[1].replace('\\"', '"')
            wrapping += quoted[2] or ""
        doubt: Doubt = "headless" if is_headless else ""
        return self.prompt(record.id, text, record.timestamp, doubt, wrapping)

    def _call(self, record: _Record) -> Turn:
        arguments = msgspec.json.encode(record.input or {}).decode()
        if self.in_users_command:
            return Turn(record.id, "automation", arguments, record.timestamp)
        return Turn(
            record.id,
            "agent",
            arguments,
            record.timestamp,
            "call",
            record.call,
            record.tool,
        )

    def _result(self, record: _Record) -> list[Turn]:
        time = record.timestamp
        if self.in_users_command:
            return [Turn(record.id, "automation", record.text, time)]
        result = Turn(record.id, "tool", record.text, time, record.act, record.call)
        feedback = _FEEDBACK.fullmatch(record.text)
        if record.act != "refused" or not feedback:
            return [result]
        # What the operator types when refusing a call exists only inside the call's result.
        result.text = feedback[1]
        return [result, self.prompt(f"{record.id}:said", feedback[2], time, "relayed")]

    def _end(self, record: _Record) -> Sequence[Turn]:
        if not record.is_summary:
            self.context_tokens = record.context or self.context_tokens
            self.expects_replay = False
        if record.error and record.error["name"] == ABORTED:
            self.state = "idle"
            text = "The turn was interrupted."
            return [Turn(record.id, "automation", text, record.timestamp, "interrupt")]
        if record.error:
            self.state = "error"
        elif record.ends_turn or self.in_users_command:
            self.state = "idle"
        self.in_users_command = False
        return NOTHING
