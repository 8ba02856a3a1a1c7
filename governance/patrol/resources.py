"""Watches the machine's memory and disks against two thresholds, with hysteresis."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.ledger import audit, incidents, key_values
from governance.ledger.database import Ledger, Tx
from governance.ledger.incidents import FLEET, About
from governance.ledger.jobs import Job, Receipt
from governance.ledger.nodes import SHORT_OF_MEMORY
from governance.ledger.outbox import Button
from governance.models import pause
from governance.patrol import auto_recovery, memory_pressure, recoveries
from governance.stack import supervisor
from governance.text.normalise import clip, fold

JOB = "resources"
RAM_HIGH = "ram_high"
RAM_CRITICAL = "ram_critical"
DISK = "disk_full"
PAUSE_REASON = "memory is short"
HYSTERESIS = {"ram": 5, "disk": 2}
_NAMED = 3
_NORMAL = 0
_CRITICAL = 2  # the band above both thresholds
_MAX_CALLBACK_BYTES = 64  # Telegram's limit for a button's phrase


@dataclass(frozen=True, slots=True)
class Disk:
    folder: Path
    percent: float
    free_bytes: int


@dataclass(frozen=True, slots=True)
class Ram:
    percent: float
    band: int
    is_by_pressure: bool  # the band is the kernel's word, and not the percentage's


def ram_percent() -> float:
    """Count the page cache as free, since the kernel gives it up on demand."""
    memory = psutil.virtual_memory()
    return 100 * (1 - memory.available / memory.total)


def fullest_disk(fleet: Fleet, home: Home) -> Disk:
    disks = {}
    workspaces = [agent.workspace for agent in fleet.local.agents.values()]
    for folder in (home.root, *workspaces):
        with suppress(OSError, ZeroDivisionError):
            device = os.stat(folder).st_dev
            if device not in disks:
                _, used, free = shutil.disk_usage(folder)
                disks[device] = Disk(folder, 100 * used / (used + free), free)
    return max(
        disks.values(), key=lambda disk: disk.percent, default=Disk(home.root, 0, 0)
    )


def band(
    percent: float, bands: tuple[float, float], before: int, hysteresis: float
) -> int:
    """Count the thresholds reached. One that was reached before is lowered a little."""
    level = 0
    for number, threshold in enumerate(bands):
        if before > number:
            threshold -= hysteresis
        if percent >= threshold:
            level += 1
    return level


class Resources:
    def __init__(self, ledger: Ledger, fleet: Fleet, home: Home) -> None:
        self._ledger = ledger
        self._fleet = fleet
        self._home = home
        self._limits = fleet.supervision.resource_monitor
        self._own = fleet.own
        self._on_node = fleet.on_node
        self._there = "" if fleet.is_main else " there"

    def run(self, job: Job) -> Receipt:
        disk = fullest_disk(self._fleet, self._home)
        with self._ledger.read() as tx:
            before = key_values.get(tx, self._own("bands"), {"ram": 0, "disk": 0})
        ram = self._ram(before["ram"])
        now = {
            "ram": ram.band,
            "disk": band(
                disk.percent,
                self._limits.disk_bands,
                before["disk"],
                HYSTERESIS["disk"],
            ),
        }
        largest = None
        # listing processes is slow, so do it outside the lock
        if ram.band == _CRITICAL:
            largest = self._largest_processes()

        resumed = False
        with self._ledger.write() as tx:
            if now != before:
                key_values.put(tx, self._own("bands"), now)
            if largest:
                self._report_critical_memory(tx, job, ram, *largest)
            else:
                resumed = self._resume_model_work(tx)
                self._report_memory(tx, ram, resumed=resumed)
            is_worse = now["disk"] > before["disk"] > _NORMAL
            self._report_disk(tx, disk, now["disk"], is_worse=is_worse)
        return {
            "ram_percent": round(ram.percent),
            "disk_percent": round(disk.percent),
            "resumed": resumed,
        }

    def _ram(self, band_before: int) -> Ram:
        percent = ram_percent()
        pressure = memory_pressure.band(self._limits.ram_bands)
        if pressure is not None:
            return Ram(percent, pressure, is_by_pressure=True)
        level = band(percent, self._limits.ram_bands, band_before, HYSTERESIS["ram"])
        return Ram(percent, level, is_by_pressure=False)

    def _report_critical_memory(
        self,
        tx: Tx,
        job: Job,
        ram: Ram,
        largest: str,
        actions: tuple[Button, ...],
    ) -> None:
        symptom = self._own(RAM_CRITICAL)
        about = About(advice="Nothing has been killed.", actions=actions)
        if known := incidents.find_open(tx, FLEET, symptom):
            about = known.about
        self._pause_model_work(tx)
        incidents.resolve(tx, FLEET, self._own(RAM_HIGH))
        used = self._memory_in_use(ram)
        detail = f"{used} I have paused model work{self._there}. Largest: {largest}."
        incidents.report(tx, FLEET, symptom, detail, urgent=True, about=about)
        self._restart_as_configured(tx, job)

    def _report_memory(self, tx: Tx, ram: Ram, *, resumed: bool) -> None:
        was_critical = incidents.find_open(tx, FLEET, self._own(RAM_CRITICAL))
        news = f"Memory use is down to {ram.percent:.0f}%."
        if ram.is_by_pressure:
            news = "Memory pressure has eased."
        if resumed:
            news += " Model work goes on."
        all_clear = self._on_node(news)
        incidents.resolve(tx, FLEET, self._own(RAM_CRITICAL), all_clear)

        symptom = self._own(RAM_HIGH)
        if ram.band == _NORMAL:
            incidents.resolve(tx, FLEET, symptom, all_clear)
            return
        advice = f"At {self._limits.ram_bands[1]:g}% I pause model work{self._there}."
        if ram.is_by_pressure:
            advice = f"If it turns critical, I pause model work{self._there}."
        if known := incidents.find_open(tx, FLEET, symptom):
            about = known.about
        elif was_critical:  # the all-clear has just said how much is in use
            about = About(advice=advice, reach="")
        else:
            about = About(advice=advice, reach="daytime")
        incidents.report(
            tx, FLEET, symptom, self._memory_in_use(ram), urgent=False, about=about
        )

    def _memory_in_use(self, ram: Ram) -> str:
        if ram.is_by_pressure:
            level = "critical" if ram.band == _CRITICAL else "high"
            return self._on_node(f"macOS reports {level} memory pressure.")
        return self._on_node(
            f"{ram.percent:.0f}% of the machine's memory (RAM) is in use."
        )

    def _pause_model_work(self, tx: Tx) -> None:
        key = self._own(SHORT_OF_MEMORY)
        if not self._fleet.is_main:  # a fleet-wide pause would outlast a node that dies
            key_values.put(tx, key, True)
            return
        # Pause only once, so that the operator's "resume" stands.
        if not key_values.get(tx, key) and not pause.why_paused(tx):
            pause.pause(tx, audit.SYSTEM, PAUSE_REASON)
            key_values.put(tx, key, True)

    def _resume_model_work(self, tx: Tx) -> bool:
        """Lift a pause that a shortage of memory caused. Return whether there was one."""
        if not key_values.drop(tx, self._own(SHORT_OF_MEMORY)):
            return False
        if not self._fleet.is_main:
            return True
        if pause.why_paused(tx) != PAUSE_REASON:
            return False
        pause.resume(tx, audit.SYSTEM)
        return True

    def _restart_as_configured(self, tx: Tx, job: Job) -> None:
        incident = incidents.find_open(tx, FLEET, self._own(RAM_CRITICAL))
        gateways = self._fleet.supervision.watchdog.gateways
        for name in self._limits.restart:
            if gateways[name].node != self._fleet.here:
                continue
            if incident and auto_recovery.may_try(
                tx, self._fleet, incident, "restart", name
            ):
                recoveries.order(
                    tx, FLEET, "restart", name, incident, None, closes=False
                )
                recoveries.queue(tx, job)

    def _report_disk(self, tx: Tx, disk: Disk, level: int, *, is_worse: bool) -> None:
        symptom = self._own(DISK)
        if level == _NORMAL:
            all_clear = f"The disks have room again ({disk.percent:.0f}% full)."
            incidents.resolve(tx, FLEET, symptom, self._on_node(all_clear))
            return
        if is_worse:  # the upper band gets an incident and a message of its own
            incidents.resolve(tx, FLEET, symptom, "")
        free = _size(disk.free_bytes)
        detail = (
            f"The disk of {disk.folder} is {disk.percent:.0f}% full, with {free} left."
        )
        about = About(
            advice="When it is full, neither the agents nor I can record anything.",
            reach="daytime",
        )
        urgent = level == _CRITICAL
        incidents.report(
            tx, FLEET, symptom, self._on_node(detail), urgent=urgent, about=about
        )

    def _largest_processes(self) -> tuple[str, tuple[Button, ...]]:
        """Describe the largest processes, and offer restarts that could free memory.

        Only their names are shown, since a command line can hold a secret.
        """
        sizes = {}
        names = {}
        for process in psutil.process_iter(["pid", "name", "memory_info"]):
            info = process.info
            if info["memory_info"]:
                sizes[info["pid"]] = info["memory_info"].rss
                names[info["pid"]] = info["name"] or "?"
        processes = supervisor.parts(self._home)
        parts = {process.pid: name for name, process in processes.items()}
        ranked = sorted(sizes, key=lambda pid: -sizes[pid])

        described = []
        for pid in ranked[:_NAMED]:
            name = parts.get(pid) or clip(fold(names[pid]), 30)
            described.append(f"{name} (process {pid}, {_size(sizes[pid])})")
        ranked_parts = [parts[pid] for pid in ranked if pid in parts]
        return ", ".join(described), self._restart_buttons(ranked_parts)

    def _restart_buttons(self, ranked_parts: list[str]) -> tuple[Button, ...]:
        names = []
        for name, gateway in self._fleet.supervision.watchdog.gateways.items():
            if gateway.restart_command and gateway.node == self._fleet.here:
                names.append(name)
        for name, agent in self._fleet.local.agents.items():
            if agent.restart_command:
                names.append(name)
        names = names[:_NAMED]
        # "restart" with the name of a part means the main node's.
        if ranked_parts and self._fleet.is_main:
            names.append(ranked_parts[0])

        buttons = []
        for name in names:
            phrase = f"restart {name}"
            if len(phrase.encode()) <= _MAX_CALLBACK_BYTES:
                buttons.append((f"Restart {name}", phrase))
        return tuple(buttons)


def _size(size_bytes: int) -> str:
    if size_bytes >= 1e9:
        return f"{size_bytes / 1e9:.1f} GB"
    return f"{size_bytes / 1e6:.0f} MB"
