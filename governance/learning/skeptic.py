"""One candidate, one job: a second model looks for a reason to reject it, and code acts on the verdict."""

from collections.abc import Sequence

import msgspec

from governance.config.fleet import Fleet
from governance.learning import candidates, lessons, likeness, prompts
from governance.learning.candidates import Candidate
from governance.learning.evidence import Evidence
from governance.learning.lessons import Lesson
from governance.learning.prompts import Verdict
from governance.learning.rule_files import RuleFiles
from governance.ledger import jobs
from governance.ledger.database import Ledger, Tx
from governance.ledger.jobs import Job, Receipt
from governance.models.gateway import Gateway
from governance.models.protocol import Stopped, UnusableReply
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.normalise import clip, fold

AUTO_APPLY = "auto_apply"
MAX_REPLY_TOKENS = 1500
MAX_ROUNDS = 5
_RELATED_LESSONS = 30
_RELATED_LINES = 5


class Skeptic:
    def __init__(self, ledger: Ledger, fleet: Fleet, gateway: Gateway, files: RuleFiles) -> None:
        self._ledger, self._fleet, self._gateway, self._files = ledger, fleet, gateway, files

    def run(self, job: Job) -> Receipt:
        with self._ledger.write() as tx:
            if "candidate" not in job.args:
                return {"outcome": "requeued", "count": candidates.send_to_skeptic(tx, [job.agent], job)}
            candidate = candidates.get(tx, job.args["candidate"])
            if candidate.state != "waiting" or self._merge_same_text(tx, candidate):
                return _receipt(tx, candidate)
            known = lessons.known(tx, self._files.sharing(job.agent))
        related = sorted(known, key=lambda each: -_likeness(candidate, each))[:_RELATED_LESSONS]
        spent: Receipt = {}
        try:
            verdict = self._ask(job, candidate, related, spent) if self._gateway.provider else None
        except (Stopped, UnusableReply) as error:
            with self._ledger.write() as tx:
                _hold(tx, candidate, str(error), counts=isinstance(error, UnusableReply) and job.is_last_attempt)
                if isinstance(error, Stopped):
                    return _receipt(tx, candidate)
            raise
        with self._ledger.write() as tx:
            if candidates.get(tx, candidate.id).state == "waiting" and not self._merge_same_text(tx, candidate):
                self._settle(tx, job, candidate, verdict, [proposals.require(tx, each.id) for each in related])
            return _receipt(tx, candidate) | spent

    def _merge_same_text(self, tx: Tx, candidate: Candidate) -> bool:
        if same := lessons.same_text(tx, candidate.rule, _evidence(candidate), self._files.sharing(candidate.agent)):
            _merge(tx, candidate, same)
        return same is not None

    def _ask(self, job: Job, candidate: Candidate, related: Sequence[Proposal], spent: Receipt) -> Verdict:
        scored = ((likeness.similarity(candidate.rule, line), line) for line in self._files.own_lines(job.agent))
        written = [line for score, line in sorted(scored, reverse=True)[:_RELATED_LINES] if score >= 0.3]
        prompt = prompts.skeptic_prompt(candidate.rule, _evidence(candidate), related, written)
        model = self._fleet.models.skeptic
        verdict, cost = self._gateway.ask(job, model, prompts.SKEPTIC_SYSTEM, prompt, Verdict, MAX_REPLY_TOKENS)
        spent.update(usd=cost.usd, tokens=cost.tokens)
        return verdict

    def _settle(
        self, tx: Tx, job: Job, candidate: Candidate, verdict: Verdict | None, related: Sequence[Proposal]
    ) -> None:
        evidence, reason = _evidence(candidate), clip(fold(verdict.reason), 200) if verdict else ""
        duplicate, reversed_one = _relations(candidate, verdict, related)
        by_operator = evidence.basis == "typed"
        # The operator may change their mind; a model's "it contradicts a rule" must not overrule that.
        rejected = (
            verdict is not None
            and verdict.verdict == "reject"
            and not (verdict.reverses and reversed_one and by_operator)
        )
        if duplicate and not lessons.is_taught_anew(duplicate, evidence):
            _merge(tx, candidate, proposals.latest_version(tx, duplicate.id))
        elif rejected:
            candidates.settle(tx, candidate, "discarded", reason=f"the skeptic rejected it: {reason}")
        elif reversed_one and reversed_one.state in lessons.IN_FORCE and not by_operator:
            why = f"it contradicts your rule {reversed_one.id}, and does not come from your own words"
            candidates.settle(tx, candidate, "discarded", reason=why)
        elif reversed_one and lessons.was_said_after(tx, reversed_one, evidence):
            # A backlog is read newest first, so the older word can arrive second.
            candidates.settle(tx, candidate, "discarded", reason=f"you said the opposite later, in {reversed_one.id}")
        else:
            near = related[0] if related and _likeness(candidate, related[0]) >= likeness.NEAR else None
            lesson = Lesson(
                candidate.rule,
                checked_by=self._fleet.models.skeptic if verdict else None,
                skeptic_kept=verdict is not None and verdict.verdict == "keep",
                skeptic_reason=reason,
                reverses=reversed_one.id if reversed_one else None,
                similar_to=near.id if near and not reversed_one else None,
            )
            staged = lessons.stage(tx, candidate.agent, lesson, [evidence])
            candidates.settle(tx, candidate, "staged", proposal_id=staged.id)
            if self._may_auto_apply(candidate.agent, lesson, evidence):
                proposals.decide(tx, staged, "approved", AUTO_APPLY)
                jobs.add(tx, lessons.RULEBOOK_JOB, args={"only": candidate.agent}, parent=job)

    def _may_auto_apply(self, agent: str, lesson: Lesson, evidence: Evidence) -> bool:
        # Every agent that would load the rule must have opted in, and replacing a rule is never automatic.
        readers = (self._fleet.agents.get(name) for name in self._files.readers(agent))
        opted_in = all(each and each.auto_apply for each in readers)
        return opted_in and lesson.skeptic_kept and evidence.is_operators_typing and not lesson.reverses


def _relations(
    candidate: Candidate, verdict: Verdict | None, related: Sequence[Proposal]
) -> tuple[Proposal | None, Proposal | None]:
    """The lesson that the candidate restates, or else the one that it reverses. Invented ids count for nothing."""
    by_id = {each.id: each for each in related}
    opposed = [each for each in related if likeness.plainly_reverses(candidate.rule, each.payload["rule"])]
    duplicate = by_id.get(verdict.duplicate_of or "") if verdict else None
    named = by_id.get(verdict.reverses or "") if verdict else None
    if duplicate and duplicate is not named and duplicate not in opposed:
        return duplicate, None
    in_force_first = sorted(opposed, key=lambda each: each.state not in lessons.IN_FORCE)
    return None, named or next(iter(in_force_first), None)


def _hold(tx: Tx, candidate: Candidate, reason: str, *, counts: bool) -> None:
    rounds = candidate.rounds + counts
    if rounds < MAX_ROUNDS:
        candidates.hold(tx, candidate, reason, rounds=rounds)
    else:
        candidates.settle(tx, candidate, "discarded", reason=f"the skeptic gave no usable verdict in {rounds} runs")


def _merge(tx: Tx, candidate: Candidate, into: Proposal) -> None:
    lessons.add_evidence(tx, into, _evidence(candidate))
    candidates.settle(tx, candidate, "merged", proposal_id=into.id)


def _evidence(candidate: Candidate) -> Evidence:
    return msgspec.convert(candidate.evidence, Evidence)


def _likeness(candidate: Candidate, lesson: Proposal) -> float:
    return likeness.similarity(candidate.rule, lesson.payload["rule"])


def _receipt(tx: Tx, candidate: Candidate) -> Receipt:
    now = candidates.get(tx, candidate.id)
    return {"outcome": now.state, "candidate": now.id, "proposal": now.proposal_id, "reason": now.reason}
