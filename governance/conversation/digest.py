"""The one message of the morning, and the reminder when things have waited. Features supply its items."""

from collections.abc import Sequence

from governance.app import App
from governance.config.local_time import quiet_until, short_date
from governance.conversation import digest_rest, events, newcomers
from governance.conversation.digest_layout import Card, Layout
from governance.conversation.newcomers import Newcomers
from governance.errors import NotYet
from governance.extension.feature import Features
from governance.extension.reports import DigestItem
from governance.ledger import alerts, incidents, jobs, key_values, mutes, outbox
from governance.ledger.database import Tx
from governance.ledger.jobs import Job, Receipt
from governance.ledger.outbox import Buttons
from governance.review import listings
from governance.review.proposals import Proposal
from governance.review.requests import PAGE_SIZE
from governance.text.marks import Mark
from governance.text.normalise import clip

JOB = "digest"
REMIND_AFTER_SECONDS = 47 * 3600  # every second morning
_LONGEST_DELAY_SECONDS = 3600
# What the last digest covered. "lessons" is the highest number that the leading kind had reached.
_NOTHING_SENT_YET = {"at": 0, "lessons": 0, "unclaimed": [], "offered": []}


def run(features: Features, app: App, job: Job) -> Receipt:
    found = newcomers.find(app)
    with app.ledger.write() as tx:
        return Digest(features, app, tx).send(job, found)


class Digest:
    def __init__(self, features: Features, app: App, tx: Tx) -> None:
        self._features = features
        self._app = app
        self._tx = tx
        self._lead = features.kinds(app).lead()

    def send(self, job: Job, found: Newcomers) -> Receipt:
        tx = self._tx
        if not job.attended:
            if mutes.away_since(tx):
                return {"outcome": "away"}
            self._wait_for_a_good_moment(job)
        # yesterday's never left, so this one must say all that it would have
        if outbox.withdraw(tx, JOB):
            key_values.put(tx, "digest", key_values.get(tx, "digest_before", {}))
        last = _NOTHING_SENT_YET | key_values.get(tx, "digest", {})

        ranked = self._lead.pending(tx) if self._lead else []
        new_count = sum(proposal.number > last["lessons"] for proposal in ranked)
        items = self._items(
            last["at"], found.digest_items(tx, last["offered"], last["unclaimed"])
        )

        has_news = new_count or any(
            item.text and item.weight != "footnote" for item in items
        )
        is_reminder_due = ranked and (
            job.attended or tx.now - last["at"] >= REMIND_AFTER_SECONDS
        )
        if not has_news and not is_reminder_due:
            return {"outcome": "nothing_to_say"}

        layout = self._layout(ranked, new_count, items)
        message = layout.fit()
        digest_rest.save(tx, layout.listing_id, layout.rest())
        outbox.add(tx, message, key=JOB)
        newest = max((proposal.number for proposal in ranked), default=last["lessons"])
        key_values.put(tx, "digest_before", last)
        key_values.put(
            tx,
            "digest",
            {
                "at": tx.now,
                "lessons": newest,
                "unclaimed": found.unclaimed,
                "offered": sorted({*last["offered"], *found.identities}),
            },
        )
        outcome = "sent" if has_news else "reminded"
        report = message.text
        if any(item.text for item in layout.rest()):
            report += f"\n\n{digest_rest.as_message(layout.rest()).text}"
        return {"outcome": outcome, "report": report}

    def _wait_for_a_good_moment(self, job: Job) -> None:
        now = self._tx.now
        if until := quiet_until(self._app.fleet.schedule, now):
            raise NotYet("quiet hours", until - now)
        # After a night asleep the reflection and the digest fall due together.
        awaited = [
            spec.name for spec in self._features.jobs().values() if spec.delays_digest
        ]
        if (
            jobs.unfinished(self._tx, *awaited)
            and now - job.created_at < _LONGEST_DELAY_SECONDS
        ):
            raise NotYet("the reflection is still running", 15)

    def _items(self, since: float, offers: Sequence[DigestItem]) -> list[DigestItem]:
        items = [
            *_untold_incidents(self._tx, since),
            *offers,
        ]
        for feature in self._features:
            for source in feature.digest:
                items.extend(source(self._app, self._tx, since))
        kinds = self._features.kinds(self._app)
        items.extend(events.digest_items(self._app, kinds, self._tx, since))
        items = [item for item in items if item.text or item.buttons]
        return sorted(items, key=_rank)

    def _layout(
        self, ranked: list[Proposal], new_count: int, items: list[DigestItem]
    ) -> Layout:
        listing_id = listings.begin(self._tx)
        noun = self._lead.name if self._lead else ""
        return Layout(
            heading=self._heading(ranked, new_count),
            items=items,
            cards=[self._card(proposal) for proposal in ranked[:PAGE_SIZE]],
            waiting=len(ranked),
            noun=noun,
            listing_id=listing_id,
            rest_phrase=digest_rest.phrase_for(listing_id),
        )

    def _card(self, proposal: Proposal) -> Card:
        assert self._lead is not None
        text = self._lead.digest_text(self._tx, proposal).replace("\n\n", "\n")
        heading = Mark("heading", text.partition("\n")[0], "\n\n")
        marks = self._lead.card(self._tx, proposal).marks
        return Card(proposal, text, (heading, *marks))

    def _heading(self, ranked: list[Proposal], new_count: int) -> str:
        if self._lead is None:
            return "daily digest"
        if not ranked:
            return f"no {self._lead.name}s wait"
        waiting = f"{self._lead.counted(len(ranked))} waiting"
        if new_count == len(ranked):
            return waiting
        if new_count:
            return f"{waiting}, {new_count} new"
        oldest = min(proposal.created_at for proposal in ranked)
        return f"reminder: {waiting} since {short_date(self._app.fleet.schedule, oldest, self._tx.now)}"


def _rank(item: DigestItem) -> tuple[bool, int, bool]:
    return item.weight == "footnote", item.order, item.weight == "minor"


def _untold_incidents(tx: Tx, since: float) -> list[DigestItem]:
    """Those that have had no message of their own."""
    items = []
    for incident in incidents.open_incidents(tx):
        if incident.is_told or incident.urgent or incident.opened_at <= since:
            continue
        if mutes.until(tx, incident.agent, incident.symptom):
            continue
        if incidents.dismissed_by(tx, incident):
            continue
        text = f"⚠️ {clip(incidents.headline(incident.agent, incident.detail), 300)}"
        buttons: Buttons = ()
        if row := alerts.actions(incident.number, incident.about, f" {incident.agent}"):
            buttons = (row,)
        items.append(DigestItem(text, order=10, buttons=buttons, weight="minor"))
    return items
