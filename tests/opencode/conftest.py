import os

import pytest

from tests.hooks.hosts import FakeApi, install_programs
from tests.opencode.store import Store
from tests.patrol.night import Night


@pytest.fixture(autouse=True)
def fake_programs(tmp_path, monkeypatch):
    install_programs(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def night(world):
    return Night(world)


@pytest.fixture
def store(world):
    """OpenCode's own data folder, with the agent scout."""
    world.add_agent("scout", "opencode", transcripts=None)
    return Store(world.root / ".local/share/opencode", world.root / "scout")


@pytest.fixture
def api(world):
    fake = FakeApi()
    world.set(api_port=fake.port)
    yield fake
    fake.close()
