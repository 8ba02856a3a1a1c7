"""The ledger's side of delivery: what to send next, and what follows from its arrival or refusal."""

from collections.abc import Collection

from governance.app import App
from governance.config.local_time import quiet_until
from governance.conversation.catching_up import CatchingUp, note_blocked
from governance.conversation.phone import viewer_of
from governance.extension.feature import Features
from governance.ledger import alerts, incidents, key_values, outbox
from governance.ledger.database import Row, Tx
from governance.ledger.incidents import FLEET
from governance.ledger.outbox import Buttons, Message
from governance.review import listings, operators, proposals
from governance.text import marks
from governance.text.redaction import redact

_TRIES_WHEN_REFUSED = 3
_TRIES_OF_AN_UPLOAD = 5
_LONGEST_WAIT_SECONDS = 60
_MOST_STRAYS = 40


class DeliveryQueue:
    def __init__(self, app: App, features: Features) -> None:
        self._app = app
        self._features = features
        self._ledger = app.ledger
        self._fleet = app.fleet
        self._settings = app.settings

    def has_work(self) -> bool:
        with self._ledger.read() as tx:
            return outbox.has_work(tx) and bool(operators.ids(tx, self._settings))

    def next_message(self, uploading: Collection[int] = ()) -> Row | None:
        with self._ledger.write() as tx:
            outbox.address(tx, operators.ids(tx, self._settings))
            if until := quiet_until(self._fleet.schedule, tx.now):
                outbox.hold_until(tx, until)
            row = outbox.next_due(tx, uploading)
            if row is None:
                return None
            # Noted first: if this fails or we die, the message may have arrived all the same.
            if not row["document"]:
                key = _sending(row["chat_id"])
                sending = key_values.get(tx, key, {})
                tries = sending.get("tries", 0) + 1
                key_values.put(tx, key, sending | {"tries": tries})
            for kind in self._features.kinds(self._app):
                row = kind.before_delivery(tx, row)
            return {**row, "marks": outbox.marks_of(row)}

    def strays(self, chat_id: int) -> list[int]:
        """Where copies may be that arrived without our knowing. Telegram numbers a chat's messages in order."""
        with self._ledger.read() as tx:
            strays = key_values.get(tx, _sending(chat_id), {}).get("strays", ())
            known = outbox.message_ids_among(tx, chat_id, strays) if strays else []
        return [number for number in strays if number not in known]

    def forget_strays(self, chat_id: int) -> None:
        with self._ledger.write() as tx:
            key_values.put(
                tx,
                _sending(chat_id),
                key_values.get(tx, _sending(chat_id), {}) | {"strays": []},
            )

    def is_silent(self, row: Row) -> bool:
        """An outage is told at once, but in quiet hours without a sound."""
        return (
            not row["prompted"]
            and quiet_until(self._fleet.schedule, self._ledger.clock()) is not None
        )

    def delivered(self, row: Row, message_id: int, telegram_time: float) -> None:
        with self._ledger.write() as tx:
            outbox.mark_sent(tx, row["id"], message_id)
            if not row["document"]:  # files go beside the texts, in no fixed order
                _note_arrival(tx, row["chat_id"], message_id)
            listings.record(
                tx,
                viewer_of(row["chat_id"]),
                row["shows"],
                row["listing_id"],
                telegram_time,
            )
            incidents.resolve(tx, FLEET, f"undeliverable:{row['chat_id']}")
            CatchingUp(self._app, self._features).send_what_was_refused(
                tx, row["chat_id"]
            )

    def postponed(self, row: Row) -> None:
        with self._ledger.write() as tx:
            outbox.mark_retry(
                tx, row["id"], min(2 ** min(row["attempts"], 10), _LONGEST_WAIT_SECONDS)
            )

    def refused(self, row: Row, reason: str, *, is_blocked: bool = False) -> None:
        """A message that never arrives shows nothing, so nothing in it can be approved by "apply all"."""
        if row["attempts"] + 1 < _TRIES_WHEN_REFUSED:
            self.postponed(row)
            return
        with self._ledger.write() as tx:
            outbox.mark_failed(tx, row)
            if is_blocked:
                note_blocked(tx, row["chat_id"])
            detail = f"Telegram refuses messages to {row['chat_id']} ({reason}). Open the bot there and press Start."
            incidents.report(
                tx, FLEET, f"undeliverable:{row['chat_id']}", detail, urgent=False
            )

    def upload_timed_out(self, row: Row) -> None:
        if row["attempts"] + 1 < _TRIES_OF_AN_UPLOAD:
            self.postponed(row)
            return
        with self._ledger.write() as tx:
            outbox.mark_failed(tx, row)
            text = f"⚠️ I could not upload {row['text']}, so I have not sent what it belongs to. “pending” tries again."
            outbox.add(tx, Message(text), row["chat_id"])

    def outdated_cards(self, limit: int = 50) -> list[tuple[Row, str, Buttons]]:
        with self._ledger.read() as tx:
            cards = [
                (row, self._card(tx, row)) for row in outbox.stale_cards(tx, limit)
            ]
        outdated: list[tuple[Row, str, Buttons]] = []
        for row, card in cards:
            text = _as_sent(card)
            placed = marks.place(text, card.marks)
            outdated.append(({**row, "marks": placed}, text, card.buttons))
        return outdated

    def edited(self, row: Row, text: str) -> None:
        # the lesson may have moved on again while we were editing
        with self._ledger.write() as tx:
            card = self._card(tx, row)
            outbox.mark_edited(tx, row["id"], text, stale=_as_sent(card) != text)
            # it shows a later one now
            if (
                card.card_of
                and card.card_of != row["card_of"]
                and _as_sent(card) == text
            ):
                outbox.make_card_of(tx, row["id"], card.card_of)
                listings.record(tx, viewer_of(row["chat_id"]), card.shows, None, tx.now)

    def _card(self, tx: Tx, row: Row) -> Message:
        name = row["card_of"]
        if name.startswith(alerts.CARD_PREFIX):
            return alerts.card(tx, int(name[1:]))
        proposal = proposals.require(tx, name)
        return self._features.kinds(self._app).of(proposal).card(tx, proposal)


def _note_arrival(tx: Tx, chat_id: int, message_id: int) -> None:
    sending = key_values.get(tx, _sending(chat_id), {})
    strays = list(sending.get("strays", ()))
    # an earlier try may have arrived
    if sending.get("tries", 0) > 1 and "last" in sending:
        strays += range(sending["last"] + 1, message_id)[:_MOST_STRAYS]
    noted = {"last": message_id, "strays": strays[-_MOST_STRAYS:]}
    key_values.put(tx, _sending(chat_id), noted)


def _sending(chat_id: int) -> str:
    return f"{outbox.SENDING}{chat_id}"


def _as_sent(card: Message) -> str:
    return outbox.split(redact(card.text))[0]
