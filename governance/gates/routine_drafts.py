"""Which drafts are routine enough for a standing approval, and what the operator has decided about their like."""

import hashlib
import json
import re
from typing import Any

import sqlalchemy as sa

from governance.config.fleet import Fleet
from governance.gates import claims, headers, holds, payloads
from governance.gates.holds import Hold
from governance.gates.payloads import DRAFT, Payload
from governance.hook import matching
from governance.ledger.audit import SYSTEM
from governance.ledger.database import Tx
from governance.ledger.schema import audit, hold
from governance.review.proposals import Proposal
from governance.text.normalise import reveal
from governance.text.redaction import redact

REJECTED = ("proposal.rejected",)
OVERRULED = (*REJECTED, "proposal.superseded", "proposal.undone")
_SUBJECT_KEYS = ("subject", "title")
_SEPARATOR = re.compile(r"[,;\n]")


def envelope(payload: Payload) -> str:
    """Equal for drafts that differ only in subject and text. Any other field may change who gets it, or how."""
    rest = _without_wording(payload.input, payload, "")
    parts = [payload.gate, payload.tool, payload.party, rest]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def is_plain(payload: Payload) -> bool:
    """Whether it is a message to one recipient, with nothing in it that a card would warn of."""
    if payload.kind != DRAFT or not payload.body_path or payload.lacks_text:
        return False
    # A shell line can do more than send, and can make its text when it runs.
    if payload.command is not None or payload.attachments or payload.stored:
        return False
    if payload.edit_of or payload.redo_of or payload.breaks:
        return False
    if payload.guess or not _has_one_recipient(payload):
        return False
    written = "\n".join(_lines(payload.input))
    has_secret = redact(written) != written
    has_hidden_text = reveal(written) != written or headers.decoded_words(written)
    return not has_secret and not has_hidden_text


def is_routine(tx: Tx, fleet: Fleet, proposal: Proposal) -> bool:
    """Whether it is plain, repeats no recent draft, and rests on no fact in doubt."""
    if not is_plain(payloads.of(proposal)) or holds.duplicates(tx, proposal.id):
        return False
    return not claims.doubts(tx, fleet, proposal)


def alike(held: Hold) -> list[sa.ColumnElement[bool]]:
    """Conditions for the holds of the same agent, gate and recipient."""
    return of_recipient(held.agent, held.gate, held.party)


def of_recipient(agent: str, gate: str, party: str) -> list[sa.ColumnElement[bool]]:
    return [hold.c.agent == agent, hold.c.gate == gate, hold.c.party == party]


def last_decision(
    tx: Tx, actions: tuple[str, ...], which: list[sa.ColumnElement[bool]]
) -> float:
    """When a person last so decided one of these drafts, or 0. The audit trail remembers it even after a `revive`."""
    drafts = sa.select(hold.c.proposal_id).where(*which)
    query = sa.select(sa.func.max(audit.c.at)).where(
        audit.c.subject.in_(drafts),
        audit.c.action.in_(actions),
        audit.c.actor != SYSTEM,
    )
    return float(tx.value(query) or 0)


def _has_one_recipient(payload: Payload) -> bool:
    party = payload.party.strip()
    if not party or _SEPARATOR.search(party) or party.count("@") > 1:
        return False
    return len(matching.recipients({"fields": {}}, payload.input)) <= 1


def _without_wording(fields: dict[str, Any], payload: Payload, prefix: str) -> Any:
    rest = {}
    for key, value in fields.items():
        is_subject = key in _SUBJECT_KEYS and value == payload.subject
        if is_subject or prefix + key == payload.body_path:
            continue
        if isinstance(value, dict):
            value = _without_wording(value, payload, f"{prefix}{key}.")
        rest[key] = value
    return rest


def _lines(value: Any, label: str = "") -> list[str]:
    """Each value after its key, by which a secret may be recognised."""
    if isinstance(value, dict):
        return [line for key, item in value.items() for line in _lines(item, key)]
    if isinstance(value, list):
        return [line for item in value for line in _lines(item, label)]
    return [f"{label}: {value}"]
