"""Reads what is new in active transcripts. An unchanged one costs only a stat."""

import logging
import os
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa

from governance.config.fleet import Agent, Fleet
from governance.hosts import registry
from governance.hosts.monitor import Record, Sign
from governance.hosts.protocol import Source, Unreadable
from governance.hosts.reader import record_in
from governance.hosts.scan import Scan
from governance.hosts.sweep import load_origins, save_origins
from governance.hosts.turns import Turn, parse_time
from governance.ledger.database import Ledger, Row, Tx
from governance.ledger.schema.patrol import token_use, watch
from governance.patrol import scheduled_runs
from governance.patrol.current_work import WorkTracker
from governance.patrol.handoff_notes import Notes, NoteTaker
from governance.patrol.vitals import EMPTY_REPLY, Vitals

log = logging.getLogger(__name__)

# a session that has been quiet for longer is not looked at
HORIZON_SECONDS = 2 * 86_400
Key = tuple[str, str]  # the agent, and its session
_TIME_KEYS = ("timestamp", "time")


@dataclass(slots=True)
class WatchedSession:
    vitals: Vitals
    source: Source | None = None  # none for a session that only sends heartbeats


@dataclass(slots=True)
class _Changes:
    rows: list[dict[str, Any]] = field(default_factory=list)
    usage: list[dict[str, Any]] = field(default_factory=list)
    gone: list[Key] = field(default_factory=list)


def look(ledger: Ledger, fleet: Fleet) -> dict[Key, WatchedSession]:
    """Bring the vitals of every session in use up to date, and return them."""
    with ledger.read() as tx:
        known = _known_here(tx, fleet)
        origins = load_origins(tx)
    horizon = max(HORIZON_SECONDS, fleet.supervision.abandoned_after)
    found = registry.recent(fleet, origins, tx.now - horizon)
    sources = {}
    for agent, listing in found.items():
        for source in listing.sources:
            if not source.is_archive:
                sources[agent, source.session_id] = source

    sessions = {}
    changes = _Changes()
    for key, source in sources.items():
        if key in known:
            sessions[key] = WatchedSession(_vitals_in(known[key]), source)
            if known[key]["signature"] == source.signature:
                continue
        try:
            sessions[key] = WatchedSession(
                _read(ledger, fleet, key, source, changes), source
            )
        except Unreadable:  # the sweep reports it
            log.debug(source.path, exc_info=True)
        except Exception:  # one bad file must not stop the others from being watched
            log.exception(source.path)

    quiet = {key: _vitals_in(known[key]) for key in known.keys() - sources.keys()}
    failed_runs = _failed_runs(quiet, sessions, tx.now)
    for key, vitals in quiet.items():
        agent = key[0]
        # with problems, the listing may be incomplete
        if agent in found and (found[agent].problems or key in failed_runs):
            sessions[key] = WatchedSession(vitals)
        else:
            changes.gone.append(key)

    if changes.rows or changes.gone or origins.learned:
        with ledger.write() as tx:
            _save(tx, changes)
            save_origins(tx, origins)
    return sessions


def _failed_runs(
    quiet: dict[Key, Vitals], active: dict[Key, WatchedSession], now: float
) -> set[Key]:
    """A job's failed runs outlast their transcripts, or a nightly job could never fail three times."""
    agents = {
        agent for (agent, _), vitals in quiet.items() if vitals.job and vitals.errors
    }
    known = quiet | {key: session.vitals for key, session in active.items()}
    kept: set[Key] = set()
    for agent in agents:
        own = {key: vitals for key, vitals in known.items() if key[0] == agent}
        kept |= scheduled_runs.worth_keeping(own, now)
    return kept


def stored(tx: Tx) -> dict[Key, Vitals]:
    query = sa.select(watch.c.agent, watch.c.session_id, watch.c.vitals)
    rows = tx.rows(query.order_by(*watch.primary_key))
    return {(row["agent"], row["session_id"]): _vitals_in(row) for row in rows}


def amend(tx: Tx, key: Key, **values: Any) -> None:
    vitals = tx.value(sa.select(watch.c.vitals).where(_is_session(key)))
    if vitals is not None:
        update = watch.update().where(_is_session(key))
        tx.change(update.values(vitals=vitals | values))


def notes_of(tx: Tx, key: Key) -> Notes:
    notes = tx.value(sa.select(watch.c.notes).where(_is_session(key)))
    return msgspec.convert(notes or {}, Notes)


def _is_session(key: Key) -> sa.ColumnElement[bool]:
    agent, session_id = key
    return sa.and_(watch.c.agent == agent, watch.c.session_id == session_id)


def _vitals_in(row: Row) -> Vitals:
    return msgspec.convert(row["vitals"], Vitals)


def _known_here(tx: Tx, fleet: Fleet) -> dict[Key, Row]:
    query = sa.select(
        watch.c.agent, watch.c.session_id, watch.c.signature, watch.c.vitals
    )
    known = {}
    for row in tx.rows(query):
        if fleet.is_here(row["agent"]):
            known[row["agent"], row["session_id"]] = row
    return known


def _save(tx: Tx, changes: _Changes) -> None:
    tx.upsert(watch, *changes.rows)
    tx.upsert(token_use, *changes.usage)
    for key in changes.gone:
        tx.change(watch.delete().where(_is_session(key)))


def _read(
    ledger: Ledger, fleet: Fleet, key: Key, source: Source, changes: _Changes
) -> Vitals:
    name, session_id = key
    with ledger.read() as tx:
        row = tx.row(watch.select().where(_is_session(key)))
    reading = _start_reading(fleet.agents[name], source, row, tx.now)
    vitals, notes = reading.run()

    place = {
        "locator": source.locator,
        "cursor": reading.scan.cursor,
        "reader": reading.scan.reader,
    }
    content = msgspec.to_builtins({"vitals": vitals, "place": place, "notes": notes})
    ids = {"agent": name, "session_id": session_id}
    changes.rows.append({**ids, "signature": source.signature, **content})
    for hour, tokens in reading.usage.items():
        changes.usage.append({**ids, "hour": hour, "tokens": tokens})
    return vitals


def _start_reading(
    agent: Agent, source: Source, row: Row | None, now: float
) -> "_Reading":
    """Continue where the last reading ended, unless the transcript was replaced."""
    fresh = Vitals()
    if row:
        before = _vitals_in(row)
        place = row["place"]
        if place["locator"] == source.locator and source.continues(place["cursor"]):
            scan = Scan.start(source, agent, place["cursor"], place["reader"])
            notes = msgspec.convert(row["notes"], Notes)
            return _Reading(agent, scan, before, notes, now)
        fresh = Vitals(dismissed_at=before.dismissed_at, pid=before.pid)
    return _Reading(agent, Scan.start(source, agent), fresh, Notes(), now)


class _Reading:
    """One pass over what is new in one source, a record at a time."""

    def __init__(
        self, agent: Agent, scan: Scan, vitals: Vitals, notes: Notes, now: float
    ) -> None:
        self.scan = scan
        self.usage: dict[int, int] = {}  # tokens by hour
        self._monitor = registry.host_of(agent).monitor
        self._vitals = vitals
        self._note_taker = NoteTaker(notes)
        self._work = WorkTracker()
        self._latest = now
        with suppress(OSError):  # a record without a time is as old as its file
            self._latest = min(now, os.path.getmtime(scan.source.path))
        self._now = now

    def run(self) -> tuple[Vitals, Notes]:
        vitals = self._vitals
        source = self.scan.source
        for line in source.lines(self.scan.cursor):
            self._see(line)
        self._work.close(vitals)
        vitals.label = source.label
        if job := self._monitor.job(source):
            scheduled_runs.note_hosts_word(vitals, job)
        vitals.is_subagent = bool(vitals.parent) or self._monitor.is_subagent(source)
        if self.scan.reader.is_own_job:
            return Vitals(), Notes()
        return vitals, self._note_taker.close()

    def _see(self, line: bytes | None) -> None:
        vitals = self._vitals
        reader = self.scan.reader
        state = reader.state
        tokens = reader.context_tokens
        turns = list(self.scan.turns_of([line]))
        if reader.is_in_copy:
            return
        record = record_in(line)
        signs = list(self._monitor.signs(record))
        state_changed = reader.state != state
        tokens_changed = reader.context_tokens != tokens
        if not (turns or signs or state_changed or tokens_changed):
            return

        at = self._time(record, turns)
        vitals.began_at = vitals.began_at or at
        spoke = any(turn.speaker != "automation" for turn in turns)
        was_working = vitals.state in ("working", "waiting")
        if not was_working:
            vitals.retries = 0
        if vitals.state != "working" and any(sign.kind == "start" for sign in signs):
            vitals.begin_turn(at)  # its prompt may come much later, or never
        if spoke or state_changed:
            vitals.state = reader.state
        if tokens_changed or any(sign.kind == "usage" and sign.count for sign in signs):
            vitals.context_tokens = reader.context_tokens

        begins_work = not was_working and vitals.state == "working"
        turns = self._without_blank_replies(turns, record, signs)
        for turn in turns:
            self._note_job(turn)
            self._work.see(turn, begins_work=begins_work)
            vitals.see_turn(turn, at, begins_turn=not was_working)
            self._note_taker.see(turn)
        for sign in signs:
            self._see_sign(sign, at)
        has_failed = any(sign.kind in ("retry", "error", "overflow") for sign in signs)
        if any(turn.speaker == "agent" for turn in turns) and not has_failed:
            vitals.see_reply(at)
        if vitals.state == "waiting":
            reader.state = "working"
        else:
            reader.state = vitals.state

    def _without_blank_replies(
        self, turns: list[Turn], record: Record, signs: list[Sign]
    ) -> list[Turn]:
        """Such a reply is no progress, and does not show that the model works."""
        is_empty = any(sign.kind == "empty" for sign in signs)
        if is_empty or self._monitor.is_filler(record):
            return [turn for turn in turns if turn.speaker != "agent"]
        return [
            turn
            for turn in turns
            if turn.speaker != "agent" or turn.act == "call" or turn.text.strip()
        ]

    def _note_job(self, turn: Turn) -> None:
        """The last prompt before the first outcome says what the session is for. Earlier ones are the host's."""
        vitals = self._vitals
        if turn.speaker in ("agent", "tool") or turn.act != "say":
            return
        if turn.speaker == "operator" and turn.doubt != "headless":
            vitals.job = ""
            return
        has_outcome = vitals.replied_at or vitals.errors
        is_settled = vitals.job and (not vitals.is_job_guessed or vitals.is_headless)
        if not has_outcome and not is_settled:
            scheduled_runs.note_prompt(vitals, turn)

    def _see_sign(self, sign: Sign, at: float) -> None:
        vitals = self._vitals
        if sign.kind == "empty":
            in_group = self.scan.source.prompts_from == "stranger"
            if vitals.is_failure(sign, may_keep_silent=in_group):
                sign = Sign("error", EMPTY_REPLY)
        vitals.see_sign(sign, at)
        if sign.kind == "usage" and vitals.count_usage(sign, at):
            self.usage[vitals.hour] = vitals.hour_tokens
        elif sign.kind == "reset":
            self._note_taker = NoteTaker(Notes())

    def _time(self, record: Record, turns: list[Turn]) -> float:
        candidates = [record.get(key) for key in _TIME_KEYS]
        candidates += [turn.time for turn in turns]
        for written in candidates:
            if moment := self._moment(written):
                return min(moment, self._now)
        return self._latest

    def _moment(self, written: Any) -> float | None:
        """Read a time without a zone as UTC or as local time, whichever is later.

        Taking it for hours older than it is would look like a stall.
        """
        as_utc = parse_time(written)
        if not as_utc:
            return as_utc
        with suppress(TypeError, ValueError, OverflowError, OSError):
            moment = datetime.fromisoformat(written)
            if moment.tzinfo is None and as_utc < moment.timestamp() <= self._now:
                return moment.timestamp()
        return as_utc
