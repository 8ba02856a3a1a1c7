"""`python -m bot` runs the Telegram bot of one home."""

import asyncio
import os
import signal
from contextlib import suppress

from filelock import Timeout
from telegram import Bot
from telegram.request import HTTPXRequest

from bot.service import Service
from governance.config import proxies
from governance.reloading import ReloadingApp

_DRAIN_SECONDS = 4  # supervisord waits six


def make_bot(api_url: str, token: str) -> Bot:
    def connection() -> HTTPXRequest:
        transport = proxies.async_transport(api_url)
        return HTTPXRequest(httpx_kwargs={"transport": transport})

    return Bot(
        token,
        base_url=f"{api_url}/bot",
        request=connection(),
        get_updates_request=connection(),
    )


async def serve(live: ReloadingApp, token: str) -> None:
    service = Service(live, make_bot(live.current().settings.telegram_api_url, token))
    running = asyncio.ensure_future(service.run())
    stop_asked = asyncio.Event()
    running.add_done_callback(lambda _: stop_asked.set())
    for stop in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop, stop_asked.set)
    await stop_asked.wait()
    # A message that is cut off in mid-send would be sent again by the next run.
    with suppress(TimeoutError):
        await asyncio.wait_for(service.drain(), _DRAIN_SECONDS)
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running


def main() -> None:
    os.environ["PTB_TIMEDELTA"] = "1"
    live = ReloadingApp()
    app = live.current()
    token = app.settings.telegram_token
    if token is None:
        print("COUNTERSIGN_TELEGRAM_TOKEN is not set, so there is no bot to run.")
        return
    if problem := proxies.problem(app.settings.telegram_api_url):
        raise SystemExit(f"{problem}.")
    live.watch_the_ledger()
    try:
        with app.home.lock("bot", timeout_seconds=2):
            asyncio.run(serve(live, token.get_secret_value()))
    except Timeout:
        raise SystemExit(
            "The bot of this home is already running. Two pollers on one token would fight."
        ) from None


if __name__ == "__main__":
    main()
