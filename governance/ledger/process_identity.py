"""Names a process so that its death can be told from a reused process id.

Neither a new host name nor a step of the clock changes such a name.
"""

import hashlib
import os
import socket
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil


def identify(pid: int | None = None) -> str:
    process = psutil.Process(pid)
    return f"{_machine()} {process.pid} {started(process):.2f}"


def find(owner: str) -> psutil.Process | None:
    """The process, if it runs on this machine and is still the one that was named."""
    machine, pid, began = owner.rsplit(" ", 2)
    with suppress(psutil.Error):
        process = psutil.Process(int(pid))
        same = _is_this_machine(machine) and abs(started(process) - float(began)) < 1.5
        if same and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def is_alive(owner: str) -> bool | None:
    """None for a process of another machine, container or boot, where only a heartbeat can tell."""
    if not _is_this_machine(owner.rsplit(" ", 2)[0]):
        return None
    return find(owner) is not None


def started(process: psutil.Process) -> float:
    """The kernel's own figure. psutil's public one moves whenever the clock is set."""
    return float(process._proc.create_time(monotonic=True))  # type: ignore[attr-defined]


def began_at(process: psutil.Process) -> float:
    """When it began, by the clock as it stood then, for comparing with a time that it wrote down."""
    if psutil.MACOS:
        return started(process)
    # Linux counts back from now, so setting the clock forward makes a process look newer. Its folder keeps its time.
    with suppress(OSError):
        return min(process.create_time(), os.stat(f"/proc/{process.pid}").st_mtime)
    return process.create_time()


def _is_this_machine(machine: str) -> bool:
    return machine == _machine() or machine == _machine_in_earlier_releases()


def _machine() -> str:
    return _boot() + _namespace()


@cache
def _boot() -> str:
    """The id of this boot. Machines that were cloned from one image share every other id."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    with suppress(OSError, subprocess.SubprocessError):
        command = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
        return subprocess.check_output(command, text=True, timeout=5).strip()
    return socket.gethostname()


def _namespace() -> str:
    """Containers share a boot, and each has process ids of its own."""
    with suppress(OSError):
        return f"/{os.stat('/proc/self/ns/pid').st_ino}"
    return ""


def _machine_in_earlier_releases() -> str:
    """So that `down` finds a stack that was started before an upgrade."""
    name = socket.gethostname()
    with suppress(OSError):
        installation = b"countersign" + Path("/etc/machine-id").read_bytes()
        name += "." + hashlib.sha256(installation).hexdigest()[:8]
    return name + _namespace()
