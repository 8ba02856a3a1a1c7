"""One pass over what an agent has done since the last: at most five candidates, each with checked evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from governance.config.fleet import Fleet
from governance.errors import CountersignError
from governance.learning import candidates, cues, evidence, lessons, noting, passages, prompts, rule_text
from governance.learning.evidence import Evidence, Refuted
from governance.learning.intake import Intake
from governance.learning.passages import Passage
from governance.learning.rule_files import RuleFiles
from governance.ledger import facts
from governance.ledger.database import Ledger, Tx
from governance.ledger.jobs import Job, Receipt
from governance.memory import screening
from governance.models import budget
from governance.models.budget import Amount
from governance.models.gateway import Gateway
from governance.models.protocol import Stopped, UnusableReply
from governance.text.normalise import fingerprint, fold

JOB = "reflector"
MAX_LESSONS = 5
MAX_REPLY_TOKENS = 4000
_MAX_CONSIDERED = 20  # of a reply that ignores the limit
_SMALLEST_BATCH_CHARS = 1500
_RULE_BASED_CHARS = 4_000_000


@dataclass(frozen=True, slots=True)
class _Checked:
    rule: str
    evidence: Evidence | str  # the bare quote where it was refuted
    passage: Passage | None
    discarded_for: str


class Reflector:
    def __init__(self, ledger: Ledger, fleet: Fleet, intake: Intake, gateway: Gateway, files: RuleFiles) -> None:
        self._ledger, self._fleet, self._intake = ledger, fleet, intake
        self._gateway, self._files = gateway, files

    def run(self, job: Job) -> Receipt:
        if job.agent not in self._fleet.agents:
            raise CountersignError(f"{job.agent} is no longer in fleet.yaml")
        swept = self._intake.sweep(job.agent)
        self._files.publish()  # for the skeptic, which may run on another node
        has_model = self._gateway.provider is not None
        if (since := job.args.get("since")) is not None:
            self._intake.reopen(job.agent, ("declined", "skimmed") if has_model else ("declined",), since)
        receipt: Receipt = {"new_turns": swept.new_turns, "unreadable": swept.problems[:10], "passages": 0}
        receipt |= {"skipped_records": dict(swept.skipped), "usd": 0, "tokens": 0}
        receipt |= {"candidates": [], "restated": [], "discarded": [], "notes": []}
        try:
            (self._with_model if has_model else self._with_rules)(job, since or 0, receipt)
            receipt["outcome"] = "reflected" if receipt["passages"] else "blind" if swept.blind else "nothing_new"
        except Stopped as stop:
            receipt |= {"outcome": "stopped", "reason": str(stop)}
        with self._ledger.write() as tx:
            facts.put(tx, f"reflection_owed:{job.agent}", receipt["outcome"] == "stopped")
            candidates.send_to_skeptic(tx, [job.agent], job)
            receipt["still_queued"] = passages.backlog(tx, job.agent)[0]
        return receipt

    def _with_model(self, job: Job, since: float, receipt: Receipt) -> None:
        with self._ledger.write() as tx:
            passages.drop_strangers(tx, job.agent)  # a model is never shown them
            batch, prompt = self._affordable_batch(tx, job.agent, since)
        if not batch:
            return
        model = self._fleet.models.reflector
        try:
            reply, cost = self._gateway.ask(
                job, model, prompts.REFLECTOR_SYSTEM, prompt, prompts.Reflection, MAX_REPLY_TOKENS
            )
        except UnusableReply:
            if job.is_last_attempt:
                with self._ledger.write() as tx:
                    passages.note_failure(tx, job.agent, [each.key for each in batch])
            raise
        receipt |= {"usd": cost.usd, "tokens": cost.tokens}
        replay = partial(self._intake.replay, job.agent, {each.session_id for each in batch})
        checked = [_check(each.rule, each.quote, batch, replay) for each in reply.lessons[:_MAX_CONSIDERED]]
        cited = {each.passage.key for each in checked if each.passage}
        # A full reply may have left lessons behind, so the telling passages that it did not cite get another pass.
        telling = {each.key for each in batch if each.score >= cues.STANDING} - cited
        noted = noting.check(reply.notes, batch)
        with self._ledger.write() as tx:
            receipt["notes"] = noting.record(tx, self._fleet, self._intake.home, job.agent, noted)
            left_over = self._record(tx, job.agent, checked, receipt)
            if len(reply.lessons) >= MAX_LESSONS and receipt["candidates"] + receipt["restated"] and cited:
                left_over |= telling
            passages.close(tx, job.agent, {each.key for each in batch} - left_over, "reflected")
        receipt["passages"] = len(batch)

    def _with_rules(self, job: Job, since: float, receipt: Receipt) -> None:
        with self._ledger.read() as tx:
            batch = passages.choose(tx, job.agent, since, _RULE_BASED_CHARS)
        checked = [_check(rule, quote, [passage], lambda: iter(())) for passage, rule, quote in _instructions(batch)]
        noted = noting.by_cues(batch)
        with self._ledger.write() as tx:
            receipt["notes"] = noting.record(tx, self._fleet, self._intake.home, job.agent, noted)
            left_over = self._record(tx, job.agent, checked, receipt)
            passages.close(tx, job.agent, {each.key for each in batch} - left_over, "skimmed")
        receipt["passages"] = len(batch)

    def _affordable_batch(self, tx: Tx, agent: str, since: float) -> tuple[list[Passage], str]:
        """As much as fits the input limit and what is left of today's caps."""
        known = lessons.known(tx, self._files.sharing(agent))
        left = budget.left_for(tx, self._fleet, JOB, counting_calls_in_flight=False)
        chars = self._fleet.models.reflector_input_chars
        while True:
            batch = passages.choose(tx, agent, since, chars)
            prompt = prompts.reflector_prompt(batch, known)
            if left.covers(self.worst_case(len(prompt.encode()))) or chars < _SMALLEST_BATCH_CHARS:
                return batch, prompt
            chars //= 2

    def worst_case(self, prompt_bytes: int) -> Amount:
        size = prompt_bytes + len(prompts.REFLECTOR_SYSTEM) + 100
        return self._gateway.worst_case(self._fleet.models.reflector, size, MAX_REPLY_TOKENS)

    def _record(self, tx: Tx, agent: str, checked: Sequence[_Checked], receipt: Receipt) -> set[str]:
        """Store the candidates; returns the passages whose lessons were over the limit, and stay queued."""
        seen = candidates.already_proposed(tx, agent)
        fresh: set[str] = set()
        left_over: set[str] = set()
        for each in checked:
            wording = fingerprint(each.rule)
            mark = (
                wording,
                each.evidence.turn_key if isinstance(each.evidence, Evidence) else fold(each.evidence),
            )
            if mark in seen:
                continue
            if not isinstance(each.evidence, Evidence) or each.discarded_for:
                if len(receipt["discarded"]) < _MAX_CONSIDERED:
                    receipt["discarded"].append(candidates.add(tx, agent, each.rule, each.evidence, each.discarded_for))
            elif same := lessons.same_text(tx, each.rule, each.evidence, self._files.sharing(agent)):
                if lessons.add_evidence(tx, same, each.evidence):
                    receipt["restated"].append(same.id)
            elif len(fresh | {wording}) <= MAX_LESSONS:
                fresh.add(wording)
                receipt["candidates"].append(candidates.add(tx, agent, each.rule, each.evidence))
            elif each.passage:
                left_over.add(each.passage.key)
            seen.add(mark)
        return left_over


def _instructions(batch: Sequence[Passage]) -> Iterator[tuple[Passage, str, str]]:
    for passage in batch:
        if passage.kind in ("operator", "stranger"):
            for rule, quote in cues.standing_instructions(passage.entries[-1].own_words):
                yield passage, rule, quote


def _check(written: str, quote: str, batch: Sequence[Passage], replay: evidence.Replay) -> _Checked:
    rule = rule_text.tidy(written)
    try:
        found, passage = evidence.check(quote, batch, replay)
    except Refuted as refuted:
        return _Checked(rule, quote, None, rule_text.defect(rule) or str(refuted))
    if found.basis == "failure" and screening.passing_subject(rule):
        return _Checked(rule, found, passage, "it rests on something being out of order, which will pass")
    return _Checked(rule, found, passage, rule_text.defect(rule) or "")
