"""The real processes: supervisord, Redis, Chroma, Celery, the API and the bot."""

import os
import subprocess
import threading

import httpx
import pytest

from governance.memory.embedder import Embedder, EmbedderUnavailable
from governance.stack import chroma
from governance.stack.health import redis_client
from tests.fakes.model import KEEP, KEY
from tests.fakes.telegram import TOKEN
from tests.processes import COUNTERSIGN, is_running, running_stack
from tests.world import eventually

pytestmark = pytest.mark.stack
SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture(scope="module")
def has_embedder():
    try:
        return bool(Embedder("Xenova/all-MiniLM-L6-v2"))
    except EmbedderUnavailable:
        return False


def in_chroma(stack, agent="scout"):
    collections = chroma.connect(stack.endpoints.chroma_url).list_collections()
    return next(
        (
            each.get()
            for each in collections
            if each.metadata["scope"] == f"agent:{agent}"
        ),
        {"ids": []},
    )


@pytest.mark.slow
def test_a_correction_becomes_a_rule_through_the_whole_stack(
    world, model, telegram, has_embedder
):
    world.talk(
        ("agent", "Our plan is $49 a month."),
        f"No, never quote prices in a first email. Use token={SECRET}",
    )
    model.proposes(
        ("Never quote prices in a first email.", "never quote prices in a first email")
    )
    with running_stack(world) as stack:
        assert httpx.get(f"{stack.url}/healthz", trust_env=False).status_code == 200
        assert world.json("status")["ready"]
        assert "already up" in world.attempt("up").err
        assert world.attempt("doctor").code == 0

        world.run("run", "reflector")
        log = world.run("logs", "worker-model", "-n", "200")
        assert "(reflector scout) done" in log and "(skeptic scout) done" in log
        assert [call.model for call in model.calls] == [
            "claude-sonnet-5-6",
            "claude-haiku-5-5",
        ]

        telegram.say("show pending lessons")
        eventually(lambda: telegram.containing("1 pending lesson"))
        telegram.say("apply all")
        eventually(lambda: telegram.containing("Applied 1 lesson"))
        assert (
            "- [L1] Never quote prices in a first email.\n"
            in world.rule_file().read_text()
        )
        assert world.commits() == ["Apply L1 for scout"]
        eventually(lambda: telegram.containing("L1 · scout · ✅ applied by Operator"))

        if has_embedder:
            eventually(lambda: in_chroma(stack)["ids"] == ["L1"])
            # any user of the machine can ask it
            held = in_chroma(stack)
            assert (held["documents"], held["metadatas"]) == ([None], [None])
            client = chroma.connect(stack.endpoints.chroma_url)
            client.delete_collection(client.list_collections()[0].name)
            assert world.json("run", "index")[0]["receipt"]["added"] == 1

        telegram.say("undo L1")
        eventually(lambda: telegram.containing("Undone and taken out"))
        eventually(lambda: in_chroma(stack)["ids"] == [])
        parts = stack.processes()
    assert stack.up.returncode == 0
    assert [each for each in parts if is_running(each)] == []
    stored = (
        world.stored_bytes()
        + repr(telegram.messages).encode()
        + repr(model.calls).encode()
    )
    assert not [secret for secret in (SECRET, TOKEN, KEY) if secret.encode() in stored]
    assert [
        path
        for path in (world.home.root, world.home.ledger_file)
        if path.stat().st_mode & 0o077
    ] == []
    if not has_embedder:
        pytest.skip(
            "all but the Chroma checks ran: the embedding model cannot be downloaded"
        )


@pytest.mark.slow
def test_a_crash_loses_no_decision_and_repeats_no_effect(world, model, telegram):
    world.set(embedding_model=world.root / "no-such-model")
    rules = [
        f"Always file {kind} under their own heading."
        for kind in ("invoices", "receipts", "quotes")
    ]
    world.talk(*rules)
    model.proposes(*zip(rules, rules, strict=True))
    asked, release = threading.Event(), threading.Event()
    model.skeptic = lambda prompt: (asked.set(), release.wait(60), KEEP)[-1]
    with running_stack(world) as stack:
        redis = redis_client(stack.endpoints.redis_url)
        environment = {**os.environ, "COUNTERSIGN_HOME": str(world.home.root)}
        with subprocess.Popen(
            [*COUNTERSIGN, "run", "reflector"], env=environment
        ) as waiting:
            assert asked.wait(60)
            stack.kill("workers.helper")  # in the middle of a model call
            redis.flushall()
            release.set()
            assert waiting.wait(120) == 0
        assert len(model.prompts("reflector")) == 1

        telegram.say("show pending lessons")
        eventually(lambda: telegram.containing("3 pending lessons"))
        # The worker gets as far as writing the first rule, and then waits for the history that we hold.
        with world.home.lock("history"):
            update = telegram.say("apply all")
            eventually(lambda: world.rule_file().exists())
            stack.kill("workers.combined")
            stack.kill("-m", "bot")
            redis.flushall()
            telegram.push(update)  # as if its confirmation had never reached Telegram
        eventually(lambda: telegram.containing("Applied 3 lessons"), 120)
        eventually(lambda: len(telegram.containing("✅ applied by")) == 3)
        eventually(
            lambda: [
                each
                for each in world.json("incidents")
                if each["symptom"] == "indexing_waits"
            ]
        )

        parts = stack.processes()
        assert "Stopped" in world.run("down")
        assert stack.up.wait(30) == 0
    assert [each for each in parts if is_running(each)] == []
    text = world.rule_file().read_text()
    assert [text.count(rule) for rule in rules] == [1, 1, 1]
    assert world.commits() == [f"Apply L{n} for scout" for n in (1, 2, 3)]
    assert len(telegram.containing("Applied 3 lessons")) == 1
