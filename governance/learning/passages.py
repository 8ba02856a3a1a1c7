"""The reflector's queue: short, redacted excerpts, erased as soon as they have been reflected on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
import sqlalchemy as sa

from governance.ledger.database import Tx
from governance.ledger.schema import passage as table
from governance.runtimes.turns import Doubt

Role = Literal["operator", "agent", "call", "failure", "refusal", "result", "stranger"]
Kind = Literal["operator", "failure", "stranger", "edit"]
GAP = "[…]"
_ENTRY_OVERHEAD = 40
_MAX_PER_PASS = 2000
_SET_APART_AFTER_FAILURES = 2


class Entry(msgspec.Struct, omit_defaults=True):
    """One turn of a passage."""

    role: Role
    text: str
    key: str = ""
    at: float | None = None
    typed: str | None = None  # the operator's own part, where some of the text was pasted
    doubt: Doubt = ""
    tool: str = ""
    fetched: bool = False  # the tool brings in outside content

    @property
    def own_words(self) -> str:
        return self.text if self.typed is None else self.typed


@dataclass(frozen=True, slots=True)
class Passage:
    key: str
    session_id: str
    kind: Kind
    score: int
    at: float
    entries: list[Entry]

    @property
    def size(self) -> int:
        return sum(len(entry.text) + _ENTRY_OVERHEAD for entry in self.entries)


def enqueue(tx: Tx, agent: str, passages: Sequence[Passage]) -> None:
    """A passage that was queued before, whatever became of it, is not queued again."""
    rows = (
        {
            "agent": agent,
            "key": each.key,
            "session_id": each.session_id,
            "kind": each.kind,
            "score": each.score,
            "at": each.at,
            "entries": each.entries,
            "size": each.size,
            "state": "queued",
            "failures": 0,
        }
        for each in passages
    )
    tx.insert_new(table, *rows)


def choose(tx: Tx, agent: str, since: float, budget_chars: int) -> list[Passage]:
    """The passages that matter most and fit, in the order in which they happened."""
    columns = (table.c.id, table.c.size, table.c.failures)
    ranked = sa.select(*columns).where(*_queued(agent), table.c.at >= since).order_by(table.c.score.desc())
    # Passages that a model keeps refusing go last, in ever smaller batches, so they hold up no others.
    sound = table.c.failures < _SET_APART_AFTER_FAILURES
    rows = tx.rows(ranked.where(sound).order_by(table.c.at.desc(), table.c.id).limit(_MAX_PER_PASS))
    if not rows:
        rows = tx.rows(ranked.order_by(None).order_by(table.c.failures, table.c.id).limit(_MAX_PER_PASS))
        rows = rows[: max(1, len(rows) >> (rows[0]["failures"] - 1))] if rows else rows
    chosen: list[int] = []
    for row in rows:
        if row["size"] <= budget_chars or not chosen:
            chosen.append(row["id"])
            budget_chars -= row["size"]
    return [
        Passage(
            row["key"], row["session_id"], row["kind"], row["score"], row["at"],
            msgspec.convert(row["entries"], list[Entry]),
        )
        for row in tx.rows(table.select().where(table.c.id.in_(chosen)).order_by(table.c.at, table.c.id))
    ]  # fmt: skip


def backlog(tx: Tx, agent: str, since: float = 0) -> tuple[int, int]:
    """How many passages wait, and their size in characters."""
    totals = sa.select(sa.func.count().label("count"), sa.func.sum(table.c.size).label("size"))
    row = tx.rows(totals.where(*_queued(agent), table.c.at >= since, table.c.kind != "stranger"))[0]
    return row["count"], int(row["size"] or 0)


def close(tx: Tx, agent: str, keys: Collection[str], state: Literal["reflected", "skimmed"]) -> None:
    """Erase their text. `skimmed` ones have not been seen by a model, and `reopen` can bring them back."""
    tx.change(table.update().where(*_queued(agent), table.c.key.in_(keys)).values(state=state, entries=None))


def drop_strangers(tx: Tx, agent: str) -> None:
    tx.change(table.update().where(*_queued(agent), table.c.kind == "stranger").values(state="reflected", entries=None))


def decline(tx: Tx, agent: str) -> None:
    tx.change(table.update().where(*_queued(agent)).values(state="declined", entries=None))


def closed_sessions(tx: Tx, agent: str, states: Collection[str], since: float) -> list[str]:
    return tx.values(sa.select(table.c.session_id).distinct().where(*_closed(agent, states, since)))


def reopen(tx: Tx, agent: str, states: Collection[str], since: float, found: Sequence[Passage]) -> None:
    wanted = set(tx.values(sa.select(table.c.key).where(*_closed(agent, states, since))))
    tx.change(table.delete().where(*_closed(agent, states, since)))
    enqueue(tx, agent, [each for each in found if each.key in wanted])


def note_failure(tx: Tx, agent: str, keys: Collection[str]) -> None:
    tx.change(table.update().where(*_queued(agent), table.c.key.in_(keys)).values(failures=table.c.failures + 1))


def _queued(agent: str) -> tuple[sa.ColumnElement[bool], ...]:
    return table.c.agent == agent, table.c.state == "queued"


def _closed(agent: str, states: Collection[str], since: float) -> tuple[sa.ColumnElement[bool], ...]:
    return table.c.agent == agent, table.c.state.in_(states), table.c.at >= since
