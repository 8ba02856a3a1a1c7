"""Proposal to card, and decision to send, on the real stack while reflections run. `python -m benchmarks.latency`."""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import httpx

ROUNDS = 40


def gate_latency() -> list[tuple[bool, str]]:
    # The tests' loopback servers stand in for Telegram, the model and a webhook. They carry no annotations.
    names = ("world", "processes", "fakes.telegram", "fakes.model", "fakes.server")
    worlds, processes, telegrams, models, servers = (importlib.import_module(f"tests.{name}") for name in names)
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, HOME=folder):
        world, telegram, model, hook = (
            worlds.World(Path(folder)),
            telegrams.FakeTelegram(),
            models.FakeModel(),
            servers.FakeServer(),
        )
        sent: list[float] = []
        hook.answer = lambda *_: (sent.append(time.monotonic()), (200, {}))[1]  # type: ignore[func-returns-value]
        model.reflector = lambda prompt: time.sleep(3) or {"lessons": []}  # type: ignore[func-returns-value]
        world.use_telegram(telegram)
        world.use_model(model)
        world.set(webhook_secret="a-shared-secret")
        world.configure(senders={"chat": {"webhook": hook.url}})
        for number in range(60):  # enough to keep both model workers busy throughout
            world.add_agent(f"agent{number}")
            world.talk(*(f"No, order {order} is wrong." for order in range(300)), agent=f"agent{number}")
        with processes.running_stack(world) as stack:
            headers = {"Authorization": f"Bearer {world.run('token', 'scout').strip()}"}
            environment = {**os.environ, "COUNTERSIGN_HOME": str(world.home.root)}
            with subprocess.Popen([*processes.COUNTERSIGN, "run", "reflector"], env=environment) as reflection:
                worlds.eventually(lambda: model.calls)
                with httpx.Client(base_url=stack.url, headers=headers, trust_env=False) as agent:
                    rounds = [_one_round(agent, telegram, sent, number) for number in range(ROUNDS)]
                assert reflection.poll() is None, "the reflection ended before the measurement did"
                reflection.terminate()
    lines = []
    for name, seconds in zip(("proposal to card", "decision to send"), zip(*rounds, strict=True), strict=True):
        p95 = statistics.quantiles(seconds, n=20)[-1]
        lines.append((p95 < 1, f"{name}: {p95:.2f} s at p95, {statistics.median(seconds):.2f} s at p50; under 1 s"))
    return lines


def _one_round(agent: httpx.Client, telegram: Any, sent: list[float], number: int) -> tuple[float, float]:
    text, proposed = f"Message number {number}.", time.monotonic()
    agent.post("/v1/drafts", json={"channel": "chat", "to": f"room-{number}", "body": text}).raise_for_status()
    _wait(lambda: bool(telegram.containing(text)))
    shown = time.monotonic()
    telegram.tap(telegram.containing(text)[0], "Send")
    _wait(lambda: len(sent) > number)
    return shown - proposed, sent[number] - shown


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


if __name__ == "__main__":
    results = gate_latency()
    print("\n".join(f"{'met   ' if met else 'MISSED'} {text}" for met, text in results))
    sys.exit(not all(met for met, _ in results))
