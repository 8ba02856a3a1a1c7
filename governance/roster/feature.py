"""The roster: notices an agent that was renamed or taken out by hand, and has each node follow `agent` commands."""

from collections.abc import Iterator

from governance.app import App
from governance.connect import policy_caches
from governance.connect.services import get_connections
from governance.extension.feature import Feature
from governance.extension.jobs import Every, Jobs
from governance.extension.reports import Check, StatusLine
from governance.ledger import audit, incidents, known_agents
from governance.ledger.database import Tx
from governance.ledger.incidents import FLEET
from governance.ledger.jobs import Job, Receipt
from governance.review.requests import Operator
from governance.roster import missing, renaming

JOB = "roster"
SYMPTOM = "agent_missing"
JOBS = Jobs()


@JOBS.add(JOB, on="each", schedule=Every(60), in_patrol=True)
def follow_fleet(app: App, job: Job) -> Receipt:
    if app.fleet.is_main:
        with app.ledger.write() as tx:
            update_incident(app, tx)
    _follow_commands(app)
    return {}


def update_incident(app: App, tx: Tx) -> None:
    gone = missing.find(app, tx)
    if not gone:
        incidents.resolve(tx, FLEET, SYMPTOM)
        return
    detail = "\n".join(f"{agent.problem} {agent.advice}" for agent in gone)
    # A renamed agent still works, and its gated calls are refused until this is mended.
    is_urgent = any(agent.successor for agent in gone)
    incidents.report(tx, FLEET, SYMPTOM, detail, urgent=is_urgent)


def _follow_commands(app: App) -> None:
    """The command ran on another node, or was cut short before it had changed the hooks."""
    connections = get_connections(app)
    with app.ledger.read() as tx:
        known = known_agents.stored(tx)
    for name, agent in known.items():
        if name in app.fleet.agents or not connections.is_connected(name):
            continue
        if agent.is_removed:
            connections.change(name, audit.SYSTEM, connected=False)
        elif agent.renamed_to in app.fleet.local.agents:
            with app.home.lock(policy_caches.LOCK), app.ledger.write() as tx:
                renaming.follow_in_home(app, tx, name, agent.renamed_to)
            connections.rename(name, agent.renamed_to)


def check_names(app: App) -> Iterator[Check]:
    with app.ledger.read() as tx:
        gone = missing.find(app, tx)
    for agent in gone:
        problem = agent.problem.removesuffix(".")
        if agent.successor:
            yield Check(f"agent {agent.name}", "failed", problem, agent.advice)
        else:
            yield Check(f"agent {agent.name}", "warning", problem, agent.advice)


def status_lines(app: App, tx: Tx, operator: Operator) -> Iterator[StatusLine]:
    if incidents.find_open(tx, FLEET, SYMPTOM):
        return
    for agent in missing.find(app, tx):
        if agent.successor:
            yield StatusLine(f"⚠️ {agent.problem} {agent.advice}", order=5)


FEATURE = Feature("roster", jobs=JOBS, doctor=[check_names], status=[status_lines])
