"""The bot's loops. It polls by itself, because the library confirms an update before it is handled."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from telegram import Bot, Update
from telegram.error import Conflict, InvalidToken, RetryAfter, TelegramError

from bot import updates
from bot.delivery import Deliverer, retry_seconds
from bot.outages import Outages
from bot.render import as_arguments
from governance.errors import LedgerUnreachable
from governance.ledger import incidents, process_heartbeats
from governance.ledger.change_watch import ChangeWatch
from governance.ledger.incidents import FLEET
from governance.reloading import ReloadingApp
from governance.stack import process_monitor

log = logging.getLogger("bot")
LONG_POLL_SECONDS = 25
UPDATES_AT_ONCE = 20
OUTBOX_POLL_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 30
LEDGER_RETRY_SECONDS = 2
CONFLICT_OVER_AFTER_SECONDS = 120
CONFLICT = (
    "Telegram reports a conflict (409): another program polls this bot, or has a webhook on it. The likely "
    "cause is a shared token, often with OpenClaw. Give Countersign a bot token of its own from @BotFather."
)


class Service:
    def __init__(self, live: ReloadingApp, bot: Bot) -> None:
        self._live = live
        self._bot = bot
        self._bot_id = bot.token.partition(":")[0]
        # Handling and delivering take turns, so that a card is on record before a reply to it is read.
        self._lock = asyncio.Lock()
        self._wake = asyncio.Event()
        self._deliverer = Deliverer(bot, self._wake.set)
        self._outages = Outages()
        self._problem: str | None = "connecting to Telegram"
        self._conflict_at = float("-inf")
        # unknown at first: an earlier run may have left the incident open
        self._had_conflict: bool | None = None

    async def run(self) -> None:
        await self._despite_outages(self._adopt_bot)
        loops = (self._poll, self._deliver, self._beat, self._watch_the_others)
        try:
            await asyncio.gather(*(self._despite_outages(loop) for loop in loops))
        finally:
            self._deliverer.cancel_uploads()

    async def drain(self) -> None:
        """Send what still waits, and keep the lock so that no other send begins."""
        await self._lock.acquire()
        with suppress(LedgerUnreachable):
            with self._live.current().ledger.write() as tx:
                self._outages.save(tx, is_stopping=True)
            while await self._step() == 0:
                pass

    async def _despite_outages(self, work: Callable[[], Awaitable[None]]) -> None:
        """Starts it again while the ledger cannot be used. Telegram keeps the updates that are not confirmed."""
        while True:
            try:
                return await work()
            except LedgerUnreachable as error:
                log.warning("%s", error)
                self._outages.ledger_has_failed = True
                await asyncio.sleep(LEDGER_RETRY_SECONDS)

    async def _adopt_bot(self) -> None:
        self._live.current().catching_up.adopt_bot(self._bot_id)

    async def _step(self) -> float | None:
        delivery_queue = self._live.current().delivery_queue
        if not delivery_queue.has_work():
            return None
        return await self._deliverer.step(delivery_queue)

    async def _poll(self) -> None:
        offset: int | None = None
        failures = 0
        has_menu = False
        while True:
            try:
                timeout = 0 if self._problem else LONG_POLL_SECONDS
                batch = await self._bot.get_updates(
                    offset,
                    limit=UPDATES_AT_ONCE,
                    timeout=timeout,
                    allowed_updates=updates.ALLOWED,
                )
            except TelegramError as error:
                failures += 1
                await asyncio.sleep(self._note_failure(error, failures))
                continue
            await self._handle(batch)
            # Only now, with the batch committed, may the next call confirm it. With nothing to confirm
            # there is no offset, since after a quiet week Telegram starts its ids anew, perhaps lower.
            offset = None
            if batch:
                offset = batch[-1].update_id + 1
            failures = 0
            self._outages.note_poll(self._live.current())
            self._note_success()
            await self._answer_a_backlog(len(batch))
            if not has_menu:
                has_menu = True
                with suppress(TelegramError):
                    await self._bot.set_my_commands(self._menu())
            if not batch:
                # a server that does not hold the request must not make us spin
                await asyncio.sleep(0.05)

    async def _answer_a_backlog(self, heard: int) -> None:
        """Sends about as much as was heard, or only one answer would go out for each batch."""
        for _ in range(heard - 1):
            if await self._step_in_turn() != 0:
                return

    def _menu(self) -> list[tuple[str, str]]:
        phrases = self._live.current().features.phrases()
        return [phrase.menu for phrase in phrases if phrase.menu]

    async def _handle(self, batch: tuple[Update, ...]) -> None:
        toasts = []
        async with self._lock:
            for update in batch:
                toast = await self._receive(update)
                if update.callback_query:
                    toasts.append((update.callback_query.id, toast))
        self._wake.set()
        for query_id, toast in toasts:
            # the decision stands, and the card will show it
            with suppress(TelegramError):
                await self._bot.answer_callback_query(
                    query_id, toast or None, read_timeout=3
                )

    async def _receive(self, update: Update) -> str:
        """Act on one update, and return the toast that answers a tap."""
        if chat_id := updates.reachable_chat(update):
            self._live.current().catching_up.heard_from(chat_id)
        incoming = updates.as_incoming(update, self._bot_id)
        if not incoming:
            return ""
        if self._live.current().phone.needs_the_time(incoming):
            now = await self._telegram_time(incoming.user_id)
            incoming = replace(incoming, handled_at=now)
        return self._live.current().phone.receive(incoming)

    async def _telegram_time(self, chat_id: int) -> float | None:
        """The Bot API has no clock to ask, but it dates each message that we send."""
        try:
            sent = await self._bot.send_message(
                chat_id, **as_arguments("Checking …", ())
            )
        except TelegramError:
            return None
        return sent.date.timestamp()

    async def _deliver(self) -> None:
        changes = ChangeWatch(self._live.current().ledger)
        while True:
            timer = asyncio.get_running_loop().call_later(
                OUTBOX_POLL_SECONDS, self._wake.set
            )
            await self._wake.wait()
            timer.cancel()
            self._wake.clear()
            if not changes.is_worth_a_look():
                continue
            while (pause := await self._step_in_turn()) is not None:
                await asyncio.sleep(pause)

    async def _step_in_turn(self) -> float | None:
        """The lock is given up after each step, so that the operator's messages are read between two sends."""
        async with self._lock:
            return await self._step()

    async def _beat(self) -> None:
        while True:
            self._report(self._problem)
            await asyncio.sleep(process_heartbeats.BEAT_SECONDS)

    async def _watch_the_others(self) -> None:
        monitor = process_monitor.ProcessMonitor(is_bot=True)
        while True:
            await asyncio.sleep(process_monitor.LOOK_SECONDS)
            app = self._live.current()
            try:
                # In a thread, since a part that hangs must not hold up the phone.
                await asyncio.to_thread(
                    monitor.look, app.ledger, app.fleet, app.home, app.settings
                )
            except Exception:
                log.exception("The other parts could not be checked")

    def _note_failure(self, error: TelegramError, failures: int) -> float:
        """Returns how long to wait. Restarting would not help with any of these, so the bot stays."""
        if isinstance(error, RetryAfter):
            return retry_seconds(error)
        if isinstance(error, Conflict):
            problem = CONFLICT
            self._conflict_at = time.monotonic()
            with self._live.current().ledger.write() as tx:
                # A single conflict can be the last poll of the bot's previous run.
                if failures > 1 or self._had_conflict:
                    incidents.report(
                        tx, FLEET, "telegram_conflict", CONFLICT, urgent=True
                    )
            self._had_conflict = True
        elif isinstance(error, InvalidToken):  # its message holds the token
            problem = "Telegram does not accept COUNTERSIGN_TELEGRAM_TOKEN. Correct it in .env and restart."
        else:
            problem = f"Telegram cannot be reached ({type(error).__name__})"
        if problem != self._problem:
            log.warning("%s", problem)
            self._report(problem)
        return min(2.0 ** min(failures - 1, 10), LONGEST_BACKOFF_SECONDS)

    def _note_success(self) -> None:
        if self._problem:
            log.info("Polling Telegram")
            self._report(None)
        # Two pollers take turns at winning, so one good poll does not mean that the other has gone.
        is_over = time.monotonic() - self._conflict_at > CONFLICT_OVER_AFTER_SECONDS
        if is_over and self._had_conflict is not False:
            self._had_conflict = False
            with self._live.current().ledger.write() as tx:
                incidents.resolve(
                    tx,
                    FLEET,
                    "telegram_conflict",
                    "The bot has its token to itself again.",
                )

    def _report(self, problem: str | None) -> None:
        self._problem = problem
        with self._live.current().ledger.write() as tx:
            process_heartbeats.beat(tx, "bot", problem)
            self._outages.save(tx)
