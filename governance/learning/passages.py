"""The reflector's queue: short, redacted excerpts, erased as soon as they have been reflected on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
import sqlalchemy as sa

from governance.hosts.turns import Doubt
from governance.ledger import key_values
from governance.ledger.database import Row, Tx
from governance.ledger.schema import passage as table

Role = Literal["operator", "agent", "call", "failure", "refusal", "result", "stranger"]
# the last is never queued: see pages.py
Kind = Literal["operator", "failure", "stranger", "edit", "remark"]
GAP = "[…]"
FIXED = "+fix"  # ends the key of a failure's passage once it has the fix too
SCORE_AT_A_GATE = 200  # above anything that was only overheard in a transcript
_ENTRY_OVERHEAD = 40
_MAX_AT_ONCE = 2000
_SET_APART_AFTER_FAILURES = 2
_IS_SOUND = table.c.failures < _SET_APART_AFTER_FAILURES


class Entry(msgspec.Struct, omit_defaults=True):
    """One turn of a passage."""

    role: Role
    text: str
    key: str = ""
    at: float | None = None
    # the operator's own part, where some of the text was pasted
    typed: str | None = None
    doubt: Doubt = ""
    tool: str = ""
    fetched: bool = False  # the tool brings in outside content
    # of all that the agent did, this is what the operator seems to speak of
    is_at_issue: bool = False
    history_key: str = ""  # see occasions.history_key

    @property
    def own_words(self) -> str:
        if self.typed is None:
            return self.text
        return self.typed


@dataclass(frozen=True, slots=True)
class Passage:
    key: str
    session_id: str
    kind: Kind
    score: int
    at: float
    entries: list[Entry]
    said_to: str = ""  # the agent, once it is stored

    @property
    def is_from_a_gate(self) -> bool:
        return self.score >= SCORE_AT_A_GATE

    @property
    def size(self) -> int:
        return sum(len(entry.text) + _ENTRY_OVERHEAD for entry in self.entries)


def enqueue(tx: Tx, agent: str, passages: Sequence[Passage]) -> None:
    """A passage that was queued before, whatever became of it, is not queued again."""
    if not passages:
        return
    forgotten_at = key_values.get(tx, f"forgotten_sessions:{agent}", {})
    rows = (
        {
            "agent": agent,
            "key": passage.key,
            "session_id": passage.session_id,
            "kind": passage.kind,
            "score": passage.score,
            "at": passage.at,
            "entries": passage.entries,
            "size": passage.size,
            "state": "queued",
            "failures": 0,
        }
        for passage in passages
        if passage.at > forgotten_at.get(passage.session_id, 0)
    )
    tx.insert_new(table, *rows)


def queued(tx: Tx, agent: str, since: float) -> list[Passage]:
    """The queued passages that matter most, oldest first."""
    waiting = table.select().where(*_queued(agent), table.c.at >= since)
    waiting = waiting.limit(_MAX_AT_ONCE)
    failures_last = table.c.kind == "failure"
    ranked = waiting.order_by(
        failures_last, table.c.score.desc(), table.c.at.desc(), table.c.id
    )
    rows = tx.rows(ranked.where(_IS_SOUND))
    if not rows:
        # Passages that a model keeps refusing go last, in ever smaller batches, so they hold up no others.
        rows = tx.rows(waiting.order_by(table.c.failures, table.c.id))
        if rows:
            halvings = rows[0]["failures"] - 1
            batch_size = max(1, len(rows) >> halvings)
            rows = rows[:batch_size]
    oldest_first = sorted(rows, key=lambda row: (row["at"], row["id"]))
    return [_passage(row) for row in oldest_first]


def has_more(tx: Tx, agent: str, since: float) -> bool:
    return tx.count(table, *_queued(agent), table.c.at >= since, _IS_SOUND) > 0


def unread_by_a_model(tx: Tx, agent: str, since: float) -> int:
    """How many of the operator's messages no model has seen."""
    unread = table.c.state.in_(("queued", "skimmed", "declined"))
    by_operator = table.c.kind == "operator"
    return tx.count(
        table, table.c.agent == agent, unread, by_operator, table.c.at > since
    )


def last_said_at(tx: Tx, agent: str) -> float:
    """When the operator last said something to the agent that could teach. 0 if they never did."""
    own = (table.c.agent == agent, table.c.kind == "operator")
    return float(tx.value(sa.select(sa.func.max(table.c.at)).where(*own)) or 0)


def backlog(tx: Tx, agent: str, since: float = 0) -> tuple[int, int]:
    """How many passages wait, and their size in characters."""
    count = sa.func.count().label("count")
    size = sa.func.sum(table.c.size).label("size")
    waiting = (*_queued(agent), table.c.at >= since, table.c.kind != "stranger")
    row = tx.rows(sa.select(count, size).where(*waiting))[0]
    return row["count"], int(row["size"] or 0)


def close(
    tx: Tx,
    agent: str,
    keys: Collection[str],
    state: Literal["reflected", "skimmed", "skipped"],
) -> None:
    """Erase their text. `skimmed` ones have not been seen by a model, and `reopen` can bring them back."""
    update = table.update().where(*_queued(agent), table.c.key.in_(keys))
    tx.change(update.values(state=state, entries=None))


def drop_strangers(tx: Tx, agent: str) -> None:
    update = table.update().where(*_queued(agent), table.c.kind == "stranger")
    tx.change(update.values(state="reflected", entries=None))


def decline(tx: Tx, agent: str) -> None:
    tx.change(
        table.update().where(*_queued(agent)).values(state="declined", entries=None)
    )


def forget(tx: Tx, agent: str, session_id: str) -> None:
    """Erases a session's passages for good. Its turns up to now are never queued, even if not yet read."""
    own = (table.c.agent == agent, table.c.session_id == session_id)
    tx.change(table.update().where(*own).values(state="forgotten", entries=None))
    key = f"forgotten_sessions:{agent}"
    key_values.put(tx, key, {**key_values.get(tx, key, {}), session_id: tx.now})


def closed_sessions(
    tx: Tx, agent: str, states: Collection[str], since: float
) -> list[str]:
    query = sa.select(table.c.session_id).distinct()
    return tx.values(query.where(*_closed(agent, states, since)))


def reopen(
    tx: Tx, agent: str, states: Collection[str], since: float, found: Sequence[Passage]
) -> None:
    keys = sa.select(table.c.key).where(*_closed(agent, states, since))
    wanted = set(tx.values(keys))
    tx.change(table.delete().where(*_closed(agent, states, since)))
    enqueue(tx, agent, [passage for passage in found if passage.key in wanted])


def note_failure(tx: Tx, agent: str, keys: Collection[str]) -> None:
    update = table.update().where(*_queued(agent), table.c.key.in_(keys))
    tx.change(update.values(failures=table.c.failures + 1))


def _passage(row: Row) -> Passage:
    entries = msgspec.convert(row["entries"], list[Entry])
    return Passage(
        key=row["key"],
        session_id=row["session_id"],
        kind=row["kind"],
        score=row["score"],
        at=row["at"],
        entries=entries,
        said_to=row["agent"],
    )


def _queued(agent: str) -> tuple[sa.ColumnElement[bool], ...]:
    return table.c.agent == agent, table.c.state == "queued"


def _closed(
    agent: str, states: Collection[str], since: float
) -> tuple[sa.ColumnElement[bool], ...]:
    return table.c.agent == agent, table.c.state.in_(states), table.c.at >= since
