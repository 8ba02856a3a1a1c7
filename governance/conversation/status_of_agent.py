"""The lines of "status scout", and the same as JSON."""

from typing import Any

from governance.app import App
from governance.conversation import spending
from governance.extension.feature import Features
from governance.extension.reports import StatusLine
from governance.ledger import incidents
from governance.ledger.database import Tx
from governance.review import proposals
from governance.review.requests import Operator
from governance.text.normalise import clip

_IDS_LISTED_CHARS = 60


def lines(
    features: Features, app: App, tx: Tx, operator: Operator, agent: str
) -> list[StatusLine]:
    found = _waiting(features, app, tx, agent)
    paid = spending.this_month(features, app, tx, agent)
    amounts = "; ".join(map(spending.amounts, paid)) or "nothing"
    month = spending.month_name(app, tx)
    found.append(StatusLine(f"Paid in {month}: {amounts}.", order=25))
    for feature in features:
        for source in feature.agent_status:
            found.extend(source(app, tx, operator, agent))
    return found


def as_json(features: Features, app: App, tx: Tx, agent: str) -> dict[str, Any]:
    own = [opened for opened in incidents.open_incidents(tx) if opened.agent == agent]
    paid = spending.this_month(features, app, tx, agent)
    waiting = proposals.find(tx, "pending", agents=[agent])
    return {
        "agent": agent,
        "waiting": [proposal.id for proposal in waiting],
        "open_incidents": [incident.id for incident in own],
        "paid_this_month": list(map(spending.as_json, paid)),
    }


def _waiting(features: Features, app: App, tx: Tx, agent: str) -> list[StatusLine]:
    counted = []
    ids = []
    for kind in sorted(features.kinds(app), key=lambda kind: not kind.is_urgent):
        if waiting := proposals.find(tx, "pending", kind=kind.name, agents=[agent]):
            counted.append(kind.counted(len(waiting)))
            ids += [proposal.id for proposal in waiting]
    if not ids:
        return [StatusLine("Nothing waits for you.", order=20)]
    listed = clip(", ".join(ids), _IDS_LISTED_CHARS)
    text = f"Waiting for you: {', '.join(counted)} ({listed})."
    return [StatusLine(text, 20, button=("Show pending", f"pending for {agent}"))]
