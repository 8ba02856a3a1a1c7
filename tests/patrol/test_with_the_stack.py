"""Patrol with the real processes."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from governance.stack import supervisor
from tests.patrol.night import ago, hang
from tests.patrol.test_drift import SOUL
from tests.processes import COUNTERSIGN, free_port, running_stack
from tests.world import append, eventually

pytestmark = pytest.mark.stack


@pytest.mark.slow
def test_a_hung_turn_and_a_drifting_persona_reach_the_phone(world, telegram):
    world.configure(supervision={"stall_after": "3s"})
    (soul := world.root / "scout/SOUL.md").write_text(SOUL)
    with running_stack(world):
        hang(world, seconds=0)
        eventually(lambda: telegram.containing("Stalled"))
        append(
            world.logs() / "main.jsonl",
            {"time": ago(0), "speaker": "agent", "text": "Done."},
        )
        eventually(lambda: telegram.containing("The stall is over"))

        for _ in range(10):
            soul.write_text(
                soul.read_text().replace("check the facts twice", "guess", 1)
            )
            world.run("run", "drift")
        eventually(lambda: telegram.containing("C10 · scout · ⚠️ persona drift"))
        assert len(telegram.messages) == 3
        telegram.tap(telegram.messages[-1], "Revert")
        eventually(lambda: telegram.containing("Reverted C10"))
        assert soul.read_text() == SOUL

        telegram.say("status")
        eventually(lambda: telegram.containing("\nscout: idle\n"))
        telegram.tap(telegram.messages[-1], "Chart")
        eventually(lambda: telegram.messages[-1].get("photo"))
        assert telegram.messages[-2]["text"].startswith("Entropy is a rough score")


@pytest.mark.slow
def test_the_drill_kills_every_part_and_each_comes_back(world, telegram):
    port = free_port()
    serve = [
        sys.executable,
        "-m",
        "http.server",
        "--bind",
        "127.0.0.1",
        "--directory",
        str(world.root / "scout"),
        str(port),
    ]
    noted = [
        "sh",
        "-c",
        f'"$@" >/dev/null 2>&1 & echo $! > {world.root}/gateway.pid',
        "sh",
        *serve,
    ]
    gateways = {"claw": {"url": f"http://127.0.0.1:{port}/", "restart_command": noted}}
    world.configure(
        supervision={
            "interval": "2s",
            "watchdog": {"interval": "2s", "gateways": gateways},
        }
    )
    assert "not running" in world.attempt("drill", "recovery").err
    subprocess.run(noted, check=True)
    try:
        with running_stack(world):
            command = [
                *COUNTERSIGN,
                "drill",
                "recovery",
                "--supervisor",
                "--gateway",
                "--json",
            ]
            environment = {**os.environ, "COUNTERSIGN_HOME": str(world.home.root)}
            done = subprocess.run(
                command, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            print(done.stdout)
            assert "Last recovery drill" in world.run("status")
            hang(world)
            eventually(lambda: telegram.containing("Stalled"))
    finally:
        os.kill(int((world.root / "gateway.pid").read_text()), signal.SIGTERM)
    parts = "redis chroma api scheduler worker-local worker-model bot supervisord claw".split()
    assert [each["part"] for each in json.loads(done.stdout) if each["passed"]] == parts
    assert (
        len(telegram.containing("Gateway claw is down"))
        == len(telegram.containing("claw was restarted"))
        == 1
    )
    assert len(telegram.messages) == 3, "a part that supervisord has revived is no news"


@pytest.mark.slow
def test_the_bot_reports_what_supervisord_cannot_revive(world, telegram):
    with running_stack(world):
        parts = supervisor.parts(world.home)
        (supervisord := parts["redis"].parent()).suspend()
        try:
            for name in ("redis", "scheduler"):
                parts[name].kill()
            eventually(
                lambda: telegram.containing(
                    "redis, scheduler, worker-local, worker-model are down"
                ),
                60,
            )
        finally:
            supervisord.resume()
        eventually(lambda: telegram.containing("Every part of Countersign is up again"))
        assert len(telegram.messages) == 2


@pytest.mark.slow
def test_the_api_reports_the_bot_and_the_workers_hanging_together(world, telegram):
    with running_stack(world):
        parts = supervisor.parts(world.home)
        hung = (parts["bot"], parts["worker-local"])
        # One that stops with the ledger's lock sets off another alarm.
        with closing(sqlite3.connect(world.home.ledger_file, timeout=30)) as ledger:
            ledger.execute("BEGIN EXCLUSIVE")
            for process in hung:
                process.suspend()
        try:
            eventually(lambda: telegram.containing("worker-model, bot are down"), 90)
        finally:
            for process in hung:
                process.resume()
        eventually(lambda: telegram.containing("Every part of Countersign is up again"))
        assert len(telegram.messages) == 2
