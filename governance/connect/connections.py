"""The fleet's connections to their hosts: made, kept current, used to wake an agent, and checked."""

import json
import logging
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from governance.config.fleet import Agent, Fleet
from governance.config.home import Home
from governance.config.reading import did_you_mean
from governance.config.settings import Settings
from governance.connect import freeze_file, policy_caches, record, waking
from governance.connect.checks import Check, Inspection
from governance.connect.plan import Plan
from governance.connect.record import Record
from governance.errors import CountersignError
from governance.hook import policy_cache
from governance.hook.matching import REPLY_TOOL
from governance.hook.policy_cache import PolicyCache
from governance.hook.scope import LAUNCH_VARIABLE
from governance.hosts import registry
from governance.hosts.connector import Control, Link
from governance.hosts.repository import workspaces
from governance.ledger import audit, freezes
from governance.ledger.database import Ledger
from governance.text.paths import short_path

log = logging.getLogger(__name__)

_CONTROL_SECONDS = 120
_LAUNCH_SECONDS = 0.2
# The turn outlives whoever started it, so its words and its exit code go to files.
_RECORDING = (
    "/bin/sh",
    "-c",
    'to=$1; shift; "$@" >"$to/out" 2>"$to/err"; echo $? >"$to/code"',
    "sh",
)


@dataclass(frozen=True, slots=True)
class Connections:
    home: Home
    settings: Settings
    fleet: Fleet
    ledger: Ledger

    def agent(self, name: str) -> Agent:
        if name not in self.fleet.agents:
            raise CountersignError(
                f"There is no agent {name}.{did_you_mean(name, self.fleet.agents)}"
            )
        if not self.fleet.is_here(name):
            raise CountersignError(
                f"{name} runs on node {self.fleet.node_of(name)}. Run this command there."
            )
        return self.fleet.agents[name]

    def is_connected(self, agent: str) -> bool:
        return agent in record.load(self.home).links

    def preview(self, name: str, *, connected: bool) -> str:
        return self._plan(name, connected).diff()

    def preview_all(self, names: list[str]) -> str:
        """One diff for connecting all of these agents, which may share a file."""
        installed = record.load(self.home)
        now = self.ledger.clock()
        links = installed.links | {name: self._link(name, now) for name in names}
        diffs = [
            Plan(self.home, installed, links, runtime, repair=True).diff()
            for runtime in dict.fromkeys(links[name].runtime for name in names)
        ]
        return "\n".join(diff for diff in diffs if diff)

    def change(self, name: str, actor: str, *, connected: bool) -> None:
        """The policy cache stays after a disconnection, because a running session goes on calling the hook."""
        with self.home.lock(policy_caches.LOCK):
            was_connected = self.is_connected(name)
            plan = self._plan(name, connected)
            if not was_connected:
                policy_caches.forget_sessions(self.home, name)
            if connected:  # first what the host's files will point to
                self._write_caches(
                    record.load(self.home).model_copy(update={"links": plan.links}),
                    [name],
                )
            plan.carry_out()
            self._write_caches(record.load(self.home), self._with_caches())
        if connected != was_connected:
            action = "agent.connected" if connected else "agent.disconnected"
            with self.ledger.write() as tx:
                audit.record(tx, action, f"agent:{name}", actor)

    def files_of_rename(self, old: str, new: str) -> list[str]:
        """The host's files that a rename edits. Raises CountersignError if one of them cannot be used."""
        plan = self._rename_plan(old, new)
        plan.diff()
        return [short_path(path) for path in plan.paths()]

    def rename(self, old: str, new: str) -> None:
        """The policy cache has moved to the new name already."""
        with self.home.lock(policy_caches.LOCK):
            if not self.is_connected(old):
                return
            plan = self._rename_plan(old, new)
            renamed = record.load(self.home).model_copy(update={"links": plan.links})
            self._write_caches(renamed, [new, *self._with_caches()])
            plan.carry_out()
            self._write_caches(record.load(self.home), self._with_caches())

    def _rename_plan(self, old: str, new: str) -> Plan:
        installed = record.load(self.home)
        links = dict(installed.links)
        link = links.pop(old)
        links.setdefault(new, link.model_copy(update={"agent": new}))
        return Plan(self.home, installed, links, link.runtime, repair=False)

    def write_cache(self, name: str) -> None:
        self.agent(name)
        with self.home.lock(policy_caches.LOCK):
            self._write_caches(record.load(self.home), [name])

    def refresh(self) -> None:
        names = self._with_caches()
        if not names:
            return
        with self.home.lock(policy_caches.LOCK):
            for name in names:
                try:
                    self._cover_worktrees(name)
                except CountersignError as error:
                    # `doctor` reports it; the policy must still get out
                    log.warning("A worktree of %s is not connected: %s", name, error)
            self._write_caches(record.load(self.home), names)

    def wake(
        self, agent: str, session: str | None, text: str, payload: dict[str, Any]
    ) -> bool:
        """False if the agent has no route."""
        if agent not in self.fleet.agents:
            return False
        self._refuse_if_frozen(agent)
        link = record.load(self.home).links.get(agent)
        workspace = self.fleet.agents[agent].workspace
        route = self.fleet.agents[agent].wake
        is_reply = payload.get("tool") == REPLY_TOOL
        host_delivers_it = (
            is_reply and link and registry.connector_of(link.runtime).delivers_replies
        )
        if route and not host_delivers_it:
            body = json.dumps(
                {
                    "id": payload.get("id"),
                    "text": text,
                    "session": session,
                    "payload": payload,
                }
            )
            if route.command:
                waking.start(route.command, body, workspace, waking.environment(link))
            elif route.url:
                waking.post(route.url, body)
            return bool(route.command or route.url)
        if link is None:
            return False
        connector = registry.connector_of(link.runtime)
        if not connector.program:
            return False
        waking.check_session(session)
        arguments, stdin = connector.wake(link, session, text, payload)
        folder = self._session_folder(agent, session) or workspace
        waking.start(
            [connector.program, *arguments], stdin, folder, waking.environment(link)
        )
        return True

    def _refuse_if_frozen(self, agent: str) -> None:
        with self.ledger.read() as tx:
            freezes.refuse_work(tx, agent)

    def _session_folder(self, agent: str, session: str | None) -> Path | None:
        """Where the hook saw that session start, if that folder is still there."""
        if not session:
            return None
        folder = PolicyCache(str(self.home.root), agent).folder_of(session)
        if folder and os.path.isdir(folder):
            return Path(folder)
        return None

    def fresh_session(self, name: str, subject: str) -> str:
        """The id that a new session for this task or mandate will have, if that can be known beforehand."""
        if self.agent(name).wake:
            return subject
        link = self._link_or_stand_in(name)
        return registry.connector_of(link.runtime).fresh_session(link, subject)

    def start_turn(
        self, name: str, subject: str, session: str, prompt: str, folder: Path
    ) -> tuple[bool, str | None]:
        """Whether its end will show in `folder` (not so for a wake route), and its process if it still runs."""
        self._refuse_if_frozen(name)
        if self.agent(name).wake:
            self.wake(name, session, prompt, {"id": subject, "fresh": True})
            return False, None
        link = self._link_or_stand_in(name)
        connector = registry.connector_of(link.runtime)
        variables = waking.environment(link) | {LAUNCH_VARIABLE: subject}
        command = [
            *_RECORDING,
            str(folder),
            connector.program,
            *connector.fresh_turn(link, session),
            *connector.prompt_arguments(prompt),
        ]
        return True, waking.start(
            command, prompt, self.agent(name).workspace, variables, _LAUNCH_SECONDS
        )

    def end_turn(self, name: str, session: str, process: str) -> None:
        waking.end(process)
        if (
            name in self.fleet.agents
            and registry.host_of(self.fleet.agents[name]).runs_in_gateway
        ):
            with suppress(CountersignError):
                self.control(name, "abort", session)

    def control(self, name: str, action: Control, session: str) -> None:
        """Have the host reset or abort a session, and wait for it. The agent need not be connected."""
        link = self._link_in_use(name, session)
        connector = registry.connector_of(link.runtime)
        arguments = connector.control(action, session)
        if arguments is None:
            raise CountersignError(
                f"{link.runtime} cannot {action} a session from outside"
            )
        command = [connector.program, *arguments]
        if still_running := waking.start(
            command,
            "",
            Path(link.folders[0]),
            waking.environment(link),
            _CONTROL_SECONDS,
        ):
            waking.end(still_running)
            raise CountersignError(
                f"{connector.program} did not {action} it within {_CONTROL_SECONDS} seconds"
            )

    def tell_session(self, name: str, session: str, text: str) -> None:
        """Start a turn of that session through the host's own program."""
        self._refuse_if_frozen(name)
        link = self._link_in_use(name, session)
        connector = registry.connector_of(link.runtime)
        arguments, stdin = connector.wake(link, session, text, {})
        waking.start(
            [connector.program, *arguments],
            stdin,
            Path(link.folders[0]),
            waking.environment(link),
        )

    def _link_in_use(self, name: str, session: str) -> Link:
        if not session:
            raise CountersignError("its host does not list that session")
        waking.check_session(session)
        return self._link_or_stand_in(name)

    def _link_or_stand_in(self, name: str) -> Link:
        return record.load(self.home).links.get(name) or self._link(name, 0)

    def checks(self, only: str | None = None) -> list[Check]:
        if only in self.fleet.agents:
            self.agent(only)  # refuses one on another node
        try:
            installed = record.load(self.home)
        except CountersignError as error:
            return [
                (
                    "connections",
                    "failed",
                    str(error),
                    "Then run `countersign doctor` again.",
                )
            ]
        agents = {
            name: agent
            for name, agent in self.fleet.local.agents.items()
            if only in (None, name)
        }
        found: list[Check] = []
        for name, agent in agents.items():
            found += Inspection(self.home, self.ledger, installed, name, agent).checks()
        for name in installed.links:
            if only is None and name not in self.fleet.agents:
                detail = "it is still installed, but fleet.yaml has no such agent"
                found.append(
                    (
                        f"hook of {name}",
                        "warning",
                        detail,
                        f"Unless you renamed it, run `countersign disconnect {name}`.",
                    )
                )
        for name, link in installed.links.items():
            if (
                name in agents
                and registry.connector_of(link.runtime).installs_per_folder
            ):
                found += self._unhooked_worktrees(name, link)
        return found

    def _unhooked_worktrees(self, name: str, link: Link) -> list[Check]:
        advice = f"Run `countersign connect {name}`."
        missing = [
            folder for folder in self._folders(name) if folder not in link.folders
        ]
        return [
            (
                f"ungated route of {name}",
                "warning",
                f"{folder} has no hooks of its own",
                advice,
            )
            for folder in missing
        ]

    def _plan(self, name: str, connected: bool) -> Plan:
        installed = record.load(self.home)
        old = installed.links.get(name)
        if not connected:
            runtime = (old or self.agent(name)).runtime
            links = {
                other: link for other, link in installed.links.items() if other != name
            }
            return Plan(self.home, installed, links, runtime, repair=False)
        since = old.since if old else self.ledger.clock()
        link = self._link(name, since)
        if old and old.runtime != link.runtime:
            raise CountersignError(
                f"{name} is connected to {old.runtime}. Run `countersign disconnect {name}` first."
            )
        return Plan(
            self.home,
            installed,
            installed.links | {name: link},
            link.runtime,
            repair=True,
        )

    def _link(self, name: str, since: float) -> Link:
        agent = self.agent(name)
        if not agent.workspace.is_dir():
            raise CountersignError(
                f"The workspace of {name}, {agent.workspace}, is not a folder."
            )
        connector = registry.connector_of(agent.runtime)
        config, host_id = connector.locate(agent)
        variables = connector.implied_variables(config)
        for variable in registry.host_of(agent).path_variables:
            if os.environ.get(variable):
                variables[variable] = os.environ[variable]
        variables |= connector.required_variables(config)
        return Link(
            agent=name,
            runtime=agent.runtime,
            folders=self._folders(name),
            config=config,
            host_id=host_id,
            python=sys.executable,
            launcher=str(policy_caches.LAUNCHER),
            environment={"PATH": os.environ.get("PATH", os.defpath), **variables},
            since=since,
            revision=connector.revision,
        )

    def _folders(self, name: str) -> list[str]:
        runtime = self.fleet.agents[name].runtime
        alike = {
            other: agent
            for other, agent in self.fleet.local.agents.items()
            if agent.runtime == runtime
        }
        own, *twins = workspaces(name, alike)
        return [str(own), *(str(twin) for twin in twins if twin.is_dir())]

    def _cover_worktrees(self, name: str) -> None:
        installed = record.load(self.home)
        link = installed.links.get(name)
        if link is None or name not in self.fleet.local.agents:
            return
        folders = self._folders(name)
        # A workspace that has moved is the operator's to connect, with a diff.
        if folders != link.folders and folders[0] == link.folders[0]:
            links = installed.links | {
                name: link.model_copy(update={"folders": folders})
            }
            Plan(self.home, installed, links, link.runtime, repair=False).carry_out()

    def _with_caches(self) -> list[str]:
        made = (
            path.parent.name
            for path in self.home.root.glob(f"hooks/*/{policy_cache.FILE_NAME}")
        )
        return sorted({*made, *record.load(self.home).links})

    def _write_caches(self, installed: Record, names: list[str]) -> None:
        with self.ledger.write() as tx:
            freeze_file.sync(tx, self.home)
        policy_caches.write(
            self.home, self.settings, self.fleet, self.ledger, installed, names
        )
        policy_caches.write_plugins(self.home, installed)
