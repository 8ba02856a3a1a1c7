"""The summaries of a stream, by day, week and month. A stream is an agent's work, a feed, or the fleet."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import msgspec
import sqlalchemy as sa

from governance.config.fleet import Fleet
from governance.context import wording
from governance.context.extracts import Line
from governance.context.provenance import UNTRUSTED, UNVERIFIED
from governance.ledger.database import Tx
from governance.ledger.schema.context import summary as table

PREFIX = "U"
DAY, WEEK, MONTH = TIERS = ("day", "week", "month")
# What an agent said after reading outside content is a stream of its own, so that no tier mixes the two.
AGENT, OUTSIDE, FEED, FLEET = "agent", "outside", "feed", "fleet:"
KEPT_DAYS = {DAY: 120, WEEK: 400, MONTH: 1100}


@dataclass(frozen=True, slots=True)
class Summary:
    number: int
    stream: str
    tier: str
    first_day: str
    last_day: str
    lines: list[Line]
    inputs: list[str]
    trust: str
    written_by: str | None
    created_at: float

    @property
    def id(self) -> str:
        return f"{PREFIX}{self.number}"

    @property
    def subject(self) -> str:
        kind, _, name = self.stream.partition(":")
        return {AGENT: name, OUTSIDE: f"{name} after reading outside content", FEED: f"feed {name}"}.get(kind, "fleet")

    @property
    def period(self) -> str:
        first = date.fromisoformat(self.first_day)
        if self.tier == MONTH:
            return f"{first + timedelta(3):%B %Y}"
        return f"{'week of' if self.tier == WEEK else f'{first:%a}'} {first.day} {first:%b %Y}"

    def as_json(self) -> dict[str, Any]:
        names = ("id", "stream", "tier", "first_day", "last_day", "trust", "written_by", "inputs")
        lines = [{"text": each.text, "inputs": list(each.inputs)} for each in self.lines]
        return {name: getattr(self, name) for name in names} | {"lines": lines}


def streams_of(fleet: Fleet, agent: str) -> list[str]:
    """Those that it may read. The operator, who has no name, reads all."""
    agents = [agent] if agent else list(fleet.agents)
    feeds = (name for name, feed in fleet.context.feeds.items() if not agent or feed.is_open_to(agent))
    own = [f"{kind}:{name}" for name in agents for kind in (AGENT, OUTSIDE)]
    return [*own, *(f"{FEED}:{name}" for name in feeds), *([] if agent else [FLEET])]


def add(
    tx: Tx, stream: str, tier: str, days: tuple[date, date], lines: list[Line], inputs: list[str], model: str | None
) -> bool:
    """False if that period has one. Trust follows from the stream alone, so no tier can raise it."""
    trust = UNVERIFIED if stream.startswith(f"{AGENT}:") else UNTRUSTED
    period = {"stream": stream, "tier": tier, "first_day": days[0].isoformat(), "last_day": days[1].isoformat()}
    content = {"lines": msgspec.to_builtins(lines), "inputs": inputs, "trust": trust, "written_by": model}
    return tx.insert_new(table, period | content | {"created_at": tx.now})


def through(tx: Tx, stream: str, tier: str | None = None) -> str:
    """The last day that is covered, or an empty text."""
    own = (table.c.stream == stream, *([table.c.tier == tier] if tier else []))
    return str(tx.value(sa.select(sa.func.max(table.c.last_day)).where(*own)) or "")


def after(tx: Tx, stream: str, tier: str, day: str) -> list[Summary]:
    """The oldest first."""
    return _find(tx, table.c.stream == stream, table.c.tier == tier, table.c.first_day > day)[::-1]


def latest(tx: Tx, streams: Collection[str], tier: str | None, limit: int | None) -> list[Summary]:
    return _find(tx, table.c.stream.in_(list(streams)), *([table.c.tier == tier] if tier else []), limit=limit)


def of_day(tx: Tx, day: date) -> list[Summary]:
    return _find(tx, table.c.tier == DAY, table.c.first_day == day.isoformat())


def get(tx: Tx, name: str) -> Summary | None:
    return next(iter(_find(tx, table.c.id == wording.number_in(name, PREFIX))), None)


def forget_old(tx: Tx, today: date) -> None:
    for tier, days in KEPT_DAYS.items():
        tx.change(table.delete().where(table.c.tier == tier, table.c.last_day < (today - timedelta(days)).isoformat()))


def _find(tx: Tx, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Summary]:
    rows = tx.rows(table.select().where(*where).order_by(table.c.last_day.desc(), table.c.id.desc()).limit(limit))
    return [Summary(*{**row, "lines": msgspec.convert(row["lines"], list[Line])}.values()) for row in rows]
