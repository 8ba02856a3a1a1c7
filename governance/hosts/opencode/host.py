"""OpenCode: one database for every project, and instruction files of which only one name is loaded."""

import os
from collections.abc import Iterable
from pathlib import Path

from governance.config.fleet import Agent
from governance.hosts.host import Host
from governance.hosts.opencode import layout
from governance.hosts.opencode.connector import OpenCodeConnector
from governance.hosts.opencode.headless import OpenCodeHeadless
from governance.hosts.opencode.monitor import OpenCodeMonitor
from governance.hosts.opencode.reader import OpenCodeReader
from governance.hosts.opencode.settings import Settings
from governance.hosts.opencode.source import SessionSource
from governance.hosts.opencode.store import Store, stores_of
from governance.hosts.protocol import Agents, Found, Origins, RuleFile, Source
from governance.hosts.repository import existing_twins, main_worktree

_WITHOUT_PROJECT_FILES = "OPENCODE_DISABLE_PROJECT_CONFIG"


class OpenCode(Host):
    reader = OpenCodeReader
    monitor = OpenCodeMonitor()
    connector = OpenCodeConnector()
    headless = OpenCodeHeadless()

    title = "OpenCode"
    needs_transcripts = False
    # Ours do not go to .opencode, because OpenCode installs npm packages in every folder of that name.
    skill_folders = (
        ".agents/skills",
        ".opencode/skills",
        ".opencode/skill",
        ".claude/skills",
        "~/.agents/skills",
        "~/.claude/skills",
        "~/.config/opencode/skills",
        "~/.config/opencode/skill",
        "${XDG_CONFIG_HOME}/opencode/skills",
        "${OPENCODE_CONFIG_DIR}/skills",
    )
    # all projects share one store, so the path is the working directory
    unclaimed_note = " (OpenCode sessions)"

    variable_prefix = "OPENCODE"
    path_variables = (
        "XDG_DATA_HOME",
        "XDG_CONFIG_HOME",
        "OPENCODE_DB",
        "OPENCODE_CONFIG",
        "OPENCODE_CONFIG_DIR",
        _WITHOUT_PROJECT_FILES,
        "OPENCODE_DISABLE_CLAUDE_CODE",
        "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT",
    )
    # `opencode run` works in the folder that PWD names, whichever it was started in.
    session_variables = ("OPENCODE", "OPENCODE_PID", "OPENCODE_PURE", "PWD")

    def claim(self, agent: Agent) -> tuple[Path, Path | None]:
        return layout.store(agent.transcripts), agent.workspace

    def sources(
        self, name: str, agents: Agents, origins: Origins, since: float = 0
    ) -> Found:
        store = Store.of(agents[name].transcripts, agents)
        return store.sources([name], since)[name]

    def recent(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        found: dict[str, Found] = {}
        for store in stores_of(agents):
            found |= store.sources(list(store.agents), since)
        return found

    def recent_under_hook(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        found: dict[str, Found] = {}
        for store in stores_of(agents):
            found |= store.sources(list(store.agents), since, any_subfolder=True)
        return found

    def lines_taken_back(self, source: Source) -> Iterable[bytes]:
        assert isinstance(source, SessionSource)
        return source.lines_taken_back()

    def unclaimed(self, agents: Agents, origins: Origins) -> list[str]:
        found = set()
        for store in (Store.of(None, agents), *stores_of(agents)):
            for directory, owner in store.owners().items():
                if owner is None:
                    found.add(directory)
        return sorted(found)

    def discover(self) -> list[tuple[str, Agent]]:
        """Sessions that were started in the home folder, or above it, are no agent's."""
        home = Path.home().resolve()
        workspaces = []
        for directory in map(Path, Store.of(None, {}).directories()):
            if not os.path.isdir(directory) or home.is_relative_to(directory.resolve()):
                continue
            root = main_worktree(directory)
            if home.is_relative_to(root):  # the home folder is a repository
                root = directory
            workspaces.append(root)
        return [
            (path.name, Agent(runtime=self.name, workspace=path))
            for path in dict.fromkeys(workspaces)
        ]

    def rule_files(self, name: str, agents: Agents) -> list[RuleFile]:
        """A new AGENTS.md would keep a CLAUDE.md from loading, so rules go to the name that is in use."""
        folders = (agents[name].workspace, *existing_twins(name, agents))
        return [
            RuleFile(folder / layout.instruction_name(folder)) for folder in folders
        ]

    def why_not_loaded(self, agent: Agent, path: Path) -> str:
        if layout.is_set(_WITHOUT_PROJECT_FILES):
            return f"the variable {_WITHOUT_PROJECT_FILES} is set, so OpenCode reads no file of a project. Unset it"
        return ""

    def instruction_files(self, agent: Agent) -> list[Path]:
        name = layout.instruction_name(agent.workspace)
        files = [folder / name for folder in layout.project_folders(agent.workspace)]
        files += Settings(agent.workspace).extra_instructions()
        files.append(layout.user_instructions())
        return list(dict.fromkeys(files))
