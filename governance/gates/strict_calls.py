"""Calls that no gate matches, and that a strict check holds. The ledger keeps each as a draft."""

import os
import re
from typing import Any

from msgspec.structs import replace

from governance.errors import TooLarge
from governance.gates import broken_rules, holds, payloads, permits
from governance.gates.holds import Hold
from governance.gates.payloads import DRAFT, MAX_CHARS, STRICT_CHECK, Payload
from governance.ledger import audit
from governance.ledger.database import Tx
from governance.ledger.schema import hold
from governance.ledger.schema import proposal as proposal_table
from governance.review import proposals
from governance.review.proposals import Proposal

# A host may report the hook's refusal as the tool's result.
_OWN_REFUSAL = re.compile(r"Countersign(?: ·|'s)|needs the operator's approval")


def held_call(
    tool: str, arguments: dict[str, Any], cwd: str, rule_ids: tuple[str, ...]
) -> Payload:
    try:
        payloads.check_size(arguments)
    except TooLarge:
        raise TooLarge(
            f"It is too large to show to the operator: the limit is {MAX_CHARS:,} characters."
        ) from None
    return replace(_call(tool, arguments, cwd), breaks=rule_ids, strict=rule_ids)


def still_open(
    tx: Tx, agent: str, tool: str, arguments: dict[str, Any], cwd: str | None
) -> Proposal | None:
    """The proposal of this same call, if it waits or has an unused permit. Without `cwd`, any folder will do."""
    unused = holds.find(
        tx,
        hold.c.agent == agent,
        hold.c.gate == STRICT_CHECK,
        hold.c.used_at.is_(None),
        proposal_table.c.state.in_(("pending", "approved")),
    )
    for held in unused:
        proposal = proposals.require(tx, held.proposal_id)
        folder = cwd or payloads.of(proposal).cwd or ""
        if _call(tool, arguments, folder).identity == held.identity:
            return proposal
    return None


def let_run(tx: Tx, earlier: Proposal, call_id: str, note: str | None) -> bool:
    """For a call that no check holds any more. True if it spends the permit of its earlier proposal."""
    if earlier.state == "pending":  # an approval would now run it twice
        holds.close(tx, earlier, "expired", holds.RAN_UNHELD)
        return False
    return permits.spend(tx, earlier, call_id, note)


def ran_unasked(
    tx: Tx, earlier: Proposal, call_id: str, failed: bool, output: str
) -> bool:
    """A call may stop tripping its check, as when the tests have run since. The hook then reports only its result.

    True if that spends the permit of its earlier proposal.
    """
    if _OWN_REFUSAL.search(output[:2000]):
        return False
    if failed and earlier.state == "pending":
        return False
    return let_run(tx, earlier, call_id, None)


def is_lifted(tx: Tx, payload: Payload) -> bool:
    """Whether it is a strict call whose rules have all been relaxed or undone since."""
    if not payload.is_strict_call:
        return False
    return not any(
        broken_rules.is_strict_now(tx, rule_id) for rule_id in payload.strict
    )


def needs_no_watching(tx: Tx, approved: Proposal, held: Hold) -> bool:
    """Once its rules are relaxed or undone, the hook neither asks for the permit nor reports the result."""
    if not is_lifted(tx, payloads.of(approved)):
        return False
    was_told = not held.outcome and audit.has_happened(tx, "agent.woken", approved.id)
    return was_told or held.used_at is not None


def _call(tool: str, arguments: dict[str, Any], cwd: str) -> Payload:
    """The same command, or the same relative path, means something else in another folder."""
    call = Payload(DRAFT, STRICT_CHECK, arguments, tool)
    files = call.changed_files
    if files and all(os.path.isabs(path) for path in files):
        return call
    return replace(call, cwd=os.path.normpath(cwd))
