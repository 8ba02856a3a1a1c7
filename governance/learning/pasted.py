"""Tells what the operator typed from what they pasted, quoted or forwarded."""

import re

_PASTED = re.compile(
    r"""(?imx)
      (?P<fence>```|~~~|"{3})(?s:.*?)(?:(?P=fence)|\Z)
    | <(?P<tag>pasted[\w-]*|quote|blockquote|email|document|file|message|untrusted[\w-]*)\b[^>\n]*>
        (?s:.*?)(?:</(?P=tag)[^>\n]*>|\Z)
    | ^[ \t]*>[^\n]*
    | \b(?:wrote|writes|said|says|saying|replied|reads|asks|asked|sent(?:\ (?:me|us|this))*)(?<!\bI\ said)[:,]?\s*
        (?:"[^"]{8,}"|“[^”]{8,}”|«[^»]{8,}»|'[^\n]{8,}')
    # From any of these, everything to the end is somebody else's.
    | (?: -{2,}\ ?(?:forwarded|original)\ message | begin\ forwarded\ message | \[forwarded\b | \[pasted\ text
        | ^(?:fwd?|forwarded(?:\ from\ [^\n:]{1,60})?|from|subject):\ | ^diff\ --git\ | ^@@\ -\d
        | (?<!\bI\ )(?<!\bI\ just\ )(?<!\bI\ already\ )(?<!\bwe\ )\b(?:wrote|writes|said|says|replied|reads):
        | \b(?:here(?:'s|’s|\ is|\ are)|this\ is|below\ is|look\ at|see|read|got
            |received|found|summari[sz]e|translate|reply\ to)
            \ [^\n:.]{0,50}\b(?:e-?mail|message|mail|post|page|article|ticket|review|comment|log|output
            |letter|reply|readme|text|they\ sent|(?:he|she)\ sent)s?\b[^\n:.]{0,60}:
        | \b(?:pasting|pasted|forwarding|forwarded|copied)\b[^\n:.]{0,60}:
        | \b(?:e-?mail|message|note|reply|this)\ from\ [^\n:.]{1,60}:
      )(?s:.*)
    """
)
_HINTS = re.compile(r"[:>`~\"“«'\[]|--|@@")
_TOO_LONG_TO_BE_TYPED = 4000
Segment = tuple[str, bool]  # text, and whether the operator typed it


def segments(text: str) -> list[Segment]:
    parts: list[Segment] = []
    position = 0
    for match in _PASTED.finditer(text) if _HINTS.search(text) else ():
        parts += [*_unmarked(text[position : match.start()]), (match[0], False)]
        position = match.end()
    return [part for part in (*parts, *_unmarked(text[position:])) if part[0]]


def _unmarked(text: str) -> list[Segment]:
    """Of a very long stretch, only the first and the last paragraph pass as typed."""
    if len(text) <= _TOO_LONG_TO_BE_TYPED:
        return [(text, True)]
    start = min(text.find("\n\n") % len(text), 600)
    end = max(text.rstrip().rfind("\n\n"), len(text) - 600)
    return [(text[:start], True), (text[start:end], False), (text[end:], True)]
