"""Commands for a home over the years: backup, restore, the audit trail, uninstall."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from governance.cli.connect import Yes
from governance.cli.review import OneAgent, say
from governance.cli.terminal import AsJson, open_home, show, show_json, warn
from governance.errors import CountersignError

ACTOR = "the terminal"


def backup(
    to: Annotated[Path | None, typer.Argument(help="A file or a folder. By default, the backup folder.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the backups instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Save the ledger, the history and the configuration in one file. The stack may be up."""
    from governance.config.home import Home
    from governance.keeping import backups

    if listing:
        found = backups.of_home(Home.from_environment()).find()
        rows = [{"path": str(e.path), "time": e.made_at.isoformat(), "bytes": e.path.stat().st_size} for e in found]
        lines = "\n".join(f"{each.path}  {each.path.stat().st_size / 1e6:.1f} MB" for each in found)
        show_json(rows) if as_json else show(lines or "There is no backup yet.")
        return
    countersign = open_home()
    path = countersign.keeping.backups.make(countersign.ledger, backups.MANUAL, to and to.expanduser().absolute())
    if as_json:
        show_json({"path": str(path), "bytes": path.stat().st_size})
    else:
        show(str(path))
        warn("It holds your .env, so keep it private.")


def restore(
    what: Annotated[str, typer.Argument(metavar="FILE|latest|AGENT", show_default=False)],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Put a backup in the place of this home's state; or, given an agent, write its approved rules back."""
    from governance.config.home import Home
    from governance.keeping import backups, restoring

    home, path = Home.from_environment(), Path(what).expanduser()
    if what.lower() == "latest":
        found = [each for each in backups.of_home(home).find() if each.reason != backups.BEFORE_RESTORE]
        if not found:
            raise CountersignError(f"There is no backup in {backups.of_home(home).folder}.")
        path = found[0].path
    elif not (path.is_file() or "/" in what or what.endswith(".gz")):
        say(["restore", what], as_json)
        return
    if not yes and sys.stdin.isatty() and not typer.confirm(f"Replace the state of {home.root} with {path}?"):
        raise CountersignError("Nothing was changed.")
    restored, countersign = restoring.restore(home, path, ACTOR), open_home()
    receipts = [each.receipt or {} for each in countersign.wait_for(countersign.keeping.follow_a_restore())]
    saved = f"What it replaced is in {restored.saved}." if restored.saved else ""
    if as_json:
        show_json({"backup": str(path), "unknown": restored.unknown, "saved": restored.saved and str(restored.saved)})
    else:
        said = (restored.notice, *(each.get("report") for each in receipts), saved, "`countersign up` starts it again.")
        show("\n\n".join(filter(None, said)))
    for problem in (question for each in receipts for question in each.get("questions", ())):
        warn(problem)


def log(
    words: Annotated[list[str] | None, typer.Argument(help="An id such as P7, or words that must all occur.")] = None,
    agent: OneAgent = "",
    since: Annotated[str, typer.Option(help="Only this recent (24h, 7d), or all.")] = "all",
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, max=1_000_000, help="The latest so many.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Search the audit trail: who did what, and when. `logs` has the processes' output."""
    from governance.cli.learning import moment
    from governance.conversation import audit_trail
    from governance.ledger import audit_search

    countersign = open_home()
    name = next((each for each in countersign.fleet.agents if each.lower() == agent.lower()), agent)
    with countersign.ledger.read() as tx:
        found = audit_search.find(tx, words or [], name, moment(since, tx.now), lines)
    if as_json:
        show_json(list(map(audit_trail.as_json, found)))
    else:
        show("\n".join(audit_trail.line(each, countersign.fleet.schedule.zone) for each in found) or "Nothing found.")


def uninstall(
    delete_data: Annotated[bool, typer.Option("--delete-data", help="Delete the home too, with its backups.")] = False,
    yes: Yes = False,
) -> None:
    """Stop the stack, and remove the hooks, the unit and the blocks of rules. The data stays unless you say so."""
    from governance.keeping import uninstalling
    from governance.stack import supervisor

    countersign = open_home()
    home = countersign.home
    steps = uninstalling.plan(home, countersign.connections, countersign.keeping.blocks, ACTOR)
    going = [each.what for each in steps] + [f"all data in {home.root}, backups included"] * delete_data
    show("\n  ".join(["This stops the stack, and removes:", *going]) if going else "Nothing is installed.")
    if going and not yes and not typer.confirm("Go on?"):
        raise CountersignError("Nothing was changed.")
    supervisor.stop(home)
    done, problems = uninstalling.carry_out(steps)
    for each in filter(None, (step.afterwards for step in done)):
        show(each)
    if problems:
        raise CountersignError("\n".join([*problems, "The data is kept. Mend that, then run this again."]))
    if not delete_data:
        show(f"Done. The data stays in {home.root}; `countersign up` would write the rules again.")
        return
    countersign.ledger.close()
    left = uninstalling.delete_data(home)
    show(f"Done. Not mine, so left in {home.root}: {', '.join(left)}." if left else f"Done. {home.root} is gone.")
    if countersign.settings.database_url:
        show("The ledger on your database server is not dropped.")


COMMANDS = (backup, restore, log, uninstall)
