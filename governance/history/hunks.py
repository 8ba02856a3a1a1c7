"""The difference between two versions of a file as the operator sees it, and its reversal in the real file."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from governance.errors import CountersignError
from governance.history.files import decode
from governance.text.own_output import BLOCK_BEGIN, BLOCK_END, BLOCK_HEADING
from governance.text.redaction import MARKER, redact

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_RULE = re.compile(r"[ \t]*[-*+][ \t]+\\?\[L\d+\\?\]")
_EXACT_UP_TO_LINES = 2000  # beyond this, lines that are everywhere are not used as anchors


class ChangedSince(CountersignError):
    pass


@dataclass(frozen=True, slots=True)
class Hunk:
    start: int  # among the lines of the newer version
    removed: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(slots=True)
class _Piece:
    shown: str  # one redacted line; empty for what is hidden
    raw: str


class Version:
    """A file as redacted lines, each tied to the real text that it stands for."""

    def __init__(self, content: bytes, *, hides_rules: bool = False) -> None:
        """The rulebook's own lines are no change of anybody else's, so a rule file hides them."""
        text, self._bom, self._codec = decode(content)
        self.hides_rules = hides_rules
        self.newline = found[0] if (found := re.search(r"\r\n|\n|\r", text)) else "\n"
        self._pieces = _paired(_LINE.findall(text), _LINE.findall(redact(text)))
        if hides_rules:
            _hide_rules(self._pieces)
        self.lines = [piece.shown for piece in self._pieces if piece.shown]

    @property
    def text(self) -> str:
        return "".join(self.lines)

    def with_replaced(self, edits: list[tuple[int, int, tuple[str, ...]]]) -> bytes:
        """Each edit is a range of `lines` and what takes its place. Every other byte stays."""
        pieces = [piece.raw for piece in self._pieces]
        places = [at for at, piece in enumerate(self._pieces) if piece.shown] + [len(pieces)]
        pieces.append("")
        for start, end, lines in edits:
            for at in places[start:end]:
                pieces[at] = ""
            pieces[places[start]] = "".join(lines).replace("\n", self.newline) + pieces[places[start]]
        *body, last = [piece for piece in pieces if piece] or [""]
        ended = (piece if piece.endswith(("\n", "\r")) else piece + self.newline for piece in body)
        return self._bom + ("".join(ended) + last).encode(self._codec, _errors(self._codec))


def between(old: Version, new: Version) -> list[Hunk]:
    return [
        Hunk(start, tuple(old.lines[old_start:old_end]), tuple(new.lines[start:end]))
        for tag, old_start, old_end, start, end in _matcher(old.lines, new.lines).get_opcodes()
        if tag != "equal"
    ]


def reverse(hunks: list[Hunk], shown: Version, current: Version) -> tuple[bytes, int]:
    """The current file with these hunks of `shown` reversed, and how many had to be left for a secret in them."""
    blocks = _matcher(_bare(shown.lines), _bare(current.lines)).get_matching_blocks()
    now_at = {old + step: new + step for old, new, size in blocks for step in range(size)}
    now_at |= {-1: -1, len(shown.lines): len(current.lines)}
    edits, left = [], 0
    # A secret that cannot be put back may be the one that another hunk holds, having only moved.
    lacks_a_secret = any(MARKER in line for hunk in hunks for line in hunk.removed)
    for hunk in hunks:
        # Lines that were only removed go back between the neighbours that they had.
        span = range(hunk.start, hunk.start + len(hunk.added)) if hunk.added else range(hunk.start - 1, hunk.start + 1)
        places = [now_at.get(at) for at in span]
        if not hunk.added and hunk.start == len(shown.lines) and (last := places[0]) is not None:
            is_back = set(_bare(list(hunk.removed))) & set(_bare(current.lines[last + 1 :])) - {""}
            places[1] = None if is_back else last + 1  # what was appended since is no obstacle
        first = places[0]
        if first is None or places != list(range(first, first + len(span))):
            raise ChangedSince("those lines have changed since")
        if lacks_a_secret and any(MARKER in line for line in (*hunk.removed, *hunk.added)):
            left += 1
        else:
            start = first if hunk.added else first + 1
            edits.append((start, start + len(hunk.added), hunk.removed))
    expected, content = list(current.lines), current.with_replaced(edits)
    for start, end, lines in reversed(edits):
        expected[start:end] = lines
    # A secret of several lines hides where it ends, so the result is checked before anything is written.
    if MARKER in current.text and _said(Version(content, hides_rules=current.hides_rules).lines) != _said(expected):
        raise ChangedSince("I cannot tell where a secret in it ends")
    return content, left


def _said(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip()]


def _paired(raw: list[str], shown: list[str]) -> list[_Piece]:
    shown = [re.sub(r"\r\n?$", "\n", line) for line in shown]
    if len(raw) == len(shown):
        return list(map(_Piece, shown, raw))
    pieces: list[_Piece] = []
    # A private key is many lines and one marker.
    for tag, raw_start, raw_end, start, end in _matcher(_bare(raw), _bare(shown)).get_opcodes():
        if tag == "equal":
            pieces += map(_Piece, shown[start:end], raw[raw_start:raw_end])
        else:
            pieces.append(_Piece("".join(shown[start:end][:1]), "".join(raw[raw_start:raw_end])))
            pieces += (_Piece(line, "") for line in shown[start + 1 : end])
    return pieces


def _hide_rules(pieces: list[_Piece]) -> None:
    is_inside = follows_rule = False
    for piece in pieces:
        line = piece.shown.strip()
        is_inside |= line == BLOCK_BEGIN
        follows_rule = bool(_RULE.match(piece.shown) or (follows_rule and re.match(r"[ \t]+\S", piece.shown)))
        if is_inside and (follows_rule or line in (BLOCK_BEGIN, BLOCK_HEADING, BLOCK_END, "")):
            piece.shown = ""
        is_inside &= line != BLOCK_END


def _matcher(old: list[str], new: list[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, old, new, autojunk=len(new) > _EXACT_UP_TO_LINES)


def _bare(lines: list[str]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


def _errors(codec: str) -> str:
    return "surrogateescape" if codec == "utf-8" else "surrogatepass"
