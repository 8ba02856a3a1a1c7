"""Fixed phrases, parsed by code. A phrase matches whole or not at all, so "don't apply all" does nothing."""

import difflib
import re
import unicodedata
from dataclasses import dataclass, field

from governance.text.normalise import fold

MAX_PHRASE_CHARS = 4096
EXAMPLES = ("show pending lessons", "apply all", "rejected", "rules", "status", "incidents", "changes", "cost", "help")

_ID = r"#?[a-z] ?\d{1,9}(?![\w-]|\.\d)"
_IDS = rf"{_ID}(?:[ ,;&+]+(?:and )?{_ID}){{0,199}}"
# Before free text, only ids of one kind: in "reject L4 v2 is gone", v2 begins the reason.
_IDS_OF_A_KIND = rf"(?=#?(?P<kind>[a-z])){_ID}(?:[ ,;&+]+(?:and )?(?=#?(?P=kind)){_ID}){{0,199}}"
_THEN_TEXT = r"(?:\s*(?:[,:;!=–—]|[.-]+(?!\S)))*\s*"
_NOISE = r"[\W_]*"
_END = rf"(?:{_NOISE}\b(?:please|pls|thanks|thank you|now))?{_NOISE}"
_KIND = r"(?:the |of the )?(?:pending )?(?P<text>lessons|skills|revisions)"
_ALL = rf"(?:them )?(?:all|everything)(?: (?:of them|{_KIND}|pending))?"
_ALL_BUT = rf"{_ALL}(?: #(?P<listing>\d{{1,9}}))?(?:,? (?:except|but)(?: for| not)? (?P<ids>{_IDS}))?"
_SHOW = r"(?:(?:show|list|view|see|get)[ ,:]*(?:me )?(?:the |my |all )*|what(?:'s| is| was) )?"
_FOR_AGENT = r"(?: (?:for|of) (?P<text>\w(?:[\w.-]*\w)?))?"
_NAME = r"i \d{1,9}|\w(?:[\w.-]*\w)?"
_LESSON = r"[ :,]*(?:lessons? )?"
_MEMORY_IDS = rf"(?=#?[mlh] ?\d){_IDS}"
_ALL_FROM = r"(?:(?:all|everything) from|(?:--|—)?source) (?:(?:session|sender|source) )?"
_CONTEXT_LISTS = ("tasks", "mandates", "dreams")
_GRAMMAR = [
    (verb, re.compile(pattern, re.IGNORECASE))
    for verb, pattern in (
        (
            "pending",
            rf"{_SHOW}(?:pending[ ,]+lessons?|lessons){_FOR_AGENT}{_END}",
        ),
        ("drafts", rf"{_SHOW}(?:pending )?drafts{_FOR_AGENT}{_END}"),
        ("payments", rf"{_SHOW}(?:pending )?payments{_FOR_AGENT}{_END}"),
        ("everything", rf"{_SHOW}(?:pending|waiting){_FOR_AGENT}{_END}"),
        ("send", rf"send[ :,]*(?:drafts? )?(?P<ids>{_IDS}){_END}"),
        ("confirm", rf"confirm[ :,]*(?P<ids>#?[a-z]\d{{1,9}})(?:[ ,:]+(?P<text>.{{1,40}})|{_NOISE})"),
        ("revive", rf"revive[ :,]*(?P<ids>{_IDS}){_END}"),
        ("settle", rf"settle (?P<ids>{_ID})(?: as)? (?P<text>done|sent|paid|failed|not sent|not paid){_END}"),
        ("show", rf"show (?P<ids>{_ID}){_END}"),
        ("gates", rf"{_SHOW}gates{_END}"),
        ("gate", rf"gate (?P<ids>t\d{{1,9}})(?: as (?:a )?(?P<text>draft|payment))?{_END}"),
        ("ignore", rf"ignore (?P<ids>t\d{{1,9}}){_END}"),
        ("reject_from", rf"reject all from (?P<text>\w(?:[\w.-]*\w)?){_END}"),
        ("changes", rf"{_SHOW}(?:pending )?changes{_FOR_AGENT}{_END}"),
        ("keep_all", rf"keep all(?: changes)?(?: #(?P<listing>\d{{1,9}}))?{_END}"),
        *((verb, rf"{verb}[ :,]*(?:changes? )?(?P<ids>{_IDS}){_END}") for verb in ("keep", "revert")),
        *((verb, rf"{_SHOW}(?:pending )?{verb}?{_FOR_AGENT}{_END}") for verb in ("skills", "revisions")),
        ("test", rf"(?:test|try|trial){_LESSON}(?P<ids>{_IDS}){_END}"),
        ("scorecard", rf"{_SHOW}(?:model )?score ?card{_END}"),
        ("evals", rf"{_SHOW}(?:memory )?evals?{_END}"),
        ("track", rf"{_SHOW}track(?: records?)?{_END}"),
        *((verb, rf"{_SHOW}(?:open |unfinished |pending )?{verb}?{_FOR_AGENT}{_END}") for verb in _CONTEXT_LISTS),
        ("summary", rf"{_SHOW}(?:summary|summaries|yesterday|fleet digest){_FOR_AGENT}{_END}"),
        ("accept", rf"accept[ :,]*(?P<ids>{_IDS}){_END}"),
        ("cancel", rf"(?:cancel|drop)[ :,]*(?P<ids>{_IDS}){_END}"),
        ("finish", rf"(?:finish|done)[ :,]*(?P<ids>{_IDS}){_END}"),
        ("reject", rf"discard[ :,]*(?P<ids>(?=#?z){_IDS_OF_A_KIND}){_END}"),
        ("incidents", rf"{_SHOW}(?:open )?(?:incidents|alerts){_END}"),
        *((verb, rf"{verb}(?:[ :,]+(?P<text>{_NAME}))??{_END}") for verb in ("rotate", "restart", "restore")),
        ("stop", rf"stop[ :,]+(?P<text>{_NAME}){_END}"),
        ("handoff", rf"{_SHOW}handoff(?: (?:for |of )?(?P<text>{_NAME}))??{_END}"),
        *((verb, rf"{verb}(?:[ :,]+(?P<text>\w[\w .:-]{{0,150}}?))??{_END}") for verb in ("mute", "unmute", "away")),
        ("back", rf"(?:i'm |i am )?back{_END}"),
        ("more", rf"{_SHOW}(?:more|next)(?: lessons)?{_END}"),
        ("apply_all", rf"(?:apply|approve)[ ,:.-]*{_ALL_BUT}{_END}"),
        ("reject_all", rf"reject[ ,:.-]*{_ALL_BUT}{_END}"),
        ("apply", rf"(?:apply|approve){_LESSON}(?P<ids>{_IDS}){_END}"),
        ("reject", rf"reject{_LESSON}(?P<ids>{_IDS_OF_A_KIND}){_THEN_TEXT}(?:because )?(?P<text>.*)"),
        ("edit", rf"edit{_LESSON}(?P<ids>{_ID})(?: to(?=:| [\"“]| never | always ))?{_THEN_TEXT}(?P<text>.*)"),
        ("undo", rf"(?:undo|retire){_LESSON}(?P<ids>{_IDS}){_END}"),
        ("replace", rf"replace (?P<ids>{_ID} with {_ID}){_END}"),
        ("why", rf"why{_LESSON}(?P<ids>{_ID}){_END}"),
        ("allow", rf"allow{_LESSON}(?P<ids>{_ID}){_END}"),
        (
            "know",
            r"(?:what )?do(?:es)? (?P<whom>(?:the |@)?[\w.-]+) (?:know|remember)(?: anything)? "
            r"(?:about|of|on|regarding) (?P<text>.+?)[ ?!.]*",
        ),
        ("know", r"recall(?: for (?P<whom>[\w.-]+):)?[ :,]+(?P<text>.+?)[ ?!.]*"),
        ("remember", r"remember(?:[ :,]+that\b)?[ :,]+(?P<text>.*\w.*)"),
        ("forget", rf"forget[ :,]*(?P<ids>{_MEMORY_IDS}){_END}"),
        ("forget_source", rf"forget {_ALL_FROM}(?P<text>.+)"),
        ("undo_source", rf"(?:undo|revive) forget (?:{_ALL_FROM})?(?P<text>.+)"),
        ("forget_about", r"forget (?:what (?P<whom>[\w.-]+) knows? about |about |that )?(?P<text>.*\w.*)"),
        ("vouch", rf"verify[ :,]*(?P<ids>{_MEMORY_IDS}){_END}"),
        ("memories", rf"{_SHOW}(?:pending )?memories{_FOR_AGENT}{_END}"),
        ("removed", rf"{_SHOW}(?:memory removed|removed(?: memories)?|forgotten){_END}"),
        ("due", rf"{_SHOW}(?:memory|memories) due{_END}"),
        ("rejected", rf"{_SHOW}(?:rejected|thrown out)(?: lessons)?{_END}"),
        ("rules", rf"{_SHOW}rules{_FOR_AGENT}{_END}"),
        ("status", rf"{_SHOW}status{_END}"),
        ("cost", rf"{_SHOW}costs?{_END}"),
        ("pause", rf"pause{_END}"),
        ("resume", rf"resume{_END}"),
        ("help", rf"(?:help|start|commands){_END}"),
    )
]
# After a rejection's ids: a range, more numbers or a second command would be taken for the reason.
_MAY_MEAN_MORE = re.compile(
    rf"(?i)\W*(?:(?:to|through|thru|[-–—]) ?[a-z]?\d+\b|\d+(?:[ ,]+(?:and )?\d+)*\W*$)| ?[-–—] ?{_ID}\W*$"
    rf"|.*\b(?:apply|approve|send|confirm|undo|reject) (?:{_ID}|all\W*$)"
    r"|(?:\W+(?:and )?[cdlmprs]\d+)+\W*$"  # "reject D4 P7" gives no reason
)
_IS_A_SUBJECT = re.compile(r"(?i)(?:'s| (?:is|was|has|does|says|covers|already))\b")  # "reject L6 L7 is better"
_USAGE = {
    "apply": "apply L3 L5",
    "reject": "reject L4 too specific",
    "edit": "edit L3 <new wording>",
    "undo": "undo L3",
    "why": "why L3",
    "allow": "allow L3",
    "send": "send D4",
    "confirm": "confirm P7 <amount>",
    "revive": "revive D4",
    "settle": "settle D4 done",
    "replace": "replace L2 with L7",
    "remember": "remember <what>",
    "forget": "forget M3",
    "recall": "what does <agent> know about <what>",
    "test": "test L3",
    "keep": "keep C3",
    "revert": "revert C3",
    "rotate": "rotate <agent>",
    "mute": "mute <agent> 2h",
    "tasks": "tasks",
    "mandates": "mandates",
    "dreams": "dreams",
    "summary": "summary",
}


@dataclass(frozen=True, slots=True)
class Intent:
    verb: str
    ids: tuple[str, ...] = ()
    text: str = ""
    listing_id: int | None = None  # a button stands for the list that it was sent with
    as_typed: str = field(default="", compare=False)  # an edit's text with its line breaks
    whom: str = ""  # the agent that a question is about


def parse(written: str) -> Intent | None:
    if len(written) > MAX_PHRASE_CHARS:
        return None
    phrase = _plain(written)
    for verb, pattern in _GRAMMAR:
        if match := pattern.fullmatch(phrase):
            found = match.groupdict()
            pairs = re.findall(r"(?i)\b([a-z]) ?(\d+)", found.get("ids") or "")
            ids = tuple(dict.fromkeys(f"{letter.upper()}{int(number)}" for letter, number in pairs))
            text = _unquoted(found.get("text") or "")
            if verb == "reject" and _MAY_MEAN_MORE.match(phrase[match.end("ids") :]):
                return None
            if verb == "reject" and ids[1:] and _IS_A_SUBJECT.match(phrase[match.end("ids") :]):
                return None
            typed = (
                re.match(r"(?is)\W*edit\D{1,40}\d+(?: to:|[ \t]*[:,]| [-–—] )?\s*(.*)", written)
                if verb == "edit"
                else None
            )
            if verb == "remember":
                typed = re.match(r"(?is).*?remember(?:@\w+)?(?:[\s:,]+that\b)?[\s:,]+(.*)", written)
            listing_id = int(found["listing"]) if found.get("listing") else None
            return Intent(
                verb, ids, text, listing_id, _unquoted(typed[1].rstrip()) if typed else "", found.get("whom") or ""
            )
    return None


def nearest(written: str) -> str | None:
    """The phrase that was probably meant. Only ever offered, never acted on."""
    phrase = _plain(written[:100]).lower()
    close = difflib.get_close_matches(phrase, EXAMPLES, n=1, cutoff=0.75)
    verbs = difflib.get_close_matches(phrase.partition(" ")[0], _USAGE, n=1, cutoff=0.75)
    if verbs and (not close or re.search(r"\d", phrase)):  # "apply 2" meant one lesson, never all
        return _USAGE[verbs[0]]
    return close[0] if close else None


def _unquoted(text: str) -> str:
    return re.sub(r'^["“]([^"“”]*)["”]$', r"\1", text)


def _plain(written: str) -> str:
    phrase = fold(written).replace("’", "'")
    if not re.match(r"(?i)\W*(?:edit|reject)\b", phrase):  # what follows those is kept as it was typed
        phrase = unicodedata.normalize("NFKC", phrase)
    phrase = re.sub(r"^/(\w+)(?:@\w+)?", lambda command: command[1].replace("_", " "), phrase)
    return re.sub(r"(?i)^[\W_]*(?:(?:ok(?:ay)?|yes|please|pls)\b[\W_]*)*", "", phrase)
