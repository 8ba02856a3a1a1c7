"""Hermes: a plugin in each connected profile, which adds the rules to each request and hands events to the hook."""

import hashlib
import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from governance.config.fleet import Agent
from governance.config.home import Home
from governance.errors import CountersignError
from governance.hook.main import DEADLINE_SECONDS, PROBE_SESSION
from governance.hook.matching import REPLY_TOOL
from governance.hook.policy_cache import PolicyCache
from governance.hosts.connector import (
    Connector,
    Fault,
    Link,
    RunProgram,
    by_config,
    hook_arguments,
    server_entry,
)
from governance.hosts.entries import Entry
from governance.hosts.hermes import installation, layout, sessions
from governance.hosts.hermes.plugin.callbacks import LOADED
from governance.hosts.hermes.plugin.connection import SETTINGS_FILE
from governance.hosts.hermes.plugin.profile import CONFIG_FILE, ENV_FILE, Profile
from governance.hosts.reader import field

_LOADER = Path(__file__).with_name("plugin") / "loader.py"
_MANIFEST = """\
name: {name}
version: "1.0.0"
description: Holds tool calls for the operator's approval, and adds the rules that they approved.
"""
_QUIET_TURN = ("chat", "--quiet")
# A message of the operator's goes into no other session, where other people could read it or nobody would.
_TAKES_MESSAGES = ("typed", "headless", "owner")


class HermesConnector(Connector):
    after_connecting = "Restart its sessions and its gateway (`hermes gateway restart`), so that they load the plugin."
    why_hook_is_skipped = (
        "Hermes may have been running since before `connect`, or in safe mode."
    )
    installs_per_folder = True  # each profile has files of its own
    program = "hermes"
    wake_help = (("chat", "--help"), "--resume")
    new_session = "/new"
    delivers_replies = True

    def locate(self, agent: Agent) -> tuple[str, str]:
        home = layout.home_of(agent)
        if not home.is_dir():
            raise CountersignError(
                f"Hermes has no home at {home}. Run Hermes once, or name its home under `transcripts` in fleet.yaml."
            )
        return str(home / CONFIG_FILE), ""

    def required_variables(self, config: str) -> dict[str, str]:
        return {"HERMES_HOME": str(Path(config).parent)}

    def entries(self, home: Home, links: list[Link]) -> list[Entry]:
        found = []
        for config, sharing in by_config(links).items():
            link, *others = sharing
            if others:
                raise CountersignError(
                    f"{link.agent} and {others[0].agent} stand for one Hermes profile. "
                    "Set `transcripts` to each one's own."
                )
            found += _plugin_entries(home, link)
            found.append(server_entry(home, sharing, config, "yaml", ("mcp_servers",)))
        return found

    def switched_off(self, home: Home, link: Link) -> str | None:
        return installation.switched_off(_profile_home(link), _plugin_name(home))

    def guarded_paths(self, link: Link) -> list[Path]:
        """A module that is put beside ours would run with the plugin."""
        return [folder for folder, _ in installation.plugins(_profile_home(link))]

    def config_files(self, link: Link) -> list[Path]:
        return [Path(link.config), _profile_home(link) / ENV_FILE]

    def ask_host(self, home: Home, link: Link, run: RunProgram) -> Fault | None:
        """`plugins list` calls a plugin enabled that fails to load, so the plugin's own command is run."""
        folder = _profile_home(link)
        plugin = _plugin_name(home)
        if LOADED in run([*_profile_option(link), plugin, "check"], folder, {}):
            return None
        listed = run([*_profile_option(link), "plugins", "list", "--json"], folder, {})
        if '"status"' not in listed:  # Hermes gave no answer
            return None
        return Fault(
            f"Hermes does not load the plugin {plugin}",
            "`HERMES_PLUGINS_DEBUG=1 hermes plugins list` and `hermes logs` may say why. Then restart Hermes.",
        )

    def describe_missing(self, entry: Entry) -> str:
        if entry.syntax == "file":
            return f"{entry.path} is missing or was changed"
        if entry.listed:
            return f"plugins.enabled in {entry.path} leaves out the plugin, so Hermes does not load it"
        return super().describe_missing(entry)

    def ungated_routes(self, name: str, agent: Agent) -> list[tuple[str, str]]:
        home = layout.home_of(agent)
        if agent.gate_replies:
            return list(_routes_past_held_replies(home))
        detail = "its plain replies in chats, and its cron jobs' reports, reach other people unseen"
        return [(detail, f"Set agents.{name}.gate_replies: true in fleet.yaml.")]

    def probe_event(self, link: Link, command: str) -> dict[str, Any]:
        return {
            "hook_event_name": "pre_tool_call",
            "tool_name": "terminal",
            "tool_input": {"command": command},
            "session_id": PROBE_SESSION,
            "cwd": link.folders[0],
        }

    def wake(
        self, link: Link, session: str | None, text: str, payload: dict[str, Any]
    ) -> tuple[list[str], str]:
        if payload.get("tool") == REPLY_TOOL:
            order = {"session": session or "", "reply": payload["input"]}
            command = [*_profile_option(link), _installed_plugin(link), "reply"]
            return command, json.dumps(order)
        arguments = self.fresh_turn(link, "")
        if session and _can_resume(link, session, payload):
            arguments += ["--resume", session]
        return [*arguments, *self.prompt_arguments(text)], ""

    def fresh_turn(self, link: Link, session: str) -> list[str]:
        return [*_profile_option(link), *_QUIET_TURN]

    def prompt_arguments(self, prompt: str) -> list[str]:
        return [f"--query={prompt}".replace("\0", "")]


def _plugin_name(home: Home) -> str:
    """It differs by home, so that several can share a profile."""
    digest = hashlib.sha256(os.fsencode(home.root)).hexdigest()
    return installation.PLUGIN_PREFIX + digest[:8]


def _installed_plugin(link: Link) -> str:
    for folder, settings in installation.plugins(_profile_home(link)):
        if field(settings, "agent") == link.agent:
            return folder.name
    raise CountersignError(
        f"its plugin is missing. Run `countersign connect {link.agent}`"
    )


def _plugin_entries(home: Home, link: Link) -> list[Entry]:
    name = _plugin_name(home)
    folder = installation.plugin_folder(_profile_home(link), name)
    settings = {
        "agent": link.agent,
        "source": str(Path(link.launcher).parents[1] / "hosts/hermes/plugin"),
        "command": hook_arguments(home, link),
        "timeout_seconds": DEADLINE_SECONDS + 5,
        "rules": f"{link.folders[0]}/{installation.RULE_FILE}",
        "policy_cache": PolicyCache(str(home.root), link.agent).file,
    }
    files = {
        SETTINGS_FILE: json.dumps(settings, indent=2) + "\n",
        installation.LOADER_FILE: _LOADER.read_text(),
        installation.MANIFEST_FILE: _MANIFEST.format(name=name),
    }
    entry = partial(Entry, host=link.runtime)
    found = [
        entry(path=str(folder / file), syntax="file", value=text)
        for file, text in files.items()
    ]
    keys = ("plugins", "enabled")
    found.append(
        entry(
            path=link.config,
            syntax="yaml",
            keys=keys,
            value=name,
            listed=True,
            mark=name,
        )
    )
    return found


def _profile_home(link: Link) -> Path:
    return Path(link.config).parent


def _profile_option(link: Link) -> list[str]:
    """After `hermes profile use`, HERMES_HOME alone no longer selects the default profile."""
    if (_profile_home(link) / "active_profile").exists():
        return ["--profile", "default"]
    return []


def _can_resume(link: Link, session: str, payload: dict[str, Any]) -> bool:
    standing = sessions.standing_of(_profile_home(link), session)
    if payload.get("kind") == "tell":
        return standing in _TAKES_MESSAGES
    return standing is not None


def _routes_past_held_replies(home: Path) -> Iterator[tuple[str, str]]:
    profile = Profile(home)
    shows_more = (
        profile.setting("display", "interim_assistant_messages") is not False
        or profile.setting("display", "tool_progress") not in (False, "off")
        or profile.setting("streaming", "enabled")
    )
    if shows_more:
        yield (
            "what it says and does before a turn's last reply reaches a chat unseen",
            f"In {home / CONFIG_FILE}, set display.interim_assistant_messages, display.tool_progress and "
            "streaming.enabled to false.",
        )
    for job in layout.cron_jobs(home):
        if job.get("no_agent") and ":" in str(job.get("deliver")):
            yield (
                f"its cron job {job.get('id')} sends a script's output, which no plugin sees",
                "Deliver it to your home chat, or run it without --no-agent.",
            )
