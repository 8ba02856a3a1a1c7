"""How a standing instruction and a correction sound. Used to rank passages, and where there is no model."""

import re
from collections.abc import Iterator

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\betc\.)(?<!\bvs\.)\s+|(?<=[。！？])|\n+")
_LASTING = (
    r"from now on|from here on(?: out)?|going forward|moving forward|in (?:the )?future|henceforth"
    r"|as a (?:general )?rule|ab (?:jetzt|sofort)|in zukunft|désormais|dorénavant|à partir de maintenant"
    r"|à l'avenir|(?:a partir de|de) ahora(?: en adelante)?|a partir de agora|d'ora in poi|впредь|отныне"
)
_LASTING_UNSPACED = (
    "从现在开始|从现在起|从今以后|今后|以后(?:都|要|请|不|别)|永远不|务必|每次都要|总是要|今後|これからは|必ず"
)
_POLITE = r"(?:(?:please|pls|just|and|but|also|so|then|now|remember to|be sure to|make sure (?:to|you))[ ,]+)*"
# "Never X" is an order only with no subject before it, and a verb in its base form after it.
_NOT_AN_ORDER = (
    r"mind|again\b\W*$|have|had|has|been|was|were|is|did|got|gets|saw|seen|said|heard|thought|knew|known|made|went"
    r"|gone|took|told|felt|found|ran|came|done|meant|gonna|going|would|will|the|a|an|in|on|at|so|too|before|good"
    r"|nice|happy|glad|great|fun|better|true|false|\w+(?<!e)(?<!mb)ed|\w{3,}ing|\w+[^\Wsuai]s"
)
_HABITS = (
    "using|adding|saying|writing|asking|putting|including|making|creating|calling|apologi[sz]ing|sending"
    "|suggesting|assuming|starting|ending|signing"
)
_ORDERS = (
    rf"(?:never|always)(?:,? ever,?)? (?!(?:{_NOT_AN_ORDER})\b)[\w`\"']",
    r"(?:you|we) (?:(?:should|must|need to|have to|are to) (?:never|always)|(?:never|always) (?:need|have) to) \w",
    r"i (?:(?:never|always) want|want you to (?:never|always)) \w",
    r"(?:don't|do not) (?:ever \w|.{3,120} (?:again|any ?more)\W*$)",
    rf"(?:stop|quit) (?:{_HABITS}) \w",
    r"(?:whenever|every time|each time|any ?time) you [^,]{3,100}, (?!(?:it|i|the|you|we|there|they|my|this|that)\b)",
    r"use [\w.+#`-]+, (?:not|never) [\w.+#`-]+\W*$",
    r"(?:никогда не|всегда) \w+(?:й|йте|и|ите|ь)\b",
    r"(?:nunca|siempre|sempre) (?:us[ae]s?|hagas|haz|escrib[ae]s?|respond[ae]s?|env[ií][ae]s?)\b",
    r"(?:ne |n')\w+ jamais \w|(?:toujours|jamais) \w+(?:er|ir|re)\b|\w+e[sz]? toujours \w",
    r"(?:verwende|benutze|nutze|schreibe?|antworte|mache?) (?:immer|nie(?:mals)?) \w",
)
_CLAUSE_START = r"(?:^|[:;,—–]\s*|\s-\s|\b(?:and|but)\s+(?=never|always|please))"
_ORDER = re.compile(
    rf"(?i){_CLAUSE_START}{_POLITE}(?:{'|'.join(_ORDERS)})"
    rf"|(?P<lasting>\b(?:{_LASTING})\b(?! (?:versions?|releases?|work with|with)\b)|{_LASTING_UNSPACED})"
)
_ONE_OFF = re.compile(
    r"(?i)\b(?:for now|this time|(?:just )?this once|today|tonight|for the moment|right now|until (?:i|we|tomorrow)"
    r"|(?:for|in) this (?:one|task|pr|session|run|conversation|chat|experiment|ticket))\b"
)
_ABOUT_THE_SPEAKER = re.compile(
    rf"(?i)(?:^|(?:{_LASTING}),? )(?:i(?:'ll|'m| will| am| might| may| think| hope)|we (?:might|may|could)"
    r"|it(?:'s|'ll| will| would| might| may| is)|maybe|perhaps)\b"
)
_POLITE_QUESTION = re.compile(r"(?i)\b(?:can|could|would|will) you(?: please)? ")
_REACTION = re.compile(
    r"(?i)(?:(?:no|nope|yes|ok(?:ay)?|hey|hi|wait|stop|ugh|argh|hmm+|look|listen|also|and|but|so|again|actually"
    r"|btw|by the way|oh|thanks?(?: you)?|good|great|please|pls|note|remember|reminder|rule|important|wrong"
    r"|one more thing|(?:that|this)(?:'s| is| was) (?:not )?\w+"
    r"|i (?:already )?(?:told you|said)(?: before| already| twice)?)\b[\s,:;—–-]+)*"
)
_LIST_MARK = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_STRONG = re.compile(
    rf"\b(?:never|always|{_LASTING}|every time|whenever|remember|prefer|никогда|всегда|jamais|toujours"
    rf"|nunca|siempre|sempre|niemals|immer)\b|{_LASTING_UNSPACED}|不要|必须|总是|ห้าม|ทุกครั้ง"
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
STANDING, CORRECTING, ORDINARY = 100, 60, 10


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def weight(text: str) -> int:
    """How likely the operator's words are to hold a lesson. 0 for a bare acknowledgement."""
    text = text.replace("’", "'").lower()  # matching without case is several times slower
    if len(text) < 60 and _ACKNOWLEDGEMENT.fullmatch(text):
        return 0
    return STANDING if _STRONG.search(text) else CORRECTING if _CORRECTION.search(text) else ORDINARY


def standing_instructions(text: str) -> Iterator[tuple[str, str]]:
    """Each explicit standing instruction as (rule, quote), both in the speaker's own words."""
    # A line that was only wrapped is not a sentence of its own.
    for sentence in sentences(re.sub(r"(?<=[^\s.!?:。！？]) *\\?\r?\n(?= *(?!never|always)[a-z])", " ", text)):
        sentence = sentence[mark.end() :] if (mark := _LIST_MARK.match(sentence)) else sentence
        plain = sentence.replace("’", "'").replace("**", "  ")  # same length, so positions carry over
        start = len(plain) - len(plain.lstrip())
        if plain.rstrip().endswith(("?", "？")):
            if (asking := _POLITE_QUESTION.search(plain)) is None:
                continue
            lasts = re.search(rf"(?i){_LASTING}", plain[: asking.start()])
            start = start if lasts else asking.end()
        order = _ORDER.search(" ".join(plain[start:].split()))
        if order is None or _ONE_OFF.search(plain) or (order["lasting"] and _ABOUT_THE_SPEAKER.search(plain)):
            continue
        reaction = _REACTION.match(plain, start)
        assert reaction is not None  # it can match nothing
        # "Stop" is a reaction in "Stop, never…" and the order itself in "Stop using…".
        stop = re.search(r"(?i)\b(?:stop|remember)\s+$", reaction[0])
        quote = sentence[reaction.start() + stop.start() if stop else reaction.end() :]
        rule = " ".join(quote.replace("**", "").split()).rstrip("?!")
        yield (
            rule[:1].upper() + rule[1:] + ("." if rule[-1:].isalnum() and rule[-1:] < "\u0e00" else ""),
            quote,
        )
