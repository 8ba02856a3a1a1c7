"""Where each host loads skills from, and the skills that are there."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from governance.config.fleet import Agent
from governance.errors import CountersignError
from governance.history import files
from governance.text.normalise import clip, fold
from governance.text.redaction import redact
from governance.text.topic import topic

FILE = "SKILL.md"
# For each host: the workspace's folder, where ours go, and then the others that it reads.
_FOLDERS = {
    "claude-code": (".claude/skills", "${CLAUDE_CONFIG_DIR}/skills", "~/.claude/skills"),
    "openclaw": ("skills", ".agents/skills", "~/.agents/skills", "${OPENCLAW_STATE_DIR}/skills", "~/.openclaw/skills"),
    "codex": (".agents/skills", "~/.agents/skills", "${CODEX_HOME}/skills", "~/.codex/skills"),
    "generic": (".agents/skills", "skills"),
}
_FRONT_MATTER = re.compile(r"(?s)\A\s*---\s*\n(.{0,8000}?)\n---")
_COVERS = 0.6


@dataclass(frozen=True, slots=True)
class Installed:
    name: str
    description: str

    def covers(self, subject: set[str]) -> bool:
        """Whether it is said to be for most of what those requests have in common."""
        shared = subject & topic(f"{self.name} {self.description}")
        return len(shared) >= max(min(2, len(subject)), _COVERS * len(subject), 1) or (
            len(named := topic(self.name)) >= 2 and named <= subject
        )


def folder_for(agent: Agent) -> Path:
    return agent.workspace / _FOLDERS[agent.runtime][0]


def of_agent(agent: Agent) -> list[Installed]:
    folders = (agent.workspace / os.path.expanduser(os.path.expandvars(each)) for each in _FOLDERS[agent.runtime])
    return [_read(path) for folder in folders for path in sorted(folder.glob("*/[Ss][Kk][Ii][Ll][Ll].md"))]


def _read(path: Path) -> Installed:
    """One that cannot be parsed still has its name, and its first lines."""
    description = ""
    with suppress(OSError, CountersignError):
        text = files.decode(files.read(path))[0].replace("\r\n", "\n")
        description = text[:600]
        with suppress(yaml.YAMLError, AttributeError, TypeError, RecursionError):
            written = yaml.load(_FRONT_MATTER.match(text)[1], yaml.BaseLoader).get("description")  # type: ignore[index]
            description = written if isinstance(written, str) else description
    return Installed(fold(path.parent.name), clip(fold(redact(description)), 1024))
