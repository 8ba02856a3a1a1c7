"""Background work of whose end Hermes has promised to tell the agent."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from governance.hosts.hermes import tables
from governance.hosts.hermes.tables import Row
from governance.hosts.monitor import Sign
from governance.hosts.reader import field

# Hermes lists the commands that run, and writes the list anew when one ends.
_LIST_FILE = "processes.json"
# After these actions of its `process` tool, Hermes may take the agent to know of the end.
_ACTIONS_THAT_TELL = ("wait", "log", "kill")


def promised(row: Row) -> dict[str, Any]:
    """The process id by the command's id, if this is the result of starting such a command."""
    if row.get("tool_name") != "terminal":
        return {}
    match tables.parsed(row.get("content")):
        case {"notify_on_complete": True, "session_id": str(name)} as result:
            return {name: result.get("pid")}
    return {}


def signs(row: Row) -> Iterator[Sign]:
    """What a tool's result says of background work."""
    for command in promised(row):
        yield Sign("running", command)
    if row.get("tool_name") not in ("delegate_task", "process"):
        return
    match tables.parsed(row.get("content")):
        case {"status": "dispatched", "delegation_id": str(name)}:
            yield Sign("running", name)
        case {"status": "exited", "session_id": str(name)}:  # a poll has shown the end
            yield Sign("stopped", name)


def ends(file: Path, session_id: str) -> dict[str, float]:
    """By id: when each of the session's commands ended, and each sub-agent whose result is undelivered."""
    query = (
        "SELECT tool_name, content FROM messages WHERE session_id = ? "
        "AND tool_name = 'terminal' AND content LIKE '%notify_on_complete%'"
    )
    commands: dict[str, Any] = {}
    with tables.reading(str(file)) as database:
        for row in database.execute(query, (session_id,)):
            commands |= promised(dict(row))
        results = tables.undelivered_results(database).get(session_id, {})
    home = file.parent
    return results | dict.fromkeys(ended(home, commands), listed_at(home))


def looked_after(calls: Any) -> Iterator[str]:
    """The commands that the agent has seen to by itself in these calls."""
    if not isinstance(calls, list):
        return
    for call in calls:
        if field(call, "function", "name") == "process":
            arguments = tables.parsed(field(call, "function", "arguments"))
            if field(arguments, "action") in _ACTIONS_THAT_TELL:
                yield str(arguments.get("session_id"))


def listed_at(home: Path) -> float:
    with suppress(OSError):
        return (home / _LIST_FILE).stat().st_mtime
    return 0


def ended(home: Path, commands: dict[str, Any]) -> list[str]:
    try:
        entries = json.loads((home / _LIST_FILE).read_bytes())
        listed = {entry["session_id"] for entry in entries}
    except (OSError, ValueError, TypeError, KeyError):
        return []
    # A Hermes in a terminal overwrites the gateway's list with its own.
    return [
        name
        for name, pid in commands.items()
        if name not in listed and not _is_running(pid)
    ]


def _is_running(pid: Any) -> bool:
    with suppress(OverflowError):
        return isinstance(pid, int) and psutil.pid_exists(pid)
    return False
