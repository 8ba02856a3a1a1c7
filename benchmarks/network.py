"""Two nodes in network namespaces of their own, whose link is cut in mid-job. Run it as root."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.stage import Line, conclude, from_tests, scratch_world
from governance.ledger import jobs
from governance.stack import health

_INSIDE = "NETWORK_DRILL_INSIDE"
# The stores are reached over one link, which is cut. The model is reached over another, as it would be on the internet.
_LINKS = {"stores": "10.77.0", "model": "10.78.0"}
_COUNTERSIGN = (sys.executable, "-m", "governance.cli")
_RULE = "Never quote prices in a first email."
_MAIL = "mail buyer@example.com"
_WRITER = """
import time
from governance.config.home import Home
from governance.wiring import Countersign
with Countersign.open(Home.from_environment()).ledger.write():
    print(flush=True)
    time.sleep(60)
"""


class Attic:
    """The worker node's machine, with a network and a process table of its own."""

    def __init__(self, root: Path, first_process: int) -> None:
        self._root = root
        self.enter = ["nsenter", "-t", str(first_process), "--net", "--pid", "--mount"]
        self.enter += ["env", f"HOME={root}", f"COUNTERSIGN_HOME={root / 'home'}"]

    def run(self, *command: str, typed: str = "") -> str:
        done = subprocess.run(
            [*self.enter, *command], input=typed, capture_output=True, text=True
        )
        return done.stdout

    def call_hook(self, command: str) -> str:
        event = {
            "hook_event_name": "PreToolUse",
            "session_id": "s1",
            "cwd": str(self._root / "far"),
            "tool_use_id": f"t{time.monotonic_ns()}",
            "tool_name": "Bash",
            "tool_input": {"command": command},
        }
        hook = ("hook", "claude-code", "--agent", "far")
        return self.run(*_COUNTERSIGN, *hook, typed=json.dumps(event))


@contextmanager
def _second_machine(root: Path) -> Iterator[Attic]:
    unshare = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    with subprocess.Popen(
        [*unshare, "bash", "-c", "echo; while :; do sleep 5; done"],
        stdout=subprocess.PIPE,
    ) as holder:
        assert holder.stdout is not None
        holder.stdout.readline()
        children = Path(f"/proc/{holder.pid}/task/{holder.pid}/children")
        first = int(children.read_text())
        attic = Attic(root, first)
        _ip("link set lo up")
        attic.run("ip", "link", "set", "lo", "up")
        for name, network in _LINKS.items():
            _ip(f"link add {name} type veth peer name {name} netns {first}")
            _ip(f"address add {network}.1/24 dev {name}")
            _ip(f"link set {name} up")
            attic.run("ip", "address", "add", f"{network}.2/24", "dev", name)
            attic.run("ip", "link", "set", name, "up")
        # The servers' kernel forgets a dead connection in seconds, as it would after a cut of a quarter of an hour.
        Path("/proc/sys/net/ipv4/tcp_retries2").write_text("4")
        try:
            yield attic
        finally:
            holder.kill()


def _ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


def _seconds_until(condition: Callable[[], object], limit: float = 240) -> float:
    """Infinite if it does not come to hold."""
    began = time.monotonic()
    while not condition():
        if time.monotonic() - began > limit:
            return float("inf")
        time.sleep(0.5)
    return time.monotonic() - began


def _start_stores(stack: ExitStack, world: Any) -> dict[str, str]:
    address = f"{_LINKS['stores']}.1"
    servers = from_tests("machines.servers")
    stack.enter_context(closing(from_tests("postgres").Postgres(address)))
    return {
        "database_url": f"postgresql://countersign@{address}/migrated",
        "redis_url": stack.enter_context(servers.redis_server(world, address)),
        "chroma_url": stack.enter_context(servers.chroma_server(world, address)),
    }


def drill() -> list[Line]:
    machines = from_tests("machines.machines")
    processes = from_tests("processes")
    with ExitStack() as stack:
        world = stack.enter_context(scratch_world())
        attic = stack.enter_context(_second_machine(world.root / "attic"))
        telegram = from_tests("fakes.telegram").FakeTelegram()
        model = from_tests("fakes.model").FakeModel(f"{_LINKS['model']}.1")
        shared = _start_stores(stack, world)
        world.set(**shared)
        world.add_agent("scout")
        world.use_telegram(telegram)
        world.use_model(model)
        wake = {"command": ["sh", "-c", "echo >> woken"]}
        world.configure(agents={"far": {**machines.FAR, "wake": wake}})
        files = machines.WorkerMachine(world.root / "attic", **shared)
        key = from_tests("fakes.model").KEY
        files.set(anthropic_api_key=key, anthropic_base_url=model.url)
        files.talk(_RULE, ("agent", "I will not."), agent="far")

        stack.enter_context(processes.running_stack(world))
        joining = (*_COUNTERSIGN, "up", "--role", "worker", "--node", "attic")
        stack.enter_context(processes.process(world, *attic.enter, *joining))
        stack.callback(attic.run, *_COUNTERSIGN, "down")
        _seconds_until(lambda: world.json("status")["nodes"]["attic"] == "up")
        _seconds_until(lambda: "D1" in attic.call_hook(_MAIL))
        _seconds_until(lambda: telegram.containing("D1 · far"))
        lines = _cut(world, attic, telegram, model, shared["redis_url"])
        return lines + _rejoin(world, attic, telegram, files.root / "far")


def _cut(
    world: Any, attic: Attic, telegram: Any, model: Any, redis_url: str
) -> list[Line]:
    """The node is waiting for the model, and another of its processes holds the write lock."""
    is_asked = threading.Event()
    is_cut = threading.Event()

    def reflect(prompt: str) -> object:
        is_asked.set()
        is_cut.wait(120)
        return {"lessons": [{"rule": _RULE, "quote": _RULE}]}

    model.reflector = reflect
    with world.open().ledger.write() as tx:
        jobs.add(tx, "reflector", "far")
    was_in_mid_job = is_asked.wait(120)
    writer = subprocess.Popen(
        [*attic.enter, sys.executable, "-c", _WRITER],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    assert writer.stdout is not None
    held_the_lock = bool(writer.stdout.readline())
    _ip("link set stores down")
    cut_at = time.monotonic()
    is_cut.set()

    telegram.say("send D1")
    answered = _seconds_until(lambda: telegram.containing("Approved D1"))
    refusal = attic.call_hook("mail seller@example.com")
    _seconds_until(lambda: telegram.containing("Node attic is down"))
    told = time.monotonic() - cut_at
    with health.redis_client(redis_url) as redis:
        for client in redis.client_list():
            if client["addr"].startswith(f"{_LINKS['stores']}.2:"):
                redis.client_kill(client["addr"])
    time.sleep(30)
    writer.wait()
    return [
        (was_in_mid_job and held_the_lock, "cut during a reflection and a write"),
        (answered <= 60, f"the main node took a decision after {answered:.0f} s"),
        ('"deny"' in refusal, "a gated call on the node was refused meanwhile"),
        (told <= 120, f"the operator was told after {told:.0f} s; at most 120"),
    ]


def _rejoin(world: Any, attic: Attic, telegram: Any, workspace: Path) -> list[Line]:
    _ip("link set stores up")
    woken = workspace / "woken"
    back = _seconds_until(
        lambda: telegram.containing("Node attic is back") and woken.exists()
    )
    _seconds_until(world.pending)
    lessons = [each["id"] for each in world.json("pending") if each["kind"] == "lesson"]
    if lessons:
        world.attempt("apply", *lessons)
    rules = workspace / "AGENTS.md"
    written = rules.read_text().count(_RULE) if rules.exists() else 0
    wakings = len(woken.read_text()) if woken.exists() else 0
    runs = sum("Approved by the operator" in attic.call_hook(_MAIL) for _ in range(2))
    for message in telegram.messages:
        print(message["text"], end="\n\n", file=sys.stderr)
    return [
        (back <= 120, f"the node worked again {back:.0f} s after the link came back"),
        (
            len(lessons) == written == 1,
            f"{len(lessons)} lesson, written {written} time",
        ),
        (
            wakings == runs == 1,
            f"{wakings} waking, and {runs} run of the approved call",
        ),
    ]


if __name__ == "__main__":
    if _INSIDE not in os.environ:  # so that this machine's own network is left alone
        again = ["unshare", "--net", sys.executable, "-m", "benchmarks.network"]
        os.execvpe(again[0], again, {**os.environ, _INSIDE: "1"})
    conclude(drill())
