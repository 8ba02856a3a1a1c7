import pytest

from tests.machines.machines import FAR, Pair, WorkerMachine
from tests.processes import free_port


@pytest.fixture
def shared(world, database_url):
    """The settings that nodes share. Without --postgresql, the two homes share an SQLite file."""
    nothing_listens = f"127.0.0.1:{free_port()}"
    return {
        "database_url": database_url or f"sqlite:///{world.home.ledger_file}",
        "redis_url": f"redis://{nothing_listens}",
        "chroma_url": f"http://{nothing_listens}",
    }


@pytest.fixture
def attic(world, shared):
    """A machine that is ready to join."""
    world.set(**shared)
    world.configure(agents={"far": dict(FAR)})
    world.open()
    return WorkerMachine(world.root / "attic", **shared)


@pytest.fixture
def pair(world, attic):
    attic.set(node="attic")
    return Pair(world, attic)
