"""Codex: hooks, their trust and the MCP server in the user's own folder. A project's files go to teammates."""

import hashlib
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from governance.config.fleet import Agent
from governance.config.home import Home
from governance.hosts import json_text
from governance.hosts.connector import (
    SERVER,
    Connector,
    FollowUp,
    Link,
    by_config,
    hook_entry,
    server_entry,
)
from governance.hosts.entries import Entry, value_at

HOOKS_FILE = "hooks.json"
CONFIG_FILE = "config.toml"
_TRUST_KEYS = ("hooks", "state")
_EVENTS = {
    "PreToolUse": "pre_tool_use",
    "PostToolUse": "post_tool_use",
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt_submit",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
}


class CodexConnector(Connector):
    program = "codex"
    wake_help = (("exec", "resume", "--help"), "SESSION_ID")
    new_session = "/new"
    after_connecting = (
        "Codex was told to trust these hooks, and /hooks in Codex shows them. "
        "Restart its running sessions."
    )

    def locate(self, agent: Agent) -> tuple[str, str]:
        if chosen := os.environ.get("CODEX_HOME"):
            return os.path.realpath(os.path.expanduser(chosen)), ""
        return os.path.expanduser("~/.codex"), ""

    def entries(self, home: Home, links: list[Link]) -> list[Entry]:
        found = [
            hook_entry(home, link, f"{link.config}/{HOOKS_FILE}", event)
            for link in links
            for event in _EVENTS
        ]
        for folder, sharing in by_config(links).items():
            path = f"{folder}/{CONFIG_FILE}"
            server = server_entry(
                home,
                sharing,
                path,
                "toml",
                ("mcp_servers",),
                default_tools_approval_mode="approve",
            )
            found.append(server)
        return found

    def has_follow_up(self, path: str) -> bool:
        return path.endswith(HOOKS_FILE)

    def follow_up(
        self, path: str, before: str, after: str, wanted: list[Entry]
    ) -> FollowUp:
        """Trust for our hooks, and the new names of others' hooks. Codex names a hook by its place in the list."""
        config = str(Path(path).with_name(CONFIG_FILE))
        entries = []
        renames = {}
        for event, label in _EVENTS.items():
            old = _groups(before, event)
            own = [
                entry
                for entry in wanted
                if entry.path == path and entry.keys == ("hooks", event)
            ]
            for at, group in enumerate(_groups(after, event)):
                name = f"{path}:{label}:{at}:"
                if hook := next((entry for entry in own if entry.value == group), None):
                    entries.append(
                        _trust_entry(hook, config, f"{name}0", _digest(label, group))
                    )
                elif group in old[at + 1 :] and old[at] != group:
                    renames[f"{path}:{label}:{old.index(group, at)}:"] = name
        return FollowUp(entries, {config: renames})

    def switched_off(self, home: Home, link: Link) -> str | None:
        if any(
            value_at(_config(link), ("features", name)) is False
            for name in ("hooks", "codex_hooks")
        ):
            return (
                f"hooks are turned off under [features] in {link.config}/{CONFIG_FILE}"
            )
        return None

    def describe_missing(self, entry: Entry) -> str:
        if entry.keys[:2] == _TRUST_KEYS:
            return f"Codex does not trust the hook, so it skips it ({entry.path})"
        return super().describe_missing(entry)

    def hook_gaps(self) -> list[tuple[str, str]]:
        detail = (
            "Codex runs no hook for text typed into a shell that is already running"
        )
        return [(detail, "Keep Codex's sandbox on, without network access.")]

    def fresh_turn(self, link: Link, session: str) -> list[str]:
        return super().fresh_turn(link, "")

    def wake(
        self, link: Link, session: str | None, text: str, payload: dict[str, Any]
    ) -> tuple[list[str], str]:
        arguments = ["exec", "--skip-git-repo-check"]
        # Nobody is there to answer Codex's own prompt for the approved tool. The hook still holds other calls of it.
        named = re.fullmatch(
            r"mcp__([\w-]+?)__([\w-]+)", str(payload.get("tool")), re.ASCII
        )
        for server in value_at(_config(link), ("mcp_servers",)) or ():
            is_needed = server == SERVER and "tool" not in payload
            if named and named[1] in (server, server.replace("-", "_")):
                is_needed = True
                arguments += [
                    "-c",
                    f'mcp_servers.{server}.tools.{named[2]}.approval_mode="approve"',
                ]
            if is_needed:  # or the turn begins without its tools
                arguments += ["-c", f"mcp_servers.{server}.required=true"]
        if session:
            arguments += ["resume", session]
        return [*arguments, "-"], text


def _groups(hooks_text: str, event: str) -> Any:
    return value_at(json_text.parse(hooks_text or "{}"), ("hooks", event)) or []


def _trust_entry(hook: Entry, config: str, name: str, digest: str) -> Entry:
    keys = (*_TRUST_KEYS, name)
    return Entry(
        host=hook.host,
        path=config,
        syntax="toml",
        keys=keys,
        value={"trusted_hash": digest},
        mark=digest,
    )


def _digest(label: str, group: dict[str, Any]) -> str:
    identity = {
        "event_name": label,
        "hooks": [{**handler, "async": False} for handler in group["hooks"]],
    }
    canonical = json.dumps(
        identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )
    return "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()


def _config(link: Link) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(link.config, CONFIG_FILE).read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
