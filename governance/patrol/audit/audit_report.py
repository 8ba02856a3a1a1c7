"""Formats the audit: the worst findings first, a few of each kind, with advice."""

import re
from typing import Any

from governance.config.fleet import Schedule
from governance.config.local_time import day_and_month, iso
from governance.hosts import registry
from governance.patrol import checks
from governance.patrol.audit import corrections, findings, notes
from governance.patrol.audit.findings import Audited
from governance.patrol.checks import Problem
from governance.text.normalise import clip, plural
from governance.text.paths import short_path

SHOWN = 3
# Claude Code's, whose path would fill the line
_AUTO_MEMORY = re.compile(r"[~/][^\s(]*/projects/[^\s/]+/memory/")
_KINDS = {
    checks.SECRET_IN_MEMORY: (
        "Secrets",
        "They go to the model with every prompt. Remove them, and replace them.",
    ),
    checks.SECRET_IN_REMOTE: (
        "Secrets in git remotes",
        "Use a credential helper, and replace them.",
    ),
    checks.PRIVATE_KEY: (
        "Private keys in the workspace",
        "Move them out of the agent's reach.",
    ),
    corrections.REPEATED: (
        "Corrections that you have had to repeat",
        "With a model, Countersign turns these into rules.",
    ),
    notes.NOT_LOADED: (
        "Written down, but not loaded by the host",
        "If a file is too long, shorten it, or move what matters to its top.",
    ),
    notes.CONTRADICTION: (
        "Likely contradictions",
        "The agent has to guess. Keep one of each.",
    ),
    findings.EMPTY: ("Empty memory", ""),
    notes.PUBLIC_IP: (
        "Public IP addresses",
        "Keep them out of a file that may be shared.",
    ),
    checks.MEMORY_TOO_LONG: (
        "Long memory files",
        "Prune them, or move topics to files of their own.",
    ),
    notes.DUPLICATE: ("Duplicates", ""),
    checks.DEAD_LINK: ("Dead links", ""),
    findings.UNREAD: ("Could not be read", ""),
}


def of_agent(audited: Audited, *, in_full: bool) -> str:
    agent = audited.agent
    read = (
        f"{plural(audited.files, 'file')}, {plural(audited.transcripts, 'transcript')}"
    )
    if audited.transcripts_left:
        read += f" (the newest; {audited.transcripts_left:,} older ones not read)"
    workspace = short_path(str(agent.workspace))
    lines = [f"{audited.name} · {agent.runtime} · {workspace} · {read}"]
    for symptom, (title, advice) in _KINDS.items():
        found = _with_symptom(audited, symptom)
        if not found:
            continue
        lines.append(f"  {title} ({len(found):,}). {advice}".rstrip())
        shown = found
        if not in_full:
            shown = found[:SHOWN]
        for problem in shown:
            lines += _problem_lines(problem, in_full=in_full)
        if len(shown) < len(found):
            lines.append(f"    and {len(found) - len(shown):,} more")
    if not audited.problems:
        lines.append("  Nothing found.")
    return "\n".join(lines)


def closing(
    audited: list[Audited], seconds: float, *, in_full: bool, is_set_up: bool
) -> str:
    if not audited:
        return f"Found no {registry.discoverable_titles()} agent here. `countersign demo` shows what Countersign does."
    count = sum(len(result.problems) for result in audited)
    total = f"{plural(count, 'finding')} in {plural(len(audited), 'agent')}"
    lines = [f"{total} ({seconds:.1f} s). Nothing was changed or sent."]
    if not in_full and any(_has_more_than_shown(result) for result in audited):
        lines.append("`countersign audit --all` lists every one.")
    if not is_set_up:
        lines.append("`countersign init` starts learning from your corrections.")
    return "\n".join(lines)


def as_json(audited: Audited) -> dict[str, Any]:
    return {
        "agent": audited.name,
        "runtime": audited.agent.runtime,
        "workspace": str(audited.agent.workspace),
        "files": audited.files,
        "transcripts": audited.transcripts,
        "transcripts_left": audited.transcripts_left,
        "findings": [_finding_as_json(problem) for problem in audited.problems],
    }


def _with_symptom(audited: Audited, symptom: str) -> list[Problem]:
    return [problem for problem in audited.problems if problem.symptom == symptom]


def _has_more_than_shown(audited: Audited) -> bool:
    return any(len(_with_symptom(audited, symptom)) > SHOWN for symptom in _KINDS)


def _problem_lines(problem: Problem, *, in_full: bool) -> list[str]:
    parts = []
    if problem.where and problem.symptom != corrections.REPEATED:
        parts.append(problem.where)
    if problem.what:
        parts.append(problem.what)
    lines = ["    " + _AUTO_MEMORY.sub("auto-memory/", ": ".join(parts))]
    if isinstance(problem, corrections.Repeat):
        for quote in _quotes(problem, in_full=in_full):
            lines.append(f"      │ {quote}")
    return lines


def _quotes(repeat: corrections.Repeat, *, in_full: bool) -> list[str]:
    remarks = repeat.said
    if not in_full:
        remarks = remarks[-SHOWN:]
    quotes = []
    for remark in remarks:
        day = "No date"
        if remark.at:
            day = day_and_month(Schedule(), remark.at)
        quotes.append(f"{day}: “{clip(remark.text, 140)}”")
    return quotes


def _finding_as_json(problem: Problem) -> dict[str, Any]:
    found: dict[str, Any] = {
        "check": problem.symptom,
        "where": problem.where,
        "detail": problem.what,
    }
    if isinstance(problem, corrections.Repeat):
        found["quotes"] = [
            {
                "text": remark.text,
                "time": iso(remark.at or None),
                "session": remark.session_id,
            }
            for remark in problem.said
        ]
    return found
