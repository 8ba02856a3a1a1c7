"""Which file each agent's rules go to, who else loads it, and whether a block fits the part that is loaded."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from governance.config.fleet import Fleet
from governance.errors import CountersignError
from governance.history import files
from governance.history.block import RuleDocument
from governance.hosts import registry
from governance.hosts.protocol import RuleFile
from governance.ledger import key_values
from governance.ledger.database import Ledger
from governance.text.normalise import clip, fold, utf16_length
from governance.text.redaction import redact

_FileIdentity = Path | tuple[int, int]


class Unloaded(NamedTuple):
    path: Path  # as the host looks for it, with its symlinks
    reason: str


class RuleFiles:
    """For an agent on another node, it answers with what that node has published."""

    def __init__(self, fleet: Fleet, ledger: Ledger | None = None) -> None:
        self._fleet = fleet.local
        self._ledger = ledger
        self._whole_fleet = fleet

    def main(self, agent: str) -> Path:
        """The agent's rule file, with symlinks resolved. One on another node is named as node:path."""
        if remote := self._remote(agent):
            return Path(f"{self._whole_fleet.node_of(agent)}:{remote['path']}")
        return real(self._targets[agent][0].path)

    def publish(self) -> None:
        if not (self._ledger and self._whole_fleet.has_nodes):
            return
        current: dict[str, Any] = {}
        for name in self._fleet.agents:
            path = str(self.main(name)).replace(f"{Path.home()}/", "~/", 1)
            current[f"rule_file:{name}"] = {
                "path": path,
                "sharing": self.sharing(name),
                "readers": self.readers(name),
            }
            current[f"own_lines:{name}"] = self.own_lines(name)
        with self._ledger.write() as tx:
            for key, value in current.items():
                if key_values.get(tx, key) != value:
                    key_values.put(tx, key, value)

    def in_other_worktrees(self, agent: str) -> list[RuleFile]:
        others = self._targets[agent][1:]
        return [target for target in others if real(target.path) != self.main(agent)]

    def sharing(self, agent: str) -> list[str]:
        """The agents that write to the same file, this one included."""
        if remote := self._remote(agent):
            return list(remote["sharing"])
        if agent not in self._fleet.agents:
            return [agent]
        return self._writers[self._identities[agent]]

    def readers(self, agent: str) -> list[str]:
        """Every agent that will load this one's rules, itself first."""
        if remote := self._remote(agent):
            return list(remote["readers"])
        readers = [agent]
        for other in self.sharing(agent):
            if other != agent and not self.unloaded(other):
                readers.append(other)
        if agent in self._fleet.agents:
            loaders = self._loaders.get(self._identities[agent], [])
            readers += [name for name in loaders if name not in self.sharing(agent)]
        return list(dict.fromkeys(readers))

    def unloaded(self, agent: str, path: Path | None = None) -> Unloaded | None:
        """What keeps a local agent's host from loading its rule file, or the one of its worktrees at this real path."""
        for target in self._targets[agent]:
            if path is None or real(target.path) == path:
                options = self._fleet.agents[agent]
                reason = registry.host_of(options).why_not_loaded(options, target.path)
                if reason:
                    return Unloaded(target.path, reason)
                break
        return None

    def limits(self, agent: str) -> list[RuleFile]:
        return [self._targets[name][0] for name in self.sharing(agent)]

    def budget_chars(self, agent: str) -> int:
        return min(
            self._fleet.agents[name].rule_budget_chars for name in self.sharing(agent)
        )

    def own_lines(self, agent: str) -> list[str]:
        """The operator's own instructions to this agent, a line each."""
        if not self._whole_fleet.is_here(agent):
            return list(self._published(f"own_lines:{agent}") or ())
        if agent not in self._fleet.agents:
            return []
        lines: list[str] = []
        for path in registry.instruction_files(self._fleet.agents[agent]):
            with suppress(OSError, CountersignError):
                content = RuleDocument(files.read(path)).without_block()
                text = redact(content[:200_000].decode(errors="replace"))
                for line in text.splitlines():
                    if len(line) > 12:
                        lines.append(clip(fold(line), 300))
        return lines

    def _remote(self, agent: str) -> dict[str, Any] | None:
        if self._whole_fleet.is_here(agent):
            return None
        published: dict[str, Any] | None = self._published(f"rule_file:{agent}")
        return published or {"path": agent, "sharing": [agent], "readers": [agent]}

    def _published(self, key: str) -> Any:
        if self._ledger is None:
            return None
        with self._ledger.read() as tx:
            return key_values.get(tx, key)

    @cached_property
    def _targets(self) -> dict[str, list[RuleFile]]:
        return {
            name: registry.rule_files(self._fleet, name) for name in self._fleet.agents
        }

    @cached_property
    def _identities(self) -> dict[str, _FileIdentity]:
        return {name: _identity(self.main(name)) for name in self._fleet.agents}

    @cached_property
    def _writers(self) -> dict[_FileIdentity, list[str]]:
        writers: dict[_FileIdentity, list[str]] = {}
        for name in self._fleet.agents:
            writers.setdefault(self._identities[name], []).append(name)
        return writers

    @cached_property
    def _loaders(self) -> dict[_FileIdentity, list[str]]:
        loaders: dict[_FileIdentity, list[str]] = {}
        for name, agent in self._fleet.agents.items():
            for path in registry.instruction_files(agent):
                loaders.setdefault(_identity(real(path)), []).append(name)
        return loaders


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> _FileIdentity:
    """The same for every name of a file. The path has no symlinks."""
    if files.is_hard_linked(path):
        info = path.stat()
        return info.st_dev, info.st_ino
    return path


def is_loaded(document: RuleDocument, limit: RuleFile) -> bool:
    """Whether the host gives its model the whole block."""
    if limit.cap is None or size(document.content(), limit) <= limit.cap:
        return True
    return size(document.through_block(), limit) <= (limit.head or 0)


def size(content: bytes, limit: RuleFile) -> int:
    if limit.unit == "bytes":
        return len(content)
    return utf16_length(content.decode(errors="replace"))
