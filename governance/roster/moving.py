"""Gives an agent another workspace. Its rules, skills and hooks follow. The operator's own files are not moved."""

import os
from functools import partial
from pathlib import Path

from governance.app import App
from governance.config.fleet import Agent
from governance.config.fleet_edits import FleetEdit
from governance.connect.connections import Connections
from governance.errors import CountersignError
from governance.history.commits import History
from governance.hosts import discovery, registry
from governance.learning import lessons
from governance.learning.rule_files import RuleFiles, real
from governance.learning.rulebook import Rulebook
from governance.learning.services import get_ingester
from governance.ledger import audit, key_values
from governance.ledger.database import Tx
from governance.patrol import changes
from governance.review import proposals
from governance.roster import change
from governance.roster.change import Change
from governance.skills.installer import SkillInstaller
from governance.text.paths import short_path


def plan(app: App, name: str, folder: Path, actor: str) -> Change:
    change.require_main_node(app)
    name = change.agent_named(app, name)
    if not app.fleet.is_here(name):
        raise CountersignError(
            f"{name} runs on node {app.fleet.node_of(name)}. Set its workspace in fleet.yaml, "
            f"and run `countersign connect {name}` there."
        )
    agent = app.fleet.agents[name]
    folder = change.existing_folder(folder, "Make or move the folder first:")
    if not os.access(folder, os.W_OK):
        raise CountersignError(
            f"{folder} is read-only, so its rules cannot go there. Nothing was changed."
        )
    edit = FleetEdit(app.home.fleet_file)
    where = short_path(str(folder))
    if folder == agent.workspace:  # set by hand, or by a move that was cut short
        steps = [f"bring its rules and skills to {where}, which fleet.yaml has already"]
    else:
        folders = {"workspace": folder} | _transcripts_after(agent, folder)
        edit.set_folders(name, folders)
        change.check_transcripts(edit.fleet, "Pick another folder.")
        steps = [
            f"set its {key} to {short_path(str(path))} in fleet.yaml"
            for key, path in folders.items()
        ]
        steps.append(
            f"move its rules and skills from {short_path(str(agent.workspace))} to {where}"
        )
    steps += change.warnings_about(folder)
    connections = Connections(app.home, app.settings, edit.fleet, app.ledger)
    if connections.is_connected(name):
        connections.preview(name, connected=True)  # refuses a file that cannot be used
        steps.append("connect it there, in place of the old folder")
    return Change(steps, partial(_move, app, edit, connections, name, actor))


def _transcripts_after(agent: Agent, workspace: Path) -> dict[str, Path]:
    """The agent's `transcripts`, if the move must set it."""
    if listed := discovery.as_listed(agent):
        # The host's own folder stays where it is, and was found by the old workspace.
        if listed.transcripts and not agent.transcripts:
            return {"transcripts": listed.transcripts}
    elif agent.transcripts and agent.transcripts.is_relative_to(agent.workspace):
        moved = workspace / agent.transcripts.relative_to(agent.workspace)
        if moved.exists():
            return {"transcripts": moved}
    return {}


def _move(
    app: App, edit: FleetEdit, connections: Connections, name: str, actor: str
) -> list[str]:
    before = app.fleet.agents[name]
    after = edit.fleet.agents[name]
    if before.workspace != after.workspace:
        # Most hosts file transcripts by workspace, so the old ones are not read again.
        get_ingester(app).sweep(name)
        with change.between_jobs(app, name) as tx:
            _follow_in_ledger(tx, name, before, after)
            detail = {"agent": name, "change": f"It worked in {before.workspace}."}
            audit.record(tx, "agent.moved", f"agent:{name}", actor, **detail)
            change.save(edit)

    history = History(app.home)
    rule_files = RuleFiles(edit.fleet, app.ledger)
    rulebook = Rulebook(app.ledger, edit.fleet, rule_files, history)
    lines = [f"Moved {name} to {short_path(str(after.workspace))}."]
    lines += rulebook.leave_old_files(name)
    lines += SkillInstaller(app.ledger, edit.fleet, history).follow(name)
    try:
        if connections.is_connected(name):
            connections.change(name, actor, connected=True)
            lines.append(registry.connector_of(after.runtime).after_connecting)
    except (CountersignError, OSError) as error:
        lines.append(f"It is not connected there yet: {error}")
        lines.append("Mend that, and run the same command again.")
        raise CountersignError("\n".join(lines)) from None
    finally:
        rulebook.reconcile()  # only now, since a host may load its rules through what was just connected
    if elsewhere := _hosts_own_workspace(after):
        lines.append(
            f"Its host still has {short_path(str(elsewhere))} as its workspace. Change it there too."
        )
    return lines


def _follow_in_ledger(tx: Tx, name: str, before: Agent, after: Agent) -> None:
    discovery.leave_out(tx, before)
    if before.workspace.exists():
        return
    # The folder itself was moved. The consent to edit its tracked files comes along.
    old_prefix = f"{lessons.CONSENT}{real(before.workspace)}/"
    for key, value in key_values.under(tx, old_prefix).items():
        moved = real(after.workspace) / key.removeprefix(old_prefix)
        key_values.put(tx, f"{lessons.CONSENT}{moved}", value)
    for proposal in changes.pending(tx, [name]):
        if Path(changes.of(proposal).path).is_relative_to(real(before.workspace)):
            proposals.move(tx, proposal, "expired")


def _hosts_own_workspace(agent: Agent) -> Path | None:
    """For a host whose settings name each agent's workspace, if they name another."""
    listed = discovery.as_listed(agent)
    if listed is None or real(listed.workspace) == real(agent.workspace):
        return None
    if listed.workspace == listed.transcripts:  # its settings name none
        return None
    return listed.workspace
