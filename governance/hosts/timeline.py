"""A session's records as a tree, to find the turns that the operator took back by a rewind or an edit."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from governance.hosts.turns import Turn

ROOT = ""  # the parent of a session's first record
_MAX_FORK_POINTS = 100


@dataclass(slots=True)
class _Node:
    parent: str
    turns: list[Turn]
    is_prompt: bool = False


@dataclass(slots=True)
class Rewound:
    """A session's turns, split by whether they still count."""

    taken_back: list[Turn] = field(default_factory=list)
    standing: list[Turn] = field(default_factory=list)

    def keys_taken_back(self, session_id: str) -> set[str]:
        """A turn that the host wrote again on the new branch was not taken back."""
        keys = {turn.identity(session_id) for turn in self.taken_back}
        return keys - {turn.identity(session_id) for turn in self.standing}


class Timeline:
    """A reader's `place` adds each record to it, and says where the session went back."""

    def __init__(self) -> None:
        self.tip = ROOT
        self.has_links = False  # some record has named another as its parent
        self._nodes = {ROOT: _Node(ROOT, [])}
        self._abandoned: set[str] = set()

    def __contains__(self, record_id: object) -> bool:
        return isinstance(record_id, str) and record_id in self._nodes

    def add(
        self, turns: Sequence[Turn], record_id: object = None, parent: object = None
    ) -> None:
        """Without a known parent, the record follows the one before it. A record that is written twice counts once."""
        if record_id and record_id in self:
            return
        if not isinstance(record_id, str) or not record_id:
            if not turns:
                return
            record_id = f"#{len(self._nodes)}"
        if parent not in self:
            parent = self.tip
        elif parent != ROOT:
            self.has_links = True
        self._nodes[record_id] = _Node(str(parent), list(turns))
        self.tip = record_id

    def add_prompt(self, turns: Sequence[Turn]) -> None:
        """Adds a record that `go_back` counts, whoever wrote it."""
        if turns:
            self.add(turns)
            self._nodes[self.tip].is_prompt = True

    def is_behind(self, record_id: str) -> bool:
        """Whether the current branch passes through this record."""
        return record_id == ROOT or record_id in self._branch(self.tip)

    def turns_left_by(self, record_id: str) -> list[Turn]:
        """The turns that going to this record would take back."""
        left = set(self._branch(self.tip)) - set(self._branch(record_id))
        return [turn for name in left for turn in self._nodes[name].turns]

    def go_to(self, record_id: str) -> None:
        """Takes back what the current branch has and this record's branch lacks."""
        self._abandoned.update(self._branch(self.tip))
        self.resume(record_id)

    def resume(self, record_id: str) -> None:
        """Goes on from this record and takes nothing back. Its branch counts again."""
        self._abandoned.difference_update(self._branch(record_id))
        self.tip = record_id

    def go_back(self, prompts: int) -> None:
        """Takes back the latest prompts, and all that followed them."""
        target = self.tip
        for name in self._branch(self.tip):
            if prompts <= 0:
                break
            node = self._nodes[name]
            if node.is_prompt:
                prompts -= 1
                target = node.parent
        self.go_to(target)

    def split(self) -> Rewound:
        rewound = Rewound()
        abandoned = set(self._abandoned)
        for name, node in self._nodes.items():  # a parent comes before its children
            if name in abandoned or node.parent in abandoned:
                abandoned.add(name)
                rewound.taken_back += node.turns
            else:
                rewound.standing += node.turns
        return rewound

    def _branch(self, record_id: str) -> list[str]:
        """From this record back to the first."""
        names = []
        while record_id != ROOT:
            names.append(record_id)
            record_id = self._nodes[record_id].parent
        return names


def returns_to_fork_point(points: list[int], parent: object, *latest: str) -> bool:
    """Whether a prompt follows a record that an earlier prompt followed. It costs far less than a `Timeline`.

    `latest` has the id of the record before the prompt, and then others at which a later prompt may branch off.
    They are added to `points`, which the reader keeps.
    """
    returns = (
        isinstance(parent, str) and parent != latest[0] and _mark(parent) in points
    )
    points += {_mark(record_id) for record_id in latest if record_id}
    del points[:-_MAX_FORK_POINTS]
    return returns


def _mark(record_id: str) -> int:
    return zlib.crc32(record_id.encode(errors="replace"))
