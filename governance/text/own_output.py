"""The marks on everything that Countersign writes, and how to take that text out of a transcript."""

import re

BLOCK_BEGIN = "<!-- countersign:begin -->"
BLOCK_END = "<!-- countersign:end -->"
BLOCK_HEADING = "## Rules approved by the operator (Countersign)"
JOB_MARK = "<countersign-job>"
HELPER_FOLDER = "countersign-helper"

_OWN_OUTPUT = re.compile(
    r"""
      <!--\s*countersign:begin.*?(?:countersign:end\s*-->|\Z)
    | <(countersign[\w-]{0,20})[^<>\n]{0,200}>.*?(?:</\1>|\Z)
    | \bL\d+\ ·\ (?:(?!\nL\d+\ ·\ ).){0,3000}?(?:Skeptic:|No\ model\ checked|Your\ own\ wording)[^\n]*   # a card
    | (?:\b[CDFIKLPRSTUWZ]\d+\ ·\ |\[L\d+\]\ )[^\n]*                                               # a rule on a line
    | ^(?:│|Again:\ (?:Operator|Agent|Tool),)[^\n]*                                  # the context in `why`
    | Thrown\ out\ ·\ .{0,1000}?Why:[^\n]*
    | (?:Countersign\ ·\ |\#*\ ?Rules\ approved\ by\ the\ operator\ \(Countersign\))[^\n]*
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def split_own_output(text: str) -> tuple[str, str]:
    """The text without Countersign's own output, and that output."""
    if " · " not in text and "│" not in text and "[L" not in text and "ountersign" not in text:
        return text, ""
    return _OWN_OUTPUT.sub("\n", text).strip(), "\n".join(m[0] for m in _OWN_OUTPUT.finditer(text))
