"""Tells the operator what came of a decision, once the rule files have been written."""

from dataclasses import replace
from itertools import groupby

from governance.config.fleet import ALL_AGENTS, Fleet, agent_label
from governance.errors import CountersignError
from governance.learning import blocked_rules, lesson_checks, lessons, placements
from governance.learning.blocked_rules import BlockedFile
from governance.learning.cards import blocked_line, obstacle_text, rule_line
from governance.learning.rule_files import RuleFiles
from governance.learning.rulebook import Rulebook
from governance.ledger import audit, jobs, outbox
from governance.ledger.database import Ledger, Tx
from governance.ledger.jobs import Job, Receipt
from governance.ledger.outbox import Message
from governance.review import proposals
from governance.review.decisions import full_disk_notice
from governance.review.proposals import Proposal
from governance.review.requests import PHONE, Operator, Request
from governance.text.normalise import plural
from governance.text.paths import short_path

_RETIREMENT_CHOICES = 6
_PATIENCE_SECONDS = 20
_AGENTS_NAMED = 12
_OBSTACLES_ASKED_ABOUT = 3


def start_writing(request: Request, ids: list[str], *, quiet: bool = False) -> int:
    """Queue the job that writes these lessons' rule files, in the same transaction as the decision."""
    operator = request.operator
    return request.start_job(
        lessons.RULEBOOK_JOB,
        ids=ids,
        chat_id=operator.chat_id,
        in_shell=operator.in_shell,
        quiet=quiet,
    )


def queue_delay_notice(tx: Tx, job_id: int, chat_id: int, ids: list[str]) -> None:
    """Queues a notice that goes out only if the worker has not reported in time."""
    text = f"Your decision on {', '.join(ids)} is saved. The files change as soon as the worker gets to it."
    key = jobs.delay_notice_key(job_id)
    outbox.add(
        tx,
        Message(text),
        chat_id,
        key=key,
        delay_seconds=_PATIENCE_SECONDS,
        prompted=True,
    )


def report(
    tx: Tx, fleet: Fleet, files: RuleFiles, job: Job, waiting_for_room: list[str]
) -> Receipt:
    """Tell whoever decided. The terminal reads it from the receipt."""
    if "ids" not in job.args:
        return {}
    chat_id = job.args["chat_id"]
    operator = replace(PHONE, in_shell=job.args["in_shell"])
    decided = [proposals.require(tx, lesson_id) for lesson_id in job.args["ids"]]

    stopped = [lesson for lesson in decided if lesson.obstacle]
    stopped.sort(key=_obstacle_key)
    questions = []
    for _, alike in groupby(stopped, _obstacle_key):
        questions.append(_question(tx, files, operator, list(alike)))
    for lesson in decided:
        questions += _fleet_rule_questions(tx, fleet, files, operator, lesson)
    if unwritten := [lesson.id for lesson in decided if lesson.id in waiting_for_room]:
        questions.append(Message(full_disk_notice(unwritten)))

    sections = [
        _applied(tx, fleet, files, operator, decided),
        _taken_out(tx, fleet, operator, decided),
    ]
    done = "\n\n".join(section for section in sections if section)

    key = f"report:{job.id}"
    if chat_id and not outbox.has_had(tx, key):
        outbox.withdraw(tx, jobs.delay_notice_key(job.id))
        # After a tap, the card itself changes to say what happened.
        if done and not job.args["quiet"]:
            outbox.add(tx, Message(done), chat_id, key=key, prompted=True)
        for question in questions:
            outbox.add(tx, question, chat_id, key=key, prompted=True)
    return {"report": done, "questions": [question.text for question in questions]}


def restore(ledger: Ledger, fleet: Fleet, rules: Rulebook, job: Job) -> Receipt:
    try:
        text = _restore(fleet, rules, job.args["restore"], job.args["actor"])
        receipt: Receipt = {"report": text}
    except CountersignError as error:
        text = str(error)
        receipt = {"questions": [text]}
    if job.args["chat_id"]:
        with ledger.write() as tx:
            outbox.add(tx, Message(text), job.args["chat_id"], prompted=True)
    return receipt


def _restore(fleet: Fleet, rules: Rulebook, agent: str, actor: str) -> str:
    if agent != ALL_AGENTS:
        return rules.restore(agent, actor)
    if problems := rules.restore_all(actor):
        raise CountersignError("\n".join(problems))
    return f"✅ The rules that were written for {_names(list(fleet.local.agents))} stand as you approved them."


def _names(agents: list[str]) -> str:
    if len(agents) > _AGENTS_NAMED:
        return plural(len(agents), "agent")
    return ", ".join(agents)


def _applied(
    tx: Tx, fleet: Fleet, files: RuleFiles, operator: Operator, decided: list[Proposal]
) -> str:
    live = [lesson for lesson in decided if lesson.state == "done"]
    if not live:
        return ""

    lines = [f"✅ Applied {plural(len(live), 'lesson')}"]
    by_agent = sorted(live, key=lambda lesson: lesson.agent)
    for agent, own in groupby(by_agent, lambda lesson: lesson.agent):
        lines += ["", _heading(files, agent)]
        for lesson in own:
            lines.append(rule_line(lesson))
            lines += lesson_checks.short_lines(tx, lesson)
            if agent == ALL_AGENTS:
                lines.append(_written_for(tx, fleet, lesson))
            for old in _superseded_rules(tx, lesson):
                lines.append(f"It supersedes {old.id}.")

    how = operator.phrase(f"undo {live[0].id}")
    lines += ["", f"To take one out again: {how}."]
    return "\n".join(lines)


def _heading(files: RuleFiles, agent: str) -> str:
    if agent == ALL_AGENTS:
        return "All agents, and those that you add later:"
    readers = ", ".join(files.readers(agent))
    return f"{readers} ({short_path(str(files.main(agent)))}):"


def _written_for(tx: Tx, fleet: Fleet, lesson: Proposal) -> str:
    reached = [
        agent
        for agent in fleet.local.agents
        if lesson.id not in blocked_rules.of_agent(tx, agent)
    ]
    return fleet.on_node(f"Written for {_names(reached) or 'no agent yet'}.")


def _taken_out(
    tx: Tx, fleet: Fleet, operator: Operator, decided: list[Proposal]
) -> str:
    lines = []
    for lesson in decided:
        if lesson.state != "undone":
            continue
        left = [
            short_path(str(placement.path))
            for placement in placements.of_lesson(tx, lesson.id)
            if fleet.is_here(placement.agent)
        ]
        if left:
            lines.append(f"Undone, but not yet out of {', '.join(left)}:")
        elif lesson.agent == ALL_AGENTS and fleet.has_nodes:
            lines.append(f"↩️ Undone and taken out on node {fleet.here}:")
        else:
            lines.append("↩️ Undone and taken out:")
        lines.append(rule_line(lesson, agent_label(lesson.agent)))
        for old in _superseded_rules(tx, lesson):
            how = operator.phrase(f"revive {old.id}")
            lines.append(
                f"{old.id}, which it superseded, stays out unless you say {how}."
            )
    return "\n".join(lines)


def _superseded_rules(tx: Tx, lesson: Proposal) -> list[Proposal]:
    """The lessons that this one superseded and that were once in a rule file."""
    superseded = proposals.superseded_by(tx, lesson.id)
    return [old for old in superseded if audit.has_happened(tx, "rule.written", old.id)]


def _question(
    tx: Tx, files: RuleFiles, operator: Operator, stopped: list[Proposal]
) -> Message:
    first, *others = stopped
    lead = f"{first.id} is not applied: {obstacle_text(first.obstacle or {})}"
    if others:
        ids = ", ".join(lesson.id for lesson in others)
        lead += f" The same holds for {ids}."

    kind, _ = _obstacle_key(first)
    return _way_out(tx, operator, lead, first, kind, files.sharing(first.agent))


def _fleet_rule_questions(
    tx: Tx, fleet: Fleet, files: RuleFiles, operator: Operator, lesson: Proposal
) -> list[Message]:
    """One question for all the tracked files, and one for each of the first few other obstacles."""
    tracked = []
    others = []
    for blocked in blocked_rules.of_rule(tx, lesson, fleet.local.agents):
        if blocked.obstacle["kind"] == "tracked":
            tracked.append(blocked)
        else:
            others.append(blocked)

    questions = []
    if tracked:
        questions.append(_tracked_files_question(operator, lesson, tracked))
    for blocked in others[:_OBSTACLES_ASKED_ABOUT]:
        lead = f"{lesson.id} is in force, but not {blocked_line(blocked)}"
        agents = files.sharing(blocked.agents[0])
        questions.append(
            _way_out(tx, operator, lead, lesson, blocked.obstacle["kind"], agents)
        )
    if unasked := others[_OBSTACLES_ASKED_ABOUT:]:
        how = operator.phrase(f"why {lesson.id}")
        count = plural(len(unasked), "more file")
        questions.append(Message(f"{lesson.id} is kept out of {count}: {how}."))
    return questions


def _tracked_files_question(
    operator: Operator, lesson: Proposal, tracked: list[BlockedFile]
) -> Message:
    """It names every file, since one answer allows them all."""
    lines = [
        f"{lesson.id} is in force, but not yet in what git tracks, where your teammates may get it:"
    ]
    for blocked in tracked:
        path = short_path(blocked.obstacle["path"])
        lines.append(f"{', '.join(blocked.agents)}: {path}")
    how = operator.phrase(f"allow {lesson.id}")
    lines.append(f"May I write it there? I ask once, and commit nothing. If so: {how}.")
    return Message("\n".join(lines), ((("Allow and apply", f"allow {lesson.id}"),),))


def _way_out(
    tx: Tx,
    operator: Operator,
    lead: str,
    lesson: Proposal,
    kind: str,
    agents: list[str],
) -> Message:
    """Says how to get past an obstacle of this kind, in the file that these agents share."""
    if kind == "tracked":
        how = operator.phrase(f"allow {lesson.id}")
        text = f"{lead}\nMay I edit this file? I ask once, and commit nothing. If so: {how}."
        return Message(text, ((("Allow and apply", f"allow {lesson.id}"),),))
    again = operator.phrase(f"apply {lesson.id}")
    try_again = ((("Try again", f"apply {lesson.id}"),),)
    if kind == "unloaded":  # the lead says what to do
        return Message(f"{lead}\nThen {again}.", try_again)
    if kind != "full":
        return Message(f"{lead}\nMend that, then {again}.", try_again)

    blocked = blocked_rules.of_agent(tx, agents[0])
    live = proposals.find(tx, "done", kind=lessons.KIND, agents=agents)
    live = [rule for rule in live if rule.id not in blocked]
    # The agents' own rules that have come up least, and longest ago, are offered first.
    live.sort(
        key=lambda rule: (
            rule.agent == ALL_AGENTS,
            len(audit.trail(tx, rule.id)),
            rule.number,
        )
    )
    choices = live[:_RETIREMENT_CHOICES]
    if not choices:
        return Message(
            f"{lead}\nThere is no rule of mine to retire. Retire some of your own text there, then {again}."
        )
    how = operator.phrase(f"replace {choices[0].id} with {lesson.id}")
    lines = [
        lead,
        f"Which rule should I retire? For example: {how}. To make more room, undo others first.",
        "",
    ]
    buttons = []
    for rule in choices:
        if rule.agent == ALL_AGENTS:
            lines.append(rule_line(rule, agent_label(rule.agent)))
        else:
            lines.append(rule_line(rule))
        buttons.append((f"Retire {rule.id}", f"replace {rule.id} with {lesson.id}"))
    return Message("\n".join(lines), outbox.in_rows(buttons))


def _obstacle_key(proposal: Proposal) -> tuple[str, str]:
    obstacle = proposal.obstacle or {}
    return obstacle["kind"], obstacle["path"]
