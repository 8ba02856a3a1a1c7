import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from governance.config.home import Home
from governance.ledger import runner
from governance.ledger.opening import open_ledger
from tests import shortcuts
from tests.fakes.model import FakeModel
from tests.fakes.telegram import FakeTelegram
from tests.handset import Handset
from tests.postgres import Postgres, programs
from tests.scene import set_the_scene
from tests.world import World

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None
)
settings.load_profile("seeded")
shortcuts.take()
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
os.environ.setdefault("UV_CACHE_DIR", str(Path.home() / ".cache" / "uv"))


def pytest_collection_finish():
    gc.freeze()


def pytest_addoption(parser):
    parser.addoption(
        "--postgresql",
        action="store_true",
        help="Keep each test's ledger in a scratch PostgreSQL.",
    )


@pytest.fixture(autouse=True)
def scratch_user(tmp_path, monkeypatch):
    """No test sees this machine's agents, keys or settings."""
    for name in list(os.environ):
        if name.startswith(
            (
                "COUNTERSIGN",
                "ANTHROPIC",
                "CLAUDE",
                "OPENAI",
                "CODEX",
                "HERMES",
                "OPENCLAW",
                "OPENCODE",
                "XDG_",
                "GIT_DIR",
            )
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(runner, "_RETRY_SECONDS", {True: (0, 0), False: (60, 600)})
    umask = os.umask(0o022)
    yield
    os.umask(umask)


@pytest.fixture(scope="session")
def migrated_ledger(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("template"))
    open_ledger(home).close()
    return home.ledger_file


@pytest.fixture(scope="session")
def postgres(request):
    if not request.config.getoption("postgresql"):
        pytest.skip("runs with --postgresql")
    if programs() is None:
        pytest.skip("PostgreSQL's server is not installed")
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def database_url(request):
    """None for the home's own SQLite file."""
    if not request.config.getoption("postgresql") or request.node.get_closest_marker(
        "sqlite"
    ):
        yield None
        return
    with request.getfixturevalue("postgres").database() as url:
        yield url


@pytest.fixture
def world(tmp_path, migrated_ledger, database_url):
    made = World(tmp_path)
    if database_url:
        made.set(database_url=database_url)
    else:
        shutil.copy(migrated_ledger, made.home.ledger_file)
    return made


@pytest.fixture
def model(world):
    fake = FakeModel()
    world.use_model(fake)
    yield fake
    fake.close()
    assert fake.violations == []


@pytest.fixture
def telegram(world):
    fake = FakeTelegram()
    world.use_telegram(fake)
    yield fake
    fake.close()
    assert fake.violations == []


@pytest.fixture
def phone(world, telegram, monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_HOME", str(world.home.root))
    monkeypatch.setenv("PTB_TIMEDELTA", "1")
    handset = Handset(world, telegram)
    yield handset
    handset.stop()


@pytest.fixture
def scene(world, phone):
    return set_the_scene(world, phone)
