"""Claude Code's records. Most `user` records are not a person, and some prompts are not `user` records."""

import re
import time
from collections.abc import Sequence
from typing import Any

import msgspec

from governance.hosts.claude_code.queue import PromptQueue, Queued
from governance.hosts.reader import (
    MAX_TOKENS,
    NOTHING,
    SLASH_COMMAND,
    Reader,
    UnknownRecord,
    decode,
    field,
    text_of,
    token_sum,
)
from governance.hosts.timeline import ROOT, Timeline, returns_to_fork_point
from governance.hosts.turns import Act, Doubt, Turn, parse_time

_BOOKKEEPING = frozenset(
    "agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route "
    "api-request-shape atis-latch bridge-session call-started cost-state custom-title file-history-delta "
    "file-history-snapshot frame-link last-prompt mode permission-mode pr-link progress relocated result started "
    "summary tag tools-used worktree-state".split()
)
_HOST_TEXT = re.compile(
    r"\s*(?:<(?:command-\w+|bash-\w+|local-command-\w+|task-notification|bash-notification|agent-\w+"
    r"|cross-session-message|teammate-message)\b"
    r"|Caveat: The messages below|This session is being continued from a previous conversation"
    r"|Base directory for this skill:|\w+ hook feedback:|Unknown (?:skill|slash command):"
    r"|Continue from where you left off\.$|Warmup$)"
)
_REFUSAL = "The user doesn't want to "
_WORDS_WITH_REFUSAL = re.compile(
    r"(?:the user said|reason for the rejection):\s*(.+?)(?:\n\nNote: |\Z)", re.S
)
_QUEUE_SETTLES_SECONDS = 600
_MAX_PROMPTS_OF_A_FALSE_START = 3


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: msgspec.Raw = msgspec.Raw(b"")
    tool_use_id: str | None = None
    content: Any = None
    is_error: Any = None


class _Usage(msgspec.Struct, gc=False):
    input_tokens: int | None = 0
    cache_creation_input_tokens: int | None = 0
    cache_read_input_tokens: int | None = 0

    def in_context(self) -> int:
        total = (
            (self.input_tokens or 0)
            + (self.cache_creation_input_tokens or 0)
            + (self.cache_read_input_tokens or 0)
        )
        if 0 < total < MAX_TOKENS:
            return total
        return 0


class _Message(msgspec.Struct, gc=False):
    content: str | list[_Block] | None = None
    usage: _Usage | None = None
    stop_reason: Any = None


class _Attachment(msgspec.Struct, gc=False, rename="camel"):
    type: Any = None
    prompt: Any = None
    content: Any = None
    origin: Any = None
    command_mode: Any = None
    is_meta: Any = None


class _Record(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: Any = None
    uuid: str | None = None
    parent_uuid: Any = ""  # null for a record that begins a conversation
    timestamp: Any = None
    cwd: Any = None
    message: _Message | str | None = None
    attachment: _Attachment | None = None
    content: Any = None
    operation: Any = None
    command_uuid: Any = None
    origin: Any = None
    prompt_source: Any = None
    entrypoint: Any = None
    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    is_api_error_message: Any = None
    plan_content: Any = None
    tool_denial_kind: Any = None
    compact_metadata: Any = None


_DECODER = msgspec.json.Decoder(_Record)


class ClaudeCodeReader(Reader):
    queue: PromptQueue = msgspec.field(default_factory=PromptQueue)
    marks_origin: bool | None = None  # newer versions say where each prompt came from
    last_id: str = ""
    last_reply_id: str = ""
    fork_points: list[int] = []

    def place(
        self, record: dict[str, Any], turns: Sequence[Turn], timeline: Timeline
    ) -> None:
        """A rewind leaves no marker: the next prompt names an earlier record as its parent."""
        record_id = record.get("uuid")
        parent = record.get("parentUuid", "unknown") or record.get("logicalParentUuid")
        if record.get("isSidechain") and self.prompts_from != "automation":
            return
        if _is_caveat(record):
            return
        if _is_prompt(record, turns) and record_id not in timeline:
            if parent is None and _is_false_start(timeline):
                parent = ROOT
            if parent in timeline and parent != timeline.tip:
                if timeline.is_behind(str(parent)):
                    timeline.go_to(str(parent))
                else:  # a second terminal has gone on with its own branch
                    timeline.resume(str(parent))
        timeline.add(turns, record_id, parent)

    def read(self, line: bytes) -> Sequence[Turn]:
        try:
            # the common case, without the cost of one more call
            record = _DECODER.decode(line)
        except (ValueError, RecursionError):
            record = decode(_DECODER, line)
        kind = record.type
        before = self.last_id
        self.last_id = record.uuid or before
        if kind in _BOOKKEEPING:
            return NOTHING
        if kind == "assistant":
            self.last_reply_id = self.last_id
            return self._assistant(record)
        if kind == "user":
            return self._user(record, before)
        if kind == "attachment":
            return self._attachment(record)
        if kind == "queue-operation":
            return self._queue_operation(record)
        if kind != "system":
            raise UnknownRecord(kind or "no type")
        if record.subtype == "compact_boundary":
            self.context_tokens = (
                token_sum(record.compact_metadata, "postTokens") or None
            )
        elif record.subtype == "turn_duration" and self.state == "working":
            self.state = "idle"
        return NOTHING

    def at_end(self) -> Sequence[Turn]:
        # A newer version will write a record that names the sender, so that is worth waiting for.
        newest = max(
            (parse_time(entry.time) or 0 for entry in self.queue.waiting), default=0
        )
        if self.marks_origin is False or time.time() - newest > _QUEUE_SETTLES_SECONDS:
            return self._from_queue(self.queue.take_all())
        return NOTHING

    def _assistant(self, record: _Record) -> Sequence[Turn]:
        message = _message(record)
        if record.is_api_error_message:
            self.state = "error"
            return NOTHING
        if message.usage and (
            not record.is_sidechain or self.prompts_from == "automation"
        ):
            self.context_tokens = message.usage.in_context() or self.context_tokens
        turns: list[Turn] = []
        for block in _blocks(message):
            key = _part_key(record.uuid, len(turns))
            if block.type == "tool_use":
                arguments = str(block.input, "utf-8", "replace")
                turns.append(
                    Turn(
                        key,
                        "agent",
                        arguments,
                        record.timestamp,
                        "call",
                        block.id or "",
                        block.name or "",
                    )
                )
            elif block.text:
                turns.append(Turn(key, "agent", block.text, record.timestamp))
        # Older versions leave stop_reason empty, and then a reply that ends in text is the turn's end.
        goes_on = (
            message.stop_reason == "tool_use" or not turns or turns[-1].act == "call"
        )
        if goes_on and message.stop_reason != "end_turn":
            self.state = "working"
        else:
            self.state = "idle"
        return turns

    def _user(self, record: _Record, before: str) -> Sequence[Turn]:
        blocks = _blocks(_message(record))
        key = record.uuid or ""
        if len(blocks) == 1 and blocks[0].type == "tool_result":  # nearly all of them
            return self._result(record, blocks[0])
        turns = []
        for block in blocks:
            if block.type == "tool_result":
                turns += self._result(record, block)
        text = "\n".join(block.text for block in blocks if block.text)
        if not blocks or (turns and not text):
            return turns
        self.note_folder(record.cwd)
        self._note_rewind(record, before)
        if text.startswith("[Request interrupted by user"):
            self.state = "idle"
            return [
                *turns,
                Turn(key, "automation", text, record.timestamp, "interrupt"),
            ]
        origin = field(record.origin, "kind")
        if text.lstrip().startswith("<channel") or origin == "channel":
            self.queue.is_repeat(text)
            return [*turns, Turn(key, "stranger", text, record.timestamp)]
        if self.queue.is_repeat(text):
            return turns
        if _is_from_host(record, text) or (turns and origin != "human"):
            return [*turns, Turn(key, "automation", text, record.timestamp)]
        self.marks_origin = bool(origin or record.prompt_source)
        self.queue.counted.clear()
        scripted = record.prompt_source == "sdk" or str(record.entrypoint).startswith(
            "sdk"
        )
        doubt: Doubt = ""
        if scripted and origin != "human":
            doubt = "headless"
        text = re.sub(r"</?user-memory-input>", "", text)
        return [*turns, self.prompt(key, text, record.timestamp, doubt)]

    def _note_rewind(self, record: _Record, before: str) -> None:
        parent = record.parent_uuid
        is_young = 0 < len(self.fork_points) <= 2 * _MAX_PROMPTS_OF_A_FALSE_START
        starts_again = parent is None and is_young
        if (
            returns_to_fork_point(
                self.fork_points, parent, before or self.last_id, self.last_reply_id
            )
            or starts_again
        ):
            self.rewinds += 1

    def _result(self, record: _Record, block: _Block) -> list[Turn]:
        self.state = "working"
        text = text_of(block.content)
        call_id = block.tool_use_id or ""
        key = _part_key(record.uuid, call_id)
        if not block.is_error:
            return [Turn(key, "tool", text, record.timestamp, "ok", call_id)]
        if not text.startswith(_REFUSAL):
            act: Act = "refused" if record.tool_denial_kind else "failed"
            return [Turn(key, "tool", text, record.timestamp, act, call_id)]
        turns = [Turn(key, "tool", text, record.timestamp, "refused", call_id)]
        # What the operator types when refusing a call exists only inside the call's result.
        if said := _WORDS_WITH_REFUSAL.search(text):
            turns[0].text = text[: said.start()]
            turns.append(
                self.prompt(
                    _part_key(key, "said"), said[1], record.timestamp, "relayed"
                )
            )
        return turns

    def _attachment(self, record: _Record) -> Sequence[Turn]:
        attachment = record.attachment or _Attachment()
        key = record.uuid or ""
        if attachment.type == "hook_additional_context":
            return [
                Turn(key, "automation", text_of(attachment.content), record.timestamp)
            ]
        if attachment.type != "queued_command":
            return NOTHING
        text = text_of(attachment.prompt)
        origin = field(attachment.origin, "kind")
        if self.queue.is_repeat(text):
            return NOTHING
        if text.lstrip().startswith("<channel") or origin == "channel":
            return [Turn(key, "stranger", text, record.timestamp)]
        typed = origin in (None, "human") and attachment.command_mode in (
            None,
            "prompt",
        )
        if (
            not typed
            or attachment.is_meta
            or record.is_sidechain
            or not _could_be_typed(text)
        ):
            return [Turn(key, "automation", text, record.timestamp)]
        if origin is None and str(record.entrypoint).startswith("sdk"):
            return [self.prompt(key, text, record.timestamp, "headless")]
        return [self.prompt(key, text, record.timestamp)]

    def _queue_operation(self, record: _Record) -> Sequence[Turn]:
        text = text_of(record.content)
        if record.operation == "enqueue":
            if not _could_be_typed(text):
                text = ""
            self.queue.enqueue(text, record.timestamp)
        elif record.operation == "dequeue":
            self.queue.dequeue()
        elif record.operation == "popAll":  # taken back into the editor
            self.queue.waiting.clear()
        elif record.operation == "remove" and record.command_uuid:
            # an attachment with its origin follows
            self.queue.is_repeat(text)
        elif record.operation == "remove":
            return self._from_queue(self.queue.take(text or None))
        return NOTHING

    def _from_queue(self, entries: list[Queued]) -> list[Turn]:
        # The queue does not say who wrote an entry; a scheduled prompt looks the same.
        state = self.state
        turns = [
            self.prompt("", entry.text, entry.time, "relayed") for entry in entries
        ]
        self.state = state
        return turns


def _is_prompt(record: dict[str, Any], turns: Sequence[Turn]) -> bool:
    if record.get("type") != "user" or record.get("isMeta") or not turns:
        return False
    is_command = turns[0].text.lstrip().startswith(("<command-", "<bash-input"))
    return turns[0].speaker == "operator" or is_command


def _is_caveat(record: dict[str, Any]) -> bool:
    """Older versions write this note once, and name it as the parent of every later local command."""
    text = text_of(field(record, "message", "content"))
    return bool(record.get("isMeta")) and text.startswith("Caveat:")


def _is_false_start(timeline: Timeline) -> bool:
    """Whether a prompt without a parent is an edit of the first. In a long session it is likelier a broken chain."""
    left = timeline.turns_left_by(ROOT)
    prompts = sum(turn.speaker == "operator" for turn in left)
    return timeline.has_links and prompts <= _MAX_PROMPTS_OF_A_FALSE_START


def _message(record: _Record) -> _Message:
    if not isinstance(record.message, _Message):
        raise UnknownRecord(f"{record.type} without a message")
    return record.message


def _blocks(message: _Message) -> list[_Block]:
    if isinstance(message.content, str):
        return [_Block("text", message.content)]
    return message.content or []


def _part_key(record_key: str | None, part: int | str) -> str:
    """The key of one of the turns in a record. Empty if the record has none."""
    if not record_key:
        return ""
    return f"{record_key}#{part}"


def _is_from_host(record: _Record, text: str) -> bool:
    return bool(
        record.is_sidechain
        or record.is_meta
        or record.is_compact_summary
        or record.plan_content  # the agent's own plan, handed to a fresh context
        or record.prompt_source == "system"
        or field(record.origin, "kind") not in (None, "human")
        or _HOST_TEXT.match(text)
    )


def _could_be_typed(text: str) -> bool:
    return not (
        text.lstrip().startswith(("<", '{"', "!"))
        or SLASH_COMMAND.match(text)
        or _HOST_TEXT.match(text)
    )
