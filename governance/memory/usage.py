"""How much and how lately each memory was used. Time is counted in the days on which its reader was active."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from governance.errors import LedgerUnreachable
from governance.extension.retention import Pruning
from governance.ledger.database import Ledger, Tx
from governance.ledger.prepared import Prepared
from governance.ledger.schema import active_day, memory

log = logging.getLogger(__name__)
DAY = 86_400
TIERS = {"hot": 3, "warm": 7, "cold": 30}
_WRITE_AFTER_SECONDS = 2
_LATEST_DAYS = Prepared(
    sa.select(active_day.c.day)
    .where(
        active_day.c.agent == sa.bindparam("agent"),
        active_day.c.day <= sa.bindparam("today"),
    )
    .order_by(active_day.c.day.desc())
    .limit(TIERS["cold"] + 1)
)


def note_active(tx: Tx, agent: str, moments: Iterable[float]) -> None:
    days = {int(moment // DAY) for moment in moments}
    rows = [{"agent": agent, "day": day} for day in days]
    tx.insert_new(active_day, *rows)


def prune(pruning: Pruning) -> None:
    """Keeps the days that decide a tier, however old they are."""
    later = active_day.alias("later")
    days_since = (
        sa.select(sa.func.count())
        .where(later.c.agent == active_day.c.agent, later.c.day > active_day.c.day)
        .where(later.c.day <= int(pruning.now // DAY))
        .scalar_subquery()
    )
    is_old = active_day.c.day < pruning.records_cutoff // DAY
    pruning.delete(active_day, is_old & (days_since > TIERS["cold"]))


@dataclass(frozen=True, slots=True)
class ActiveDays:
    """An agent's latest active days, newest first."""

    days: list[int]

    @classmethod
    def of(cls, tx: Tx, agent: str) -> "ActiveDays":
        rows = _LATEST_DAYS.rows(tx, agent=agent, today=int(tx.now // DAY))
        return cls([day for (day,) in rows])

    def days_since(self, moment: float) -> int:
        return sum(day > moment // DAY for day in self.days)

    def tier(self, layer: str, used_at: float | None) -> str:
        idle_days = 0
        if layer not in ("rules", "identity"):
            idle_days = self.days_since(used_at or 0)
        for name, days in TIERS.items():
            if idle_days <= days:
                return name
        return "frozen"


class Tally:
    """Gathers uses and writes them together, since a commit takes as long as a recall."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._uses: Counter[str] = Counter()
        self._agents: set[str] = set()

    def note(self, ledger: Ledger, agent: str, memory_ids: Iterable[str]) -> None:
        with self._lock:
            if not self._agents:
                timer = threading.Timer(_WRITE_AFTER_SECONDS, self.write, [ledger])
                timer.daemon = True
                timer.start()
            self._agents.add(agent)
            self._uses.update(memory_ids)

    def write(self, ledger: Ledger) -> None:
        with self._lock:
            uses = self._uses
            agents = self._agents
            self._uses = Counter()
            self._agents = set()
        if not agents:
            return
        try:
            with ledger.write() as tx:
                for agent in agents:
                    note_active(tx, agent, [tx.now])
                for count in set(uses.values()):
                    ids = [
                        memory_id for memory_id, times in uses.items() if times == count
                    ]
                    update = memory.update().where(memory.c.id.in_(ids))
                    tx.change(update.values(uses=memory.c.uses + count, used_at=tx.now))
        except (sa.exc.DBAPIError, LedgerUnreachable) as error:
            log.warning(
                "The latest uses of memories were not counted: %s",
                getattr(error, "orig", error),
            )


_tallies: WeakKeyDictionary[Ledger, Tally] = WeakKeyDictionary()


def tally(ledger: Ledger) -> Tally:
    return _tallies.setdefault(ledger, Tally())
