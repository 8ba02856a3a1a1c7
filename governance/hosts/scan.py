"""One pass over one source: its lines as turns, with a tally of what had to be skipped."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import msgspec

from governance.config.fleet import Agent
from governance.hosts.files import BLANK
from governance.hosts.fragments import pieces_of
from governance.hosts.protocol import Cursor, Source
from governance.hosts.reader import Reader, UnknownRecord, UnknownSpeaker, record_in
from governance.hosts.registry import host_of
from governance.hosts.timeline import Rewound, Timeline
from governance.hosts.turns import SPEAKERS, Turn
from governance.text.redaction import excerpt

OVERSIZED = "over 32 MB"
MALFORMED = "not JSON"
_ODD_LINES_TOLERATED = 2  # among the lines that were appended to a readable source
ALLOWED_SPEAKERS = f"a speaker is one of {', '.join(SPEAKERS)}"


@dataclass(slots=True)
class Scan:
    source: Source
    reader: Reader
    cursor: Cursor
    understood: int = 0
    unknown_speaker: str = ""
    skipped: Counter[str] = field(default_factory=Counter)

    @classmethod
    def start(
        cls,
        source: Source,
        agent: Agent,
        cursor: Cursor | None = None,
        memory: Any = None,
    ) -> "Scan":
        """From the top, or from a cursor with what the reader remembered there."""
        reader_class = host_of(agent).reader
        if cursor:
            reader = msgspec.convert(memory, reader_class)
        else:
            reader = reader_class(prompts_from=source.prompts_from)
            reader.begin(source)
        reader.headless_is_automation = agent.headless_prompts == "automation"
        reader.operator_ids = agent.operator_ids
        return cls(source, reader, dict(cursor or {}))

    def turns(self) -> Iterator[Turn]:
        return chain(self.turns_of(self.source.lines(self.cursor)), self._last_turns())

    def _last_turns(self) -> Iterator[Turn]:
        yield from self.reader.at_end()

    def turns_of(
        self, lines: Iterable[bytes | None], *, split_damaged: bool = True
    ) -> Iterator[Turn]:
        reader = self.reader
        for line in lines:
            if line is None:
                self.skipped[OVERSIZED] += 1
                continue
            try:
                turns = reader.read(line)
            except UnknownRecord as unknown:
                self.skipped[f"unknown ({excerpt(str(unknown), 40)})"] += 1
                if isinstance(unknown, UnknownSpeaker):
                    self.unknown_speaker = excerpt(str(unknown), 40)
            except ValueError:
                pieces = []
                if split_damaged:
                    pieces = pieces_of(line)
                if len(pieces) > 1:
                    yield from self.turns_of(pieces, split_damaged=False)
                elif line.strip(BLANK):
                    self.skipped[MALFORMED] += 1
            else:
                self.understood += 1
                for turn in turns:
                    if reader.is_own_job:
                        turn.speaker = "automation"
                        turn.act = "say"
                    yield turn

    def problem(self, *, whole_file: bool) -> str | None:
        """Why this source counts as unreadable, if it does. A few odd records among good ones do not."""
        if self.skipped[OVERSIZED]:
            return f"skipped {self.skipped[OVERSIZED]} line(s) over the limit of 32 MB"
        # all of that speaker's turns are lost, however many others are read
        if self.unknown_speaker:
            return f"skipped the lines of {self.unknown_speaker}; {ALLOWED_SPEAKERS}"
        count = self.skipped.total()
        tolerated = 0 if whole_file else _ODD_LINES_TOLERATED
        if not self.understood and count > tolerated:
            return f"none of {count} new line(s) could be read: {self.skipped.most_common(1)[0][0]}"
        return None


def find_rewound(source: Source, agent: Agent) -> Rewound:
    """Reads the source again from the top, so it is for one whose reader has counted `rewinds`."""
    scan = Scan.start(source, agent)
    timeline = Timeline()
    for line in source.lines(scan.cursor):
        turns = list(scan.turns_of([line]))
        scan.reader.place(record_in(line), turns, timeline)
    rewound = timeline.split()
    left_behind = host_of(agent).lines_taken_back(source)
    rewound.taken_back += Scan.start(source, agent).turns_of(left_behind)
    return rewound
