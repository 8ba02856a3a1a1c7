"""Eval runs with their cases and results, trials, traces of rules, and harvested workflows."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "eval_run",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("report", sa.JSON(none_as_null=True)),
        sqlite_autoincrement=True,
    )
    op.create_index("eval_run_kind", "eval_run", ["kind", "agent"])
    op.create_table(
        "eval_case",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("rule_id", sa.Text(), sa.ForeignKey("proposal.id"), nullable=False),
        sa.Column("situation", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("eval_case_rule", "eval_case", ["rule_id"])
    op.create_table(
        "eval_result",
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("eval_run.id"), primary_key=True),
        sa.Column("case_id", sa.Integer(), sa.ForeignKey("eval_case.id"), primary_key=True),
        sa.Column("with_rule", sa.Boolean()),
        sa.Column("without_rule", sa.Boolean()),
    )
    op.create_table(
        "trial",
        sa.Column("proposal_id", sa.Text(), sa.ForeignKey("proposal.id"), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
    )
    op.create_table(
        "rule_trace",
        sa.Column("rule_id", sa.Text(), sa.ForeignKey("proposal.id"), primary_key=True),
        sa.Column("followed_since", sa.Double(), nullable=False),
        sa.Column("loaded_at", sa.Double()),
        sa.Column("relevant_at", sa.Double()),
    )
    op.create_table(
        "workflow",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("occurrences", sa.JSON(), nullable=False),
        sa.Column("outline", sa.JSON(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("proposal_id", sa.Text(), sa.ForeignKey("proposal.id")),
        sa.Column("at", sa.Double(), nullable=False),
        sqlite_autoincrement=True,
    )
