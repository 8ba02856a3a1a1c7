"""Several machines: where a job runs, whose a file is, attachments on their way, and PostgreSQL's own indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("job", sa.Column("node", sa.Text(), nullable=False, server_default=""))
    op.drop_index("one_running_job", "job")
    running = sa.text("state = 'running'")
    op.create_index(
        "one_running_job", "job", ["name", "agent", "node"], unique=True, sqlite_where=running, postgresql_where=running
    )
    _key_watched_files_by_node()
    op.create_table(
        "parcel",
        sa.Column("sha256", sa.Text(), primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        words = "array_to_tsvector(string_to_array(terms, ' '))"
        op.execute(f"CREATE INDEX memory_words ON memory USING gin ({words}) WHERE state = 'live'")
        # A B-tree refuses an entry of some 2,700 bytes, and a list of recipients can be longer.
        op.drop_index("hold_party", "hold")
        op.create_index("hold_party", "hold", ["party"], postgresql_using="hash")


def _key_watched_files_by_node() -> None:
    op.create_table(
        "watched_file_by_node",
        sa.Column("node", sa.Text(), nullable=False, server_default="main"),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("baseline", sa.Text()),
        sa.Column("seen", sa.Text()),
        sa.Column("edits", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("node", "path"),
    )
    columns = "path, agent, role, baseline, seen, edits"
    op.execute(f"INSERT INTO watched_file_by_node ({columns}) SELECT {columns} FROM watched_file")
    op.drop_table("watched_file")
    op.rename_table("watched_file_by_node", "watched_file")
