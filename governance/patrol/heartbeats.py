"""Heartbeats that custom agents send, merged with what their transcripts show."""

from contextlib import suppress
from hashlib import sha256

import msgspec
import psutil

from governance.errors import TooMany
from governance.ledger import process_identity
from governance.ledger.database import Tx
from governance.ledger.schema.patrol import heartbeat
from governance.patrol.transcript_watch import HORIZON_SECONDS, Key, WatchedSession
from governance.patrol.vitals import State, Vitals

MAX_SESSIONS = 200
UNNAMED = ""  # a beat that names no session speaks for the agent's latest one
DEFAULT_SESSION = "heartbeat"  # or for this one, if the agent has no transcript


class AgentHeartbeat(msgspec.Struct, omit_defaults=True):
    state: State = "working"
    progress: str | None = None  # anything that changes while the work advances
    context_tokens: int | None = None
    context_window: int | None = None
    parent: str | None = None
    pid: int | None = None
    at: float = 0
    began_at: float = 0
    moved_at: float = 0
    owner: str | None = None
    errors: int = 0  # in a row
    failing_since: float = 0


def record(tx: Tx, agent: str, session: str, beat: AgentHeartbeat) -> None:
    own = heartbeat.c.agent == agent
    query = heartbeat.select().where(own, heartbeat.c.session_id == session)
    row = tx.row(query)
    if row is None and tx.count(heartbeat, own) >= MAX_SESSIONS:
        _make_room(tx, agent)
    if row:
        before = msgspec.convert(row["beat"], AgentHeartbeat)
    else:
        before = AgentHeartbeat(began_at=tx.now)

    if beat.progress:
        beat.progress = sha256(beat.progress.encode(errors="replace")).hexdigest()[:16]
    beat.at = tx.now
    beat.began_at = before.began_at
    beat.moved_at = tx.now
    is_unchanged = beat.progress == before.progress and beat.state == before.state
    if is_unchanged and (beat.progress is not None or beat.state == "waiting"):
        beat.moved_at = before.moved_at
    beat.context_window = beat.context_window or before.context_window
    beat.parent = beat.parent or before.parent
    if beat.state == "error":
        beat.errors = before.errors + 1
        beat.failing_since = before.failing_since or tx.now

    if beat.pid:
        with suppress(psutil.Error):  # a pid that we cannot see is another container's
            beat.owner = process_identity.identify(beat.pid)
    else:
        beat.owner = None
    tx.upsert(
        heartbeat,
        {"agent": agent, "session_id": session, "beat": msgspec.to_builtins(beat)},
    )


def load(tx: Tx) -> dict[Key, AgentHeartbeat]:
    rows = tx.rows(heartbeat.select().order_by(*heartbeat.primary_key))
    beats = {}
    for row in rows:
        key = (row["agent"], row["session_id"])
        beats[key] = msgspec.convert(row["beat"], AgentHeartbeat)
    return beats


def merge_into(
    sessions: dict[Key, WatchedSession], beats: dict[Key, AgentHeartbeat], now: float
) -> dict[Key, AgentHeartbeat]:
    """Merge the beats into `sessions`, and return each session's current beat."""
    current = {}
    oldest_first = sorted(beats.items(), key=lambda item: item[1].at)
    for (agent, named), beat in oldest_first:
        if now - beat.at > HORIZON_SECONDS:
            continue
        key = (agent, named or _latest(sessions, agent))
        if key not in sessions:
            sessions[key] = WatchedSession(Vitals(began_at=beat.began_at))
        vitals = sessions[key].vitals
        _apply(beat, vitals)
        # otherwise its process is that of an earlier run
        if named or beat.at >= vitals.began_at:
            current[key] = beat
    return current


def _apply(beat: AgentHeartbeat, vitals: Vitals) -> None:
    if beat.context_window:
        vitals.window = beat.context_window
    if beat.parent:
        vitals.parent = beat.parent
        vitals.is_subagent = True
    if beat.at < vitals.active_at:  # the transcript is newer
        return

    vitals.state = beat.state
    vitals.context_tokens = beat.context_tokens or vitals.context_tokens
    vitals.moved_at = max(vitals.moved_at, beat.moved_at)
    if beat.state != "error":
        vitals.replied_at = max(vitals.replied_at, beat.moved_at)
    if beat.errors > vitals.errors:
        vitals.errors = beat.errors
        vitals.failing_since = beat.failing_since
        vitals.error = "a heartbeat with the state error."


def forget(tx: Tx, key: Key) -> None:
    agent, session_id = key
    delete = heartbeat.delete().where(heartbeat.c.agent == agent)
    tx.change(delete.where(heartbeat.c.session_id == session_id))


def forget_old(tx: Tx) -> None:
    for key, beat in load(tx).items():
        if tx.now - beat.at > HORIZON_SECONDS:
            forget(tx, key)


def _latest(sessions: dict[Key, WatchedSession], agent: str) -> str:
    candidates = []
    for (owner, session_id), watched in sessions.items():
        if owner == agent and not watched.vitals.is_subagent:
            candidates.append((watched.vitals.active_at, session_id))
    _, latest = max(candidates, default=(0, DEFAULT_SESSION))
    return latest


def _make_room(tx: Tx, agent: str) -> None:
    finished = []
    for key, beat in load(tx).items():
        if key[0] == agent and beat.state != "working":
            finished.append((beat.at, key))
    if not finished:
        raise TooMany(
            f'{MAX_SESSIONS} sessions are at work, which is the limit. End one with {{"state": "idle"}}.'
        )
    _, oldest = min(finished)
    forget(tx, oldest)
