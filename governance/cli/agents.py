"""Commands that change the fleet: add, rename, move and remove an agent."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from governance.cli.connect import Yes
from governance.cli.terminal import open_home, operator, show
from governance.errors import CountersignError

if TYPE_CHECKING:
    from governance.roster.change import Change

Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The agent's name.", show_default=False)
]


def add(
    name: Name,
    runtime: Annotated[
        str, typer.Option(help="Its host, as in fleet.yaml.", show_default=False)
    ],
    workspace: Annotated[
        Path, typer.Option(help="The folder in which it works.", show_default=False)
    ],
    transcripts: Annotated[
        Path | None,
        typer.Option(
            help="The folder of its transcripts, if that is not the host's usual one.",
            show_default=False,
        ),
    ] = None,
    yes: Yes = False,
) -> None:
    """Add an agent to fleet.yaml. It gets the rules that all agents share."""
    from governance.config.home import Home
    from governance.roster import adding

    home = Home.from_environment()
    app = None
    if home.fleet_file.exists():
        app = open_home()
    _carry_out(adding.plan(home, app, name, runtime, workspace, transcripts), yes)


def rename(
    old: Annotated[str, typer.Argument(help="Its name until now.", show_default=False)],
    new: Annotated[str, typer.Argument(help="Its new name.", show_default=False)],
    yes: Yes = False,
) -> None:
    """Rename an agent, with its rules, memories, history, proposals, tokens and hooks.

    It also completes a rename that you made in fleet.yaml by hand.
    """
    from governance.roster import renaming

    _carry_out(renaming.plan(open_home(), old, new, operator().actor), yes)


def move(
    name: Name,
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="Its new workspace.", show_default=False),
    ],
    yes: Yes = False,
) -> None:
    """Give an agent another workspace. Its rules, skills and hooks follow; your own files are not moved."""
    from governance.roster import moving

    _carry_out(moving.plan(open_home(), name, folder, operator().actor), yes)


def remove(name: Name, yes: Yes = False) -> None:
    """Take an agent out of fleet.yaml and disconnect it. Its history is kept."""
    from governance.roster import removing

    _carry_out(removing.plan(open_home(), name, operator().actor), yes)


def _carry_out(change: "Change", yes: bool) -> None:
    from governance.roster import aftermath

    show("\n".join(["This will:", *(f"- {step}" for step in change.steps)]))
    if not yes and not _is_confirmed():
        raise CountersignError("Nothing was changed.")
    lines = change.carry_out()
    countersign = open_home()
    countersign.wait_for(aftermath.start(countersign))
    show("\n".join([*lines, *aftermath.problems(countersign)]))


def _is_confirmed() -> bool:
    try:
        return typer.confirm("Go on?", default=False)
    except typer.Abort:  # Ctrl-C, or a script that cannot answer
        raise CountersignError(
            "\nNothing was changed. With --yes, it does not ask."
        ) from None
