"""The job table. A Celery task carries only a job's id, so a lost or repeated task changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from governance.ledger import process_identity
from governance.ledger.database import Row, Tx
from governance.ledger.prepared import Prepared
from governance.ledger.schema import job as table
from governance.text.redaction import redact, redact_values

TIME_LIMIT_SECONDS = 1800
LEASE_SECONDS = 60
MAX_ATTEMPTS = 3
# In place of a node
UNPLACED = ""
ANYWHERE = "*"
Receipt = dict[str, Any]
_UNFINISHED = table.c.state.in_(("queued", "running"))
_ANY_DUE = Prepared(
    sa.select(table.c.id)
    .where(table.c.state == "queued", table.c.not_before <= sa.bindparam("now"))
    .limit(1)
)


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    name: str
    agent: str  # empty for a job that concerns the whole fleet
    args: dict[str, Any]
    root_id: int | None
    attended: bool  # somebody waits for it, so retries come sooner
    state: str
    attempts: int
    created_at: float
    not_before: float
    dispatched_at: float | None
    owner: str | None
    receipt: Receipt | None
    error: str | None
    node: str = UNPLACED

    @property
    def finished(self) -> bool:
        return self.state in ("done", "failed")

    @property
    def is_last_attempt(self) -> bool:
        return self.attempts >= MAX_ATTEMPTS


def add(
    tx: Tx,
    name: str,
    agent: str = "",
    args: dict[str, Any] | None = None,
    *,
    key: str | None = None,
    parent: Job | None = None,
    attended: bool = False,
    delay_seconds: float = 0,
) -> int:
    """Queue a job. With a `key` that some job has had, returns that job instead."""
    if key:
        known = tx.value(sa.select(table.c.id).where(table.c.key == key))
        if known:
            return int(known)
    root_id = None
    if parent:
        root_id = parent.root_id or parent.id
        attended = parent.attended
    number = tx.insert(
        table,
        name=name,
        agent=agent,
        args=args or {},
        key=key,
        root_id=root_id,
        attended=attended,
        state="queued",
        attempts=0,
        created_at=tx.now,
        not_before=tx.now + delay_seconds,
    )
    return int(number)


def add_unless_queued(tx: Tx, name: str, agent: str = "") -> int:
    """For jobs that catch up with whatever is there: one in the queue is enough."""
    waiting = (
        sa.select(table.c.id)
        .where(*_waiting(tx, name, agent, UNPLACED))
        .order_by(table.c.id)
    )
    return int(tx.value(waiting) or add(tx, name, agent))


def is_covered(tx: Tx, job: Job, node: str, args: dict[str, Any]) -> bool:
    """Whether a job that waits for this node will do all that this one would."""
    alike = sa.select(table.c.args).where(*_waiting(tx, job.name, job.agent, node))
    return not job.attended and args in tx.values(alike)


def assign(tx: Tx, job_id: int, node: str, args: dict[str, Any]) -> None:
    tx.change(
        table.update()
        .where(table.c.id == job_id)
        .values(node=node, args=args, dispatched_at=None)
    )


def skip(tx: Tx, job: Job, why: str) -> None:
    ended = {"state": "done", "finished_at": tx.now, "receipt": {"skipped": why}}
    tx.change(table.update().where(table.c.id == job.id).values(ended))


def delay_notice_key(job_id: int) -> str:
    """Of the message that goes out if the job has not reported in time."""
    return f"promise:{job_id}"


def claim(tx: Tx, job_id: int) -> Job | None:
    """Take the job, unless it is taken, not due, or its like is running for the same agent."""
    changed = tx.change(
        table.update()
        .where(table.c.id == job_id, *_startable(tx))
        .values(
            state="running",
            attempts=table.c.attempts + 1,
            owner=process_identity.identify(),
            lease_until=tx.now + LEASE_SECONDS,
        )
    )
    if not changed:
        tx.change(table.update().where(table.c.id == job_id).values(dispatched_at=None))
        return None
    return get(tx, job_id)


def renew(tx: Tx, job: Job) -> None:
    _update_own(tx, job, lease_until=tx.now + LEASE_SECONDS)


def finish(tx: Tx, job: Job, receipt: Receipt) -> None:
    _update_own(
        tx,
        job,
        state="done",
        finished_at=tx.now,
        receipt=redact_values(receipt),
        error=None,
    )


def fail(tx: Tx, job: Job, error: str) -> None:
    _update_own(tx, job, state="failed", finished_at=tx.now, error=redact(error))


def requeue(
    tx: Tx, job: Job, delay_seconds: float, why: str, *, counts: bool = True
) -> None:
    attempts = job.attempts
    if not counts:
        attempts -= 1
    _update_own(
        tx,
        job,
        state="queued",
        attempts=attempts,
        not_before=tx.now + delay_seconds,
        dispatched_at=None,
        error=redact(why),
    )


def abandoned(tx: Tx) -> list[Job]:
    """Running jobs whose process is gone. A live process keeps its job after a sleep, lease or not."""
    found = []
    for row in tx.rows(
        table.select().where(table.c.state == "running").order_by(table.c.id)
    ):
        alive = process_identity.is_alive(row["owner"])
        if alive is False or (alive is None and row["lease_until"] < tx.now):
            found.append(_job(row))
    return found


def at_work(tx: Tx) -> list[Job]:
    """Running jobs whose process is alive."""
    dead = {job.id for job in abandoned(tx)}
    return _select(tx, table.c.state == "running", table.c.id.not_in(dead))


def queued_for(tx: Tx, agent: str) -> list[Job]:
    return _select(tx, table.c.state == "queued", table.c.agent == agent)


def is_any_due(tx: Tx) -> bool:
    """Cheap enough to ask five times a second."""
    return bool(_ANY_DUE.rows(tx, now=tx.now))


def startable(tx: Tx) -> list[Job]:
    """What could start now: the oldest due job of each name, agent and node."""
    alike = (table.c.name, table.c.agent, table.c.node)
    oldest = sa.select(sa.func.min(table.c.id)).where(*_startable(tx)).group_by(*alike)
    return _select(tx, table.c.id.in_(tx.values(oldest)))


def placed(tx: Tx) -> list[Job]:
    return _select(tx, table.c.state == "queued", table.c.node != UNPLACED)


def mark_dispatched(tx: Tx, job_ids: Sequence[int]) -> None:
    tx.change(
        table.update().where(table.c.id.in_(job_ids)).values(dispatched_at=tx.now)
    )


def get(tx: Tx, job_id: int) -> Job:
    return _select(tx, table.c.id == job_id)[0]


def families(tx: Tx, root_ids: Sequence[int]) -> list[Job]:
    """These jobs and all that they started."""
    return _select(tx, sa.or_(table.c.id.in_(root_ids), table.c.root_id.in_(root_ids)))


def unfinished(tx: Tx, *names: str) -> list[Job]:
    return _select(tx, _UNFINISHED, table.c.name.in_(names))


def last_finished(tx: Tx, name: str) -> Job | None:
    newest = tx.value(
        sa.select(sa.func.max(table.c.id)).where(table.c.name == name, ~_UNFINISHED)
    )
    if newest is None:
        return None
    return get(tx, newest)


def forget_finished(tx: Tx, names: Sequence[str], before: float) -> None:
    tx.change(
        table.delete().where(
            table.c.name.in_(names), ~_UNFINISHED, table.c.finished_at < before
        )
    )


def _waiting(tx: Tx, name: str, agent: str, node: str) -> list[sa.ColumnElement[bool]]:
    alike = (table.c.name == name, table.c.agent == agent, table.c.node == node)
    return [*alike, table.c.state == "queued", table.c.not_before <= tx.now]


def _startable(tx: Tx) -> list[sa.ColumnElement[bool]]:
    other = table.alias()
    alike = (
        other.c.name == table.c.name,
        other.c.agent == table.c.agent,
        other.c.node == table.c.node,
    )
    busy = sa.exists().where(other.c.state == "running", *alike)
    return [table.c.state == "queued", table.c.not_before <= tx.now, ~busy]


def _update_own(tx: Tx, job: Job, **values: Any) -> None:
    mine = (
        table.c.id == job.id,
        table.c.state == "running",
        table.c.attempts == job.attempts,
        table.c.owner == job.owner,
    )
    tx.change(table.update().where(*mine).values(values))


def _select(tx: Tx, *where: sa.ColumnElement[bool]) -> list[Job]:
    return [
        _job(row) for row in tx.rows(table.select().where(*where).order_by(table.c.id))
    ]


def _job(row: Row) -> Job:
    return Job(**{name: row[name] for name in Job.__slots__})
