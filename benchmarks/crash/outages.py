"""Faults that last until the operator is told of them, and how long that took."""

import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.crash.machine import COUNTERSIGN, Machine
from benchmarks.crash.traffic import Traffic
from benchmarks.stage import Line, from_tests
from governance.stack import alarm, supervisor

TELL_WITHIN_SECONDS = 120
_GIVE_UP_SECONDS = 180
_LEDGER_ALARM = "Countersign has stopped"
_HOLDER = """
import os, signal, sqlite3, sys
ledger = sqlite3.connect(sys.argv[1], timeout=60, isolation_level=None)
ledger.execute("BEGIN IMMEDIATE")
print(flush=True)
os.kill(os.getpid(), signal.SIGSTOP)
"""


@contextmanager
def held_lock(ledger_file: Path) -> Iterator[None]:
    """A process that was stopped while it held the write lock."""
    command = [sys.executable, "-c", _HOLDER, str(ledger_file)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
        assert holder.stdout is not None
        holder.stdout.readline()
        try:
            yield
        finally:
            holder.kill()


class Outages:
    def __init__(self, traffic: Traffic, machine: Machine, seed: int) -> None:
        self._traffic = traffic
        self._machine = machine
        self._home = traffic.world.home
        self._chance = random.Random(seed)
        self._turn = seed
        self._told_after: list[tuple[float, str]] = []
        self._replaced = 0

    def kinds(self) -> list[Callable[[], None]]:
        return [
            self.hang_a_part,
            self.hold_the_lock_for_good,
            self.hang_a_part,
            self.lose_telegram,
        ]

    def hold_the_lock_for_good(self) -> None:
        self._settle()
        with held_lock(self._home.ledger_file):
            self._wait_until_told(_LEDGER_ALARM, "a held lock")

    def hang_a_part(self) -> None:
        """The parts take turns."""
        self._settle()
        # The scheduler and the workers share a process.
        names = {
            process: name for name, process in supervisor.parts(self._home).items()
        }
        parts = [(name, process) for process, name in names.items()]
        self._turn += 1
        name, process = parts[self._turn % len(parts)]
        with suppress(psutil.NoSuchProcess):
            process.suspend()
            # It may have been stopped with the write lock.
            self._wait_until_told(
                f"{name}.* down|{_LEDGER_ALARM}",
                f"a hung {name}",
                # A rebuild of Chroma may end the outage before it is news.
                is_over=lambda: not process.is_running() and self._machine.is_ready(),
            )
            process.resume()

    def lose_telegram(self) -> None:
        """Nobody can be told while it lasts, so the time counts from its end."""
        self._settle()
        telegram = self._traffic.telegram
        refusal = from_tests("fakes.telegram").refusal
        methods = ("getUpdates", "sendMessage", "editMessageText")
        telegram.faults = dict.fromkeys(methods, lambda _: refusal(502, "Bad Gateway"))
        self._machine.wait(lambda: False, TELL_WITHIN_SECONDS + 10)
        sent_before = len(telegram.messages)
        telegram.faults = {}
        self._wait_until_told("could not hear you", "Telegram's end", sent_before)

    def lose_the_ledger(self) -> None:
        """After a power cut it is gone, empty or garbage. Once the operator is told, its bytes are put back."""
        self._settle()
        if not any(self._home.root.glob("backups/*.tar.gz")):
            subprocess.run([*COUNTERSIGN, "backup"], capture_output=True, check=False)
        path = self._home.ledger_file
        with self._traffic.away_from_the_ledger():
            self._machine.cut_the_power()
            files = {
                each: each.read_bytes() for each in path.parent.glob(f"{path.name}*")
            }
            for each in files:
                each.unlink()
            damaged = self._chance.choice(
                [None, b"", files[path][:4096] + b"\xff" * 90_000]
            )
            if damaged is not None:
                path.write_bytes(damaged)
            self._wait_until_told(r"countersign restore \S+\.tar\.gz", "a lost ledger")
            self._machine.cut_the_power()
            self._replaced += (path.read_bytes() if path.exists() else None) != damaged
            for each, content in files.items():
                each.write_bytes(content)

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

    def _settle(self) -> None:
        """An outage that the operator already knows of is not told again."""
        self._machine.wait(self._is_all_clear, _GIVE_UP_SECONDS)

    def _is_all_clear(self) -> bool:
        if alarm.is_on(self._home) or not self._machine.is_ready():
            return False
        return not self._traffic.open_symptoms() & {"part_down", "bot_down"}

    def _wait_until_told(
        self,
        words: str,
        name: str,
        sent_before: int | None = None,
        is_over: Callable[[], bool] = lambda: False,
    ) -> None:
        messages = self._traffic.telegram.messages
        if sent_before is None:
            sent_before = len(messages)

        def is_told() -> bool:
            return any(
                re.search(words, each["text"]) for each in messages[sent_before:]
            )

        began = time.monotonic()
        self._machine.wait(lambda: is_told() or is_over(), _GIVE_UP_SECONDS)
        if not is_told():
            name += ", untold"
        self._told_after.append((time.monotonic() - began, name))
        print(f"{name}: {self._told_after[-1][0]:.0f} s", file=sys.stderr)
