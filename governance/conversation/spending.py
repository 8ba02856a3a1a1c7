"""What each agent has paid this month."""

from functools import partial
from typing import Any

from governance.app import App
from governance.config.local_time import local, month_start
from governance.conversation.agent_phrases import present_or_removed_agent
from governance.extension.feature import Features
from governance.extension.phrases import END, FOR_AGENT, SHOW, Phrase
from governance.extension.reports import Spending
from governance.ledger.database import Tx
from governance.review.requests import Request
from governance.text.normalise import plural


def phrases(features: Features) -> list[Phrase]:
    return [
        Phrase(
            "paid",
            rf"{SHOW}paid(?: this month)?{FOR_AGENT}{END}",
            partial(show_paid, features),
            help="paid: what each agent has paid this month",
        )
    ]


def show_paid(features: Features, app: App, request: Request) -> None:
    agent = present_or_removed_agent(app, request.tx, request.intent.text)
    found = this_month(features, app, request.tx, agent)
    month = month_name(app, request.tx)
    if not found:
        request.reply(f"Nothing was paid in {month}.")
        return
    request.reply("\n".join([f"Countersign · paid in {month}", *map(line, found)]))


def this_month(features: Features, app: App, tx: Tx, agent: str = "") -> list[Spending]:
    since = month_start(app.fleet.schedule, tx.now)
    found = []
    for feature in features:
        for source in feature.spending:
            found += [
                spending
                for spending in source(tx, since)
                if not agent or spending.agent == agent
            ]
    return sorted(found, key=lambda spending: (-spending.payments, spending.agent))


def month_name(app: App, tx: Tx) -> str:
    return f"{local(app.fleet.schedule, tx.now):%B}"


def line(spending: Spending) -> str:
    return f"{spending.agent}: {amounts(spending)}"


def amounts(spending: Spending) -> str:
    """Only what is known to have gone out counts as paid. The rest is named beside it."""
    parts = [_sums(spending.paid, spending.paid_unread) or "nothing for certain"]
    if uncertain := _sums(spending.uncertain, spending.uncertain_unread):
        parts.append(f"outcome unknown: {uncertain}")
    if spending.failed:
        parts.append(f"{spending.failed:,} reported as failed")
    return "; ".join(parts)


def as_json(spending: Spending) -> dict[str, Any]:
    return {
        "agent": spending.agent,
        "paid": {code: f"{total:f}" for code, total in spending.paid.items()},
        "paid_unread": spending.paid_unread,
        "uncertain": {code: f"{total:f}" for code, total in spending.uncertain.items()},
        "uncertain_unread": spending.uncertain_unread,
        "failed": spending.failed,
    }


def _sums(totals: dict[str, Any], unread: int) -> str:
    parts = []
    for currency, total in sorted(totals.items()):
        parts.append(f"{total:f} {currency or 'in an unnamed currency'}")
    if unread:
        parts.append(f"{plural(unread, 'payment')} of unknown amount")
    return ", ".join(parts)
