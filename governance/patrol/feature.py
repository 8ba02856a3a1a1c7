"""Patrol: watches sessions, agents' files and the machine, and recovers what it can."""

import sqlalchemy as sa

from governance.extension.feature import Feature
from governance.extension.retention import Pruning
from governance.ledger.schema.context import task
from governance.ledger.schema.patrol import (
    handoff,
    recovery,
)
from governance.patrol import (
    chart,
    forgetting,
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
    retention=[prune, tripwire.prune, forgetting.prune],
)
