"""Patrol: watches sessions, agents' files and the machine, and recovers what it can."""

import sqlalchemy as sa

from governance.extension.feature import Feature
from governance.extension.retention import Pruning
from governance.ledger import key_values
from governance.ledger.schema import proposal
from governance.ledger.schema.context import task
from governance.ledger.schema.patrol import (
    handoff,
    heartbeat,
    recovery,
    watch,
    watched_file,
)
from governance.patrol import (
    chart,
    incident_phrases,
    jobs,
    kind,
    patrol_views,
    recovery_phrases,
    tripwire,
    wordings,
)


def prune(pruning: Pruning) -> None:
    pruning.delete(recovery, recovery.c.deadline < pruning.working_cutoff)
    snapshots = sa.select(task.c.snapshot_id).where(task.c.snapshot_id.is_not(None))
    is_old = handoff.c.created_at < pruning.records_cutoff
    pruning.delete(handoff, is_old & handoff.c.id.not_in(snapshots))

    # The history still has a file that is gone, and those of an agent who has left.
    has_changes = sa.select(proposal.c.agent).where(
        proposal.c.kind == kind.ChangeKind.name, proposal.c.state == "pending"
    )
    is_gone = watched_file.c.seen.is_(None) & watched_file.c.baseline.is_(None)
    has_left = watched_file.c.agent.not_in(list(pruning.app.fleet.agents))
    pruning.delete(
        watched_file, (is_gone | has_left) & watched_file.c.agent.not_in(has_changes)
    )
    with pruning.app.ledger.write() as tx:
        for key in key_values.under(tx, "versioned:"):
            # so that its files get new baselines if it comes back
            if (
                key.removeprefix("versioned:").partition("@")[0]
                not in pruning.app.fleet.agents
            ):
                key_values.drop(tx, key)
    for table in (heartbeat, watch):
        pruning.delete(table, table.c.agent.not_in(list(pruning.app.fleet.agents)))


FEATURE = Feature(
    "patrol",
    jobs=jobs.JOBS,
    kinds=[kind.ChangeKind],
    phrases=[
        *incident_phrases.PHRASES,
        *kind.PHRASES,
        *recovery_phrases.PHRASES,
        *chart.PHRASES,
    ],
    wordings=wordings.WORDINGS,
    digest=[patrol_views.digest_items],
    status=[patrol_views.status_lines],
    agent_status=[patrol_views.agent_lines],
    retention=[prune, tripwire.prune],
)
