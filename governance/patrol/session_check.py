"""Checks the sessions: opens and closes incidents, confirms and orders recoveries."""

import time
from collections.abc import Callable

from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.ledger import alerts, freezes, incidents, key_values
from governance.ledger.alerts import Reach
from governance.ledger.database import Ledger, Tx
from governance.ledger.incidents import About, Incident
from governance.ledger.jobs import Job, Receipt
from governance.patrol import (
    auto_recovery,
    current_work,
    recoveries,
    scheduled_runs,
    session_actions,
    sessions,
    successors,
    token_burn,
    watchdog,
)
from governance.patrol.recoveries import Recovery
from governance.patrol.sessions import Session, find_session
from governance.patrol.symptoms import (
    ALL_CLEAR,
    BLOAT,
    COMPACTION_LOOP,
    ERROR_LOOP,
    IDLE_SUBAGENT,
    LOOPS,
    OVERFLOW,
    REPLIES,
    STALL,
    TOOL_LOOP,
    Examination,
    Finding,
    all_clear,
)
from governance.stack.process_monitor import LAST_SESSION_CHECK

JOB = "watch"
_SLEPT_SECONDS = 60
_HOSTS_OWN_RETRY_SECONDS = 20
_SLACK_SECONDS = 2  # hosts round their times
_MAX_OTHERS_LISTED = 5
_ENDED_BY_A_FREEZE = (STALL, TOOL_LOOP, ERROR_LOOP, COMPACTION_LOOP, IDLE_SUBAGENT)


def close_for_freeze(tx: Tx, agent: str) -> None:
    """A frozen agent is neither stalled nor looping. The operator froze it, so no all-clear is sent."""
    for symptom in _ENDED_BY_A_FREEZE:
        incidents.resolve(tx, agent, symptom)


class SessionCheck:
    def __init__(
        self,
        ledger: Ledger,
        fleet: Fleet,
        home: Home,
        uptime: Callable[[], float] = time.monotonic,
    ) -> None:
        self._ledger = ledger
        self._fleet = fleet
        self._home = home
        self._uptime = uptime

    def run(self, job: Job) -> Receipt:
        key = self._fleet.own(LAST_SESSION_CHECK)
        with self._ledger.read() as tx:
            last = key_values.get(tx, key, {})
        clocks = self._clocks(last, tx.now, job)
        by_agent = sessions.refresh(self._ledger, self._fleet, self._home)
        with self._ledger.write() as tx:
            key_values.put(tx, key, clocks)
            self._confirm(tx, by_agent)
            for agent in freezes.current(tx).among(by_agent):
                close_for_freeze(tx, agent)
            opened = incidents.open_incidents(tx)
            recovering = {recovery.incident_id for recovery in recoveries.under_way(tx)}
            cut_off = watchdog.agents_cut_off(tx, self._fleet, opened)
            frozen_until = freezes.frozen_until(tx, by_agent)
            for agent, until in frozen_until.items():
                cut_off[agent] = max(cut_off.get(agent, 0), until)
            for agent, own in by_agent.items():
                known = _session_incidents(opened, agent)
                cut_off_until = cut_off.get(agent, 0)
                if (own or known) and cut_off_until < tx.now:
                    awake_since = max(clocks["awake_since"], cut_off_until)
                    self._judge(tx, job, agent, own, known, awake_since, recovering)

            burning = {
                incident.agent: incident.opened_at
                for incident in opened
                if incident.symptom == token_burn.SYMPTOM
            }
            token_burn.check(tx, self._fleet, burning)
            watchdog.follow_restarts(tx, self._fleet)
            auto_recovery.order_due(tx, self._fleet, by_agent, cut_off, job)
            alerts.send_reminders(tx, self._fleet.supervision.remind_after)
        return {"sessions": sum(map(len, by_agent.values()))}

    def _clocks(self, last: dict[str, float], now: float, job: Job) -> dict[str, float]:
        """Note when the machine last woke, so that its sleep is not taken for a stall."""
        uptime = self._uptime()
        awake_since = last.get("awake_since", 0)
        if last:  # the monotonic clock stands still while the machine sleeps
            slept = now - last["at"] - (uptime - last["uptime"])
            if abs(slept) > _SLEPT_SECONDS:
                awake_since = now

        scheduled_at = last.get("scheduled_at", 0)
        if not job.attended:  # a long gap between scheduled checks counts as sleep too
            expected_after = now - 4 * self._fleet.supervision.interval - _SLEPT_SECONDS
            if 0 < scheduled_at < expected_after:
                awake_since = now
            scheduled_at = now
        return {
            "at": now,
            "uptime": uptime,
            "scheduled_at": scheduled_at,
            "awake_since": awake_since,
        }

    def _judge(
        self,
        tx: Tx,
        job: Job,
        agent: str,
        own: list[Session],
        known: dict[str, Incident],
        awake_since: float,
        recovering: set[int | None],
    ) -> None:
        """Report and resolve one agent's incidents, except those under recovery."""
        without_recovery = [
            incident for incident in known.values() if incident.number not in recovering
        ]
        endings = self._dismiss_replaced(tx, own, without_recovery)
        found = self._findings(own, known, tx.now, awake_since)
        if TOOL_LOOP in found and not _loops_since_freeze(tx, agent, found[TOOL_LOOP]):
            del found[TOOL_LOOP]
        for symptom, findings in found.items():
            findings.sort(key=lambda finding: finding.gives_way)
            incident = known.get(symptom)
            if incident and _is_displaced(incident, findings):
                incidents.resolve(tx, agent, symptom)
                incident = None
            if incident:
                should_report = incident.number not in recovering
            else:
                should_report = job.attended or not _host_may_retry(findings[0], tx.now)
            if should_report:
                self._report(tx, findings, incident)

        for incident in without_recovery:
            symptom = incident.symptom
            if symptom not in found:
                ending = endings.get(symptom) or _ending(incident, own)
                incidents.resolve(tx, agent, symptom, ending)

    def _findings(
        self,
        own: list[Session],
        known: dict[str, Incident],
        now: float,
        awake_since: float,
    ) -> dict[str, list[Finding]]:
        """Examine each session, and group the findings by symptom."""
        found: dict[str, list[Finding]] = {}
        for session in own:
            open_since = {}
            for symptom, incident in known.items():
                if incident.about.target == session.id:
                    open_since[symptom] = incident.about.began_at or 0
            examination = Examination(
                self._fleet, session, now, awake_since, open_since
            )
            for finding in examination.findings():
                found.setdefault(finding.symptom, []).append(finding)
        return found

    def _report(self, tx: Tx, findings: list[Finding], known: Incident | None) -> None:
        finding = _finding_for_card(findings, known)
        session = finding.session
        detail = finding.detail
        others = [_subject(other) for other in findings if other is not finding]
        if others:
            detail += f" The same goes for {', '.join(others[:_MAX_OTHERS_LISTED])}."

        agent = self._fleet.agents[session.agent]
        advice, actions = session_actions.for_session(agent, finding.symptom)
        if finding.advice:
            advice = finding.advice
            actions = ()
        elif finding.symptom in (STALL, *LOOPS):
            actions += (alerts.freeze_action(session.agent),)
        began_at = finding.began_at
        work = _work(finding)
        if known and known.about.target == session.id:
            work = known.about.work or work
            began_at = known.about.began_at or began_at
            if recoveries.of_incident(tx, known.number):  # keep the news of the attempt
                advice = known.about.advice

        reach: Reach = ""
        if auto_recovery.should_hold_alert(
            tx, self._fleet, session, finding.symptom, known
        ):
            reach = "held"
        elif finding.reach == "daytime":
            reach = "daytime"
        since = None
        if finding.symptom != BLOAT:  # a context fills up gradually
            since = began_at
        about = About(
            session.id,
            began_at,
            advice,
            actions,
            reach,
            work=work,
            since=since,
            once=finding.needs_operator,
        )
        urgent = finding.reach == "now"
        incidents.report(
            tx, session.agent, finding.symptom, detail, urgent=urgent, about=about
        )

    def _dismiss_replaced(
        self, tx: Tx, own: list[Session], known: list[Incident]
    ) -> dict[str, str]:
        """Dismiss sessions that the operator replaced by hand, or they alert for ever.

        Returns the all-clear for each symptom that this ends.
        """
        endings = {}
        for incident in known:
            old = find_session(own, incident.about.target)
            if old is None or old.has_live_process or old.vitals.is_subagent:
                continue
            if incident.symptom == ERROR_LOOP and (
                old.failed_runs or old.has_later_run
            ):
                continue  # only its own job's next run ends it
            if old.state == "waiting" and not old.is_closed:
                continue
            since = max(incident.opened_at, old.vitals.active_at)
            if new := successors.find(own, old.id, old.vitals.label, since):
                successors.dismiss(tx, old)
                endings[incident.symptom] = (
                    f"Work goes on in session {new.name}; {old.name} is left as it was."
                )
        return endings

    def _confirm(self, tx: Tx, by_agent: dict[str, list[Session]]) -> None:
        for recovery in recoveries.under_way_here(tx, self._fleet):
            if recovery.state != "confirming" or recovery.agent == incidents.FLEET:
                continue
            if outcome := self._outcome(tx, recovery, by_agent.get(recovery.agent, [])):
                recoveries.succeed(tx, recovery, outcome)
            elif tx.now > recovery.deadline:
                auto_recovery.note_failure(
                    tx,
                    self._fleet,
                    recovery,
                    "its command ran, but nothing has answered since",
                )

    def _outcome(self, tx: Tx, recovery: Recovery, own: list[Session]) -> str | None:
        """Describe the evidence that the recovery worked. An exit code is not enough."""
        old = find_session(own, recovery.target)
        if recovery.action == "stop":
            if old and old.state == "working":
                return None
            return f"Stopped the idle sub-agent {recovery.detail['name']}."

        incident = incidents.get(tx, recovery.incident_id or 0)
        cause = ""
        if incident and not incident.is_told:
            cause = f" It had been: {incident.detail}"
        done = "Rotated" if recovery.action == "rotate" else "Restarted"
        acted_at = (recovery.acted_at or 0) - _SLACK_SECONDS
        if new := successors.find(
            own, recovery.target, recovery.detail["label"], acted_at
        ):
            if old:
                successors.dismiss(tx, old)
            return f"{done}, and the new session {new.name} has answered.{cause}"

        if old is None or old.vitals.replied_at < acted_at or old.state == "error":
            return None
        if old.vitals.reset_at >= acted_at:
            return f"{done}, and session {old.name} has answered from a fresh context.{cause}"
        if Examination(self._fleet, old, tx.now, 0, {}).findings():
            return None
        return f"{done}, and session {old.name} has answered.{cause}"


def _session_incidents(opened: list[Incident], agent: str) -> dict[str, Incident]:
    by_symptom = {}
    for incident in opened:
        if incident.agent == agent and incident.symptom in ALL_CLEAR:
            by_symptom[incident.symptom] = incident
    return by_symptom


def _subject(finding: Finding) -> str:
    if finding.session.failed_runs:
        return f"the job {scheduled_runs.title(finding.session.vitals)}"
    return finding.session.name


def _work(finding: Finding) -> tuple[str, ...]:
    vitals = finding.session.vitals
    if finding.symptom != TOOL_LOOP:
        return current_work.describe(vitals)
    if vitals.replies.count >= REPLIES:
        return current_work.describe(vitals, calls=0)
    return current_work.describe(vitals, calls=2)  # two calls may take turns


def _loops_since_freeze(tx: Tx, agent: str, loops: list[Finding]) -> bool:
    """A loop from before a freeze counts again only once the session goes on with it."""
    unfrozen_at = freezes.frozen_until(tx, [agent])[agent]
    return any(loop.session.vitals.moved_at > unfrozen_at for loop in loops)


def _host_may_retry(finding: Finding, now: float) -> bool:
    """A host answers an overflow by compacting and trying again."""
    is_fresh = now - finding.began_at < _HOSTS_OWN_RETRY_SECONDS
    return finding.symptom == OVERFLOW and is_fresh


def _is_displaced(known: Incident, findings: list[Finding]) -> bool:
    """Whether a new trouble needs a message of its own, because the card is about one that gives way."""
    return _finding_for_card(findings, known).gives_way and not findings[0].gives_way


def _finding_for_card(findings: list[Finding], known: Incident | None) -> Finding:
    """A card stays with its session for as long as that session has the symptom."""
    for finding in findings:
        if known and finding.session.id == known.about.target:
            return finding
    return findings[0]


def _ending(incident: Incident, own: list[Session]) -> str:
    target = incident.about.target
    if session := find_session(own, target):
        return all_clear(incident.symptom, session, incident.about.began_at or 0)
    return f"Session {target[:40]} is gone, or has been still for days, so I no longer watch it."
