"""What the four changes to the fleet share: a plan that is shown first, names, and the writing of fleet.yaml."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from governance.app import App
from governance.config.fleet import Fleet
from governance.config.fleet_edits import FleetEdit
from governance.config.values import agent_name
from governance.errors import CountersignError
from governance.history import files
from governance.hosts import discovery, registry
from governance.ledger import jobs
from governance.ledger.database import Tx
from governance.text.paths import short_path

_WAIT_SECONDS = 60
_RESERVED_NAMES = ("all",)  # as in "teach all: …"


@dataclass(frozen=True, slots=True)
class Change:
    """Nothing has happened until `carry_out` is called. It returns what to tell the operator."""

    steps: list[str]
    carry_out: Callable[[], list[str]]


def require_main_node(app: App) -> None:
    if not app.fleet.is_main:
        raise CountersignError(
            "fleet.yaml is edited on the main node. Run this command there."
        )


def agent_named(app: App, name: str) -> str:
    """As fleet.yaml spells it."""
    found = app.agents_named(name)
    if not found:
        raise CountersignError("Name an agent.")
    if name in found:  # two names may differ only in letter case
        return name
    return found[0]


def check_new_name(name: str, taken: list[str]) -> None:
    try:
        agent_name(name)
    except ValueError as error:
        raise CountersignError(f"{name[:80]!r} will not do: {error}.") from None
    if name.lower() in _RESERVED_NAMES:
        raise CountersignError(f"“{name}” stands for every agent. Pick another name.")
    for other in taken:
        if other.lower() == name.lower():
            raise CountersignError(f"There is an agent {other} already.")


def existing_folder(written: Path, what: str) -> Path:
    folder = Path(os.path.abspath(written.expanduser()))
    if not folder.is_dir():
        raise CountersignError(f"{what} {folder} is not a folder. Nothing was changed.")
    return folder


def check_transcripts(fleet: Fleet, advice: str) -> None:
    if shared := registry.shared_claim(fleet):
        folder, first, second = shared
        raise CountersignError(
            f"The transcripts in {short_path(str(folder))} would be claimed twice, by {first} and by {second}. "
            f"{advice} Nothing was changed."
        )


def warnings_about(workspace: Path) -> list[str]:
    """Steps for the plan, if rules in this folder would reach further than the operator may expect."""
    if discovery.is_general_folder(workspace):
        return [
            f"write its rules in {workspace}, where every project below may load them"
        ]
    return []


def save(edit: FleetEdit) -> None:
    """Through a symlink, and keeping the file's mode."""
    content = edit.content()

    def replace(found: bytes) -> bytes:
        if found not in (edit.found, content):
            raise CountersignError(
                f"{edit.path} was edited meanwhile, so nothing was changed. Try again."
            )
        return content

    files.rewrite(Path(os.path.realpath(edit.path)), replace)


@contextmanager
def between_jobs(app: App, *agents: str) -> Iterator[Tx]:
    """A transaction that begins once no job is at work on these agents. No job can start while it lasts."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        with app.ledger.write() as tx:
            for job in jobs.abandoned(tx):
                if job.agent in agents:
                    jobs.requeue(tx, job, 0, "its process died")
            busy = [job for job in jobs.at_work(tx) if job.agent in ("", *agents)]
            if not busy:
                yield tx
                return
        if time.monotonic() > deadline:
            raise CountersignError(
                f"The job {busy[0].name} is still running, so nothing was changed. Try again when it has ended."
            )
        time.sleep(0.1)
