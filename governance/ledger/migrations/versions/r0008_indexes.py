"""Indexes for what is looked up once for each rule or agent, and so took the square of a fleet's size."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_index("eval_result_case", "eval_result", ["case_id"])
    op.create_index("workflow_agent", "workflow", ["agent"])
    op.create_index("candidate_agent", "candidate", ["agent"])
