"""The facts that a draft or payment rests on, and whether they still hold when it is shown and when it leaves."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.errors import NotFound
from governance.gates import holds, payloads
from governance.gates.payloads import Payload
from governance.ledger import audit, outbox
from governance.ledger.database import Ledger, Tx
from governance.ledger.outbox import Message
from governance.ledger.schema import citation, hold, memory, recalled, showing
from governance.ledger.schema import proposal as proposal_table
from governance.memory import freshness, records, relation, terms, values
from governance.memory.freshness import Freshness
from governance.memory.permissions import Caller
from governance.memory.records import Memory
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.normalise import clip, fold

_CITED = re.compile(r"\[([MLH]\d{1,9})\]")
_WITHOUT_A_SESSION_SECONDS = 72 * holds.HOUR
_MAX_FACTS = 200
_OPEN = proposal_table.c.state.in_(("pending", "approved")) & hold.c.used_at.is_(None)
_HELD = citation.join(proposal_table).join(
    hold, hold.c.proposal_id == citation.c.proposal_id
)
Cited = dict[str, bool]  # memories' ids, each with whether it was named outright


@dataclass(frozen=True, slots=True)
class Doubt:
    memory_id: str
    mark: str  # identifies the doubt, so that the operator is told of it once
    text: str


def doubts(tx: Tx, fleet: Fleet, proposal: Proposal) -> list[Doubt]:
    """From the ledger alone, so that a card can be drawn at any time."""
    query = citation.select().where(citation.c.proposal_id == proposal.id)
    rows = tx.rows(query.order_by(citation.c.memory_id))
    if not rows:
        return []
    said = _terms_of_payload(payloads.of(proposal))
    found: dict[str, Doubt] = {}
    for row in rows:
        fact = records.get(tx, row["memory_id"])
        if not fact:
            continue
        if doubt := _doubt(tx, fleet, fact, said, row["is_named"]):
            found.setdefault(doubt.mark, doubt)
    return list(found.values())


def cite(tx: Tx, fleet: Fleet, proposal: Proposal, cited: Cited) -> None:
    """Record the citations. Call this before the first card, which shows any doubts."""
    rows = [
        {
            "proposal_id": proposal.id,
            "memory_id": memory_id,
            "is_named": is_named,
            "flagged": "",
        }
        for memory_id, is_named in cited.items()
    ]
    tx.insert_new(citation, *rows)
    _flag(tx, proposal, doubts(tx, fleet, proposal))


def inherit(tx: Tx, original: Proposal, edited: Proposal) -> None:
    query = citation.select().where(citation.c.proposal_id == original.id)
    rows = tx.rows(query)
    copies = [{**row, "proposal_id": edited.id} for row in rows]
    tx.insert_new(citation, *copies)


@dataclass(frozen=True, slots=True)
class Claims:
    ledger: Ledger
    fleet: Fleet
    home: Home
    card: Callable[[Tx, Proposal], Message]

    def find_cited(
        self,
        agent: str,
        session: str | None,
        payload: Payload,
        cites: Sequence[str] = (),
    ) -> Cited:
        """Find the facts that a payload rests on, and refresh those that are due.

        These are the facts that it cites, and recalled facts whose values it contains.
        """
        cited_ids = {memory_id.strip().upper() for memory_id in cites}
        ids = [*cited_ids, *_CITED.findall(_text(payload))[:_MAX_FACTS]]
        caller = Caller(agent)
        with self.ledger.read() as tx:
            facts = records.find(tx, memory.c.id.in_(ids))
            named = [fact for fact in facts if caller.may_read(self.fleet, fact)]
            if unknown := cited_ids - {fact.id for fact in named}:
                raise NotFound(
                    f"It cites {fold(min(unknown))[:40]}, which is no memory of yours."
                )
            seen = _recalled(tx, agent, session)

        implied = []
        if seen:
            said = _terms_of_payload(payload)
            implied = [fact for fact in seen if said & _terms_of_fact(fact)]
        self._refresh(named + implied)
        cited = {fact.id: False for fact in implied}
        for fact in named:
            cited[fact.id] = True
        return cited

    def recheck(
        self, *which: sa.ColumnElement[bool], at_release: bool = True
    ) -> list[str]:
        """Return the proposals with a new doubt. Their approvals are withdrawn."""
        rested_on = sa.select(citation).select_from(_HELD).where(_OPEN, *which)
        with self.ledger.read() as tx:
            memory_ids = {row["memory_id"] for row in tx.rows(rested_on)}
            if not memory_ids:
                return []
            facts = records.find(tx, memory.c.id.in_(memory_ids))
        self._refresh(facts, at_release=at_release)

        doubted = []
        with self.ledger.write() as tx:
            still_open = dict.fromkeys(row["proposal_id"] for row in tx.rows(rested_on))
            for proposal_id in still_open:
                if self._review(tx, proposals.require(tx, proposal_id)):
                    doubted.append(proposal_id)
        return doubted

    def _refresh(self, facts: Sequence[Memory], *, at_release: bool = True) -> None:
        latest = {}
        with self.ledger.read() as tx:
            for fact in facts:
                if current := freshness.current(tx, fact):
                    latest[current.id] = current

        due = []
        for fact in latest.values():
            if not freshness.primary_of(self.fleet, fact):
                continue
            if not freshness.is_past_window(self.fleet, fact, tx.now):
                continue
            # A `0h` source or a failing one is read at the release, and not polled before.
            window = self.fleet.freshness[fact.domain or ""].freshness
            if at_release or (window and not fact.problem):
                due.append(fact)
        Freshness(self.ledger, self.fleet, self.home).refresh(due)

    def _review(self, tx: Tx, proposal: Proposal) -> bool:
        """Send a new card if the proposal has a doubt that the operator has not seen."""
        flags = sa.select(citation.c.flagged).where(
            citation.c.proposal_id == proposal.id
        )
        told = set(tx.values(flags)) - {""}
        current = doubts(tx, self.fleet, proposal)
        if told == {doubt.mark for doubt in current}:
            return False
        _flag(tx, proposal, current)
        outbox.mark_cards_stale(tx, proposal.id)
        newly_doubted = [doubt.memory_id for doubt in current if doubt.mark not in told]
        if not newly_doubted:
            return False

        audit.record(tx, "claim.doubted", proposal.id, memories=newly_doubted)
        # The card that the operator saw lacks this doubt, so it no longer counts as seen.
        tx.change(showing.delete().where(showing.c.proposal_id == proposal.id))
        if proposal.state == "approved":
            _withdraw_approval(tx, proposal)
        outbox.add(tx, self.card(tx, proposals.require(tx, proposal.id)))
        return True


def _withdraw_approval(tx: Tx, proposal: Proposal) -> None:
    proposals.return_to_pending(tx, proposal)
    deadline = tx.now + holds.WAITS_SECONDS[proposal.kind]
    holds.update(tx, proposal.id, approved_at=None, deadline=deadline)
    news = "held back, so nothing went out: a fact in it is now in doubt. Please decide again."
    outbox.add(tx, Message(f"⚠️ {proposal.id} · {proposal.agent} · {news}"))


def _doubt(
    tx: Tx, fleet: Fleet, fact: Memory, said: set[str], is_named: bool
) -> Doubt | None:
    current = freshness.current(tx, fact)
    if current is None:
        text = f"It rests on {fact.id} ({fact.reason}): “{_short(fact)}”"
        return Doubt(fact.id, f"gone {fact.id}", text)

    standing = freshness.standing(fleet, current, tx.now, just_read=True)
    if current.id != fact.id:
        outdated = relation.outdated(fact, current)
        if outdated and (is_named or not said.isdisjoint(outdated)):
            text = f"A fact in it has changed. Was: “{_short(fact)}” Now: “{_short(current)}” ({standing.notice})."
            return Doubt(fact.id, f"changed {records.digest_of(current.text)}", text)

    is_old = standing.status == "recollection" and freshness.is_past_window(
        fleet, current, tx.now
    )
    if standing.status != "stale" and not is_old:
        return None
    if is_named or said & (_terms_of_fact(current) | _terms_of_fact(fact)):
        text = (
            f"A fact in it may be out of date: “{_short(current)}” ({standing.notice})."
        )
        return Doubt(fact.id, f"stale {current.id}", text)
    return None


def _flag(tx: Tx, proposal: Proposal, found: Sequence[Doubt]) -> None:
    update = citation.update().where(citation.c.proposal_id == proposal.id)
    tx.change(update.values(flagged=""))
    for doubt in found:
        of_fact = update.where(citation.c.memory_id == doubt.memory_id)
        tx.change(of_fact.values(flagged=doubt.mark))


def _recalled(tx: Tx, agent: str, session: str | None) -> list[Memory]:
    """Where the recall or the proposal names no session, any recent recall counts."""
    is_recent = recalled.c.at > tx.now - _WITHOUT_A_SESSION_SECONDS
    counts = is_recent
    if session:
        is_unnamed = recalled.c.session == ""
        counts = (recalled.c.session == session) | (is_recent & is_unnamed)
    query = sa.select(recalled.c.memory_id).where(recalled.c.agent == agent, counts)
    ids = tx.values(query.order_by(recalled.c.at.desc()).limit(_MAX_FACTS))
    if not ids:
        return []
    return records.find(tx, memory.c.id.in_(ids))


def _terms_of_fact(fact: Memory) -> set[str]:
    """What a text would hold if it drew on this fact: its values or, if it has none, its words."""
    found, rest = values.split(fact.text.removeprefix(f"{fact.key}: "))
    distinctive = {value for value in found if not value.startswith("year ")}
    if not distinctive or fact.checked_at is not None:
        distinctive.update(terms.of_query(rest))
    return distinctive


def _terms_of_payload(payload: Payload) -> set[str]:
    found, rest = values.split(_text(payload))
    amount = values.values(payload.amount or "")
    return found | set(terms.of_query(rest)) | amount


def _text(payload: Payload) -> str:
    return "\n".join(_strings(payload.input))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _strings(item)
    else:
        yield str(value)


def _short(fact: Memory) -> str:
    return clip(fold(fact.text), 200)
