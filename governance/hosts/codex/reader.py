"""Codex rollouts. Most things are written twice, as a response item and as an event; one of them counts."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from governance.hosts.codex import forks
from governance.hosts.codex.forks import ParentCopy
from governance.hosts.protocol import Source
from governance.hosts.reader import (
    NOTHING,
    Reader,
    UnknownRecord,
    decode,
    field,
    record_in,
    text_of,
    token_sum,
)
from governance.hosts.timeline import Timeline
from governance.hosts.turns import Act, Turn

_BOOKKEEPING = frozenset(
    {
        "turn_context",
        "world_state",
        "token_usage_record",
        "inter_agent_communication_metadata",
    }
)
_ROLLBACK = "thread_rolled_back"
_SILENT_ITEMS = frozenset(
    {"reasoning", "ghost_snapshot", "compaction", "compaction_summary"}
)
_HOST_TEXT = re.compile(
    r"\s*(?:<(?:\w+_\w+|skill|INSTRUCTIONS)\b|# AGENTS\.md instructions|Automation: .*\nAutomation ID:"
    r"|Another language model started)"
)
_IDE_REQUEST = re.compile(r"(?s)(\s*# .*?)## My request(?: for Codex)?:\s*(.*)")
_REFUSED = re.compile(
    r"(?i).{0,40}(?:blocked by \w+ hook|rejected by (?:the )?user|aborted by user)"
)
_EXIT_CODE = re.compile(
    r'(?m)(?:^Process exited with code |^Exit code: |"exit_code": ?)(-?\d+)'
)
_FAILED = re.compile(
    r"(?i)(?:apply_patch verification failed|failed\b|error\b|execution error|tool call error)"
)


class _Payload(msgspec.Struct, gc=False):
    type: Any = None
    id: Any = None
    role: Any = None
    content: Any = None
    name: Any = None
    namespace: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    call_id: Any = None
    message: Any = None
    kind: Any = None
    item: Any = None
    info: Any = None
    error: Any = None
    cwd: Any = None
    source: Any = None
    originator: Any = None
    thread_source: Any = None
    forked_from_id: Any = None
    internal_chat_message_metadata_passthrough: Any = None


class _Record(_Payload):
    """The earliest rollouts have no envelope: the record is the item itself."""

    timestamp: Any = None
    payload: _Payload | None = None
    record_type: Any = None


_DECODER = msgspec.json.Decoder(_Record)
_WRAPPER_DECODER = msgspec.json.Decoder(dict[str, Any])


class CodexReader(Reader):
    started: bool = False
    headless: bool = False
    # the event's kind, and the prompt's length
    last_prompt: tuple[str, int] | None = None
    path: str = ""  # kept only until the header has been read
    parent_copy: ParentCopy | None = None

    def begin(self, source: Source) -> None:
        self.path = source.path
        if forks.follows_a_revert(source.path):
            self.rewinds += 1

    def place(
        self, record: dict[str, Any], turns: Sequence[Turn], timeline: Timeline
    ) -> None:
        if forks.prompt_in(record) is None:
            timeline.add(turns)
        else:
            timeline.add_prompt(turns)
        if field(record, "payload", "type") == _ROLLBACK and not self.is_in_copy:
            timeline.go_back(token_sum(record["payload"], "num_turns"))

    def read(self, line: bytes) -> Sequence[Turn]:
        record = decode(_DECODER, line)
        if self.parent_copy:
            self.is_in_copy = not self.parent_copy.ends_at(record_in(line))
            if self.is_in_copy:
                return NOTHING
            self.parent_copy = None
        payload = record.payload
        kind = str(record.type)
        if payload is None:
            if record.type is None and (record.record_type or record.id):
                return NOTHING
            return self._item(record, record.timestamp, has_events=False)
        if kind == "event_msg":
            return self._event(payload, record.timestamp)
        if kind == "response_item":
            return self._item(payload, record.timestamp, has_events=True)
        if kind == "compacted":
            self.context_tokens = None
            return [Turn("", "automation", text_of(payload.message), record.timestamp)]
        if kind == "session_meta":
            self._start(payload, line)
        elif kind not in _BOOKKEEPING:
            raise UnknownRecord(kind)
        return NOTHING

    def _start(self, meta: _Payload, line: bytes) -> None:
        if self.started:  # a fork repeats its parent's header
            return
        self.started = True
        if meta.forked_from_id and self.path:
            self.parent_copy = ParentCopy.of(record_in(line), self.path)
        self.path = ""
        self.note_folder(meta.cwd)
        self.headless = (
            meta.source in ("exec", "mcp") or meta.originator == "codex_exec"
        )
        if meta.thread_source not in (None, "user") or field(meta.source, "subagent"):
            self.prompts_from = "automation"

    def _event(self, event: _Payload, time: Any) -> Sequence[Turn]:
        if (
            event.type == "item_completed"
            and field(event.item, "type") == "UserMessage"
        ):
            return self._typed("item", text_of(field(event.item, "content")), time)
        if event.type == "user_message" and event.kind in (None, "plain"):
            return self._typed("message", text_of(event.message), time)
        if event.type == "token_count":
            tokens = token_sum(field(event.info, "last_token_usage"), "input_tokens")
            self.context_tokens = tokens or self.context_tokens
        elif event.type == "task_started":
            self.state = "working"
        elif event.type == "task_complete":
            self.state = "error" if event.error else "idle"
        elif event.type == _ROLLBACK:
            self.rewinds += 1
            self.last_prompt = None
        elif event.type == "turn_aborted":
            self.state = "idle"
            return [
                Turn("", "automation", "The turn was interrupted.", time, "interrupt")
            ]
        return NOTHING

    def _typed(self, carrier: str, text: str, time: Any) -> Sequence[Turn]:
        before = self.last_prompt
        self.last_prompt = (carrier, len(text))
        # some versions write both events
        if before and before[0] != carrier and before[1] == len(text):
            self.last_prompt = None
            return NOTHING
        if _HOST_TEXT.match(text):
            return [Turn("", "automation", text, time)]
        wrapping = ""
        if request := _IDE_REQUEST.match(text):
            wrapping, text = request.groups()
        if self.headless:
            return [self.prompt("", text, time, "headless", wrapping)]
        return [self.prompt("", text, time, wrapping=wrapping)]

    def _item(self, item: _Payload, time: Any, *, has_events: bool) -> Sequence[Turn]:
        kind = str(item.type)
        call_id = str(item.call_id or "")
        if kind == "message":
            return self._message(item, time, has_events=has_events)
        if kind == "agent_message":  # between a sub-agent and its parent
            return [Turn("", "automation", text_of(item.content), time)]
        if kind.endswith("_call"):
            name = "__".join(
                str(part) for part in (item.namespace, item.name or kind) if part
            )
            arguments = item.arguments or item.input or item.action or ""
            if not isinstance(arguments, str):
                arguments = msgspec.json.encode(arguments).decode()
            return [Turn("", "agent", arguments, time, "call", call_id, name)]
        if kind.endswith("_output"):
            text = text_of(field(item.output, "content") or item.output)
            act = _outcome(text)
            if act != "ok":
                text = _unwrapped(text)
            return [Turn("", "tool", text, time, act, call_id)]
        if kind not in _SILENT_ITEMS:
            raise UnknownRecord(kind)
        return NOTHING

    def _message(
        self, item: _Payload, time: Any, *, has_events: bool
    ) -> Sequence[Turn]:
        text = text_of(item.content)
        if item.role == "assistant":
            self.last_prompt = None
            return [Turn("", "agent", text, time)]
        kinds = field(
            item.internal_chat_message_metadata_passthrough, "content_item_kinds"
        )
        if kinds:
            is_input = "user." in str(kinds)
        else:
            is_input = not _HOST_TEXT.match(text)
        if item.role != "user" or not is_input:
            return [Turn("", "automation", text, time)]
        if has_events:
            return NOTHING
        return self._typed("bare", text, time)


def _unwrapped(output: str) -> str:
    """Some versions write a command's output as JSON inside the string, beside its exit code."""
    if not output.startswith("{"):
        return output
    try:
        wrapper = decode(_WRAPPER_DECODER, output.encode(errors="replace"))
    except (ValueError, UnknownRecord):
        return output
    text = field(wrapper, "output")
    if isinstance(text, str) and text.strip() and field(wrapper, "metadata"):
        return text
    return output


def _outcome(output: str) -> Act:
    if _REFUSED.match(output):
        return "refused"
    if code := _EXIT_CODE.search(output[:300]) or _EXIT_CODE.search(output[-100:]):
        failed = code[1] != "0"
    else:
        failed = bool(_FAILED.match(output))
    return "failed" if failed else "ok"
