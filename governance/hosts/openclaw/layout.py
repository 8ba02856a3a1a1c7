"""Where OpenClaw keeps its agents on this machine, and what its configuration says about them."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from governance.config.fleet import Agent
from governance.hosts.openclaw.database import DATABASE_FILE
from governance.hosts.reader import field

T = TypeVar("T")


def state_folder() -> Path:
    return Path(os.environ.get("OPENCLAW_STATE_DIR") or "~/.openclaw").expanduser()


def agent_folders(root: Path) -> list[Path]:
    folders = sorted(root.glob("*/"))
    return [
        path
        for path in folders
        if os.path.exists(path / DATABASE_FILE) or os.path.isdir(path / "sessions")
    ]


def workspaces() -> dict[Path, Path]:
    """The folder of each of OpenClaw's agents, with that agent's workspace."""
    state = state_folder()
    config = read_config(state)
    shared = field(config, "agents", "defaults", "workspace")
    found = {}
    for folder in agent_folders(state / "agents"):
        if folder.name == "main":
            default = shared or state / "workspace"
        elif shared:
            default = Path(shared, folder.name)
        else:
            default = state / f"workspace-{folder.name}"
        found[folder] = Path(
            field(agent_entry(config, folder.name), "workspace") or default
        ).expanduser()
    return found


def folder_of(agent: Agent) -> Path:
    """The folder that holds this agent's sessions."""
    if agent.transcripts:
        return agent.transcripts
    for folder, workspace in workspaces().items():
        if Path(os.path.abspath(os.path.expandvars(workspace))) == agent.workspace:
            return Path(os.path.abspath(folder))
    return state_folder() / "agents" / "main"


def setting(agent: Agent, key: str, default: T) -> T:
    """The agent's own value, or else that of `agents.defaults`. One of another type than `default` is ignored."""
    folder = folder_of(agent)
    if folder.name in ("sessions", "agent") and folder.parent.parent.name == "agents":
        folder = folder.parent
    state = state_folder()
    if folder.parent.name == "agents":
        state = folder.parent.parent
    config = read_config(state)
    for section in (
        agent_entry(config, folder.name),
        field(config, "agents", "defaults"),
    ):
        value = field(section, key)
        if isinstance(value, type(default)):
            return value
    return default


def read_config(state: Path) -> Any:
    try:
        return _parse_json5((state / "openclaw.json").read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return None


def agent_entry(config: Any, agent_id: str) -> Any:
    """Newer configurations have a table of agents, and older ones a list."""
    entries = field(config, "agents", "entries")
    listed = field(config, "agents", "list")
    if isinstance(entries, dict):
        return entries.get(agent_id)
    if isinstance(listed, list):
        by_id = {str(field(entry, "id")): entry for entry in listed}
        return by_id.get(agent_id)
    return None


@lru_cache(maxsize=4)
def _parse_json5(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        import json5  # hundreds of times slower, and only hand-edited files need it

        return json5.loads(text)
