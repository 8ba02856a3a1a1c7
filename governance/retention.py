"""Drops what is old and no longer decides anything, so that a home stops growing. Features add their own rules."""

import sqlalchemy as sa

from governance.app import App
from governance.extension.feature import Features
from governance.extension.retention import Pruning
from governance.history.commits import History
from governance.ledger import schema
from governance.ledger.database import Tx
from governance.ledger.jobs import Job, Receipt
from governance.ledger.schema import (
    audit,
    job,
    memory,
    outbox,
    proposal,
    session,
    showing,
)
from governance.ledger.schema.patrol import incident
from governance.review.proposals import OPEN_STATES

JOB = "retention"
_BATCH = 500


def run(features: Features, app: App, _: Job) -> Receipt:
    pruning = Pruning(app)
    _drop_working_rows(pruning)
    _drop_proposals(features, pruning)
    _drop_records(pruning)
    for feature in features:
        for rule in feature.retention:
            rule(pruning)
    with app.ledger.write() as tx:
        pruning.dropped["session"] = _drop_sessions(tx, pruning.records_cutoff)
    History(app.home).compact()
    return {
        "dropped": {table: count for table, count in pruning.dropped.items() if count}
    }


def _drop_working_rows(pruning: Pruning) -> None:
    cutoff = pruning.working_cutoff
    latest_jobs = sa.select(sa.func.max(job.c.id)).group_by(job.c.name, job.c.agent)
    pruning.delete(job, (job.c.finished_at < cutoff) & job.c.id.not_in(latest_jobs))

    open_proposals = sa.select(proposal.c.id).where(proposal.c.state.in_(OPEN_STATES))
    follows_nothing = outbox.c.card_of.is_(None) | outbox.c.card_of.not_in(
        open_proposals
    )
    # With no phone paired a message has no chat, and is never delivered.
    is_not_waiting = (outbox.c.state != "queued") | outbox.c.chat_id.is_(None)
    lately_decided = sa.select(proposal.c.id).where(proposal.c.decided_at >= cutoff)
    needs_no_edit = (
        outbox.c.card_of.is_(None)
        | outbox.c.card_of.not_in(lately_decided)
        | (outbox.c.stale == sa.false())
    )
    is_finished = is_not_waiting & follows_nothing & needs_no_edit
    pruning.delete(outbox, (outbox.c.created_at < cutoff) & is_finished)

    newest_showings = (
        sa.select(sa.func.max(showing.c.id))
        .where(showing.c.proposal_id.in_(open_proposals))
        .group_by(showing.c.viewer, showing.c.proposal_id)
    )
    pruning.delete(
        showing, (showing.c.shown_at < cutoff) & showing.c.id.not_in(newest_showings)
    )


def _drop_proposals(features: Features, pruning: Pruning) -> None:
    of_each_kind = [
        (proposal.c.kind == kind.name) & proposal.c.state.in_(kind.pruned_states)
        for kind in features.kind_classes()
        if kind.pruned_states
    ]
    closed_at = sa.func.coalesce(proposal.c.decided_at, proposal.c.created_at)
    is_old = sa.or_(sa.false(), *of_each_kind) & (closed_at < pruning.records_cutoff)
    for table in reversed(schema.metadata.sorted_tables):
        for key in table.foreign_keys:
            if key.column is proposal.c.id:
                pruning.delete(
                    table, key.parent.in_(sa.select(proposal.c.id).where(is_old))
                )
    pruning.delete(proposal, is_old)


def _drop_records(pruning: Pruning) -> None:
    cutoff = pruning.records_cutoff
    # `why` reads these, and the consolidator takes a memory without its entry for a planted one.
    is_still_read = (
        audit.c.subject.in_(sa.select(proposal.c.id))
        | audit.c.subject.in_(sa.select(memory.c.id))
        | (audit.c.action == "memory.imported")
    )
    pruning.delete(audit, (audit.c.at < cutoff) & ~is_still_read)
    pruning.delete(incident, incident.c.resolved_at < cutoff)
    pruning.delete(schema.model_call, schema.model_call.c.at < cutoff)


def _drop_sessions(tx: Tx, cutoff: float) -> int:
    """Those whose transcript is gone, and from which no memory came."""
    source = schema.source
    gone = sa.select(
        session.c.agent, session.c.id, session.c.label, session.c.path
    ).where(session.c.state == "gone")
    read_since = sa.select(source.c.agent, source.c.session_id).where(
        source.c.read_at >= cutoff
    )
    is_empty = session.c.last_turn_at.is_(None) & sa.tuple_(
        session.c.agent, session.c.id
    ).not_in(read_since)
    old = tx.rows(gone.where((session.c.last_turn_at < cutoff) | is_empty))
    if not old:
        return 0

    origins = tx.values(sa.select(memory.c.provenance).where(memory.c.place.is_(None)))
    named = {origin.get("transcript") or origin.get("session") for origin in origins}
    old = [row for row in old if named.isdisjoint((row["id"], row["label"]))]
    for start in range(0, len(old), _BATCH):
        batch = old[start : start + _BATCH]
        keys = [(row["agent"], row["id"]) for row in batch]
        for column in (session.c.id, schema.run.c.session, source.c.session_id):
            tx.change(
                column.table.delete().where(
                    sa.tuple_(column.table.c.agent, column).in_(keys)
                )
            )
        paths = [row["path"] for row in batch]
        tx.change(schema.origin.delete().where(schema.origin.c.path.in_(paths)))
    return len(old)
