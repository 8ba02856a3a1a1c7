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
from governance.stack import supervisor

COUNTERSIGN = (sys.executable, "-m", "governance.cli")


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
        environment = {
            **os.environ,
            "PYTHONPATH": str(Path(__file__).parent / "stepped_clock"),
            "CRASH_DRILL_CLOCK": str(self._clock),
        }
        with self._log.open("ab") as log:
            self._up = subprocess.Popen(
                [*COUNTERSIGN, "up"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
            )

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self.keep_up()
            time.sleep(0.2)
        return True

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

    def cut_the_power(self) -> None:
        home = self._traffic.world.home
        while found := {
            *self.processes(),
            *(
                each
                for each in psutil.process_iter()
                if supervisor.is_part_of(each, home)
            ),
        }:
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
