"""`python -m benchmarks.crash [--faults N] [--seed N]`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.crash import verdict
from benchmarks.crash.faults import Faults
from benchmarks.crash.machine import Machine
from benchmarks.crash.outages import Outages
from benchmarks.crash.traffic import NOTE, OWN_TEXT, Traffic
from benchmarks.stage import Line, conclude, from_tests, scratch_world

_SMALL_DISK = "CRASH_DRILL_DISK"
_BETWEEN_FAULTS_SECONDS = 5
_SETTLING_SECONDS = 240
_REBUILDING_SECONDS = 420


def drill(
    count: int, seed: int, small_disk: Path | None, keep_logs: Path | None
) -> list[Line]:
    servers = (
        from_tests("fakes.telegram").FakeTelegram(),
        from_tests("fakes.model").FakeModel(),
    )
    webhook, port = (
        from_tests("fakes.server").FakeServer(),
        from_tests("processes").free_port(),
    )
    with scratch_world(small_disk) as world, tempfile.TemporaryDirectory() as folder:
        world.add_agent("scout", rule_budget_chars=100_000)
        world.use_telegram(servers[0])
        world.use_model(servers[1], daily_budget_usd=1000, daily_budget_tokens=10**9)
        world.set(webhook_secret="a-shared-secret", api_port=port)
        world.configure(senders={"chat": {"webhook": webhook.url}})
        world.rule_file().write_bytes(OWN_TEXT.encode())
        world.run("remember", NOTE, "--agent", "scout")
        traffic = Traffic(world, f"http://127.0.0.1:{port}", *servers, webhook, seed)
        machine = Machine(traffic, Path(folder))
        outages = Outages(traffic, machine, seed)
        plan = Faults(traffic, machine, seed, small_disk).plan(count, outages)
        wait = machine.wait
        try:
            wait(machine.is_ready, _SETTLING_SECONDS)
            traffic.start()
            wait(
                lambda: {name[0] for name in traffic.acknowledged()} == set("LDP"),
                _SETTLING_SECONDS,
            )
            for at, fault in enumerate(plan, 1):
                fault()
                before = len(traffic.acknowledged())
                wait(
                    lambda: len(traffic.acknowledged()) > before,  # noqa: B023
                    _BETWEEN_FAULTS_SECONDS,
                )
                print(
                    f"{at}/{count} {fault.__name__}; {before} decided", file=sys.stderr
                )
            traffic.wind_down()
            # Only now, since some faults replace the ledger's file.
            countersign = world.open()
            is_back = wait(machine.is_ready, _SETTLING_SECONDS)
            wait(lambda: not verdict.unsettled(countersign, traffic), _SETTLING_SECONDS)
            recalls = wait(traffic.recalls_by_meaning, _REBUILDING_SECONDS)
            traffic.stop()
            wait(
                lambda: not verdict.unsettled(countersign, traffic),
                _SETTLING_SECONDS / 4,
            )
            lines = [*verdict.judge(countersign, traffic), *outages.judge()]
            lines.append((recalls, "recall by meaning works, with no rebuild by hand"))
        finally:
            machine.take_down()
            if keep_logs:
                shutil.copytree(
                    world.home.root,
                    keep_logs,
                    ignore=shutil.ignore_patterns("run"),
                    dirs_exist_ok=True,
                )
    kinds = ", ".join(
        f"{n} {name.replace('_', ' ')}"
        for name, n in Counter(e.__name__ for e in plan).most_common()
    )
    how = "a real full disk" if small_disk else "writes barred in place of a full disk"
    return [
        (is_back, f"the stack is back after {count} faults ({kinds}; {how})"),
        *lines,
    ]


def _again_on_a_small_disk() -> None:
    """With mounts and a host name of its own, where Linux allows that."""
    with tempfile.TemporaryDirectory() as folder:
        mounted = [
            "unshare",
            "-rmu",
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
    options = parser.parse_args()
    if _SMALL_DISK not in os.environ:
        _again_on_a_small_disk()
    disk = Path(os.environ[_SMALL_DISK]) if _SMALL_DISK in os.environ else None
    conclude(drill(options.faults, options.seed, disk, options.keep))
