"""Queues the operator's edits and reasons for rejections for the next reflection."""

import json

from governance.gates import payloads
from governance.hosts.turns import Turn
from governance.learning import cues, passages
from governance.learning.entries import OPERATOR_CHARS, operator_entry
from governance.learning.passages import GAP, SCORE_AT_A_GATE, Entry, Kind, Passage
from governance.ledger.database import Tx
from governance.review.proposals import Proposal
from governance.text.normalise import fold
from governance.text.redaction import excerpt


def from_rejection(tx: Tx, proposal: Proposal, reason: str) -> None:
    if reason:
        said = operator_entry(Turn("", "operator", reason, tx.now), proposal.id)
        _queue(tx, proposal, "operator", "which the operator rejected", said)


def from_edit(tx: Tx, original: Proposal, body: str) -> None:
    said = operator_entry(Turn("", "operator", body, tx.now), original.id)
    # Sentences that the operator left unchanged are still the agent's.
    before = fold(excerpt(payloads.of(original).body, payloads.MAX_CHARS))
    typed = [
        sentence
        for sentence in cues.sentences(said.own_words)
        if fold(sentence) not in before
    ]
    said.typed = f"\n{GAP}\n".join(typed)
    _queue(tx, original, "edit", "which the operator rewrote as below", said)


def _queue(tx: Tx, proposal: Proposal, kind: Kind, fate: str, said: Entry) -> None:
    payload = payloads.of(proposal)
    text = (
        payload.body or payload.command or json.dumps(payload.input, ensure_ascii=False)
    )
    context = f"A {proposal.kind} for {payload.party or 'somebody'}, {fate}: {text}"
    if payload.is_strict_call:
        context = f"A call that broke a rule, {fate}: {text}"
    lead = Entry("agent", excerpt(context, OPERATOR_CHARS // 2))
    passage = Passage(
        said.key, proposal.id, kind, SCORE_AT_A_GATE, tx.now, [lead, said]
    )
    passages.enqueue(tx, proposal.agent, [passage])
