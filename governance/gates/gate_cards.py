"""The card of a draft or payment: Countersign's lines, then the whole payload."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.config.local_time import date_mark, iso, short_date
from governance.gates import (
    attachment_transfer,
    attachments,
    claims,
    decisions,
    headers,
    holds,
    payloads,
    redo_changes,
    rule_lines,
    run_time_text,
)
from governance.gates.holds import Hold
from governance.gates.payloads import DRAFT, PAYMENT, STRICT_CHECK, Payload
from governance.ledger.database import Tx
from governance.ledger.outbox import Buttons, Document, Message
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.marks import Mark
from governance.text.normalise import clip, plural, reveal, utf16_length
from governance.text.redaction import MARKER, redact, redact_values

# the rest of a message is for our own lines, which change with the state
_FITS_ON_THE_CARD = 2200
_AS_A_FILE_FROM = 16_000
_MAX_DUPLICATES = 2
_DUPLICATE_STATES = {
    "pending": "which also waits",
    "unknown": "which may have gone out",
    "failed": "which reported a failure",
}


class GateCards:
    def __init__(self, fleet: Fleet, home: Home) -> None:
        self._fleet = fleet
        self._home = home

    def card(
        self, tx: Tx, proposal: Proposal, listing_id: int | None = None
    ) -> Message:
        """What does not fit goes ahead of the card, so that its buttons arrive last."""
        payload = payloads.of(proposal)
        hold = holds.get(tx, proposal.id)
        attachment_transfer.fetch(tx, self._home, payload.attachments)
        written, files = self.as_written(payload)
        masked = redact(written)
        content = reveal(masked)

        title = self._title(tx, proposal)
        lines = [f"{proposal.id} · {proposal.agent} · {title}"]
        if proposal.kind == PAYMENT:
            lines += _payment_lines(payload, hold)
        if proposal.state == "pending":
            lines += rule_lines.lines(tx, proposal, payload)
            if not payload.is_strict_call:
                lines += self._warnings(tx, proposal, payload)
                lines += _encoded_word_warning(masked)
            lines += _secret_warnings(proposal, written, masked)
            if content != masked:
                lines.append("⚠️ It holds invisible characters, shown as ⟨U+…⟩.")
            lines += redo_changes.lines(tx, payload)
            lines.append(self._call_to_action(tx, proposal, payload, hold))

        ahead: list[str | Document] = [*files]
        if utf16_length(content) > _FITS_ON_THE_CARD:
            ahead.insert(0, _in_full(proposal, content))
            what = payload.noun
            if payload.party:
                what += f" to {_one_line(payload.party, 200)}"
            content = f"The whole {what} is above: {len(written):,} characters."
        if content:
            lines += ["", content]
        buttons = _buttons(proposal, payload, hold)
        if payload.guess_id and proposal.state == "pending":
            buttons += ((("Never hold this tool", f"ignore {payload.guess_id}"),),)
        text = "\n".join(lines)
        return Message(
            text,
            buttons,
            (proposal.id,),
            listing_id,
            proposal.id,
            tuple(ahead),
            marks=self._dates(tx, proposal, hold),
        )

    def _dates(self, tx: Tx, proposal: Proposal, hold: Hold) -> tuple[Mark, ...]:
        """The one date that the card's own lines hold."""
        schedule = self._fleet.schedule
        if proposal.state == "pending" and hold.deadline:
            return (date_mark(schedule, hold.deadline, tx.now, "\nExpires "),)
        if proposal.decided_at:
            state = self._title(tx, proposal)
            mark = date_mark(schedule, proposal.decided_at, tx.now, "")
            before, date, _ = state.partition(mark.text)
            if date:
                return (replace(mark, after=before),)
        return ()

    def as_written(self, payload: Payload) -> tuple[str, list[Document]]:
        """Return the unmasked text of the payload, and its attachments that are no text."""
        lines = []
        if payload.tool:
            lines.append(f"Tool: {payload.tool}")
        if payload.is_strict_call and payload.cwd:
            lines.append(f"In the folder: {reveal(payload.cwd, one_line=True)}")
        # A payment request has no fields beyond those that head its card.
        is_payment_request = payload.tool is None and payload.kind == PAYMENT
        if not is_payment_request:
            lines += _fields(payload.input, "", payload.body_path)

        parts = ["\n".join(lines), payload.body]
        if payload.tool and payload.kind == DRAFT and not payload.body_path:
            parts[0] = _with_what_was_read(payload, parts[0])
        if payload.stored:
            parts.append(
                "\n".join(["Stored earlier with:", *_fields(payload.stored, "", None)])
            )
        documents = []
        for attachment in payload.attachments:
            copy = attachments.copy_of(self._home, attachment)
            label = f"Attached: {attachment.path} ({attachment.size:,} bytes)"
            text = _text_of(copy)
            if text is None:
                documents.append(Document(Path(attachment.path).name, path=str(copy)))
                parts.append(f"{label}, sent above")
            else:
                parts.append(f"{label}:\n{text}")
        return "\n\n".join(part for part in parts if part), documents

    def as_json(self, tx: Tx, proposal: Proposal) -> dict[str, Any]:
        doubts = []
        if proposal.state in ("pending", "approved"):
            doubts = [doubt.text for doubt in claims.doubts(tx, self._fleet, proposal)]
        return as_json(tx, proposal) | {"doubts": doubts}

    def state(self, tx: Tx, proposal: Proposal) -> str:
        hold = holds.get(tx, proposal.id)
        decided = f"by {proposal.decided_by}, {self._date(tx, proposal.decided_at)}"
        approval = ""
        if hold.approved_at:
            approval = f"; approved {decided}"
        match proposal.state:
            case "approved":
                return f"approved {decided}; {_progress(proposal, hold)}"
            case "done" if hold.outcome == holds.LEFT_TO_THE_AGENT:
                return (
                    f"approved {decided}; left to {proposal.agent}, as {hold.outcome}"
                )
            case "done" if hold.gate == STRICT_CHECK:
                return f"✅ ran; approved {decided}"
            case "done" if proposal.kind == DRAFT:
                return f"✅ sent; approved {decided}"
            case "done":
                return f"✅ paid; approved {decided}"
            case "rejected" if hold.outcome == holds.RETURNED:
                rules = ", ".join(payloads.of(proposal).breaks)
                return f"↩️ returned {decided} (it breaks {clip(rules, 100)})"
            case "rejected" if hold.outcome == holds.SENT_BACK:
                return f"↩️ sent back {decided} ({clip(proposal.note, 100)})"
            case "rejected" if proposal.note:
                return f"❌ rejected {decided} ({clip(proposal.note, 100)})"
            case "rejected":
                return f"❌ rejected {decided}"
            case "undone":
                return f"↩️ cancelled {decided}"
            case "expired":
                return f"expired ({hold.outcome}){approval}"
            case "failed":
                return f"⛔ failed ({hold.outcome}){approval}"
            case "unknown":
                return f"⚠️ outcome unknown ({hold.outcome}){approval}"
            case "superseded" if proposal.decided_by:
                return f"superseded by {proposal.superseded_by}, an edit {decided}"
            case "superseded":
                return f"superseded by {proposal.superseded_by}"
        return proposal.state

    def _title(self, tx: Tx, proposal: Proposal) -> str:
        noun = payloads.of(proposal).noun
        if proposal.state == "pending":
            return noun
        return f"{noun} · {self.state(tx, proposal)}"

    def _warnings(self, tx: Tx, proposal: Proposal, payload: Payload) -> Iterator[str]:
        if proposal.kind == DRAFT:
            yield from _stored_text_warning(payload)
        yield from _duplicate_warnings(tx, proposal)
        for doubt in claims.doubts(tx, self._fleet, proposal):
            yield f"⚠️ {doubt.text}"
        if payload.edit_of:
            yield f"Your edit of {payload.edit_of}."
        if payload.command and run_time_text.is_made_when_run(payload.command):
            yield "⚠️ Part of what this sends may be made only when it runs, and I cannot show you that part."
        if payload.guess:
            does = "pays" if proposal.kind == PAYMENT else "writes to somebody"
            yield f"Held on a guess: I do not know this tool, but it looks as if it {does}."
        if proposal.kind == PAYMENT:
            problem = decisions.over_limit(tx, self._fleet, payload)
            if problem:
                yield f"⛔ It cannot be confirmed: {problem}."

    def _call_to_action(
        self, tx: Tx, proposal: Proposal, payload: Payload, hold: Hold
    ) -> str:
        expires = f"Expires {self._date(tx, hold.deadline)}."
        if payload.is_strict_call:
            return f"Send lets it run, once.\n{expires}"
        if payload.guess_id:
            expires += f" To never hold this tool: ignore {payload.guess_id}"
        if proposal.kind == PAYMENT and not decisions.over_limit(
            tx, self._fleet, payload
        ):
            return f"To pay, type: {what_to_type(proposal)}\n{expires}"
        return expires

    def _date(self, tx: Tx, moment: float | None) -> str:
        return short_date(self._fleet.schedule, moment or tx.now, tx.now)


def what_to_type(payment: Proposal) -> str:
    payload = payloads.of(payment)
    return f"confirm {payment.id} {payload.amount or payload.code}"


def summary(proposal: Proposal) -> str:
    payload = payloads.of(proposal)
    if payload.amount:
        what = f"{payload.amount} {payload.currency or ''}".strip()
    elif payload.is_strict_call:
        what = payload.gist
    else:
        what = payload.tool or proposal.kind
    if payload.party:
        what += f" to {payload.party}"
    return _one_line(f"{proposal.id} · {proposal.agent} · {what}", 160)


def as_json(tx: Tx, proposal: Proposal) -> dict[str, Any]:
    payload = payloads.of(proposal)
    hold = holds.get(tx, proposal.id)
    return {
        "id": proposal.id,
        "kind": proposal.kind,
        "agent": proposal.agent,
        "state": proposal.state,
        "text": redact(payload.body or payload.text.strip()) or summary(proposal),
        "gate": payload.gate,
        "evidence": [],
        "payload": redact_values(payload.released),
        "attachments": [attachment.path for attachment in payload.attachments],
        "like": hold.like,
        "breaks": list(payload.breaks),
        "deadline": iso(hold.deadline),
    }


def _progress(proposal: Proposal, hold: Hold) -> str:
    if hold.used_by == holds.REDEEMED:
        return f"handed to {proposal.agent}, no result reported"
    if hold.outcome == holds.FROZEN:
        return f"waiting, as {proposal.agent} is frozen"
    if hold.used_at and hold.gate == STRICT_CHECK:
        return "running"
    if hold.used_at or payloads.of(proposal).sender:
        return "going out"
    return f"waiting for {proposal.agent}"


def _duplicate_warnings(tx: Tx, proposal: Proposal) -> Iterator[str]:
    duplicates = []
    for proposal_id in holds.duplicates(tx, proposal.id):
        other = proposals.latest_version(tx, proposal_id)
        if other.state in holds.MAY_GO_OUT and other.id != proposal.id:
            duplicates.append(other)
    duplicates.sort(key=lambda other: other.state == "pending")  # decided ones first

    for other in duplicates[:_MAX_DUPLICATES]:
        if proposal.kind == PAYMENT:
            relation = "duplicate of"
        elif other.number < proposal.number:
            relation = "a retry of"
        else:
            relation = "retried as"
        state = _DUPLICATE_STATES.get(other.state, "ALREADY APPROVED")
        yield f"⚠️ Likely {relation} {other.id}, {state}."


def _encoded_word_warning(text: str) -> Iterator[str]:
    if decoded := headers.decoded_words(text):
        shown = _one_line(" … ".join(decoded), 300)
        yield f"⚠️ A mail program shows its =?…?= parts as: {shown}"


def _secret_warnings(proposal: Proposal, written: str, masked: str) -> Iterator[str]:
    if count := masked.count(MARKER) - written.count(MARKER):
        hidden = len(written) - len(masked) + count * len(MARKER)
        used = "used" if payloads.of(proposal).is_strict_call else "sent"
        yield (
            f"⚠️ It holds {plural(count, 'secret')}, masked here ({hidden} characters) but {used} as written. "
            f"To see them: `countersign show {proposal.id} --reveal`."
        )


def _in_full(proposal: Proposal, content: str) -> str | Document:
    if len(content) > _AS_A_FILE_FROM:
        return Document(f"{proposal.id}.txt", text=content)
    return f"{proposal.id} · {proposal.agent} · in full:\n\n{content}"


def _stored_text_warning(payload: Payload) -> list[str]:
    if payload.stored:
        return [
            "⚠️ It sends a stored draft. Below is the call that stored it. I cannot see edits made elsewhere since."
        ]
    # Drafts from earlier releases have no `lacks_text`.
    has_text = (
        payload.body_path or payload.text or payload.command or payload.attachments
    )
    if payload.lacks_text or not has_text:
        return [
            "⚠️ I cannot find its text, so it cannot be shown. It may send something that is stored elsewhere."
        ]
    return []


def _with_what_was_read(payload: Payload, call: str) -> str:
    """Puts the recipient and the text before a call in which they are hard to find, or encoded."""
    read = []
    if payload.party and (payload.command or f": {payload.party}" not in call):
        read.append(f"To: {reveal(payload.party, one_line=True)}")
    text = payload.text.strip()
    if text and text.replace("\n", "\n    ") not in call:
        read.append("Text: " + text.replace("\n", "\n    "))
    return "\n".join([*read, call])


def _amount_lines(payload: Payload) -> list[str]:
    if payload.amount is None and payload.raw_amount:
        raw = _one_line(f"{payload.raw_amount} {payload.currency or ''}".strip(), 80)
        return [
            f"⚠️ The call says {raw}, and I do not know in what unit. Read the whole input."
        ]
    if payload.amount is None:
        return [
            "⚠️ I cannot read the amount, so no limit applies. Read the whole input."
        ]
    lines = [f"Amount: {payload.amount} {payload.currency or '(no currency named)'}"]
    if payload.raw_amount:
        lines.append(
            f"⚠️ In a currency without cents, such as JPY, it is {payload.raw_amount}."
        )
    return lines


def _payment_lines(payload: Payload, hold: Hold) -> list[str]:
    if payload.amount is None and not payload.party:
        return _amount_lines(payload)
    if not payload.party:
        payee = "not named"
    elif hold.is_new_party:
        payee = f"{_one_line(payload.party, 300)} (⚠️ new payee)"
    else:
        payee = f"{_one_line(payload.party, 300)} (paid before)"
    lines = [*_amount_lines(payload), f"Payee: {payee}"]
    if payload.purpose:
        lines.append(f"Purpose: {_one_line(payload.purpose, 500)}")
    return lines


def _fields(value: dict[str, Any], prefix: str, skip: str | None) -> Iterator[str]:
    for key, item in value.items():
        path = prefix + key
        if path == skip and isinstance(item, str):
            continue
        label = reveal(path[:1].upper() + path[1:], one_line=True)
        if isinstance(item, dict) and item:
            yield from _fields(item, f"{path}.", skip)
        elif isinstance(item, str):
            # its later lines are indented, so that none can pose as another field
            yield f"{label}: " + item.replace("\n", "\n    ")
        else:
            yield f"{label}: {json.dumps(item, ensure_ascii=False)}"


def _buttons(proposal: Proposal, payload: Payload, hold: Hold) -> Buttons:
    if proposal.kind == PAYMENT:
        return ()
    match proposal.state:
        case "pending" if payload.body_path:
            verbs = ["Send", "Edit", "Reject"]
        case "pending":
            verbs = ["Send", "Reject"]
        case "approved" if not hold.used_at:
            verbs = ["Undo"]
        case "expired" | "failed" | "rejected" | "undone":
            verbs = ["Revive"]
        case _:
            return ()
    row = tuple((verb, f"{verb.lower()} {proposal.id}") for verb in verbs)
    return (row,)


def _text_of(path: Path) -> str | None:
    try:
        text = path.read_bytes().decode()
    except (OSError, UnicodeError):
        return None
    if "\0" in text or text.startswith("%PDF") or len(text) > 1_000_000:
        return None
    return text


def _one_line(text: str, limit: int) -> str:
    return reveal(clip(redact(text), limit), one_line=True)
