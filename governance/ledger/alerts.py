"""The messages of incidents: one when they open, a reminder now and then, and one when they clear."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import sqlalchemy as sa

from governance.ledger import dismissals, mutes, outbox
from governance.ledger.database import Row, Tx
from governance.ledger.outbox import Button, Buttons, Message
from governance.ledger.schema.patrol import incident
from governance.text.marks import Mark
from governance.text.normalise import clip, plural
from governance.text.spans import span_text

FLEET = "fleet"  # the agent of an incident that belongs to no single agent
CARD_PREFIX = "I"
SHOW_ALL: Buttons = ((("Show incidents", "incidents"),),)
_REMINDER = "reminder"
_COMMON_ONSET_SECONDS = 180
_JOIN_WITHIN_SECONDS = 600
_WORTH_TELLING_AFTERWARDS_SECONDS = 120
# A problem that has come and gone this often is told again only if it lasts.
_FLAPS = 3
_FLAPS_WITHIN_SECONDS = 6 * 3600
_FLAP_MUST_LAST_SECONDS = 1800
# Countersign's own troubles are told every time, or a quiet phone would not mean that all is well.
_OWN_TROUBLES = ("part_down", "bot_down", "node_down", "bad_configuration")
_LISTED = 12
_WITH_OWN_BUTTONS = 3
_MOST_ACTIONS = 6
_LONG_DETAIL_CHARS = 500
_LINES_NEVER_FOLDED = 3
_BEGAN = "It began "

# How an incident is told, where urgency alone does not say. daytime: by a message that quiet hours hold.
# held: not for now. card: by a proposal's card. joined: by the message of the incident that it follows.
Reach = Literal["", "daytime", "held", "card", "joined"]


class About(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a card offers beyond the detail, and how it reaches the operator."""

    target: str = ""  # the session, gateway or part concerned
    # the same symptom with the same onset is one message, whichever agents have it
    began_at: float | None = None
    advice: str = ""
    actions: tuple[Button, ...] = ()  # in a phrase, {id} stands for the incident
    reach: Reach = ""
    follows: int | None = None
    work: tuple[str, ...] = ()  # a line for the agent's task, and one for its command
    since: float | None = None  # the card says how long ago this was
    once: bool = False  # no reminder follows its message


def about(row: Row) -> About:
    return msgspec.convert(row["about"] or {}, About)


def headline(agent: str, detail: str) -> str:
    if agent == FLEET:
        return detail
    return f"{agent}: {detail}"


def key_of(alert_id: int) -> str:
    return f"{outbox.ALERT}{alert_id}"


def tell(tx: Tx, number: int) -> None:
    """Give an incident its message, if it is due one and has none."""
    (row,) = _select(tx, incident.c.id == number)
    reach = about(row).reach
    wants_message = (row["urgent"] or reach) and reach != "held"
    if row["alert_id"] or not wants_message or _is_quiet(tx, row):
        return
    is_young = tx.now - row["opened_at"] < _FLAP_MUST_LAST_SECONDS
    if is_young and _times_before(tx, row) >= _FLAPS:
        return
    joined = _alert_to_join(tx, row)
    if joined is None and reach == "joined":
        return

    alert_id = joined or number
    tx.change(
        incident.update()
        .where(incident.c.id == number)
        .values(alert_id=alert_id, told_at=tx.now)
    )
    if joined is None:
        is_new_alert = reach != "card"
    else:  # a message that was queued in this same moment is written anew
        is_new_alert = outbox.withdraw(tx, key_of(joined), since=tx.now)
    if is_new_alert:
        outbox.add(
            tx, card(tx, alert_id), key=key_of(alert_id), can_wait=not row["urgent"]
        )
    else:
        outbox.mark_cards_stale(tx, f"{CARD_PREFIX}{alert_id}")


def take_back(tx: Tx, alert_id: int) -> None:
    """For a message that quiet hours still hold when its incident is muted. It is told when the mute ends."""
    if outbox.withdraw(tx, key_of(alert_id)):
        tx.change(
            incident.update()
            .where(incident.c.alert_id == alert_id)
            .values(alert_id=None, told_at=None)
        )


def refresh(tx: Tx, row: Row) -> None:
    outbox.mark_cards_stale(tx, f"{CARD_PREFIX}{row['alert_id'] or row['id']}")


def clear(tx: Tx, row: Row) -> None:
    """Follows the closing of an incident. The all-clear waits for the last of those that share a message."""
    refresh(tx, row)
    if not row["alert_id"]:
        return
    members = _select(tx, incident.c.alert_id == row["alert_id"])
    if not members or _still_open(members):
        return
    if not tx.count(incident, incident.c.resolved_at.is_(None)):
        outbox.withdraw(tx, _REMINDER)
    lines = [
        headline(member["agent"], member["all_clear"])
        for member in members
        if member["all_clear"]
    ]
    lasted = tx.now - members[0]["opened_at"]
    # it never left, and a short trouble is no news now
    if outbox.withdraw(tx, key_of(row["alert_id"])):
        if not (row["urgent"] and lasted >= _WORTH_TELLING_AFTERWARDS_SECONDS):
            return
        lines.insert(
            0,
            f"While I could not reach you, for {span_text(lasted)}: {_line(members[0])}",
        )
    if lines and not _is_quiet(tx, row):
        outbox.add(
            tx,
            Message("✅ " + "\n".join(_shortened(lines))),
            key=outbox.ALL_CLEAR,  # so that it keeps its place among the alerts
            can_wait=not row["urgent"],
        )


def send_reminders(tx: Tx, remind_after_seconds: float) -> None:
    """Tell what a mute kept back, and remind of all that has stayed open, in one message."""
    mutes.drop_expired(tx)
    rows = _select(tx, incident.c.resolved_at.is_(None))
    for row in rows:
        if row["alert_id"] is None and (row["urgent"] or about(row).reach):
            tell(tx, row["id"])
    told = [row for row in rows if row["alert_id"] and not _is_quiet(tx, row)]
    told = [row for row in told if not about(row).once]
    if not any(
        tx.now - row["told_at"] >= remind_after_seconds for row in told
    ) or mutes.away_since(tx):
        return
    tx.change(
        incident.update()
        .where(incident.c.id.in_([row["id"] for row in told]))
        .values(told_at=tx.now)
    )
    lines = [
        f"For {span_text(tx.now - row['opened_at'])}: {_line(row)}" for row in told
    ]
    choices = SHOW_ALL
    if len(told) == 1:
        choices = buttons(told[0]["id"], about(told[0]))
    outbox.withdraw(tx, _REMINDER)
    outbox.add(
        tx,
        Message("\n".join(["⏰ Still open", *_shortened(lines)]), choices),
        key=_REMINDER,
        can_wait=True,
    )


def card(tx: Tx, alert_id: int) -> Message:
    members = _select(
        tx, sa.or_(incident.c.id == alert_id, incident.c.alert_id == alert_id)
    )
    lead = members[0]
    name = f"{CARD_PREFIX}{alert_id}"
    still_open = _still_open(members)
    peers = [member for member in members if member["symptom"] == lead["symptom"]]
    marks: tuple[Mark, ...] = ()
    if len(peers) > 1:
        lines = _common_cause(peers)
    else:
        lines = [headline(lead["agent"], lead["detail"]), *about(lead).work]
        marks = _folded_detail(lead["detail"])
    if still_open:
        lines += how_long(about(lead), tx.now)
        marks += _began_marks(about(lead), tx.now)
    if still_open and len(peers) == 1 and about(lead).advice:
        lines.append(about(lead).advice)
    others = [member for member in still_open if member not in peers]
    lines += [_line(member) for member in others[:_WITH_OWN_BUTTONS]]

    if not still_open:
        lasted = max(member["resolved_at"] for member in members) - lead["opened_at"]
        lines.append(f"Over after {span_text(lasted)}.")
        return Message("\n".join(lines), card_of=name)
    times = _times_before(tx, lead) + 1
    if times >= _FLAPS:
        within = span_text(_FLAPS_WITHIN_SECONDS)
        lasts = span_text(_FLAP_MUST_LAST_SECONDS)
        lines.append(
            f"That makes {times} times in {within}. If it comes back, I tell you only if it lasts {lasts}."
        )
    dismissers = [_dismissed_by(tx, member) for member in still_open]
    if all(dismissers):
        lines.append(f"🔕 Dismissed by {dismissers[0]}.")
        return Message("\n".join(lines), card_of=name, marks=marks)
    if all(_is_muted(tx, member) for member in still_open):
        lines.append("🔕 Muted.")
    text = "⚠️ " + "\n".join(lines)
    return Message(text, _choices(alert_id, peers), card_of=name, marks=marks)


def how_long(offered: About, now: float) -> list[str]:
    if offered.since is None:
        return []
    return [f"{_BEGAN}{_ago(offered.since, now)}."]


def _began_marks(offered: About, now: float) -> tuple[Mark, ...]:
    """With this mark, Telegram keeps the span up to date."""
    if offered.since is None:
        return ()
    ago = _ago(offered.since, now)
    return (Mark("relative_date", ago, f"\n{_BEGAN}", offered.since),)


def _ago(moment: float, now: float) -> str:
    if now - moment < 120:  # a card that counted seconds would never be up to date
        return "a minute ago"
    return f"{span_text(now - moment)} ago"


def _folded_detail(detail: str) -> tuple[Mark, ...]:
    if len(detail) < _LONG_DETAIL_CHARS:
        return ()
    rest = detail.split("\n")[_LINES_NEVER_FOLDED:]
    return (Mark("fold", "\n".join(rest), "\n"),)


def buttons(number: int, offered: About) -> Buttons:
    if offered.actions:
        return (actions(number, offered), _quiet_row(number))
    return (_quiet_row(number),)


def freeze_action(agent: str) -> Button:
    phrase = f"freeze {agent}"
    if len(phrase.encode()) > outbox.MAX_BUTTON_BYTES:
        phrase = "offer freeze {id}"
    return "Freeze", phrase


def actions(number: int, offered: About, suffix: str = "") -> tuple[Button, ...]:
    name = f"{CARD_PREFIX}{number}"
    return tuple(
        (clip(label + suffix, 40), phrase.replace("{id}", name))
        for label, phrase in offered.actions
    )


def _common_cause(peers: Sequence[Row]) -> list[str]:
    lines = []
    for peer in peers:
        if peer["resolved_at"]:
            lines.append(f"{_line(peer)} (cleared)")
        else:
            lines.append("\n".join([_line(peer), *_work_among(peers, peer)]))
    heading = f"{plural(len(peers), 'agent')} at about the same time, so look for a common cause."
    return [heading, *_shortened(lines)]


def _work_among(peers: Sequence[Row], peer: Row) -> tuple[str, ...]:
    """With many agents on a card, `incidents` has each one's task."""
    if len(peers) > _WITH_OWN_BUTTONS:
        return ()
    return about(peer).work


def _choices(alert_id: int, peers: Sequence[Row]) -> Buttons:
    if len(peers) == 1:
        return buttons(alert_id, about(peers[0]))
    still_open = _still_open(peers)
    rows = [
        actions(peer["id"], about(peer), f" {peer['agent']}")
        for peer in still_open
        if about(peer).actions
    ]
    if len(still_open) > _WITH_OWN_BUTTONS or sum(map(len, rows)) > _MOST_ACTIONS:
        return (*SHOW_ALL, _quiet_row(alert_id))
    return (*rows, _quiet_row(alert_id))


def _still_open(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["resolved_at"] is None]


def _quiet_row(number: int) -> tuple[Button, ...]:
    name = f"{CARD_PREFIX}{number}"
    return ("Dismiss", f"dismiss {name}"), ("Mute 1h", f"mute {name} 1h")


def _alert_to_join(tx: Tx, row: Row) -> int | None:
    own = about(row)
    is_told = incident.c.alert_id.is_not(None)
    if own.reach == "joined":
        followed = _select(tx, incident.c.id == own.follows, is_told)
        if not followed:
            return None
        return int(followed[0]["alert_id"])
    if own.began_at is None:
        return None

    is_alike = (incident.c.symptom == row["symptom"]) & (
        incident.c.urgent == row["urgent"]
    )
    is_recent = incident.c.resolved_at.is_(None) & (
        incident.c.told_at > tx.now - _JOIN_WITHIN_SECONDS
    )
    for other in _select(tx, is_told, is_alike, is_recent):
        if _dismissed_by(tx, other):
            continue
        seconds_apart = abs((about(other).began_at or 0) - own.began_at)
        if other["told_at"] == tx.now or seconds_apart <= _COMMON_ONSET_SECONDS:
            return int(other["alert_id"])
    return None


def _times_before(tx: Tx, row: Row) -> int:
    """How often the same trouble has lately come and gone, if the operator has been told of it in that time."""
    own = about(row)
    if own.reach in ("card", "joined") or row["symptom"].startswith(_OWN_TROUBLES):
        return 0
    earlier = _select(
        tx,
        incident.c.agent == row["agent"],
        incident.c.symptom == row["symptom"],
        incident.c.urgent == row["urgent"],
        incident.c.id < row["id"],
        incident.c.resolved_at > row["opened_at"] - _FLAPS_WITHIN_SECONDS,
    )
    if row["agent"] == FLEET:
        earlier = [other for other in earlier if about(other).target == own.target]
    if not any(other["alert_id"] for other in earlier):
        return 0
    return len(earlier)


def _is_quiet(tx: Tx, row: Row) -> bool:
    return _is_muted(tx, row) or _dismissed_by(tx, row) is not None


def _dismissed_by(tx: Tx, row: Row) -> str | None:
    return dismissals.by_whom(tx, row["id"], urgent=row["urgent"])


def _is_muted(tx: Tx, row: Row) -> bool:
    return mutes.until(tx, row["agent"], row["symptom"]) is not None


def _line(row: Row) -> str:
    return clip(headline(row["agent"], row["detail"]), 260)


def _shortened(lines: list[str]) -> list[str]:
    if len(lines) <= _LISTED:
        return lines
    kept = lines[: _LISTED - 1]
    return [*kept, f"And {len(lines) - len(kept)} more."]


def _select(tx: Tx, *where: sa.ColumnElement[bool]) -> Sequence[Row]:
    return tx.rows(incident.select().where(*where).order_by(incident.c.id))
