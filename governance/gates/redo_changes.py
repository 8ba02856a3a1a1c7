"""The lines of a card that say how a draft differs from the one that was sent back."""

import difflib
import re

from governance.gates import payloads
from governance.gates.payloads import Payload
from governance.ledger.database import Tx
from governance.review import proposals
from governance.text.normalise import clip, fold, reveal
from governance.text.redaction import redact

_MAX_CHANGES = 6
_LINE_CHARS = 110
_MAX_SENTENCES = 300


def lines(tx: Tx, payload: Payload) -> list[str]:
    """Only a summary. The whole new text follows on the card."""
    earlier = proposals.get(tx, payload.redo_of or "")
    if earlier is None:
        return []
    before = payloads.of(earlier)
    found = [f"Redo of {earlier.id}. Your note: {_one_line(earlier.note)}"]
    if before.account != payload.account:
        found.append(f"⚠️ Another recipient. It was: {_one_line(before.party)}")
    if before.subject != payload.subject:
        found.append(f"The subject was: {_one_line(before.subject)}")

    old = _text(before)
    new = _text(payload)
    changes = _changes(_sentences(old), _sentences(new))
    if not changes:
        return [*found, "⚠️ Its text has not changed."]
    found.append(f"What changed ({len(old.split())} → {len(new.split())} words):")
    found += changes[:_MAX_CHANGES]
    if len(changes) > _MAX_CHANGES:
        found.append(f"And {len(changes) - _MAX_CHANGES} more.")
    return found


def _text(payload: Payload) -> str:
    return redact(payload.content)


def _sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])\s+|\n", text, maxsplit=_MAX_SENTENCES)
    return [fold(part) for part in parts if part.strip()]


def _changes(old: list[str], new: list[str]) -> list[str]:
    changes = []
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            changes += [
                f"➖ {_one_line(sentence)}" for sentence in old[old_start:old_end]
            ]
            changes += [
                f"➕ {_one_line(sentence)}" for sentence in new[new_start:new_end]
            ]
    return changes


def _one_line(text: str) -> str:
    return reveal(clip(redact(text), _LINE_CHARS), one_line=True)
