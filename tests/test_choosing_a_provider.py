import re
import shutil
from contextlib import closing

import pytest

from tests.fakes.model import FakeModel


@pytest.fixture
def programs(world, monkeypatch):
    """The only folder on PATH, so that no test sees a `claude` of this machine's."""
    folder = world.root / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr("getpass.getpass", lambda *_, **__: "")
    world.home.fleet_file.unlink()
    return folder


@pytest.fixture
def claude(programs):
    """A dummy that leaves a file behind if it is ever run."""
    script, trace = programs / "claude", programs / "was-run"
    script.write_text(f"#!/bin/sh\n: > '{trace}'\n")
    script.chmod(0o755)
    yield
    assert not trace.exists()


def offered(output):
    return re.findall(r"(?m)^  (anthropic|claude-cli|openai|none) ", output)


def provider(world):
    return world.open().fleet.models.provider


def test_an_installed_claude_comes_first_and_is_the_default(world, claude):
    output = world.run("init", typed="\n")
    assert offered(output) == ["claude-cli", "anthropic", "openai", "none"]
    assert "subscription (recommended)" in output and provider(world) == "claude-cli"
    assert output.index("fewer than one in ten") < output.index("Provider [claude-cli]")
    assert "To choose a provider later" not in output


def test_without_claude_the_api_is_recommended(world, programs):
    output = world.run("init", typed="\n")
    assert offered(output) == ["anthropic", "claude-cli", "openai", "none"]
    assert "your key (recommended)" in output and "(not found on PATH)" in output
    assert provider(world) == "none" and "init --provider anthropic`" in output


def test_yes_chooses_no_model_and_says_what_that_costs(world, claude):
    output = world.run("init", "--yes")
    assert provider(world) == "none"
    assert (
        "fewer than one in ten" in output and "misses corrections and repeats" in output
    )
    assert (
        "`countersign init --provider claude-cli`" in output
        and "`countersign run reflector --since all`" in output
    )


def test_a_named_provider_gets_no_warning(world, claude):
    assert "Without a model" not in world.run(
        "init", "--yes", "--provider", "claude-cli"
    )
    assert provider(world) == "claude-cli"


def test_a_provider_chosen_later_rereads_the_history(world):
    correction = "No, the invoices go in the other folder."
    world.talk(("agent", "Saved the invoices."), correction)
    world.run("run", "reflector")
    with closing(FakeModel()) as model:
        world.use_model(model)
        model.proposes()
        world.run("run", "reflector", "--since", "all")
        assert correction in model.calls[0].prompt
