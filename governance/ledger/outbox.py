"""Messages for the phone. Each is added in the transaction that causes it, and the bot delivers it."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from governance.ledger import key_values
from governance.ledger.database import Row, Tx
from governance.ledger.prepared import Prepared
from governance.ledger.schema import outbox
from governance.text.frames import framed
from governance.text.marks import CONTINUED, Mark, Placed, place
from governance.text.normalise import utf16_length
from governance.text.redaction import redact

MAX_UTF16_UNITS = 4096
MAX_BUTTON_BYTES = 64  # of the phrase that a tap stands for
# with a chat's id, the key that stores how far delivery has got there
SENDING = "sending:"
_NEIGHBOURS = 100  # the parts of one message are no further apart than this
_ALERT_PATIENCE_SECONDS = 15
ALERT = "incident:"  # the keys of alerts begin so
ALL_CLEAR = f"{ALERT}over"
_WORK = Prepared(
    sa.select(
        sa.exists().where(
            outbox.c.state == "queued", outbox.c.not_before <= sa.bindparam("now")
        ),
        sa.exists().where(
            outbox.c.stale == sa.true(), outbox.c.state.concat("") == "sent"
        ),  # so by the index of `stale`
    )
)
Button = tuple[str, str]  # the label, and the phrase that a tap stands for
Buttons = tuple[tuple[Button, ...], ...]


@dataclass(frozen=True, slots=True)
class Document:
    """A file to deliver: a text, or what is at a path."""

    name: str
    text: str | None = None
    path: str | None = None
    is_picture: bool = False


@dataclass(frozen=True, slots=True)
class Message:
    """Plain text for the operator, on any surface. It is framed here, so that no renderer can forget to."""

    text: str
    buttons: Buttons = ()
    shows: tuple[str, ...] = ()  # the proposals that this message shows in full
    listing_id: int | None = None
    card_of: str | None = None  # set when the message must follow that proposal's state
    # must all have arrived before the message itself goes
    ahead: tuple[str | Document, ...] = ()
    # the start of a phrase, such as "edit L3", that the operator's next message completes
    asks: str | None = None
    marks: tuple[Mark, ...] = ()  # they apply to `text`, and never to what goes ahead

    def __post_init__(self) -> None:
        ahead = tuple(_framed_piece(piece) for piece in self.ahead)
        object.__setattr__(self, "ahead", ahead)
        object.__setattr__(self, "text", framed(self.text, self.card_of))


def _framed_piece(piece: str | Document) -> str | Document:
    if isinstance(piece, str):
        return framed(piece)
    return piece


def buttons_for(name: str, verbs: Sequence[str]) -> Buttons:
    """One row, in which "Apply" says "apply L3"."""
    if not verbs:
        return ()
    return (tuple((verb, f"{verb.lower()} {name}") for verb in verbs),)


def in_rows(buttons: Sequence[tuple[str, str]], width: int = 3) -> Buttons:
    return tuple(
        tuple(buttons[start : start + width]) for start in range(0, len(buttons), width)
    )


def add(
    tx: Tx,
    message: Message,
    chat_id: int | None = None,
    *,
    key: str | None = None,
    delay_seconds: float = 0,
    prompted: bool = False,
    can_wait: bool = False,
) -> None:
    """Queue a message for one chat, or for every operator. `prompted` marks an answer to the operator.

    Quiet hours hold one that `can_wait`.
    """
    parts, marks_by_part = _parts(message)
    whole_id = None
    if len(parts) > 1:
        whole_id = key_values.next_number(tx, "whole_message")

    for position, part in enumerate(parts, 1):
        row: dict[str, object] = {
            "text": part,
            "document": None,
            "buttons": (),
            "shows": (),
            "card_of": None,
        }
        if isinstance(part, Document):
            row.update(text=part.name, document=asdict(part))
        elif placed := marks_by_part.get(part):
            row["marks"] = {"chars": len(part), "placed": list(map(list, placed))}
        # buttons, and "it was shown", only once all of it has arrived
        if position == len(parts):
            row.update(
                buttons=message.buttons,
                shows=message.shows,
                card_of=message.card_of,
                asks=message.asks,
            )
        tx.insert(
            outbox,
            **row,
            chat_id=chat_id,
            key=key,
            whole_id=whole_id,
            listing_id=message.listing_id,
            stale=False,
            prompted=prompted,
            can_wait=can_wait,
            state="queued",
            attempts=0,
            created_at=tx.now,
            not_before=tx.now + delay_seconds,
        )


def _parts(message: Message) -> tuple[list[str | Document], dict[str, list[Placed]]]:
    """What is sent, one by one, and the marks of each text that has some."""
    parts: list[str | Document] = []
    marks_by_part: dict[str, list[Placed]] = {}
    for piece in (*message.ahead, message.text):
        if not isinstance(piece, str):
            parts.append(piece)
            continue
        texts = split(redact(piece))
        parts += texts
        for text in texts[1:]:
            marks_by_part[text] = [CONTINUED]
        if texts and piece is message.text and message.marks:
            marks_by_part[texts[0]] = place(texts[0], message.marks)
    return parts, marks_by_part


def marks_of(row: Row) -> list[Placed]:
    """They no longer fit a text that a purge has changed."""
    if not row["marks"] or row["marks"]["chars"] != len(row["text"]):
        return []
    return [Placed(*mark) for mark in row["marks"]["placed"]]


def split(text: str, limit: int = MAX_UTF16_UNITS) -> list[str]:
    """Parts within Telegram's limit, cut at a line end where there is one."""
    parts = []
    while utf16_length(text) > limit:
        head = (
            text[:limit].encode("utf-16-le")[: 2 * limit].decode("utf-16-le", "ignore")
        )
        cut = _where_to_cut(head, limit // 4)
        parts.append(text[:cut])
        text = text[cut:]
    return [part for part in (*parts, text) if part.strip()]


def _where_to_cut(head: str, shortest: int) -> int:
    for gap in ("\n\n", "\n", " "):
        position = head.rfind(gap)
        if position > shortest:
            return position + 1
    return len(head)


def withdraw(tx: Tx, key: str, since: float = 0) -> bool:
    """Drop what is still queued under this key."""
    chosen = (
        outbox.c.key == key,
        outbox.c.state == "queued",
        outbox.c.created_at >= since,
    )
    return bool(tx.change(outbox.delete().where(*chosen)))


def hold_until(tx: Tx, moment: float) -> None:
    due = (
        outbox.c.state == "queued",
        outbox.c.can_wait == sa.true(),
        outbox.c.not_before < moment,
    )
    tx.change(outbox.update().where(*due).values(not_before=moment, attempts=0))


def waiting_under(tx: Tx, key: str) -> Sequence[Row]:
    return tx.rows(
        outbox.select()
        .where(outbox.c.key == key, outbox.c.state == "queued")
        .order_by(outbox.c.id)
    )


def has_had(tx: Tx, key: str) -> bool:
    return bool(tx.count(outbox, outbox.c.key == key))


def has_work(tx: Tx) -> bool:
    """Cheap enough to ask several times a second."""
    return any(_WORK.rows(tx, now=tx.now)[0])


def address(tx: Tx, operators: Collection[int]) -> None:
    """Give each operator a copy of what is meant for all, and drop mail for anyone no longer paired."""
    queued = outbox.c.state == "queued"
    tx.change(
        outbox.delete().where(
            queued, outbox.c.chat_id.is_not(None), outbox.c.chat_id.not_in(operators)
        )
    )
    for row in tx.rows(
        outbox.select().where(queued, outbox.c.chat_id.is_(None)).order_by(outbox.c.id)
    ):
        content = {
            column: value
            for column, value in row.items()
            if column not in ("id", "chat_id")
        }
        for chat_id in operators:
            tx.insert(outbox, **content, chat_id=chat_id)
        tx.change(outbox.delete().where(outbox.c.id == row["id"]))


def next_due(tx: Tx, uploading: Collection[int] = ()) -> Row | None:
    """The rest of a message that has begun goes first, then answers, then urgent alerts, and then the oldest.

    An alert that has waited long goes before the answers too, since an outage can leave many of those.
    A text that is being retried holds back those of its chat that are no more urgent. A file that is being retried,
    or is among the rows that are `uploading`, holds back only the rest of its own message.
    """
    queued = (outbox.c.state == "queued") & outbox.c.chat_id.is_not(None)
    awaits_retry = (outbox.c.attempts > 0) & (outbox.c.not_before > tx.now)
    is_held = awaits_retry | outbox.c.id.in_(list(uploading))
    is_free = [outbox.c.not_before <= tx.now, ~is_held]
    urgency = _urgency(tx.now)
    for held in tx.rows(
        sa.select(outbox, urgency.label("urgency")).where(queued, is_held)
    ):
        in_its_chat = outbox.c.chat_id == held["chat_id"]
        if not held["document"]:
            is_free.append(~(in_its_chat & (urgency >= held["urgency"])))
        if held["whole_id"]:
            is_its_rest = sa.func.coalesce(outbox.c.whole_id, 0) == held["whole_id"]
            is_free.append(~(in_its_chat & is_its_rest))
    query = outbox.select().where(queued, *is_free)
    return tx.row(query.order_by(urgency, outbox.c.id).limit(1))


def _urgency(now: float) -> sa.ColumnElement[int]:
    before = outbox.alias("before")
    follows_a_sent_part = sa.exists().where(
        before.c.whole_id == outbox.c.whole_id,
        before.c.chat_id == outbox.c.chat_id,
        before.c.state == "sent",
        before.c.id.between(outbox.c.id - _NEIGHBOURS, outbox.c.id),
    )
    is_alert = outbox.c.key.startswith(ALERT) & outbox.c.can_wait.is_not(True)
    return sa.case(
        (outbox.c.whole_id.is_not(None) & follows_a_sent_part, 0),
        (is_alert & (outbox.c.created_at < now - _ALERT_PATIENCE_SECONDS), 1),
        (outbox.c.prompted, 2),
        (is_alert, 3),
        else_=4,
    )


def is_retrying(tx: Tx, chat_id: int) -> bool:
    return bool(tx.count(outbox, _retried_in(chat_id)))


def retry_now(tx: Tx, chat_id: int) -> None:
    tx.change(outbox.update().where(_retried_in(chat_id)).values(not_before=tx.now))


def _retried_in(chat_id: int) -> sa.ColumnElement[bool]:
    is_queued = outbox.c.state == "queued"
    return is_queued & (outbox.c.chat_id == chat_id) & (outbox.c.attempts > 0)


def requeue_notices(tx: Tx, chat_id: int, most: int) -> None:
    """The newest refused messages that nobody asked for. Cards and long messages are better made anew."""
    refused = sa.select(outbox.c.id).where(
        outbox.c.state == "failed",
        outbox.c.chat_id == chat_id,
        outbox.c.card_of.is_(None),
        outbox.c.whole_id.is_(None),
        ~outbox.c.prompted,
    )
    for row_id in tx.values(refused.order_by(outbox.c.id.desc()).limit(most)):
        _set(tx, row_id, state="queued", attempts=0, not_before=tx.now)


def has_card(tx: Tx, chat_id: int, name: str) -> bool:
    """Whether that chat has the card, or will get it."""
    is_theirs = (outbox.c.chat_id == chat_id) | outbox.c.chat_id.is_(None)
    is_there = (outbox.c.state == "queued") | outbox.c.message_id.is_not(None)
    return bool(tx.count(outbox, outbox.c.card_of == name, is_theirs, is_there))


def forget_message_ids(tx: Tx) -> None:
    sent = outbox.update().where(outbox.c.state == "sent")
    tx.change(sent.values(message_id=None, stale=False))
    for key in key_values.under(tx, SENDING):
        key_values.drop(tx, key)


def message_ids_among(tx: Tx, chat_id: int, numbers: Collection[int]) -> list[int]:
    known = (outbox.c.chat_id == chat_id, outbox.c.message_id.in_(numbers))
    return tx.values(sa.select(outbox.c.message_id).where(*known))


def mark_sent(tx: Tx, row_id: int, message_id: int) -> None:
    _set(tx, row_id, state="sent", message_id=message_id, sent_at=tx.now)


def mark_retry(tx: Tx, row_id: int, delay_seconds: float) -> None:
    _set(tx, row_id, attempts=outbox.c.attempts + 1, not_before=tx.now + delay_seconds)


def mark_failed(tx: Tx, row: Row) -> None:
    """The parts after it fail too, so that no button arrives without all that it stands for."""
    _set(tx, row["id"], state="failed")
    if row["whole_id"]:
        rest = (
            outbox.c.whole_id == row["whole_id"],
            outbox.c.chat_id == row["chat_id"],
            outbox.c.state == "queued",
        )
        tx.change(outbox.update().where(*rest).values(state="failed"))


def mark_cards_stale(tx: Tx, proposal_id: str) -> None:
    can_be_edited = (outbox.c.state != "sent") | outbox.c.message_id.is_not(None)
    cards = outbox.update().where(outbox.c.card_of == proposal_id, can_be_edited)
    tx.change(cards.values(stale=True))


def stale_cards(tx: Tx, limit: int) -> Sequence[Row]:
    return tx.rows(
        outbox.select()
        .where(outbox.c.stale == sa.true(), outbox.c.state == "sent")
        .order_by(outbox.c.id)
        .limit(limit)
    )


def mark_edited(tx: Tx, row_id: int, text: str, *, stale: bool) -> None:
    _set(tx, row_id, text=text, stale=stale)


def make_card_of(tx: Tx, row_id: int, proposal_id: str) -> None:
    _set(tx, row_id, card_of=proposal_id, stale=True)


def _set(tx: Tx, row_id: int, **values: object) -> None:
    tx.change(outbox.update().where(outbox.c.id == row_id).values(values))
