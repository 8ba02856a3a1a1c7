"""The manual against the code."""

import os
import re
import shlex
import subprocess
from typing import get_args

import psutil
import pytest
import typer
import yaml
from pydantic import BaseModel
from typer.testing import CliRunner

from governance.cli.app import build_app
from governance.cli.main import COMMANDS, DAILY_COMMANDS, GROUPS, app
from governance.config.fleet import Fleet
from scripts.generate import generated_files
from tests.processes import COUNTERSIGN
from tests.world import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]
REFERENCE = (ROOT / "docs" / "reference" / "commands.md").read_text()


def commands(group, path=()):
    for name, each in group.commands.items():
        if each.hidden:  # another spelling of a command
            continue
        if not hasattr(each, "commands") or each.invoke_without_command:
            yield (*path, name), each
        if hasattr(each, "commands"):
            yield from commands(each, (*path, name))


def section_for(words):
    return REFERENCE.partition(f"### countersign {' '.join(words)}\n")[2].partition(
        "\n#"
    )[0]


def keys(shape, seen=()):
    if isinstance(shape, type) and issubclass(shape, BaseModel) and shape not in seen:
        for name, field in shape.model_fields.items():
            yield field.alias or name
            yield from keys(field.annotation, (*seen, shape))
    for inner in get_args(shape):
        yield from keys(inner, seen)


def test_the_generated_files_are_up_to_date():
    stale = [
        path.name
        for path, text in generated_files().items()
        if path.read_text("utf-8") != text
    ]
    assert stale == [], "Run `uv run python -m scripts.generate`."


def test_help_shows_the_daily_commands_and_help_all_shows_every_one(world):
    def listed(option):
        return set(re.findall(r"(?m)^[│|] ([a-z]+) ", world.run(option)))

    daily = {name for names in DAILY_COMMANDS.values() for name in names}
    assert listed("--help") == daily and len(daily) <= 16
    assert listed("--help-all") == {command.name.split()[0] for command in COMMANDS}


def test_every_command_has_its_own_help(world):
    for command in COMMANDS:
        assert f"countersign {command.name} " in world.run(
            *command.name.split(), "--help"
        )


def test_a_feature_can_be_left_out_of_the_commands():
    others = [command for command in COMMANDS if command.feature != "memory"]
    smaller = build_app(others, GROUPS, DAILY_COMMANDS)
    shown = CliRunner().invoke(smaller, ["--help"])
    assert shown.exit_code == 0 and "recall" not in shown.output
    root = typer.main.get_command(smaller)
    assert "memory" not in root.commands and list(root.commands["drill"].commands) == [
        "recovery"
    ]


def test_the_reference_has_every_command_and_option_and_no_other():
    real = dict(commands(typer.main.get_command(app)))
    missing = [" ".join(words) for words in real if not section_for(words)]
    for words, command in real.items():
        options = (
            max(each.opts, key=len)
            for each in command.params
            if each.opts[0].startswith("-")
        )
        missing += [
            f"{' '.join(words)} {each}"
            for each in options
            if each not in section_for(words)
        ]
    assert missing == []
    assert set(re.findall(r"(?m)^### countersign (.*)", REFERENCE)) == {
        " ".join(words) for words in real
    }


def test_every_key_of_fleet_yaml_is_in_the_docs():
    text = "".join(page.read_text() for page in PAGES)
    written = " ".join(re.findall(r"(?s)```yaml.*?```|`[^`\n]+`", text))
    assert [
        key
        for key in dict.fromkeys(keys(Fleet))
        if not re.search(rf"\b{key}\b", written)
    ] == []


def test_each_guarantee_names_a_test():
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "guarantees.md").read_text())
    assert named and [name for name in named if f"def {name}(" not in tests] == []


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    dead = []
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()
        ):
            path = page.parent / target if target else page
            headings = (
                re.findall(r"(?m)^#+ (.*)", path.read_text()) if path.exists() else []
            )
            anchors = {
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-")
                for each in headings
            }
            dead += [f"{page.name}: {target}#{anchor}"] * (
                not path.exists() or bool(anchor and anchor not in anchors)
            )
    assert dead == []
    assert [
        page.name
        for page in PAGES[2:]
        if f"({page.relative_to(ROOT)})" not in PAGES[0].read_text()
    ] == []


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_shell_completes_commands(world, monkeypatch, shell):
    monkeypatch.setenv("_COUNTERSIGN_COMPLETE", f"complete_{shell}")
    asked = {
        "COMP_WORDS": "countersign bac",
        "COMP_CWORD": "1",
        "_TYPER_COMPLETE_ARGS": "countersign bac",
    }
    for name, value in {**asked, "_TYPER_COMPLETE_FISH_ACTION": "get-args"}.items():
        monkeypatch.setenv(name, value)
    assert "backup" in world.run()


def test_a_scheduled_job_can_be_switched_off_and_still_runs_on_demand(world):
    world.configure(schedule={"skip": ["Reflector", "drift"]})
    scheduled = {each.job for each in world.open().schedules}
    assert "digest" in scheduled and not scheduled & {"reflector", "drift", "baseline"}
    world.teach("Never deploy on Fridays.")
    assert len(world.pending()) == 1
    world.configure(schedule={"skip": ["reflecter"]})
    assert "Did you mean reflector" in world.attempt("pending").err


@pytest.mark.stack
def test_the_quick_start_gives_the_exchange_that_the_readme_shows(tmp_path):
    exchange, quick_start = re.findall(r"(?s)```\w*\n(.*?)```", PAGES[0].read_text())[
        :2
    ]
    demo, tests = (
        shlex.split(line, comments=True) for line in quick_start.splitlines()
    )
    assert demo[:3] == ["uv", "run", "countersign"] and tests == ["uv", "run", "pytest"]
    typed = "".join(re.findall(r"(?m)^you> (.*\n)", exchange))
    (scratch := tmp_path / "tmp").mkdir()
    environment = {**os.environ, "TMPDIR": str(scratch), "TZ": "UTC"}
    done = subprocess.run(
        [*COUNTERSIGN, *demo[3:]],
        input=typed,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr

    # Agents are reflected on side by side, so a lesson's number varies. Typed lines are not echoed to a pipe.
    def comparable(text):
        return re.sub(
            r"L\d", "L", re.sub(r"you> (show pending lessons\n|apply all\n)?", "", text)
        )

    assert [
        part
        for part in comparable(exchange).split("…\n")
        if part not in comparable(done.stdout)
    ] == []
    assert "1 stopped, 1 heeded, 0 overridden" in done.stdout
    assert "Why: its quote comes from a stranger's message" in done.stdout
    assert (
        done.stdout.count("\n+- [L") == 3
        and "door code" not in done.stdout.partition("you>")[2]
    )
    assert list(scratch.iterdir()) == []
    folders = (each.info["cwd"] or "" for each in psutil.process_iter(["cwd"]))
    assert [folder for folder in folders if folder.startswith(str(scratch))] == []


def test_the_example_of_gates_alone_schedules_no_other_part(world):
    example = yaml.safe_load(
        re.search(
            r"(?s)```yaml\n(.*?)```",
            (ROOT / "docs" / "how-to" / "use-one-feature.md").read_text(),
        )[1]
    )
    world.configure(
        **{name: section for name, section in example.items() if name != "agents"}
    )
    scheduled = {each.job for each in world.open().schedules}
    housekeeping = {
        "rulebook",
        "check_journal",
        "roster",
        "index",
        "archive",
        "backup",
        "retention",
    }
    assert scheduled - housekeeping == {
        "deadlines",
        "hooks",
        "claims",
        "digest",
        "gate_check",
    }
    assert world.json("gates", "test", "send_email")["mode"] == "draft"
