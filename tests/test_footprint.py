"""What keeps the stack small and its commands quick. The figures are in benchmarks/."""

import gc
import json
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from queue import SimpleQueue

import psutil
import pytest

from governance.cli import front
from governance.ledger import jobs
from governance.stack import supervisor
from tests.fakes.model import KEEP
from tests.processes import COUNTERSIGN, is_running, running_stack
from tests.world import eventually
from workers import helper, lanes

RULES = ("Never deploy on Fridays.", "Always run the tests before you commit.")


def typed(world, *words, **variables):
    """What a command prints as a process of its own, and whether it had to open the ledger itself."""
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COUNTERSIGN[1:], *words],
        env={**os.environ, "COUNTERSIGN_HOME": str(world.home.root), **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    errors = [line for line in done.stderr.splitlines() if "import time:" not in line]
    return "\n".join([done.stdout, *errors]).strip(), "sqlalchemy" in done.stderr


def helpers(parent):
    found = [each for each in parent.children(recursive=True) if is_running(each)]
    try:
        return [each for each in found if each.cmdline()[-1:] == ["workers.helper"]]
    except psutil.NoSuchProcess:
        return helpers(parent)


@pytest.mark.stack
@pytest.mark.slow
def test_the_stack_answers_commands_as_they_would_themselves(world):
    with running_stack(world):
        assert typed(world, "pending") == ("No pending lessons.", False)
        world.talk(*RULES)
        world.run("run", "reflector")
        shown, is_own_work = typed(world, "pending")
        assert not is_own_work and all(rule in shown for rule in RULES)
        assert len(world.json("apply", "all")) == 2, "they count as shown"

        for words in (
            ["status"],
            ["status", "scout"],
            ["pending"],
            ["pending", "--json"],
            ["pending", "--agent", "scout", "--json"],
        ):
            eventually(
                lambda w=words: typed(world, *w) == (world.run(*w).strip(), False)
            )
        for words in (["status", "scot"], ["pending", "--agent", "scot"]):
            assert typed(world, *words)[0] == world.attempt(*words).err.strip()
        status, is_own_work = typed(world, "status", "--json")
        assert not is_own_work and json.loads(status)["ready"]
        assert typed(world, "status", PYTHONIOENCODING="ascii")[0].isascii()

        assert typed(world, "status", TZ="Asia/Kathmandu")[1]
        assert "not a log level" in typed(world, "status", COUNTERSIGN_LOG_LEVEL="x")[0]
        fleet = world.home.fleet_file.read_text()
        world.home.fleet_file.write_text("agents: [")
        assert typed(world, "pending") == (world.attempt("pending").err.strip(), True)
        world.home.fleet_file.write_text(fleet)

        workers = supervisor.parts(world.home)["scheduler"]
        workers.suspend()
        assert typed(world, "pending") == ("No pending lessons.", True)
        workers.resume()
        assert typed(world, "pending") == ("No pending lessons.", False)
        world.set(log_level="warning")
        assert typed(world, "pending") == ("No pending lessons.", True)
    assert (world.home.root / front.SOCKET).exists()
    assert "not running" in typed(world, "status")[0]


@pytest.mark.stack
@pytest.mark.slow
def test_hung_jobs_delay_no_other_and_their_helpers_leave(world, model):
    world.add_agent("desk")
    for agent in ("scout", "desk"):
        world.talk(RULES[0], agent=agent)
    model.proposes((RULES[0], RULES[0]))
    world.run("run", "reflector", "--agent", "scout")
    world.add_agent("third")
    world.talk(RULES[0], agent="third")
    asked, release = threading.Semaphore(0), threading.Event()
    model.skeptic = lambda prompt: (asked.release(), release.wait(240), KEEP)[-1]

    with running_stack(world) as stack:
        up = psutil.Process(stack.up.pid)
        with world.open().ledger.write() as tx:
            for agent in ("desk", "third"):
                jobs.add(tx, "reflector", agent)
        assert asked.acquire(timeout=90) and asked.acquire(timeout=90)
        # The worker's own thread now waits too, in the middle of a local job.
        with world.home.lock("history"):
            applying = subprocess.Popen(
                [*COUNTERSIGN, "apply", "L1"],
                env={**os.environ, "COUNTERSIGN_HOME": str(world.home.root)},
            )
            eventually(world.rule_file().exists)
            assert world.json("run", "deadlines")[0]["state"] == "done"
            assert applying.poll() is None
        assert applying.wait(60) == 0
        release.set()
        eventually(lambda: len(world.pending()) == 2)
        eventually(lambda: not helpers(up), 120)


@pytest.mark.stack
@pytest.mark.slow
def test_up_still_keeps_the_stack_once_it_has_shed_its_imports(world):
    with running_stack(world) as stack:
        up = psutil.Process(stack.up.pid)
        eventually(lambda: "governance.stack.keeper" in up.cmdline())
        first = stack.endpoints.supervisor
        up.children()[0].kill()
        eventually(
            lambda: stack.endpoints.supervisor != first and stack.is_ready(), 120
        )
        assert "already up" in world.attempt("up").err
        parts = stack.processes()
    assert stack.up.returncode == 0 and not any(map(is_running, parts))
    assert stack.up.log.read_text().endswith("the stack starts again.\nStopped.\n")


def test_a_command_leaves_all_that_it_wrote_in_the_ledgers_own_file(world):
    world.run("rules")
    gc.collect()  # closes this process's connections
    with closing(sqlite3.connect(world.home.ledger_file)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")

    assert RULES[0] in typed(world, "teach", "scout", RULES[0])[0]

    assert not list(world.home.root.glob("*-wal"))


def test_a_lane_runs_a_waiting_job_once_and_outlives_one_that_raises():
    ran = SimpleQueue()

    def run(job_id):
        ran.put(job_id)
        raise OSError

    lane = lanes.Lane()
    for job_id in (1, 2, 1, 2, 3):
        lane.add(job_id)
    lane.run_here(run)
    assert [ran.get(timeout=30) for _ in range(3)] == [1, 2, 3]
    lane.close(30)
    assert ran.empty()


def test_a_helper_that_runs_out_of_time_is_killed(world, monkeypatch, caplog):
    monkeypatch.setenv("COUNTERSIGN_HOME", str(world.home.root))
    monkeypatch.setattr(helper, "TIME_LIMIT_SECONDS", 0)
    lane = lanes.Lane()
    lane.run_in_a_helper()
    lane.add(1)
    eventually(lambda: "Job 1 has lost its process" in caplog.text)
    eventually(lambda: not helpers(psutil.Process()))


def test_reading_the_settings_loads_no_large_library(world):
    code = "import sys, workers.combined; workers.tasks.reloading_app(); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", code],
        env={**os.environ, "COUNTERSIGN_HOME": str(world.home.root)},
        text=True,
    ).split()
    large = {"anthropic", "chardet", "chromadb", "numpy", "onnxruntime", "PIL"}
    assert "celery" in loaded and not large.intersection(loaded)
