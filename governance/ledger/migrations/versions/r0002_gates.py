"""Tokens, held calls, idempotency keys, sightings, and documents in the outbox."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("outbox", sa.Column("document", sa.JSON(none_as_null=True)))
    op.add_column("outbox", sa.Column("whole_id", sa.Integer()))
    op.create_table(
        "token",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
    )
    op.create_table(
        "hold",
        sa.Column("proposal_id", sa.Text(), sa.ForeignKey("proposal.id"), primary_key=True),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("gate", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("party", sa.Text(), nullable=False),
        sa.Column("session", sa.Text()),
        sa.Column("like", sa.Text()),
        sa.Column("is_new_party", sa.Boolean(), nullable=False),
        sa.Column("opened_at", sa.Double(), nullable=False),
        sa.Column("deadline", sa.Double()),
        sa.Column("approved_at", sa.Double()),
        sa.Column("used_at", sa.Double()),
        sa.Column("used_by", sa.Text()),
        sa.Column("outcome", sa.Text(), nullable=False),
    )
    op.create_index("hold_identity", "hold", ["agent", "identity"])
    op.create_index("hold_party", "hold", ["party"])
    op.create_index("hold_deadline", "hold", ["deadline"])
    op.create_index("hold_opened", "hold", ["agent", "opened_at"])
    op.create_table(
        "request_key",
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("proposal_id", sa.Text(), sa.ForeignKey("proposal.id"), nullable=False),
    )
    op.create_table(
        "sighting",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("gated_as", sa.Text()),
        sa.UniqueConstraint("name", name="sighting_name"),
        sqlite_autoincrement=True,
    )
