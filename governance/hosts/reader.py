"""What every host's reader shares: decoding a line, and deciding whose words a prompt is."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import msgspec

from governance.hosts.protocol import Source
from governance.hosts.timeline import Timeline
from governance.hosts.turns import Doubt, Speaker, Turn
from governance.text.own_output import HELPER_FOLDER, JOB_MARK, split_own_output

T = TypeVar("T")
SessionState = Literal["idle", "working", "error"]
NOTHING: Sequence[Turn] = ()
MAX_TOKENS = 100_000_000  # a count past this is damage, and would not fit the ledger
SLASH_COMMAND = re.compile(r"/[a-z][\w:@-]*(?:\s|$)")

_RECORD_DECODER = msgspec.json.Decoder(dict[str, Any])
_INJECTED_TAG = re.compile(
    r"<(system[-_]\w+|ide_\w+|[\w-]{1,60}-hook|hook_\w+|local-command-\w+|(?:task|subagent)[-_]notification"
    r"|teammate-message|environment_context|user_instructions|relevant[-_]memories|claude-mem-context"
    r"|recalled[-_]\w+|memory[-_]context|active_memory\w*|browser_instructions?)\b[^>]{0,500}+>"
)
_CLOSING_TAG = re.compile(r"</([\w-]+)>")
_SENTENCE_GOES_ON = re.compile(r"[.,:;?!)'\"]| [a-z]")
_SCHEDULED = re.compile(
    r"\[(?:cron|heartbeat|openclaw heartbeat)\b|<(?:scheduled-task|tick|heartbeat)\b"
    r"|Read HEARTBEAT\.md|HEARTBEAT(?:_OK)?\W*$",
    re.IGNORECASE,
)


class UnknownRecord(Exception):
    """A well-formed record of a kind that this reader does not know."""


class UnknownSpeaker(UnknownRecord):
    """A turn whose speaker has a name that the format does not allow."""


class Reader(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Turns one session's lines into turns. Its fields are what it remembers between reads."""

    # who writes this session's prompts unless a record says otherwise
    prompts_from: Speaker = "operator"
    headless_is_automation: bool = False
    operator_ids: tuple[str, ...] = ()
    context_tokens: int | None = None
    state: SessionState = "idle"
    is_own_job: bool = False
    # the last record was a fork's copy of its parent's, so it says nothing of this session's health
    is_in_copy: bool = False
    # How many records may have taken turns back. When it grows, the session is read again with `place`.
    rewinds: int = 0

    def begin(self, source: Source) -> None:
        """Called before the first line of a source."""

    def read(self, line: bytes) -> Sequence[Turn]:
        """Raises ValueError for a line that is no JSON, and UnknownRecord."""
        raise NotImplementedError

    def at_end(self) -> Sequence[Turn]:
        """Turns that only the end of the file settles."""
        return NOTHING

    def place(
        self, record: dict[str, Any], turns: Sequence[Turn], timeline: Timeline
    ) -> None:
        """Adds a record that was just read to the timeline, and goes back there if the record says so."""
        timeline.add(turns)

    def note_folder(self, cwd: Any) -> None:
        if isinstance(cwd, str) and cwd.endswith(HELPER_FOLDER):
            self.is_own_job = True

    def is_listed_operator(self, sender: str) -> bool:
        """An id may have its platform in front, and a Matrix id has a colon of its own."""
        return any(
            listed == sender or listed.endswith(f":{sender}")
            for listed in self.operator_ids
        )

    def prompt(
        self, key: str, text: str, time: Any, doubt: Doubt = "", wrapping: str = ""
    ) -> Turn:
        """A turn for text that the host presents as the operator's."""
        self.state = "working"
        if text.lstrip().startswith(JOB_MARK):
            self.is_own_job = True
        own, injected = split_own_output(text)
        if "<" in own:
            own, blocks = _split_injected(own)
            injected += blocks
        own = own.strip()
        injected += wrapping
        scripted = doubt == "headless" and self.headless_is_automation
        if (
            self.is_own_job
            or scripted
            or (injected and not own)
            or _SCHEDULED.match(own)
        ):
            return Turn(key, "automation", text, time, injected=wrapping)
        return Turn(key, self.prompts_from, own, time, doubt=doubt, injected=injected)


def _split_injected(text: str) -> tuple[str, str]:
    """The text without the blocks that a host or a hook put in, and those blocks."""
    last_closed = {tag[1]: tag.start() for tag in _CLOSING_TAG.finditer(text)}
    own = []
    blocks = []
    copied = 0
    for tag in _INJECTED_TAG.finditer(text):
        start, end = tag.span()
        is_quoted = text.endswith("`", 0, start) and text.startswith("`", end)
        if start < copied or is_quoted:
            continue
        if last_closed.get(tag[1], -1) >= end:
            closing = f"</{tag[1]}>"
            end = text.index(closing, end) + len(closing)
        elif not (
            text.endswith((" ", "(", '"', "'"), 0, start)
            or _SENTENCE_GOES_ON.match(text, end)
        ):
            end = len(text)  # a block that was cut short
        else:
            continue  # a tag that is only mentioned
        own.append(text[copied:start])
        blocks.append(text[start:end])
        copied = end
    return "\n".join([*own, text[copied:]]), "\n".join(blocks)


def decode(decoder: msgspec.json.Decoder[T], line: bytes) -> T:
    try:
        try:
            return decoder.decode(line)
        except msgspec.ValidationError:
            raise
        except ValueError:
            # Hosts cut output in mid-emoji and write NaN, which only the lenient parser takes.
            text = line.decode("utf-8-sig", "replace").strip("\0")
            loose = json.loads(text, parse_constant=lambda _: None, strict=False)
            return decoder.decode(
                json.dumps(loose, ensure_ascii=False).encode(errors="replace")
            )
    except msgspec.ValidationError as error:
        raise UnknownRecord("unexpected shape") from error
    except RecursionError as error:
        raise ValueError("nested too deeply") from error


def record_in(line: bytes | None) -> dict[str, Any]:
    """Empty for a line that is no JSON object."""
    try:
        return decode(_RECORD_DECODER, line or b"{}")
    except (ValueError, UnknownRecord):
        return {}


def text_of(content: Any) -> str:
    """The text of a string, or of a list of content blocks."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    texts = []
    for block in content:
        text = block
        if isinstance(block, dict):
            text = block.get("text")
        if isinstance(text, str):
            texts.append(text)
    return "\n".join(texts)


def field(value: Any, *keys: str) -> Any:
    """value[key][key]…, or None where the record has another shape."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def token_sum(usage: Any, *keys: str) -> int:
    if not isinstance(usage, dict):
        return 0
    total = 0
    for key in keys:
        count = usage.get(key)
        if isinstance(count, int) and 0 < count < MAX_TOKENS:
            total += count
    return total
