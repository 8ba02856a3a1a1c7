"""Telegram's updates as the few facts that a decision may rest on."""

from telegram import Chat, Message, Update, User

from governance.conversation.phone import Incoming

ALLOWED = ("message", "edited_message", "callback_query", "my_chat_member")


def as_incoming(update: Update, bot_id: str) -> Incoming | None:
    key = f"{bot_id}:{update.update_id}"
    if tap := update.callback_query:
        user = tap.from_user
        private = False
        if tap.message and not user.is_bot:
            private = _is_private(tap.message.chat, user)
        return Incoming(
            key, user.id, user.first_name, private, tap.data or "", sent_at=None
        )

    message = update.message or update.edited_message
    if message is None or message.from_user is None or message.from_user.is_bot:
        return None
    sender = message.from_user
    return Incoming(
        key,
        sender.id,
        sender.first_name,
        _is_private(message.chat, sender),
        message.text or "",
        message.date.timestamp(),
        _second_hand(update, message),
        reply_to=_replied_to(message),
    )


def reachable_chat(update: Update) -> int | None:
    """The private chat of somebody who has just written, tapped, or unblocked the bot."""
    chat = update.effective_chat
    if chat is None or chat.type != "private":
        return None
    change = update.my_chat_member
    if change and change.new_chat_member.status != "member":
        return None
    return chat.id


def _replied_to(message: Message) -> int | None:
    if message.reply_to_message is None:
        return None
    return message.reply_to_message.message_id


def _is_private(chat: Chat, user: User) -> bool:
    return chat.type == "private" and chat.id == user.id


def _second_hand(update: Update, message: Message) -> str | None:
    """Say how the message differs from one that its sender has just typed."""
    if update.edited_message:
        return "edited"
    has_forward_field = any(name.startswith("forward_") for name in message.api_kwargs)
    if message.forward_origin or has_forward_field:
        return "forwarded"
    if message.via_bot:
        return "via_bot"
    return None
