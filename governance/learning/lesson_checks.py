"""How a lesson shows its check: on its card, in a list and in JSON."""

from typing import Any

from governance.app import App
from governance.learning import back_test, check_wording, checks, lessons
from governance.learning.back_test import BackTest
from governance.learning.checks import Check
from governance.ledger.database import Tx
from governance.review.proposals import Proposal
from governance.text.normalise import plural

_AGENTS_NAMED = 3


def card_lines(app: App, tx: Tx, lesson: Proposal) -> list[str]:
    enforcement = checks.of(tx, lesson)
    if enforcement is None:
        return _why_rule_only(lesson)
    check = enforcement.check
    lines = back_test.lines(check, enforcement.is_strict, _back_test_of(lesson, check))
    if lesson.state in lessons.OPEN:
        lines += missing_hook_lines(app, lesson.agent, check)
    return lines


def short_lines(tx: Tx, lesson: Proposal) -> list[str]:
    """Only what the check fires on."""
    enforcement = checks.of(tx, lesson)
    if enforcement is None:
        return []
    return [back_test.what_it_does(enforcement.check, enforcement.is_strict)]


def mark(tx: Tx, lesson: Proposal) -> str:
    """What follows the rule in a list."""
    enforcement = checks.of(tx, lesson)
    if enforcement is None:
        return ""
    if enforcement.is_strict:
        return " [strict check]"
    return " [check]"


def missing_hook_lines(app: App, agent: str, check: Check) -> list[str]:
    """A node knows only of its own agents' hooks. The gate judges `says`, and needs no hook."""
    if "says" in check:
        return []
    lacking = [
        name
        for name in app.fleet.agents_meant(agent)
        if name in app.fleet.local.agents
        and not (app.home.root / "hooks" / name).is_dir()
    ]
    if not lacking:
        return []
    names = ", ".join(lacking)
    if len(lacking) > _AGENTS_NAMED:
        names = plural(len(lacking), "agent")
    return [f"⚠️ Not connected, so no call is stopped there: {names}."]


def as_json(tx: Tx, lesson: Proposal) -> dict[str, Any]:
    details = lessons.of(lesson)
    enforcement = checks.of(tx, lesson)
    if enforcement is None:
        fires_on = None
        unused = details.unused_check
        result = details.back_test if unused else None
    else:
        fires_on = check_wording.describe(enforcement.check)
        unused = None
        result = _back_test_of(lesson, enforcement.check)
    return {
        "fires_on": fires_on,
        "back_test": _back_test_json(result),
        "unused_check": unused,
    }


def _back_test_json(result: BackTest | None) -> dict[str, Any] | None:
    if result is None:
        return None
    return {
        "calls": result.calls,
        "stopped": result.stopped,
        "days": result.days,
        "example": result.example or None,
        "partial": result.is_partial,
        "too_often": result.is_too_often,
    }


def _back_test_of(lesson: Proposal, check: Check) -> BackTest | None:
    """None once the operator has set another check than the one that was tested."""
    details = lessons.of(lesson)
    if check in (details.check, details.unused_check):
        return details.back_test
    return None


def _why_rule_only(lesson: Proposal) -> list[str]:
    details = lessons.of(lesson)
    if not (details.unused_check and details.back_test):
        return []
    if not details.back_test.is_too_often:
        return [
            f"Rule only: no check is applied unseen. “enforce {lesson.id}” asks for one."
        ]
    trigger = check_wording.describe(details.unused_check)
    summary = back_test.summary(details.unused_check, details.back_test)
    return [f"Rule only: a check on a call that {trigger} fires too often. {summary}."]
