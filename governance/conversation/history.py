"""The answer to "history": what was sent, paid and decided, by day and agent, newest first."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

from governance.app import App
from governance.config.local_time import day_and_month, day_of, iso, local
from governance.conversation import agent_phrases, events, spending
from governance.conversation.agent_phrases import THEN_AGENT, present_or_removed_agent
from governance.conversation.events import Event
from governance.extension.feature import Features
from governance.extension.phrases import END, SHOW, Phrase
from governance.ledger.database import Tx
from governance.ledger.decision_search import Search
from governance.ledger.outbox import Message, in_rows
from governance.review.requests import Request
from governance.text import screen

MAX_LINES = 30
DAYS_AT_THE_TERMINAL = 31
_AGENTS_WITH_TOTALS = 3
_LINES_OF_AN_EVENT = 3
_LINES_OF_A_TOTAL = 4


def phrases(features: Features) -> list[Phrase]:
    return [
        Phrase(
            "history",
            rf"{SHOW}history{THEN_AGENT}(?: #(?P<listing>\d{{1,9}}))?{END}",
            partial(show_history, features),
            help="history, history scout: what was sent, paid and decided",
            hint="history",
            menu=("history", "What was sent, paid and decided"),
        )
    ]


def show_history(features: Features, app: App, request: Request) -> None:
    history = _History(features, app, request)
    if request.operator.at_terminal:
        request.send(history.in_full())
    else:
        request.send(history.page())


def as_json(features: Features, app: App, tx: Tx, name: str) -> dict[str, Any]:
    agent = present_or_removed_agent(app, tx, name)
    listed = []
    for event in _recent(features, app, tx, agent):
        listed.append(
            {
                "time": iso(event.at),
                "day": day_of(app.fleet.schedule, event.at),
                "agent": event.agent,
                "id": event.id or None,
                "action": event.action,
                "what": event.what,
                "about": event.about,
                "by": event.by,
            }
        )
    paid = spending.this_month(features, app, tx, agent)
    return {"events": listed, "paid_this_month": list(map(spending.as_json, paid))}


def _recent(features: Features, app: App, tx: Tx, agent: str) -> list[Event]:
    since = tx.now - DAYS_AT_THE_TERMINAL * 86_400
    entries = Search(app.fleet.agents, agent, since).find(tx)
    return events.from_entries(features.kinds(app), tx, entries)


class _History:
    def __init__(self, features: Features, app: App, request: Request) -> None:
        self._features = features
        self._app = app
        self._request = request
        self._tx = request.tx
        self._agent = present_or_removed_agent(app, self._tx, request.intent.text)
        self._before_id = request.intent.listing_id
        self._search = Search(app.fleet.agents, self._agent, before_id=self._before_id)
        self._total = self._search.count(self._tx)
        self._paid = []
        if not self._before_id:
            self._paid = spending.this_month(features, app, self._tx, self._agent)

    def in_full(self) -> Message:
        shown = _recent(self._features, self._app, self._tx, self._agent)
        lines = self._top([spending.line(paid) for paid in self._paid])
        lines += self._by_day(shown)
        if older := self._total - len(shown):
            lines.append(f"{older:,} older: `countersign log`.")
        return Message("\n".join(lines))

    def page(self) -> Message:
        entries = self._search.find(self._tx, limit=MAX_LINES)
        found = events.from_entries(self._features.kinds(self._app), self._tx, entries)
        count = min(1, len(found))
        while count < len(found) and self._fits(found[: count + 1]):
            count += 1
        shown = found[:count]

        buttons = []
        if count < self._total:
            words = f"history {self._agent}".strip()
            phrase = f"{words} #{shown[-1].number}"
            buttons.append(agent_phrases.button(self._request, "Older", phrase))
        if self._paid and self._totals() != list(map(spending.line, self._paid)):
            buttons.append(("Paid this month", "paid"))
        return Message(self._page_text(shown), in_rows(buttons))

    def _fits(self, shown: Sequence[Event]) -> bool:
        return screen.height(Message(self._page_text(shown)).text) <= MAX_LINES

    def _page_text(self, shown: Sequence[Event]) -> str:
        lines = [*self._top(self._totals()), *self._by_day(shown)]
        if older := self._total - len(shown):
            lines.append(f"And {older:,} older.")
        return "\n".join(lines)

    def _totals(self) -> list[str]:
        lines = []
        for paid in self._paid[:_AGENTS_WITH_TOTALS]:
            lines.append(screen.shortened(spending.line(paid), _LINES_OF_A_TOTAL))
        if others := len(self._paid) - len(lines):
            lines.append(f"And {others:,} more: {self._request.phrase('paid')}.")
        return lines

    def _top(self, totals: list[str]) -> list[str]:
        lines = ["Countersign · history"]
        if self._agent:
            lines = [f"Countersign · history of {self._agent}"]
        month = spending.month_name(self._app, self._tx)
        if totals:
            lines += [f"Paid in {month}:", *totals]
        elif not self._before_id:
            lines.append(f"Nothing was paid in {month}.")
        if not self._total:
            lines.append("Nothing has been sent or decided.")
        return lines

    def _by_day(self, shown: Sequence[Event]) -> list[str]:
        lines = []
        for day, of_the_day in groupby(shown, self._day):
            by_agent: dict[str, list[Event]] = {}
            for event in of_the_day:
                by_agent.setdefault(event.agent, []).append(event)
            lines.append("")
            for agent, own in by_agent.items():
                lines.append(f"{day}, {agent}:")
                lines += map(self._line, own)
        return lines

    def _day(self, event: Event) -> str:
        schedule = self._app.fleet.schedule
        if day_of(schedule, event.at) == day_of(schedule, self._tx.now):
            return "Today"
        then = local(schedule, event.at)
        day = f"{then:%a} {day_and_month(schedule, event.at)}"
        if then.year != local(schedule, self._tx.now).year:
            day += f" {then.year}"
        return day

    def _line(self, event: Event) -> str:
        clock = f"{local(self._app.fleet.schedule, event.at):%H:%M}"
        line = f"{clock} {event.headline} ({event.by})"
        if event.about:
            line += f": {event.about}"
        if self._request.operator.at_terminal:
            return line
        return screen.shortened(line, _LINES_OF_AN_EVENT)
