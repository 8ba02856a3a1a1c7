"""Tells which sessions are runs of one scheduled job, so that its failures add up while other sessions work."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from governance.hosts.turns import Turn
from governance.patrol import likeness
from governance.patrol.vitals import Vitals, short_hash
from governance.text.normalise import fold
from governance.text.redaction import excerpt

K = TypeVar("K")

# A weekly job must be able to fail twice before its first failure is forgotten.
FAILED_RUN_KEPT_SECONDS = 8 * 86_400
_FAILED_RUNS_KEPT = 10
_NAME_CHARS = 60
_SEARCHED_CHARS = 2000
# How schedulers name the job at the top of its prompt.
_HEADINGS = (
    re.compile(r"\[cron:(?P<id>[^\s\]]+) ?(?P<name>[^\]\n]*)\]"),
    re.compile(r"Automation: (?P<name>.*)\nAutomation ID: (?P<id>\S+)"),
    re.compile(r'<scheduled-task name="(?P<id>(?P<name>[^"]+))"'),
)


def note_prompt(vitals: Vitals, turn: Turn) -> None:
    """Takes the job from a session's first prompt. Scripted prompts that differ only in numbers are one job."""
    text = turn.text[:_SEARCHED_CHARS].lstrip()
    for heading in _HEADINGS:
        if named := heading.match(text):
            vitals.job = _brief(named["id"])
            vitals.job_name = _brief(named["name"])
            vitals.is_job_guessed = False
            return
    is_scripted = turn.doubt == "headless" or turn.speaker == "automation"
    if is_scripted:
        vitals.job = short_hash(likeness.without_numbers(text))
        vitals.job_name = _brief(text)
        vitals.is_job_guessed = True


def note_hosts_word(vitals: Vitals, job: str) -> None:
    if vitals.is_job_guessed:
        vitals.job_name = ""
    vitals.job = _brief(job)
    vitals.is_job_guessed = False


def title(vitals: Vitals) -> str:
    if vitals.is_job_guessed or vitals.job_name == vitals.job:
        return f"“{vitals.job_name}”"
    if vitals.job_name:
        return f"“{vitals.job_name}” ({vitals.job})"
    return vitals.job


def by_job(sessions: Mapping[K, Vitals]) -> Iterable[list[K]]:
    """One agent's runs of each job, the latest first. One that is still under way has shown nothing yet."""
    runs: dict[str, list[K]] = {}
    for key in sorted(sessions, key=lambda key: -sessions[key].active_at):
        vitals = sessions[key]
        has_outcome = vitals.errors or (vitals.state == "idle" and vitals.replied_at)
        if vitals.job and has_outcome and not vitals.is_subagent:
            runs.setdefault(vitals.job, []).append(key)
    return runs.values()


def failed_in_a_row(runs: list[K], sessions: Mapping[K, Vitals]) -> list[K]:
    failed = []
    for key in runs:
        if not sessions[key].errors:
            break
        failed.append(key)
    return failed


def worth_keeping(sessions: Mapping[K, Vitals], now: float) -> set[K]:
    """Of one agent's sessions, the failed runs that no later success has made up for."""
    kept = set()
    for runs in by_job(sessions):
        for key in failed_in_a_row(runs, sessions)[:_FAILED_RUNS_KEPT]:
            if now - sessions[key].failed_at < FAILED_RUN_KEPT_SECONDS:
                kept.add(key)
    if kept:  # its latest answer shows that the agent as a whole works
        kept.add(max(sessions, key=lambda key: sessions[key].replied_at))
    return kept


def _brief(text: str) -> str:
    return fold(excerpt(text, _NAME_CHARS))
