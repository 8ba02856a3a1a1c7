"""Which agents the operator has frozen. `connect/freeze_file.py` keeps the copy that the hook reads."""

import math
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from governance.errors import Frozen
from governance.hook.freeze import REFUSAL
from governance.ledger import key_values
from governance.ledger.database import Tx

KEY = "freeze"
_UNFROZEN_AT = "unfrozen_at"


class Freeze(msgspec.Struct, frozen=True):
    """In the methods, None in place of names stands for the whole fleet."""

    is_fleet_wide: bool = False  # it then covers agents that are added later too
    agents: frozenset[str] = frozenset()  # frozen by name
    freed: frozenset[str] = frozenset()  # the exceptions to a fleet-wide freeze
    changed_at: float = 0

    @property
    def is_on(self) -> bool:
        return self.is_fleet_wide or bool(self.agents)

    def covers(self, agent: str) -> bool:
        if self.is_fleet_wide:
            return agent not in self.freed
        return agent in self.agents

    def among(self, agents: Iterable[str]) -> list[str]:
        return [agent for agent in agents if self.covers(agent)]

    def adding(self, agents: Iterable[str] | None) -> "Freeze":
        if agents is None:
            return Freeze(is_fleet_wide=True, changed_at=self.changed_at)
        if self.is_fleet_wide:
            return replace(self, freed=self.freed.difference(agents))
        return replace(self, agents=self.agents.union(agents))

    def lifting(self, agents: Iterable[str] | None) -> "Freeze":
        if agents is None:
            return Freeze(changed_at=self.changed_at)
        if self.is_fleet_wide:
            return replace(self, freed=self.freed.union(agents))
        return replace(self, agents=self.agents.difference(agents))

    def joined_with(self, other: "Freeze") -> "Freeze":
        """Covers every agent that either of the two covers."""
        if not other.is_fleet_wide:
            return self.adding(other.agents)
        still_free = [agent for agent in other.freed if not self.covers(agent)]
        return self.adding(None).lifting(still_free)


def current(tx: Tx) -> Freeze:
    return msgspec.convert(key_values.get(tx, KEY, {}), Freeze)


def save(tx: Tx, freeze: Freeze) -> None:
    """The time of a change always rises, whatever the clocks of the nodes say."""
    changed_at = max(tx.now, freeze.changed_at + 0.001)
    stamped = replace(freeze, changed_at=changed_at)
    key_values.put(tx, KEY, msgspec.to_builtins(stamped, order="deterministic"))


def rename(tx: Tx, old: str, new: str | None) -> None:
    """None forgets the agent."""
    freeze = current(tx)
    if old not in freeze.agents | freeze.freed:
        return
    successors = {new} if new else set()
    if old in freeze.agents:
        freeze = replace(freeze, agents=freeze.agents - {old} | successors)
    else:
        freeze = replace(freeze, freed=freeze.freed - {old} | successors)
    save(tx, freeze)


def is_frozen(tx: Tx, agent: str) -> bool:
    return current(tx).covers(agent)


def refuse_request(tx: Tx, agent: str) -> None:
    """For what a frozen agent asks itself."""
    if is_frozen(tx, agent):
        raise Frozen(REFUSAL)


def refuse_work(tx: Tx, agent: str) -> None:
    """For whatever would set a frozen agent to work."""
    if is_frozen(tx, agent):
        raise Frozen(f"{agent} is frozen, so nothing is started until it is unfrozen.")


def note_unfrozen(tx: Tx, agents: Iterable[str]) -> None:
    earlier = key_values.get(tx, _UNFROZEN_AT, {})
    key_values.put(tx, _UNFROZEN_AT, earlier | dict.fromkeys(agents, tx.now))


def frozen_until(tx: Tx, agents: Iterable[str]) -> dict[str, float]:
    """When each agent's last freeze ended: infinity while it lasts, and 0 if it never had one."""
    freeze = current(tx)
    unfrozen_at = key_values.get(tx, _UNFROZEN_AT, {})
    until = {}
    for agent in agents:
        until[agent] = unfrozen_at.get(agent, 0)
        if freeze.covers(agent):
            until[agent] = math.inf
    return until
