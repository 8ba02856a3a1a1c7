"""OpenClaw's events, which are the same in both of its stores."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from governance.hosts.openclaw.prompts import Unwrapped, unwrap
from governance.hosts.reader import (
    NOTHING,
    Reader,
    UnknownRecord,
    decode,
    field,
    text_of,
    token_sum,
)
from governance.hosts.timeline import ROOT, Timeline, returns_to_fork_point
from governance.hosts.turns import Act, Doubt, Speaker, Turn

_BOOKKEEPING = frozenset(
    {"custom", "model_change", "thinking_level_change", "label", "session_info", "leaf"}
)
COPIES_OF_REPLIES = ("delivery-mirror", "gateway-injected")
_ERROR_IN_TEXT = re.compile(r'\s*\{\s*"status":\s*"error"')


class _Message(msgspec.Struct, gc=False, rename="camel"):
    role: Any = None
    content: Any = None
    timestamp: Any = None
    model: Any = None
    usage: Any = None
    stop_reason: Any = None
    provenance: Any = None
    tool_call_id: Any = None
    tool_name: Any = None
    details: Any = None
    is_error: Any = None
    marks: Any = msgspec.field(default=None, name="__openclaw")


class _Event(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    id: Any = None
    parent_id: Any = None
    timestamp: Any = None
    version: Any = None
    cwd: Any = None
    message: _Message | None = None
    summary: Any = None
    content: Any = None
    custom_type: Any = None
    tokens_after: Any = None


_DECODER = msgspec.json.Decoder(_Event)


class OpenClawReader(Reader):
    # from format 4 on, an owner's message without a sender is the command line's
    names_senders: bool = False
    last_id: str = ""
    fork_points: list[int] = []

    def place(
        self, record: dict[str, Any], turns: Sequence[Turn], timeline: Timeline
    ) -> None:
        """A `leaf` event moves the session to another event. Without one, a prompt names an earlier parent."""
        event_id = record.get("id")
        parent = record.get("parentId")
        kind = record.get("type")
        tip = timeline.tip
        if kind == "leaf":
            parent = record.get("targetId", tip) or ROOT
        is_prompt = field(record, "message", "role") == "user"
        is_aside = record.get("appendMode") == "side" and kind != "leaf"
        may_move = kind in ("leaf", "branch_summary") or is_prompt
        if may_move and not is_aside and parent in timeline and parent != tip:
            left = timeline.turns_left_by(str(parent))
            # The host itself steps back over a prompt that got no answer, and sends it again with the next.
            if any(turn.speaker == "agent" for turn in left):
                timeline.go_to(str(parent))
            else:
                timeline.resume(str(parent))
        timeline.add(turns, event_id, parent)
        if is_aside:
            timeline.tip = tip

    def read(self, line: bytes) -> Sequence[Turn]:
        event = decode(_DECODER, line)
        key = ""
        before = self.last_id
        if event.id:
            key = f"{event.id}@{event.timestamp}"
            self.last_id = str(event.id)
        if event.type == "message" and event.message:
            if event.message.role == "user" and returns_to_fork_point(
                self.fork_points, event.parent_id, before
            ):
                self.rewinds += 1
            return self._message(event.message, key, event.timestamp)
        if event.type in ("leaf", "branch_summary"):
            self.rewinds += 1
        if event.type in ("compaction", "branch_summary", "reset"):
            self.context_tokens = (
                token_sum({"after": event.tokens_after}, "after") or None
            )
            if event.summary:
                return [
                    Turn(key, "automation", text_of(event.summary), event.timestamp)
                ]
        elif event.type == "custom_message":
            if event.custom_type == "run-failed-before-reply":
                self.state = "error"
        elif event.type == "session":
            self.note_folder(event.cwd)
            self.names_senders = isinstance(event.version, int) and event.version >= 4
        elif event.type not in _BOOKKEEPING:
            raise UnknownRecord(event.type or "no type")
        return NOTHING

    def _message(self, message: _Message, key: str, time: Any) -> Sequence[Turn]:
        if message.role == "assistant":
            return self._reply(message, key, time)
        if message.role == "user":
            return [self._incoming(message, key, time)]
        if message.role == "toolResult":
            text = text_of(message.content)
            call_id = str(message.tool_call_id or "")
            return [
                Turn(
                    key,
                    "tool",
                    text,
                    time,
                    _outcome(message, text),
                    call_id,
                    str(message.tool_name or ""),
                )
            ]
        if message.role == "system":
            return [Turn(key, "automation", text_of(message.content), time)]
        if message.role not in ("custom", "bashExecution"):
            raise UnknownRecord(f"role {message.role}")
        return NOTHING

    def _reply(self, message: _Message, key: str, time: Any) -> Sequence[Turn]:
        if message.model in COPIES_OF_REPLIES:
            return NOTHING
        self.context_tokens = (
            token_sum(message.usage, "totalTokens") or self.context_tokens
        )
        self.state = "error" if message.stop_reason == "error" else "idle"
        turns = []
        if text := text_of(message.content):
            turns.append(Turn(key, "agent", text, time))
        if isinstance(message.content, list):
            for block in message.content:
                if field(block, "type") == "toolCall":
                    self.state = "working"
                    turns.append(_call(block, key, time))
        return turns

    def _incoming(self, message: _Message, key: str, time: Any) -> Turn:
        written = text_of(message.content)
        if message.timestamp:
            # A retry writes the message again under a new id, with the time at which it was first sent.
            key = f"{message.timestamp}:{written[:500]}"
            time = message.timestamp
        has_sender = bool(
            field(message.marks, "senderId") or field(message.marks, "transport")
        )
        prompt = unwrap(
            written,
            from_owner=has_sender and field(message.marks, "senderIsOwner") is True,
        )
        speaker = self._speaker(message, prompt)
        if speaker != "operator":
            self.state = "working"
            return Turn(key, speaker, written, time)
        turn = self.prompt(
            key, prompt.text, time, self._doubt(message, prompt), prompt.wrapping
        )
        if turn.speaker == "stranger":  # the owner, speaking in a group
            turn.speaker = "operator"
        return turn

    def _speaker(self, message: _Message, prompt: Unwrapped) -> Speaker:
        provenance = field(message.provenance, "kind")
        is_owner = field(message.marks, "senderIsOwner")
        if (
            provenance not in (None, "external_user")
            or prompt.from_host
            or self.prompts_from == "automation"
        ):
            return "automation"
        if "<<<EXTERNAL_UNTRUSTED_CONTENT" in prompt.text:
            return "stranger"
        if is_owner is True or self._is_listed(message, prompt):
            return "operator"
        names_others = bool(
            self.operator_ids
            and prompt.sender_id
            and prompt.sender_id.strip("+").isdigit()
        )
        if is_owner is False or prompt.in_group or names_others:
            return "stranger"
        return self.prompts_from

    def _doubt(self, message: _Message, prompt: Unwrapped) -> Doubt:
        if prompt.forwarded:
            return "forwarded"
        if (
            field(message.marks, "senderId")
            or field(message.marks, "transport")
            or self._is_listed(message, prompt)
        ):
            return ""
        if field(message.marks, "senderIsOwner"):
            if self.names_senders and not prompt.from_chat:
                return "headless"
            return ""
        if prompt.from_chat:
            return "unconfirmed"
        return "headless"

    def _is_listed(self, message: _Message, prompt: Unwrapped) -> bool:
        sender = prompt.sender_id
        # where the host names the sender itself, an id in the text is only what somebody typed
        if message.marks:
            sender = field(message.marks, "senderId")
        return sender is not None and self.is_listed_operator(str(sender))


def _call(block: dict[str, Any], message_key: str, time: Any) -> Turn:
    name = block.get("name")
    arguments: Any = block.get("arguments")
    call_id = str(block.get("id") or "")
    # most tools hide behind this wrapper
    if name == "tool_call" and field(arguments, "id"):
        name = arguments["id"]
        arguments = arguments.get("args")
    key = ""
    if message_key:
        key = f"{message_key}#{call_id}"
    return Turn(
        key,
        "agent",
        msgspec.json.encode(arguments).decode(),
        time,
        "call",
        call_id,
        str(name),
    )


def _outcome(message: _Message, text: str) -> Act:
    status = field(message.details, "status")
    exit_code = field(message.details, "exitCode")
    if status == "blocked":
        return "refused"
    # isError is false for a failing command in some versions.
    failed = (
        message.is_error
        or exit_code
        or status in ("error", "failed")
        or _ERROR_IN_TEXT.match(text)
    )
    return "failed" if failed else "ok"
