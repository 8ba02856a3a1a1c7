"""Faults that last until the operator is told of them, and how long that took."""

import itertools
import re
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from benchmarks.crash import verdict
from benchmarks.crash.ledgers import held_lock
from benchmarks.crash.machine import Machine
from benchmarks.crash.traffic import Traffic
from benchmarks.stage import Line, from_tests
from governance.stack import supervisor

TELL_WITHIN_SECONDS = 120
_GIVE_UP_SECONDS = 180
_TRIES = 4
_LEDGER_ALARM = "Countersign has stopped"
_RESTORE = r"countersign restore (\S+\.tar\.gz)"


class Outages:
    def __init__(
        self, traffic: Traffic, machine: Machine, seed: int, server: Any
    ) -> None:
        """`server` is PostgreSQL, or None."""
        self._server = server
        self._server_losses = 0
        self._traffic = traffic
        self._machine = machine
        self._home = traffic.world.home
        self._damages = itertools.count(seed)
        self._turn = seed
        self._told_after: list[tuple[float, str]] = []
        self._replaced = 0

    def kinds(self) -> list[Callable[[], None]]:
        return [
            self.hang_a_part,
            self.hold_the_lock_for_good,
            self.hang_a_part,
            self.lose_telegram,
            self.hang_the_watchers,
        ]

    def loss_of_the_ledger(self) -> Callable[[], None]:
        if self._server:
            return self.lose_the_server
        return self.lose_the_ledger

    def hold_the_lock_for_good(self) -> None:
        self._machine.settle()
        with held_lock(self._traffic):
            self._wait_until_told(_LEDGER_ALARM, "a held lock")

    def hang_a_part(self) -> None:
        """The parts take turns."""
        self._machine.settle()
        # The scheduler and the workers share a process.
        by_process = {
            process: name for name, process in supervisor.parts(self._home).items()
        }
        names = list(by_process.values())
        self._turn += 1
        name = names[self._turn % len(names)]
        self._hang([name], f"a hung {name}")

    def hang_the_watchers(self) -> None:
        """The bot and the workers, each of which would report the other."""
        self._hang(["bot", "worker-local"], "a hung bot and workers")

    def lose_telegram(self) -> None:
        """Nobody can be told while it lasts, so the time counts from its end."""
        self._machine.settle()
        telegram = self._traffic.telegram
        refusal = from_tests("fakes.telegram").refusal
        methods = ("getUpdates", "sendMessage", "editMessageText")
        telegram.faults = dict.fromkeys(methods, lambda _: refusal(502, "Bad Gateway"))
        self._machine.wait(lambda: False, TELL_WITHIN_SECONDS + 10)
        sent_before = len(telegram.messages)
        telegram.faults = {}
        self._wait_until_told("could not hear you", "Telegram's end", sent_before)

    def lose_the_server(self) -> None:
        """PostgreSQL crashes and stays down. Every second time, the stack's machine reboots too."""
        self._machine.settle()
        self._server_losses += 1
        sent_before = len(self._traffic.telegram.messages)
        self._server.stop(signal.SIGQUIT)
        name = "PostgreSQL down"
        if self._server_losses % 2 == 0:
            self._machine.cut_the_power()
            name += " at a reboot"
        self._wait_until_told(f"{_LEDGER_ALARM}.* cannot be reached", name, sent_before)
        self._server.start()

    def lose_the_ledger(self) -> None:
        """After a power cut it is gone, empty or garbage. The operator restores the backup that the alarm names.

        A restore loses what came after the backup, so that is made in a lull just before the cut.
        """
        self._machine.settle()
        with self._traffic.no_new_work():
            if not self._machine.wait(self._is_lull, _GIVE_UP_SECONDS):
                self._traffic.failures.append("no lull for a backup")
                return
            with self._traffic.paused():
                self._machine.run("backup")
                self._machine.cut_the_power()
                with self._traffic.away_from_the_ledger():
                    self._damage_and_restore()
                self._resume()

    def judge(self) -> list[Line]:
        seconds, worst = max(self._told_after, default=(0, "none"))
        late = [name for after, name in self._told_after if after > TELL_WITHIN_SECONDS]
        return [
            (
                not late,
                f"{len(late)} of {len(self._told_after)} outages untold after two minutes {late or ''}; "
                f"the slowest, {worst}, took {seconds:.0f} s",
            ),
            (
                not self._replaced,
                f"{self._replaced} damaged ledgers changed or replaced",
            ),
        ]

    def _hang(self, names: list[str], label: str) -> None:
        """A restart that an earlier fault has set off may end the outage before it is news. It is then dealt again."""
        for _ in range(_TRIES):
            self._machine.settle()
            parts = supervisor.parts(self._home)
            if not parts.keys() >= set(names):
                self._machine.wait(lambda: False, 5)
                continue
            counted = len(self._told_after)
            self._hang_until_told([parts[name] for name in names], names[0], label)
            if len(self._told_after) > counted:
                return
        self._traffic.failures.append(f"{label} never lasted")

    def _hang_until_told(
        self, hung: list[psutil.Process], name: str, label: str
    ) -> None:
        def are_replaced() -> bool:
            have_ended = not any(process.is_running() for process in hung)
            return have_ended and self._machine.is_ready()

        with suppress(psutil.NoSuchProcess):
            for process in hung:
                process.suspend()
            # One may have been stopped with the write lock.
            words = f"{name}.* down|{_LEDGER_ALARM}"
            self._wait_until_told(words, label, is_over=are_replaced)
        for process in hung:
            with suppress(psutil.NoSuchProcess):
                process.resume()

    def _is_lull(self) -> bool:
        with self._traffic.reading() as tx:
            return verdict.is_lull(tx, self._traffic)

    def _damage_and_restore(self) -> None:
        path = self._home.ledger_file
        header = path.read_bytes()[:4096]
        for each in path.parent.glob(f"{path.name}*"):
            each.unlink()
        damaged = [None, b"", header + b"\xff" * 90_000][next(self._damages) % 3]
        if damaged is not None:
            path.write_bytes(damaged)
        told = self._wait_until_told(_RESTORE, "a lost ledger")
        self._machine.take_down()
        self._replaced += (path.read_bytes() if path.exists() else None) != damaged
        # If nobody was told, the verdict says so, and the drill goes on.
        self._machine.run("restore", told[1] if told else "latest", "--yes")

    def _resume(self) -> None:
        telegram = self._traffic.telegram
        sent_before = len(telegram.messages)
        if not self._machine.wait(
            lambda: self._told("Restored the backup", sent_before), _GIVE_UP_SECONDS
        ):
            self._traffic.failures.append("no notice of a restore")
        telegram.say("resume")

    def _told(self, words: str, sent_before: int) -> re.Match[str] | None:
        for message in self._traffic.telegram.messages[sent_before:]:
            if found := re.search(words, message["text"]):
                return found
        return None

    def _wait_until_told(
        self,
        words: str,
        name: str,
        sent_before: int | None = None,
        is_over: Callable[[], bool] = lambda: False,
    ) -> re.Match[str] | None:
        if sent_before is None:
            sent_before = len(self._traffic.telegram.messages)
        began = time.monotonic()
        self._machine.wait(
            lambda: self._told(words, sent_before) or is_over(), _GIVE_UP_SECONDS
        )
        told = self._told(words, sent_before)
        waited = time.monotonic() - began
        if not told:
            name += ", untold"
        if told or waited > TELL_WITHIN_SECONDS:
            self._told_after.append((waited, name))
        print(f"{name}: {waited:.0f} s", file=sys.stderr)
        return told
