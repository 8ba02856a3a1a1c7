"""The bot cannot report its own death, so a worker does, and sends that one message itself."""

import asyncio
import logging

from governance.config import proxies
from governance.ledger import alerts, incidents, outbox
from governance.review import operators
from governance.stack.process_monitor import BOT_DOWN, ProcessMonitor
from governance.wiring import Countersign

log = logging.getLogger("workers")


def watch_the_others(process_monitor: ProcessMonitor, countersign: Countersign) -> None:
    if countersign.fleet.is_main:
        watch_the_bot(process_monitor, countersign)
    else:
        process_monitor.look(
            countersign.ledger,
            countersign.fleet,
            countersign.home,
            countersign.settings,
        )


def watch_the_bot(process_monitor: ProcessMonitor, countersign: Countersign) -> None:
    settings = countersign.settings
    if settings.telegram_token is None:
        return
    process_monitor.look(
        countersign.ledger, countersign.fleet, countersign.home, settings
    )
    with countersign.ledger.read() as tx:
        incident = incidents.find_open(tx, incidents.FLEET, BOT_DOWN)
    if incident is None or not process_monitor.is_alarmed:
        return
    with countersign.ledger.write() as tx:
        outbox.address(tx, operators.ids(tx, settings))
        unsent = outbox.waiting_under(tx, alerts.key_of(incident.number))
    for row in unsent:
        url = f"{settings.telegram_api_url}/bot"
        token = settings.telegram_token.get_secret_value()
        if sent := asyncio.run(
            _send(
                url,
                token,
                row["chat_id"],
                row["text"],
                countersign.delivery_queue.is_silent(row),
            )
        ):
            countersign.delivery_queue.delivered(row, *sent)


async def _send(
    url: str, token: str, chat_id: int, text: str, silent: bool
) -> tuple[int, float] | None:
    """Without buttons, which nobody would answer. Sending does not fight with a poller."""
    from telegram import Bot, LinkPreviewOptions
    from telegram.error import TelegramError
    from telegram.request import HTTPXRequest

    if problem := proxies.problem(url):
        log.warning("The bot is down, and Telegram cannot be told: %s", problem)
        return None
    request = HTTPXRequest(httpx_kwargs={"transport": proxies.async_transport(url)})
    try:
        async with Bot(
            token, base_url=url, request=request, get_updates_request=request
        ) as bot:
            plain = LinkPreviewOptions(is_disabled=True)
            message = await bot.send_message(
                chat_id, text, disable_notification=silent, link_preview_options=plain
            )
    except TelegramError as error:
        log.warning(
            "The bot is down, and Telegram cannot be told: %s", type(error).__name__
        )
        return None
    return message.message_id, message.date.timestamp()
