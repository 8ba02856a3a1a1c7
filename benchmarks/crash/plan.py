"""Which faults a run deals, and in what order."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from benchmarks.crash.faults import Faults
from benchmarks.crash.outages import Outages
from benchmarks.crash.trials import Trials

Fault = Callable[[], None]
# These take up to two minutes each, or a whole restart.
_FAULTS_PER_OUTAGE = 50
_FAULTS_PER_POWER_CUT = 80
_FAULTS_PER_TRIAL = 250


@dataclass(frozen=True, slots=True)
class Plan:
    faults: Faults
    outages: Outages
    trials: Trials
    seed: int

    def mixed(self, count: int) -> list[Fault]:
        """Of the brief faults a third are kills, and the other kinds take turns."""
        chosen = _in_turn(self.outages.kinds(), count // _FAULTS_PER_OUTAGE)
        chosen += self._power_cuts() * (count // _FAULTS_PER_POWER_CUT)
        chosen += self.trials.kinds() * (count // _FAULTS_PER_TRIAL)
        chosen += [self.faults.kill] * ((count - len(chosen)) // 3)
        chosen += _in_turn(self.faults.kinds(), count - len(chosen))
        return self._shuffled(chosen)

    def only(self, names: list[str], count: int) -> list[Fault]:
        every = [
            self.faults.kill,
            *self.faults.kinds(),
            *self.outages.kinds(),
            *self._power_cuts(),
            *self.trials.kinds(),
        ]
        known = {fault.__name__: fault for fault in every}
        if unknown := [name for name in names if name not in known]:
            raise SystemExit(
                f"This run cannot deal {', '.join(unknown)}. It can deal {', '.join(known)}."
            )
        return self._shuffled(_in_turn([known[name] for name in names], count))

    def _power_cuts(self) -> list[Fault]:
        return [self.outages.loss_of_the_ledger(), self.trials.mistype_the_fleet]

    def _shuffled(self, chosen: list[Fault]) -> list[Fault]:
        random.Random(self.seed).shuffle(chosen)
        return chosen


def _in_turn(kinds: Sequence[Fault], count: int) -> list[Fault]:
    return list(islice(cycle(kinds), count))
