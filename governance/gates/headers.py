"""Finds header values that a mail program would read differently from how the card shows them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header, make_header
from pathlib import Path
from typing import Any

from governance.errors import BadRequest
from governance.gates.payloads import DRAFT, Payload

# RFC 2047. It is looser than the standard, as mail programs are.
_ENCODED_WORD = re.compile(r"=\?[^?]*\?[bBqQ]\?[^?]*(?:\?=)?")
_LINE_BREAK = re.compile(r"[\0\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
_HEADER_KEY = re.compile(
    r"(?i)(?:to|b?cc|from|sender|reply_?to|recipients?)_?(?:recipients|address(?:es)?|emails?|name)?"
    r"|subject|file_?name|headers"
)


def refuse_encoded_words(payload: Payload) -> None:
    """Whoever builds the mail would decode them, be it our sender, a webhook or the agent's own tool."""
    for name, value in _header_values(payload):
        if _ENCODED_WORD.search(value):
            raise BadRequest(
                f"{name}: holds an encoded word (=?…?=), which would arrive as other text than the operator sees. "
                "Write it as plain text."
            )


def refuse_ambiguous(payload: Payload) -> None:
    """A sender may build a mail from these values, where a line break would start another header."""
    refuse_encoded_words(payload)
    for name, value in _header_values(payload):
        if _LINE_BREAK.search(value):
            raise BadRequest(f"{name}: should be one line.")


def decoded_words(text: str) -> list[str]:
    """What a mail program shows for each encoded word in the text."""
    decoded = []
    for word in _ENCODED_WORD.findall(text):
        with suppress(ValueError, LookupError, MessageError):
            decoded.append(str(make_header(decode_header(word))))
    return decoded


def _header_values(payload: Payload) -> Iterator[tuple[str, str]]:
    # A command may carry a whole mail, which has to encode its headers. Its card shows them decoded.
    if payload.kind != DRAFT or payload.command or payload.is_strict_call:
        return
    yield from _values_under_header_keys(payload.input, None)
    yield "to", payload.party
    yield "subject", payload.subject
    for attachment in payload.attachments:
        yield "attachments", Path(attachment.path).name


def _values_under_header_keys(
    value: Any, header: str | None
) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and header:
        yield header, value
    elif isinstance(value, list):
        for item in value:
            yield from _values_under_header_keys(item, header)
    elif isinstance(value, dict):
        for key, item in value.items():
            if _HEADER_KEY.fullmatch(key):
                yield from _values_under_header_keys(item, key)
            else:
                yield from _values_under_header_keys(item, header)
