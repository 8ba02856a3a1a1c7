"""Finds the approval under which a call ran, from what a transcript says of that call."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from governance.errors import CountersignError
from governance.gates import holds, outcomes, payloads, permits, reading
from governance.gates.payloads import Payload
from governance.hook import matching
from governance.ledger.database import Tx
from governance.ledger.schema import audit, hold
from governance.review import proposals
from governance.review.proposals import Proposal

_CLOCK_SLACK_SECONDS = 5
# A request's permit may be redeemed long before the call that carries it out.
_LOOK_BACK_SECONDS = max(holds.PERMIT_SECONDS.values())
_BY_A_CALL = permits.used_by_call("")


@dataclass(frozen=True, slots=True)
class Use:
    """One spending of a permit. A draft that is revived and approved again has several."""

    proposal_id: str
    by: str
    at: float

    @property
    def key(self) -> str:
        return f"{self.proposal_id}:{self.at}"

    def names(self, call_id: str) -> bool:
        """A host may show the hook a longer id, in which the transcript's is one part."""
        spent_on = self.by.removeprefix(_BY_A_CALL)
        return bool(call_id) and f":{call_id}:" in f":{spent_on}:"


def known_since(tx: Tx) -> float:
    """A restored ledger lacks the permits that were spent between its backup and the restore."""
    query = sa.select(sa.func.max(audit.c.at)).where(
        audit.c.action == "ledger.restored"
    )
    return float(tx.value(query) or 0)


def uses(tx: Tx, since: float) -> list[Use]:
    """The permits that agents have spent, and that a call made since then may have run under."""
    since -= _LOOK_BACK_SECONDS
    found = {}
    query = sa.select(audit).where(audit.c.action == "permit.used", audit.c.at >= since)
    for row in tx.rows(query):
        use = Use(row["subject"], row["detail"]["by"], row["at"])
        found[use.key] = use
    for held in holds.find(tx, hold.c.used_at >= since):
        use = Use(held.proposal_id, held.used_by or "", held.used_at or 0)
        found[use.key] = use
    return [use for use in found.values() if use.by != holds.SENDER]


@dataclass(frozen=True, slots=True)
class RanCall:
    agent: str
    gate: dict[str, Any]
    id: str
    tool: str
    input: dict[str, Any]
    made_at: float
    ended_at: float
    failed: bool

    def fits(self, tx: Tx, use: Use) -> bool:
        """Whether the permit was for this same call and was spent in time, whatever id the hook was given."""
        earliest = self.made_at - holds.RESULT_WITHIN_SECONDS
        if use.by == holds.REDEEMED:
            earliest = self.made_at - _LOOK_BACK_SECONDS
        if not earliest <= use.at <= self.ended_at + _CLOCK_SLACK_SECONDS:
            return False
        proposal = proposals.get(tx, use.proposal_id)
        return proposal is not None and self._carries_out(proposal)

    def spend_unused_permit(self, tx: Tx) -> Use | None:
        """An approved call that ran past the hook has left its permit unspent, and could go out again."""
        unused = holds.find(
            tx,
            hold.c.agent == self.agent,
            hold.c.approved_at <= self.made_at + _CLOCK_SLACK_SECONDS,
            hold.c.used_at.is_(None),
            hold.c.deadline > 0,
        )
        by = permits.used_by_call(self.id)
        for held in unused:
            proposal = proposals.require(tx, held.proposal_id)
            if self._carries_out(proposal) and holds.use(tx, proposal, by):
                state = "unknown" if self.failed else "done"
                outcomes.record(tx, proposal, state, "the tool reported an error")
                return Use(proposal.id, by, tx.now)
        return None

    def _carries_out(self, proposal: Proposal) -> bool:
        approved = payloads.of(proposal)
        if proposal.agent != self.agent or approved.sender or approved.is_strict_call:
            return False
        if approved.tool is None:
            return self._carries_out_request(approved)
        if approved.command is not None:
            return approved.command == matching.shell_line(self.tool, self.input)
        if approved.tool.removeprefix("mcp__") != self.tool.removeprefix("mcp__"):
            return False
        # a host may fill in defaults before it asks the hook
        return all(
            approved.input.get(key) == value for key, value in self.input.items()
        )

    def _carries_out_request(self, request: Payload) -> bool:
        try:
            call = reading.held_call(self.gate, self.tool, self.input)
        except CountersignError:
            return False
        return request.is_carried_out_by(call)
