"""Takes an agent out of the fleet. Its history stays in the ledger, and its rules in its own files."""

from functools import partial

from governance.app import App
from governance.config.fleet_edits import FleetEdit
from governance.connect import freeze_file
from governance.connect.services import get_connections
from governance.errors import CountersignError
from governance.gates import decisions, holds, standing, tokens
from governance.hosts import discovery
from governance.learning import reports
from governance.ledger import audit, freezes, incidents, jobs, known_agents
from governance.ledger.database import Tx
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.roster import change, missing
from governance.roster.change import Change
from governance.text.normalise import clip, plural

_OUTCOME = "its agent was removed"


def plan(app: App, name: str, actor: str) -> Change:
    change.require_main_node(app)
    with app.ledger.read() as tx:
        was_taken_out_by_hand = name in [gone.name for gone in missing.find(app, tx)]
    edit = FleetEdit(app.home.fleet_file)
    steps = []
    if not was_taken_out_by_hand:
        name = change.agent_named(app, name)
        edit.remove(name)
        steps.append(f"take {name} out of fleet.yaml")

    connections = get_connections(app)
    if connections.is_connected(name):
        connections.preview(name, connected=False)  # refuses a file that cannot be used
        steps.append(
            "disconnect it, so that none of its sends or payments is held any more"
        )
    steps.append("revoke its tokens and standing approvals")
    with app.ledger.read() as tx:
        waiting = [proposal.id for proposal in _waiting(tx, name)]
        rules = len(reports.rules_of(tx, name))
        is_frozen = freezes.is_frozen(tx, name)
    if is_frozen:
        steps.append("end its freeze, so that its tool calls run again")
    if waiting:
        steps.append(f"close what still waits: {clip(', '.join(waiting), 200)}")
    kept = "keep its history and memories"
    if rules:
        kept += f", and leave {plural(rules, 'rule')} in its files"
    steps.append(kept)
    return Change(steps, partial(_remove, app, edit, name, actor))


def _waiting(tx: Tx, name: str) -> list[Proposal]:
    """Undecided proposals, and approved sends and payments that have not left."""
    found = []
    for proposal in proposals.find(tx, "pending", "approved", agents=[name]):
        is_unused_permit = (
            proposal.kind in holds.PREFIXES and not holds.get(tx, proposal.id).used_at
        )
        if proposal.agent == name and (proposal.state == "pending" or is_unused_permit):
            found.append(proposal)
    return found


def _remove(app: App, edit: FleetEdit, name: str, actor: str) -> list[str]:
    with change.between_jobs(app, name) as tx:
        _close_everything(tx, name, actor)
        freeze_file.take_over(tx, app.home)
        freezes.rename(tx, name, None)
        freeze_file.sync(tx, app.home)
        known_agents.note_removed(tx, name)
        if agent := app.fleet.agents.get(name):
            discovery.leave_out(tx, agent, discovery.as_listed(agent) or agent)
        audit.record(tx, "agent.removed", f"agent:{name}", actor, agent=name)
        change.save(edit)
    lines = [
        f"Removed {name}. Its history is kept, and an agent that you add under that name gets it back."
    ]
    connections = get_connections(app)
    if connections.is_connected(name):
        try:
            connections.change(name, actor, connected=False)
        except (CountersignError, OSError) as error:
            raise CountersignError(
                f"{lines[0]}\nIts hooks are still installed: {error}\n"
                f"Mend that, and run `countersign disconnect {name}`."
            ) from None
        lines.append("Restart its host, so that it drops the hooks.")
    node = app.fleet.node_of(name)
    if node not in edit.fleet.node_names:
        lines.append(
            f"Node {node} has no agent left, so it leaves the fleet. Run `countersign disconnect {name}` there."
        )
    elif node != app.fleet.here:
        lines.append("Its node takes its hooks out within a minute.")
    return lines


def _close_everything(tx: Tx, name: str, actor: str) -> None:
    tokens.revoke(tx, name, actor)
    for approval in standing.stored(tx):
        if approval.agent == name and not approval.is_revoked:
            standing.revoke(tx, approval, actor)
    for proposal in _waiting(tx, name):
        if proposal.state == "approved":
            decisions.cancel(tx, proposal, actor)
        elif proposal.kind in holds.PREFIXES:
            holds.close(tx, proposal, "expired", _OUTCOME, actor)
        else:
            proposals.move(tx, proposal, "expired", actor)
    for incident in incidents.open_incidents(tx):
        if incident.agent == name:
            incidents.resolve(tx, name, incident.symptom)
    for job in jobs.queued_for(tx, name):
        jobs.skip(tx, job, _OUTCOME)
