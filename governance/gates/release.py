"""The job that follows an approval: send it ourselves, once, or wake the agent that holds the permit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.config.settings import Settings
from governance.errors import CountersignError
from governance.gates import (
    agent_messages,
    attachment_transfer,
    holds,
    outcomes,
    payloads,
    release_pause,
    senders,
)
from governance.gates.claims import Claims
from governance.ledger import audit, freezes, key_values
from governance.ledger.database import Ledger, Tx
from governance.ledger.jobs import Job, Receipt
from governance.ledger.schema import hold as hold_table
from governance.review import proposals
from governance.review.proposals import Proposal

Wake = Callable[[str, str | None, str, dict[str, Any]], bool]


def nodes(fleet: Fleet, tx: Tx, job: Job) -> list[str]:
    """The senders and their secrets are on the main node. An agent is woken where it runs."""
    proposal = proposals.get(tx, job.args.get("id", ""))
    if proposal is None or payloads.of(proposal).sender:
        return []
    return [fleet.node_of(proposal.agent)]


@dataclass(frozen=True, slots=True)
class Release:
    ledger: Ledger
    fleet: Fleet
    settings: Settings
    home: Home
    wake: Wake
    claims: Claims

    def run(self, job: Job) -> Receipt:
        if "id" not in job.args:
            raise CountersignError(
                "A release follows `send` or `confirm`, and cannot be run by itself."
            )
        doubted = self.claims.recheck(hold_table.c.proposal_id == job.args["id"])
        with self.ledger.write() as tx:
            outcomes.pass_deadlines(tx)
            proposal = proposals.require(tx, job.args["id"])
            if proposal.state == "approved" and release_pause.is_paused(tx):
                holds.update(tx, proposal.id, outcome=release_pause.WHY)
                return {
                    "state": proposal.state,
                    "problem": "It goes out once you say “resume”.",
                }
            hold = holds.get(tx, proposal.id)
            is_unused = proposal.state == "approved" and not hold.used_at
            if is_unused and freezes.is_frozen(tx, proposal.agent):
                holds.update(tx, proposal.id, outcome=holds.FROZEN)
                return {"state": proposal.state, "problem": ""}
            payload = payloads.of(proposal)
            sender = payload.sender
            attachment_transfer.fetch(tx, self.home, payload.attachments)
            # an earlier attempt died
            if proposal.state == "approved" and hold.used_by == holds.SENDER:
                outcomes.record(
                    tx,
                    proposal,
                    "unknown",
                    "Countersign stopped in the middle of sending it",
                )
            # the permit is spent, and that is committed, before anything leaves
            if sender:
                may_go = holds.use(tx, proposal, holds.SENDER)
            else:
                may_go = is_unused
            key = f"{proposal.id}-{key_values.identity(tx)}-{proposal.digest[:12]}"

        problem = ""
        if doubted:
            problem = "It is held back: a fact in it is now in doubt. Read it again."
        if may_go and sender:
            self._send(proposal, sender, key)
        elif may_go:
            problem = self._wake(proposal, hold.session)
        with self.ledger.read() as tx:
            return {
                "state": proposals.require(tx, proposal.id).state,
                "problem": problem,
            }

    def _send(self, proposal: Proposal, sender: str, key: str) -> None:
        state = "done"
        detail = ""
        try:
            if sender not in self.fleet.senders:
                raise senders.NotSent(f"senders.{sender} is no longer in fleet.yaml")
            senders.send(
                self.fleet.senders[sender], proposal, key, self.settings, self.home
            )
        except senders.NotSent as error:
            state = "failed"
            detail = str(error)
        except senders.Uncertain as error:
            state = "unknown"
            detail = str(error)
        with self.ledger.write() as tx:
            outcomes.record(tx, proposals.require(tx, proposal.id), state, detail)

    def _wake(self, proposal: Proposal, session: str | None) -> str:
        if proposal.agent not in self.fleet.agents:
            return ""
        handed = {"id": proposal.id, **payloads.of(proposal).released}
        try:
            woken = self.wake(
                proposal.agent, session, agent_messages.released(proposal), handed
            )
        except CountersignError as error:
            with self.ledger.write() as tx:
                holds.update(tx, proposal.id, outcome="the agent could not be woken")
                goes = "runs" if payloads.of(proposal).is_strict_call else "goes out"
                news = f"approved, but the agent could not be woken: {error} It {goes} if the agent tries again."
                outcomes.tell(tx, proposal, news)
            return f"The agent could not be woken: {error}"
        if woken:
            with self.ledger.write() as tx:
                audit.record(tx, "agent.woken", proposal.id)
        return ""
