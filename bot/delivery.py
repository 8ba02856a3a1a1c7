"""Sends what the outbox holds, and edits cards to match the ledger."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from telegram import Bot, ForceReply, Message
from telegram.error import BadRequest, Forbidden, RetryAfter, TelegramError, TimedOut

from bot.render import as_arguments
from governance.conversation.delivery import DeliveryQueue
from governance.errors import LedgerUnreachable
from governance.ledger.database import Row

log = logging.getLogger("bot")
_UPLOAD_SECONDS = 120
_STRAY = "This came twice. See below."
_PAST_EDITING = ("not modified", "not found", "can't be edited", "message_id_invalid")


def retry_seconds(error: RetryAfter) -> float:
    wait = error.retry_after
    if isinstance(wait, timedelta):
        return wait.total_seconds()
    return wait


class Deliverer:
    """Files are uploaded in tasks of their own, so that a slow one holds back only its own card."""

    def __init__(self, bot: Bot, on_upload_end: Callable[[], None]) -> None:
        self._bot = bot
        self._on_upload_end = on_upload_end
        self._uploads: dict[int, asyncio.Task[None]] = {}
        self._one_at_a_time = asyncio.Lock()

    async def step(self, delivery_queue: DeliveryQueue) -> float | None:
        """Send one message and edit one card. Returns how long to pause before the next step; None if all is done."""
        try:
            row = delivery_queue.next_message(self._uploads.keys())
            if row and row["document"]:
                upload = self._upload(delivery_queue, row)
                self._uploads[row["id"]] = asyncio.ensure_future(upload)
            elif row:
                await _send(self._bot, delivery_queue, row)
                await _blank_strays(self._bot, delivery_queue, row["chat_id"])
            has_edited = await _edit_one(self._bot, delivery_queue)
        except RetryAfter as error:
            return retry_seconds(error)
        except TelegramError as error:
            log.warning("Telegram cannot be reached: %s", error)
            return 2
        if row or has_edited:
            return 0
        return None

    def cancel_uploads(self) -> None:
        for upload in self._uploads.values():
            upload.cancel()

    async def _upload(self, delivery_queue: DeliveryQueue, row: Row) -> None:
        try:
            async with self._one_at_a_time:
                await _send(self._bot, delivery_queue, row)
        except RetryAfter as error:
            await asyncio.sleep(retry_seconds(error))
        except LedgerUnreachable as error:
            log.warning("%s", error)
        finally:
            del self._uploads[row["id"]]
            self._on_upload_end()


async def _edit_one(bot: Bot, delivery_queue: DeliveryQueue) -> bool:
    cards = delivery_queue.outdated_cards(limit=1)
    for row, text, buttons in cards:
        try:
            await bot.edit_message_text(
                chat_id=row["chat_id"],
                message_id=row["message_id"],
                **as_arguments(text, buttons, row["marks"]),
            )
        except (BadRequest, Forbidden) as error:
            if not any(reason in error.message.lower() for reason in _PAST_EDITING):
                log.warning("A card could not be edited: %s", error)
        delivery_queue.edited(row, text)
    return bool(cards)


async def _blank_strays(bot: Bot, delivery_queue: DeliveryQueue, chat_id: int) -> None:
    """Blank duplicate cards, which would never be updated with their proposal."""
    if strays := delivery_queue.strays(chat_id):
        for message_id in strays:
            with suppress(BadRequest, Forbidden):
                await bot.edit_message_text(
                    chat_id=chat_id, message_id=message_id, **as_arguments(_STRAY, ())
                )
        delivery_queue.forget_strays(chat_id)


async def _send(bot: Bot, delivery_queue: DeliveryQueue, row: Row) -> None:
    try:
        sent = await _post(bot, row, silent=delivery_queue.is_silent(row))
    except FileNotFoundError:
        delivery_queue.refused(row, "an attached file is gone")
    except RetryAfter:
        raise
    except (BadRequest, Forbidden) as error:
        # BadRequest is a NetworkError too, so it comes first
        log.warning("Telegram refused message %d: %s", row["id"], error)
        # A bot that has never been started in a chat does not find it.
        is_blocked = (
            isinstance(error, Forbidden) or "chat not found" in error.message.lower()
        )
        delivery_queue.refused(row, error.message, is_blocked=is_blocked)
    except TelegramError as error:
        log.warning("Message %d waits: %s", row["id"], error)
        if row["document"] and isinstance(error, TimedOut):
            delivery_queue.upload_timed_out(row)
        else:
            delivery_queue.postponed(row)
    else:
        delivery_queue.delivered(row, sent.message_id, sent.date.timestamp())


async def _post(bot: Bot, row: Row, *, silent: bool) -> Message:
    chat_id = row["chat_id"]
    document = row["document"]
    if not document:
        arguments = as_arguments(row["text"], row["buttons"], row["marks"])
        if row["asks"]:
            arguments["reply_markup"] = ForceReply()
        return await bot.send_message(chat_id, disable_notification=silent, **arguments)

    name = document["name"]
    if document["path"]:
        content = Path(document["path"]).read_bytes()
    else:
        content = document["text"].encode()
    if document.get("is_picture"):
        return await bot.send_photo(chat_id, content, name, disable_notification=True)
    return await bot.send_document(
        chat_id,
        content,
        filename=name,
        disable_notification=silent,
        read_timeout=_UPLOAD_SECONDS,
        write_timeout=_UPLOAD_SECONDS,
    )
