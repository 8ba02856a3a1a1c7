"""Codex: one store of rollouts for every project, and an AGENTS.md that is cut at the end."""

import os
import re
import tomllib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from governance.config.fleet import Agent
from governance.hosts.codex import forks
from governance.hosts.codex.connector import CodexConnector
from governance.hosts.codex.headless import CodexHeadless
from governance.hosts.codex.monitor import CodexMonitor
from governance.hosts.codex.reader import CodexReader
from governance.hosts.files import FileSource, find_transcripts, first_value
from governance.hosts.host import Host, KeepsTop
from governance.hosts.protocol import Agents, Found, Origins, RuleFile, Source
from governance.hosts.reader import field
from governance.hosts.repository import (
    WorkspaceOwners,
    checkout_of,
    existing_twins,
    main_worktree,
    project_of,
)

DEFAULT_CAP_BYTES = 32 * 1024
_THREAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$")


class Codex(Host):
    reader = CodexReader
    monitor = CodexMonitor()
    connector = CodexConnector()
    headless = CodexHeadless()

    title = "Codex"
    needs_transcripts = False
    skill_folders = (
        ".agents/skills",
        "~/.agents/skills",
        "${CODEX_HOME}/skills",
        "~/.codex/skills",
    )
    # all projects share one store, so the path is the working directory
    unclaimed_note = " (Codex sessions)"
    max_hook_text = 9_900  # past 10,000 bytes, the model gets a preview instead

    variable_prefix = "CODEX"
    path_variables = ("CODEX_HOME",)

    def claim(self, agent: Agent) -> tuple[Path, Path | None]:
        return agent.transcripts or _store(), agent.workspace

    def sources(
        self, name: str, agents: Agents, origins: Origins, since: float = 0
    ) -> Found:
        found = Found()
        folder, _ = self.claim(agents[name])
        if agents[name].transcripts or folder.exists():
            sessions = self._sessions(folder, agents, origins, found, since)
            found.sources += [source for source, _, owner in sessions if owner == name]
        return found

    def recent(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        return self._recent(agents, origins, since, any_subfolder=False)

    def recent_under_hook(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        return self._recent(agents, origins, since, any_subfolder=True)

    def lines_taken_back(self, source: Source) -> Iterable[bytes]:
        return forks.reverted_lines(source)

    def as_hook_sees(self, tool: str, arguments: Any) -> tuple[str, Any]:
        if tool == "exec_command":
            return "Bash", {"command": field(arguments, "cmd")}
        return tool, arguments

    def _recent(
        self, agents: Agents, origins: Origins, since: float, *, any_subfolder: bool
    ) -> dict[str, Found]:
        found = {name: Found() for name in agents}
        for folder in {agent.transcripts for agent in agents.values()}:
            for source, _, owner in self._sessions(
                folder or _store(),
                agents,
                origins,
                Found(),
                since,
                any_subfolder=any_subfolder,
            ):
                if owner:
                    found[owner].sources.append(source)
        return found

    def unclaimed(self, agents: Agents, origins: Origins) -> list[str]:
        stores = {_store()} | {self.claim(agent)[0] for agent in agents.values()}
        found = set()
        for store in stores:
            for _, cwd, owner in self._sessions(store, agents, origins, Found()):
                if owner is None and cwd:
                    found.add(str(cwd))
        return sorted(found)

    def rule_files(self, name: str, agents: Agents) -> list[RuleFile]:
        return [
            _rule_file(folder)
            for folder in (agents[name].workspace, *existing_twins(name, agents))
        ]

    def why_not_loaded(self, agent: Agent, path: Path) -> str:
        if _trust_in(path.parent, _read_toml(_home() / "config.toml")) == "untrusted":
            return (
                "config.toml marks the project as untrusted, so Codex ignores its instructions. "
                "Set its trust_level to “trusted”"
            )
        if _config(path.parent).get("project_doc_max_bytes") == 0:
            return (
                "project_doc_max_bytes is 0 in Codex's config.toml. Remove that setting"
            )
        return ""

    def instruction_files(self, agent: Agent) -> list[Path]:
        return [_loaded_file(agent.workspace, _config(agent.workspace))]

    def truncation(
        self, agent: Agent, path: Path, rule_file: RuleFile
    ) -> KeepsTop | None:
        if path == rule_file.path.resolve() and rule_file.cap is not None:
            return KeepsTop(rule_file.cap)
        return None

    def text_length(self, text: str) -> int:
        return len(text.encode(errors="replace"))

    def discover(self) -> list[tuple[str, Agent]]:
        sessions = self._sessions(_store(), {}, Origins(), Found())
        folders = dict.fromkeys(cwd for _, cwd, _ in sessions)
        found = [
            project_of(folder) for folder in folders if folder and os.path.isdir(folder)
        ]
        return [
            (path.name, Agent(runtime=self.name, workspace=path))
            for path in dict.fromkeys(found)
        ]

    def _sessions(
        self,
        folder: Path,
        agents: Agents,
        origins: Origins,
        found: Found,
        since: float = 0,
        *,
        any_subfolder: bool = False,
    ) -> list[tuple[FileSource, Path | None, str | None]]:
        """Each rollout with its working directory and its agent."""
        sources = find_transcripts(folder, found, since=since)
        if folder.name == "sessions" and not since:
            sources += find_transcripts(folder.with_name("archived_sessions"), Found())
        if not sources:
            return []
        real = os.path.realpath(folder)
        sharing = {
            name: agent
            for name, agent in agents.items()
            if os.path.realpath(self.claim(agent)[0]) == real
        }
        named_by_one = None
        if len(sharing) == 1:
            named_by_one = next(
                (name for name, agent in sharing.items() if agent.transcripts), None
            )
        is_hosts_store = real == os.path.realpath(_store())
        workspace_owners = WorkspaceOwners(sharing, any_subfolder=any_subfolder)
        sessions = []
        for source in sources:
            if (
                not source.session_id.startswith("rollout-")
                and (folder / "config.toml").exists()
            ):
                # the folder is all of CODEX_HOME, which holds other JSON Lines too
                continue
            if thread := _THREAD_ID.search(source.session_id):
                source.session_id = thread[0]
            cwd = origins.cwd_of(source.path, partial(_recorded_cwd, source))
            owner = None
            if cwd:
                owner = workspace_owners.owner_of(cwd)
            # A folder named for one agent is all its own, short of other projects in the host's store.
            if owner is None and not (is_hosts_store and cwd and os.path.isdir(cwd)):
                owner = named_by_one
            sessions.append((source, cwd, owner))
        return sessions


def _recorded_cwd(source: FileSource) -> str | None:
    return first_value(source, lambda record: field(record, "payload", "cwd"))


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def _store() -> Path:
    return _home() / "sessions"


def _config(folder: Path) -> dict[str, Any]:
    """The user's settings, and over them those of a project that they trust."""
    config = _read_toml(_home() / "config.toml")
    if _trust_in(folder, config) == "trusted":
        for parent in reversed(_up_to_repository_root(folder)):
            config |= _read_toml(parent / ".codex/config.toml")
    return config


def _trust_in(folder: Path, config: dict[str, Any]) -> Any:
    if "projects" not in config:
        return None
    root = _up_to_repository_root(folder)[-1]
    for project in (folder.resolve(), folder, root, main_worktree(root)):
        if level := field(config, "projects", str(project), "trust_level"):
            return level
    return None


def _up_to_repository_root(folder: Path) -> list[Path]:
    folders = [folder.resolve()]
    if checkout := checkout_of(folder):
        parents = folders[0].parents
        folders += [path for path in parents if path.is_relative_to(checkout.root)]
    return folders


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def _loaded_file(folder: Path, config: dict[str, Any]) -> Path:
    """The one file that Codex takes from this folder. Creating any other would shadow it, or be ignored."""
    fallbacks = config.get("project_doc_fallback_filenames")
    names = ["AGENTS.override.md", "AGENTS.md"]
    if isinstance(fallbacks, list):
        names += [str(name) for name in fallbacks]
    for name in names:
        if os.path.isfile(folder / name):
            return folder / name
    return folder / "AGENTS.md"


def _rule_file(folder: Path) -> RuleFile:
    config = _config(folder)
    cap = config.get("project_doc_max_bytes")
    if not isinstance(cap, int):
        cap = DEFAULT_CAP_BYTES
    # The cap covers every file from the repository's root down, and those above come first.
    _, *parents = _up_to_repository_root(folder)
    above = [_loaded_file(parent, config) for parent in parents]
    cap -= sum(path.stat().st_size for path in above if path.exists())
    cap = max(cap, 0)
    return RuleFile(_loaded_file(folder, config), cap=cap, head=cap)
