"""Background commands. OpenClaw notes their end in its table of tasks, and only then tries to wake the agent."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from governance.hosts.monitor import NEEDS_NO_WORD
from governance.hosts.openclaw import layout
from governance.hosts.openclaw.database import STATE_FILE, command_task
from governance.hosts.reader import field
from governance.hosts.servers import is_server
from governance.hosts.turns import parse_time


def ends(
    agent_folder: Path, commands: list[str], idle_since: float
) -> Iterator[tuple[str, float]]:
    state = agent_folder.parent.parent
    for name in commands:
        task = command_task(state / STATE_FILE, name, started_by=idle_since)
        ended_at = parse_time(field(task, "ended_at"))
        if not ended_at:
            continue
        # The agent may have seen for itself an end that came within its turn.
        is_news = ended_at > idle_since and _is_awaited(task)
        if is_news and _is_set_to_wake(state, agent_folder.name):
            yield name, ended_at
        else:
            yield name, NEEDS_NO_WORD


def _is_awaited(task: Any) -> bool:
    # An orderly shutdown cancels a command just as the operator does. After a crash, it is "lost".
    return task["status"] != "cancelled" and not is_server(str(task["task"]))


def _is_set_to_wake(state: Path, agent_id: str) -> bool:
    config = layout.read_config(state)
    for section in (layout.agent_entry(config, agent_id), config):
        setting = field(section, "tools", "exec", "notifyOnExit")
        if isinstance(setting, bool):
            return setting
    return True
