"""Drops what patrol knows of files that are gone, and of agents that have left the fleet."""

import sqlalchemy as sa

from governance.extension.retention import Pruning
from governance.ledger import key_values
from governance.ledger.schema import proposal
from governance.ledger.schema.patrol import heartbeat, watch, watched_file
from governance.patrol.kind import ChangeKind


def prune(pruning: Pruning) -> None:
    agents = list(pruning.app.fleet.agents)
    for table in (heartbeat, watch):
        pruning.delete(table, table.c.agent.not_in(agents))

    # A file's row stays for as long as a change of it can be reverted.
    changed = sa.select(proposal.c.payload["path"].as_string()).where(
        proposal.c.kind == ChangeKind.name
    )
    is_gone = watched_file.c.seen.is_(None) & watched_file.c.baseline.is_(None)
    pruning.delete(watched_file, is_gone & watched_file.c.path.not_in(changed))

    pruning.delete(watched_file, watched_file.c.agent.not_in(agents))
    with pruning.app.ledger.write() as tx:
        for key in key_values.under(tx, "versioned:"):
            # so that its files get new baselines if it comes back
            if key.removeprefix("versioned:").partition("@")[0] not in agents:
                key_values.drop(tx, key)
