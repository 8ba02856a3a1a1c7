"""Reads an agent's new turns into the reflector's queue."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.hosts import sweep
from governance.hosts.sessions import TurnDeduplicator
from governance.hosts.sweep import Sweep, SweepResult
from governance.hosts.turns import Turn
from governance.learning import passages, taken_back
from governance.learning.picker import Picker
from governance.ledger.database import Ledger


class Ingester:
    def __init__(self, ledger: Ledger, fleet: Fleet, home: Home) -> None:
        self._ledger = ledger
        self._fleet = fleet
        self.home = home

    def sweep(self, agent: str) -> SweepResult:
        """Reads nothing for an agent on another node, which sweeps by itself."""
        if not self._fleet.is_here(agent):
            return SweepResult()
        with self.home.lock(f"sweep:{agent}"), _without_cycle_collection():
            picker = Picker(self._ledger, agent)
            return Sweep(self._ledger, self._fleet, agent, picker).run()

    def reopen(self, agent: str, states: Collection[str], since: float) -> None:
        """Queue again what was closed in these states, from the transcripts that still exist."""
        with self._ledger.read() as tx:
            session_ids = set(passages.closed_sessions(tx, agent, states, since))
        if not session_ids:
            return
        picker = Picker(self._ledger, agent, may_spill=False)
        for session_id, turns in self.replay(agent, session_ids):
            picker.begin(session_id, None)
            deduplicator = TurnDeduplicator(set(), appending=False)
            for turn in turns:
                if deduplicator.is_new(turn):
                    picker.see(turn)
            picker.end()
        with self._ledger.write() as tx:
            passages.reopen(tx, agent, states, since, picker.found)

    def replay(
        self, agent: str, session_ids: Collection[str]
    ) -> Iterator[tuple[str, Iterator[Turn]]]:
        """These sessions from the top, without the turns that the operator took back."""
        with self._ledger.read() as tx:
            keys = taken_back.keys_of(tx, agent)
        for session_id, turns in sweep.replay(
            self._ledger, self._fleet, agent, session_ids
        ):
            if keys:
                turns = taken_back.without(turns, session_id, keys)
            yield session_id, turns


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """A sweep makes millions of short-lived objects and no cycles, so the collector would only rescan the heap."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
