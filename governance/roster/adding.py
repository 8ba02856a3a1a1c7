"""Adds an agent to the fleet."""

import os
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from governance.app import App
from governance.config.fleet import Agent, Models
from governance.config.fleet_edits import FleetEdit
from governance.config.home import Home
from governance.config.reading import cause
from governance.config.starter import first_fleet_text
from governance.errors import CountersignError
from governance.hosts import registry
from governance.roster import change, missing
from governance.roster.change import Change
from governance.text.paths import short_path


def open_edit(home: Home, models: Models | None = None) -> FleetEdit:
    """`models` is for a home that has no fleet.yaml yet."""
    if home.fleet_file.exists():
        return FleetEdit(home.fleet_file)
    home.prepare()
    return FleetEdit(home.fleet_file, first_fleet_text(models or Models()))


def plan(
    home: Home,
    app: App | None,
    name: str,
    runtime: str,
    workspace: Path,
    transcripts: Path | None,
) -> Change:
    """There is no `app` in a home that has no fleet.yaml yet."""
    if app:
        change.require_main_node(app)
    edit = open_edit(home)
    change.check_new_name(name, list(edit.fleet.agents))
    agent = _agent(runtime, workspace, transcripts)
    edit.add(name, agent)
    change.check_transcripts(
        edit.fleet, f"Give {name} a --workspace or --transcripts of its own."
    )
    where = short_path(str(agent.workspace))
    steps = [
        f"add {name} to fleet.yaml: it runs on {agent.runtime}, and works in {where}",
        *change.warnings_about(agent.workspace),
    ]
    if app and _has_history(app, name):
        steps.append(
            f"give it the rules, memories and history of the earlier agent called {name}"
        )
    return Change(steps, partial(_add, edit, name))


def _has_history(app: App, name: str) -> bool:
    with app.ledger.read() as tx:
        return name in missing.names_with_data(app, tx)


def _agent(runtime: str, workspace: Path, transcripts: Path | None) -> Agent:
    fields = {
        "runtime": runtime,
        "workspace": change.existing_folder(workspace, "The workspace"),
    }
    if transcripts:
        fields["transcripts"] = os.path.expanduser(transcripts)
    try:
        agent = Agent.model_validate(fields)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise CountersignError(f"--{error['loc'][0]}: {cause(error)}") from None
    if not agent.transcripts and registry.host_of(agent).needs_transcripts:
        raise CountersignError(
            f"A {agent.runtime} agent needs --transcripts, the folder of its transcripts."
        )
    return agent


def _add(edit: FleetEdit, name: str) -> list[str]:
    change.save(edit)
    agent = edit.fleet.agents[name]
    lines = [f"Added {name}."]
    if agent.transcripts and not agent.transcripts.exists():
        lines.append(f"Its transcript folder, {agent.transcripts}, is not there yet.")
    if registry.can_connect(agent):
        lines.append(f"To hold its sends and payments: `countersign connect {name}`.")
    else:
        lines.append(
            f"`countersign connect {name}` says how it proposes sends and payments."
        )
    return lines
