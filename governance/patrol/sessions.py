"""The fleet's sessions as they stand: transcripts, heartbeats, processes and the gates, taken together."""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.hook.policy_cache import PolicyCache
from governance.hosts import registry
from governance.hosts.monitor import NEEDS_NO_WORD, HostView, Monitor
from governance.ledger import process_identity
from governance.ledger.database import Ledger, Tx
from governance.ledger.schema import hold, proposal
from governance.patrol import heartbeats, scheduled_runs, transcript_watch
from governance.patrol.transcript_watch import Key, WatchedSession
from governance.patrol.vitals import State, Vitals

_SLACK_SECONDS = 5
_AFTER_PROPOSING_SECONDS = 120
FAILURES_OF_A_LOOP = 3
# A job that runs once a day, or less often, is reported at its second failure.
_RARE_RUNS_SECONDS = 20 * 3600
# Failures of one scripted prompt that are closer together may be a person's retries.
_SCHEDULED_RUNS_SECONDS = 600
# A sub-agent may write its first line a little after the turn that started it has ended.
_TO_START_SECONDS = 60


@dataclass(slots=True)
class Session:
    agent: str
    id: str
    vitals: Vitals
    window: int | None = None
    has_live_process: bool = False
    lost_process: int | None = None
    child_moved_at: float = 0
    # It is in mid-turn, and counts as waiting only because it has a pending draft or payment.
    waits_at_gate: bool = False
    # the agent's other sessions that have failed since it last had an answer
    failed_before: tuple[Vitals, ...] = ()
    # no session of the agent's has answered or failed since
    is_last_failure: bool = False
    # For the latest run of a job that keeps failing: its failed runs, the latest first.
    failed_runs: tuple[Vitals, ...] = ()
    has_later_run: bool = False
    is_closed: bool = False  # the host has let go of it
    has_pending_hold: bool = False
    # when background work ended, of which it has not been told
    unheard_since: float = 0
    # when a headless run's end stopped a sub-agent that was still working
    cut_off_at: float = 0
    # a sub-agent that it left running, and that now waits for the operator
    waiting_child: "Session | None" = None

    @property
    def state(self) -> State:
        return self.vitals.state

    @property
    def is_running(self) -> bool:
        """A pending draft explains a session's silence, but not its loop."""
        return self.state == "working" or self.waits_at_gate

    @property
    def name(self) -> str:
        """A name that is short enough for a card, and still identifies the session."""
        if ":" in self.vitals.label:
            return self.vitals.label[:60]
        is_uuid = self.id.count("-") == 4
        if is_uuid:
            return self.id[:8]
        return self.id[:60]

    @property
    def context_share(self) -> float | None:
        tokens = self.vitals.context_tokens
        if not tokens or not self.window:
            return None
        return tokens / self.window


def find_session(sessions: list[Session], session_id: str) -> Session | None:
    for session in sessions:
        if session.id == session_id:
            return session
    return None


def refresh(ledger: Ledger, fleet: Fleet, home: Home) -> dict[str, list[Session]]:
    """Reads what is new. Returns the sessions of each agent on this node, the most recently active first."""
    with home.lock("watch"):
        watched = transcript_watch.look(ledger, fleet)
        _note_ended_work(ledger, fleet, watched)
        views = {key: _view(fleet, key, session) for key, session in watched.items()}
        _remember_views(ledger, watched, views)
        # it may have finished since its transcript was read
        if any(view.process == "dead" for view in views.values()):
            watched = transcript_watch.look(ledger, fleet)
    with ledger.read() as tx:
        return _assemble(tx, fleet.local, home, watched, views)


def last_known(tx: Tx, fleet: Fleet, home: Home) -> dict[str, list[Session]]:
    """Like `refresh`, but from the ledger alone, for answers that must be quick."""
    watched = {}
    views = {}
    for key, vitals in transcript_watch.stored(tx).items():
        if key[0] in fleet.agents:
            watched[key] = WatchedSession(vitals)
            views[key] = HostView(vitals.host_state)
    return _assemble(tx, fleet, home, watched, views)


def _note_ended_work(
    ledger: Ledger, fleet: Fleet, watched: dict[Key, WatchedSession]
) -> None:
    """Ask the host about the work that each idle session has left running."""
    for key, session in watched.items():
        vitals = session.vitals
        if session.source is None or vitals.state != "idle" or not vitals.commands:
            continue
        monitor = registry.host_of(fleet.agents[key[0]]).monitor
        commands = dict(vitals.commands)
        ends = monitor.ends_of(session.source, list(commands), vitals.active_at)
        for name, ended_at in ends.items():
            if ended_at == NEEDS_NO_WORD:
                del commands[name]
            elif not commands[name]:
                commands[name] = ended_at
        if commands != vitals.commands:
            vitals.commands = commands
            with ledger.write() as tx:
                transcript_watch.amend(tx, key, commands=commands)


def _view(fleet: Fleet, key: Key, watched: WatchedSession) -> HostView:
    """Ask the host about a session, where its transcript leaves something open."""
    vitals = watched.vitals
    monitor = registry.host_of(fleet.agents[key[0]]).monitor
    is_mid_turn = vitals.state in ("working", "waiting")
    expects_news = vitals.expects_news
    lacks_window = monitor.view_has_window and vitals.window is None
    if watched.source is None or not (is_mid_turn or lacks_window or expects_news):
        return HostView()
    if vitals.is_subagent and not monitor.view_covers_subagents:
        return HostView()
    # over, and nothing has happened since
    is_over = vitals.host_state == "idle" and vitals.viewed_at == vitals.active_at
    if is_over and not expects_news:
        return HostView("idle")

    view = monitor.view(watched.source)
    if view.as_of is not None and vitals.prompted_at > view.as_of + _SLACK_SECONDS:
        return HostView(window=view.window, parent=view.parent)
    if vitals.pid and view.process in (None, "none") and view.state is None:
        # Its process has gone. If the session was interactive, a person closed it.
        if vitals.is_headless:
            return HostView(process="dead", pid=vitals.pid)
        return HostView("idle", process="none")
    return view


def _remember_views(
    ledger: Ledger, watched: dict[Key, WatchedSession], views: dict[Key, HostView]
) -> None:
    changed = {}
    for key, view in views.items():
        if values := _changed_vitals(watched[key].vitals, view):
            changed[key] = values
    if not changed:
        return
    with ledger.write() as tx:
        for key, values in changed.items():
            was_waiting = watched[key].vitals.host_state == "waiting"
            # The operator has answered its prompt, and the call has only now begun.
            if was_waiting and values.get("host_state") == "working":
                values["moved_at"] = tx.now
            transcript_watch.amend(tx, key, **values)
            for name, value in values.items():
                setattr(watched[key].vitals, name, value)


def _changed_vitals(vitals: Vitals, view: HostView) -> dict[str, object]:
    learned: dict[str, object] = {
        "pid": None,
        "window": view.window or vitals.window,
        "parent": view.parent or vitals.parent,
        "host_state": view.state,
        "viewed_at": 0,
    }
    # A process counts for the turn in which it was seen. The next turn may have another.
    # While news is due, the end of that process shows that the operator closed the session.
    may_be_closed = vitals.expects_news and not vitals.is_headless
    if view.pid:
        learned["pid"] = view.pid
    elif vitals.state in ("working", "waiting") or may_be_closed:
        learned["pid"] = vitals.pid
    if view.state == "idle":
        learned["viewed_at"] = vitals.active_at
    changed = {}
    for name, value in learned.items():
        if getattr(vitals, name) != value:
            changed[name] = value
    return changed


def _assemble(
    tx: Tx,
    fleet: Fleet,
    home: Home,
    watched: dict[Key, WatchedSession],
    views: dict[Key, HostView],
) -> dict[str, list[Session]]:
    known = {}
    for (agent, session_id), beat in heartbeats.load(tx).items():
        if agent in fleet.agents:
            known[agent, session_id] = beat
    beats = heartbeats.merge_into(watched, known, tx.now)
    holds = {}
    if any(entry.vitals.state in ("working", "waiting") for entry in watched.values()):
        holds = _pending_holds(tx)

    by_agent: dict[str, list[Session]] = {name: [] for name in fleet.agents}
    for key in sorted(watched, key=lambda key: -watched[key].vitals.active_at):
        agent, session_id = key
        vitals = watched[key].vitals
        if not vitals.active_at:
            continue
        session = Session(agent, session_id, vitals, _window(fleet, home, key, vitals))
        view = _view_from_beat(beats.get(key)) or views.get(key, HostView())
        _settle_state(session, view, holds.get(agent, []))
        by_agent[agent].append(session)

    for agent, sessions in by_agent.items():
        _credit_parents(sessions)
        _follow_background_work(sessions, registry.host_of(fleet.agents[agent]).monitor)
        _add_up_failures(sessions)
        _add_up_failed_runs(sessions)
    return by_agent


def _view_from_beat(beat: heartbeats.AgentHeartbeat | None) -> HostView | None:
    if not beat or not beat.owner:
        return None
    is_alive = process_identity.is_alive(beat.owner)
    if is_alive is None:
        return None
    if is_alive:
        return HostView(process="alive", pid=beat.pid)
    return HostView(process="dead", pid=beat.pid)


def _settle_state(
    session: Session, view: HostView, holds: list[tuple[str | None, float]]
) -> None:
    vitals = session.vitals
    session.has_live_process = view.process == "alive"
    session.is_closed = view.process in ("none", "dead")
    if vitals.state not in ("working", "waiting"):
        return
    session.has_pending_hold = _waits_at_gate(session, holds)
    if view.process == "dead" and vitals.state == "working":
        session.lost_process = view.pid
    elif view.state in ("idle", "waiting"):
        vitals.state = view.state
    elif (
        session.has_live_process and view.state == "working" and not vitals.is_headless
    ):
        vitals.state = "working"  # the host would say so if it were at a prompt
    elif session.has_pending_hold:
        session.waits_at_gate = vitals.state == "working"
        vitals.state = "waiting"


def _waits_at_gate(session: Session, holds: list[tuple[str | None, float]]) -> bool:
    vitals = session.vitals
    # A turn that went on working after it proposed something is not waiting for the answer.
    since = max(
        vitals.prompted_at - _SLACK_SECONDS, vitals.moved_at - _AFTER_PROPOSING_SECONDS
    )
    names = (None, session.id, vitals.label)
    return any(name in names and opened_at >= since for name, opened_at in holds)


def _credit_parents(sessions: list[Session]) -> None:
    """Count a sub-agent's work as progress of its parent."""
    by_name: dict[str, list[Session]] = {}
    for session in sessions:
        for name in {session.id, session.vitals.label} - {""}:
            by_name.setdefault(name, []).append(session)
    top_level = [session for session in sessions if not session.vitals.is_subagent]

    # the most recent first, so that a grandchild's work reaches the top
    for child in sessions:
        if not child.vitals.is_subagent:
            continue
        parents = top_level
        if child.vitals.parent:
            parents = by_name.get(child.vitals.parent, [])
        moved_at = max(child.vitals.active_at, child.child_moved_at)
        for parent in parents:
            if parent is not child:
                parent.child_moved_at = max(parent.child_moved_at, moved_at)


def _add_up_failures(sessions: list[Session]) -> None:
    """Count failures across sessions, since a scheduled agent has one for each run."""
    answered_at = max((session.vitals.replied_at for session in sessions), default=0)
    failed = []
    for session in sessions:
        vitals = session.vitals
        if vitals.errors and vitals.failed_at >= answered_at and not vitals.is_subagent:
            failed.append(session)
    if failed:
        latest, *earlier = failed
        latest.failed_before = tuple(session.vitals for session in earlier)
        latest.is_last_failure = True


def _add_up_failed_runs(sessions: list[Session]) -> None:
    """Count each job's failures by themselves, since other sessions may work meanwhile."""
    runs_of_jobs = {session.id: session for session in sessions if session.vitals.job}
    vitals = {name: session.vitals for name, session in runs_of_jobs.items()}
    for runs in scheduled_runs.by_job(vitals):
        latest, *earlier = (runs_of_jobs[name] for name in runs)
        for session in earlier:
            session.has_later_run = True
        failed = [vitals[name] for name in scheduled_runs.failed_in_a_row(runs, vitals)]
        if failed and _keeps_failing(failed):
            latest.failed_runs = tuple(failed)


def _keeps_failing(failed: list[Vitals]) -> bool:
    latest = failed[0]
    span = latest.failed_at - failed[-1].failing_since
    if latest.is_job_guessed and (len(failed) == 1 or span < _SCHEDULED_RUNS_SECONDS):
        return False
    failures = failed_turns(failed)
    return failures >= FAILURES_OF_A_LOOP or (
        failures > 1 and span >= _RARE_RUNS_SECONDS
    )


def failed_turns(failed: Iterable[Vitals]) -> int:
    return sum(vitals.errors for vitals in failed)


def _follow_background_work(sessions: list[Session], monitor: Monitor) -> None:
    """Note what became of the sub-agents and commands that each idle session left running."""
    subagents = [session for session in sessions if session.vitals.is_subagent]
    # A label names a chat, and news goes to the chat's latest session.
    latest = {session.vitals.label: session for session in reversed(sessions)}
    for session in sessions:
        vitals = session.vitals
        was_replaced = ":" in vitals.label and latest[vitals.label] is not session
        if session.state != "idle" or vitals.is_subagent or was_replaced:
            continue
        children = []
        if vitals.delegates or session.child_moved_at:
            children = [each for each in subagents if _awaits(session, each, monitor)]
        ends = [
            *vitals.notices.values(),
            *vitals.commands.values(),
            _last_end(children, monitor, after=vitals.active_at),
        ]
        session.unheard_since = min(filter(None, ends), default=0)
        for child in children:
            if vitals.is_headless and child.vitals.interrupted_at >= vitals.active_at:
                session.cut_off_at = child.vitals.interrupted_at
            elif child.state == "waiting" and not child.has_pending_hold:
                session.waiting_child = child


def _awaits(parent: Session, child: Session, monitor: Monitor) -> bool:
    vitals = parent.vitals
    if child.id in vitals.delegates:
        return True
    if child.vitals.label and child.vitals.label in vitals.delegates:
        # OpenClaw's scheduler itself delivers what the sub-agents of a job have written.
        return not vitals.job or vitals.is_job_guessed
    if child.vitals.parent not in {parent.id, vitals.label} - {""}:
        return False
    if monitor.awaits_every_subagent:
        latest_start = vitals.active_at + _TO_START_SECONDS
        return vitals.reset_at <= child.vitals.began_at <= latest_start
    return "" in vitals.delegates


def _last_end(children: list[Session], monitor: Monitor, after: float) -> float:
    """When the last of them ended, since a host may wait for all. 0 unless that was after the given time."""
    ended_at = 0.0
    for child in children:
        if child.state in ("working", "waiting"):
            return 0
        vitals = child.vitals
        has_news = vitals.last_words != monitor.nothing_to_report
        if has_news and not vitals.was_interrupted:
            ended_at = max(ended_at, vitals.active_at, child.child_moved_at)
    if ended_at <= after:
        return 0
    return ended_at


def _window(fleet: Fleet, home: Home, key: Key, vitals: Vitals) -> int | None:
    name, session_id = key
    agent = fleet.agents[name]
    sizes = registry.host_of(agent).monitor.window_sizes
    if agent.context_window or not sizes:
        return agent.context_window or vitals.window
    # This host's transcripts lack the window's size, but its hooks may have noted it.
    noted = PolicyCache(str(home.root), name).window_of(session_id) or vitals.window
    if noted:
        return noted
    for size in sizes:  # assume the smallest that holds what has been in use
        if size >= vitals.most_tokens:
            return size
    return None


def _pending_holds(tx: Tx) -> dict[str, list[tuple[str | None, float]]]:
    """Return the session and the opening time of each agent's pending holds."""
    columns = (hold.c.agent, hold.c.session, hold.c.opened_at)
    query = sa.select(*columns).join_from(hold, proposal)
    found: dict[str, list[tuple[str | None, float]]] = {}
    for row in tx.rows(query.where(proposal.c.state == "pending")):
        holds = found.setdefault(row["agent"], [])
        holds.append((row["session"], row["opened_at"]))
    return found
