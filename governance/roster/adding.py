"""Adds an agent to the fleet."""

import os
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from governance.config.fleet import Agent, Models
from governance.config.fleet_edits import FleetEdit
from governance.config.home import Home
from governance.config.reading import cause
from governance.config.starter import first_fleet_text
from governance.errors import CountersignError
from governance.hosts import registry
from governance.roster import change
from governance.roster.change import Change
from governance.text.paths import short_path


def open_edit(home: Home, models: Models | None = None) -> FleetEdit:
    """`models` is for a home that has no fleet.yaml yet."""
    if home.fleet_file.exists():
        return FleetEdit(home.fleet_file)
    home.prepare()
    return FleetEdit(home.fleet_file, first_fleet_text(models or Models()))


def plan(
    home: Home, name: str, runtime: str, workspace: Path, transcripts: Path | None
) -> Change:
    edit = open_edit(home)
    change.check_new_name(name, list(edit.fleet.agents))
    agent = _agent(runtime, workspace, transcripts)
    edit.add(name, agent)
    registry.check_claims(edit.fleet, home.fleet_file)
    where = short_path(str(agent.workspace))
    steps = [
        f"add {name}, a {agent.runtime} agent that works in {where}, to fleet.yaml"
    ]
    return Change(steps, partial(_add, edit, name))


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
    if agent.transcripts:
        return agent
    host = registry.host_of(agent)
    if host.needs_transcripts:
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
