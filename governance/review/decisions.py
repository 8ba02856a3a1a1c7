"""The operator's decisions. What a kind of proposal does with one is its handler's business."""

from collections.abc import Mapping
from typing import Any, Protocol

from governance.errors import CountersignError
from governance.ledger.database import Tx
from governance.review import proposals
from governance.review.proposals import Proposal


class Handler(Protocol):
    """Adding a kind of proposal means one of these, and one line in wiring.py."""

    @property
    def job(self) -> str:
        """The job that carries out approvals and undoes them."""

    def stage_edit(self, tx: Tx, original: Proposal, text: str, actor: str) -> Proposal:
        """Stage the reworded proposal, or raise CountersignError with the reason."""

    def allow(self, tx: Tx, obstacle: dict[str, Any], actor: str) -> bool:
        """Grant the consent that an obstacle asks for. False if it asks for none."""


class Review:
    """Each method returns whether it changed anything: losing a race is an ordinary outcome."""

    def __init__(self, handlers: Mapping[str, Handler]) -> None:
        self.handlers = handlers

    def approve(self, tx: Tx, proposal: Proposal, actor: str) -> bool:
        return proposal.state == "pending" and proposals.decide(tx, proposal, "approved", actor)

    def reject(self, tx: Tx, proposal: Proposal, actor: str, reason: str) -> bool:
        return proposals.decide(tx, proposal, "rejected", actor, note=reason)

    def undo(self, tx: Tx, proposal: Proposal, actor: str) -> bool:
        """Take back the last decision: a rejection waits again, an approval is taken out."""
        if proposal.state == "rejected":
            return proposals.move(tx, proposal, "pending", actor, decided_at=None, decided_by=None, note="")
        return proposals.decide(tx, proposal, "undone", actor)

    def revive(self, tx: Tx, proposal: Proposal, actor: str) -> bool:
        """Put back in force what was undone, or superseded by something that is itself gone."""
        if proposal.state not in ("undone", "superseded"):
            return False
        if proposals.latest_version(tx, proposal.id).state not in ("undone", "rejected"):
            return False
        return proposals.decide(tx, proposal, "approved", actor, superseded_by=None)

    def edit(self, tx: Tx, original: Proposal, actor: str, text: str) -> Proposal:
        if original.state == "superseded":
            raise CountersignError(f"{original.id} was replaced by {original.superseded_by}. Edit that one.")
        edited = self.handlers[original.kind].stage_edit(tx, original, text, actor)
        # One that is in force stays so until its new wording is approved.
        if original.state not in ("approved", "done"):
            proposals.decide(tx, original, "superseded", actor, superseded_by=edited.id)
        return edited

    def allow(self, tx: Tx, proposal: Proposal, actor: str) -> list[Proposal]:
        """Give the consent, and approve again all that was approved and stopped only for the lack of it."""
        asked = proposal.obstacle
        if not asked or not self.handlers[proposal.kind].allow(tx, asked, actor):
            return []
        stopped = (each for each in proposals.find(tx, "pending", kind=proposal.kind) if each.obstacle == asked)
        return [each for each in stopped if self.approve(tx, each, actor)]
