"""A lesson: a proposal whose payload is a rule, with the evidence that has gathered for it."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from governance.config.fleet import ALL_AGENTS, agent_in_json
from governance.config.local_time import iso
from governance.errors import CountersignError
from governance.learning import checks, occasions, rule_similarity, rule_text
from governance.learning.back_test import BackTest, TestedCheck
from governance.learning.checks import Check
from governance.learning.evidence import Evidence
from governance.ledger import audit, key_values, outbox
from governance.ledger.database import Tx
from governance.ledger.schema import evidence as table
from governance.memory import proposed
from governance.memory.permissions import FLEET_SCOPE
from governance.memory.records import REVIEW_AFTER_SECONDS, Memory
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.normalise import fingerprint

KIND = "lesson"
PREFIX = "L"
RULEBOOK_JOB = "rulebook"
IN_FORCE = ("approved", "done")
OPEN = ("pending", *IN_FORCE)
CONSENT = "may_edit:"  # with the path of a tracked file that rules may be written to
_RANK = {"typed": 30, "failure": 10, "pasted": 0}
_RANK_OF_A_CONFLICT = 20
_RANK_OF_A_REPEAT = 25  # so what was said twice ranks above anything that was said once


class Lesson(msgspec.Struct, frozen=True, omit_defaults=True):
    rule: str
    checked_by: str | None = None  # the skeptic's model, if one saw it
    skeptic_kept: bool = False
    skeptic_reason: str = ""
    narrowed: bool = False  # the wording is the skeptic's
    reverses: str | None = None
    similar_to: str | None = None
    edit_of: str | None = None
    replaces: str | None = None  # for an edit: the rule in force that it rewords
    revision: str | None = None  # the approved revision that made it
    taught: bool = False  # the operator gave it with `teach`
    check: Check | None = (
        None  # as it came with the lesson; `checks.of` has the current one
    )
    strict: bool = False
    # one that was found but left out: it fires too often, or the rule was applied unseen
    unused_check: Check | None = None
    back_test: BackTest | None = None  # of `check`, or else of `unused_check`

    def with_check(self, tested: TestedCheck, *, strict: bool = False) -> "Lesson":
        return msgspec.structs.replace(
            self, check=tested.check, strict=strict, back_test=tested.back_test
        )

    def with_unused_check(self, tested: TestedCheck) -> "Lesson":
        return msgspec.structs.replace(
            self, unused_check=tested.check, back_test=tested.back_test
        )


def of(proposal: Proposal) -> Lesson:
    return msgspec.convert(proposal.payload, Lesson)


def stage(
    tx: Tx,
    agent: str,
    lesson: Lesson,
    evidence: Sequence[Evidence],
    actor: str = audit.SYSTEM,
) -> Proposal:
    rank = _RANK[evidence[0].basis] + _RANK_OF_A_REPEAT * _repeats(evidence)
    if lesson.reverses:
        rank += _RANK_OF_A_CONFLICT
    staged = proposals.stage(
        tx, KIND, PREFIX, agent, msgspec.to_builtins(lesson), rank, actor
    )
    for quote in evidence:
        _attach(tx, staged.id, quote)
    proposed.expire_twin(tx, as_memory(tx, staged, None), actor)
    return staged


def add_evidence(
    tx: Tx, proposal: Proposal, evidence: Sequence[Evidence], readers: Collection[str]
) -> bool:
    """False if those turns already support this lesson. `readers` are the agents that would load it."""
    # correcting another agent says nothing about how this rule is kept
    if proposal.state != "pending":
        evidence = [quote for quote in evidence if quote.is_said_to(readers)]
    before = evidence_for(tx, proposal.id)
    added = [quote for quote in evidence if _attach(tx, proposal.id, quote)]
    if added:
        audit.record(tx, "lesson.restated", proposal.id, session=added[0].session_id)
        new_repeats = _repeats([*before, *added]) - _repeats(before)
        proposals.promote(tx, proposal.id, _RANK_OF_A_REPEAT * new_repeats)
        outbox.mark_cards_stale(tx, proposal.id)
    return bool(added)


def drop_evidence(tx: Tx, proposal: Proposal, turn_keys: Collection[str]) -> None:
    """The caller leaves at least one quote, which every lesson has."""
    before = _repeats(evidence_for(tx, proposal.id))
    own = (table.c.proposal_id == proposal.id, table.c.turn_key.in_(turn_keys))
    tx.change(table.delete().where(*own))
    lost_repeats = before - _repeats(evidence_for(tx, proposal.id))
    proposals.promote(tx, proposal.id, -_RANK_OF_A_REPEAT * lost_repeats)
    outbox.mark_cards_stale(tx, proposal.id)


def add_taught_evidence(tx: Tx, lesson: Proposal, rule: str) -> None:
    _attach(tx, lesson.id, Evidence.taught(rule, tx.now))


def name_agent_in_evidence(tx: Tx, lesson: Proposal) -> None:
    """Records to whom each quote was said, before the lesson stops being that agent's."""
    for row in tx.rows(table.select().where(table.c.proposal_id == lesson.id)):
        if not row["detail"].get("said_to"):
            detail = row["detail"] | {"said_to": lesson.agent}
            tx.change(
                table.update().where(table.c.id == row["id"]).values(detail=detail)
            )


def evidence_for(tx: Tx, proposal_id: str, since: float = 0) -> list[Evidence]:
    own = table.c.proposal_id == proposal_id
    query = sa.select(table.c.detail).where(own, table.c.added_at >= since)
    return msgspec.convert(tx.values(query.order_by(table.c.id)), list[Evidence])


def known(tx: Tx, agents: Collection[str]) -> list[Proposal]:
    """The lessons that a new one could restate or reverse."""
    return proposals.find(
        tx, "pending", *IN_FORCE, "rejected", "undone", kind=KIND, agents=agents
    )


def same_text(
    tx: Tx, rule: str, evidence: Sequence[Evidence], agents: Collection[str]
) -> Proposal | None:
    """The lesson with this very wording or, if the operator reworded that, the one that it became."""
    wanted = fingerprint(rule)
    states = ("pending", *IN_FORCE, "rejected", "undone", "superseded")
    for lesson in reversed(proposals.find(tx, *states, kind=KIND, agents=agents)):
        if fingerprint(lesson.payload["rule"]) != wanted:
            continue
        latest = _latest_edit(tx, lesson)
        # saying a reversed rule again reverses it back
        if latest.state == "superseded":
            continue
        if is_taught_anew(latest, evidence):
            return None
        return latest
    return None


def _latest_edit(tx: Tx, lesson: Proposal) -> Proposal:
    while lesson.superseded_by:
        successor = proposals.require(tx, lesson.superseded_by)
        is_its_fleet_rule = (
            successor.agent == ALL_AGENTS
            and rule_similarity.is_same_rule(
                successor.payload["rule"], lesson.payload["rule"]
            )
        )
        if of(successor).edit_of != lesson.id and not is_its_fleet_rule:
            break
        lesson = successor
    return lesson


def is_taught_anew(lesson: Proposal, evidence: Sequence[Evidence]) -> bool:
    """The operator took the rule out, and has since said it again."""
    return lesson.state == "undone" and _last_typed_at(evidence) > (
        lesson.decided_at or 0
    )


def was_said_after(tx: Tx, lesson: Proposal, evidence: Sequence[Evidence]) -> bool:
    times = [quote.at for quote in evidence if quote.at is not None]
    if lesson.state not in ("pending", *IN_FORCE) or not times:
        return False
    return _last_typed_at(evidence_for(tx, lesson.id)) > max(times)


def set_rule_to_retire(tx: Tx, lesson_id: str, retiring: str | None) -> None:
    """Records the rule to retire when this lesson is written. It stays in force until then."""
    key_values.put(tx, f"retires:{lesson_id}", retiring or "")


def retires(tx: Tx, lesson_id: str) -> str | None:
    return key_values.get(tx, f"retires:{lesson_id}") or None


def as_json(tx: Tx, proposal: Proposal) -> dict[str, Any]:
    lesson = of(proposal)
    evidence = [_evidence_json(quote) for quote in evidence_for(tx, proposal.id)]
    verdict = None
    if lesson.checked_by:
        verdict = {
            "model": lesson.checked_by,
            "kept": lesson.skeptic_kept,
            "reason": lesson.skeptic_reason,
        }
    return {
        "id": proposal.id,
        "kind": proposal.kind,
        "agent": agent_in_json(proposal.agent),
        "all_agents": proposal.agent == ALL_AGENTS,
        "state": proposal.state,
        "text": lesson.rule,
        "evidence": evidence,
        "skeptic": verdict,
        "reverses": lesson.reverses,
        "similar_to": lesson.similar_to,
        "obstacle": proposal.obstacle,
        **checks.as_json(tx, proposal),
    }


def _evidence_json(evidence: Evidence) -> dict[str, Any]:
    return {
        "quote": evidence.quote,
        "speaker": evidence.speaker,
        "basis": evidence.basis,
        "trust": evidence.trust,
        "doubt": evidence.doubt or None,
        "time": iso(evidence.at),
        "session": evidence.session_id,
    }


def replaced_by(tx: Tx, lesson: Proposal) -> list[Proposal]:
    details = of(lesson)
    retiring = retires(tx, lesson.id)
    replaced = []
    for other_id in (details.replaces, details.reverses, retiring):
        if not other_id:
            continue
        other = proposals.latest_version(tx, other_id)
        is_named_by_operator = other_id == retiring
        if not is_named_by_operator and not may_supersede(lesson, other):
            continue
        if other.id != lesson.id and other.state in OPEN:
            replaced.append(other)
    return replaced


def rewords(tx: Tx, lesson: Proposal, old: Proposal) -> bool:
    """Whether the lesson is a new wording of the old rule, and not its opposite."""
    details = of(lesson)
    if not details.replaces:
        return False
    if proposals.latest_version(tx, details.replaces).id != old.id:
        return False
    return not rule_similarity.plainly_reverses(details.rule, old.payload["rule"])


def may_supersede(lesson: Proposal, other: Proposal) -> bool:
    """One agent's lesson does not take a fleet rule away from all the others."""
    return other.agent != ALL_AGENTS or lesson.agent == ALL_AGENTS


def as_memory(tx: Tx, lesson: Proposal, path: Path | None) -> Memory:
    evidence = evidence_for(tx, lesson.id)[0]
    provenance: dict[str, Any] = {
        "agent": lesson.agent,
        "proposal": lesson.id,
        "session": evidence.session_id,
        "quote": evidence.quote,
        "speaker": evidence.speaker,
        "evidence_trust": evidence.trust,
        "approved_by": lesson.decided_by,
        "approved_at": iso(lesson.decided_at),
        "file": str(path),
    }
    scope = f"agent:{lesson.agent}"
    if lesson.agent == ALL_AGENTS:
        scope = FLEET_SCOPE
        del provenance["agent"], provenance["file"]
    return Memory(
        id=lesson.id,
        kind=KIND,
        layer="rules",
        scope=scope,
        text=lesson.payload["rule"],
        trust="verified",
        provenance=provenance,
        observed_at=evidence.at or lesson.created_at,
        review_at=tx.now + REVIEW_AFTER_SECONDS,
    )


def has_consent(tx: Tx, path: str) -> bool:
    return bool(key_values.get(tx, CONSENT + path))


def give_consent(tx: Tx, obstacle: dict[str, Any], actor: str) -> bool:
    """Grant the consent that an obstacle asks for. False if it asks for none."""
    if obstacle["kind"] != "tracked":
        return False
    key_values.put(tx, CONSENT + obstacle["path"], True)
    audit.record(tx, "file.allowed", obstacle["path"], actor)
    return True


def reword(tx: Tx, original: Proposal, text: str, actor: str) -> Proposal:
    """Stage the operator's own wording as a new lesson."""
    if original.state == "superseded":
        raise CountersignError(
            f"{original.id} was replaced by {original.superseded_by}. Edit that one."
        )
    rule = rule_text.tidy(text)
    before = of(original)
    if problem := rule_text.defect(rule):
        raise CountersignError(
            f"{original.id} is unchanged: that wording cannot be used, as {problem}."
        )
    if rule == before.rule and original.state in ("pending", *IN_FORCE):
        raise CountersignError(f"{original.id} already says that.")

    if twin := _open_lesson_saying(tx, rule, original):
        if twin.state == "pending" and of(twin).edit_of == original.id:
            return _corrected(tx, twin, rule, actor)
        standing = "pending" if twin.state == "pending" else "in force"
        raise CountersignError(
            f"{original.id} is unchanged: {twin.id} already says that, and is {standing}."
        )

    evidence = evidence_for(tx, original.id)
    if original.state in IN_FORCE:  # it stays so until its new wording is approved
        lesson = Lesson(rule, edit_of=original.id, replaces=original.id)
        lesson = _with_check_of(tx, original, lesson)
        return stage(tx, original.agent, lesson, evidence, actor)
    lesson = Lesson(
        rule, reverses=before.reverses, edit_of=original.id, replaces=before.replaces
    )
    lesson = _with_check_of(tx, original, lesson)
    edited = stage(tx, original.agent, lesson, evidence, actor)
    proposals.decide(tx, original, "superseded", actor, superseded_by=edited.id)
    return edited


def _with_check_of(tx: Tx, original: Proposal, reworded: Lesson) -> Lesson:
    """A new wording keeps the check, unless it says the opposite. Its card shows the check again."""
    before = of(original)
    enforcement = checks.of(tx, original)
    if not enforcement or rule_similarity.plainly_reverses(reworded.rule, before.rule):
        return reworded
    back_test = None
    if enforcement.check == before.check:
        back_test = before.back_test
    return msgspec.structs.replace(
        reworded,
        check=enforcement.check,
        strict=enforcement.is_strict,
        back_test=back_test,
    )


def _corrected(tx: Tx, edit: Proposal, rule: str, actor: str) -> Proposal:
    """The pending edit, or one that supersedes it if only its case or punctuation differs."""
    if edit.payload["rule"] == rule:
        return edit
    return reword(tx, edit, rule, actor)


def _open_lesson_saying(tx: Tx, rule: str, original: Proposal) -> Proposal | None:
    """Another lesson of the original's agent. The rule that the original rewords does not count."""
    wanted = fingerprint(rule)
    own_ids = (original.id, of(original).replaces)
    for lesson in proposals.find(tx, *OPEN, kind=KIND, agents=[original.agent]):
        if lesson.id not in own_ids and fingerprint(lesson.payload["rule"]) == wanted:
            return lesson
    return None


def _repeats(evidence: Sequence[Evidence]) -> int:
    """Only the operator's own words count: a failure that recurs does not outrank them."""
    typed = [quote for quote in evidence if quote.basis == "typed"]
    return max(0, len(occasions.distinct(typed)) - 1)


def _last_typed_at(evidence: Sequence[Evidence]) -> float:
    times = [quote.at or 0 for quote in evidence if quote.basis == "typed"]
    return max(times, default=0)


def _attach(tx: Tx, proposal_id: str, evidence: Evidence) -> bool:
    row = {
        "proposal_id": proposal_id,
        "turn_key": evidence.turn_key,
        "added_at": tx.now,
    }
    return tx.insert_new(table, {**row, "detail": msgspec.to_builtins(evidence)})
