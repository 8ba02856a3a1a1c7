"""Governed memory: more about each record, its vector and words, and who has read what."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _widen_memory()
    op.create_table(
        "memory_vector",
        sa.Column("memory_id", sa.Text(), primary_key=True),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("in_chroma", sa.Boolean(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
    )
    op.create_index("memory_vector_scope", "memory_vector", ["scope", "model", "in_chroma", "memory_id"])
    op.create_table(
        "memory_term",
        sa.Column("scope", sa.Text(), primary_key=True),
        sa.Column("term", sa.Text(), primary_key=True),
        sa.Column("memories", sa.Integer(), nullable=False),
    )
    op.create_table(
        "active_day",
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("day", sa.Integer(), primary_key=True, autoincrement=False),
    )
    op.create_table(
        "run",
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("session", sa.Text(), primary_key=True),
        sa.Column("outside", sa.Text(), nullable=False),
        sa.Column("outside_at", sa.Double()),
    )
    op.create_table(
        "recalled",
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("session", sa.Text(), primary_key=True),
        sa.Column("memory_id", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_table(
        "citation",
        sa.Column("proposal_id", sa.Text(), sa.ForeignKey("proposal.id"), primary_key=True),
        sa.Column("memory_id", sa.Text(), primary_key=True),
        sa.Column("is_named", sa.Boolean(), nullable=False),
        sa.Column("flagged", sa.Text(), nullable=False),
    )


def _widen_memory() -> None:
    """Rows that exist have no number, by which the keyword index knows to take them in."""
    op.add_column("memory", sa.Column("access", sa.Text(), nullable=False, server_default="open"))
    op.add_column("memory", sa.Column("tags", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("memory", sa.Column("uses", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("memory", sa.Column("number", sa.Integer()))
    op.add_column("memory", sa.Column("place", sa.BigInteger()))
    for name in ("topic", "problem", "vetting", "digest", "reason", "terms"):
        op.add_column("memory", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    for name in ("ref", "domain", "key", "replaced_by"):
        op.add_column("memory", sa.Column(name, sa.Text()))
    for name in ("expires_at", "checked_at", "added_at", "used_at", "removed_at"):
        op.add_column("memory", sa.Column(name, sa.Double()))
    op.create_index("memory_number", "memory", ["number"], unique=True)
    op.create_index("memory_place", "memory", ["place"])
    op.create_index("memory_digest", "memory", ["digest"])
    op.create_index("memory_fact", "memory", ["domain", "key"])
    op.create_index("memory_successor", "memory", ["replaced_by"])
    op.create_index("memory_added", "memory", ["added_at"])
