"""OpenCode: one plugin in the user's configuration, which hands each connected agent's events to the hook."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from governance.config.fleet import Agent
from governance.config.home import Home
from governance.hook.main import BROKEN
from governance.hosts.connector import (
    HOST_TIMEOUT_SECONDS,
    Connector,
    Fault,
    Link,
    RunProgram,
    by_config,
    hook_arguments,
    server_entry,
)
from governance.hosts.entries import Entry
from governance.hosts.opencode import config_check, layout
from governance.hosts.opencode.database import reading
from governance.hosts.opencode.records import REFUSED_BY_HOOK
from governance.hosts.opencode.settings import read_config
from governance.hosts.protocol import Unreadable

PLUGINS_FOLDER = "opencode-plugins"
_AGENTS_FILE = "agents.json"
_PLUGIN_FILE = "plugin.js"


class OpenCodeConnector(Connector):
    after_connecting = "Restart its running sessions, and any OpenCode server, so that they load the plugin."
    why_hook_is_skipped = (
        "OpenCode may have been started with `--pure`, or before `connect`."
    )
    plugins_folder = PLUGINS_FOLDER
    program = "opencode"
    # Its help goes to standard error.
    wake_help = (("--version",), ".")
    new_session = "/new"

    def locate(self, agent: Agent) -> tuple[str, str]:
        return str(layout.config_folder()), ""

    def entries(self, home: Home, links: list[Link]) -> list[Entry]:
        found = []
        for folder, sharing in by_config(links).items():
            path = str(_file_with_plugins(Path(folder)))
            address = plugin_file(home, folder).as_uri()
            plugin = Entry(
                host=sharing[0].runtime,
                path=path,
                syntax="json5",
                keys=("plugin",),
                value=address,
                listed=True,
                mark=address,
            )
            found += [plugin, _server_entry(home, sharing, path)]
        return found

    def plugin_files(self, home: Home, links: list[Link]) -> dict[Path, bytes]:
        found = {}
        for folder, sharing in by_config(links).items():
            path = plugin_file(home, folder)
            found[path] = plugin_source(path.parent)
            found[path.with_name(_AGENTS_FILE)] = _agents_by_folder(home, sharing)
        return found

    def retired_plugin_files(self, home: Home) -> dict[Path, bytes]:
        # An OpenCode that still runs a removed plugin reads this file, and would block every tool without it.
        lists = (home.root / PLUGINS_FOLDER).glob(f"*/{_AGENTS_FILE}")
        return dict.fromkeys(lists, b"[]")

    def guarded_paths(self, link: Link) -> list[Path]:
        # A plugin in one of these folders runs after ours, and could change a call that was approved.
        folders = [Path(link.config, name) for name in ("plugin", "plugins")]
        return [*self.config_files(link), *folders]

    def switched_off(self, home: Home, link: Link) -> str | None:
        if layout.is_set("OPENCODE_PURE"):
            return "the variable OPENCODE_PURE is set, so OpenCode loads no plugin"
        return None

    def config_files(self, link: Link) -> list[Path]:
        return [Path(link.config, name) for name in layout.CONFIG_NAMES]

    def ask_host(self, home: Home, link: Link, run: RunProgram) -> Fault | None:
        address = plugin_file(home, link.config).as_uri()
        return config_check.ignored_plugin(Path(link.config), address, run)

    def describe_missing(self, entry: Entry) -> str:
        if entry.keys == ("plugin",):
            return f"the `plugin` list in {entry.path} leaves out Countersign's plugin"
        return super().describe_missing(entry)

    def probe_event(self, link: Link, command: str) -> dict[str, Any]:
        return super().probe_event(link, command) | {"tool_name": "bash"}

    def wake(
        self, link: Link, session: str | None, text: str, payload: dict[str, Any]
    ) -> tuple[list[str], str]:
        if not session:
            return ["run"], text
        arguments = ["run", "--session", session]
        # Or the turn would run as the default agent, which may be allowed more than the session's own.
        if agent := _agent_of(link, session):
            arguments.append(f"--agent={agent}")
        return arguments, text


def plugin_file(home: Home, config: str) -> Path:
    """Its folder's name is the plugin's id, which differs by home so that several can share an OpenCode."""
    digest = hashlib.sha256(os.fsencode(f"{home.root}\0{config}")).hexdigest()
    return home.root / PLUGINS_FOLDER / f"countersign-{digest[:8]}" / _PLUGIN_FILE


def _file_with_plugins(folder: Path) -> Path:
    """The file whose `plugin` list counts. A new list in a later file would switch off the user's own plugins."""
    paths = [folder / name for name in reversed(layout.CONFIG_NAMES)]
    existing = [path for path in paths if os.path.exists(path)]
    listing = [path for path in existing if "plugin" in read_config(path)]
    return next(iter(listing + existing), folder / "opencode.json")


def _server_entry(home: Home, links: list[Link], path: str) -> Entry:
    entry = server_entry(home, links, path, "json5", ("mcp",))
    server = {
        "type": "local",
        "command": [entry.value["command"], *entry.value["args"]],
        "environment": entry.value["env"],
    }
    return entry.model_copy(update={"value": server})


def plugin_source(folder: Path) -> bytes:
    installation = {
        "id": folder.name,
        "folder": str(folder),
        "timeoutMs": HOST_TIMEOUT_SECONDS * 1000,
        "broken": BROKEN,
        "refused": REFUSED_BY_HOOK,
    }
    source = Path(__file__).with_name(_PLUGIN_FILE).read_bytes()
    return source.replace(b"INSTALLATION", json.dumps(installation).encode())


def _agents_by_folder(home: Home, links: list[Link]) -> bytes:
    """The deepest folder first. An agent's own workspace is never another's twin."""
    owners = {folder: link for link in reversed(links) for folder in link.folders}
    owners |= {link.folders[0]: link for link in links}
    listed = []
    for folder in sorted(owners, reverse=True):
        link = owners[folder]
        command = hook_arguments(home, link)
        listed.append({"folder": folder, "name": link.agent, "command": command})
    return json.dumps(listed, indent=2).encode()


def _agent_of(link: Link, session_id: str) -> str:
    folder = layout.data_folder(link.environment)
    for path in layout.databases(folder, link.environment):
        with suppress(Unreadable), reading(path) as database:
            if session := database.session(session_id):
                return session.agent
    return ""
