"""The messages of incidents: one when they open, a reminder now and then, and one when they clear."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import sqlalchemy as sa

from governance.ledger import mutes, outbox
from governance.ledger.database import Row, Tx
from governance.ledger.outbox import Button, Buttons, Message
from governance.ledger.schema.patrol import incident
from governance.text.normalise import clip, plural
from governance.text.spans import span_text

FLEET = "fleet"  # the agent of an incident that belongs to no single agent
CARD_PREFIX = "I"
SHOW_ALL: Buttons = ((("Show incidents", "incidents"),),)
_REMINDER = "reminder"
_COMMON_ONSET_SECONDS = 180
_JOIN_WITHIN_SECONDS = 600
_WORTH_TELLING_AFTERWARDS_SECONDS = 900
_FLAPS, _FLAPS_WITHIN_SECONDS, _FLAP_MUST_LAST_SECONDS = 3, 6 * 3600, 1800
_LISTED = 12
_WITH_OWN_BUTTONS = 3

# How an incident is told, where urgency alone does not say. daytime: by a message that quiet hours hold.
# held: not for now. card: by a proposal's card. joined: by the message of the incident that it follows.
Reach = Literal["", "daytime", "held", "card", "joined"]


class About(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a card offers beyond the detail, and how it reaches the operator."""

    target: str = ""  # the session, gateway or part concerned
    began_at: float | None = None  # the same symptom with the same onset is one message, whichever agents have it
    advice: str = ""
    actions: tuple[Button, ...] = ()  # in a phrase, {id} stands for the incident
    reach: Reach = ""
    follows: int | None = None


def about(row: Row) -> About:
    return msgspec.convert(row["about"] or {}, About)


def headline(agent: str, detail: str) -> str:
    return detail if agent == FLEET else f"{agent}: {detail}"


def key_of(alert_id: int) -> str:
    return f"incident:{alert_id}"


def tell(tx: Tx, number: int) -> None:
    """Give an incident its message, if it is due one and has none."""
    (row,) = _select(tx, incident.c.id == number)
    reach = about(row).reach
    if row["alert_id"] or reach == "held" or not (row["urgent"] or reach) or _is_muted(tx, row):
        return
    if tx.now - row["opened_at"] < _FLAP_MUST_LAST_SECONDS and _times_before(tx, row) >= _FLAPS:
        return
    if (joined := _alert_to_join(tx, row)) is None and reach == "joined":
        return
    alert_id = joined or number
    tx.change(incident.update().where(incident.c.id == number).values(alert_id=alert_id, told_at=tx.now))
    is_new_alert = reach != "card" if joined is None else outbox.withdraw(tx, key_of(joined), since=tx.now)
    if is_new_alert:
        outbox.add(tx, card(tx, alert_id), key=key_of(alert_id), can_wait=not row["urgent"])
    else:
        outbox.mark_cards_stale(tx, f"{CARD_PREFIX}{alert_id}")


def take_back(tx: Tx, alert_id: int) -> None:
    """For a message that quiet hours still hold when its incident is muted. It is told when the mute ends."""
    if outbox.withdraw(tx, key_of(alert_id)):
        tx.change(incident.update().where(incident.c.alert_id == alert_id).values(alert_id=None, told_at=None))


def refresh(tx: Tx, row: Row) -> None:
    outbox.mark_cards_stale(tx, f"{CARD_PREFIX}{row['alert_id'] or row['id']}")


def clear(tx: Tx, row: Row) -> None:
    """Follows the closing of an incident. The all-clear waits for the last of those that share a message."""
    refresh(tx, row)
    members = _select(tx, incident.c.alert_id == row["alert_id"]) if row["alert_id"] else []
    if not members or any(each["resolved_at"] is None for each in members):
        return
    if not tx.count(incident, incident.c.resolved_at.is_(None)):
        outbox.withdraw(tx, _REMINDER)
    lines = [headline(each["agent"], each["all_clear"]) for each in members if each["all_clear"]]
    lasted = tx.now - members[0]["opened_at"]
    if outbox.withdraw(tx, key_of(row["alert_id"])):  # it never left, and a short trouble is no news now
        if not (row["urgent"] and lasted >= _WORTH_TELLING_AFTERWARDS_SECONDS):
            return
        lines[:0] = [f"While I could not reach you, for {span_text(lasted)}: {_line(members[0])}"]
    if lines and not _is_muted(tx, row):
        outbox.add(tx, Message("✅ " + "\n".join(_shortened(lines))), can_wait=not row["urgent"])


def tend(tx: Tx, remind_after_seconds: float) -> None:
    """Tell what a mute kept back, and remind of all that has stayed open, in one message."""
    mutes.drop_expired(tx)
    rows = _select(tx, incident.c.resolved_at.is_(None))
    for row in rows:
        if row["alert_id"] is None and (row["urgent"] or about(row).reach):
            tell(tx, row["id"])
    told = [row for row in rows if row["alert_id"] and not _is_muted(tx, row)]
    if not any(tx.now - row["told_at"] >= remind_after_seconds for row in told) or mutes.away_since(tx):
        return
    tx.change(incident.update().where(incident.c.id.in_([row["id"] for row in told])).values(told_at=tx.now))
    lines = [f"For {span_text(tx.now - row['opened_at'])}: {_line(row)}" for row in told]
    choices = SHOW_ALL if told[1:] else buttons(told[0]["id"], about(told[0]))
    outbox.withdraw(tx, _REMINDER)
    outbox.add(tx, Message("\n".join(["⏰ Still open", *_shortened(lines)]), choices), key=_REMINDER, can_wait=True)


def card(tx: Tx, alert_id: int) -> Message:
    members = _select(tx, sa.or_(incident.c.id == alert_id, incident.c.alert_id == alert_id))
    lead, name = members[0], f"{CARD_PREFIX}{alert_id}"
    still_open = [each for each in members if each["resolved_at"] is None]
    peers = [each for each in members if each["symptom"] == lead["symptom"]]
    if peers[1:]:
        heading = f"{plural(len(peers), 'agent')} at about the same time, so look for a common cause."
        lines = [heading, *_shortened([_line(each) + (" (cleared)" if each["resolved_at"] else "") for each in peers])]
    else:
        lines = [headline(lead["agent"], lead["detail"]), about(lead).advice if still_open else ""]
    lines += [_line(each) for each in still_open if each not in peers][:_WITH_OWN_BUTTONS]
    if not still_open:
        lasted = max(each["resolved_at"] for each in members) - lead["opened_at"]
        return Message("\n".join(filter(None, [*lines, f"Over after {span_text(lasted)}."])), card_of=name)
    if (times := _times_before(tx, lead) + 1) >= _FLAPS:
        within, lasts = span_text(_FLAPS_WITHIN_SECONDS), span_text(_FLAP_MUST_LAST_SECONDS)
        lines.append(f"That makes {times} times in {within}. If it comes back, I tell you only if it lasts {lasts}.")
    if all(_is_muted(tx, each) for each in still_open):
        lines.append("🔕 Muted.")
    return Message("⚠️ " + "\n".join(filter(None, lines)), _choices(alert_id, peers), card_of=name)


def buttons(number: int, offered: About) -> Buttons:
    return tuple(filter(None, (actions(number, offered), _mute_row(number))))


def actions(number: int, offered: About, suffix: str = "") -> tuple[Button, ...]:
    name = f"{CARD_PREFIX}{number}"
    return tuple((clip(label + suffix, 40), phrase.replace("{id}", name)) for label, phrase in offered.actions)


def _choices(alert_id: int, peers: Sequence[Row]) -> Buttons:
    if not peers[1:]:
        return buttons(alert_id, about(peers[0]))
    still_open = [each for each in peers if each["resolved_at"] is None]
    if len(still_open) > _WITH_OWN_BUTTONS:
        return (*SHOW_ALL, _mute_row(alert_id))
    own = (actions(each["id"], about(each), f" {each['agent']}") for each in still_open)
    return (*filter(None, own), _mute_row(alert_id))


def _mute_row(number: int) -> tuple[Button, ...]:
    return tuple((f"Mute {span}", f"mute {CARD_PREFIX}{number} {span}") for span in ("1h", "8h", "7d"))


def _alert_to_join(tx: Tx, row: Row) -> int | None:
    own, is_told = about(row), incident.c.alert_id.is_not(None)
    if own.reach == "joined":
        return next((each["alert_id"] for each in _select(tx, incident.c.id == own.follows, is_told)), None)
    if own.began_at is None:
        return None
    recent = (incident.c.resolved_at.is_(None), incident.c.told_at > tx.now - _JOIN_WITHIN_SECONDS)
    for other in _select(
        tx, is_told, incident.c.symptom == row["symptom"], incident.c.urgent == row["urgent"], *recent
    ):
        if other["told_at"] == tx.now or abs((about(other).began_at or 0) - own.began_at) <= _COMMON_ONSET_SECONDS:
            return int(other["alert_id"])
    return None


def _times_before(tx: Tx, row: Row) -> int:
    """How often the same trouble has lately come and gone, if the operator has been told of it in that time."""
    own, same = about(row), (incident.c.agent == row["agent"], incident.c.symptom == row["symptom"])
    if own.reach in ("card", "joined"):
        return 0
    lately = (incident.c.id < row["id"], incident.c.resolved_at > row["opened_at"] - _FLAPS_WITHIN_SECONDS)
    earlier = _select(tx, *same, *lately, incident.c.urgent == row["urgent"])
    earlier = [each for each in earlier if row["agent"] != FLEET or about(each).target == own.target]
    return len(earlier) if any(each["alert_id"] for each in earlier) else 0


def _is_muted(tx: Tx, row: Row) -> bool:
    return mutes.until(tx, row["agent"], row["symptom"]) is not None


def _line(row: Row) -> str:
    return clip(headline(row["agent"], row["detail"]), 260)


def _shortened(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _LISTED else [*lines[: _LISTED - 1], f"And {len(lines) - _LISTED + 1} more."]


def _select(tx: Tx, *where: sa.ColumnElement[bool]) -> Sequence[Row]:
    return tx.rows(incident.select().where(*where).order_by(incident.c.id))
