"""`python -m bot` runs the Telegram bot of one home."""

import asyncio
import os
import signal
from contextlib import suppress

from filelock import Timeout
from telegram import Bot

from bot.service import Service
from governance.wiring import Live


async def serve(live: Live, token: str) -> None:
    service = Service(live, Bot(token, base_url=f"{live.current().settings.telegram_api_url}/bot"))
    running = asyncio.ensure_future(service.run())
    for stop in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop, running.cancel)
    with suppress(asyncio.CancelledError):
        await running
    with suppress(TimeoutError):
        await asyncio.wait_for(service.flush(), 2)


def main() -> None:
    os.environ["PTB_TIMEDELTA"] = "1"
    live = Live()
    countersign = live.current()
    if countersign.settings.telegram_token is None:
        print("COUNTERSIGN_TELEGRAM_TOKEN is not set, so there is no bot to run.")
        return
    try:
        with countersign.home.lock("bot", timeout_seconds=2):
            asyncio.run(serve(live, countersign.settings.telegram_token.get_secret_value()))
    except Timeout:
        raise SystemExit("The bot of this home is already running. Two pollers on one token would fight.") from None


if __name__ == "__main__":
    main()
