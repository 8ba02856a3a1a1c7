"""The drill's stack, kept up as systemd would keep it."""

import os
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.crash.traffic import Traffic
from governance.ledger import membership
from governance.stack import alarm, supervisor

COUNTERSIGN = (sys.executable, "-m", "governance.cli")
_SETTLING_SECONDS = 180
_COMMAND_SECONDS = 300
_OWN_SYMPTOMS = {"part_down", "bot_down", membership.BAD_CONFIGURATION}


class CommandFailed(Exception):
    pass


class Machine:
    def __init__(self, traffic: Traffic, folder: Path) -> None:
        self._traffic = traffic
        self._log = folder / "up.log"
        self._clock = folder / "clock"
        self._clock.write_bytes(bytes(8))
        self._up: subprocess.Popen[bytes] | None = None

    def keep_up(self) -> None:
        if self._up is not None and self._up.poll() is None:
            return
        with self._log.open("ab") as log:
            self._up = subprocess.Popen(
                [*COUNTERSIGN, "up"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._environment(),
            )

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self.keep_up()
            time.sleep(0.2)
        return True

    def run(self, *words: str) -> subprocess.CompletedProcess[str]:
        """A command at the terminal, which must succeed."""
        ended = subprocess.run(
            [*COUNTERSIGN, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=self._environment(),
            timeout=_COMMAND_SECONDS,
            check=False,
        )
        if ended.returncode:
            raise CommandFailed(f"`{words[0]}` failed: {ended.stderr[-500:]}")
        return ended

    def settle(self) -> None:
        """Waits for the end of earlier faults. An outage that the operator already knows of is not told again."""
        self.wait(self._is_all_clear, _SETTLING_SECONDS)

    def is_ready(self) -> bool:
        with suppress(httpx.HTTPError):
            return self._traffic.agent.get("/readyz").is_success
        return False

    def step_clock(self, seconds: float) -> None:
        with self._clock.open("r+b") as file:
            file.write(struct.pack("d", seconds))

    def processes(self) -> list[psutil.Process]:
        """`up` first, then supervisord, then the rest."""
        assert self._up is not None
        with suppress(psutil.NoSuchProcess):
            up = psutil.Process(self._up.pid)
            return [up, *up.children(recursive=True)]
        return []

    def parts(self) -> list[psutil.Process]:
        """The processes that supervisord has started, also where it has ended since."""
        home = self._traffic.world.home
        return [
            each for each in psutil.process_iter() if supervisor.is_part_of(each, home)
        ]

    def cut_the_power(self) -> None:
        while found := {*self.processes(), *self.parts()}:
            for process in found:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            assert self._up is not None
            self._up.wait()

    def take_down(self) -> None:
        if self._up:
            self._up.terminate()
            self._up.wait(90)
        subprocess.run([*COUNTERSIGN, "down"], capture_output=True, check=False)

    def _is_all_clear(self) -> bool:
        if alarm.is_on(self._traffic.world.home) or not self.is_ready():
            return False
        return not self._traffic.open_symptoms() & _OWN_SYMPTOMS

    def _environment(self) -> dict[str, str]:
        return {
            **os.environ,
            "PYTHONPATH": str(Path(__file__).parent / "stepped_clock"),
            "CRASH_DRILL_CLOCK": str(self._clock),
        }
