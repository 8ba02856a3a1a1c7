"""Two nodes with separate homes, on real PostgreSQL, Redis, Chroma and Celery."""

import json
import os
import subprocess
from contextlib import ExitStack, suppress

import psutil
import pytest

from governance.ledger import jobs
from tests.fakes.model import KEY
from tests.machines.machines import FAR, WorkerMachine
from tests.machines.servers import chroma_server, redis_server
from tests.processes import COUNTERSIGN, running_stack
from tests.world import eventually

pytestmark = pytest.mark.stack
NEAR_RULE, FAR_RULE = (
    "Always file invoices under their own heading.",
    "Never quote prices in a first email.",
)


def call_hook(attic, command):
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "s1",
        "cwd": str(attic.root / "far"),
        "tool_use_id": "t1",
    }
    event |= {"tool_name": "Bash", "tool_input": {"command": command}}
    environment = {
        **os.environ,
        "HOME": str(attic.root),
        "COUNTERSIGN_HOME": str(attic.home.root),
    }
    hook = [*COUNTERSIGN, "hook", "claude-code", "--agent", "far"]
    return subprocess.run(
        hook, input=json.dumps(event), env=environment, capture_output=True, text=True
    ).stdout


def test_two_nodes_learn_gate_and_outlast_one_of_them(
    world, model, telegram, database_url, postgres
):
    def start_attic():
        return stack.enter_context(
            running_stack(
                attic, "--role", "worker", "--node", "attic", HOME=str(attic.root)
            )
        )

    with ExitStack() as stack:
        stores = {"redis_url": redis_server(world), "chroma_url": chroma_server(world)}
        shared = {name: stack.enter_context(server) for name, server in stores.items()}
        world.set(**shared)
        world.configure(
            agents={"far": {**FAR, "wake": {"command": ["touch", "woken"]}}}
        )
        attic = WorkerMachine(world.root / "attic", database_url=database_url, **shared)
        attic.set(anthropic_api_key=KEY, anthropic_base_url=model.url)
        world.talk(NEAR_RULE, ("agent", "I will."))
        attic.talk(FAR_RULE, ("agent", "I will not."), agent="far")
        model.proposes((NEAR_RULE, NEAR_RULE), (FAR_RULE, FAR_RULE))
        far_file = attic.root / "far" / "AGENTS.md"
        stack.enter_context(running_stack(world))
        with redis_server(world) as another:
            attic.set(redis_url=another)
            assert (
                "not the one that the main node uses"
                in attic.attempt("up", "--node", "attic").err
            )
        attic.set(**shared)
        node = start_attic()
        assert world.json("status")["nodes"] == {"main": "up", "attic": "up"}

        world.run("run", "reflector")
        assert (
            "(reflector far) done"
            in (attic.home.root / "logs" / "workers.log").read_text()
        )
        lessons = {each["agent"]: each["id"] for each in world.json("pending")}
        world.run("apply", *lessons.values())
        assert (
            FAR_RULE in far_file.read_text()
            and FAR_RULE not in world.rule_file().read_text()
        )
        assert (len(world.commits()), attic.commits()) == (
            1,
            [f"Apply {lessons['far']} for far"],
        )
        assert [each.attempt("doctor").code for each in (world, attic)] == [0, 0]

        (attic.root / "far" / "scan.png").write_bytes(b"\x89PNG\0")
        assert "D1" in call_hook(attic, mail := "mail -A scan.png buyer@example.com")
        eventually(lambda: telegram.containing("D1 · far"))
        assert b"\x89PNG\0" in [each.get("document") for each in telegram.messages]
        telegram.say("send D1")
        eventually((attic.root / "far" / "woken").exists)
        assert "Approved by the operator as D1" in call_hook(attic, mail)

        postgres.stop()
        refusal = call_hook(attic, "mail seller@example.com")
        assert '"deny"' in refusal and "D2" not in refusal
        eventually(
            lambda: (
                "cannot be reached"
                in (attic.home.root / "logs" / "workers.log").read_text()
            )
        )
        postgres.start()
        eventually(node.is_ready)
        telegram.say("status")
        eventually(lambda: telegram.containing("Nodes: main (up), attic (up)."), 90)

        for each in [psutil.Process(node.up.pid), *node.processes()]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        eventually(lambda: world.json("status")["nodes"]["attic"] == "down")
        telegram.say(f"undo {lessons['far']}")
        eventually(lambda: telegram.containing("saved, but node attic is down"))
        eventually(lambda: telegram.containing("⚠️ Node attic is down"), 90)
        assert [
            each["symptom"] for each in world.json("incidents") if each["urgent"]
        ] == ["node_down@attic"]
        with world.open().ledger.read() as tx:
            assert {job.attempts for job in jobs.placed(tx) if job.node == "attic"} == {
                0
            }
        assert FAR_RULE in far_file.read_text()

        start_attic()
        eventually(
            lambda: (
                telegram.containing("Node attic is back")
                and telegram.containing("Undone and taken out")
            )
        )
        assert not far_file.exists() or FAR_RULE not in far_file.read_text()
        assert [
            each
            for each in world.json("incidents")
            if each["symptom"] != "indexing_waits"
        ] == []
        assert len(telegram.containing("Node attic is back")) == 1
        assert not attic.home.ledger_file.exists() and not (world.root / "far").exists()
