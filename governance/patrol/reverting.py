"""Reverses, in the real file, exactly the hunks that the operator was shown."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from governance.errors import CountersignError
from governance.history import files, hunks
from governance.history.hunks import ChangedSince, Version
from governance.ledger.database import Tx
from governance.ledger.schema.patrol import watched_file
from governance.patrol import agent_files, changes
from governance.patrol.changes import Change
from governance.patrol.versions import Versions
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.normalise import plural
from governance.text.redaction import MARKER

JOB = "revert"
# The states that a proposal has to pass through before it can be undone.
_ROUTES = {
    "expired": ("pending", "approved"),
    "pending": ("approved",),
    "superseded": ("approved",),
}


@dataclass(frozen=True, slots=True)
class Reverter:
    versions: Versions

    def revert(
        self, proposal: Proposal, actor: str, *, back_again: bool = False
    ) -> str:
        """Return what to tell the operator, or raise why not.

        `back_again` undoes an earlier revert.
        """
        change = changes.of(proposal)
        if back_again:
            verb = "Put back"
            wanted = change.after
            shown = change.before
        else:
            verb = "Revert"
            wanted = change.before
            shown = change.after
        history = self.versions.history
        if change.node != self.versions.fleet.here:
            raise CountersignError(
                f"the change was made on node {change.node}, which the agent has left"
            )
        if not history.has(wanted, shown):
            raise CountersignError("the history no longer holds that version")
        old = self.versions.version(wanted, change.hides_rules)
        new = self.versions.version(shown, change.hides_rules)

        message = f"{verb} {proposal.id} for {proposal.agent}\n\nAsked by {actor}."
        left = self._rewrite_file(proposal, old, new, wanted, shown, message)
        seen = self._seen_without(change, old, new, wanted)
        with self.versions.ledger.write() as tx:
            current = proposals.require(tx, proposal.id)
            _record_file(tx, current, wanted, seen)
            _record_decision(tx, current, actor, back_again=back_again)

        if back_again:
            reply = f"{proposal.id} is back in {change.name}, and kept."
        else:
            reply = f"↩️ Reverted {proposal.id} in {change.name} of {proposal.agent}."
        if left:
            reply += f" I left {plural(left, 'hunk')}: the text held a secret, which the history lacks."
        return reply

    def _rewrite_file(
        self,
        proposal: Proposal,
        old: Version,
        new: Version,
        wanted: str | None,
        shown: str | None,
        message: str,
    ) -> int:
        """Reverse the hunks. Return how many had to stay because they held a secret."""
        change = changes.of(proposal)
        path = Path(change.path)
        left = 0

        def edit(content: bytes) -> bytes:
            nonlocal left
            reverted, left = _reversed(old, new, content, change)
            if not wanted:
                text, _, _ = files.decode(reverted)
                if not text:  # drop a lone byte-order mark, so the file can be deleted
                    return b""
                return reverted
            if content or left or MARKER in old.text:
                return reverted
            # The stored file has its own line ends and byte-order mark.
            return self.versions.history.blob(wanted)

        if edit(files.read(path)) == files.read(path) and left:
            raise CountersignError(
                "what it replaced held a secret, which the history does not keep"
            )
        agent = self.versions.fleet.agents.get(proposal.agent)
        if wanted is None and agent:
            link = agent_files.link_to(agent, path)
            if link:
                raise CountersignError(
                    f"the file is not the agent's own, so remove the link {link} instead"
                )
        history = self.versions.history
        if wanted and shown is None:
            files.make_folders(path.parent)
            if not path.exists() and history.was_executable(path):
                files.create_executable(path)
        history.change(path, edit, message)
        if wanted is None and path.exists() and not path.stat().st_size:
            path.unlink()
        return left

    def _seen_without(
        self, change: Change, old: Version, new: Version, wanted: str | None
    ) -> str | None:
        """Take these hunks out of the version last seen, so they are no new change."""
        history = self.versions.history
        query = watched_file.select().where(changes.is_file(change.node, change.path))
        with self.versions.ledger.read() as tx:
            row = tx.row(query)
        if row is None:
            return wanted
        seen = row["seen"]
        if seen in (change.before, change.after) or not history.has(seen):
            return wanted
        with suppress(ChangedSince):
            content = history.blob(seen) if seen else b""
            reverted, _ = _reversed(old, new, content, change)
            return history.keep(reverted)
        return wanted


def _record_file(
    tx: Tx, proposal: Proposal, wanted: str | None, seen: str | None
) -> None:
    change = changes.of(proposal)
    update = watched_file.update().where(changes.is_file(change.node, change.path))
    if change.role != "persona":
        tx.change(update.values(seen=seen))
        return
    tx.change(update.values(seen=wanted))
    changes.set_baseline(tx, change, wanted)
    # The other pending changes of this persona were measured from the old baseline.
    for other in changes.pending(tx, [proposal.agent]):
        if changes.of(other).path == change.path and other.id != proposal.id:
            proposals.move(tx, other, "expired")


def _record_decision(
    tx: Tx, proposal: Proposal, actor: str, *, back_again: bool
) -> None:
    if back_again:
        states = ["approved", "done"]
    else:
        states = [*_ROUTES.get(proposal.state, ()), "undone"]
    for state in states:
        current = proposals.require(tx, proposal.id)
        proposals.decide(tx, current, state, actor, superseded_by=None)
    changes.close_drift(tx, proposal.agent)


def _reversed(
    old: Version, new: Version, content: bytes, change: Change
) -> tuple[bytes, int]:
    current = Version(content, hides_rules=change.hides_rules)
    if current.lines == old.lines:  # done already, by hand or before a crash
        return content, 0
    return hunks.reverse(hunks.between(old, new), new, current)
