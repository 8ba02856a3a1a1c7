"""Alerts and mutes, watched sessions and files, handoffs, recoveries, and readings."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("outbox", sa.Column("can_wait", sa.Boolean()))
    op.add_column("incident", sa.Column("about", sa.JSON(none_as_null=True)))
    op.add_column("incident", sa.Column("alert_id", sa.Integer()))
    op.add_column("incident", sa.Column("told_at", sa.Double()))
    op.add_column("incident", sa.Column("all_clear", sa.Text()))
    op.create_index("incident_alert", "incident", ["alert_id"])
    op.execute("UPDATE incident SET alert_id = id, told_at = opened_at WHERE urgent")
    op.create_table(
        "mute",
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("symptom", sa.Text(), primary_key=True),
        sa.Column("until", sa.Double(), nullable=False),
    )
    op.create_table(
        "watch",
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("session_id", sa.Text(), primary_key=True),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("vitals", sa.JSON(), nullable=False),
        sa.Column("place", sa.JSON(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
    )
    op.create_table(
        "heartbeat",
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("session_id", sa.Text(), primary_key=True),
        sa.Column("beat", sa.JSON(), nullable=False),
    )
    op.create_table(
        "token_use",
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("hour", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("session_id", sa.Text(), primary_key=True),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "handoff",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("written_by", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("due_until", sa.Double()),
        sa.Column("given_to", sa.Text()),
        sqlite_autoincrement=True,
    )
    op.create_index("handoff_agent", "handoff", ["agent"])
    op.create_table(
        "recovery",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("incident_id", sa.Integer()),
        sa.Column("handoff_id", sa.Integer()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("asked_by", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("acted_at", sa.Double()),
        sa.Column("deadline", sa.Double(), nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("recovery_by_state", "recovery", ["state"])
    op.create_index("recovery_agent", "recovery", ["agent", "created_at"])
    op.create_table(
        "watched_file",
        sa.Column("path", sa.Text(), primary_key=True),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("baseline", sa.Text()),
        sa.Column("seen", sa.Text()),
        sa.Column("edits", sa.Integer(), nullable=False),
    )
    op.create_table(
        "reading",
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("hour", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("memory_lines", sa.Integer(), nullable=False),
        sa.Column("context_tokens", sa.BigInteger(), nullable=False),
        sa.Column("subagents", sa.Integer(), nullable=False),
    )
