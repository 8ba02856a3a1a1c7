"""Reads one page of an agent's queue into candidates, each with checked evidence, and queues a job for the next."""

from collections.abc import Iterator, Sequence
from functools import partial

from governance.config.fleet import Fleet
from governance.errors import CountersignError, NotYet
from governance.hosts.sweep import SweepResult
from governance.learning import (
    candidates,
    check_evidence,
    cues,
    findings,
    grouping,
    lessons,
    literal_rules,
    pages,
    passages,
    prompts,
    reflection_notes,
    remark_store,
    taken_back,
)
from governance.learning.findings import Finding
from governance.learning.grouping import Group
from governance.learning.ingestion import Ingester
from governance.learning.pages import Page
from governance.learning.passages import Passage
from governance.learning.remarks import Remark
from governance.learning.rule_files import RuleFiles
from governance.ledger import incidents, jobs, key_values
from governance.ledger.database import Ledger, Tx
from governance.ledger.incidents import FLEET
from governance.ledger.jobs import Job, Receipt
from governance.models import budget, fitting
from governance.models.budget import Amount
from governance.models.gateway import Gateway
from governance.models.protocol import Stopped, TooLong, UnusableReply
from governance.text.normalise import fingerprint, fold

JOB = "reflector"
LESSONS_A_REPLY = 30  # as reflector.md says
MAX_REPLY_TOKENS = 6000
_MAX_CONSIDERED = 100  # of a reply that ignores the limit
_MAX_DISCARDS_LISTED = 20
_SMALLEST_PAGE_CHARS = 1500
_SHORT_PAGES = "short_pages"


class Reflector:
    def __init__(
        self,
        ledger: Ledger,
        fleet: Fleet,
        ingester: Ingester,
        gateway: Gateway,
        files: RuleFiles,
        embedding_model: str,
    ) -> None:
        self._ledger = ledger
        self._fleet = fleet
        self._ingester = ingester
        self._gateway = gateway
        self._files = files
        self._embedding_model = embedding_model

    def run(self, job: Job) -> Receipt:
        if job.agent not in self._fleet.agents:
            raise CountersignError(f"{job.agent} is no longer in fleet.yaml")
        swept = self._ingester.sweep(job.agent)
        self._files.publish()  # for the skeptic, which may run on another node
        has_model = self._gateway.provider is not None
        since = job.args.get("since")
        page_number = job.args.get("page", 1)
        if since is not None and page_number == 1:
            states = ["declined"]
            if has_model:
                states.append("skimmed")
            self._ingester.reopen(job.agent, states, since)

        receipt = _new_receipt(swept)
        has_more = False
        try:
            if has_model:
                has_more = self._with_model(job, since or 0, receipt)
            else:
                has_more = self._with_rules(job, since or 0, receipt)
            receipt["outcome"] = _outcome(receipt, swept)
        except Stopped as stop:
            receipt |= {"outcome": "stopped", "reason": str(stop)}

        with self._ledger.write() as tx:
            key_values.put(
                tx, f"reflection_owed:{job.agent}", receipt["outcome"] == "stopped"
            )
            agents = {job.agent}
            for candidate_id in receipt["candidates"]:
                agents.add(candidates.get(tx, candidate_id).agent)
            candidates.send_to_skeptic(tx, agents, job)
            receipt["still_queued"] = passages.backlog(tx, job.agent)[0]
            if has_more:
                # A job of its own waits its turn, so one agent's history cannot take the whole day's cap.
                jobs.add(
                    tx,
                    JOB,
                    job.agent,
                    {**job.args, "page": page_number + 1},
                    parent=job,
                )
        return receipt

    def _with_model(self, job: Job, since: float, receipt: Receipt) -> bool:
        """Returns whether another page should follow."""
        with self._ledger.write() as tx:
            passages.drop_strangers(tx, job.agent)  # a model is never shown them
            queued = passages.queued(tx, job.agent, since)
            new = remark_store.add(tx, job.agent, queued)
        if not queued:
            return False

        page, prompt = self._affordable_page(
            job.agent, queued, new, self._groups(job.agent, new)
        )
        reply = self._ask(job, page, prompt, receipt)
        session_ids = {passage.session_id for passage in page.queued}
        replay = partial(self._ingester.replay, job.agent, session_ids)
        found = findings.of_reply(
            job.agent, reply.lessons[:_MAX_CONSIDERED], page, replay
        )
        check_evidence.confirm(
            self._ledger, self._fleet, job.agent, found, page.passages
        )
        proposed_notes = reflection_notes.without_rules(reply.notes, reply.lessons)
        noted = reflection_notes.check(proposed_notes, page.queued)

        done = {passage.key for passage in page.queued}
        with self._ledger.write() as tx:
            receipt["notes"] = reflection_notes.record(
                tx, self._fleet, self._ingester.home, job.agent, noted
            )
            self._record(tx, job.agent, found, receipt)
            if self._page_chars(tx) == self._fleet.models.reflector_input_chars:
                incidents.resolve(tx, FLEET, _SHORT_PAGES)
            if len(reply.lessons) >= LESSONS_A_REPLY and (
                receipt["candidates"] or receipt["restated"]
            ):
                done -= _left_behind(page, found)
            passages.close(tx, job.agent, done, "reflected")
            passages.close(
                tx, job.agent, {passage.key for passage in page.skipped}, "skipped"
            )
            receipt |= {
                "passages": len(page.queued),
                "skipped_failures": len(page.skipped),
            }
            return bool(done) and passages.has_more(tx, job.agent, since)

    def _with_rules(self, job: Job, since: float, receipt: Receipt) -> bool:
        with self._ledger.read() as tx:
            queued = passages.queued(tx, job.agent, since)
        found = list(_stated_outright(queued))
        noted = reflection_notes.by_cues(queued)
        with self._ledger.write() as tx:
            # Only a model can tell that a plain request is a habit, so without one those are not kept.
            remark_store.add(tx, job.agent, queued, only_objections=True)
            receipt["notes"] = reflection_notes.record(
                tx, self._fleet, self._ingester.home, job.agent, noted
            )
            self._record(tx, job.agent, found, receipt)
            passages.close(
                tx, job.agent, {passage.key for passage in queued}, "skimmed"
            )
            receipt["passages"] = len(queued)
            return bool(queued) and passages.has_more(tx, job.agent, since)

    def _groups(self, agent: str, new: Sequence[Remark]) -> list[Group]:
        """The new remarks that are like each other, or like what was said earlier to any agent."""
        if not new:
            return []
        with self._ledger.read() as tx:
            rows = remark_store.newest(tx, agent)
        new_turns = {remark.turn_key for remark in new}
        # Two agents may read one transcript, and a turn is one occasion however often it is stored.
        rows = [
            row
            for row in rows
            if row["agent"] == agent or row["turn_key"] not in new_turns
        ]
        compared = list(dict.fromkeys([*new, *map(remark_store.as_remark, rows)]))
        if len({remark.turn_key for remark in compared}) < 2:
            return []
        packed = remark_store.with_vectors(self._ledger, self._embedding_model, rows)
        return grouping.find(new, grouping.Index(compared, packed))

    def _affordable_page(
        self,
        agent: str,
        queued: Sequence[Passage],
        new: Sequence[Remark],
        groups: Sequence[Group],
    ) -> tuple[Page, str]:
        """As much as fits the input limit and what is left of today's caps."""
        with self._ledger.read() as tx:
            sharing = self._files.sharing(agent)
            known = [candidate.rule for candidate in candidates.unsettled(tx, sharing)]
            known += [lesson.payload["rule"] for lesson in lessons.known(tx, sharing)]
            left = budget.left_for(tx, self._fleet, JOB, counting_calls_in_flight=False)
            chars = self._page_chars(tx)
        while True:
            page = pages.compose(queued, new, groups, chars)
            prompt = prompts.reflector_prompt(page, known, self._fleet.schedule)
            if (
                left.covers(self.worst_case(len(prompt.encode())))
                or chars < _SMALLEST_PAGE_CHARS
            ):
                return page, prompt
            chars //= 2

    def _page_chars(self, tx: Tx) -> int:
        models = self._fleet.models
        shortened = fitting.page_chars(tx, models.reflector)
        if shortened is None:
            return models.reflector_input_chars
        return min(shortened, models.reflector_input_chars)

    def _shorten_pages(self, prompt: str) -> bool:
        """Returns whether a shorter page is left to try."""
        model = self._fleet.models.reflector
        with self._ledger.write() as tx:
            chars = min(self._page_chars(tx), len(prompt)) // 2
            if chars < _SMALLEST_PAGE_CHARS:
                return False
            fitting.shorten_pages(tx, model, chars)
            detail = (
                f"{model} cannot read a whole page of transcripts, so it now gets {chars:,} characters at a time. "
                "Nothing is lost. It would learn more with a larger context window "
                "(for Ollama, set OLLAMA_CONTEXT_LENGTH) or rate limit."
            )
            incidents.report(tx, FLEET, _SHORT_PAGES, detail, urgent=False)
        return True

    def worst_case(self, prompt_bytes: int) -> Amount:
        size = prompt_bytes + len(prompts.REFLECTOR_SYSTEM) + 100
        return self._gateway.worst_case(
            self._fleet.models.reflector, size, MAX_REPLY_TOKENS
        )

    def _ask(
        self, job: Job, page: Page, prompt: str, receipt: Receipt
    ) -> prompts.Reflection:
        model = self._fleet.models.reflector
        try:
            reply, cost = self._gateway.ask(
                job,
                model,
                prompts.REFLECTOR_SYSTEM,
                prompt,
                prompts.Reflection,
                MAX_REPLY_TOKENS,
            )
        except UnusableReply as error:
            if isinstance(error, TooLong) and self._shorten_pages(prompt):
                raise NotYet("a shorter page follows", after_seconds=1) from None
            if job.is_last_attempt:
                with self._ledger.write() as tx:
                    passages.note_failure(
                        tx, job.agent, [passage.key for passage in page.queued]
                    )
            raise
        receipt |= {"usd": cost.usd, "tokens": cost.tokens}
        return reply

    def _record(
        self, tx: Tx, agent: str, found: Sequence[Finding], receipt: Receipt
    ) -> None:
        seen = candidates.already_proposed(tx, agent)
        unsettled = candidates.unsettled(tx, self._fleet.agents)
        sharing = self._files.sharing(agent)
        for finding in findings.merged(found):
            rule = finding.rule
            support = finding.support
            sources = [quote.turn_key for quote in support] or [fold(finding.quote)]
            marks = {(fingerprint(rule), source) for source in sources}
            if marks <= seen:
                continue
            seen |= marks

            if finding.discarded_for:
                if len(receipt["discarded"]) < _MAX_DISCARDS_LISTED:
                    discarded = candidates.discard(
                        tx, agent, rule, support, finding.quote, finding.discarded_for
                    )
                    receipt["discarded"].append(discarded)
            elif same := lessons.same_text(tx, rule, support, sharing):
                if lessons.add_evidence(tx, same, support, sharing):
                    receipt["restated"].append(same.id)
            else:
                receipt["candidates"] += candidates.propose(
                    tx, agent, rule, support, unsettled, finding.tested_check
                )
        # a sweep may have found a rewind while the model was reading
        taken_back.withdraw(tx, agent, taken_back.keys_of(tx, agent))


def _new_receipt(swept: SweepResult) -> Receipt:
    return {
        "new_turns": swept.new_turns,
        "unreadable": swept.problems[:10],
        "passages": 0,
        "skipped_records": dict(swept.skipped),
        "skipped_failures": 0,
        "usd": 0,
        "tokens": 0,
        "candidates": [],
        "restated": [],
        "discarded": [],
        "notes": [],
    }


def _outcome(receipt: Receipt, swept: SweepResult) -> str:
    if receipt["passages"]:
        return "reflected"
    if swept.blind:
        return "blind"
    return "nothing_new"


def _stated_outright(queued: Sequence[Passage]) -> Iterator[Finding]:
    for passage in queued:
        if passage.kind in ("operator", "stranger"):
            for rule, quote in literal_rules.rules_in(passage.entries[-1]):
                yield findings.check(rule, quote, [passage])


def _left_behind(page: Page, found: Sequence[Finding]) -> set[str]:
    """A full reply may have left lessons out, so the likely corrections that it did not cite get another page."""
    cited = {support.turn_key for finding in found for support in finding.support}
    return {
        passage.key for passage in page.queued if passage.score >= cues.CORRECTING
    } - cited
