"""Renames an agent, with all that belongs to it. It also completes a rename that was made by hand or cut short."""

from functools import partial

from governance.app import App
from governance.config.fleet_edits import FleetEdit
from governance.config.reading import did_you_mean
from governance.connect import freeze_file, policy_caches
from governance.connect.connections import Connections
from governance.connect.services import get_connections
from governance.errors import CountersignError
from governance.ledger import audit, known_agents
from governance.ledger.database import Tx
from governance.roster import change, missing, stored_names
from governance.roster.change import Change


def plan(app: App, old: str, new: str, actor: str) -> Change:
    change.require_main_node(app)
    with app.ledger.read() as tx:
        with_data = missing.names_with_data(app, tx)
        known = known_agents.stored(tx)
        successors = {gone.name: gone.successor for gone in missing.find(app, tx)}
    edit = FleetEdit(app.home.fleet_file)
    steps = []
    if old not in app.fleet.agents and (old in with_data or old in known):
        _require_successor(app, old, new, known.get(old), successors.get(old))
    else:
        old = change.agent_named(app, old)
        if new == old:
            raise CountersignError(f"It is called {old} already.")
        change.check_new_name(new, [name for name in app.fleet.agents if name != old])
        if new in with_data:
            raise CountersignError(
                f"An earlier agent called {new} has left its history under that name. Pick another."
            )
        edit.rename(old, new)
        steps.append(f"call it {new} in fleet.yaml")
    steps.append(
        f"carry the rules, memories, history, waiting proposals and tokens of {old} over to {new}"
    )
    connections = get_connections(app)
    if connections.is_connected(old):
        paths = connections.files_of_rename(old, new)
        steps.append(f"change its hooks in {', '.join(paths) or 'the plugin'}")
    return Change(steps, partial(_rename, app, edit, old, new, actor))


def _require_successor(
    app: App,
    old: str,
    new: str,
    known: known_agents.KnownAgent | None,
    successor: str | None,
) -> None:
    """Two histories that have been mixed cannot be parted again, so `new` must be the same agent."""
    if known and known.renamed_to and known.renamed_to != new:
        raise CountersignError(f"{old} is called {known.renamed_to} now.")
    if new not in app.fleet.agents:
        raise CountersignError(
            f"Neither {old} nor {new} is in fleet.yaml.{did_you_mean(new, app.fleet.agents)}"
        )
    if known and known.is_removed:
        raise CountersignError(
            f"{old} was removed, and its history would mix with that of {new}. Nothing was changed."
        )
    if successor and successor != new:
        raise CountersignError(
            f"{old} seems to be called {successor} now, not {new}. "
            f"Run `countersign agent rename {old} {successor}`."
        )


def _rename(app: App, edit: FleetEdit, old: str, new: str, actor: str) -> list[str]:
    connections = Connections(app.home, app.settings, edit.fleet, app.ledger)
    # A crash after fleet.yaml is saved looks like a rename by hand, and the same command completes it.
    with app.home.lock(policy_caches.LOCK), change.between_jobs(app, old, new) as tx:
        freeze_file.take_over(tx, app.home)
        stored_names.rename(tx, old, new)
        known_agents.note_renamed(tx, old, new)
        detail = {"agent": new, "change": f"It was called {old}."}
        audit.record(tx, "agent.renamed", f"agent:{new}", actor, **detail)
        change.save(edit)
        follow_in_home(app, tx, old, new)
    lines = [f"Renamed {old} to {new}. Its tokens still work."]
    if connections.is_connected(old):
        try:
            connections.rename(old, new)
        except (CountersignError, OSError) as error:
            raise CountersignError(
                f"{lines[0]}\nIts hooks still have the old name: {error}\n"
                f"Mend that, and run `countersign agent rename {old} {new}` again."
            ) from None
        lines.append("Its hooks have the new name, and running sessions stay gated.")
    elif not edit.fleet.is_here(new):
        lines.append("Its node changes its hooks within a minute.")
    return lines


def follow_in_home(app: App, tx: Tx, old: str, new: str) -> None:
    """The files of this node that the hook reads by the agent's name."""
    policy_caches.rename_folder(app.home, old, new)
    freeze_file.sync(tx, app.home)
