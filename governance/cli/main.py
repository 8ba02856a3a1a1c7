"""The table of commands, and the entry point, where an error becomes a message and an exit code."""

import os
import sys
from functools import cache

import typer

from governance import registration
from governance.cli import (
    agents,
    audit,
    backups,
    checks,
    connect,
    context,
    control,
    demo,
    evals,
    gates,
    history,
    learning,
    mandates,
    memory,
    memory_store,
    pairing,
    patrol,
    review,
    setup,
    stack,
    standing,
)
from governance.cli.app import Command, build_app
from governance.cli.terminal import tell_the_phone_of_damage, warn
from governance.errors import CountersignError, LedgerUnreachable

# Each row has the words that are typed, the function that runs, and the feature that the command belongs to.
# After a change here or to a command's declarations, run `python -m scripts.generate`.
COMMANDS = (
    Command("init", setup.init, "core"),
    Command("demo", demo.demo, "core"),
    Command("pair", pairing.pair, "core"),
    Command("unpair", pairing.unpair, "core"),
    Command("pending", review.pending, "core"),
    Command("review", review.review, "core"),
    Command("apply", review.apply, "core"),
    Command("reject", review.reject, "core"),
    Command("edit", review.edit, "core"),
    Command("undo", review.undo, "core"),
    Command("why", review.why, "core"),
    Command("show", gates.show, "core"),
    Command("revive", gates.revive, "core"),
    Command("keep", patrol.keep, "core"),
    Command("up", stack.up, "core"),
    Command("down", stack.down, "core"),
    Command("status", stack.status, "core"),
    Command("history", history.history, "core"),
    Command("doctor", stack.doctor, "core"),
    Command("logs", stack.logs, "core"),
    Command("log", backups.log, "core"),
    Command("run", learning.run, "core"),
    Command("sessions", learning.sessions, "core"),
    Command("cost", learning.cost, "core"),
    Command("pause", learning.pause, "core"),
    Command("resume", learning.resume, "core"),
    Command("away", patrol.away, "core"),
    Command("back", patrol.back, "core"),
    Command("service install", patrol.install, "core"),
    Command("service uninstall", patrol.uninstall, "core"),
    Command("uninstall", backups.uninstall, "core"),
    Command("agent add", agents.add, "roster"),
    Command("agent rename", agents.rename, "roster"),
    Command("agent move", agents.move, "roster"),
    Command("agent remove", agents.remove, "roster"),
    Command("send", gates.send, "gates"),
    Command("redo", gates.redo, "gates"),
    Command("confirm", gates.confirm, "gates"),
    Command("settle", gates.settle, "gates"),
    Command("gate", gates.gate, "gates"),
    Command("ignore", gates.ignore, "gates"),
    Command("gates", gates.report, "gates"),
    Command("gates test", gates.test, "gates"),
    Command("standing", standing.standing, "gates"),
    Command("grant", standing.grant, "gates"),
    Command("revoke", standing.revoke, "gates"),
    Command("connect", connect.connect, "connect"),
    Command("disconnect", connect.disconnect, "connect"),
    Command("token", gates.token, "connect"),
    Command("hook", connect.hook, "connect"),
    Command("mcp", connect.mcp, "connect"),
    Command("teach", review.teach, "learning"),
    Command("share", review.share, "learning"),
    Command("relax", checks.relax, "learning"),
    Command("rules", review.rules, "learning"),
    Command("rejected", review.rejected, "learning"),
    Command("allow", review.allow, "learning"),
    Command("replace", review.replace, "learning"),
    Command("remember", memory.remember, "memory"),
    Command("recall", memory.recall, "memory"),
    Command("forget", memory.forget, "memory"),
    Command("verify", memory.verify, "memory"),
    Command("purge", memory.purge, "memory"),
    Command("memory import", memory_store.import_file, "memory"),
    Command("memory export", memory_store.export, "memory"),
    Command("memory list", memory_store.list_memories, "memory"),
    Command("memory removed", memory_store.removed, "memory"),
    Command("memory due", memory_store.due, "memory"),
    Command("memory rebuild", memory_store.rebuild, "memory"),
    Command("memory remember", memory.remember, "memory", is_alias=True),
    Command("memory recall", memory.recall, "memory", is_alias=True),
    Command("memory forget", memory.forget, "memory", is_alias=True),
    Command("memory verify", memory.verify, "memory", is_alias=True),
    Command("memory purge", memory.purge, "memory", is_alias=True),
    Command("audit", audit.audit, "patrol"),
    Command("incidents", patrol.incidents, "patrol"),
    Command("changes", patrol.changes, "patrol"),
    Command("revert", patrol.revert, "patrol"),
    Command("rotate", patrol.rotate, "patrol"),
    Command("restart", patrol.restart, "patrol"),
    Command("stop", patrol.stop, "patrol"),
    Command("handoff", patrol.handoff, "patrol"),
    Command("dismiss", patrol.dismiss, "patrol"),
    Command("mute", patrol.mute, "patrol"),
    Command("unmute", patrol.unmute, "patrol"),
    Command("drill recovery", patrol.recovery, "patrol"),
    Command("drill freshness", memory_store.freshness, "memory"),
    Command("skills", evals.skills, "skills"),
    Command("enforce", checks.enforce, "evals"),
    Command("test", evals.test, "evals"),
    Command("revisions", evals.revisions, "evals"),
    Command("scorecard", evals.scorecard, "evals"),
    Command("evals", evals.evals, "evals"),
    Command("track", evals.track, "evals"),
    Command("eval reflector", evals.reflector, "evals"),
    Command("briefing", context.briefing, "context"),
    Command("tasks", context.tasks, "context"),
    Command("task start", context.start_task, "context"),
    Command("task snapshot", context.save_snapshot, "context"),
    Command("task finish", context.finish_task, "context"),
    Command("task drop", context.drop_task, "context"),
    Command("task show", context.show_task, "context"),
    Command("mandates", mandates.mandates, "context"),
    Command("mandate create", mandates.create, "context"),
    Command("mandate run", mandates.run, "context"),
    Command("mandate show", mandates.show_mandate, "context"),
    Command("mandate report", mandates.file_report, "context"),
    Command("mandate accept", mandates.accept, "context"),
    Command("mandate reject", mandates.reject, "context"),
    Command("mandate cancel", mandates.cancel, "context"),
    Command("note", mandates.note, "context"),
    Command("summaries", context.summaries, "context"),
    Command("feed post", context.post_items, "context"),
    Command("scope", context.scope, "context"),
    Command("dreams", context.dreams, "context"),
    Command("freeze", control.freeze, "control"),
    Command("unfreeze", control.unfreeze, "control"),
    Command("tell", control.tell, "control"),
    Command("backup", backups.backup, "backups"),
    Command("restore", backups.restore, "backups"),
)

# The first word of each command that has two, with its line in the help.
GROUPS = {
    "agent": "Add, rename, move or remove an agent.",
    "service": "Have systemd start the stack at boot, or launchd at login, and revive it.",
    "memory": "Import, export, list and rebuild memory.",
    "drill": "Prove that recovery and freshness contracts work, by breaking things on purpose.",
    "eval": "Measure a part of Countersign on labelled data.",
    "task": "Start, snapshot and finish an agent's tasks.",
    "mandate": "Give an agent a written contract, run it, and review its report.",
    "feed": "Add items to a feed.",
}

# What `--help` shows. `--help-all` shows every command.
DAILY_COMMANDS = {
    "Get started": ("audit", "demo", "init", "connect"),
    "Review": ("pending", "why", "apply", "reject", "send", "undo"),
    "Memory": ("remember", "recall"),
    "Run and watch": ("up", "status", "incidents", "doctor"),
}

_SWITCHED_ON = [
    command
    for command in COMMANDS
    if command.feature == "core" or registration.is_on(command.feature)
]
app = build_app(_SWITCHED_ON, GROUPS, DAILY_COMMANDS)


def _app_for(words: list[str]) -> typer.Typer:
    """With only the commands that these words need, since Typer prepares each one at every start."""
    names = tuple(words[:1])
    if words in ([], ["--help"]) and "_COUNTERSIGN_COMPLETE" not in os.environ:
        names = tuple(name for daily in DAILY_COMMANDS.values() for name in daily)
    return _app_with(names)


@cache
def _app_with(names: tuple[str, ...]) -> typer.Typer:
    needed = [command for command in _SWITCHED_ON if command.name.split()[0] in names]
    if not needed:
        return app
    return build_app(needed, GROUPS, DAILY_COMMANDS)


def main() -> None:
    try:
        _app_for(sys.argv[1:])(prog_name="countersign")
    except (CountersignError, LedgerUnreachable) as error:
        warn(str(error))
        tell_the_phone_of_damage(error)
        sys.exit(1)
    except OSError as error:
        warn(f"{error.filename or 'Input or output'}: {error.strerror or error}")
        sys.exit(1)
