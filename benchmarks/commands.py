"""`python -m benchmarks.commands`: what the daily commands cost, in bare starts of the same interpreter."""

import compileall
import resource
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

import governance
from benchmarks.stage import Line, conclude, from_tests, scratch_world

ROUNDS = 20
AGENTS = 5
MOST_BARE_STARTS = 20
_PROGRAM = str(Path(sys.executable).with_name("countersign"))
_COMMANDS = {
    "bare": [sys.executable, "-c", "pass"],
    "--help": [_PROGRAM, "--help"],
    "status": [_PROGRAM, "status"],
    "pending": [_PROGRAM, "pending"],
}


def command_cost() -> list[Line]:
    compileall.compile_dir(
        Path(governance.__file__).parent, quiet=1
    )  # as an install does
    with scratch_world() as world:
        for number in range(AGENTS - 1):
            world.add_agent(f"agent{number}")
        world.talk(
            "Never deploy on Fridays.", "Always run the tests before you commit."
        )
        world.run("run", "reflector")
        assert len(world.pending()) == 2
        down = _measure("down", None)
        with from_tests("processes").running_stack(world) as stack:
            time.sleep(20)  # for the jobs of the start
            return [*_measure("up", psutil.Process(stack.up.pid)), *down]


def _measure(state: str, up: psutil.Process | None) -> list[Line]:
    walls: dict[str, list[float]] = {name: [] for name in _COMMANDS}
    cpu = dict.fromkeys(_COMMANDS, 0.0)
    for _ in range(ROUNDS):  # in turns, so that all meet the same load
        for name, words in _COMMANDS.items():
            stack_before = _cpu_of_the_stack(up)
            cpu_before = _cpu_of_commands()
            began = time.perf_counter()
            subprocess.run(words, capture_output=True, check=True)
            walls[name].append(time.perf_counter() - began)
            cpu[name] += _cpu_of_commands() - cpu_before
            if name in ("status", "pending"):
                cpu[name] += _cpu_of_the_stack(up) - stack_before

    bare = statistics.median(walls.pop("bare"))
    lines = []
    for name, taken in walls.items():
        wall = statistics.median(taken)
        text = (
            f"{name}, with the stack {state}: {wall / bare:.1f} bare starts ({1000 * wall:.0f} ms, "
            f"{1000 * bare:.0f} ms), and {cpu[name] / cpu['bare']:.1f} in CPU time"
        )
        is_met = wall / bare <= MOST_BARE_STARTS
        lines.append((is_met, f"{text}; at most {MOST_BARE_STARTS}"))
    return lines


def _cpu_of_commands() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cpu_of_the_stack(up: psutil.Process | None) -> float:
    """It does the work of a command that it answers."""
    total = 0.0
    for each in up.children(recursive=True) if up else ():
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:2])
    return total


if __name__ == "__main__":
    conclude(command_cost())
