"""Cuts a tool's output down to what was asked for, within a budget, and says what went and how to get it."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from governance.config.reading import did_you_mean
from governance.context.sizes import tokens
from governance.errors import BadRequest, TooLarge
from governance.memory import terms
from governance.text.normalise import clip, fold, plural, visible
from governance.text.redaction import MARKER, redact

DEFAULT_TOKENS, FEWEST_TOKENS, MOST_TOKENS = 2000, 150, 100_000
MAX_BYTES, MAX_LINES, MAX_ASKED_CHARS = 10_000_000, 500_000, 1000
_NOTICE_TOKENS = 100
_LINES_A_PASSAGE = 8
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_PIECE_END = re.compile(r"[.!?;,。]\s*|\s+")
_ALARM = re.compile(r"(?i)\b(?:error|fail(?:ed|ure)?|fatal|exception|traceback|panic|denied)\b")
_NAME = re.compile(r"[\w -]+")
_NAME_LIST = re.compile(r"[\w.-]+(?:\s*,\s*[\w.-]+)+")
_STRING_OR_MARKER = re.compile(rf'"(?:[^"\\\n]|\\.)*+"?|(-?{re.escape(MARKER)}[.\d]*)')
_EXACT = "\ue000"  # marks a number that must be printed as it was written


@dataclass(frozen=True, slots=True)
class Ask:
    fields: str = ""  # JMESPath, or names with commas between them
    question: str = ""
    tokens: int = DEFAULT_TOKENS
    start: int = 0  # the first line or item to give, from 1, for reading on


@dataclass(frozen=True, slots=True)
class Scoped:
    kept: str
    dropped: str  # in words; empty if nothing was
    next_start: int = 0


@dataclass(frozen=True, slots=True)
class _Passage:
    first: int
    last: int
    text: str


class _Decimal(float):
    """Compares as a number, and prints as written: 49.00 stays 49.00."""

    written: str


def clean(text: str) -> str:
    """Without colours or secrets. JSON stays JSON where a number was taken for one."""
    text = redact(visible(_COLOUR.sub("", text)).replace("\r\n", "\n"))
    if MARKER in text and text.lstrip()[:1] in ("[", "{"):
        return _STRING_OR_MARKER.sub(lambda found: f'"{MARKER}"' if found[1] else found[0], text)
    return text


def scope(text: str, ask: Ask) -> Scoped:
    """Leaves room in the budget for the notice of what was dropped."""
    if not FEWEST_TOKENS <= ask.tokens <= MOST_TOKENS:
        raise BadRequest(f"The budget should be between {FEWEST_TOKENS} and {MOST_TOKENS:,} tokens.")
    if max(len(ask.fields), len(ask.question)) > MAX_ASKED_CHARS or ask.start < 0:
        raise BadRequest(f"Fields and question take up to {MAX_ASKED_CHARS:,} characters, and a start is 1 or more.")
    room = ask.tokens - _NOTICE_TOKENS
    try:
        if ask.fields.strip():
            return _of_json(_select(_json_for_fields(text), ask.fields.strip()), ask, room, "the other fields")
        if ask.start <= 1 and not ask.question and len(text) <= 4 * ask.tokens and tokens(text) <= ask.tokens:
            return Scoped(text, "")
        if text.lstrip()[:1] in ("[", "{") and (document := _parse_if_json(text)):
            return _of_json(document, ask, room, "")
    except RecursionError:
        raise BadRequest("The JSON or the expression is nested too deeply. Ask a question instead.") from None
    return _of_text(text, ask, room)


def _number(written: str) -> float:
    if repr(float(written)) == written:
        return float(written)
    number = _Decimal(written)
    number.written = written
    return number


_Decimal.__name__ = "float"  # JMESPath's functions know a type by its name


def parse_json(text: str) -> Any:
    """One value, or several in a row, as JSON Lines and `jq` give them."""
    decoder, values, at, text = json.JSONDecoder(parse_float=_number, strict=False), list[Any](), 0, text.strip()
    gap = re.compile(r"\s*")
    while at < len(text) or not values:
        value, at = decoder.raw_decode(text, at)
        values.append(value)
        at = space.end() if (space := gap.match(text, at)) else at
    return values if values[1:] else values[0]


def _json_for_fields(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        raise BadRequest(f"Fields need JSON, and this is not: {error}. Ask a question instead.") from None


def _parse_if_json(text: str) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        return None


def _select(document: Any, fields: str) -> Any:
    rows = document if isinstance(document, list) else [document]
    known = dict.fromkeys(key for row in rows if isinstance(row, dict) for key in row)
    keys, names = list(known), [fields] if fields in known else list(filter(None, map(str.strip, fields.split(","))))
    if isinstance(document, dict) and fields in known:
        return document[fields]
    # A field's name need not be JMESPath: "First Name", "größe", "service.name".
    steps = {name: [name] if name in known else name.split(".") for name in names}
    strays = [
        name for name, (first, *rest) in steps.items() if first not in known or not all(map(_NAME.fullmatch, rest))
    ]
    if _NAME_LIST.fullmatch(fields) or (names and not strays and ("," in fields or isinstance(document, list))):
        if strays and rows:
            raise BadRequest(f"The output has no field {strays[0]}.{did_you_mean(strays[0], keys[:30])}")
        paths = {name: ".".join(map(json.dumps, each)) for name, each in steps.items()}
        picked = "{" + ", ".join(f"{json.dumps(name)}: {path}" for name, path in paths.items()) + "}"
        fields = f"[*].{picked}" if isinstance(document, list) else picked
    try:
        found = jmespath.search(fields, document)
    except (JMESPathError, TypeError, ValueError, OverflowError) as error:
        raise BadRequest(f"The fields are not JMESPath that fits this output: {clip(fold(str(error)), 300)}") from None
    if found is None:
        shape = "a list, so begin with [*]." if isinstance(document, list) else "an object."
        raise BadRequest(f"{clip(fields, 80)} selects nothing. The output is {shape}{did_you_mean(fields, keys[:30])}")
    return found


def _of_json(value: Any, ask: Ask, room: int, also: str) -> Scoped:
    """A list stays valid JSON, in whole items. Anything else that is too large becomes `path: value` lines."""
    if isinstance(value, list):
        items = [_Passage(at, at, _dump(each)) for at, each in enumerate(value, 1)]
        kept, wanted = _choose(items, ask, room - 2, lambda each: each.text, in_order=True)
        if kept or not wanted:
            text = "[" + ",\n".join(each.text for each in kept) + "]"
            return _outcome(text, kept, wanted, len(items), "item", ask, also)
        if not ask.question:
            return _of_large_item(value, max(ask.start, 1), room, also)
    elif not ask.question and ask.start <= 1 and _fits(text := _dump(value), room):
        return Scoped(text, also)
    found = _of_text(value if isinstance(value, str) else "\n".join(_flattened(value, "")), ask, room)
    next_start = min(found.next_start, 1) if isinstance(value, list) else found.next_start  # a list is read on by item
    return Scoped(found.kept, " and ".join(filter(None, (also, found.dropped))), next_start)


def _of_large_item(items: list[Any], at: int, room: int, also: str) -> Scoped:
    """Its beginning, so that reading on gets past it."""
    found = _of_text("\n".join(_flattened(items[at - 1], f"[{at - 1}]")), Ask(start=1), room)
    others = f"{len(items) - 1:,} of {plural(len(items), 'item')}" * (len(items) > 1)
    how = f"add | [{at - 1}] to the fields" if also else f"the fields [{at - 1}] give it"
    rest = f"the end of this item ({how})" * bool(found.dropped)
    return Scoped(found.kept, " and ".join(filter(None, (also, others, rest))), at + 1 if at < len(items) else 0)


def _of_text(text: str, ask: Ask, room: int) -> Scoped:
    if text.count("\n") > MAX_LINES:
        raise TooLarge(f"The output is over the limit of {MAX_LINES:,} lines. Name fields, or narrow the command.")
    if not text.strip():
        return Scoped("", "")
    lines = text.rstrip("\n").split("\n")
    most = max(40, min(room // 3, 400))  # characters; even at two tokens each, one passage fits
    pieces = [piece for line in lines for piece in _split(line, most)]
    unit = "line" if len(pieces) == len(lines) else "part"
    passages = _passages(pieces, most) if ask.question else [_Passage(n, n, each) for n, each in enumerate(pieces, 1)]
    kept, wanted = _choose(passages, ask, room, lambda each: f"[… {each.first}]\n" * bool(ask.question) + each.text)
    shown, last = [], max(ask.start, 1) - 1
    for each in kept:
        shown += [f"[… {each.first}]"] * (each.first != last + 1) + [each.text]
        last = each.last
    return _outcome("\n".join(shown), kept, wanted, len(pieces), unit, ask, "")


def _choose(
    passages: list[_Passage], ask: Ask, room: int, shown: Callable[[_Passage], str], *, in_order: bool = False
) -> tuple[list[_Passage], int]:
    """Those that are kept, in their order, and how many were wanted."""
    passages = [each for each in passages if each.last >= ask.start]
    is_a_run = not ask.question and (in_order or bool(ask.start))
    ranked = _ranked(passages, ask.question) if ask.question else passages if is_a_run else _telling(passages)
    kept, misses = list[_Passage](), 0
    for each in ranked:
        if _fits(text := shown(each), room - (1 if is_a_run or ask.question else 2)):
            is_apart = not (is_a_run or ask.question) and not any(abs(each.first - e.first) == 1 for e in kept[-9:])
            if (cost := tokens(text) + 2 + 9 * is_apart) <= room:
                kept.append(each)
                room -= cost
                continue
        if is_a_run or (misses := misses + 1) > 20:
            break
    return sorted(kept, key=lambda each: each.first), len(ranked)


def _ranked(passages: Sequence[_Passage], question: str) -> list[_Passage]:
    """By BM25, down to a third of the best score."""
    if not (asked := set(terms.of_query(question))):
        raise BadRequest("The question holds no word to look for.")
    hints = [each[:3] for each in asked]  # stemming every line of a large output would take most of the time
    found = []
    for each in passages:
        lower = each.text.lower()
        if not lower.isascii() or any(hint in lower for hint in hints):
            split = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", each.text)
            words = terms.of_text(each.text if split == each.text else f"{each.text} {split}")
            found += [(each, own, len(words))] if (own := Counter(word for word in words if word in asked)) else []
    spread = Counter(word for _, own, _ in found for word in own)
    usual = sum(length for *_, length in found) / max(len(found), 1)
    weight = {word: math.log(1 + (len(passages) - n + 0.5) / (n + 0.5)) for word, n in spread.items()}
    scores = [sum(weight[w] * n / (n + 0.6 + 0.6 * size / usual) for w, n in own.items()) for _, own, size in found]
    order, best = sorted(range(len(found)), key=lambda at: -scores[at]), max(scores, default=0)
    return [found[at][0] for at in order if 3 * scores[at] >= best]


def _telling(lines: list[_Passage]) -> list[_Passage]:
    """With nothing asked: the first errors, and then the two ends, from the outside in."""
    alarms = [each for each in lines[:200_000] if _ALARM.search(each.text)][:5]
    ends = (lines[at // 2 if at % 2 else -1 - at // 2] for at in range(len(lines)))
    return list(dict.fromkeys([*alarms, *ends]))


def _outcome(text: str, kept: list[_Passage], wanted: int, total: int, unit: str, ask: Ask, also: str) -> Scoped:
    missing = total - sum(each.last - each.first + 1 for each in kept)
    parts = [also, f"{missing:,} of {plural(total, unit)}" * bool(missing)]
    dropped = " and ".join(filter(None, parts))
    if ask.question and missing:
        over = (
            f"{wanted - len(kept):,} more matches did not fit"
            if wanted > len(kept)
            else "they match less or not at all"
        )
        dropped += f" ({over if wanted else 'nothing matches the question'})"
    following = max(ask.start, 1)
    for each in kept:
        following = each.last + 1 if each.first <= following else following
    return Scoped(text, dropped, following if following <= total else 0)


def _passages(lines: list[str], most: int) -> list[_Passage]:
    """Paragraphs. In a log or a table, where no blank line comes, each line stands alone with its indented ones."""
    found, at = list[_Passage](), 0
    while at < len(lines):
        ahead = lines[at : at + _LINES_A_PASSAGE + 1]
        is_a_paragraph = (not at or not lines[at - 1].strip()) and any(not each.strip() for each in ahead)
        end, size = at + 1, len(lines[at])
        while end < min(len(lines), at + _LINES_A_PASSAGE) and lines[end].strip() and lines[at].strip():
            if not (is_a_paragraph or lines[end][0].isspace()) or (size := size + len(lines[end])) > 2 * most:
                break
            end += 1
        found.append(_Passage(at + 1, end, "\n".join(lines[at:end])))
        at = end
    return found


def _split(line: str, most: int) -> list[str]:
    """A very long line, at the ends of sentences or words."""
    pieces, at = [], 0
    while len(line) - at > most:
        ends = [each for each in _PIECE_END.finditer(line, at + most // 2, at + most) if each[0][-1].isspace()]
        end = max(ends, key=lambda each: (each[0][0] in ".!?", each.end())).end() if ends else at + most
        pieces.append(line[at:end])
        at = end
    return [*pieces, line[at:]]


def _fits(text: str, room: int) -> bool:
    return len(text) <= 4 * room and tokens(text) <= room


def _dump(value: Any) -> str:
    text = json.dumps(_marked(value), ensure_ascii=False, separators=(",", ":"))
    return re.sub(f'"{_EXACT}([-+.0-9eE]+)"', r"\1", text) if _EXACT in text else text


def _marked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _marked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_marked(each) for each in value]
    return _EXACT + value.written if isinstance(value, _Decimal) else value


def _flattened(value: Any, path: str) -> list[str]:
    """A line for each small record, so that a match comes with the fields beside it."""
    if not value or not isinstance(value, dict | list):
        return [f"{path}: {value if isinstance(value, str) else _dump(value)}"]
    if path and len(value) <= 20 and len(text := _dump(value)) <= 300:
        return [f"{path}: {text}"]
    if isinstance(value, list):
        return [line for at, each in enumerate(value) for line in _flattened(each, f"{path}[{at}]")]
    return [line for key, each in value.items() for line in _flattened(each, f"{path}.{key}" if path else key)]
