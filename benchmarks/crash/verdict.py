"""What must hold once the faults have stopped."""

from collections import Counter

from benchmarks.crash import ageing
from benchmarks.crash.traffic import CARD, Traffic
from benchmarks.stage import Line
from governance import retention
from governance.gates import holds
from governance.history.block import RuleDocument
from governance.ledger import jobs, outbox, schema
from governance.ledger.database import Tx
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.wiring import Countersign

# What Countersign mends unasked: the entry in the audit trail, and the words by which it tells the operator.
CHROMA_REBUILT = ("index.rebuilt", "I rebuilt it from the ledger")
_REPAIRS = {
    "rebuilds of Chroma": CHROMA_REBUILT,
    "new git histories": ("history.replaced", "so I started a new one"),
}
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


def unsettled(tx: Tx, traffic: Traffic) -> list[str]:
    """What still has to happen by itself."""
    busy = [each for each in jobs.unfinished(tx, "release", "rulebook") if each.args]
    busy += jobs.unfinished(tx, retention.JOB)
    left = [f"job {each.id} ({each.name})" for each in busy]
    left += [
        each.id for each in proposals.find(tx, "approved") if not _is_spent(tx, each)
    ]
    if outbox.has_work(tx) or tx.count(
        schema.outbox, schema.outbox.c.state == "queued"
    ):
        left.append("the outbox")
    shown = {
        found[1]
        for each in traffic.telegram.messages
        if (found := CARD.match(each["text"]))
    }
    left += [f"the card of {name}" for name in _held(tx) if name not in shown]
    if traffic.telegram.updates:
        left.append("updates")
    return left


def is_lull(tx: Tx, traffic: Traffic) -> bool:
    """Whether a backup would hold nothing whose outcome a restore must call unknown, and no decision is to come."""
    return not unsettled(tx, traffic) and not _held(tx) and not traffic.has_more_to_do()


def judge(countersign: Countersign, traffic: Traffic) -> list[Line]:
    acknowledged, effects = traffic.acknowledged(), traffic.effects
    written = Counter(RuleDocument(traffic.rule_file.read_bytes()).rule_ids())
    with countersign.ledger.read() as tx:
        known = {each.id: each for each in proposals.find(tx, *_STATES)}
        cards = [
            (found[1], each["text"])
            for each in traffic.telegram.messages
            if (found := CARD.match(each["text"]))
        ]
        wrong = [
            name
            for name, text in cards
            if text != countersign.card(tx, known[name]).text.strip()
        ]
        left = unsettled(tx, traffic)
        upkeep = [*_repairs(tx, traffic), *_integrity(tx)]
        if traffic.aged_rows:
            upkeep.append(ageing.judge(tx, traffic.aged_rows))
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
    kinds = Counter(name[0] for name in acknowledged)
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
        _none(traffic.failures, "faults that could not be carried through"),
        _none(left, "things left undone"),
        *upkeep,
    ]


def _held(tx: Tx) -> list[str]:
    pending = proposals.find(tx, "pending")
    return [each.id for each in pending if each.kind in ("draft", "payment")]


def _repairs(tx: Tx, traffic: Traffic) -> list[Line]:
    lines = []
    for what, (action, words) in _REPAIRS.items():
        if count := tx.count(schema.audit, schema.audit.c.action == action):
            notices = len(traffic.telegram.containing(words))
            lines.append((notices > 0, f"{count} {what}, told {notices} times"))
    return lines


def _integrity(tx: Tx) -> list[Line]:
    if tx.connection.dialect.name != "sqlite":
        return []
    found = tx.connection.exec_driver_sql("PRAGMA integrity_check").scalars()
    return [
        _none([each for each in found if each != "ok"], "faults in the ledger's file")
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
