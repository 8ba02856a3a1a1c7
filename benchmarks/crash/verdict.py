"""What must hold once the faults have stopped."""

import re
from collections import Counter

from benchmarks.crash.traffic import Traffic
from benchmarks.stage import Line
from governance.gates import holds
from governance.history.block import RuleDocument
from governance.ledger import jobs, outbox, schema
from governance.ledger.database import Tx
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.wiring import Countersign

_CARD = re.compile(r"([LDP]\d+) · scout\b")
_STATES = (
    "pending",
    "approved",
    "rejected",
    "expired",
    "done",
    "failed",
    "unknown",
    "superseded",
    "undone",
)


def unsettled(countersign: Countersign, traffic: Traffic) -> list[str]:
    """What still has to happen by itself."""
    with countersign.ledger.read() as tx:
        busy = [
            f"job {each.id} ({each.name})"
            for each in jobs.unfinished(tx, "release", "rulebook")
            if each.args
        ]
        waiting = [
            each.id
            for each in proposals.find(tx, "approved")
            if not _is_spent(tx, each)
        ]
        unsent = ["the outbox"] * bool(
            outbox.has_work(tx)
            or tx.count(schema.outbox, schema.outbox.c.state == "queued")
        )
        shown = {
            found[1]
            for each in traffic.telegram.messages
            if (found := _CARD.match(each["text"]))
        }
        unshown = [
            f"the card of {each.id}"
            for each in proposals.find(tx, "pending")
            if each.kind in ("draft", "payment") and each.id not in shown
        ]
    return [
        *busy,
        *waiting,
        *unsent,
        *unshown,
        *["updates"] * bool(traffic.telegram.updates),
    ]


def judge(countersign: Countersign, traffic: Traffic) -> list[Line]:
    acknowledged, effects = traffic.acknowledged(), traffic.effects
    written = Counter(RuleDocument(traffic.rule_file.read_bytes()).rule_ids())
    with countersign.ledger.read() as tx:
        known = {each.id: each for each in proposals.find(tx, *_STATES)}
        cards = [
            (found[1], each["text"])
            for each in traffic.telegram.messages
            if (found := _CARD.match(each["text"]))
        ]
        wrong = [
            name
            for name, text in cards
            if text != countersign.card(tx, known[name]).text.strip()
        ]
        integrity = tx.connection.exec_driver_sql("PRAGMA integrity_check").scalar()
    lost = [
        name
        for name, state in acknowledged.items()
        if not _stands(known.get(name), state, written, effects)
    ]
    lost += [
        name
        for names in traffic.proposed.values()
        for name in names
        if name not in known
    ]
    repeated = [name for name, count in (effects + written).items() if count > 1]
    repeated += [
        name for name in +effects + written if traffic.wanted.get(name) != "approved"
    ]
    repeated += [min(names) for names in traffic.proposed.values() if len(names) > 1]
    kinds, left = (
        Counter(name[0] for name in acknowledged),
        unsettled(countersign, traffic),
    )
    unknown = sum(each.state == "unknown" for each in known.values())
    return [
        (
            all(kinds[kind] for kind in "LDP"),
            f"decided: {kinds['L']} lessons, {kinds['D']} drafts, {kinds['P']} payments",
        ),
        _none(lost, f"acknowledged decisions lost, of {len(acknowledged)}"),
        _none(
            repeated,
            f"effects repeated or unapproved, of {effects.total() + written.total()} ({unknown} unknown)",
        ),
        _none(
            [repr(each[-200:]) for each in traffic.torn], "torn reads of the rule file"
        ),
        _none(wrong, f"cards that differ from the ledger, of {len(cards)}"),
        _none(traffic.failures, "faults that kept the stack down"),
        _none(left, "things left undone"),
        _none(
            [] if integrity == "ok" else [str(integrity)], "faults in the ledger's file"
        ),
    ]


def _is_spent(tx: Tx, proposal: Proposal) -> bool:
    return (
        proposal.kind != "lesson"
        and holds.get(tx, proposal.id).used_by == holds.REDEEMED
    )


def _stands(
    proposal: Proposal | None,
    decision: str,
    written: Counter[str],
    effects: Counter[str],
) -> bool:
    if proposal is None or decision == "rejected":
        return proposal is not None and proposal.state == "rejected"
    if proposal.kind == "lesson":
        return proposal.state == "done" and bool(written[proposal.id])
    return proposal.state in ("approved", "unknown") or (
        proposal.state == "done" and bool(effects[proposal.id])
    )


def _none(found: list[str], what: str) -> Line:
    return not found, f"{len(found)} {what}" + (
        f": {', '.join(found[:8])}" if found else ""
    )
