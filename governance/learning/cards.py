"""Renders a lesson's card. In a digest a card has no closing line, so own_output.py recognises its last line."""

from governance.app import App
from governance.config.fleet import ALL_AGENTS, agent_label
from governance.config.local_time import date_mark, day_of, list_of_days, short_date
from governance.learning import (
    blocked_rules,
    checks,
    lesson_checks,
    lessons,
    occasions,
    placements,
    sharing,
)
from governance.learning.blocked_rules import BlockedFile
from governance.learning.candidates import Candidate
from governance.learning.evidence import Evidence, occasions_of, window_around
from governance.learning.lessons import Lesson
from governance.learning.services import get_rule_files
from governance.ledger import audit
from governance.ledger.database import Tx
from governance.ledger.outbox import Buttons, buttons_for
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.marks import Mark
from governance.text.normalise import clip, fingerprint, plural
from governance.text.paths import short_path
from governance.text.topic import overlap, topic

_REPEATS_SHOWN = 12
_TWINS_NAMED = 6
_OBSTACLES_SHOWN = 3
_FILES_SHOWN = 10
_HISTORY_SHOWN = 15
_BUTTONS = {
    "pending": ("Apply", "Reject", "Edit", "Why"),
    "superseded": ("Why",),
    "undone": ("Revive", "Why"),
}
_CONTEXT_CHARS = 700
_MAX_QUOTES = 3
_QUOTE_CHARS = 160
_MAX_DAYS_LISTED = 6
_SPEAKERS = {"operator": "Operator", "agent": "Agent", "tool": "Tool"}
_BASES = {
    "pasted": "⚠️ From text that you pasted or forwarded, not from your own words. Context:",
    "failure": "⚠️ From the agent's own failure and fix, not from you. Context:",
}
_DOUBTS = {
    "headless": "⚠️ A headless prompt: a script could have sent it.",
    "unconfirmed": "⚠️ The host did not confirm that the sender was you.",
    "relayed": "Typed while the agent worked; the host does not record by whom.",
}
_STANDING = {
    "pending": "pending",
    "rejected": "which you rejected",
    "undone": "which you took out",
}


class LessonCards:
    def __init__(self, app: App) -> None:
        self._app = app
        self._fleet = app.fleet
        self._files = get_rule_files(app)
        self._open_lessons: sharing.OpenLessons | None = None

    def text(
        self, tx: Tx, proposal: Proposal, obstacles_shown: int | None = _OBSTACLES_SHOWN
    ) -> str:
        lesson = lessons.of(proposal)
        evidence = lessons.evidence_for(tx, proposal.id)
        readers = ", ".join(self._files.readers(proposal.agent))
        header = f"{proposal.id} · {agent_label(readers)}"
        if proposal.state != "pending":
            header += f" · {self.state(tx, proposal)}"
        lines = [header, lesson.rule, ""]
        lines += self._evidence_lines(tx, proposal, evidence)
        lines += lesson_checks.card_lines(self._app, tx, proposal)
        lines += self._relations(tx, proposal, lesson)
        lines += self._sharing_lines(tx, proposal)
        lines += self._app.card_notes(tx, proposal.id)
        if proposal.obstacle:
            lines.append(f"⛔ Not applied: {obstacle_text(proposal.obstacle)}")
        lines += self._blocked_lines(tx, proposal, obstacles_shown)
        lines.append(_skeptics_view(lesson))
        return "\n".join(lines)

    def buttons(self, tx: Tx, proposal: Proposal) -> Buttons:
        rows = buttons_for(proposal.id, _BUTTONS.get(proposal.state, ("Undo", "Why")))
        if self._twins(tx, proposal):
            return (*rows, (("Share with all agents", f"share {proposal.id}"),))
        first_agent = sharing.shared_from(tx, proposal)
        if proposal.state in lessons.IN_FORCE and first_agent in self._fleet.agents:
            return (*rows, ((f"Only for {first_agent}", f"undo share {proposal.id}"),))
        return rows

    def why(self, tx: Tx, proposal: Proposal) -> str:
        """The card, and then its evidence, its place in the rule files and its history."""
        lesson = lessons.of(proposal)
        evidence = lessons.evidence_for(tx, proposal.id)
        first = evidence[0]
        lines = [self.text(tx, proposal, obstacles_shown=None), ""]
        lines += self._source_lines(tx, first)
        repeats = [
            occasion
            for occasion in occasions_of(evidence)
            if occasion.turn_key != first.turn_key
        ]
        lines += [
            f"Again: {self.quotation(tx, repeat)}"
            for repeat in repeats[-_REPEATS_SHOWN:]
        ]
        if lesson.checked_by:
            lines.append(f"Checked by {lesson.checked_by}.")
        lines += _file_lines(tx, proposal)
        lines += self._app.why_notes(tx, proposal.id)
        lines += ["", "History:"]
        lines += self._history(tx, proposal)
        return "\n".join(lines)

    def marks(self, tx: Tx, proposal: Proposal) -> tuple[Mark, ...]:
        """The context around the quote is folded. The rule, the quote and the warnings never are."""
        schedule = self._fleet.schedule
        found = []
        for first in lessons.evidence_for(tx, proposal.id)[:1]:
            if first.basis in _BASES:
                found.append(Mark("fold", _context(first), f"{_BASES[first.basis]}\n"))
            else:
                lines = [f"│ {line}" for line in first.context.splitlines()]
                found.append(Mark("fold", "\n".join(lines), "\nContext:\n"))
            if first.at:
                speaker = f"\n{_SPEAKERS[first.speaker]}, "
                found.append(date_mark(schedule, first.at, tx.now, speaker))
        if proposal.decided_at:
            decider = f"by {proposal.decided_by}, "
            found.append(date_mark(schedule, proposal.decided_at, tx.now, decider))
        return tuple(found)

    def _source_lines(self, tx: Tx, first: Evidence) -> list[str]:
        if first.is_taught:
            return [
                self.quotation(tx, first),
                f"You taught it yourself; trust: {first.trust}.",
            ]
        lines = []
        if first.basis == "typed":  # the other cards show it already
            lines.append("Context:")
            lines += [f"│ {line}" for line in first.context.splitlines()]
        lines.append(f"Session {first.session_id}; trust: {first.trust}.")
        return lines

    def _twins(self, tx: Tx, proposal: Proposal) -> list[Proposal]:
        """The same rule as lessons of agents with other rule files. Empty once the fleet has it."""
        if proposal.agent == ALL_AGENTS or proposal.state not in lessons.OPEN:
            return []
        if self._open_lessons is None:
            self._open_lessons = sharing.OpenLessons(tx)
        same = self._open_lessons.saying(proposal.payload["rule"])
        if any(lesson.agent == ALL_AGENTS for lesson in same):
            return []
        readers = self._files.readers(proposal.agent)
        return [
            lesson
            for lesson in same
            if lesson.agent in self._fleet.agents and lesson.agent not in readers
        ]

    def _sharing_lines(self, tx: Tx, proposal: Proposal) -> list[str]:
        if twins := self._twins(tx, proposal):
            return [
                f"Also taught to {_owners(twins)}. “share {proposal.id}” makes it one rule for all agents."
            ]
        if proposal.agent != ALL_AGENTS or proposal.state not in lessons.IN_FORCE:
            return []
        sentences = []
        if first_agent := sharing.shared_from(tx, proposal):
            sentences.append(f"Shared from {first_agent}.")
        if superseded := sharing.superseded_twins(tx, proposal):
            sentences.append(f"It replaces the same lesson of {_owners(superseded)}.")
            checked = [twin.id for twin in superseded if checks.of(tx, twin)]
            if checked and not checks.of(tx, proposal):
                sentences.append(f"It does not have the check of {', '.join(checked)}.")
        sentences.append("Agents that you add later get it too.")
        return [" ".join(sentences)]

    def _blocked_lines(
        self, tx: Tx, proposal: Proposal, limit: int | None
    ) -> list[str]:
        blocked = blocked_rules.of_rule(tx, proposal, self._fleet.agents)
        lines = [f"⛔ Not {blocked_line(file)}" for file in blocked[:limit]]
        if len(lines) < len(blocked):
            lines.append(f"⛔ And {plural(len(blocked) - len(lines), 'more file')}.")
        return lines

    def _history(self, tx: Tx, proposal: Proposal) -> list[str]:
        lines: list[str] = []
        for entry in audit.trail(tx, proposal.id):
            action = entry["action"].partition(".")[2]
            # The track record counts what a check has stopped.
            if action == "done" or entry["action"].startswith("check."):
                continue
            line = f"{self.date(tx, entry['at'])} {action}"
            if entry["actor"] != audit.SYSTEM:
                line += f" by {entry['actor']}"
            # A fleet rule is written once for each agent.
            if not lines or lines[-1] != line:
                lines.append(line)
        return lines[-_HISTORY_SHOWN:]

    def quotation(self, tx: Tx, evidence: Evidence) -> str:
        speaker = _SPEAKERS[evidence.speaker]
        date = self.date(tx, evidence.at)
        return f"{speaker}, {date}: “{evidence.sentence}”"

    def state(self, tx: Tx, proposal: Proposal) -> str:
        decided = f"by {proposal.decided_by}, {self.date(tx, proposal.decided_at)}"
        match proposal.state:
            case "approved":
                return f"approved {decided}, being written"
            case "done":
                return f"✅ applied {decided}"
            case "rejected" if proposal.note:
                return f"❌ rejected {decided} ({clip(proposal.note, 100)})"
            case "rejected":
                return f"❌ rejected {decided}"
            case "undone":
                return f"↩️ undone {decided}"
            case "expired":
                return f"withdrawn, as {proposal.note}"
            case "superseded":
                return f"superseded by {proposal.superseded_by}"
            case _:
                return proposal.state

    def date(self, tx: Tx, moment: float | None) -> str:
        if not moment:
            return "an unknown date"
        return short_date(self._fleet.schedule, moment, tx.now)

    def _evidence_lines(
        self, tx: Tx, proposal: Proposal, evidence: list[Evidence]
    ) -> list[str]:
        first = evidence[0]
        if first.basis in _BASES:
            lines = [self.quotation(tx, first), _BASES[first.basis], _context(first)]
            distinct = occasions.distinct(evidence)
            if len(distinct) > 1:
                last_date = self.date(tx, distinct[-1].at)
                lines.append(f"Came up {len(distinct)} times, last on {last_date}.")
            return lines

        typed = occasions.distinct(
            quote for quote in evidence if quote.basis == "typed"
        )
        doubts = {quote.doubt for quote in (first, *typed)}
        warnings = [text for doubt, text in _DOUBTS.items() if doubt in doubts]
        if len(typed) == 1 and first.is_taught:
            return []  # the rule is the quote
        if len(typed) == 1:
            return [self.quotation(tx, first), *warnings]

        lines = [self._how_often(tx, typed)]
        for quote in _quotes_to_show(proposal, first, typed):
            sentence = quote.sentence
            if quote is not first:
                sentence = clip(sentence, _QUOTE_CHARS)
            line = f"│ “{sentence}”"
            if not quote.is_said_to([proposal.agent]):
                line += f" (to {quote.said_to})"
            lines.append(line)
        return lines + warnings

    def _how_often(self, tx: Tx, said: list[Evidence]) -> str:
        schedule = self._fleet.schedule
        times = [quote.at for quote in said if quote.at]
        lead = f"You said this {len(said)} times"
        if not times:
            return f"{lead}:"
        days = {day_of(schedule, moment) for moment in times}
        if len(days) > _MAX_DAYS_LISTED:
            first_and_last = list_of_days(schedule, (times[0], times[-1]), tx.now)
            return f"{lead}, between {first_and_last}:"
        return f"{lead}, on {list_of_days(schedule, times, tx.now)}:"

    def _relations(self, tx: Tx, proposal: Proposal, lesson: Lesson) -> list[str]:
        if proposal.state in lessons.IN_FORCE:
            return _superseded_lines(tx, proposal, lesson)
        if proposal.state != "pending":
            return []
        lines = []
        if lesson.reverses:
            other = proposals.latest_version(tx, lesson.reverses)
            verb = "would supersede"
            if other.state in ("rejected", "undone"):
                verb = "reverses"
            elif not lessons.may_supersede(proposal, other):
                verb = "contradicts, and would not supersede,"
            lines.append(f"⚔️ Conflict: {verb} {_mention(other)}")
        if lesson.replaces:
            other = proposals.latest_version(tx, lesson.replaces)
            verb = "Rewords"
            if not lessons.may_supersede(proposal, other):
                verb = "Would stand beside"
            lines.append(f"{verb} {_mention(other)}")
        if lesson.similar_to:
            other = proposals.latest_version(tx, lesson.similar_to)
            lines.append(f"Possible duplicate of {_mention(other)}")
        return lines


def rule_line(proposal: Proposal, *more: str) -> str:
    return " · ".join((proposal.id, *more, proposal.payload["rule"]))


def blocked_line(blocked: BlockedFile) -> str:
    return f"yet for {', '.join(blocked.agents)}: {obstacle_text(blocked.obstacle)}"


def obstacle_text(obstacle: dict[str, str]) -> str:
    path = short_path(obstacle["path"])
    if obstacle["kind"] == "tracked":
        return f"it goes into {path}, which git tracks, so your teammates may get it."
    if obstacle["kind"] == "unloaded":
        return f"{path} is not loaded: {obstacle['detail']}."
    if obstacle["kind"] == "full":
        return f"it does not fit in {path}: {obstacle['detail']}."
    return f"{path or 'its file'} cannot be written: {obstacle['detail']}."


def thrown_out(candidate: Candidate) -> str:
    return f"Thrown out · {_rule_and_quote(candidate)}\nWhy: {candidate.reason.rstrip('.。')}."


def waiting_for_a_repeat(candidate: Candidate) -> str:
    why = f"{candidate.reason.rstrip('.。')}. It comes back if you say it again."
    return f"Waiting · {_rule_and_quote(candidate)}\nWhy: {why}"


def _owners(twins: list[Proposal]) -> str:
    named = ", ".join(
        f"{agent_label(twin.agent)} ({twin.id})" for twin in twins[:_TWINS_NAMED]
    )
    if len(twins) > _TWINS_NAMED:
        return f"{named} and {len(twins) - _TWINS_NAMED} more"
    return named


def _superseded_lines(tx: Tx, proposal: Proposal, lesson: Lesson) -> list[str]:
    """`teach` applies a lesson whose card the operator may never have seen, so the card says what that took out."""
    named = (lesson.reverses, lesson.replaces)
    if not any(named):
        return []
    superseded = proposals.superseded_by(tx, proposal.id)
    return [f"It supersedes {old.id}." for old in superseded if old.id in named]


def _file_lines(tx: Tx, proposal: Proposal) -> list[str]:
    placed = placements.of_lesson(tx, proposal.id)
    lines = []
    for placement in placed[:_FILES_SHOWN]:
        commit = placement.commit_id or "pending"
        lines.append(f"In {short_path(str(placement.path))}, commit {commit[:8]}.")
    if len(placed) > _FILES_SHOWN:
        lines.append(f"And in {plural(len(placed) - _FILES_SHOWN, 'more file')}.")
    return lines


def _quotes_to_show(
    proposal: Proposal, first: Evidence, typed: list[Evidence]
) -> list[Evidence]:
    """The quote that the rule was made from, and those that say it most plainly. Oldest first."""
    subject = topic(proposal.payload["rule"])

    def rank(quote: Evidence) -> tuple[float, float]:
        relevance = overlap(topic(quote.sentence), subject)
        return -relevance, -(quote.at or 0)

    chosen = {fingerprint(first.sentence): first}
    for quote in sorted(typed, key=rank):
        if len(chosen) < _MAX_QUOTES:
            chosen.setdefault(fingerprint(quote.sentence), quote)
    return sorted(chosen.values(), key=lambda quote: quote.at or 0)


def _mention(other: Proposal) -> str:
    if other.state in lessons.IN_FORCE:
        standing = "in force"
        if other.agent == ALL_AGENTS:
            standing += " for all agents"
    else:
        standing = _STANDING.get(other.state, other.state)
    rule = clip(other.payload["rule"], 160)
    return f"{other.id} ({standing}): “{rule}”"


def _rule_and_quote(candidate: Candidate) -> str:
    quote = clip(candidate.evidence["quote"], 200)
    if quote.lower().rstrip(".") in ("", candidate.rule.lower().rstrip(".")):
        return f"{candidate.agent} · {candidate.rule}"
    return f"{candidate.agent} · {candidate.rule}\nQuote: “{quote}”"


def _skeptics_view(lesson: Lesson) -> str:
    if lesson.revision:
        return f"No model checked this lesson. You approved it as {lesson.revision}."
    if lesson.taught:
        return "Your own wording. No model checked it."
    if lesson.edit_of:
        return f"Your own wording of {lesson.edit_of}. No model checked it."
    if lesson.checked_by is None:
        return "No model checked this lesson."
    if lesson.narrowed:
        verdict = "keep, in these narrower words"
    elif lesson.skeptic_kept:
        verdict = "keep"
    else:
        verdict = "objects"
    return f"Skeptic: {verdict}. {lesson.skeptic_reason}".strip()


def _context(evidence: Evidence) -> str:
    window = window_around(evidence.quote, evidence.context, _CONTEXT_CHARS)
    return "\n".join(f"│ {line}" for line in window.splitlines())
