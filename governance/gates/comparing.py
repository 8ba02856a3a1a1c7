"""Has a model compare a waiting draft with the rules that have no check. Its answer is only a note on the card."""

from collections.abc import Sequence
from importlib.resources import files

from pydantic import BaseModel

from governance.config.fleet import Fleet
from governance.errors import CountersignError, NotYet
from governance.gates import payloads
from governance.gates.payloads import DRAFT, Payload
from governance.learning import checks, lessons
from governance.ledger import audit, jobs, outbox
from governance.ledger.database import Ledger, Tx
from governance.ledger.jobs import Job, Receipt
from governance.models.gateway import Gateway
from governance.registration import NO_PROVIDER
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.redaction import excerpt
from governance.text.tags import tagged
from governance.text.topic import topic

JOB = "compare_draft"
_SYSTEM = (files(__package__) / "comparing.md").read_text("utf-8")
_COMPARED = "draft.compared"
_DRAFT_CHARS = 8000
_RULES_CHARS = 8000
_FIELD_CHARS = 300
_MAX_REPLY_TOKENS = 500


class Comparison(BaseModel):
    broken: list[str]


def queue_if_useful(tx: Tx, fleet: Fleet, draft: Proposal) -> None:
    if fleet.models.provider == NO_PROVIDER:
        return
    payload = payloads.of(draft)
    has_text = payload.kind == DRAFT and (payload.body or payload.text.strip())
    if has_text and _rules_without_a_check(tx, draft.agent):
        jobs.add(tx, JOB, draft.agent, {"draft": draft.id})


def suspected(tx: Tx, draft: Proposal) -> list[str]:
    """The ids of the rules that the model has named."""
    for entry in audit.trail(tx, draft.id):
        if entry["action"] == _COMPARED:
            return list(entry["detail"]["rules"])
    return []


def compare(ledger: Ledger, fleet: Fleet, gateway: Gateway, job: Job) -> Receipt:
    if "draft" not in job.args:
        raise CountersignError("This job follows a draft, and cannot be run by itself.")
    with ledger.read() as tx:
        draft = proposals.get(tx, job.args["draft"])
        if draft is None or draft.state != "pending":
            return {"skipped": "the draft is decided"}
        if audit.has_happened(tx, _COMPARED, draft.id):
            return {"skipped": "the draft has been compared"}
        rules = _rules_without_a_check(tx, draft.agent)
    if not rules or gateway.provider is None:
        return {"skipped": "there is no rule to compare it with, or no model"}

    text = _as_shown(payloads.of(draft))
    rules = _most_relevant(rules, text)
    listed = "\n".join(f"{rule.id}: {rule.payload['rule']}" for rule in rules)
    prompt = f"{tagged('rules', listed)}\n\n{tagged('draft', text)}"
    try:
        answer, cost = gateway.ask(
            job, fleet.models.skeptic, _SYSTEM, prompt, Comparison, _MAX_REPLY_TOKENS
        )
    except NotYet:
        raise
    except CountersignError as error:  # a missing note is worth no retry and no alert
        return {"skipped": str(error)}

    named = {rule_id.strip(" []").upper() for rule_id in answer.broken}
    broken = [rule.id for rule in rules if rule.id in named]
    with ledger.write() as tx:
        audit.record(tx, _COMPARED, draft.id, rules=broken)
        if broken:
            outbox.mark_cards_stale(tx, draft.id)
    return {"broken": broken, "usd": cost.usd, "tokens": cost.tokens}


def _rules_without_a_check(tx: Tx, agent: str) -> list[Proposal]:
    in_force = proposals.find(tx, "done", kind=lessons.KIND, agents=[agent])
    return [rule for rule in in_force if checks.of(tx, rule) is None]


def _as_shown(payload: Payload) -> str:
    """The model gets no attachment, and no command line, which may hold credentials."""
    fields = {
        "Sent by": payload.tool or payload.input.get("channel"),
        "To": payload.party,
        "Cc": payload.input.get("cc"),
        "Subject": payload.subject,
        "Attached": ", ".join(attachment.path for attachment in payload.attachments),
    }
    lines = []
    for name, value in fields.items():
        if value:
            lines.append(f"{name}: {excerpt(str(value), _FIELD_CHARS)}")
    text = excerpt(payload.body or payload.text, _DRAFT_CHARS)
    return "\n".join([*lines, "", text])


def _most_relevant(rules: Sequence[Proposal], text: str) -> list[Proposal]:
    """As many as fit the prompt. Those about messages, or about this one's topic, come first."""
    subject = topic(f"{text} draft message mail email reply write send tone")
    ranked = sorted(rules, key=lambda rule: -len(topic(rule.payload["rule"]) & subject))
    chosen = []
    room = _RULES_CHARS
    for rule in ranked:
        room -= len(rule.payload["rule"])
        if room < 0:
            break
        chosen.append(rule)
    return chosen
