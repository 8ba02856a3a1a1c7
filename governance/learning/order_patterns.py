"""The regular expressions by which cues.py tells a standing order from other sentences."""

import re
from functools import cache

from governance.learning import other_languages

LASTING = (
    r"from now on|from (?:here|this point|today) (?:on(?: out|wards?)?|forward)|going forward|moving forward|henceforth"
    rf"|in (?:the )?future|as a (?:general |standing )?rule|for future reference|{other_languages.LASTING}"
)
_POLITE = r"(?:(?:please|pls|just|and|but|also|so|then|now|remember to|be sure to|make sure (?:to|you))[ ,]+){0,4}"
# "Never X" is an order only with no subject before it, and a verb in its base form after it.
_NOT_AN_ORDER = (
    r"mind|again\b\W*$|have|had|has|been|was|were|is|did|got|gets|saw|seen|said|heard|thought|knew|known|made|went"
    r"|gone|took|told|felt|found|ran|came|done|meant|gonna|going|would|will|the|a|an|in|on|at|so|too|before|good"
    r"|here|there|up|full|nice|happy|glad|great|fun|better|true|false|\w+(?<!e)(?<!mb)ed|\w{3,}ing|\w+[^\Wsuai]s"
    r"|for|to|with|of|as|by|from|or|and|until|unless|forget that|\w*thing"
    # What a program does or fails to do, in a bug report.
    r"|(?:finish|complete|exit|end|return|load|start|stop|arrive|appear|work|fail|crash|hang|pass|respond|welcome)"
    r"(?=\W*$)"
    r"|(?:get|see|receive|hit) (?:an? |the |this |that |any )?(?:same )?(?:\d{3}|error|timeout|response|exception)s?"
)
_ASKING = (
    r"i(?: want| need| expect|'d like| would like| (?:already )?told| asked) you to"
)
_NO_NEED = "need|see|know|have|get|remember|care|think|worry|understand|mind"
_RUNNING_THING = r"(?:it|this|that)\W*$|(?:the|this|that) (?:\w+ )?(?:server|job|process|container|script|build|task)\b"
_AT_LEISURE = r"(?:get|have|find) (?:a |the |some )?(?:chance|time|moment|minute|sec)|(?:are|feel) (?:ready|free|done)"
_NAME = r"(?!(?:it|this|that|these|those|\d+)\b)[\w.+#`-]+"
_NEVER = rf"(?:never|always)(?:,? ever,?|, [\w' ]{{3,40}},)? (?!(?:{_NOT_AN_ORDER})\b)[\w`\"']"
_VERB = (
    r"(?:use|ask|avoid|keep|check|run|write|send|reply|answer|put|include|tell|let me|cc|copy|make|don'?t|do not|add"
    r"|confirm|attach|give|show|book|open|create|sign|call|start|wait|get|read|look|test|save|back up|mention|cite"
    r"|double-check|verify|leave|skip|format|round|link|update|commit|name|be|just|only|stop)\b"
)
_DEFINITE = r"(?:the|this|that|these|those|it|them|one)\b"
_TOLD_BEFORE = (
    r"i(?:'ve| have)? (?:already )?(?:told|asked) you (?:this )?(?:before|already|twice|(?:\w+ ){1,2}times)"
    r"|i keep telling you|how many times do i have to (?:tell you|say (?:it|this))|for the (?:last|\w+(?:th|rd)) time"
)
# What recurs in anybody's work. Named with no article, it means all of its kind, and so an order about it lasts.
_KINDS = (
    r"(?:e-?mails|messages|replies|responses|answers|reports|summaries|updates|drafts|documents|posts|newsletters"
    r"|commits|prs|pull requests|reviews|releases|invoices|quotes|proposals|contracts|meetings|calls|bookings|flights"
    r"|clients|customers|leads|prospects|suppliers|vendors|subject lines|weekends|holidays"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun|week)days)"
)
_OF_A_KIND = (
    rf"(?:(?:all|any) )?(?:(?:your|our) )?(?!{_DEFINITE}|(?:both|some|two|three|last|other|old|my|\d+)\b)"
    rf"(?:[\w-]+ )?{_KINDS}"
)
_PLEASE = r"(?:,? (?:please|pls|thanks))?\W*$"
_NO_OCCASION = (
    r"(?!.*\b(?:this|these|those|it|them|yet|now|already|tomorrow|yesterday|while|until|but|so|why|attached"
    r"|by (?:\d|noon|\w+day\b|the end|eod)|(?:next|last) \w+|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b)"
)
_NOTHING_DEFINITE = rf"{_NO_OCCASION}(?!.*\b(?:the|that|anything|first|just)\b)"
_OF_KINDS = (
    rf"(?:don'?t|do not) (?!(?:{_NO_NEED}|forget|bother)\b){_NO_OCCASION}(?!.*\bthat\b)\w+ [\w' -]{{3,60}} "
    rf"(?:in|on) {_OF_A_KIND}{_PLEASE}",
    rf"(?:no|avoid|i don'?t want) (?!(?:new|news|more|errors?|issues?|problems?|changes?|luck|sign|word)\b)"
    rf"{_NOTHING_DEFINITE}[\w -]{{3,40}} (?:in|when \w+ing(?: to)?) {_OF_A_KIND}(?:, ever)?{_PLEASE}",
    rf"(?:use|prefer) {_NOTHING_DEFINITE}[^,]{{3,60}} (?:in|for|with) {_OF_A_KIND}{_PLEASE}",
    rf"(?:don'?t|do not|only) (?!(?:{_NO_NEED}|forget|bother)\b){_NO_OCCASION}\w+ {_OF_A_KIND} "
    r"(?:(?:before|after) (?:\d|noon)|during (?!the)|outside|at night|on \w+s\b|with \w+s\b)",
    rf"(?:{_OF_A_KIND}(?: (?:to|for) {_KINDS})?|(?:every|each) (?:\w+ )?(?:e-?mail|reply|report|commit|pr|invoice)) "
    rf"(?<!clients )(?<!customers ){_NO_OCCASION}(?:needs an? |(?:must|should|needs? to|ha(?:ve|s) to) (?:not )?"
    r"(?:have an?|include|contain|state|mention|cite|carry|use|(?:start|end|open|close) with"
    r"|be (?:in (?!the)|under|short|brief|plain|polite|formal|signed|written|no )))",
    rf"when (?:you \w+|\w+ing) (?:to |with )?{_OF_A_KIND}, {_POLITE}{_VERB}",
    r"(?:if|when|whenever) (?:an? (?:\w+ )?(?:customer|client|lead|supplier|vendor)|someone|anyone|somebody) "
    rf"(?:asks|wants|requests|complains)\b(?![^,]*\b{_DEFINITE})[^,]{{0,80}}, "
    rf"{_POLITE}(?:{_VERB}|forward|escalate|offer)",
    rf"(?:remember|don'?t forget) to {_NO_OCCASION}.{{3,100}} "
    rf"(?:before (?:committing|pushing|merging|sending|deploying)|when (?:you \w+|\w+ing) {_OF_A_KIND})\W*$",
    rf"(?:remember|keep in mind)(?::| that|,) {_NO_OCCASION}"
    rf"(?:we (?!(?:have|need|are|were|\w+ed)\b|.* at )|{_OF_A_KIND} "
    r"(?!(?:are|were) \w+ing|\w+ed\b))\w",
    r"no more (?:emojis?|exclamation \w+|em.?dashes|bullet points|jargon|disclaimers|hashtags|apologies)",
    r"(?:stop|quit) (?:apologi[sz]ing|hedging|rambling)\W*$|note for (?:the )?future: ?\w",
    rf"(?:you(?:'re| are) (?:not allowed|forbidden) to|you must(?: not|n'?t) (?!have|be\b)|i don'?t want you to"
    rf"|i(?:'d| would) (?:rather|prefer) (?:that )?you (?:didn'?t|don'?t|not)) ?"
    rf"{_NOTHING_DEFINITE}(?!.*(?:,|\bhere))\w+ \w",
    r"i(?:'d| would) (?:rather|prefer) (?:that )?you (?:ask|check)(?:ed)?(?: with)?(?: me)? before \w+ing "
    rf"(?!.*\b{_DEFINITE})",
    rf"under no circumstances?,? (?:should you |must you )?{_NO_OCCASION}(?!.*\bthat\b)\w",
    r"call me (?!back|later|now|first)\w+, not \w+\W*$|(?:don'?t|do not) call me (?:sir|ma'?am|boss|buddy|mrs?|ms)\b",
    rf"{_VERB} (?!.*\b(?:it|what|why|whether|if|that|which)\b).{{3,100}} every time\W*$",
)
# Said of the sentence before it.
IS_TO_LAST = re.compile(
    rf"(?i){_POLITE}(?:(?P<recall>(?:remember|don'?t forget) (?:that|this)|keep (?:that|this) in mind)"
    r"|always|every time|(?:that|this)(?:'s| is) (?:a|the) (?:\w+ )?rule|make (?:that|this|it) a (?:rule|habit)"
    r"|(?:that|this) (?:goes for|applies to) (?:all|every|any) future [\w ]{3,30}"
    rf"|(?:do (?:that|this|it) )?(?:{LASTING})|always do (?:that|this)|do (?:that|this) every time)"
    rf"(?: (?:{LASTING}|for (?:the future|next time)))?{_PLEASE}"
)
CAN_LAST = re.compile(
    rf"(?i)(?!(?:i|you|it|that|this|he|she|they|there|thanks?|great|good|perfect|sorry)\b){_NO_OCCASION}"
    r"(?!.*\b(?:was|were|had|failed|broke|\w+day at)\b)\S+ .*[^?？]$"
)
# "The client is angry. Keep that in mind." is news, and "Call Bob. Remember that." an errand.
OF_ONE_THING = re.compile(
    r"(?i)(?:\S+ ){0,2}(?:the|my|an?)\b|\S+ \w+ed\b|(?:call|e-?mail|book|buy|pay|tell|pick|order|cancel)\b"
)
_ORDERS = (
    _NEVER,
    rf"(?:here |in this \w+ )?we (?!(?:never|always) (?:get|see|hit|receive|forget|seem|end up)\b){_NEVER}",
    r"(?:you|we) (?:(?:should|must|need to|have to|are to) (?:never|always)|(?:never|always) (?:need|have) to) \w",
    rf"i (?:never|always) want \w|{_ASKING} {_NEVER}",
    rf"(?:don'?t|do not) (?:ever \w|(?!(?:{_NO_NEED})\b).{{3,120}}(?: again| any ?more|, ever)\W*$)",
    rf"(?:stop|quit) (?!\w*thing|(?:work|stag|spr|str)ing)\w{{2,}}ing (?!{_RUNNING_THING}|now\b|and\b)\w",
    rf"(?:whenever|every time|each time|any ?time) you (?!{_AT_LEISURE}|(?:can|like|want),)[^,]{{3,100}}, "
    r"(?!(?:it|i|the|you|we|there|they|my|this|that|\w+[^\Wsuai]s|\w+thing)\b)",
    rf"(?:before|after|when|whenever|if) (?:you|\w+ing)\b[^,]{{0,80}}? (?<! i )(?<! we )(?<! you )(?<!they ){_NEVER}",
    rf"use {_NAME}(?:, never|,? not) {_NAME}(?:,? (?:here|in this \w+))?\W*$",
    rf"next time(?: you [^,]{{3,80}})?,? {_POLITE}{_VERB}|"
    rf"(?:by default|in general|starting (?:now|today)),? {_POLITE}{_VERB}",
    rf"{_VERB}.{{3,150}}(?: next time| by default|, (?:always|(?:every|each) time)| every single time)\W*$",
    rf"{_ASKING} (?!never|always)\w.{{3,150}}, always\W*$|{_VERB}.{{3,150}} (?:everything|anything) you (?:send|write)",
    rf"(?:ask|check with|confirm with) me (?:first )?before (?:you )?\w+ (?!.*\b{_DEFINITE})\w",
    rf"only use [^,]{{3,80}}, never \w|{_VERB}[^,:]{{3,80}}, never (?!mind)\w",
    rf"(?:{_VERB}|you (?:must|need to|have to|should) ).{{0,120}} (?:before|after) (?:every|each|any)\b(?! of)",
    r"(?:new |standing |house |golden )(?:rule|instruction): ?\w|rule: ?\w|make it a (?:habit|rule) to \w",
    r"remember(?::| that|,) .{3,150}\b(?:every time|always|never|each time)\b|no [^,]{3,80}, (?:ever|period)\W*$",
    rf"(?:for|in|on) (?:all|any|every) (?:future|new) [^,]{{3,40}}, {_POLITE}{_VERB}",
    rf"i(?:'d)? prefer (?!{_DEFINITE}|option|an? |to |not )(?!.*\b{_DEFINITE}).{{3,80}} "
    r"(?:over|to|in|for|not|rather than) \w",
    r"i (?:prefer|like it) (?:that|when|if) you \w|i (?:don'?t like|hate) (?:it )?when you \w",
    rf"(?:{_TOLD_BEFORE})(?:[,:]? (?:not )?to \w|\W+{_POLITE}{_VERB})",
    rf"we (?:don'?t|do not) (?:use|commit|push|deploy|send|allow) (?!{_DEFINITE}).{{2,60}} "
    r"(?:here|in this \w+|at all)\b",
    rf"(?:we use|this (?:repo|project|team|codebase) uses) {_NAME}(?: here)?(?:,? not|,? never| instead of) {_NAME}",
    rf"(?:don'?t|do not) use {_NAME}(?: here)?[,;] ?use {_NAME}(?: instead)?\W*$",
    r"(?:don'?t|do not) .{3,100} (?:without|unless) (?:first )?"
    r"(?:asking|checking with|my |approval|permission|i (?:ask|say|approve))",
    # With nothing definite in it, a ban is about a kind of thing: "don't put emoji in commit messages".
    rf"(?:don'?t|do not) (?!(?:{_NO_NEED}|forget|bother)\b)(?!.*\b(?:{_DEFINITE}|yet|now|my|our|any)\b)"
    r"\w+ [\w -]{3,60} (?:in|on|to|for|with|after) (?:\w+ )?\w+[^\Wsuai]s\W*$",
    r"(?:it|they|(?!th(?:is|at) )[\w' -]{3,60}) (?:should|must) (?:never|always) "
    r"(?!(?:have|happen|fail|take|be (?:this|that|so|null|possible))\b|.*\b(?:but|yet|why)\b)\w",
    r"(?:every|each|any|all) [\w ]{3,40} you \w+ (?:\w+ ){0,3}(?:needs?|must|should|has to|have to) \w",
    *_OF_KINDS,
    *other_languages.ORDERS,
)
_CLAUSE_START = (
    r"(?:^|[:;,—–]\s*|\s-\s|\b(?P<joined>and|but)\s+(?=never|always|please))"
)


@cache
def order() -> re.Pattern[str]:
    """Compiled at its first use, since that takes a tenth of a second."""
    return re.compile(
        rf"(?i){_CLAUSE_START}(?P<order>{_POLITE}(?:{'|'.join(_ORDERS)}))"
        rf"|(?P<lasting>\b(?:{LASTING})\b(?! (?:versions?|releases?|work with|with)\b)"
        rf"|{other_languages.LASTING_UNSPACED}|{other_languages.ORDERS_UNSPACED})"
    )


# A clause whose subject could carry over to the verb after "and never".
HAS_SUBJECT = re.compile(
    r"(?i)(?:^|[:;,] )(?:i|they|users|tests|(?:the|my|our|these|those|some|all) (?:\w+ )?\w+[^\Ws]s) [^:;,]*,? ?$"
)
NAMES_A_VALUE = re.compile(
    r"(?i)(?:\w_\w+|\b(?:to|slogan|motto|title|label|caption|headline|tagline|like|such as|saying|says|reads)):[^:;]*$"
)
ADVICE = re.compile(
    r"(?i)(?:please |just )?(?:use|ask|avoid|keep|prefer|check|run|write|send|reply|answer|put|include|tell|let me|cc"
    r"|be|try|remember|make sure|don't|do not|never|always|(?:you|we) (?:should|must))\b"
    r"(?!.*\b(?:so|can|could|might|may|will|case|is|are|dates?|times?|timestamps?)\b)"
)
ONE_OFF = re.compile(
    r"(?i)\b(?:for now|this time|(?:just )?this once|(?<!starting )(?<!from )(?<!as of )(?:today|tonight)(?!'s)"
    r"|for the moment|right now|until (?:tomorrow|further notice|i(?:'m| am| get| come) back)"
    r"|(?:for|in) this (?:one|task|pr|session|run|conversation|chat|experiment|ticket)"
    rf"|(?<!ab )(?<!de ){other_languages.ONE_OFF})\b|{other_languages.ONE_OFF_UNSPACED}"
)
ABOUT_THE_SPEAKER = re.compile(
    rf"(?i)(?:^|(?:{LASTING}),? )(?:i(?:'ll|'m| will| am| might| may| think| hope)\b(?! (?:need|want|expect) you)"
    r"|we (?:might|may|could)|maybe|perhaps|(?:the|this|that)(?: \w+)? (?:looks|seems|sounds)"
    r"|it(?:'s|'ll| will| would| might| may| is)\b"
    r"(?! (?:forbidden|mandatory|required|not (?:ok|okay|allowed)|your)\b))\b"
)
POLITE_QUESTION = re.compile(r"(?i)\b(?:can|could|would|will) you(?: please)? ")
# In "no more meetings from now on", the "no" is the rule.
NO = r"no(?= ?[,:;—–-]| (?:no|never|always|don'?t|do|please|pls|stop|use|you|we|i|from|going|next|that|wait|just)\b)"
REACTION = re.compile(
    rf"(?i)(?:(?:{NO}|nope|yes|ok(?:ay)?|hey|hi|wait|stop|ugh|argh|hmm+|look|listen|also|and|but|so|again|actually"
    r"|btw|by the way|oh|thanks?(?: you)?|good|great|please|pls|note|remember|reminder|rule|important|wrong"
    r"|one more thing|how many times do i have to tell you|(?:that|this)(?:'s| is| was) (?:not )?\w+"
    rf"|{_ASKING}(?= never| always)"
    r"|(?:(?:as|like) )?i(?:'ve)? (?:already )?(?:told you|said)(?: before| already| twice)?)\b[\s,:;—–-]+)*"
)
