"""The lines of a card that name the rules which its draft, payment or call breaks."""

from collections.abc import Sequence

from governance.gates import broken_rules, comparing, strict_calls
from governance.gates.payloads import Payload
from governance.ledger.database import Tx
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.normalise import clip, fold

_MAX_QUOTED = 2
_MAX_NAMED = 20
_RULE_CHARS = 200


def lines(tx: Tx, proposal: Proposal, payload: Payload) -> list[str]:
    found = _naming(tx, "⚠️ It breaks", payload.breaks)
    if payload.came_again:
        found.append(f"I returned it to {proposal.agent} once, and it came again.")
    if strict_calls.is_lifted(tx, payload):
        found.append(
            f"No strict check holds it any more, but {proposal.agent} still waits for your answer."
        )
    suspected = comparing.suspected(tx, proposal)
    return found + _naming(tx, "A model thinks that it breaks", suspected)


def _naming(tx: Tx, lead: str, rule_ids: Sequence[str]) -> list[str]:
    found = []
    for rule_id in rule_ids[:_MAX_QUOTED]:
        rule = proposals.get(tx, rule_id)
        if rule is None:
            continue
        name = rule.id
        if broken_rules.in_force_as(tx, rule_id) is None:
            name += " (no longer in force)"
        wording = clip(fold(rule.payload["rule"]), _RULE_CHARS)
        found.append(f"{lead} your rule {name}: “{wording}”")
    if others := rule_ids[_MAX_QUOTED:_MAX_NAMED]:
        found.append(f"{lead} {', '.join(others)} too.")
    return found
