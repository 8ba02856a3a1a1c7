"""Starts and stops the stack. supervisord does the supervising."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import psutil
from filelock import Timeout

from governance.config.home import Home
from governance.config.nodes import MAIN
from governance.config.settings import Settings
from governance.errors import CountersignError
from governance.ledger import process_identity
from governance.stack import endpoints, programs

_STOP_SECONDS = 25
_REDIS_PROGRAMS = ("valkey-server", "redis-server")
_GROUPS = ("stores", "countersign")


@contextmanager
def running(home: Home, settings: Settings) -> Iterator[subprocess.Popen[bytes]]:
    """Run the stack while the block lasts. No process of it is left afterwards."""
    lock = home.lock("stack", timeout_seconds=0)
    try:
        held = lock.acquire()
    except Timeout:
        raise CountersignError(
            f"The stack of {home.root} is already up. `countersign down` stops it."
        ) from None
    with held:
        # so that `up` still holds it as the keeper
        os.set_inheritable(lock._context.lock_file_fd or -1, True)
        stop(home)  # whatever a killed `up` left behind
        process = start(home, settings)
        try:
            yield process
        finally:
            process.terminate()
            clear_away(home)
            process.wait()


def start(home: Home, settings: Settings) -> subprocess.Popen[bytes]:
    """For the holder of the stack's lock."""
    chosen = endpoints.choose(home, settings)
    process = _start_supervisord(home, settings, chosen)
    try:
        identity = process_identity.identify(process.pid)
        endpoints.publish(home, settings, replace(chosen, supervisor=identity))
    except BaseException:
        process.terminate()
        process.wait()
        raise
    return process


def clear_away(home: Home) -> None:
    stop(home)
    endpoints.clean_up(home)


def stop(home: Home) -> bool:
    """Stop this home's stack, with any part that outlived its supervisord. False if nothing ran."""
    supervisor = _find_supervisord(home)
    if supervisor:
        _end([supervisor], _STOP_SECONDS)
    left = [process for process in psutil.process_iter() if is_part_of(process, home)]
    _end(left, 5)
    return bool(supervisor or left)


def parts(home: Home) -> dict[str, psutil.Process]:
    """The process of each part: the children of this home's supervisord, which is known by id and start time.

    The scheduler and the workers share one.
    """
    supervisor = _find_supervisord(home)
    if not supervisor:
        return {}
    found: dict[str, psutil.Process] = {}
    with suppress(psutil.Error):
        for child in supervisor.children():
            with suppress(psutil.Error):
                # supervisord may not have noticed
                if child.status() != psutil.STATUS_ZOMBIE:
                    found |= dict.fromkeys(_parts_in(child), child)
    return {name: found[name] for name in programs.PART_NAMES if name in found}


def stopped(home: Home) -> dict[str, list[psutil.Process]]:
    """The stopped processes of each part. A worker sends heartbeats even while the process of its jobs is stopped."""
    supervisor = _find_supervisord(home)
    by_group: dict[int, list[psutil.Process]] = {}
    with suppress(psutil.Error):
        # One scan of the machine's processes, since three parts ask this every few seconds.
        for process in supervisor.children(recursive=True) if supervisor else ():
            with suppress(psutil.Error, ProcessLookupError):
                if process.status() == psutil.STATUS_STOPPED:
                    by_group.setdefault(os.getpgid(process.pid), []).append(process)
    if not by_group:
        return {}
    # Each part leads a group. An agent that a worker has woken is in a group of its own.
    return {
        name: by_group[part.pid]
        for name, part in parts(home).items()
        if part.pid in by_group
    }


def restart_part(home: Home, name: str) -> None:
    """Ask the part to end. supervisord then starts it again."""
    process = parts(home).get(name)
    if process is None:
        raise CountersignError(f"{name} is not running under `countersign up`")
    with suppress(psutil.NoSuchProcess):
        process.terminate()


def _start_supervisord(
    home: Home, settings: Settings, chosen: endpoints.Endpoints
) -> subprocess.Popen[bytes]:
    logs = home.folder("logs")
    config = home.folder("run") / "supervisord.conf"
    config.write_text(programs.supervisord_config(settings, chosen))
    environment = {
        "MALLOC_ARENA_MAX": "2",  # glibc would keep freed memory apart for each thread
        **os.environ,
        "COUNTERSIGN_HOME": str(home.root),
        "COUNTERSIGN_REDIS_URL": str(chosen.redis_url),
        "COUNTERSIGN_CHROMA_URL": str(chosen.chroma_url),
        "COUNTERSIGN_API_PORT": str(chosen.api_port),
        "COUNTERSIGN_NODE": settings.node,
        "PYTHONUNBUFFERED": "1",
    }
    command = [
        *programs.PYTHON,
        "-m",
        "supervisor.supervisord",
        "-c",
        "run/supervisord.conf",
    ]
    with (logs / "supervisord.log").open("ab") as log:
        return subprocess.Popen(
            command,
            cwd=home.root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


def _find_supervisord(home: Home) -> psutil.Process | None:
    record = endpoints.last_started(home)
    if not record or not record.supervisor:
        return None
    return process_identity.find(record.supervisor)


def _parts_in(process: psutil.Process) -> list[str]:
    if process.name() in _REDIS_PROGRAMS:  # Redis overwrites its environment
        return ["redis"]
    environment = process.environ()
    program = environment.get("SUPERVISOR_PROCESS_NAME")
    names = [
        name
        for name in programs.PART_NAMES
        if program in (name, programs.program_of(name))
    ]
    if environment.get("COUNTERSIGN_NODE") != MAIN:
        return [name for name in names if name != "scheduler"]
    return names


def is_part_of(process: psutil.Process, home: Home) -> bool:
    try:
        if process.pid == os.getpid() or process.uids().real != os.getuid():
            return False
        cwd = process.cwd()
        # Redis overwrites its environment with its title
        if cwd == str(home.root / "run"):
            return process.name() in _REDIS_PROGRAMS
        if cwd != str(home.root):
            return False
        return process.environ().get("SUPERVISOR_GROUP_NAME") in _GROUPS
    except psutil.Error:
        return False


def _end(processes: list[psutil.Process], timeout_seconds: float) -> None:
    """Terminate, then kill. psutil first checks that a pid has not been reused."""
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
            process.resume()  # a stopped process would not act on that
    survivors = _wait_for_exit(processes, timeout_seconds)
    for process in survivors:
        with suppress(psutil.Error):
            process.kill()
    _wait_for_exit(survivors, 5)


def _wait_for_exit(
    processes: list[psutil.Process], seconds: float
) -> list[psutil.Process]:
    """Return the processes that still run after so long."""
    deadline = time.monotonic() + seconds
    while True:
        processes = [process for process in processes if _runs(process)]
        if not processes or time.monotonic() >= deadline:
            return processes
        time.sleep(0.05)


def _runs(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
