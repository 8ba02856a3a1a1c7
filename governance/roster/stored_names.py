"""Gives an agent its new name everywhere in the ledger.

After a rename by hand, the ledger may have rows under both names. Where they collide, those of the old name stay,
because they know what has been read and decided.
"""

from typing import Any

import sqlalchemy as sa

from governance.context import summaries, tasks
from governance.gates import holds, rate_limit, tokens
from governance.ledger import audit, freezes, incidents, outbox, schema
from governance.ledger.database import Tx
from governance.ledger.decision_search import VERDICTS
from governance.memory import records
from governance.review import proposals

# The keys in `fact` that go on with an agent's name, and then perhaps with ":" or "@" and more.
KEY_PREFIXES = """
    active_at blocked_rules check_failed_at check_journal dreamt forgotten_sessions gate_check memory_lines own_lines
    personas reflection_owed rolled_up rule_file standing_offer swept tell_woken_at tells tells_answered
    ungated_found versioned
""".split()
_OTHER_NAME_COLUMNS = (
    schema.context.mandate.c.parent,
    schema.context.child.c.parent,
    schema.context.inbox.c.sender,
)
# In these, the name is found by its key.
_JSON_COLUMNS = (
    schema.audit.c.detail,
    schema.job.c.args,
    schema.evidence.c.detail,
    schema.candidate.c.evidence,
    schema.candidate.c.repeats,
    schema.memory.c.provenance,
    schema.evals.eval_run.c.report,
)
_NAME_KEYS = ("agent", "only", "said_to")


def rename(tx: Tx, old: str, new: str) -> None:
    _settle_open_things(tx, old, new)
    tokens.carry_over(tx, old, new)
    records.move_scope(tx, f"agent:{old}", f"agent:{new}")
    freezes.rename(tx, old, new)

    tables = schema.metadata.sorted_tables
    columns = [table.c.agent for table in tables if "agent" in table.c]
    for column in (*columns, *_OTHER_NAME_COLUMNS):
        _set(tx, column, old, new)
    if old != audit.SYSTEM:
        # An operator may have the agent's name, and only an operator gives a verdict.
        trail = schema.audit
        is_own = (trail.c.actor == old) & trail.c.action.not_in(VERDICTS)
        tx.change(trail.update().where(is_own).values(actor=new))
    _set(tx, schema.audit.c.subject, f"agent:{old}", f"agent:{new}")
    _set(tx, schema.outbox.c.key, rate_limit.cards_key(old), rate_limit.cards_key(new))
    for kind in (summaries.AGENT, summaries.OUTSIDE):
        _set(tx, schema.context.summary.c.stream, f"{kind}:{old}", f"{kind}:{new}")

    _set_prefix(tx, schema.placement.c.path, f"{old}:", f"{new}:")
    for prefix in KEY_PREFIXES:
        _set(tx, schema.fact.c.key, f"{prefix}:{old}", f"{prefix}:{new}")
        for mark in ":@":
            before = f"{prefix}:{old}{mark}"
            _set_prefix(tx, schema.fact.c.key, before, f"{prefix}:{new}{mark}")

    for column in _JSON_COLUMNS:
        _rename_inside(tx, column, old, new)
    is_standing_approval = schema.fact.c.key.startswith("standing:")
    _rename_inside(tx, schema.fact.c.value, old, new, is_standing_approval)
    # What an agent asked to send or pay stays exactly as it was shown.
    is_ours = schema.proposal.c.kind.not_in(list(holds.PREFIXES))
    _rename_inside(tx, schema.proposal.c.payload, old, new, is_ours)

    for proposal in proposals.find(tx, *proposals.OPEN_STATES, agents=[new]):
        outbox.mark_cards_stale(tx, proposal.id)


def _settle_open_things(tx: Tx, old: str, new: str) -> None:
    """An agent has one active task, and one open incident of each symptom."""
    for incident in incidents.open_incidents(tx):
        if incident.agent == old and incidents.find_open(tx, new, incident.symptom):
            incidents.resolve(tx, old, incident.symptom)
    earlier = tasks.active(tx, old)
    if earlier and tasks.active(tx, new):
        tasks.update(tx, earlier, state=tasks.SUSPENDED)


def _set(tx: Tx, column: sa.Column[Any], old: str, new: str) -> None:
    table = column.table
    for constraint in table.constraints:
        if isinstance(constraint, sa.PrimaryKeyConstraint | sa.UniqueConstraint):
            unique = constraint.columns.keys()
            if column.name in unique:
                _drop_collisions(tx, column, unique, old, new)
    tx.change(table.update().where(column == old).values({column.name: new}))


def _drop_collisions(
    tx: Tx, column: sa.Column[Any], unique: list[str], old: str, new: str
) -> None:
    table = column.table
    earlier = table.alias("earlier")
    same = [earlier.c[name] == table.c[name] for name in unique if name != column.name]
    has_earlier = sa.exists().where(earlier.c[column.name] == old, *same)
    tx.change(table.delete().where(column == new, has_earlier))


def _set_prefix(tx: Tx, column: sa.Column[Any], old: str, new: str) -> None:
    # not LIKE, which ignores letter case on SQLite
    has_prefix = sa.func.substr(column, 1, len(old)) == old
    for value in tx.values(sa.select(column).where(has_prefix).distinct()):
        _set(tx, column, value, new + value.removeprefix(old))


def _rename_inside(
    tx: Tx, column: sa.Column[Any], old: str, new: str, *where: sa.ColumnElement[bool]
) -> None:
    table = column.table
    may_hold_it = sa.cast(column, sa.Text).contains(f'{old}"', autoescape=True)
    changed = []
    for row in tx.rows(table.select().where(may_hold_it, *where)):
        value = _renamed(row[column.name], old, new)
        if value != row[column.name]:
            changed.append({**row, column.name: value})
    tx.upsert(table, *changed)


def _renamed(value: Any, old: str, new: str, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _renamed(item, old, new, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, old, new, key.removesuffix("s")) for item in value]
    if key in _NAME_KEYS and value == old:
        return new
    if key == "scope" and value == f"agent:{old}":
        return f"agent:{new}"
    return value
