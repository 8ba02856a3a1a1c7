"""The memory table. Each change here keeps the keyword index true in the same transaction."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from governance.errors import CountersignError
from governance.ledger import audit, jobs, key_values
from governance.ledger.database import Tx
from governance.ledger.prepared import Prepared
from governance.ledger.schema import memory as table
from governance.ledger.schema import memory_vector
from governance.memory import keywords, terms

INDEX_JOB = "index"
# looks again at the held drafts and payments that rest on a memory
CLAIMS_JOB = "claims"
KIND = "memory"
PREFIX = "M"  # a proposed memory keeps its id once it is approved
KINDS = (
    "lesson",
    "principle",
    "decision",
    "preference",
    "warning",
    "fact",
    "open thread",
    "summary",
)
LAYERS = ("identity", "rules", "infrastructure", "projects", "archive", "scratch")
TRUSTS = ("untrusted", "unverified", "verified")  # rising
TURNS_A_SOURCE = 1 << 24  # the range of places that one conversation has
PASSED = "passed"
REVIEW_AFTER_SECONDS = 180 * 86_400
LIVE = table.c.state == "live"
Condition = sa.ColumnElement[bool]


@dataclass(frozen=True, slots=True)
class Memory:
    id: str
    kind: str
    layer: str
    scope: str  # agent:NAME, group:NAME or fleet
    text: str
    trust: str
    provenance: dict[str, str]
    observed_at: float
    review_at: float | None
    state: str = "live"  # or retired, or quarantined
    access: str = "open"  # or restricted
    tags: list[str] = field(default_factory=list)
    expires_at: float | None = None
    ref: str | None = None  # the importer's own id
    place: int | None = None  # consecutive for the records of one conversation
    domain: str | None = None
    key: str | None = None
    # more words to find it by: a heading, or the note that a source's reading replaced
    topic: str = ""
    checked_at: float | None = None  # when its primary source last said so
    problem: str = ""  # why its source could not be read, the last time
    vetting: str = ""  # the consolidator's audit: PASSED, or why not
    digest: str = ""  # equal for a repeat of the request or the import that made it
    added_at: float | None = None
    uses: int = 0
    used_at: float | None = None
    removed_at: float | None = None
    reason: str = ""  # for its removal
    replaced_by: str | None = None
    number: int | None = None
    terms: str = ""

    @property
    def wording(self) -> str:
        """What is embedded."""
        if self.topic:
            return f"{self.topic}: {self.text}"
        return self.text

    @property
    def heading(self) -> str:
        """The heading of an imported line, which may mean little without it. A source's reading has none."""
        if self.checked_at is None:
            return self.topic
        return ""

    @property
    def titled(self) -> str:
        if self.heading:
            return self.wording
        return self.text

    @property
    def is_in_rule_file(self) -> bool:
        """The rulebook adds and retires these, as their lessons are decided."""
        return self.id.startswith("L")

    @property
    def is_fixed(self) -> bool:
        """No job may remove it."""
        return self.is_in_rule_file or self.layer == "identity"

    def has_expired(self, now: float) -> bool:
        return bool(self.expires_at and self.expires_at <= now)


def new_ids(tx: Tx, count: int = 1) -> list[str]:
    return [f"{PREFIX}{number}" for number in _take_numbers(tx, KIND, count)]


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def add(tx: Tx, *memories: Memory) -> None:
    """A memory whose id is taken replaces the earlier row."""
    if any(
        memory.layer == "identity" and "operator" not in memory.provenance
        for memory in memories
    ):
        raise CountersignError("Only the operator writes the identity layer.")
    for earlier in find(tx, table.c.id.in_([memory.id for memory in memories])):
        _unindex(tx, earlier)
    _store(tx, memories)
    queue_indexing(tx)


def retire(
    tx: Tx,
    memory_id: str,
    reason: str = "taken out",
    actor: str = audit.SYSTEM,
    *,
    replaced_by: str | None = None,
    state: str = "retired",
) -> bool:
    found = get(tx, memory_id)
    if found is None or found.state != "live":
        return False
    _unindex(tx, found)
    update(
        tx,
        memory_id,
        state=state,
        removed_at=tx.now,
        reason=reason,
        replaced_by=replaced_by,
    )
    audit.record(
        tx, f"memory.{state}", memory_id, actor, reason=reason, replaced_by=replaced_by
    )
    queue_indexing(tx)
    if found.domain:
        jobs.add_unless_queued(tx, CLAIMS_JOB)
    return True


def restore(tx: Tx, removed: Memory, actor: str, **changes: Any) -> None:
    add(
        tx,
        replace(
            removed,
            state="live",
            removed_at=None,
            reason="",
            replaced_by=None,
            used_at=tx.now,
            **changes,
        ),
    )
    audit.record(tx, "memory.restored", removed.id, actor)


def erase(tx: Tx, *where: Condition) -> int:
    """Deletes the rows for good, and returns how many."""
    for memory in find(tx, LIVE, *where):
        _unindex(tx, memory)
        queue_indexing(tx)
    return tx.change(table.delete().where(*where))


def update(tx: Tx, memory_id: str, **values: Any) -> None:
    """Only for fields that are not indexed."""
    tx.change(table.update().where(table.c.id == memory_id).values(values))


def retag(tx: Tx, memory_id: str, tags: list[str]) -> None:
    for memory in find(tx, LIVE, table.c.id == memory_id):
        keywords.remove(tx, memory.scope, [(memory.number or 0, memory.terms)])
        _store(tx, [replace(memory, tags=tags)])


def queue_indexing(tx: Tx) -> None:
    jobs.add_unless_queued(tx, INDEX_JOB)


def get(tx: Tx, memory_id: str) -> Memory | None:
    return next(iter(find(tx, table.c.id == memory_id)), None)


def find(
    tx: Tx, *where: Condition, limit: int | None = None, newest_first: bool = False
) -> list[Memory]:
    order = table.c.number.desc() if newest_first else table.c.number
    query = table.select().where(*where).order_by(order).limit(limit)
    return [Memory(**row) for row in tx.rows(query)]


def by_id(tx: Tx, ids: Sequence[str]) -> dict[str, Memory]:
    found = {}
    for row in _BY_ID.rows_among(tx, ids):
        fields = dict(zip(Memory.__slots__, row, strict=True))
        for name in _AS_JSON:
            fields[name] = json.loads(fields[name])
        found[fields["id"]] = Memory(**fields)
    return found


def origin(name: str) -> sa.ColumnElement[str]:
    """One key of the provenance, for a query."""
    return sa.func.coalesce(table.c.provenance[name].as_string(), "")


def lacks_keywords(tx: Tx) -> bool:
    return tx.value(_UNNUMBERED) is not None


def move_scope(tx: Tx, old: str, new: str) -> None:
    """The vectors come along, so nothing is embedded again."""
    catch_up_keywords(tx)
    indexed = sa.select(table.c.number, table.c.terms).where(table.c.scope == old, LIVE)
    entries = sorted((row["number"], row["terms"]) for row in tx.rows(indexed))
    tx.change(table.update().where(table.c.scope == old).values(scope=new))
    if not entries:
        return
    keywords.remove(tx, old, entries)
    keywords.add(tx, new, entries)
    vectors = memory_vector.update().where(memory_vector.c.scope == old)
    tx.change(vectors.values(scope=new, in_chroma=False))
    jobs.add_unless_queued(tx, INDEX_JOB)


def catch_up_keywords(tx: Tx) -> None:
    """Take in the rows that are older than the keyword index, or that `reset_keywords` left."""
    while batch := find(tx, table.c.number.is_(None), limit=2000):
        _store(tx, batch)


def reset_keywords(tx: Tx) -> None:
    keywords.clear(tx)
    last = 0
    while batch := find(tx, table.c.number > last, limit=2000):
        _store(tx, batch)
        last = batch[-1].number or 0
    catch_up_keywords(tx)


def _column_as_text(name: str) -> sa.ColumnElement[Any]:
    if name in _AS_JSON:
        return sa.cast(table.c[name], sa.Text)
    return table.c[name]


_AS_JSON = ("provenance", "tags")
_AS_TEXT = [_column_as_text(name) for name in Memory.__slots__]
_BY_ID = Prepared.among(table.c.id, sa.select(*_AS_TEXT))
_UNNUMBERED = sa.select(table.c.id).where(table.c.number.is_(None)).limit(1)


def _store(tx: Tx, memories: Sequence[Memory]) -> None:
    numbers = iter(_take_numbers(tx, "memory_row", len(memories)))
    rows = []
    for memory in memories:
        searchable = " ".join(
            (memory.wording, memory.domain or "", memory.key or "", *memory.tags)
        )
        row = {name: getattr(memory, name) for name in Memory.__slots__}
        row["number"] = memory.number or next(numbers)
        row["terms"] = " ".join(terms.of_text(searchable))
        row["added_at"] = memory.added_at or tx.now
        row["used_at"] = memory.used_at or tx.now
        rows.append(row)
    tx.upsert(table, *rows)

    by_scope = defaultdict(list)
    for row in rows:
        if row["state"] == "live":
            by_scope[row["scope"]].append((row["number"], row["terms"]))
    for scope in sorted(by_scope):
        keywords.add(tx, scope, sorted(by_scope[scope]))


def _unindex(tx: Tx, memory: Memory) -> None:
    if memory.state == "live" and memory.number is not None:
        keywords.remove(tx, memory.scope, [(memory.number, memory.terms)])
    tx.change(memory_vector.delete().where(memory_vector.c.memory_id == memory.id))


def _take_numbers(tx: Tx, counter: str, count: int) -> Collection[int]:
    first = key_values.next_number(tx, counter)
    key_values.put(tx, f"counter:{counter}", first + count - 1)
    return range(first, first + count)
