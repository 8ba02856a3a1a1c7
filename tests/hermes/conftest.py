import os

import pytest

from tests.hermes.profile import Profile
from tests.hooks.hosts import FakeApi, install_programs


@pytest.fixture(autouse=True)
def fake_programs(tmp_path, monkeypatch):
    install_programs(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def hermes(world):
    """The default profile, as the agent scout."""
    profile = Profile(world.root / ".hermes")
    world.add_agent("scout", "hermes", transcripts=profile.home)
    return profile


@pytest.fixture
def api(world):
    fake = FakeApi()
    world.set(api_port=fake.port)
    yield fake
    fake.close()
