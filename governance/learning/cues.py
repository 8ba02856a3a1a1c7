"""Recognises standing instructions and corrections by their wording, to rank passages and to work without a model."""

import re
from collections.abc import Iterator

from governance.learning import order_patterns, other_languages, pasted

_SENTENCE_END = re.compile(
    r"""(?<=[.!?])(?=\s)
        (?<!\be\.g\.)(?<!\bi\.e\.)(?<!\betc\.)(?<!\b(?:vs|cf|Dr|Mr|Ms|Mx|St)\.)(?<!\bMrs\.)(?<!\bProf\.)
        # After an initial or a short form, the next word shows whether a sentence has ended.
        (?: (?<!\ [A-Z]\.)(?<!\.[A-Z]\.)
          | (?=\s+(?i:never|always|from|please|do|don't|stop|use|also|and|but|then|now|the|this|that|it|i|we|you)\b) )
        (?: (?<![ap]\.m\.)(?<!\bv\.)(?<!\b(?:Co|Jr|Sr)\.)(?<!\b(?:Inc|Ltd|max|min)\.)(?<!\bincl\.)(?<!\bapprox\.)
          | (?=\s+(?:[^\sa-z\d]|never|always)) )
        \s+
      | (?<=[。！？]) | \n+""",
    re.VERBOSE,
)
_LIST_MARK = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_WRAPPED_LINE = re.compile(r"(?<=[^\s.!?:。！？]) *\\?\r?\n(?= *(?!never|always)[a-z])")
_EMPHASIS = re.compile(
    r"(?i)\*\*|(?<![\w*])(?:\*|__?)(?:never|always|not|ever|don't|do not)(?:\*|__?)(?![\w*])"
)
_EXCEPTION = re.compile(
    r"(?i)\(?(?:except|unless|but (?:not|only)|only (?:if|when)|other than|apart from|(?:the only |one )?exceptions?)\b"
)
_LIST_OF_RULES = re.compile(
    rf"(?i)(?:\W*\b(?:(?P<each>never|always)|{order_patterns.LASTING}|please|also|ok|so|do|follow"
    r"|the following|these|this|here are|some|a few|new|my|rules?|things)\b){1,10}\W*"
)
_OPENING_WORDS = re.compile(
    rf"(?i)^(?:[^\w\s\"'`“«>#]{{1,3}} )?(?:(?:ok|okay|hey|{order_patterns.NO}|thanks|btw) )*"
)
_LONGEST_SENTENCE = 1200
_STRONG = re.compile(
    rf"\b(?:never|always|{order_patterns.LASTING}|every time|whenever|remember|prefer|никогда|всегда|jamais|toujours"
    rf"|nunca|siempre|sempre|niemals|immer|next time)\b"
    rf"|{other_languages.LASTING_UNSPACED}|不要|必须|总是|ห้าม|ทุกครั้ง|앞으로"
)
_CORRECTION = re.compile(
    r"^\W*(?:no|nope|wait|stop|non|nein|нет)\b|\b(?:don't|do not|wrong|incorrect|instead|rather than"
    r"|i (?:told|said|asked)|should(?:n't| not| have)|not what|why did you|you (?:forgot|keep|missed)|stop \w+ing"
    r"|must|again|actually|avoid)\b|, not\b|不对|错了|不是|别再"
)
_ACKNOWLEDGEMENT = re.compile(
    r"(?i)(?:\W*\b(?:y|yes|yep|yeah|ok|okay|sure|go|on|ahead|continue|proceed|thanks|thank you|thx|please|good|great"
    r"|nice|perfect|done|lgtm|hi|hello|morning|evening|night|do it)\b)*\W*"
)
STANDING = 100
CORRECTING = 60
ORDINARY = 10


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def weight(text: str) -> int:
    """How likely the operator's words are to hold a lesson. 0 for a bare acknowledgement."""
    # matching without case is several times slower
    text = text.replace("’", "'").lower()
    if len(text) < 60 and _ACKNOWLEDGEMENT.fullmatch(text):
        return 0
    if _STRONG.search(text):
        return STANDING
    if _CORRECTION.search(text):
        return CORRECTING
    return ORDINARY


def standing_instructions(text: str) -> Iterator[tuple[str, str]]:
    """Each explicit standing instruction as (rule, quote), both in the speaker's own words."""
    lines = [line for line in _WRAPPED_LINE.sub(" ", text).split("\n") if line.strip()]
    position = 0
    while position < len(lines):
        said = _with_exceptions(sentences(_without_list_mark(lines[position])))
        position += 1
        while (
            said
            and position < len(lines)
            and _EXCEPTION.match(lines[position].lstrip())
        ):
            said[-1] += " " + lines[position].strip()
            position += 1

        items = []
        if said and _is_heading(said[-1], lines[position - 1]):
            items = _list_items(lines, position)
        listed = []
        if items:
            listed = _listed_instructions(said[-1], items)
        if listed:
            said.pop()
            position += len(items)

        yield from _instructions(said)
        yield from listed


def _is_heading(sentence: str, line: str) -> bool:
    ends_with_colon = sentence.rstrip("*").endswith((":", "："))
    return ends_with_colon and not _LIST_MARK.match(line)


def _list_items(lines: list[str], start: int) -> list[str]:
    end = start
    while end < len(lines) and _LIST_MARK.match(lines[end]):
        end += 1
    return lines[start:end]


def _instructions(said: list[str]) -> Iterator[tuple[str, str]]:
    pointers = [_match_pointer(sentence) for sentence in said]
    next_pointers = [*pointers[1:], None]
    for sentence, pointer, next_pointer in zip(
        said, pointers, next_pointers, strict=False
    ):
        if pointer:  # "Remember that" is no rule without what it points to.
            continue
        found = _instruction(sentence)
        if not found and next_pointer:
            found = _pointed_to(sentence, next_pointer)
        if found:
            yield found


def _match_pointer(sentence: str) -> re.Match[str] | None:
    """Matches a sentence such as "Remember that", which makes a rule of the sentence before it."""
    if len(sentence) >= 80:
        return None
    return order_patterns.IS_TO_LAST.match(sentence.replace("’", "'"))


def _pointed_to(sentence: str, pointer: re.Match[str]) -> tuple[str, str] | None:
    plain = sentence.replace("’", "'")
    if len(plain) > _LONGEST_SENTENCE or order_patterns.ONE_OFF.search(plain):
        return None
    if pasted.attribution_start(plain) is not None:
        return None

    start = 0
    if reaction := order_patterns.REACTION.match(plain):
        start = reaction.end()
    is_news = pointer["recall"] and order_patterns.OF_ONE_THING.match(plain, start)
    if is_news or not order_patterns.CAN_LAST.match(plain, start):
        return None
    quote = sentence[start:]
    return _as_rule(quote), quote


def _without_list_mark(line: str) -> str:
    if mark := _LIST_MARK.match(line):
        line = line[mark.end() :]
    return line.strip()


def _with_exceptions(said: list[str]) -> list[str]:
    """Joins each exception to the sentence before it, since the rule would mean something else without it."""
    joined: list[str] = []
    for sentence in said:
        if joined and _EXCEPTION.match(sentence):
            joined[-1] += f" {sentence}"
        else:
            joined.append(sentence)
    return joined


def _listed_instructions(heading: str, lines: list[str]) -> list[tuple[str, str]]:
    """The rules of a list, if its heading says that they are to last."""
    items = [item for item in map(_without_list_mark, lines) if item]
    bare_heading = None
    if len(heading) < 100:
        bare_heading = _LIST_OF_RULES.fullmatch(heading)
    if bare_heading:
        adverb = bare_heading["each"]
        if adverb or re.search(rf"(?i){order_patterns.LASTING}", heading):
            return _rule_per_item(items, adverb)

    found = _instruction(heading)
    if not found:
        return []
    # The items complete the heading's sentence.
    opening, quote = found
    ending = "; ".join(item.rstrip(".,;") for item in items)
    rule = _as_rule(f"{opening} {ending}")
    return [(rule, "\n".join([quote, *lines]))]


def _rule_per_item(items: list[str], adverb: str | None) -> list[tuple[str, str]]:
    """`adverb` is the heading's "never" or "always". It goes before each item that has none of its own."""
    rules = []
    for item in items:
        if item.endswith("?") or order_patterns.ONE_OFF.search(item):
            continue
        rule = item
        if adverb and not re.match(r"(?i)\W*(?:never|always|don|do not|no\b)", item):
            if item[1:2].islower():  # an acronym keeps its capital
                rule = item[0].lower() + item[1:]
            rule = f"{adverb} {rule}"
        rules.append((_as_rule(rule), item))
    return rules


def _instruction(sentence: str) -> tuple[str, str] | None:
    if len(sentence) > _LONGEST_SENTENCE:
        return None
    # same length, so positions carry over
    plain = _without_emphasis(sentence.replace("’", "'"), " ")
    start = len(plain) - len(plain.lstrip())
    if plain.rstrip().endswith(("?", "？")):
        asking = order_patterns.POLITE_QUESTION.search(plain)
        if asking is None:
            return None
        if not re.search(rf"(?i){order_patterns.LASTING}", plain[: asking.start()]):
            start = asking.end()
    if order_patterns.ONE_OFF.search(plain):
        return None
    if not _gives_order(" ".join(plain[start:].split())):
        return None

    reaction = order_patterns.REACTION.match(plain, start)
    assert reaction is not None  # the pattern matches the empty string too
    # "Stop" is a reaction in "Stop, never…" and the order itself in "Stop using…".
    if stop := re.search(r"(?i)\b(?:stop|remember)\s+$", reaction[0]):
        start = reaction.start() + stop.start()
    else:
        start = reaction.end()
    order = _without_emphasis(sentence, "\0")[start:].replace("\0", "")
    return _as_rule(order), sentence[start:]


def _gives_order(sentence: str) -> bool:
    sentence = sentence[: pasted.attribution_start(sentence)]
    sentence = re.sub(
        rf"(?i)^(?:[^\w\s\"'`“«>#]{{1,3}} )?(?:(?:ok|okay|hey|{order_patterns.NO}|thanks|btw) )*",
        "",
        sentence,
    )
    for order in order_patterns.order().finditer(sentence):
        before = sentence[: order.start()]
        after = sentence[order.end() :]
        if order["lasting"]:
            # "In the future" is a date as often as a rule, unless it opens a clause or ends a piece of advice.
            opens_clause = re.search(
                r"(?i)(?:^|[:;,—–-]|\b(?:and|but|so|also|please))\s*$", before
            )
            ends_advice = len(after) < 3 and order_patterns.ADVICE.match(before)
            is_date = "future" in order[0].lower() and not (opens_clause or ends_advice)
            if not is_date and not order_patterns.ABOUT_THE_SPEAKER.search(sentence):
                return True
        else:
            goes_on = order["joined"] or order["order"].lower().startswith(
                ("and ", "but ")
            )
            is_report = (
                goes_on
                and "please" not in order[0].lower()
                and order_patterns.HAS_SUBJECT.search(before)
            )
            if not is_report and not order_patterns.NAMES_A_VALUE.search(
                sentence[: order.start("order")]
            ):
                return True
    return False


def _without_emphasis(text: str, filler: str) -> str:
    return _EMPHASIS.sub(lambda marked: re.sub(r"[*_]", filler, marked[0]), text)


def _as_rule(words: str) -> str:
    rule = " ".join(_without_emphasis(words, "").split()).rstrip("?!")
    last = rule[-1:]
    # Thai and the scripts after it get no full stop
    if last.isalnum() and last < "\u0e00":
        rule += "."
    return rule[:1].upper() + rule[1:]
