"""Splits the sessions in one of OpenCode's data folders among the agents that share it."""

import os
from dataclasses import dataclass
from pathlib import Path

from governance.hook.scope import is_helper_folder
from governance.hosts.opencode import layout
from governance.hosts.opencode.database import reading, written_since
from governance.hosts.opencode.source import SessionSource
from governance.hosts.protocol import Agents, Found, Unreadable
from governance.hosts.repository import WorkspaceOwners

_OLD_STORE = "its sessions are in the format of an older OpenCode; start a current one once, which converts them"


@dataclass(frozen=True, slots=True)
class Store:
    """A data folder, and the agents whose sessions are in it."""

    folder: Path
    agents: Agents

    @classmethod
    def of(cls, transcripts: Path | None, agents: Agents) -> "Store":
        folder = layout.store(transcripts)
        real = os.path.realpath(folder)
        sharing = {
            name: agent
            for name, agent in agents.items()
            if os.path.realpath(layout.store(agent.transcripts)) == real
        }
        return cls(folder, sharing)

    def sources(
        self, names: list[str], since: float, *, any_subfolder: bool = False
    ) -> dict[str, Found]:
        found = {name: Found() for name in names}
        problems = self._problems()
        paths = [
            path for path in layout.databases(self.folder) if written_since(path, since)
        ]
        owners = {}
        if paths:
            owners = self.owners(any_subfolder=any_subfolder)
        for path in paths:
            try:
                with reading(path) as database:
                    for session in database.sessions(since):
                        owner = owners.get(session.directory)
                        if owner in found:
                            signature = database.signature(session)
                            source = SessionSource(path, session, signature)
                            found[owner].sources.append(source)
            except Unreadable as error:
                problems.append(f"{path}: {error}")
        for listing in found.values():
            listing.problems += problems
        return found

    def directories(self) -> list[str]:
        """The folders in which sessions were started, apart from those of Countersign's own model calls."""
        found: list[str] = []
        for path in layout.databases(self.folder):
            try:
                with reading(path) as database:
                    found += database.directories()
            except Unreadable:  # `sources` reports it
                continue
        return [path for path in found if path and not is_helper_folder(path)]

    def owners(self, *, any_subfolder: bool = False) -> dict[str, str | None]:
        """The agent of each of those folders."""
        workspaces = WorkspaceOwners(self.agents, any_subfolder=any_subfolder)
        owners = {path: workspaces.owner_of(Path(path)) for path in self.directories()}
        if len(self.agents) != 1 or self.folder == layout.data_folder():
            return owners
        # A store that is named for one agent may come from a container, where its workspace has another path.
        if not any(owners.values()) and not any(map(os.path.isdir, owners)):
            return dict.fromkeys(owners, next(iter(self.agents)))
        return owners

    def _problems(self) -> list[str]:
        if layout.databases(self.folder):
            return []
        if os.path.isdir(self.folder / "storage" / "session"):
            return [f"{self.folder}: {_OLD_STORE}"]
        if self.folder != layout.data_folder() and not os.path.isdir(self.folder):
            return [f"{self.folder}: No such file or directory"]
        return []


def stores_of(agents: Agents) -> list[Store]:
    written = dict.fromkeys(agent.transcripts for agent in agents.values())
    stores = [Store.of(transcripts, agents) for transcripts in written]
    return list({os.path.realpath(store.folder): store for store in stores}.values())
