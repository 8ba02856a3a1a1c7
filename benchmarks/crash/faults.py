"""The brief faults. Each touches only the drill's own stack, files and fake servers."""

import os
import random
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import redis

from benchmarks.crash import ageing
from benchmarks.crash.ledgers import held_lock
from benchmarks.crash.machine import Machine
from benchmarks.crash.traffic import Traffic
from benchmarks.stage import from_tests
from governance.stack import endpoints, health

_TELEGRAM_METHODS = ("getUpdates", "sendMessage", "editMessageText")


class Faults:
    def __init__(
        self,
        traffic: Traffic,
        machine: Machine,
        seed: int,
        small_disk: Path | None,
        server: Any,
    ) -> None:
        """`small_disk` is given in namespaces of the drill's own, where it may also rename the machine.

        `server` is PostgreSQL, or None.
        """
        self._traffic = traffic
        self._machine = machine
        self._home = traffic.world.home
        self._chance = random.Random(seed)
        self._small_disk = small_disk
        self._server = server

    def kinds(self) -> list[Callable[[], None]]:
        """All but `kill`."""
        kinds = [
            self.fail_telegram,
            self.fill_the_disk,
            self.wipe_redis,
            self.fail_the_model,
            self.damage_chroma,
            self.empty_git_objects,
            self.hold_the_lock,
            self.stop_a_process,
            self.block_the_bot,
            self.slow_telegram,
            self.step_the_clock,
            self.prune,
        ]
        if self._small_disk:
            kinds.append(self.rename_the_machine)
        if self._server:
            kinds.insert(0, self.restart_the_server)
        return kinds

    def kill(self) -> None:
        """Any process at all; `up` and supervisord less often, as nothing else then runs for a while."""
        with suppress(psutil.NoSuchProcess, IndexError):
            everything = self._machine.processes()
            parts = everything[2:] if self._chance.random() < 0.9 else everything[:2]
            self._chance.choice(parts or everything).kill()

    def wipe_redis(self) -> None:
        url = endpoints.current(self._home, self._traffic.settings).redis_url
        with (
            suppress(redis.RedisError, OSError),
            health.redis_client(url or "unix:///nonexistent") as client,
        ):
            client.flushall()

    def damage_chroma(self) -> None:
        for path in (
            each for each in (self._home.root / "chroma").rglob("*") if each.is_file()
        ):
            with suppress(OSError), path.open("r+b") as file:
                file.seek(self._chance.randrange(path.stat().st_size + 1))
                file.write(self._chance.randbytes(4096))

    def empty_git_objects(self) -> None:
        """As a power cut leaves them."""
        objects = self._home.root.glob("history/.git/objects/??/*")
        with suppress(OSError):
            newest_first = sorted(objects, key=lambda path: -path.stat().st_mtime)
            for path in newest_first[: self._chance.choice([1, 3, 1000])]:
                path.unlink()
                path.touch()

    def hold_the_lock(self) -> None:
        with held_lock(self._traffic):
            self._last()

    def stop_a_process(self) -> None:
        with suppress(psutil.NoSuchProcess, IndexError):
            process = self._chance.choice(self._machine.processes())
            process.suspend()
            self._last()
            process.resume()

    def restart_the_server(self) -> None:
        """By a fast shutdown, or by an immediate one, which is a crash."""
        self._server.stop(self._chance.choice([signal.SIGINT, signal.SIGQUIT]))
        self._last()
        self._server.start()

    def prune(self) -> None:
        """It does not wait for the job, so the next fault may strike that."""
        with self._traffic.writing() as tx:
            self._traffic.aged_rows += ageing.age_and_prune(tx)

    def rename_the_machine(self) -> None:
        socket.sethostname(f"drill-{self._chance.randrange(1000)}")

    def step_the_clock(self) -> None:
        self._machine.step_clock(self._chance.choice([-90, 90]))
        self._last()
        self._machine.step_clock(0)

    def fill_the_disk(self) -> None:
        """Without a small disk of its own, each process is barred from writing to files instead."""
        if self._small_disk is None:
            self._limit_files(processes := self._machine.processes(), 0)
            self._last()
            self._limit_files([*processes, *self._machine.processes()], -1)
            return
        with open(ballast := self._small_disk / "ballast", "wb", buffering=0) as file:
            until = time.monotonic() + self._chance.uniform(2, 5)
            while time.monotonic() < until:  # whatever is freed meanwhile is taken too
                try:
                    file.write(bytes(1 << 20))
                except OSError:
                    time.sleep(0.01)
        os.unlink(ballast)

    def fail_telegram(self) -> None:
        telegram, refusal = self._traffic.telegram, from_tests("fakes.telegram").refusal

        def lose_the_answer(fields: dict[str, Any]) -> object:
            telegram._sendMessage(fields)
            return refusal(502, "Bad Gateway")

        ways = [
            dict.fromkeys(
                _TELEGRAM_METHODS, lambda fields: refusal(502, "Bad Gateway")
            ),
            dict.fromkeys(
                _TELEGRAM_METHODS,
                lambda fields: refusal(429, "Too Many Requests", retry_after=1),
            ),
            {"sendMessage": lose_the_answer},
        ]
        telegram.faults = self._chance.choice(ways)
        self._last()
        telegram.faults = {}

    def block_the_bot(self) -> None:
        telegram = self._traffic.telegram
        blocked = from_tests("fakes.telegram").refusal(
            403, "Forbidden: bot was blocked by the user"
        )
        telegram.faults = {"sendMessage": lambda fields: blocked}
        time.sleep(self._chance.uniform(3, 5))  # a card is given up after three
        telegram.faults = {}
        telegram.say("/start")

    def slow_telegram(self) -> None:
        telegram = self._traffic.telegram
        telegram.faults = {"sendMessage": lambda fields: time.sleep(1)}
        self._last()
        telegram.faults = {}

    def fail_the_model(self) -> None:
        self._traffic.model_is_down = True
        self._last()
        self._traffic.model_is_down = False

    def _last(self) -> None:
        time.sleep(self._chance.uniform(1, 3))

    def _limit_files(self, processes: list[psutil.Process], size: int) -> None:
        for each in processes:
            with suppress(psutil.Error, AttributeError):  # only Linux can
                each.rlimit(psutil.RLIMIT_FSIZE, (size, -1))
