"""For `doctor`: whether each agent's transcripts can be read, and whether its rules stand where its host loads them."""

import os
from collections.abc import Iterator

from governance.app import App
from governance.errors import CountersignError
from governance.extension.reports import Check
from governance.history import files
from governance.history.block import RuleDocument
from governance.hosts import sweep
from governance.learning import lessons
from governance.learning.rule_files import Unloaded, is_loaded
from governance.learning.services import get_ingester, get_rule_files
from governance.review import proposals
from governance.text.normalise import plural


def check_agents(app: App) -> Iterator[Check]:
    for agent in app.fleet.local.agents:
        yield _transcripts(app, agent)
        yield _rule_file(app, agent)
    for place in sweep.unclaimed(app.ledger, app.fleet):
        fix = "Add an agent for it to fleet.yaml, or list the folder under `ignore:`."
        yield Check("unclaimed", "warning", f"No agent claims {place}", fix)


def _transcripts(app: App, agent: str) -> Check:
    label = f"{agent}: transcripts"
    swept = get_ingester(app).sweep(agent)
    fix = f"Check agents.{agent}.transcripts and .runtime in fleet.yaml, and that this user can read there."
    if swept.problems:
        return Check(label, "failed", "; ".join(swept.problems[:3]), fix)
    if not swept.sources:
        return Check(
            label,
            "warning",
            "None found",
            f"Fine if the agent has not run yet. Otherwise: {fix}",
        )
    return Check(label, "ok", plural(swept.sources, "transcript"))


def _not_loaded(app: App, agent: str, unloaded: Unloaded) -> Check:
    """It is only a warning until the operator has approved a rule for this agent."""
    label = f"{agent}: rules"
    cause, _, fix = unloaded.reason.rpartition(". ")
    detail = f"{unloaded.path} is not loaded: {cause or fix}"
    with app.ledger.read() as tx:
        rules = proposals.find(tx, *lessons.OPEN, kind=lessons.KIND, agents=[agent])
    if any(rule.state != "pending" or rule.obstacle for rule in rules):
        return Check(label, "failed", detail, f"{fix}.")
    return Check(label, "warning", detail, f"{fix}.")


def _rule_file(app: App, agent: str) -> Check:
    label = f"{agent}: rules"
    rule_files = get_rule_files(app)
    path = rule_files.main(agent)
    workspace = app.fleet.agents[agent].workspace
    if not workspace.is_dir():
        return Check(
            label,
            "failed",
            f"{workspace} is not a folder",
            f"Correct agents.{agent}.workspace.",
        )
    if unloaded := rule_files.unloaded(agent):
        return _not_loaded(app, agent, unloaded)
    folder = next(parent for parent in path.parents if parent.exists())
    if not os.access(folder, os.W_OK):
        return Check(
            label,
            "failed",
            f"{folder} is not writable",
            "Give this user write access to it.",
        )
    try:
        document = RuleDocument(files.read(path))
    except (CountersignError, OSError) as error:
        return Check(
            label,
            "failed",
            f"{path} cannot be edited: {error}",
            "Fix that file by hand.",
        )

    with app.ledger.read() as tx:
        in_force = [
            rule.id
            for rule in proposals.find(tx, "done", kind=lessons.KIND, agents=[agent])
        ]
    missing = [name for name in in_force if name not in document.rule_ids()]
    if missing:
        fix = "`countersign apply ID` writes a rule again; `countersign undo ID` retires it."
        return Check(
            label, "failed", f"{', '.join(missing)} approved, but not in {path}", fix
        )
    if in_force and not all(
        is_loaded(document, limit) for limit in rule_files.limits(agent)
    ):
        fix = "Move the countersign block to the top of the file, or shorten the file."
        return Check(label, "failed", f"The host cuts off the rules in {path}", fix)
    return Check(label, "ok", f"{plural(len(in_force), 'rule')} in {path}")
