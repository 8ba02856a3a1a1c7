"""What the stack takes while idle, and how soon the phone is answered. `python -m benchmarks.idle`."""

import statistics
import sys
import time
from contextlib import suppress
from typing import Any

import httpx
import psutil

from benchmarks.stage import Line, conclude, from_tests, scratch_world
from governance.gates import holds, payloads
from governance.learning import lessons
from governance.review import proposals

# every routine job runs within 15 minutes
IDLE_SECONDS, PROPOSALS, ROUNDS = 900, 10_000, 10
AGENTS, MOST_MB, REST_SECONDS = 5, 500, 45
PHRASES = (
    "show pending lessons",
    "pending",
    "rules",
    "why L2",
    "incidents",
    "rejected",
    "cost",
    "gates",
    "help",
)


def idle_and_phone(seconds: float = IDLE_SECONDS) -> list[Line]:
    telegram, model = (
        from_tests("fakes.telegram").FakeTelegram(),
        from_tests("fakes.model").FakeModel(),
    )
    telegram.longest_poll = 25  # as Telegram's own
    with scratch_world() as world:
        world.use_telegram(telegram)
        world.use_model(model)
        for number in range(AGENTS - 1):
            world.add_agent(f"agent{number}")
        model.proposes((rule := "Never deploy on Fridays.", rule))
        world.talk(rule)
        with from_tests("processes").running_stack(world) as stack:
            up = psutil.Process(stack.up.pid)
            peak = _peak_mb(up, 15)
            print(f"While the first jobs ran: {peak:.0f} MB at most", file=sys.stderr)
            lines = [_memory(up, "15 s after the start")]
            for words in (["run", "reflector"], ["apply", "L1"], ["run", "index"]):
                world.run(*words)
            headers = {"Authorization": f"Bearer {world.run('token', 'scout').strip()}"}
            with httpx.Client(
                base_url=stack.url, headers=headers, trust_env=False, timeout=60
            ) as agent:
                assert agent.post(
                    "/v1/recall", json={"query": "deploy on Friday"}
                ).json()["memories"]
            print(f"With the embedder: {_peak_mb(up, 5):.0f} MB", file=sys.stderr)
            time.sleep(REST_SECONDS - 5)
            lines.append(
                _memory(up, f"{REST_SECONDS} s after a reflection and a recall")
            )
            lines.append(_share_of_a_core(up, seconds))
            lines.append(_memory(up, f"{seconds:.0f} s later"))
            _store_proposals(world)
            return [*lines, _phone(telegram)]


def _memory(up: psutil.Process, when: str) -> Line:
    sizes = _sizes_mb(up)
    for name, size in sizes.items():
        print(f"{size:5.0f} MB  {name}", file=sys.stderr)
    total = sum(sizes.values())
    return (
        total <= MOST_MB,
        f"idle, {when}: {total:.0f} MB (PSS) in {len(sizes)} processes; at most {MOST_MB}",
    )


def _peak_mb(up: psutil.Process, seconds: float) -> float:
    peak = 0.0
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        peak = max(peak, sum(_sizes_mb(up).values()))
        time.sleep(0.5)
    return peak


def _sizes_mb(up: psutil.Process) -> dict[str, float]:
    sizes = {}
    for each in (up, *up.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            sizes[_name(each)] = each.memory_full_info().pss / 1e6
    return sizes


def _share_of_a_core(up: psutil.Process, seconds: float) -> Line:
    before = _cpu_seconds(up)
    time.sleep(seconds)
    after = _cpu_seconds(up)
    for name, total in after.items():
        print(
            f"{(total - before.get(name, 0)) / seconds:6.2%}  {name}", file=sys.stderr
        )
    share = (sum(after.values()) - sum(before.values())) / seconds
    return (
        share <= 0.02,
        f"idle: {share:.1%} of a core over {seconds:.0f} s; at most 2%",
    )


def _cpu_seconds(up: psutil.Process) -> dict[str, float]:
    """With that of children that have ended."""
    found = {}
    for each in (up, *up.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            found[_name(each)] = sum(each.cpu_times()[:4])
    return found


def _name(process: psutil.Process) -> str:
    return f"{process.pid} {' '.join(process.cmdline()[1:])[:60] or process.name()}"


def _store_proposals(world: Any) -> None:
    """Half lessons and half drafts. Most are decided, as after a year, and 300 lessons wait."""
    countersign = world.open()
    with countersign.ledger.write() as tx:
        evidence, agents = (
            lessons.evidence_for(tx, "L1"),
            list(countersign.fleet.agents),
        )
        for number in range(PROPOSALS // 2):
            agent, lesson = (
                agents[number % len(agents)],
                lessons.Lesson(f"Never reboot server {number} at night."),
            )
            staged = lessons.stage(tx, agent, lesson, evidence)
            if number >= 300:
                proposals.decide(tx, staged, "rejected", "the operator")
            fields = {
                "channel": "email",
                "to": f"buyer{number}@example.com",
                "body": f"Order {number} has shipped.",
            }
            draft = holds.stage(tx, agent, payloads.draft_request(fields, {}), None)
            proposals.decide(
                tx, draft, "rejected" if number % 5 == 0 else "approved", "the operator"
            )
            holds.close(tx, proposals.require(tx, draft.id), "done")
            holds.update(tx, draft.id, deadline=None)


def _phone(telegram: Any) -> Line:
    """From the update's arrival to the first message in answer."""
    taken: dict[str, list[float]] = {}
    for turn in range(ROUNDS):
        for phrase in (*PHRASES, "status", f"reject L{turn + 3}"):
            count = -1
            while count != len(telegram.messages):  # until the bot has gone quiet
                count = len(telegram.messages)
                time.sleep(0.4)
            started = time.monotonic()
            telegram.say(phrase)
            while not any(each["text"] for each in telegram.messages[count:]):
                time.sleep(0.002)
            taken.setdefault(phrase.partition(" L")[0], []).append(
                time.monotonic() - started
            )
    print(
        ", ".join(
            f"{name} {1000 * statistics.median(own):.0f} ms"
            for name, own in taken.items()
        ),
        file=sys.stderr,
    )
    p95 = (
        1000
        * statistics.quantiles([each for own in taken.values() for each in own], n=20)[
            -1
        ]
    )
    return (
        p95 <= 300,
        f"a phone command, with {PROPOSALS:,} proposals stored: {p95:.0f} ms at p95; at most 300",
    )


if __name__ == "__main__":
    conclude(idle_and_phone(*map(float, sys.argv[1:2])))
