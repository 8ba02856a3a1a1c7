"""Reads what is new in an agent's transcripts, and commits cursors together with what was made of it."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

import msgspec
import sqlalchemy as sa

from governance.config.fleet import Fleet
from governance.hosts import registry, sessions
from governance.hosts.protocol import TORN_SINCE, Origins, Source, Unreadable
from governance.hosts.scan import ALLOWED_SPEAKERS, OVERSIZED, Scan, find_rewound
from governance.hosts.sessions import Session, TurnDeduplicator
from governance.hosts.timeline import Rewound
from governance.hosts.turns import Turn, parse_time
from governance.ledger import incidents, key_values
from governance.ledger.database import Ledger, Row, Tx
from governance.ledger.schema import origin, session, source
from governance.text.normalise import plural

log = logging.getLogger(__name__)
_BATCH_SOURCES = 250
_BATCH_TURNS = 100_000
_MAX_DISPLACED = 100
_CONTEXT_KEPT_SECONDS = 86_400
_TORN_WAIT_SECONDS = 3600
# every problem about an oversized line ends with it
_SIZE_LIMIT = OVERSIZED.removeprefix("over ")


class Listener(Protocol):
    """Gets each new turn once. What it makes of them is saved with the cursors."""

    def begin(self, session_id: str, context: Any) -> None: ...

    def see(self, turn: Turn) -> None: ...

    def rewind(self, rewound: Rewound) -> None:
        """The operator has taken turns back, which it may have seen in this read or in an earlier one."""

    def end(self) -> Any:
        """What it needs to carry on when this source grows."""

    def save(self, tx: Tx) -> None: ...


@dataclass(slots=True)
class SweepResult:
    sources: int = 0
    sources_read: int = 0
    new_turns: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    blind: bool = False  # there are problems, and not one readable source


class Sweep:
    """One agent, one pass. The caller holds that agent's lock."""

    def __init__(
        self, ledger: Ledger, fleet: Fleet, name: str, listener: Listener
    ) -> None:
        self._ledger = ledger
        self._fleet = fleet
        self._name = name
        self._listener = listener
        self._result = SweepResult()
        self._sessions: dict[str, Session] = {}
        self._rows: list[dict[str, Any]] = []
        self._unsaved_turns = 0
        with ledger.read() as tx:
            self._known = {
                row["locator"]: row
                for row in tx.rows(source.select().where(source.c.agent == name))
            }
            self._origins = load_origins(tx)
            self._is_first = not has_read(tx, name)
        self._stored_sessions = {row["session_id"] for row in self._known.values()}

    def run(self) -> SweepResult:
        found = registry.sources(self._fleet, self._name, self._origins)
        result = self._result
        result.sources = len(found.sources)
        result.problems = list(found.problems)
        failures = self._read_changed(found.sources)
        unreadable = 0
        for transcript in found.sources:
            if problem := failures.get(transcript.locator) or self._standing_problem(
                transcript
            ):
                result.problems.append(f"{transcript.path}: {problem}")
                is_partly_read = problem.endswith((_SIZE_LIMIT, ALLOWED_SPEAKERS))
                if not is_partly_read:
                    unreadable += 1
        result.blind = bool(result.problems) and unreadable == len(found.sources)
        self._commit(
            lambda tx: self._conclude(tx, found.sources, listed_all=not found.problems)
        )
        return result

    def _read_changed(self, present: list[Source]) -> dict[str, str]:
        """Returns the cause of each failure, by locator."""
        changed = [transcript for transcript in present if self._is_changed(transcript)]
        displaced = self._displaced(present, changed)
        failures = {}
        for transcript in changed:
            try:
                self._read(transcript, displaced)
            except Exception as error:
                # whatever one file does, the others are still read
                level = (
                    logging.DEBUG if isinstance(error, Unreadable) else logging.ERROR
                )
                log.log(level, transcript.path, exc_info=True)
                failures[transcript.locator] = str(error) or type(error).__name__
            if len(self._rows) >= _BATCH_SOURCES or self._unsaved_turns >= _BATCH_TURNS:
                self._commit(lambda tx: None)
        return failures

    def _standing_problem(self, transcript: Source) -> str | None:
        row = self._known.get(transcript.locator)
        if row is None:
            return None
        torn_since = row["cursor"].get(TORN_SINCE)
        if (
            torn_since is not None
            and self._ledger.clock() - min(torn_since, row["read_at"])
            >= _TORN_WAIT_SECONDS
        ):
            return (
                row["problem"]
                or "it holds no whole record; each line must be one JSON object"
            )
        return row["problem"] or None

    def _is_changed(self, transcript: Source) -> bool:
        row = self._known.get(transcript.locator)
        return row is None or row["signature"] != transcript.signature

    def _displaced(self, present: list[Source], changed: list[Source]) -> list[Row]:
        """Cursors whose content is no longer where it was, and may have turned up under another name."""
        if all(transcript.locator in self._known for transcript in changed):
            return []
        gone = self._known.keys() - {transcript.locator for transcript in present}
        rows = [self._known[locator] for locator in gone]
        for transcript in changed:
            row = self._known.get(transcript.locator)
            if row and not transcript.is_copy_of(row["cursor"]):
                rows.append(row)
        rows.sort(key=lambda row: -row["read_at"])
        return rows[:_MAX_DISPLACED]

    def _read(self, transcript: Source, displaced: list[Row]) -> None:
        # what the operator threw away before install stays unread
        if self._is_first and transcript.was_deleted:
            self._remember(
                transcript,
                transcript.session_id,
                cursor={},
                reader={},
                context=None,
                problem=None,
            )
            return
        record = self._session(self._session_id_of(transcript, displaced))
        scan, resumed = self._start_scan(transcript)
        record.path = transcript.path
        record.label = transcript.label or record.label
        prompts_before = record.turns["operator"]
        self._listener.begin(record.id, resumed and resumed["context"])
        try:
            self._count(
                scan, record, TurnDeduplicator(record.seen, appending=bool(resumed))
            )
            self._report_rewinds(scan, resumed)
        except Exception:
            # Turns before the fault are counted, so the next try starts from the top and skips them as seen.
            self._remember(
                transcript,
                record.id,
                signature="",
                cursor={},
                reader={},
                context=None,
                problem=None,
            )
            raise
        finally:
            context = self._listener.end()
        record.note_skipped(scan.skipped, whole_file=not resumed)
        record.context_tokens = scan.reader.context_tokens
        record.state = scan.reader.state
        problem = _problem_after(
            scan, resumed, operator_spoke=record.turns["operator"] > prompts_before
        )
        if scan.understood or (resumed and TORN_SINCE not in resumed["cursor"]):
            # after good records, a torn one is only a writer that stopped
            scan.cursor.pop(TORN_SINCE, None)
        is_recent = (
            self._ledger.clock() - (record.last_turn_at or 0) < _CONTEXT_KEPT_SECONDS
        )
        if not is_recent and not resumed:
            context = None
        memory = msgspec.to_builtins(scan.reader)
        self._remember(
            transcript,
            record.id,
            cursor=scan.cursor,
            reader=memory,
            context=context,
            problem=problem,
        )
        self._result.sources_read += 1
        self._result.skipped += scan.skipped

    def _report_rewinds(self, scan: Scan, resumed: Row | None) -> None:
        reported = 0
        if resumed:
            reported = resumed["reader"].get("rewinds", 0)
        if scan.reader.rewinds > reported:
            agent = self._fleet.agents[self._name]
            self._listener.rewind(find_rewound(scan.source, agent))

    def _session_id_of(self, transcript: Source, displaced: list[Row]) -> str:
        """A renamed file keeps the id under which it was first read."""
        earlier = self._known.get(transcript.locator)
        if earlier is None:
            earlier = next(
                (row for row in displaced if transcript.is_copy_of(row["cursor"])), None
            )
        if earlier is None:
            return transcript.session_id
        return str(earlier["session_id"])

    def _start_scan(self, transcript: Source) -> tuple[Scan, Row | None]:
        """Also returns the stored row from which the scan resumes, unless it starts from the top."""
        agent = self._fleet.agents[self._name]
        row = self._known.get(transcript.locator)
        if row and transcript.continues(row["cursor"]):
            return Scan.start(transcript, agent, row["cursor"], row["reader"]), row
        return Scan.start(transcript, agent), None

    def _count(
        self, scan: Scan, record: Session, deduplicator: TurnDeduplicator
    ) -> None:
        counts = record.turns
        see = self._listener.see
        newest = None
        before = sum(counts.values())
        for turn in scan.turns():
            if deduplicator.is_new(turn):
                counts[turn.speaker] += 1
                newest = turn.time or newest
                see(turn)
        added = sum(counts.values()) - before
        self._result.new_turns += added
        self._unsaved_turns += added
        if added:
            record.last_turn_at = max(
                record.last_turn_at or 0, parse_time(newest) or self._ledger.clock()
            )

    def _session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            self._sessions[session_id] = Session(self._name, session_id)
            if session_id in self._stored_sessions:
                with self._ledger.read() as tx:
                    self._sessions[session_id] = sessions.load(
                        tx, self._name, session_id
                    )
            self._stored_sessions.add(session_id)
        return self._sessions[session_id]

    def _remember(self, transcript: Source, session_id: str, **values: Any) -> None:
        row: dict[str, Any] = {
            "agent": self._name,
            "locator": transcript.locator,
            "session_id": session_id,
            "signature": transcript.signature,
            "read_at": self._ledger.clock(),
            **values,
        }
        self._rows.append(row)
        self._known[transcript.locator] = row

    def _commit(self, also: Callable[[Tx], None]) -> None:
        with self._ledger.write() as tx:
            tx.upsert(source, *self._rows)
            tx.upsert(session, *(record.as_row() for record in self._sessions.values()))
            self._listener.save(tx)
            also(tx)
        self._rows = []
        self._sessions = {}
        self._unsaved_turns = 0

    def _conclude(self, tx: Tx, present: list[Source], *, listed_all: bool) -> None:
        name = self._name
        save_origins(tx, self._origins)
        if self._is_first:
            key_values.put(tx, f"swept:{name}", True)
        aged = (
            source.c.read_at < tx.now - _CONTEXT_KEPT_SECONDS,
            source.c.context.is_not(None),
        )
        tx.change(
            source.update().where(source.c.agent == name, *aged).values(context=None)
        )
        if listed_all:
            self._mark_gone_sessions(tx, present)
        self._report_problems(tx)

    def _mark_gone_sessions(self, tx: Tx, present: list[Source]) -> None:
        locators = self._known.keys() & {transcript.locator for transcript in present}
        alive = {self._known[locator]["session_id"] for locator in locators}
        is_own = session.c.agent == self._name
        stored = tx.values(
            sa.select(session.c.id).where(is_own, session.c.state != "gone")
        )
        for gone in set(stored) - alive:
            tx.change(
                session.update()
                .where(is_own, session.c.id == gone)
                .values(state="gone")
            )

    def _report_problems(self, tx: Tx) -> None:
        problems = self._result.problems
        if not problems:
            incidents.resolve(
                tx, self._name, "unreadable", "Its transcripts can be read again."
            )
            return
        detail = f"Could not read {problems[0]}"
        if len(problems) > 1:
            detail += f" (and {plural(len(problems) - 1, 'other')})"
        # One long line is a gap worth a mention in the digest. Anything else is going blind.
        urgent = not all(problem.endswith(_SIZE_LIMIT) for problem in problems)
        incidents.report(tx, self._name, "unreadable", f"{detail}.", urgent=urgent)


def _problem_after(
    scan: Scan, resumed: Row | None, *, operator_spoke: bool
) -> str | None:
    """The scan's own problem, or else the earlier one if nothing shows that it is over."""
    if problem := scan.problem(whole_file=not resumed):
        return problem
    if not resumed or not resumed["problem"]:
        return None
    earlier: str = resumed["problem"]
    is_over = scan.understood > 0
    if earlier.endswith(ALLOWED_SPEAKERS):
        # The agent's lines were readable all along, so only the operator's show that a speaker was put right.
        is_over = operator_spoke
    if is_over:
        return None
    return earlier


def replay(
    ledger: Ledger, fleet: Fleet, name: str, session_ids: Collection[str]
) -> Iterator[tuple[str, Iterator[Turn]]]:
    """These sessions from the top, as far as their sources still exist. Moves no cursor."""
    if not fleet.is_here(name):
        return
    with ledger.read() as tx:
        origins = load_origins(tx)
        rows = tx.rows(
            sa.select(source.c.locator, source.c.session_id).where(
                source.c.agent == name
            )
        )
    wanted = {
        row["locator"]: row["session_id"]
        for row in rows
        if row["session_id"] in session_ids
    }

    def turns(transcript: Source) -> Iterator[Turn]:
        with suppress(Unreadable):  # the sweep reports it
            yield from Scan.start(transcript, fleet.agents[name]).turns()

    for transcript in registry.sources(fleet, name, origins).sources:
        if transcript.locator in wanted:
            yield wanted[transcript.locator], turns(transcript)


def has_read(tx: Tx, agent: str) -> bool:
    """Whether the agent's transcripts have ever been read."""
    return bool(key_values.get(tx, f"swept:{agent}"))


def unclaimed(ledger: Ledger, fleet: Fleet) -> list[str]:
    with ledger.read() as tx:
        origins = load_origins(tx)
    found = registry.unclaimed(fleet, origins)
    if origins.learned:
        with ledger.write() as tx:
            save_origins(tx, origins)
    return found


def load_origins(tx: Tx) -> Origins:
    return Origins({row["path"]: row["cwd"] for row in tx.rows(origin.select())})


def save_origins(tx: Tx, origins: Origins) -> None:
    tx.upsert(
        origin, *({"path": path, "cwd": cwd} for path, cwd in origins.learned.items())
    )
