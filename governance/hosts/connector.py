"""What a host provides so that `connect` can install our hook in it, and so that its agents can be woken."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from governance.config.fleet import Agent
from governance.config.home import Home
from governance.errors import CountersignError
from governance.hook.main import BROKEN, DEADLINE_SECONDS, PROBE_SESSION
from governance.hosts.entries import Entry, Syntax

SERVER = "countersign"
HOST_TIMEOUT_SECONDS = DEADLINE_SECONDS + 15

Control = Literal["reset", "abort"]
# Runs the host's program with these arguments, in this folder and with these further variables.
# It returns what the program printed, which is nothing if it could not be run.
RunProgram = Callable[[list[str], Path, dict[str, str]], str]


class Link(BaseModel, frozen=True):
    """One connected agent, and where its host was found. The stack may run with another environment."""

    agent: str
    runtime: str
    folders: list[str]  # the workspace, then the same folder in each other worktree
    config: str  # the host's own file or folder
    host_id: str = ""  # what the host calls this agent
    python: str
    launcher: str
    environment: dict[str, str]
    since: float
    revision: int = 1  # the connector's, when the agent was last connected


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a gate does not work, and what the operator can do about it."""

    detail: str
    advice: str


@dataclass(frozen=True, slots=True)
class FollowUp:
    """What must change in other files because one of the host's files is edited."""

    entries: list[Entry] = field(default_factory=list)
    # for each path, old text and its replacement
    renames: dict[str, dict[str, str]] = field(default_factory=dict)


class Connector(ABC):
    """Only `entries` is required. Without a `program`, an agent is woken only by a `wake` route in fleet.yaml."""

    after_connecting = "Restart its running sessions, so that they load the hooks."
    # It rises when `entries` needs a further file, which only `connect` may begin to edit.
    revision = 1
    # the likely cause when a session runs without an intact hook
    why_hook_is_skipped = "The session may have been running since before `connect`."
    # each worktree has its own hook file, which no other agent shares
    installs_per_folder = False
    plugins_folder = ""  # the folder in our home that `plugin_files` writes to

    program = ""
    # arguments that cost nothing, and a word they print
    wake_help: tuple[tuple[str, ...], str] = (("--help",), "")
    new_session = ""  # what a person types to start one
    # the host itself sends an approved chat reply, so that no wake route is used for it
    delivers_replies = False

    @abstractmethod
    def entries(self, home: Home, links: list[Link]) -> list[Entry]:
        """All that these agents need in the host's own files."""

    def locate(self, agent: Agent) -> tuple[str, str]:
        """The host's configuration, and its name for the agent if it has one."""
        return str(agent.workspace), ""

    def implied_variables(self, config: str) -> dict[str, str]:
        """What the program needs in its environment to find that configuration, unless it is set already."""
        return {}

    def required_variables(self, config: str) -> dict[str, str]:
        """As `implied_variables`, for those that must be set whatever our own environment says."""
        return {}

    def has_follow_up(self, path: str) -> bool:
        return False

    def follow_up(
        self, path: str, before: str, after: str, wanted: list[Entry]
    ) -> FollowUp:
        """Asked for each file that `has_follow_up`, with its text before and after our entries are put in."""
        return FollowUp()

    def plugin_files(self, home: Home, links: list[Link]) -> dict[Path, bytes]:
        """Files that are wholly ours, each in a subfolder of `plugins_folder`."""
        return {}

    def retired_plugin_files(self, home: Home) -> dict[Path, bytes]:
        """What these files must hold once `plugin_files` no longer lists them."""
        return {}

    def switched_off(self, home: Home, link: Link) -> str | None:
        """A setting of the host that keeps an intact hook from running."""
        return None

    def uncovered(self, link: Link) -> str | None:
        """The sessions that an earlier revision's hooks miss."""
        return None

    def guarded_paths(self, link: Link) -> list[Path]:
        """Files and folders without an entry of ours, through which an agent could still switch the hook off."""
        return []

    def config_files(self, link: Link) -> list[Path]:
        """The files on which the answer of `ask_host` depends."""
        return []

    def ask_host(self, home: Home, link: Link, run: RunProgram) -> Fault | None:
        """Has the host's program say whether it loads the hook. It may take seconds, and must call no model."""
        return None

    def operator_addresses(self, link: Link) -> list[str]:
        """Those that the host knows to be the operator's, and tells the hook with each call."""
        return []

    def describe_missing(self, entry: Entry) -> str:
        return f"{'.'.join(entry.keys)} in {entry.path} is missing or was changed"

    def ungated_routes(self, name: str, agent: Agent) -> list[tuple[str, str]]:
        """Ways in which this agent's settings let it past the gates, each with advice for the operator."""
        return []

    def hook_gaps(self) -> list[tuple[str, str]]:
        """What the host does without running an installed hook, each with advice for the operator."""
        return []

    def probe_event(self, link: Link, command: str) -> dict[str, Any]:
        """The event that the host sends before it runs this shell command in PROBE_SESSION."""
        return {
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "session_id": PROBE_SESSION,
            "cwd": link.folders[0],
        }

    def hook_variables(self, link: Link) -> dict[str, str]:
        """What the host adds to a hook's environment."""
        return {}

    def wake(
        self, link: Link, session: str | None, text: str, payload: dict[str, Any]
    ) -> tuple[list[str], str]:
        """The program's arguments and standard input that give this text to the session, or to a new one."""
        raise CountersignError(f"{link.runtime} cannot start a turn from outside")

    def fresh_session(self, link: Link, subject: str) -> str:
        """An id for a session that does not exist yet. Empty where the host chooses its own."""
        return ""

    def fresh_turn(self, link: Link, session: str) -> list[str]:
        """The arguments for its first turn, which reads a prompt on standard input and prints its last words."""
        arguments, _ = self.wake(link, session or None, "", {})
        return arguments

    def prompt_arguments(self, prompt: str) -> list[str]:
        """What follows the arguments of `fresh_turn`, for a program that reads no prompt on standard input."""
        return []

    def control(self, action: Control, session: str) -> list[str] | None:
        """The program's arguments that do this to a running session, where the host has a way."""
        return None


def hook_arguments(home: Home, link: Link) -> list[str]:
    return [
        link.python,
        "-I",
        "-S",
        link.launcher,
        link.runtime,
        str(home.root),
        link.agent,
    ]


def hook_line(home: Home, link: Link, event: str = "PreToolUse") -> str:
    """Only exit code 2 stops a tool, so every other failure, a missing interpreter too, is turned into it."""
    on_failure = "true"
    if event == "PreToolUse":
        on_failure = f"{{ echo {shlex.quote(BROKEN)} >&2; exit 2; }}"
    return f"{shlex.join(hook_arguments(home, link))} || {on_failure}"


def hook_entry(home: Home, link: Link, path: str, event: str, **options: str) -> Entry:
    """Our hook for one event, in a JSON file of the shape {"hooks": {EVENT: [{"hooks": [HANDLER]}]}}."""
    handler = {
        "type": "command",
        "command": hook_line(home, link, event),
        "timeout": HOST_TIMEOUT_SECONDS,
        **options,
    }
    return Entry(
        host=link.runtime,
        path=path,
        syntax="json",
        keys=("hooks", event),
        value={"hooks": [handler]},
        listed=True,
        mark=f" {shlex.join([link.runtime, str(home.root), link.agent])} || ",
    )


def server_entry(
    home: Home,
    links: list[Link],
    path: str,
    syntax: Syntax,
    keys: tuple[str, ...],
    **options: str,
) -> Entry:
    """One MCP server for all the agents that share this configuration."""
    arguments = ["-P", "-m", "governance.cli", "mcp"]
    for link in links:
        arguments += ["--agent", link.agent]
    server = {
        "command": links[-1].python,
        "args": arguments,
        "env": {"COUNTERSIGN_HOME": str(home.root)},
        **options,
    }
    return Entry(
        host=links[0].runtime,
        path=path,
        syntax=syntax,
        keys=(*keys, SERVER),
        value=server,
        mark=str(home.root),
        optional=True,
    )


def by_config(links: list[Link]) -> dict[str, list[Link]]:
    groups: dict[str, list[Link]] = {}
    for link in links:
        groups.setdefault(link.config, []).append(link)
    return groups
