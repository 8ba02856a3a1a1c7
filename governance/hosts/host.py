"""What Countersign asks of a host, which is a program that runs agents.

A new host is a package with a subclass of `Host`, and one line in `governance/registration.py`. It must have a
`reader`. Everything else has a default, which either works for a folder of JSON Lines files or says "I cannot".
"""

import inspect
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from governance.config.fleet import Agent
from governance.hosts.connector import Connector
from governance.hosts.files import find_transcripts
from governance.hosts.headless import Headless
from governance.hosts.monitor import Monitor
from governance.hosts.protocol import Agents, Found, Origins, RuleFile, Source
from governance.hosts.reader import Reader
from governance.text.normalise import utf16_length


@dataclass(frozen=True, slots=True)
class KeepsTop:
    """The host loads a file's first lines, up to these limits."""

    max_bytes: int
    max_lines: int | None = None


@dataclass(frozen=True, slots=True)
class CutsMiddle:
    """The host drops the middle of a file that is longer than this."""

    max_characters: int


class Host:
    reader: type[Reader]  # turns the records of a transcript into turns
    monitor: Monitor = Monitor()  # tells patrol more than the turns do
    # None if the host has no hooks and cannot be woken
    connector: Connector | None = None
    # None if the host has no turn without tools, which evals need
    headless: Headless | None = None

    title = ""  # the product's name, if `discover` can find its agents
    # fleet.yaml must name the folder, because `claim` knows no default
    needs_transcripts = True
    rule_file = "AGENTS.md"  # in the workspace
    # ours go to the first; the host reads them all
    skill_folders: tuple[str, ...] = (".agents/skills", "skills")
    # follows each path from `unclaimed` that is no folder of transcripts
    unclaimed_note = ""
    runs_in_gateway = False  # one long-lived server runs the turns of all its agents
    # the most text that a hook may add to a session, by `text_length`
    max_hook_text: int | None = None

    # other hosts may run its program in place of a model, and then record no tool calls
    serves_as_backend = False
    # if this host runs others so, the variable that it sets for them and for nothing else
    backend_variable = ""

    variable_prefix = ""  # of all the environment variables that configure the host
    path_variables: tuple[str, ...] = ()  # those that tell it where its files are
    # those that it sets in a session, which a new one must not inherit
    session_variables: tuple[str, ...] = ()

    def __init__(self, name: str) -> None:
        self.name = name  # the `runtime` in fleet.yaml

    def claim(self, agent: Agent) -> tuple[Path, Path | None]:
        """The transcript folder that the agent takes and, where agents share one, its part of it."""
        assert agent.transcripts  # fleet.yaml is refused without it
        return agent.transcripts, None

    def sources(
        self, name: str, agents: Agents, origins: Origins, since: float = 0
    ) -> Found:
        """The transcripts of `name` that were written since then, given all of this host's agents."""
        found = Found()
        folder, _ = self.claim(agents[name])
        for source in find_transcripts(
            folder, found, skip=("node_modules",), since=since
        ):
            parent = os.path.relpath(os.path.dirname(source.path), folder)
            source.session_id = os.path.normpath(
                os.path.join(parent, source.session_id)
            )
            found.sources.append(source)
        return found

    def recent(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        """Each agent's transcripts that were written since then. Patrol asks twice a minute, so it must be cheap."""
        return {name: self.sources(name, agents, origins, since) for name in agents}

    def recent_under_hook(
        self, agents: Agents, origins: Origins, since: float
    ) -> dict[str, Found]:
        """As `recent`, with every session that an agent's hook should judge, also those that it learns nothing from."""
        return self.recent(agents, origins, since)

    def backend_sources(self, workspace: Path, since: float) -> list[Source]:
        """The recent transcripts of sessions that another host may have started in this workspace."""
        return []

    def lines_taken_back(self, source: Source) -> Iterable[bytes]:
        """For a host that rewinds by starting a new source: the records of earlier ones that it leaves behind."""
        return ()

    def is_interactive(self, source: Source) -> bool:
        """Whether a person started this one of the `backend_sources`."""
        return False

    def as_hook_sees(self, tool: str, arguments: Any) -> tuple[str, Any]:
        """A call from a transcript, its own or a backend's, as the host presents it to the hook."""
        return tool, arguments

    def unclaimed(self, agents: Agents, origins: Origins) -> list[str]:
        """The paths of this host's transcripts on this machine that belong to none of these agents."""
        return []

    def discover(self) -> list[tuple[str, Agent]]:
        """The agents that this host has on this machine, each with a suggested name."""
        return []

    def rule_files(self, name: str, agents: Agents) -> list[RuleFile]:
        """Where rules go: the workspace's file first, then those of other worktrees."""
        return [RuleFile(agents[name].workspace / self.rule_file)]

    def why_not_loaded(self, agent: Agent, path: Path) -> str:
        """What keeps the host from loading this one of the `rule_files`, and then a sentence on how to correct it.

        Empty if nothing does. The text follows "FILE is not loaded: ", and has no full stop at its end.
        """
        return ""

    def instruction_files(self, agent: Agent) -> list[Path]:
        """The files that the host loads as this agent's instructions."""
        return [agent.workspace / self.rule_file]

    def skill_paths(self, agent: Agent) -> list[Path]:
        """The folders from which the host loads this agent's skills. Ours go to the first."""
        return [
            agent.workspace / os.path.expanduser(os.path.expandvars(written))
            for written in self.skill_folders
        ]

    def truncation(
        self, agent: Agent, path: Path, rule_file: RuleFile
    ) -> KeepsTop | CutsMiddle | None:
        """How the host shortens this file of the agent's if it is too long. The path has no symlinks."""
        return None

    def text_length(self, text: str) -> int:
        """The length of a hook's text as the host counts it."""
        return utf16_length(text)

    @property
    def why_no_headless_turn(self) -> str:
        if self.connector is None:
            return f"I cannot start a {self.name} agent"
        return f"{self.title or self.name} has no turn without tools"

    @property
    def dialect_file(self) -> Path:
        """The module that reads and answers this host's hook events. A host with a connector must have it."""
        return Path(inspect.getfile(type(self))).resolve().with_name("hook.py")
