"""`python -m benchmarks.crash [--faults N] [--seed N] [--postgresql] [--only KIND ...]`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.crash import ledgers, verdict
from benchmarks.crash.faults import Faults
from benchmarks.crash.machine import CommandFailed, Machine
from benchmarks.crash.outages import Outages
from benchmarks.crash.plan import Fault, Plan
from benchmarks.crash.traffic import CLERK, NOTE, OWN_TEXT, Traffic
from benchmarks.crash.trials import REBUILDING_SECONDS, Trials
from benchmarks.stage import Line, conclude, from_tests, scratch_world

_SMALL_DISK = "CRASH_DRILL_DISK"
_BETWEEN_FAULTS_SECONDS = 4
_SETTLING_SECONDS = 240


def drill(options: argparse.Namespace, small_disk: Path | None) -> list[Line]:
    count, seed = options.faults, options.seed
    servers = (
        from_tests("fakes.telegram").FakeTelegram(),
        from_tests("fakes.model").FakeModel(),
    )
    webhook, port = (
        from_tests("fakes.server").FakeServer(),
        from_tests("processes").free_port(),
    )
    with ExitStack() as stack:
        world = stack.enter_context(scratch_world(small_disk))
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        server = None
        if options.postgresql:
            server = stack.enter_context(ledgers.on_a_server(world))
        world.add_agent(CLERK)
        world.add_agent("scout", rule_budget_chars=100_000)
        world.use_telegram(servers[0])
        world.use_model(servers[1], daily_budget_usd=1000, daily_budget_tokens=10**9)
        world.set(webhook_secret="a-shared-secret", api_port=port)
        world.configure(senders={"chat": {"webhook": webhook.url}})
        world.rule_file().write_bytes(OWN_TEXT.encode())
        world.run("remember", NOTE, "--agent", "scout")
        traffic = Traffic(world, f"http://127.0.0.1:{port}", *servers, webhook, seed)
        machine = Machine(traffic, Path(folder))
        outages = Outages(traffic, machine, seed, server)
        trials = Trials(traffic, machine, seed, may_rename=small_disk is not None)
        faults = Faults(traffic, machine, seed, small_disk, server)
        planner = Plan(faults, outages, trials, seed)
        if options.only:
            plan = planner.only(options.only, count)
        else:
            plan = planner.mixed(count)
        wait = machine.wait
        try:
            wait(machine.is_ready, _SETTLING_SECONDS)
            traffic.start()
            wait(
                lambda: {name[0] for name in traffic.acknowledged()} == set("LDP"),
                _SETTLING_SECONDS,
            )
            _deal(plan, traffic, machine)
            traffic.wind_down()
            # Only now, since some faults replace the ledger's file.
            countersign = world.open()
            is_back = wait(machine.is_ready, _SETTLING_SECONDS)
            wait(lambda: _is_settled(traffic), _SETTLING_SECONDS)
            recalls = wait(traffic.recalls_by_meaning, REBUILDING_SECONDS)
            traffic.stop()
            wait(lambda: _is_settled(traffic), _SETTLING_SECONDS / 4)
            lines = [
                *verdict.judge(countersign, traffic),
                *outages.judge(),
                *trials.judge(),
            ]
            lines.append((recalls, "recall by meaning works, with no rebuild by hand"))
        finally:
            machine.take_down()
            if options.keep:
                shutil.copytree(
                    world.home.root,
                    options.keep,
                    ignore=shutil.ignore_patterns("run"),
                    dirs_exist_ok=True,
                )
    kinds = ", ".join(
        f"{n} {name.replace('_', ' ')}"
        for name, n in Counter(e.__name__ for e in plan).most_common()
    )
    how = "a real full disk" if small_disk else "writes barred in place of a full disk"
    ledger = "PostgreSQL" if options.postgresql else "SQLite"
    return [
        (
            is_back,
            f"the stack is back after {count} faults on {ledger} ({kinds}; {how})",
        ),
        *lines,
    ]


def _deal(plan: list[Fault], traffic: Traffic, machine: Machine) -> None:
    for at, fault in enumerate(plan, 1):
        began = time.monotonic()
        try:
            fault()
        except CommandFailed as error:
            traffic.failures.append(f"{fault.__name__}: {error}")
        before = len(traffic.acknowledged())
        machine.wait(
            lambda: len(traffic.acknowledged()) > before,  # noqa: B023
            _BETWEEN_FAULTS_SECONDS,
        )
        took = time.monotonic() - began
        print(
            f"{at}/{len(plan)} {fault.__name__}, {took:.0f} s; {before} decided",
            file=sys.stderr,
        )


def _is_settled(traffic: Traffic) -> bool:
    with traffic.reading() as tx:
        return not verdict.unsettled(tx, traffic)


def _again_on_a_small_disk(has_server: bool) -> None:
    """With mounts and a host name of its own, where Linux allows that."""
    # A user namespace has only root, as whom PostgreSQL does not run. Without one, only root gets the others.
    namespaces = "-mu" if has_server else "-rmu"
    with tempfile.TemporaryDirectory() as folder:
        mounted = [
            "unshare",
            namespaces,
            "sh",
            "-c",
            'mount -t tmpfs -o size=300m drill "$0" && exec "$@"',
            folder,
        ]
        if (
            shutil.which("unshare")
            and subprocess.run([*mounted, "true"], capture_output=True).returncode == 0
        ):
            again = [*mounted, sys.executable, "-m", "benchmarks.crash", *sys.argv[1:]]
            raise SystemExit(
                subprocess.run(
                    again, env={**os.environ, _SMALL_DISK: folder}
                ).returncode
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crash")
    parser.add_argument("--faults", type=int, default=250)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--keep", type=Path, help="copy the home, with its logs, there afterwards"
    )
    parser.add_argument(
        "--postgresql",
        action="store_true",
        help="keep the ledger on a scratch PostgreSQL server",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="KIND",
        help="deal only these kinds of fault, such as wipe_redis",
    )
    options = parser.parse_args()
    if options.postgresql and from_tests("postgres").programs() is None:
        parser.error("PostgreSQL's server is not installed")
    if _SMALL_DISK not in os.environ:
        _again_on_a_small_disk(options.postgresql)
    disk = Path(os.environ[_SMALL_DISK]) if _SMALL_DISK in os.environ else None
    conclude(drill(options, disk))
