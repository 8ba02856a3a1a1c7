"""Brings an operator up to date whose phone has missed something: after a block, a change of bot, or an outage."""

import sqlalchemy as sa

from governance.app import App
from governance.conversation import away
from governance.extension.feature import Features
from governance.ledger import alerts, incidents, key_values, outbox, schema
from governance.ledger.database import Tx
from governance.ledger.outbox import Message
from governance.review import operators, proposals
from governance.review.requests import PHONE
from governance.text.spans import span_text

# Telegram keeps a tap for 150 seconds, and a typed message for a day.
OUTAGE_SECONDS = 120
_BOT = "bot_id"
_BLOCKED = "blocked:"  # with a chat's id
_MOST_CARDS = 10
_SHOW_PENDING = ((("Show what waits", "pending"),),)


def note_blocked(tx: Tx, chat_id: int) -> None:
    key_values.put(tx, f"{_BLOCKED}{chat_id}", True)


class CatchingUp:
    def __init__(self, app: App, features: Features) -> None:
        self._app = app
        self._features = features

    def heard_from(self, chat_id: int) -> None:
        """Telegram reaches that chat now, so nothing for it need wait any longer."""
        with self._app.ledger.read() as tx:
            if chat_id not in operators.ids(tx, self._app.settings):
                return
            is_blocked = key_values.get(tx, f"{_BLOCKED}{chat_id}")
            if not is_blocked and not outbox.is_retrying(tx, chat_id):
                return
        with self._app.ledger.write() as tx:
            outbox.retry_now(tx, chat_id)
            self.send_what_was_refused(tx, chat_id)

    def send_what_was_refused(self, tx: Tx, chat_id: int) -> None:
        if not key_values.drop(tx, f"{_BLOCKED}{chat_id}"):
            return
        outbox.requeue_notices(tx, chat_id, _MOST_CARDS)
        self._send_missing(
            tx, chat_id, "Telegram refused my messages to you for a while."
        )

    def adopt_bot(self, bot_id: str) -> None:
        """Message ids belong to one bot's chats. With another bot they are forgotten, and what waits is sent again."""
        with self._app.ledger.write() as tx:
            known = key_values.get(tx, _BOT) or _bot_of_last_update(tx)
            key_values.put(tx, _BOT, bot_id)
            if known in (None, bot_id):
                return
            outbox.forget_message_ids(tx)
            for chat_id in operators.ids(tx, self._app.settings):
                self._send_missing(
                    tx,
                    chat_id,
                    "This is a new bot. The cards in the old one's chat no longer work.",
                )

    def after_outage(self, tx: Tx, seconds: float, *, is_news: bool) -> None:
        """Unless it `is_news`, the operator is told only if something waits."""
        waiting = away.waiting_counts(tx, self._features.kinds(self._app))
        text = f"I could not hear you for {span_text(seconds)}, and am back."
        if waiting:
            text += f" A tap in that time may be lost. Still waiting: {waiting}."
            outbox.add(tx, Message(text, _SHOW_PENDING), key=outbox.ALL_CLEAR)
        elif is_news:
            outbox.add(tx, Message(f"{text} Nothing waits for you."), can_wait=True)

    def _send_missing(self, tx: Tx, chat_id: int, why: str) -> None:
        kinds = self._features.kinds(self._app)
        cards = []
        for alert_id in _open_alerts(tx):
            if not outbox.has_card(tx, chat_id, f"{alerts.CARD_PREFIX}{alert_id}"):
                cards.append(alerts.card(tx, alert_id))
        for kind in kinds:
            if not kind.is_urgent:
                continue
            for proposal in proposals.find(tx, "pending", kind=kind.name):
                is_missing = not outbox.has_card(tx, chat_id, proposal.id)
                if is_missing and len(cards) < _MOST_CARDS:
                    cards.append(kind.card(tx, proposal))
        if waiting := away.waiting_counts(tx, kinds):
            summary = f"{why} Still waiting: {waiting}. {PHONE.phrase('pending')} shows them all."
            outbox.add(tx, Message(summary, _SHOW_PENDING), chat_id, prompted=True)
        for card in cards:
            outbox.add(tx, card, chat_id)


def _open_alerts(tx: Tx) -> list[int]:
    """Those of the open incidents that had a message of their own."""
    table = schema.patrol.incident
    urgent = [opened.number for opened in incidents.open_incidents(tx) if opened.urgent]
    query = sa.select(table.c.alert_id).where(
        table.c.id.in_(urgent), table.c.alert_id.is_not(None)
    )
    return sorted(set(tx.values(query)))


def _bot_of_last_update(tx: Tx) -> str | None:
    """For a ledger from before the bot's id was stored."""
    updates = schema.telegram_update
    key = tx.value(sa.select(updates.c.key).order_by(updates.c.handled_at.desc()))
    if key is None:
        return None
    return str(key).partition(":")[0]
