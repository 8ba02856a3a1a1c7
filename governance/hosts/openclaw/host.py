"""OpenClaw: sessions in SQLite or in JSON Lines, and an AGENTS.md that loses its middle when too long."""

import json
import os
from pathlib import Path
from typing import Any

from governance.config.fleet import Agent
from governance.hosts.files import find_transcripts
from governance.hosts.host import CutsMiddle, Host
from governance.hosts.openclaw import layout
from governance.hosts.openclaw.connector import OpenClawConnector
from governance.hosts.openclaw.database import DATABASE_FILE, database_sources
from governance.hosts.openclaw.monitor import OpenClawMonitor
from governance.hosts.openclaw.prompts import sender_of_session
from governance.hosts.openclaw.reader import OpenClawReader
from governance.hosts.protocol import Agents, Found, Origins, RuleFile
from governance.hosts.reader import field

DEFAULT_CAP_CHARS = 20_000
_TOTAL_CAP_CHARS = 60_000
_USER_FILE_CAP_CHARS = 4000
_MAX_FILE_BYTES = 2 * 1024 * 1024
_OWN_TOOL_ON_A_BACKEND = "mcp__openclaw__"
# of an oversized AGENTS.md, OpenClaw keeps just under 45% of the cap from the top
_HEAD_SHARE = 0.44


class OpenClaw(Host):
    reader = OpenClawReader
    monitor = OpenClawMonitor()
    connector = OpenClawConnector()

    title = "OpenClaw"
    needs_transcripts = False
    skill_folders = (
        "skills",
        ".agents/skills",
        "~/.agents/skills",
        "${OPENCLAW_STATE_DIR}/skills",
        "~/.openclaw/skills",
    )
    runs_in_gateway = True
    backend_variable = "OPENCLAW_MCP_TOKEN"

    variable_prefix = "OPENCLAW"
    path_variables = ("OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH")

    def claim(self, agent: Agent) -> tuple[Path, Path | None]:
        return layout.folder_of(agent), None

    def sources(
        self, name: str, agents: Agents, origins: Origins, since: float = 0
    ) -> Found:
        """Both layouts are read, since the version does not tell which one is in use."""
        found = Found()
        folder, _ = self.claim(agents[name])
        if folder.name in ("sessions", "agent") and os.path.exists(
            folder.parent / DATABASE_FILE
        ):
            folder = folder.parent
        files = find_transcripts(folder, found, skip=("agent", "qmd"), since=since)
        keys = {}
        if files:
            keys = _session_keys(folder / "sessions") | _session_keys(folder)
        for source in files:
            source.session_id = source.session_id.partition(".checkpoint.")[0]
            source.label = keys.get(source.session_id.partition("-topic-")[0], "")
            source.prompts_from = sender_of_session(source.label)
            source.was_deleted = ".jsonl.deleted." in source.path
            found.sources.append(source)
        database_sources(f"{folder}/{DATABASE_FILE}", found, since)
        return found

    def as_hook_sees(self, tool: str, arguments: Any) -> tuple[str, Any]:
        if tool == "Bash":  # a backend's shell
            return "exec", arguments
        # the `tool_call` wrapper also takes a full id, such as openclaw:core:message
        name = tool.rpartition(":")[2]
        return name.removeprefix(_OWN_TOOL_ON_A_BACKEND), arguments

    def unclaimed(self, agents: Agents, origins: Origins) -> list[str]:
        claimed = [
            Path(os.path.realpath(layout.folder_of(agent))) for agent in agents.values()
        ]
        roots = {folder.parent for folder in claimed if folder.parent.name == "agents"}
        roots.add(layout.state_folder() / "agents")
        found = set()
        for root in roots:
            for folder in map(Path.resolve, layout.agent_folders(root)):
                if not any(claim.is_relative_to(folder) for claim in claimed):
                    found.add(str(folder))
        return sorted(found)

    def rule_files(self, name: str, agents: Agents) -> list[RuleFile]:
        # Never MEMORY.md: group chats and sub-agents do not get it, and the host's dreaming rewrites it.
        cap = layout.setting(agents[name], "bootstrapMaxChars", DEFAULT_CAP_CHARS)
        # AGENTS.md comes first, so it may use up the cap on all files together.
        cap = min(
            cap,
            layout.setting(agents[name], "bootstrapTotalMaxChars", _TOTAL_CAP_CHARS),
        )
        return [
            RuleFile(
                agents[name].workspace / self.rule_file,
                cap,
                int(cap * _HEAD_SHARE),
                "characters",
            )
        ]

    def why_not_loaded(self, agent: Agent, path: Path) -> str:
        if layout.setting(agent, "contextInjection", "always") == "never":
            return "contextInjection is “never” in openclaw.json. Remove that setting"
        if os.path.islink(path):
            return "it is a symlink, and OpenClaw opens none. Replace the link with a copy of the file"
        if not os.path.isfile(path):
            return ""
        info = path.stat()
        if info.st_nlink > 1:
            return "it is a hard link, and OpenClaw opens none. Replace the link with a copy of the file"
        if info.st_size > _MAX_FILE_BYTES:
            return "it is over 2 MB, and OpenClaw opens no such file. Shorten it"
        return ""

    def instruction_files(self, agent: Agent) -> list[Path]:
        return [agent.workspace / self.rule_file, agent.workspace / "SOUL.md"]

    def truncation(
        self, agent: Agent, path: Path, rule_file: RuleFile
    ) -> CutsMiddle | None:
        if path.parent != agent.workspace.resolve() or rule_file.cap is None:
            return None
        if path.name == "USER.md":
            return CutsMiddle(min(rule_file.cap, _USER_FILE_CAP_CHARS))
        return CutsMiddle(rule_file.cap)

    def discover(self) -> list[tuple[str, Agent]]:
        found = []
        for folder, workspace in layout.workspaces().items():
            name = folder.name
            if name == "main":
                name = self.name
            found.append(
                (
                    name,
                    Agent(runtime=self.name, workspace=workspace, transcripts=folder),
                )
            )
        return found


def _session_keys(folder: Path) -> dict[str, str]:
    try:
        index = json.loads((folder / "sessions.json").read_bytes())
    except (OSError, ValueError):
        return {}
    if not isinstance(index, dict):
        return {}
    return {str(field(entry, "sessionId")): key for key, entry in index.items()}
