"""Counts how often a session has quickly done again what it has just done: a look at a process, or a reply."""

import msgspec

_KINDS_IN_TURN = 4  # so many different ones may take turns
_PAUSE_SECONDS = 120


class Streak(msgspec.Struct, omit_defaults=True):
    marks: list[str] = []
    count: int = 0
    since: float = 0
    last_at: float = 0

    def add(self, mark: str, at: float, usual_gap: float) -> None:
        """Anything new, or a pause, begins the streak again. Repeats slower than `usual_gap` wear it down."""
        gap = at - self.last_at
        self.last_at = at
        if mark not in self.marks:
            self.marks = [*self.marks, mark][-_KINDS_IN_TURN:]
        elif gap <= usual_gap:
            self.count += 1
            return
        elif gap <= _PAUSE_SECONDS and self.count > 1:
            self.count -= 1
            return
        self.count = 1
        self.since = at
