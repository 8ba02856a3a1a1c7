"""How sure a rate, or a difference of rates, is. All intervals are 95%."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

SMALLEST_SAMPLE = 10
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float
    cases: int

    @property
    def is_real_drop(self) -> bool:
        return self.cases >= SMALLEST_SAMPLE and self.high < 0


def rate(results: Sequence[bool]) -> Estimate | None:
    """Wilson's interval, which holds at 0% and 100% too."""
    if not (count := len(results)):
        return None
    share, spread = sum(results) / count, _Z**2 / count
    centre = (share + spread / 2) / (1 + spread)
    margin = _Z * math.sqrt(share * (1 - share) / count + spread / (4 * count)) / (1 + spread)
    return _estimate(share, centre - margin, centre + margin, count)


def difference(pairs: Sequence[tuple[bool, bool]]) -> Estimate | None:
    """The first's rate less the second's, on the same cases: Bonett and Price's interval for paired proportions."""
    if not (count := len(pairs)):
        return None
    gained, lost = sum(one and not other for one, other in pairs), sum(other and not one for one, other in pairs)
    up, down = (gained + 1) / (count + 2), (lost + 1) / (count + 2)
    margin = _Z * math.sqrt((up + down - (up - down) ** 2) / (count + 2))
    return _estimate((gained - lost) / count, max(-1, up - down - margin), min(1, up - down + margin), count)


def _estimate(value: float, low: float, high: float, count: int) -> Estimate:
    return Estimate(round(value, 3), round(min(low, value), 3), round(max(high, value), 3), count)
