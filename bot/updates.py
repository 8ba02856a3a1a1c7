"""Telegram's updates as the few facts that a decision may rest on."""

from telegram import Update

from governance.conversation.phone import Incoming

ALLOWED = ("message", "edited_message", "callback_query")


def as_incoming(update: Update, bot_id: str) -> Incoming | None:
    key = f"{bot_id}:{update.update_id}"
    if tap := update.callback_query:
        user, chat = tap.from_user, tap.message.chat if tap.message else None
        private = chat is not None and chat.type == "private" and chat.id == user.id and not user.is_bot
        return Incoming(key, user.id, user.first_name, private, tap.data or "", sent_at=None)
    message = update.message or update.edited_message
    if message is None or message.from_user is None or message.from_user.is_bot:
        return None
    forwarded = message.forward_origin or any(name.startswith("forward_") for name in message.api_kwargs)
    second_hand = (
        "edited" if update.edited_message else "forwarded" if forwarded else "via_bot" if message.via_bot else None
    )
    sender = message.from_user
    private = message.chat.type == "private" and message.chat.id == sender.id
    return Incoming(
        key, sender.id, sender.first_name, private, message.text or "", message.date.timestamp(), second_hand
    )
