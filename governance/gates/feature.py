"""Gates: drafts and payments wait for the operator. `connect` has the jobs that reach an agent's host."""

from governance.app import App
from governance.extension.feature import Feature
from governance.extension.jobs import Every, Jobs
from governance.gates import (
    comparing,
    phrases,
    reports,
    retention,
    spending,
    standing,
    standing_offers,
    standing_phrases,
    wordings,
)
from governance.gates.kinds import DraftKind, PaymentKind
from governance.gates.services import get_gate_service
from governance.ledger.jobs import Job, Receipt
from governance.memory.records import CLAIMS_JOB

JOBS = Jobs()


@JOBS.add(CLAIMS_JOB, schedule=Every(300))
def recheck_claims(app: App, job: Job) -> Receipt:
    return {"doubted": get_gate_service(app).claims.recheck(at_release=False)}


@JOBS.add(comparing.JOB, queue="model", on="anywhere")
def compare_draft_with_rules(app: App, job: Job) -> Receipt:
    return comparing.compare(app.ledger, app.fleet, app.gateway, job)


FEATURE = Feature(
    "gates",
    jobs=JOBS,
    kinds=[DraftKind, PaymentKind],
    phrases=[*phrases.PHRASES, *standing_phrases.PHRASES],
    digest=[reports.digest_items, standing_phrases.digest_items],
    wordings=wordings.WORDINGS,
    spending=[spending.by_agent],
    doctor=[reports.check_senders],
    retention=[retention.prune, standing.prune, standing_offers.prune],
    on_resume=[phrases.resume_releases],
)
