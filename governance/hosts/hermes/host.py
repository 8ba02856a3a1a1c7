"""Hermes Agent: each profile is one agent, with its sessions in SQLite and its rules given to it by our plugin.

The rules do not go into AGENTS.md. Hermes drops that whole file if one line looks like a prompt injection, loads it
only in its own folder, and gives it to neither sub-agents nor most cron jobs.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from governance.config.fleet import Agent
from governance.hosts.hermes import failed_starts, installation, layout, sessions
from governance.hosts.hermes.connector import HermesConnector
from governance.hosts.hermes.monitor import INSTRUCTION_FILES, HermesMonitor
from governance.hosts.hermes.plugin.profile import Profile
from governance.hosts.hermes.reader import HermesReader
from governance.hosts.host import Host
from governance.hosts.protocol import Agents, Found, Origins, Source


class Hermes(Host):
    reader = HermesReader
    monitor = HermesMonitor()
    connector = HermesConnector()

    title = "Hermes Agent"
    needs_transcripts = False
    rule_file = installation.RULE_FILE
    max_hook_text = 10_000

    variable_prefix = "HERMES"
    path_variables = ("HERMES_HOME",)
    session_variables = (
        "HERMES_SESSION_ID",
        "HERMES_SESSION_KEY",
        "HERMES_SESSION_SOURCE",
        "HERMES_SESSION_PLATFORM",
        "HERMES_SESSION_CHAT_ID",
        "HERMES_SESSION_USER_ID",
        "HERMES_CRON_SESSION",
        "HERMES_KANBAN_TASK",
        "HERMES_YOLO_MODE",
        "HERMES_SAFE_MODE",
    )

    def claim(self, agent: Agent) -> tuple[Path, Path | None]:
        """The database and not the home, since the default profile's home holds the other profiles."""
        return layout.home_of(agent) / layout.DATABASE_FILE, None

    def sources(
        self, name: str, agents: Agents, origins: Origins, since: float = 0
    ) -> Found:
        return sessions.find(layout.home_of(agents[name]), since)

    def recent(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        listings = super().recent(agents, origins, since)
        for name, found in listings.items():
            found.sources += failed_starts.find(layout.home_of(agents[name]), since)
        return listings

    def recent_under_hook(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        return super().recent(agents, origins, since)

    def unclaimed(self, agents: Agents, origins: Origins) -> list[str]:
        claimed = {layout.home_of(agent).resolve() for agent in agents.values()}
        found = set()
        for known in (layout.default_home(), *claimed):
            for home in layout.homes(layout.root_of(known)):
                if (home / layout.DATABASE_FILE).exists():
                    found.add(home.resolve())
        return sorted(map(str, found - claimed))

    def discover(self) -> list[tuple[str, Agent]]:
        root = layout.root_of(layout.default_home())
        found = []
        for home in layout.homes(root):
            name = home.name
            if home == root:
                name = self.name
            workspace = layout.workspace_of(home)
            agent = Agent(runtime=self.name, workspace=workspace, transcripts=home)
            found.append((name, agent))
        return found

    def lines_taken_back(self, source: Source) -> Iterable[bytes]:
        assert isinstance(source, sessions.SessionRows)
        return source.lines_taken_back()

    def why_not_loaded(self, agent: Agent, path: Path) -> str:
        return installation.why_not_loaded(layout.home_of(agent), path)

    def instruction_files(self, agent: Agent) -> list[Path]:
        files = [agent.workspace / self.rule_file, layout.home_of(agent) / "SOUL.md"]
        for name in INSTRUCTION_FILES:
            if (agent.workspace / name).exists():
                return [*files, agent.workspace / name]
        return files

    def skill_paths(self, agent: Agent) -> list[Path]:
        home = layout.home_of(agent)
        external = Profile(home).setting("skills", "external_dirs")
        if not isinstance(external, list):
            external = [external]
        paths = [home / "skills"]
        for written in external:
            if isinstance(written, str):
                paths.append(home / os.path.expanduser(os.path.expandvars(written)))
        return paths

    def text_length(self, text: str) -> int:
        return len(text)

    @property
    def why_no_headless_turn(self) -> str:
        return f"{self.title} keeps every turn in its history"
