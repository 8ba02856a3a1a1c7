"""Which of the operator's rules a held call or a draft breaks, and the entries that this adds to each rule's record."""

import html
import re
from collections.abc import Collection, Sequence

import sqlalchemy as sa
from msgspec.structs import replace

from governance.gates import headers, payloads
from governance.gates.payloads import DRAFT, Payload
from governance.hook.checks import judging
from governance.learning import check_files, checks, lessons
from governance.ledger import audit
from governance.ledger.database import Tx
from governance.ledger.schema import audit as audit_table
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.normalise import fold
from governance.text.redaction import excerpt

STOPPED = "check.stopped"
OVERRIDDEN = "check.overridden"
_WHAT_CHARS = 200
_HTML_TAG = re.compile(r"</?[A-Za-z][^<>]{0,500}>")


def strict_among(tx: Tx, agent: str, named: Collection[str]) -> tuple[str, ...]:
    """Of the ids that a hook names, those of the agent's rules in force that hold a call."""
    if not named:
        return ()
    found = []
    for rule, enforcement in check_files.in_force(tx, agent):
        holds_calls = enforcement.is_strict and "says" not in enforcement.check
        if holds_calls and rule.id in named:
            found.append(rule.id)
    return tuple(found)


def in_force_as(tx: Tx, rule_id: str) -> Proposal | None:
    """A rule that was reworded lives on under another id. A restored ledger may lack the rule altogether."""
    if proposals.get(tx, rule_id) is None:
        return None
    rule = proposals.latest_version(tx, rule_id)
    if rule.state not in lessons.IN_FORCE:
        return None
    return rule


def is_strict_now(tx: Tx, rule_id: str) -> bool:
    rule = in_force_as(tx, rule_id)
    if rule is None:
        return False
    enforcement = checks.of(tx, rule)
    return enforcement is not None and enforcement.is_strict


def with_says_checks(
    tx: Tx, agent: str, payload: Payload, wording: Sequence[str] = ()
) -> Payload:
    """Adds the rules whose `says` check a draft trips. `wording` is what a tool call says, as `reading` finds it."""
    if payload.kind != DRAFT or payload.is_strict_call:
        return payload
    says_checks = [
        (rule, enforcement)
        for rule, enforcement in check_files.in_force(tx, agent)
        if "says" in enforcement.check
    ]
    if not says_checks:
        return payload
    texts = _as_read([payload.subject, payload.body, *wording])
    breaks = list(payload.breaks)
    strict = list(payload.strict)
    for rule, enforcement in says_checks:
        check = judging.prepared(enforcement.check)
        if any(judging.says(check, text) for text in texts):
            breaks.append(rule.id)
            if enforcement.is_strict:
                strict.append(rule.id)
    return replace(payload, breaks=tuple(breaks), strict=tuple(strict))


def after_edit(tx: Tx, agent: str, edited: Payload) -> Payload:
    """The operator's text may no longer break a rule, or may break another. Its card only says so."""
    about_the_call = strict_among(tx, agent, edited.strict)
    unjudged = replace(
        edited, breaks=about_the_call, strict=about_the_call, came_again=False
    )
    return with_says_checks(tx, agent, unjudged)


def record_stop(
    tx: Tx, stopped: Proposal, rule_ids: Sequence[str], session: str | None
) -> None:
    for rule_id in rule_ids:
        _record(tx, STOPPED, rule_id, stopped, session)


def record_override(
    tx: Tx, stopped: Proposal, rule_ids: Sequence[str], session: str | None
) -> None:
    """Each stop is overridden once at most, however often its proposal is revived."""
    for rule_id in rule_ids:
        actions = _recorded(tx, rule_id, stopped)
        if STOPPED in actions and OVERRIDDEN not in actions:
            _record(tx, OVERRIDDEN, rule_id, stopped, session)


def record_approval(tx: Tx, approved: Proposal, session: str | None) -> None:
    """To approve what a strict check holds is to override it. An edit stands for the draft that was stopped."""
    stopped = approved
    while original := proposals.get(tx, stopped.payload.get("edit_of", "")):
        stopped = original
    record_override(tx, stopped, payloads.of(approved).strict, session)


def _as_read(texts: Sequence[str]) -> list[str]:
    """Each text as it is written, and as a mail program shows it."""
    found = list(texts)
    for text in texts:
        found.append(html.unescape(_HTML_TAG.sub("", text)))
        found += headers.decoded_words(text)
    return [text for text in dict.fromkeys(found) if text.strip()]


def _recorded(tx: Tx, rule_id: str, stopped: Proposal) -> list[str]:
    query = sa.select(audit_table.c.action).where(
        audit_table.c.subject == rule_id,
        audit_table.c.detail["call"].as_string() == stopped.id,
    )
    return list(tx.values(query))


def _record(
    tx: Tx, action: str, rule_id: str, stopped: Proposal, session: str | None
) -> None:
    payload = payloads.of(stopped)
    what = payload.gist
    if payload.party:
        what = f"{payload.kind} to {payload.party}: {payload.content}"
    audit.record(
        tx,
        action,
        rule_id,
        stopped.agent,
        call=stopped.id,
        what=fold(excerpt(what, _WHAT_CHARS)),
        session=session or "",
    )
