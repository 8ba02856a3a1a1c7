"""The agents that fleet.yaml has named, so that one which vanishes from it is noticed."""

import msgspec
from msgspec.structs import replace

from governance.config.fleet import Fleet
from governance.ledger import key_values
from governance.ledger.database import Ledger, Tx

_KEY = "known_agents"


class KnownAgent(msgspec.Struct, frozen=True):
    runtime: str
    workspace: str
    transcripts: str = ""
    # At most one of these is set, by `agent rename` or `agent remove`.
    renamed_to: str = ""
    is_removed: bool = False

    @property
    def was_dismissed(self) -> bool:
        """Whether the operator took this name out with a command."""
        return bool(self.renamed_to or self.is_removed)


def stored(tx: Tx) -> dict[str, KnownAgent]:
    return msgspec.convert(key_values.get(tx, _KEY, {}), dict[str, KnownAgent])


def note(ledger: Ledger, fleet: Fleet) -> None:
    """It writes only when fleet.yaml has changed."""
    current = {
        name: KnownAgent(
            agent.runtime, str(agent.workspace), str(agent.transcripts or "")
        )
        for name, agent in fleet.agents.items()
    }
    with ledger.read() as tx:
        if current.items() <= stored(tx).items():
            return
    with ledger.write() as tx:
        _save(tx, stored(tx) | current)


def note_renamed(tx: Tx, old: str, new: str) -> None:
    known = stored(tx)
    known[new] = known[old] = known.get(new) or known.get(old) or KnownAgent("", "")
    for name, agent in known.items():
        if name == old or agent.renamed_to == old:
            known[name] = replace(agent, renamed_to=new, is_removed=False)
    known[new] = replace(known[new], renamed_to="", is_removed=False)
    _save(tx, known)


def note_removed(tx: Tx, name: str) -> None:
    known = stored(tx)
    known[name] = replace(known.get(name) or KnownAgent("", ""), is_removed=True)
    _save(tx, known)


def _save(tx: Tx, known: dict[str, KnownAgent]) -> None:
    key_values.put(tx, _KEY, msgspec.to_builtins(known))
