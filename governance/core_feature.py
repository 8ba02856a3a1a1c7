"""The jobs and phrases that the core has, whichever features are on."""

from functools import partial

from governance import retention
from governance.app import App
from governance.conversation import (
    away,
    common_wordings,
    decision_phrases,
    digest,
    digest_rest,
    help,
    history,
    history_wordings,
    lists,
    model_use,
    spending,
    status,
)
from governance.extension.feature import Feature, Features
from governance.extension.jobs import Daily, Every, JobSpec, daily_if
from governance.history import repair
from governance.ledger import mutes, outbox
from governance.ledger.jobs import Job, Receipt
from governance.review.requests import PHONE

DEADLINES_JOB = "deadlines"


def build(features: Features) -> Feature:
    jobs = [
        JobSpec(DEADLINES_JOB, partial(pass_deadlines, features), schedule=Every(30)),
        JobSpec(
            digest.JOB,
            partial(digest.run, features),
            schedule=lambda fleet: Daily(fleet.schedule.digest),
        ),
        JobSpec(
            retention.JOB,
            partial(retention.run, features),
            queue="model",
            on="each",
            schedule=lambda fleet: daily_if(fleet.retention.enabled, fleet.backup.at),
        ),
    ]
    phrases = [
        *lists.phrases(features),
        *decision_phrases.PHRASES,
        *status.phrases(features),
        *history.phrases(features),
        *spending.phrases(features),
        *digest_rest.PHRASES,
        *away.phrases(features),
        *model_use.phrases(features),
        *help.phrases(features),
    ]
    return Feature(
        "general",
        jobs=jobs,
        phrases=phrases,
        wordings=[*common_wordings.WORDINGS, *history_wordings.WORDINGS],
    )


def pass_deadlines(features: Features, app: App, job: Job) -> Receipt:
    repair.report(app.home, app.ledger)
    kinds = features.kinds(app)
    with app.ledger.write() as tx:
        due = sum(kind.expire(tx) for kind in kinds)
        if mutes.is_due_back(tx):
            outbox.add(tx, away.end(tx, kinds, PHONE), can_wait=True)
    return {"due": due}
