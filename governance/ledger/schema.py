"""The ledger's tables as they stand today. Every change here needs a new migration.

Times are seconds since the epoch.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

REVISION = "0002"
metadata = MetaData()


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _required(name: str, kind: Any, *extra: Any) -> Column[Any]:
    return Column(name, kind, *extra, nullable=False)


def _unique_where(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, unique=True, sqlite_where=text(where), postgresql_where=text(where))


fact = Table(
    "fact",
    metadata,
    Column("key", Text, primary_key=True),
    _required("value", JSON),
)

audit = Table(
    "audit",
    metadata,
    _id(),
    _required("at", Double),
    _required("actor", Text),
    _required("action", Text),
    _required("subject", Text),
    _required("detail", JSON),
    Index("audit_subject", "subject"),
    sqlite_autoincrement=True,
)

job = Table(
    "job",
    metadata,
    _id(),
    _required("name", Text),
    _required("agent", Text),
    _required("args", JSON),
    Column("key", Text),
    Column("root_id", Integer),
    _required("attended", Boolean),
    _required("state", Text),
    _required("attempts", Integer),
    _required("created_at", Double),
    _required("not_before", Double),
    Column("dispatched_at", Double),
    Column("owner", Text),
    Column("lease_until", Double),
    Column("finished_at", Double),
    Column("receipt", JSON(none_as_null=True)),
    Column("error", Text),
    UniqueConstraint("key", name="job_key"),
    CheckConstraint("state IN ('queued', 'running', 'done', 'failed')", name="job_state"),
    Index("job_due", "state", "not_before"),
    Index("job_root", "root_id"),
    _unique_where("one_running_job", "name", "agent", where="state = 'running'"),
    sqlite_autoincrement=True,
)

outbox = Table(
    "outbox",
    metadata,
    _id(),
    Column("chat_id", BigInteger),
    Column("key", Text),
    _required("text", Text),
    _required("buttons", JSON),
    _required("shows", JSON),
    Column("listing_id", Integer),
    Column("card_of", Text),
    _required("stale", Boolean),
    _required("prompted", Boolean),
    _required("state", Text),
    _required("attempts", Integer),
    _required("created_at", Double),
    _required("not_before", Double),
    Column("message_id", BigInteger),
    Column("sent_at", Double),
    Column("document", JSON(none_as_null=True)),
    Column("whole_id", Integer),  # shared by the parts of one message
    CheckConstraint("state IN ('queued', 'sent', 'failed')", name="outbox_state"),
    Index("outbox_due", "state", "not_before"),
    Index("outbox_card", "card_of"),
    Index("outbox_stale", "stale"),
    sqlite_autoincrement=True,
)

incident = Table(
    "incident",
    metadata,
    _id(),
    _required("agent", Text),
    _required("symptom", Text),
    _required("detail", Text),
    _required("urgent", Boolean),
    _required("opened_at", Double),
    Column("resolved_at", Double),
    _unique_where("one_open_incident", "agent", "symptom", where="resolved_at IS NULL"),
    sqlite_autoincrement=True,
)

part = Table(
    "part",
    metadata,
    Column("name", Text, primary_key=True),
    _required("owner", Text),
    _required("seen_at", Double),
    Column("problem", Text),
)

operator = Table(
    "operator",
    metadata,
    Column("user_id", BigInteger, primary_key=True, autoincrement=False),
    _required("name", Text),
    _required("paired_at", Double),
)

telegram_update = Table(
    "telegram_update",
    metadata,
    Column("key", Text, primary_key=True),
    _required("handled_at", Double),
)

origin = Table(
    "origin",
    metadata,
    Column("path", Text, primary_key=True),
    _required("cwd", Text),
)

source = Table(
    "source",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("locator", Text, primary_key=True),
    _required("session_id", Text),
    _required("signature", Text),
    _required("cursor", JSON),
    _required("reader", JSON),
    Column("context", JSON(none_as_null=True)),
    Column("problem", Text),
    _required("read_at", Double),
)

session = Table(
    "session",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    _required("path", Text),
    _required("label", Text),
    _required("turns", JSON),
    _required("skipped", JSON),
    _required("seen", LargeBinary),
    Column("context_tokens", Integer),
    _required("state", Text),
    Column("last_turn_at", Double),
)

passage = Table(
    "passage",
    metadata,
    _id(),
    _required("agent", Text),
    _required("key", Text),
    _required("session_id", Text),
    _required("kind", Text),
    _required("score", Integer),
    _required("at", Double),
    Column("entries", JSON(none_as_null=True)),
    _required("size", Integer),
    _required("state", Text),
    _required("failures", Integer),
    UniqueConstraint("agent", "key", name="passage_key"),
    Index("passage_queue", "agent", "state"),
    sqlite_autoincrement=True,
)

candidate = Table(
    "candidate",
    metadata,
    _id(),
    _required("agent", Text),
    _required("rule", Text),
    _required("evidence", JSON),
    _required("state", Text),
    _required("reason", Text),
    _required("rounds", Integer),
    Column("proposal_id", Text),
    _required("created_at", Double),
    CheckConstraint("state IN ('waiting', 'staged', 'merged', 'discarded')", name="candidate_state"),
    Index("candidate_by_state", "state", "agent"),
    sqlite_autoincrement=True,
)

proposal = Table(
    "proposal",
    metadata,
    Column("id", Text, primary_key=True),
    _required("kind", Text),
    _required("number", Integer),
    _required("agent", Text),
    _required("payload", JSON),
    _required("digest", Text),
    _required("state", Text),
    _required("rank", Integer),
    _required("created_at", Double),
    Column("decided_at", Double),
    Column("decided_by", Text),
    _required("note", Text),
    Column("obstacle", JSON(none_as_null=True)),
    Column("superseded_by", Text),
    CheckConstraint(
        "state IN ('pending', 'approved', 'rejected', 'expired', 'done', 'failed', 'unknown', 'superseded', 'undone')",
        name="proposal_state",
    ),
    Index("proposal_by_state", "state", "kind", "agent"),
)

evidence = Table(
    "evidence",
    metadata,
    _id(),
    _required("proposal_id", Text, ForeignKey("proposal.id")),
    _required("turn_key", Text),
    _required("detail", JSON),
    _required("added_at", Double),
    UniqueConstraint("proposal_id", "turn_key", name="evidence_turn"),
    sqlite_autoincrement=True,
)

showing = Table(
    "showing",
    metadata,
    _id(),
    _required("viewer", Text),
    _required("proposal_id", Text, ForeignKey("proposal.id")),
    Column("listing_id", Integer),
    _required("shown_at", Double),
    Index("showing_list", "viewer", "listing_id"),
    Index("showing_proposal", "proposal_id"),
    sqlite_autoincrement=True,
)

placement = Table(
    "placement",
    metadata,
    Column("proposal_id", Text, ForeignKey("proposal.id"), primary_key=True),
    Column("path", Text, primary_key=True),
    Column("commit_id", Text),
)

memory = Table(
    "memory",
    metadata,
    Column("id", Text, primary_key=True),
    _required("kind", Text),
    _required("layer", Text),
    _required("scope", Text),
    _required("text", Text),
    _required("trust", Text),
    _required("provenance", JSON),
    _required("state", Text),
    _required("observed_at", Double),
    Column("review_at", Double),
    Index("memory_scope", "state", "scope"),
)

token = Table(
    "token",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("agent", Text),
    _required("purpose", Text),
)

hold = Table(
    "hold",
    metadata,
    Column("proposal_id", Text, ForeignKey("proposal.id"), primary_key=True),
    _required("agent", Text),
    _required("gate", Text),
    _required("identity", Text),
    _required("party", Text),
    Column("session", Text),
    Column("like", Text),
    _required("is_new_party", Boolean),
    _required("opened_at", Double),
    Column("deadline", Double),
    Column("approved_at", Double),
    Column("used_at", Double),
    Column("used_by", Text),
    _required("outcome", Text),
    Index("hold_identity", "agent", "identity"),
    Index("hold_party", "party"),
    Index("hold_deadline", "deadline"),
    Index("hold_opened", "agent", "opened_at"),
)

request_key = Table(
    "request_key",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    _required("identity", Text),
    _required("proposal_id", Text, ForeignKey("proposal.id")),
)

sighting = Table(
    "sighting",
    metadata,
    _id(),
    _required("name", Text),
    _required("agent", Text),
    _required("seen_at", Double),
    _required("state", Text),
    Column("gated_as", Text),
    UniqueConstraint("name", name="sighting_name"),
    sqlite_autoincrement=True,
)

model_call = Table(
    "model_call",
    metadata,
    _id(),
    _required("day", Text),
    _required("at", Double),
    _required("job", Text),
    _required("job_id", Integer),
    _required("attempt", Integer),
    _required("agent", Text),
    _required("model", Text),
    _required("usd", Double),
    _required("tokens", Integer),
    _required("settled", Boolean),
    Index("model_call_day", "day"),
    sqlite_autoincrement=True,
)
