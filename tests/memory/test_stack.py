import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from governance.stack import chroma
from tests.gates.conftest import AgentClient
from tests.memory.helpers import ids, load, remember
from tests.processes import COUNTERSIGN, running_stack
from tests.world import eventually

pytestmark = pytest.mark.stack
VEHICLE = "Where did I leave my vehicle?"
SECRET = "Zebra-Quartz-Lantern"


def in_chroma(stack):
    return sorted(
        name
        for each in chroma.connect(stack.endpoints.chroma_url).list_collections()
        for name in each.get()["ids"]
    )


@pytest.mark.slow
def test_memory_through_the_whole_stack(world):
    world.add_agent("closer")
    load(world, "The operator's car is parked in bay 14.")
    world.teach(
        "Never quote prices in a first email.", "Always book aisle seats on flights."
    )
    world.teach("Always confirm refunds by phone.", agent="closer")
    with running_stack(world) as stack:
        scout, closer = (
            AgentClient(stack.url, world.run("token", name).strip())
            for name in ("scout", "closer")
        )
        assert ids(scout, VEHICLE) == ["M1"]

        # Field report: what a worker added was missing from another process's queries until a restart.
        def decide(words):
            subprocess.run(
                [*COUNTERSIGN, *words.split()],
                env={"COUNTERSIGN_HOME": str(world.home.root)},
                check=True,
            )

        decide("apply L1")
        assert ids(scout, "prices in an email") == ["L1"]
        with ThreadPoolExecutor() as pool:
            list(pool.map(decide, ("apply L2", "apply L3", "undo L1")))
        assert (
            ids(scout, "aisle seats"),
            ids(closer, "refunds"),
            ids(scout, "prices in an email"),
        ) == (
            ["L2"],
            ["L3"],
            [],
        )
        eventually(lambda: in_chroma(stack) == ["L2", "L3", "M1"])
        assert ids(scout, "Where do I like to sit on a plane?") == ["L2"]

        # Field report: a damaged index caused endless retries.
        for path in (world.home.root / "chroma").rglob("*"):
            if path.is_file():
                path.open("r+b").truncate(path.stat().st_size // 3)
        stack.kill("--port", stack.endpoints.chroma_url.rpartition(":")[2])
        degraded = scout.post("recall", query="Where is the car parked?")
        assert [each["id"] for each in degraded["memories"]] == [
            "M1"
        ] and "by keyword only" in degraded["degraded"]
        world.run("revive", "L1")
        assert "quote prices" in world.rule_file().read_text() and ids(
            scout, "prices in an email"
        ) == ["L1"]
        assert "Chroma holds 4 of 4" in world.run("memory", "rebuild")
        eventually(lambda: scout.post("recall", query=VEHICLE)["degraded"] is None)
        assert ids(scout, VEHICLE) == ["M1"]

        note = remember(scout, f"The door phrase is {SECRET}.")
        eventually(lambda: note in in_chroma(stack))
        # Any local user can ask Chroma, so it is given no text.
        store = world.home.root / "chroma" / "chroma.sqlite3"
        assert SECRET.encode() not in store.read_bytes()
        world.run("purge", typed=SECRET)
        assert b"zebra" not in world.stored_bytes().lower() and note in in_chroma(stack)
        assert "Recall tests: 8 passed." in world.run("run", "consolidator")
