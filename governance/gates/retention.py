"""What the gates no longer need, once the core has dropped old drafts."""

from contextlib import suppress

import sqlalchemy as sa

from governance.config.home import Home
from governance.extension.retention import Pruning
from governance.gates.payloads import DRAFT
from governance.ledger import key_values
from governance.ledger.database import Tx
from governance.ledger.schema import hold, proposal, ungated_tool
from governance.review import proposals
from governance.review.proposals import OPEN_STATES

PURGED = "purged:"  # with the id of a proposal that held a purged secret
_REVIVABLE = ("expired", "failed", "rejected", "undone")


def prune(pruning: Pruning) -> None:
    with pruning.app.ledger.write() as tx:
        forget_lost_duplicates(tx)
        pruning.dropped["attachment"] = _drop_attachments(
            tx, pruning.app.home, pruning.working_cutoff
        )
        for key in key_values.under(tx, PURGED):
            if proposals.get(tx, key.removeprefix(PURGED)) is None:
                key_values.drop(tx, key)
    # What the operator has decided about a tool stays. One that is still in use is noted again.
    is_undecided = ungated_tool.c.state.in_(("new", "listed", "guessed"))
    is_old = ungated_tool.c.seen_at < pruning.records_cutoff
    pruning.delete(ungated_tool, is_undecided & is_old)


def forget_lost_duplicates(tx: Tx) -> None:
    """A card looks up the earlier proposal that it may repeat, so that one must exist."""
    is_lost = hold.c.like.is_not(None) & hold.c.like.not_in(sa.select(proposal.c.id))
    tx.change(hold.update().where(is_lost).values(like=None))


def _drop_attachments(tx: Tx, home: Home, cutoff: float) -> int:
    """Under the write lock, since that is when a copy is made."""
    is_open = proposal.c.state.in_(OPEN_STATES)
    is_recent = hold.c.opened_at > cutoff
    is_in_use = is_open | is_recent | hold.c.deadline.is_not(None)
    is_revivable = (proposal.c.kind == DRAFT) & proposal.c.state.in_(_REVIVABLE)
    query = sa.select(proposal.c.payload).join_from(hold, proposal)
    needed = set()
    for payload in tx.values(query.where(is_in_use | is_revivable)):
        for attachment in payload.get("attachments", ()):
            needed.add(attachment["sha256"])
    copies = (home.root / "attachments").glob("*")
    unused = [path for path in copies if path.name not in needed]
    for path in unused:
        with suppress(OSError):
            path.unlink()
    return len(unused)
