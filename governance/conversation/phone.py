"""What arrives from Telegram: who may decide, and each update handled exactly once."""

import logging
from dataclasses import dataclass, replace

from governance.config.settings import Settings
from governance.conversation import replies
from governance.conversation.dialogue import Dialogue
from governance.errors import LedgerUnreachable
from governance.ledger import audit, outbox
from governance.ledger.database import Ledger, Tx
from governance.ledger.outbox import Message
from governance.ledger.schema import telegram_update
from governance.review import operators
from governance.review.requests import Answer, Operator
from governance.text.normalise import clip, fold
from governance.text.redaction import redact

log = logging.getLogger(__name__)
_TOAST_CHARS = 190
# Telegram redelivers for a day, and reuses ids only after a week
_UPDATES_KEPT_SECONDS = 3 * 86_400
_CLOCK_SLACK_SECONDS = 1
_SECOND_HAND = {
    "forwarded": "A forwarded message decides nothing. Type the command yourself.",
    "edited": "An edited message decides nothing. Send it as a new one.",
    "via_bot": "A message sent through another bot decides nothing. Type the command yourself.",
}


@dataclass(frozen=True, slots=True)
class Incoming:
    key: str  # the same when Telegram delivers the update again
    user_id: int
    user_name: str
    in_private_chat: bool
    text: str
    sent_at: float | None  # by Telegram's clock; a tap has none
    second_hand: str | None = None  # forwarded, edited or via_bot
    handled_at: float | None = None  # by the same clock, where it was asked for
    reply_to: int | None = None  # the id of the message that this one replies to


def viewer_of(chat_id: int) -> str:
    return f"telegram:{chat_id}"


class Phone:
    def __init__(self, ledger: Ledger, settings: Settings, dialogue: Dialogue) -> None:
        self._ledger, self._settings, self._dialogue = ledger, settings, dialogue

    def needs_the_time(self, incoming: Incoming) -> bool:
        """Whether this may be an operator's confirmation, whose age has to be known by Telegram's own clock."""
        phrase = self._dialogue.phrase_in(incoming.text)
        if not (
            phrase
            and phrase.needs_clock
            and incoming.sent_at
            and incoming.in_private_chat
        ):
            return False
        with self._ledger.read() as tx:
            is_new = not tx.count(
                telegram_update, telegram_update.c.key == incoming.key
            )
            return (
                is_new
                and not incoming.second_hand
                and incoming.user_id in operators.ids(tx, self._settings)
            )

    def receive(self, incoming: Incoming) -> str:
        """Commit the update, its decision and its replies together. Returns the text for a tap's toast."""
        with self._ledger.write() as tx:
            if not incoming.in_private_chat:
                return "Decisions are made in a private chat with this bot."
            is_operator = incoming.user_id in operators.ids(tx, self._settings)
            if not is_operator and not operators.is_pairing(tx):
                # strangers get no message, and leave no row
                return "You are not an operator of this bot."
            if not tx.insert_new(
                telegram_update, {"key": incoming.key, "handled_at": tx.now}
            ):
                return ""
            tx.change(
                telegram_update.delete().where(
                    telegram_update.c.handled_at < tx.now - _UPDATES_KEPT_SECONDS
                )
            )
            if self._pair(tx, incoming, is_operator) or not is_operator:
                return ""
            return self._answer(tx, incoming)

    def _pair(self, tx: Tx, incoming: Incoming, is_operator: bool) -> bool:
        if (
            incoming.second_hand
            or incoming.sent_at is None
            or (is_operator and self._dialogue.parse(incoming.text))
        ):
            return False
        if paired := operators.try_code(
            tx, incoming.user_id, _name(incoming), incoming.text
        ):
            text = "Paired. Lessons will come here each morning. Say “show pending lessons” or “help” at any time."
            outbox.add(tx, Message(text), incoming.user_id, prompted=True)
        return bool(paired)

    def _answer(self, tx: Tx, incoming: Incoming) -> str:
        operator = _operator(incoming)
        answer = self._hear(tx, operator, incoming)
        if answer.changed:
            audit.record(
                tx,
                "operator.said",
                operator.viewer,
                operator.actor,
                about=answer.changed,
                update=incoming.key,
            )
        messages = answer.with_errors()
        phrase = self._dialogue.phrase_in(incoming.text)
        is_shown_on_card = (
            operator.tapped and phrase is not None and phrase.shown_on_card
        )
        is_told = not is_shown_on_card or any(message.shows for message in messages)
        for message in messages:
            if is_told or message.asks:
                outbox.add(tx, message, operator.chat_id, prompted=True)
            if message.asks:
                replies.ask(tx, operator.viewer, message.asks)

        toast = " ".join(
            message.text
            for message in messages
            if "\n" not in message.text and not (message.buttons or message.asks)
        )
        if not toast and answer.changed:
            toast = "Saved."
        return clip(redact(toast), _TOAST_CHARS)

    def _hear(self, tx: Tx, operator: Operator, incoming: Incoming) -> Answer:
        if incoming.second_hand:
            return Answer(errors=[_SECOND_HAND[incoming.second_hand]])
        question = replies.take_question(tx, operator.viewer)
        try:
            with self._ledger.savepoint(tx):
                subject = None
                if incoming.reply_to:
                    subject = replies.subject_of(
                        tx, incoming.user_id, incoming.reply_to
                    )
                return self._dialogue.hear(
                    tx, operator, incoming.text, subject, question
                )
        except LedgerUnreachable:
            raise  # the update stays unconfirmed, so it is handled once the ledger is back
        except Exception:
            # one update that cannot be handled must not block all after it
            log.exception("Update %s failed", incoming.key)
            return Answer(
                errors=[
                    "That failed on my side, so nothing changed. See `countersign logs bot`."
                ]
            )


def _operator(incoming: Incoming) -> Operator:
    operator = Operator(viewer_of(incoming.user_id), _name(incoming), incoming.user_id)
    if incoming.sent_at is None:
        return replace(operator, tapped=True)
    age = None
    if incoming.handled_at is not None:
        age = incoming.handled_at - incoming.sent_at
    said_at = incoming.sent_at + _CLOCK_SLACK_SECONDS
    return replace(
        operator, said_at=said_at, typed_at=incoming.sent_at, age_seconds=age
    )


def _name(incoming: Incoming) -> str:
    return clip(fold(incoming.user_name), 40) or f"user {incoming.user_id}"
