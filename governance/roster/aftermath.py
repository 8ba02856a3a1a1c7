"""Brings rule files and incidents into line with a fleet that has just changed."""

from governance.app import App
from governance.learning import lessons, rule_checks
from governance.ledger import incidents, jobs
from governance.roster.feature import JOB, update_incident


def start(app: App) -> list[int]:
    """Returns the jobs to wait for."""
    with app.ledger.write() as tx:
        update_incident(app, tx)
        if app.fleet.has_nodes:
            jobs.add_unless_queued(tx, JOB)
        return [jobs.add(tx, lessons.RULEBOOK_JOB, attended=True)]


def problems(app: App) -> list[str]:
    """The rules that have not reached an agent's file."""
    with app.ledger.read() as tx:
        return [
            f"⚠️ {incident.agent}: {incident.detail}"
            for incident in incidents.open_incidents(tx)
            if incident.symptom == rule_checks.SYMPTOM
        ]
