"""What an agent is told. Each text carries a mark by which it is never taken for evidence."""

import json
from collections.abc import Sequence

from governance.gates import payloads, release_pause
from governance.gates.holds import RETURNED, SENT_BACK, Hold
from governance.gates.payloads import PAYMENT, Payload
from governance.hook.checks.enforcing import MARK
from governance.review.proposals import Proposal
from governance.text.normalise import fold


def why_held(proposal: Proposal, hold: Hold, rules: Sequence[Proposal] = ()) -> str:
    """`rules` are those that it breaks."""
    if proposal.state == "rejected" and hold.outcome == RETURNED:
        return proposal.note
    if payloads.of(proposal).is_strict_call:
        text = _about_a_strict_call(proposal, hold)
    else:
        text = _about_a_gated_call(proposal, hold)
    if rules and proposal.state == "pending":
        text += f" It breaks:\n{_quoted(rules)}"
    return f"Countersign · {text}"


def returned(payload: Payload, rules: Sequence[Proposal]) -> str:
    why = "this draft breaks a rule of the operator"
    if payload.tool:
        why = MARK
    return (
        f"Countersign · {why}, so they have not been shown it, and nothing was sent.\n{_quoted(rules)}\n"
        "Write it again in a way that keeps the rule. If you are sure that the rule does not apply here, submit "
        "the same draft again. The operator will then see it, with the rule that it breaks."
    )


def _quoted(rules: Sequence[Proposal]) -> str:
    return "\n".join(f"[{rule.id}] {rule.payload['rule']}" for rule in rules)


def _about_a_strict_call(proposal: Proposal, hold: Hold) -> str:
    name = proposal.id
    if proposal.state == "pending":
        return (
            f"held as {name}, carry on. It has not run: {MARK}, who will decide on it. "
            "Do not retry it or find another way around the rule. You may do the work in a way that keeps the rule."
        )
    if proposal.state == "rejected" and hold.outcome == SENT_BACK:
        return _write_again(proposal)
    if proposal.state == "rejected":
        return (
            f"the operator rejected this as {name}. Do not run it.{_reason(proposal)}"
        )
    if proposal.state == "unknown":
        return f"this is {name}, which may already have run. The operator is checking. Do not repeat it."
    if proposal.state == "approved":
        return f"this is {name}, which the operator allowed once, and which has started. Do not repeat it."
    return f"this is {name}, which is not to be run. Do not repeat it."


def _reason(proposal: Proposal) -> str:
    if not proposal.note:
        return ""
    return f" Their reason: {fold(proposal.note)}"


def _about_a_gated_call(proposal: Proposal, hold: Hold) -> str:
    name = proposal.id
    payload = payloads.of(proposal)
    if proposal.state == "pending":
        what = "The operator will read it"
        if proposal.kind == PAYMENT:
            what = "The operator will confirm or refuse it"
        text = f"held as {name}, carry on. {what}. Nothing was sent. Do not retry, reword it or find another way."
    elif proposal.state == "rejected" and hold.outcome == SENT_BACK:
        text = _write_again(proposal)
    elif proposal.state == "rejected":
        text = (
            f"the operator rejected this as {name}. Do not send it.{_reason(proposal)}"
        )
    elif proposal.state == "approved" and not hold.used_at and not payload.sender:
        text = f"the operator changed this, and approved it as {name}. {_instruction(proposal)}"
    elif proposal.state == "approved" and not hold.used_at:
        text = f"this is approved as {name}, and already released: Countersign sends it. Do not repeat it."
    elif proposal.state == "unknown":
        text = f"this is {name}, which may already have gone out. The operator is checking. Do not repeat it."
    elif proposal.state in ("approved", "done"):
        text = f"this is {name}, which is already released. Do not repeat it."
    else:
        text = f"this is {name}, which is not to be sent. Do not repeat it."
    return text


def releases_paused(proposal: Proposal) -> str:
    lead = f"Countersign · {proposal.id} is approved, but {release_pause.WHY}."
    return f"{lead} Nothing was sent. Carry on; you will be told."


def released(proposal: Proposal) -> str:
    text = f"The operator approved {proposal.id}."
    if proposal.kind == PAYMENT:
        text += " The approval lapses in 15 minutes."
    if payloads.of(proposal).is_strict_call:
        text += " If you have done that work since, do nothing."
    return f"<countersign-release>\n{text} {_instruction(proposal)}\n</countersign-release>"


def sent_back(proposal: Proposal) -> str:
    payload = payloads.of(proposal)
    draft = json.dumps(payload.released, ensure_ascii=False)
    text = f"Your {payload.noun} was: {draft}\nNow {_write_again(proposal)}".replace(
        "</", "<\\/"
    )
    return f"<countersign-redo>\n{text}\n</countersign-redo>"


def _write_again(proposal: Proposal) -> str:
    if payloads.of(proposal).is_strict_call:
        return (
            f"the operator has sent {proposal.id} back, and it has not run. "
            f"Do the work as their note says. Their note: {fold(proposal.note)}"
        )
    return (
        f"the operator has sent {proposal.id} back, and nothing went out. Write it again as their note says, and "
        f"submit it in the same way. It will be held for them again. Their note: {fold(proposal.note)}"
    )


def _instruction(proposal: Proposal) -> str:
    payload = payloads.of(proposal)
    # Escaped, so that nothing in the payload can close the tag around it.
    exact = json.dumps(payload.input, ensure_ascii=False).replace("</", "<\\/")
    if payload.tool:
        where = ""
        if payload.cwd:
            where = f" in the folder {payload.cwd}"
        return f"Call the tool {payload.tool} once{where}, with exactly this input, and do nothing else: {exact}"
    return f"Redeem {proposal.id}, and if that succeeds carry out exactly this, once: {exact}"
