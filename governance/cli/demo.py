"""The whole loop on a small bundled fleet, in a scratch home, with the real stack."""

import difflib
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from governance.cli.demo_check import show_a_stop
from governance.cli.learning import run_job
from governance.cli.review import prompt_loop
from governance.cli.stack import wait_until_ready
from governance.cli.terminal import converse, open_home, show
from governance.errors import CountersignError
from governance.text.normalise import plural

if TYPE_CHECKING:
    from governance.wiring import Countersign

_BUNDLED = Path(__file__).with_name("demo_fleet")
_INDEX_SECONDS = 60


def demo(
    yes: Annotated[
        bool,
        typer.Option(
            "--yes", "-y", help="Review and apply the lessons without asking."
        ),
    ] = False,
) -> None:
    """Try the whole loop on a bundled fleet, in a scratch home.

    It needs no key, and touches none of your agents.
    """
    from governance.stack import supervisor

    # exit as Ctrl-C does, so that the scratch home is removed
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="countersign-demo-") as folder:
        _move_into(Path(folder).resolve())
        countersign = open_home()
        before = _rule_files(countersign)
        show("Starting Redis, Chroma and Celery in a scratch home …")
        with supervisor.running(countersign.home, countersign.settings) as process:
            ailing = wait_until_ready(
                countersign.home,
                countersign.settings,
                countersign.ledger,
                lambda: process.poll() is not None,
            )
            if ailing:
                log = countersign.home.root / "logs" / f"{next(iter(ailing))}.log"
                raise CountersignError(
                    f"Did not start: {', '.join(ailing)}.\n{_read_if_there(log)[-2000:]}"
                )
            show(
                f"\nReflecting on {', '.join(countersign.fleet.agents)}. No model is used, only the transcripts.\n"
            )
            if not run_job(countersign, "reflector"):
                raise typer.Exit(1)
            _review(countersign, yes)
            _show_changes(countersign, before)
            show_a_stop(countersign)
            show("Stopping …")
    show("Nothing is left behind. For your own agents: `countersign init`.")


def _move_into(folder: Path) -> None:
    """From here on, this process and its children see none of the user's settings or agents."""
    from governance.hosts import registry

    prefixes = [
        host.variable_prefix for host in registry.all_hosts() if host.variable_prefix
    ]
    for host in registry.all_hosts():
        prefixes += host.path_variables
    embedder = os.environ.get("COUNTERSIGN_EMBEDDING_MODEL")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    # the one download is kept for real use
    os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
    for name in [
        name for name in os.environ if name.startswith(("COUNTERSIGN_", *prefixes))
    ]:
        del os.environ[name]
    os.environ.update(
        HOME=str(folder),
        COUNTERSIGN_HOME=str(folder / "home"),
        COUNTERSIGN_EMBEDDING_MODEL=embedder or "",
    )
    shutil.copytree(_BUNDLED, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for path in (folder, *folder.rglob("*/")):
        path.chmod(0o700)  # the installed package may be read-only


def _review(countersign: "Countersign", yes: bool) -> None:
    if not yes:
        show(
            "\nYou are the operator. Type “show pending lessons”, then “apply all”. An empty line ends the demo."
        )
        prompt_loop(countersign)
        return
    for phrase in ("show pending lessons", "apply all"):
        show(f"\nyou> {phrase}")
        if converse(countersign, phrase, at_prompt=True).errors:
            raise typer.Exit(1)


def _show_changes(countersign: "Countersign", before: dict[Path, list[str]]) -> None:
    after = _rule_files(countersign)
    if after == before:
        show("\nNothing was applied, so no rule file changed.")
        return
    for path, lines in after.items():
        name = path.relative_to(Path.home())
        if diff := list(
            difflib.unified_diff(
                before[path], lines, f"a/{name}", f"b/{name}", lineterm=""
            )
        ):
            show("\n" + "\n".join(diff))
    show(
        "\nIndexing in Chroma (the first time, this downloads a 90 MB embedding model) …"
    )
    show(_await_index(countersign))


def _await_index(countersign: "Countersign") -> str:
    from governance.ledger import jobs
    from governance.memory.records import INDEX_JOB
    from governance.stack import chroma, endpoints

    deadline = time.monotonic() + _INDEX_SECONDS
    while True:
        with countersign.ledger.read() as tx:
            busy = jobs.unfinished(tx, INDEX_JOB)
            last = jobs.last_finished(tx, INDEX_JOB)
        if not busy or time.monotonic() > deadline:
            break
        time.sleep(0.2)
    if busy:
        return "The rules are in force. Indexing waits: it is still at work."
    if last and last.receipt and last.receipt.get("waiting"):
        return f"The rules are in force. Indexing waits: {last.receipt['waiting']}."
    client = chroma.connect(
        str(endpoints.current(countersign.home, countersign.settings).chroma_url)
    )
    count = sum(collection.count() for collection in client.list_collections())
    return f"Chroma holds {plural(count, 'rule')}."


def _rule_files(countersign: "Countersign") -> dict[Path, list[str]]:
    from governance.learning.services import get_rule_files

    paths = (
        get_rule_files(countersign).main(agent) for agent in countersign.fleet.agents
    )
    return {path: _read_if_there(path).splitlines() for path in paths}


def _read_if_there(path: Path) -> str:
    if not path.exists():
        return ""
    return path.read_text("utf-8")
