"""Claude Code: a folder of transcripts per working directory, and a rule file of our own."""

import os
import re
from functools import partial
from pathlib import Path

from governance.config.fleet import Agent
from governance.hosts.claude_code import rule_loading
from governance.hosts.claude_code.connector import ClaudeCodeConnector
from governance.hosts.claude_code.headless import ClaudeCodeHeadless
from governance.hosts.claude_code.monitor import ClaudeCodeMonitor
from governance.hosts.claude_code.reader import ClaudeCodeReader
from governance.hosts.files import find_transcripts, first_value
from governance.hosts.host import Host, KeepsTop
from governance.hosts.monitor import SUBAGENT_LABEL
from governance.hosts.protocol import Agents, Found, Origins, RuleFile, Source
from governance.hosts.reader import field
from governance.hosts.repository import WorkspaceOwners, existing_twins, project_of
from governance.text.own_output import HELPER_FOLDER

_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_NOT_TRANSCRIPTS = ("memory", "tool-results")
_AUTO_MEMORY_LIMIT = KeepsTop(max_bytes=25_000, max_lines=200)


class ClaudeCode(Host):
    reader = ClaudeCodeReader
    monitor = ClaudeCodeMonitor()
    connector = ClaudeCodeConnector()
    headless = ClaudeCodeHeadless()

    title = "Claude Code"
    needs_transcripts = False
    # CLAUDE.md or CLAUDE.local.md would stop an AGENTS.md beside them from loading. A rules file does not.
    rule_file = ".claude/rules/countersign.md"
    skill_folders = (
        ".claude/skills",
        "${CLAUDE_CONFIG_DIR}/skills",
        "~/.claude/skills",
    )
    max_hook_text = 9_900  # past 10,000 characters, the model gets a preview instead

    serves_as_backend = True

    variable_prefix = "CLAUDE"
    path_variables = ("CLAUDE_CONFIG_DIR",)
    # it would make the host take itself for a nested session
    session_variables = ("CLAUDECODE",)

    def claim(self, agent: Agent) -> tuple[Path, Path | None]:
        if agent.transcripts:
            return agent.transcripts, None
        return _projects() / _folder_name(Path(os.path.realpath(agent.workspace))), None

    def sources(
        self, name: str, agents: Agents, origins: Origins, since: float = 0
    ) -> Found:
        found = Found()
        claimed, _ = self.claim(agents[name])
        # The host makes the default folder with the first session; only one that was named must exist.
        if agents[name].transcripts or os.path.exists(claimed):
            _collect(claimed, found, since)
        for folder, owner in self._siblings(claimed.parent, agents, origins).items():
            if owner == name:
                _collect(folder, found, since)
        return found

    def recent(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        return self._recent(agents, origins, since, any_subfolder=False)

    def recent_under_hook(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        return self._recent(agents, origins, since, any_subfolder=True)

    def backend_sources(self, workspace: Path, since: float) -> list[Source]:
        folder = _projects() / _folder_name(Path(os.path.realpath(workspace)))
        return _collect(folder, Found(), since).sources

    def is_interactive(self, source: Source) -> bool:
        entrypoint = first_value(source, lambda record: field(record, "entrypoint"))
        return entrypoint is not None and not entrypoint.startswith("sdk")

    def _recent(
        self, agents: Agents, origins: Origins, since: float, *, any_subfolder: bool
    ) -> dict[str, Found]:
        claims = {name: self.claim(agent)[0] for name, agent in agents.items()}
        found = {name: Found() for name in agents}
        for name, folder in claims.items():
            if agents[name].transcripts or os.path.exists(folder):
                _collect(folder, found[name], since)
        named = {str(folder) for folder in claims.values()}
        for root in map(Path, {os.path.dirname(folder) for folder in named}):
            in_use = _other_folders_in_use(root, named, since)
            # Whose a folder is costs more than a look at its files, so it is asked only of those in use.
            if not in_use:
                continue
            owners = self._siblings(root, agents, origins, any_subfolder=any_subfolder)
            for folder, owner in owners.items():
                if owner and folder in in_use:
                    found[owner].sources += in_use[folder].sources
        return found

    def unclaimed(self, agents: Agents, origins: Origins) -> list[str]:
        parents = {self.claim(agent)[0].parent for agent in agents.values()}
        roots = {_projects()} | {
            parent for parent in parents if parent.name == "projects"
        }
        found = []
        for root in roots:
            for folder, owner in self._siblings(root, agents, origins).items():
                if (
                    owner is None
                    and any(folder.glob("*.jsonl"))
                    and not folder.name.endswith(HELPER_FOLDER)
                ):
                    found.append(str(folder))
        return found

    def rule_files(self, name: str, agents: Agents) -> list[RuleFile]:
        folders = [agents[name].workspace, *existing_twins(name, agents)]
        return [RuleFile(folder / self.rule_file) for folder in folders]

    def why_not_loaded(self, agent: Agent, path: Path) -> str:
        project = path.parents[len(Path(self.rule_file).parts) - 1]
        return rule_loading.why_not_loaded(path, project, _projects().parent)

    def instruction_files(self, agent: Agent) -> list[Path]:
        candidates = [agent.workspace / name for name in _INSTRUCTION_FILES]
        files = [path for path in candidates if os.path.isfile(path)]
        if not files or any(_imports_agents_md(path) for path in files):
            files.append(agent.workspace / "AGENTS.md")
        # Rules in the folders above, and the user's own, load too: another agent may be writing to those.
        files += [folder / self.rule_file for folder in agent.workspace.parents]
        files.append(_projects().parent / "rules" / Path(self.rule_file).name)
        return files

    def truncation(
        self, agent: Agent, path: Path, rule_file: RuleFile
    ) -> KeepsTop | None:
        if path.name == "MEMORY.md" and path.parent != agent.workspace.resolve():
            return _AUTO_MEMORY_LIMIT
        return None

    def discover(self) -> list[tuple[str, Agent]]:
        found = []
        for folder in _subfolders(_projects()):
            cwd = _recorded_cwd(folder)
            if cwd and os.path.isdir(cwd) and not cwd.endswith(HELPER_FOLDER):
                found.append(project_of(Path(cwd)))
        return [
            (path.name, Agent(runtime=self.name, workspace=path))
            for path in dict.fromkeys(found)
        ]

    def _siblings(
        self,
        root: Path,
        agents: Agents,
        origins: Origins,
        *,
        any_subfolder: bool = False,
    ) -> dict[Path, str | None]:
        """The project folders in `root` that no agent names, each with the agent that it belongs to."""
        named = {os.path.realpath(self.claim(agent)[0]) for agent in agents.values()}
        workspace_owners = WorkspaceOwners(agents, any_subfolder=any_subfolder)
        by_name = {
            _folder_name(path): owner for path, owner in workspace_owners.owners.items()
        }
        owners: dict[Path, str | None] = {}
        for folder in _subfolders(root):
            if not folder.name.startswith("-") or os.path.realpath(folder) in named:
                continue
            # A name cannot be reversed (a-b and a/b share one), so the recorded directory decides.
            cwd = origins.cwd_of(str(folder), partial(_recorded_cwd, folder))
            if cwd is None:
                owners[folder] = by_name.get(folder.name)
                continue
            owners[folder] = workspace_owners.owner_of(cwd)
            if owners[folder] is None and _folder_name(cwd) != folder.name:
                # the session began elsewhere and was moved here
                owners[folder] = by_name.get(folder.name)
        return owners


def _collect(folder: Path, found: Found, since: float = 0) -> Found:
    for source in find_transcripts(folder, found, skip=_NOT_TRANSCRIPTS, since=since):
        if (
            source.session_id.startswith("agent-")
            or f"{os.sep}subagents{os.sep}" in source.path
        ):
            source.prompts_from = "automation"
            source.label = SUBAGENT_LABEL
        found.sources.append(source)
    return found


def _other_folders_in_use(
    root: Path, named: set[str], since: float
) -> dict[Path, Found]:
    in_use = {}
    for folder in _subfolders(root):
        if folder.name.startswith("-") and str(folder) not in named:
            found = _collect(folder, Found(), since)
            if found.sources:
                in_use[folder] = found
    return in_use


def _imports_agents_md(path: Path) -> bool:
    return os.access(path, os.R_OK) and bool(
        re.search(rb"@(?:\.{1,2}/)?AGENTS\.md", path.read_bytes())
    )


def _projects() -> Path:
    return (
        Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
        / "projects"
    )


def _folder_name(cwd: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(cwd))


def _subfolders(root: Path) -> list[Path]:
    try:
        names = sorted(entry.name for entry in os.scandir(root) if entry.is_dir())
    except OSError:
        return []
    return [root / name for name in names if name.isprintable()]


def _recorded_cwd(folder: Path) -> str | None:
    for source in find_transcripts(
        folder, Found(), skip=(*_NOT_TRANSCRIPTS, "subagents")
    ):
        if cwd := first_value(source, lambda record: field(record, "cwd")):
            return cwd
    return None
