import os
import socket
import sys

import pytest

from tests.hooks.hosts import FakeApi, Host, install_programs
from tests.processes import free_port, process
from tests.world import eventually


@pytest.fixture(autouse=True)
def fake_programs(tmp_path, monkeypatch):
    install_programs(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def api(world):
    fake = FakeApi()
    world.set(api_port=fake.port)
    yield fake
    fake.close()


@pytest.fixture
def real_api(world):
    def listens():
        assert server.poll() is None, server.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    world.add_agent("desk", "claude-code")
    world.set(api_port=(port := free_port()))
    with process(world, sys.executable, "-m", "governance.api") as server:
        eventually(listens)
        yield server


@pytest.fixture
def claude(world):
    return Host(world, "claude-code")


@pytest.fixture(params=["claude-code", "codex"])
def host(request, world):
    return Host(world, request.param)
