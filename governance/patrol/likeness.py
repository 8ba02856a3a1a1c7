"""Takes out of a call or a result what differs each time and means nothing, so that a repeat can be recognised."""

import json
import re
from functools import lru_cache
from typing import Any

from governance.hook import matching

_POLLING_TOOL = re.compile(
    r"(?i)(?:^|_)(?:wait|sleep|poll|process$|write_stdin)|Bash_?Output|Task_?Output|AgentOutput|Monitor"
)
_CLOCKS = re.compile(
    r"(?m)^(?:Chunk ID|Wall time):.*$|\d\d:\d\d:\d\d(?:[.,]\d+)?"
    r"|\b(?:[Ee]lapsed|[Dd]uration|[Rr]un_?[Tt]ime|[Uu]ptime|[Ll]atency|[Tt]ook|[Ww]aited|running for)"
    r"\w*[\\\"':= ]+\d[\d.:hms ]*"
    r"|\bin \d+(?:\.\d+s| ?ms)\b"
)
# These name one attempt, and never the thing that a call acts on.
_ATTEMPT_NAME = r"idempoten\w*(?:-key)?|nonce|dedupe?\w*|(?:trace|correlation|txn|client[-_]?m\w+)[-_]?id"
_VALUE = r"""[\\"']*(?: ?[:=#]+ ?| (?=[\w-]*\d))[\\"']*[\w.:@+/=<>-]+"""
_ATTEMPT_ID = re.compile(rf"(?i)(?:{_ATTEMPT_NAME}){_VALUE}")
_ENVELOPE_ID = re.compile(
    rf"(?i)(?:{_ATTEMPT_NAME}|request[-_]?id|timestamp|UNTRUSTED_CONTENT id){_VALUE}"
)
_ID_NAME = (
    r"(?:(?<![A-Za-z])(?i:[gpsu]?u?ids?|ts|ref|reference|receipt|seq|token|key|etag|hash|confirmation)"
    r"|(?<=[a-z])(?:I[Dd]s?|Ts|Ref|Key|Token|At)|_at)"
)
_NAMED_ID = re.compile(rf"{_ID_NAME}{_VALUE}|#\d+")
_TOKEN = re.compile(r"(?a)[\w-]{6,}")
_LETTERS_AND_DIGITS_MIXED = re.compile(r"[A-Za-z]\d+[A-Za-z]|\d[A-Za-z]+\d|\d{10}")
_QUANTITY = re.compile(r"(?:\d+[dhms])+")
_NUMBER = re.compile(r"\d+")
# Each run of such a call takes another item, whose id may be all that it prints.
_TAKES_NEXT = re.compile(r"(?i)(?<![a-z])(?:next|pop|dequeue|claim)(?![a-z])")

_SENDING_WORDS = frozenset(
    "message send reply post notify publish comment create submit".split()
)
_BODY_KEYS = frozenset("message text body content caption comment title".split())
_ADDRESS_WORDS = frozenset(
    "to target targets recipient recipients chat channel room email phone".split()
)
# An argument with one of these words says whom or what a message is about.
_SUBJECT_WORDS = _ADDRESS_WORDS | frozenset(
    "account attachment bcc card cc contact conversation customer doc document event file group image invoice "
    "issue item lead media member number order page parent path project record session subject task team "
    "template thread ticket topic url user".split()
)
_ATTEMPT_WORDS = frozenset("request client attempt timestamp".split())
_ID_WORDS = frozenset("id uuid guid key ref reference token seq ts tag".split())
_READING_ACTIONS = re.compile(r"read|list|search|fetch|get|history")
_MAX_PARSED_CHARS = 20_000
_MAX_RESULT_CHARS = 20_000
_MAX_RECEIPT_CHARS = 2000  # a longer result is content, and its ids are a part of that


@lru_cache(maxsize=512)
def is_polling(tool: str) -> bool:
    return bool(_POLLING_TOOL.search(tool))


@lru_cache(maxsize=512)
def may_send(tool: str) -> bool:
    words = set(matching.name_words(tool.rpartition("__")[2]))
    is_reading = any(_READING_ACTIONS.fullmatch(word) for word in words)
    return not is_reading and not words.isdisjoint(_SENDING_WORDS)


def of_call(tool: str, written: str) -> tuple[str, bool]:
    """The call without the ids of this attempt, and whether it sends a text, whose receipt then says nothing new."""
    arguments = _parsed(written)
    if not isinstance(arguments, dict):
        return _ATTEMPT_ID.sub("", written), False
    if "command" in arguments:
        arguments.pop("description", None)  # the model words it anew each time
    sends = may_send(tool) and _has_text_to_send(arguments)
    if sends:
        arguments = _without_own_ids(arguments)
    return _ATTEMPT_ID.sub("", json.dumps(arguments, sort_keys=True)), sends


def takes_next_item(tool: str, written: str) -> bool:
    return bool(_TAKES_NEXT.search(f"{tool} {written[:200]}"))


def without_clocks(result: str) -> str:
    return _CLOCKS.sub("", result[:_MAX_RESULT_CHARS])


def of_look(result: str) -> str:
    """The result of a poll. An id in the output of what it watches is news, so only those around that go."""
    return _ENVELOPE_ID.sub("", without_clocks(result))


def without_ids(result: str) -> str:
    """A plain number stays, since it may count the work that is done or left."""
    if len(result) > _MAX_RECEIPT_CHARS:
        return without_clocks(result)
    return _TOKEN.sub(_unless_random, _NAMED_ID.sub("", of_look(result)))


def without_numbers(text: str) -> str:
    return _NUMBER.sub("", _TOKEN.sub(_unless_random, text))


def _unless_random(token: re.Match[str]) -> str:
    if _looks_random(token[0]):
        return ""
    return token[0]


def _looks_random(token: str) -> bool:
    is_uuid = len(token) == 36 and token.count("-") == 4
    is_mixed = bool(_LETTERS_AND_DIGITS_MIXED.search(token))
    return is_uuid or (is_mixed and not _QUANTITY.fullmatch(token))


def _parsed(written: str) -> Any:
    if len(written) > _MAX_PARSED_CHARS:
        return None
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        return None


def _has_text_to_send(arguments: dict[str, Any]) -> bool:
    is_reading = _READING_ACTIONS.search(str(arguments.get("action")))
    return not is_reading and any(arguments.get(key) for key in _BODY_KEYS)


def _without_own_ids(arguments: dict[str, Any]) -> dict[str, Any]:
    """Where a call names its recipient, an id that says neither to whom nor about what is the attempt's own."""
    words_of = {key: set(matching.name_words(key)) for key in arguments}
    names_recipient = any(words & _ADDRESS_WORDS for words in words_of.values())
    acts_on_a_message = arguments.get("action") not in (None, "send")
    kept = {}
    for key, value in arguments.items():
        words = words_of[key]
        is_random = bool(_TOKEN.fullmatch(str(value))) and _looks_random(str(value))
        is_id = is_random or bool(words & _ID_WORDS)
        is_own = bool(words & _ATTEMPT_WORDS) or (
            is_id and names_recipient and not acts_on_a_message
        )
        if not is_own or key in _BODY_KEYS or words & _SUBJECT_WORDS:
            kept[key] = value
    return kept
