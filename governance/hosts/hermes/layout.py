"""Where Hermes keeps its profiles. Each has a home of its own, and is one agent."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from governance.config.fleet import Agent
from governance.hosts.hermes.plugin.profile import CONFIG_FILE, Profile

DATABASE_FILE = "state.db"
PROFILES_FOLDER = "profiles"


def default_home() -> Path:
    written = os.environ.get("HERMES_HOME", "").strip() or "~/.hermes"
    return Path(written).expanduser().absolute()


def root_of(home: Path) -> Path:
    """The home of the default profile, which holds the others."""
    if home.parent.name == PROFILES_FOLDER:
        return home.parent.parent
    return home


def homes(root: Path) -> list[Path]:
    candidates = [root, *sorted(root.glob(f"{PROFILES_FOLDER}/*"))]
    return [folder for folder in candidates if _is_home(folder)]


def home_of(agent: Agent) -> Path:
    if folder := agent.transcripts:
        if folder.name in ("sessions", DATABASE_FILE) and not _is_home(folder):
            return folder.parent
        return folder
    default = default_home()
    workspace = os.path.realpath(agent.workspace)
    for home in (default, *homes(root_of(default))):
        if workspace in (os.path.realpath(home), os.path.realpath(workspace_of(home))):
            return home
    return default


def workspace_of(home: Path) -> Path:
    """Without `terminal.cwd`, Hermes works wherever it is started, and its home stands in for a workspace."""
    written = str(Profile(home).setting("terminal", "cwd") or "")
    folder = Path(os.path.expanduser(os.path.expandvars(written)))
    if folder.is_absolute() and os.path.isdir(folder) and folder != Path.home():
        return folder
    return home


def cron_jobs(home: Path) -> list[dict[str, Any]]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        jobs = json.loads((home / "cron" / "jobs.json").read_bytes())["jobs"]
        return [job for job in jobs if isinstance(job, dict)]
    return []


def job_name(home: Path, job_id: str) -> str:
    for job in cron_jobs(home):
        if job.get("id") == job_id and job.get("name"):
            return str(job["name"])
    return job_id


def _is_home(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in (DATABASE_FILE, CONFIG_FILE))
