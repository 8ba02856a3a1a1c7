"""Writes each agent's policy cache, which holds what the hook needs to judge a call without the stack."""

import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from governance.config.fleet import Fleet
from governance.config.fleet_file import load_fleet
from governance.config.home import Home
from governance.config.settings import Settings
from governance.connect.policy_history import PolicyHistory
from governance.connect.record import Record, write_private
from governance.errors import ConfigError
from governance.gates import policy, tokens
from governance.hook import policy_cache
from governance.hook.checks import enforcing
from governance.hook.dialect import HOSTS_FOLDER
from governance.hosts import registry
from governance.hosts.repository import checkout_of
from governance.learning import check_files
from governance.ledger.database import Ledger

LOCK = "connections"
LAUNCHER = Path(policy_cache.__file__).resolve().with_name("__main__.py")
_PARTS = ("briefings", "tasks", "mandates", "rollups", "scope", "dreams")
_KEEP_NOTES_SECONDS = {
    "sessions": 30 * 86_400,
    "callers": 3600,
    "drafts": 7 * 86_400,
    enforcing.REFUSALS: 7 * 86_400,
    enforcing.RUNS: 30 * 86_400,
}


def folder_of(home: Home, agent: str) -> Path:
    return home.root / "hooks" / agent


def write(
    home: Home,
    settings: Settings,
    fleet: Fleet,
    ledger: Ledger,
    installed: Record,
    names: list[str],
) -> None:
    """The caller holds LOCK."""
    stamp = policy_cache.stamp(str(home.root))
    with suppress(ConfigError):  # the caller's copy may be older than the stamp
        fleet = load_fleet(home.fleet_file)
    for name in fleet.agents:
        if folder_of(home, name).is_symlink():  # another agent had this name
            folder_of(home, name).unlink()
    for name in names:
        if name not in fleet.agents:
            continue
        agent = fleet.agents[name]
        with ledger.write() as tx:
            compiled = policy.compile_policy(tx, fleet, settings, name)
            token = tokens.issue(tx, home, name, "hook")
        dialects = _outside_dialects(fleet)
        content = {
            "stamp": stamp,
            "policy": compiled,
            "token": token,
            "port": settings.api_port,
            "own_database": bool(settings.database_url),
            "gate_replies": agent.gate_replies,
            "workspace": os.path.realpath(agent.workspace),
            "parts": [part for part in _PARTS if getattr(fleet.context, part)],
            "topology": _topology(fleet, installed, name),
            "dialects": dialects,
            "protected": _protected(installed, dialects),
            "outer_agents": _outer_agents(installed, agent.runtime),
            **_workspace_owners(installed, agent.runtime),
        }
        home.folder("hooks")
        folder_of(home, name).mkdir(mode=0o700, exist_ok=True)
        for notes, seconds in _KEEP_NOTES_SECONDS.items():
            _tidy(folder_of(home, name) / notes, seconds)
        with ledger.write() as tx:
            check_files.publish(tx, home, fleet, [name])
        since = _in_force_since(home, name, stamp, tx.now)
        PolicyHistory(home, name).note(compiled, since)
        write_private(
            folder_of(home, name) / policy_cache.FILE_NAME, json.dumps(content).encode()
        )


def write_plugins(home: Home, installed: Record) -> None:
    for host in registry.all_hosts():
        if host.connector is None:
            continue
        wanted = host.connector.plugin_files(home, installed.links_of(host.name))
        for path, content in wanted.items():
            home.folder(host.connector.plugins_folder)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            write_private(path, content)
        for path, content in host.connector.retired_plugin_files(home).items():
            if path not in wanted:
                write_private(path, content)


def rename_folder(home: Home, old: str, new: str) -> None:
    """Leaves a link under the old name, for the hooks of running sessions. The caller holds LOCK."""
    before = folder_of(home, old)
    after = folder_of(home, new)
    if before.is_symlink() or not before.is_dir():
        return
    if after.is_symlink():
        after.unlink()
    elif after.is_dir() and not after.samefile(before):
        shutil.copytree(after, before, dirs_exist_ok=True)
        shutil.rmtree(after)
    before.rename(after)
    for link in after.parent.iterdir():
        if link.is_symlink() and os.readlink(link) == old:
            link.unlink()
            link.symlink_to(new)
    if not before.exists():  # on a Mac it does, if only the letter case has changed
        before.symlink_to(new)


def forget_sessions(home: Home, agent: str) -> None:
    shutil.rmtree(folder_of(home, agent) / "sessions", ignore_errors=True)


def is_stale(home: Home, agent: str) -> bool:
    """Whether the configuration or the release has changed since the agent's policy cache was written."""
    is_edited = _cached_stamp(home, agent) != policy_cache.stamp(str(home.root))
    return is_edited or PolicyHistory(home, agent).is_empty


def _cached_stamp(home: Home, agent: str) -> list[int]:
    try:
        return list(policy_cache.PolicyCache(str(home.root), agent).read()["stamp"])
    except policy_cache.Broken:
        return []


def _in_force_since(home: Home, agent: str, stamp: list[int], now: float) -> float:
    """An edit of fleet.yaml binds the hook at once. Any other change binds it once its cache is written."""
    # a stamp begins with the time and the size of fleet.yaml
    is_edited = _cached_stamp(home, agent)[:2] not in ([], stamp[:2])
    if is_edited and not PolicyHistory(home, agent).is_empty:
        with suppress(OSError):
            return min(now, home.fleet_file.stat().st_ctime)
    return now


def _outer_agents(installed: Record, runtime: str) -> list[list[str]]:
    """The connected agents whose hosts may run this one as a backend: the variable that tells, workspace and name."""
    if not registry.host_named(runtime).serves_as_backend:
        return []
    found = []
    for host in registry.all_hosts():
        if host.backend_variable:
            for link in installed.links_of(host.name):
                found.append([host.backend_variable, link.folders[0], link.agent])
    return found


def _outside_dialects(fleet: Fleet) -> dict[str, str]:
    """The hook runs without site-packages, so it needs the path of each dialect from another distribution."""
    hosts = [
        registry.host_of(agent)
        for agent in fleet.agents.values()
        if agent.runtime not in registry.HOSTS.built_in
    ]
    return {host.name: str(host.dialect_file) for host in hosts if host.connector}


def _protected(installed: Record, dialects: dict[str, str]) -> list[str]:
    """The hook's code and the files that make hosts run it. The guard keeps agents from changing them."""
    paths = {
        entry.path
        for entry in installed.entries
        if entry.syntax != "lines" and not entry.optional
    }
    paths |= {HOSTS_FOLDER, *dialects.values()}
    for host in registry.all_hosts():
        if host.connector:
            for link in installed.links_of(host.name):
                paths.update(map(str, host.connector.guarded_paths(link)))
    launchers = (str(LAUNCHER), *(link.launcher for link in installed.links.values()))
    return sorted({*map(os.path.dirname, launchers), *map(os.path.realpath, paths)})


def _topology(fleet: Fleet, installed: Record, name: str) -> dict[str, Any] | None:
    """`peers` has our names for the agents of the same gateway, by the host's."""
    if fleet.topology is None:
        return None
    peers = {}
    if own := installed.links.get(name):
        sharing = [
            link for link in installed.links.values() if link.config == own.config
        ]
        peers = {link.host_id: link.agent for link in sharing if link.host_id}
    reaches = [other for other in fleet.agents if fleet.topology.may_reach(name, other)]
    return {"peers": peers, "reaches": reaches}


def _workspace_owners(installed: Record, runtime: str) -> dict[str, Any]:
    links = installed.links_of(runtime)
    owners = {folder: link.agent for link in reversed(links) for folder in link.folders}
    repositories = []
    for link in links:
        workspace = link.folders[0]
        # also where it is a twin of another agent's workspace
        owners[workspace] = link.agent
        if checkout := checkout_of(Path(workspace)):
            repositories.append(
                [
                    str(checkout.common_folder),
                    os.path.relpath(workspace, checkout.root),
                    link.agent,
                ]
            )
    return {"owners": owners, "repositories": repositories}


def _tidy(folder: Path, seconds: int) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    for path in folder.iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - seconds:
                path.unlink()
