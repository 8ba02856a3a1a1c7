"""What is wrong with a session, if anything. Nothing here reads or writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from governance.config.fleet import Fleet
from governance.config.local_time import short_date
from governance.hosts import registry
from governance.hosts.monitor import Monitor
from governance.patrol import scheduled_runs
from governance.patrol.sessions import FAILURES_OF_A_LOOP, Session, failed_turns
from governance.patrol.vitals import (
    COMPACTIONS_CLOSE_SECONDS,
    LONGEST_CYCLE,
    REPEATS,
    REPLIES_AFTER_A_GOOD_COMPACTION,
)
from governance.text.normalise import plural

STALL = "stall"
BLOAT = "bloat"
OVERFLOW = "overflow"
COMPACTION_LOOP = "compaction_loop"
ERROR_LOOP = "error_loop"
TOOL_LOOP = "tool_loop"
DEAD_PROCESS = "dead_process"
IDLE_SUBAGENT = "idle_subagent"
ALL_CLEAR = {
    STALL: "The stall is over: session {} is no longer stuck.",
    BLOAT: "Session {} has room in its context again.",
    OVERFLOW: "Session {} fits its context window again.",
    COMPACTION_LOOP: "Session {} has stopped compacting over and over.",
    ERROR_LOOP: "Session {} gets answers from its model again.",
    TOOL_LOOP: "Session {} has stopped repeating itself.",
    DEAD_PROCESS: "Session {} is running again.",
    IDLE_SUBAGENT: "Sub-agent {} is no longer idle.",
}
LOOPS = (TOOL_LOOP, ERROR_LOOP, COMPACTION_LOOP)
# So many in a row make a loop.
ERRORS = FAILURES_OF_A_LOOP
RETRIES = 8
COMPACTIONS = 3
LOOKS = 60
REPLIES = 24

LONG_WAIT_SECONDS = 90 * 60

_BLOAT_HYSTERESIS = 0.05
_BETWEEN_STEPS_SECONDS = 120
_TO_LOG_IN_SECONDS = 300  # for a person who is at the terminal
_LOGIN_REFUSED = re.compile(
    r"(?i)run /login|not logged in|(?:log|sign) ?in again|re-?authenticat|failed to authenticate"
    r"|authentication[ _](?:error|failed)|\bunauthori[sz]ed\b|(?<![\w.,-])401(?![\w,-]|\.\d)|invalid_grant"
    r"|(?:token|login|sign-in|credentials?|oauth session|api key)\b.{0,30}\b(?:expired|revoked|not be refreshed)"
    r"|token_expired|refresh_token_|token refresh failed|(?:invalid|incorrect|no)[ _](?:x-)?api[ _-]key"
)
_UNSEEN_WAIT_SECONDS = 12 * 3600
_CYCLES = {2: "two", 3: "three", 4: "four"}


def all_clear(symptom: str, session: Session, began_at: float) -> str:
    """Say how the incident ended. A turn that ended without progress was abandoned."""
    if symptom == ERROR_LOOP and session.has_later_run:
        return f"The job {scheduled_runs.title(session.vitals)} works again."
    was_abandoned = session.state == "idle" and session.vitals.moved_at <= began_at
    if symptom in (STALL, DEAD_PROCESS) and was_abandoned:
        return (
            f"Session {session.name} was stopped or closed, with its turn unfinished."
        )
    return ALL_CLEAR[symptom].format(session.name)


@dataclass(frozen=True, slots=True)
class Finding:
    symptom: str
    session: Session
    detail: str
    began_at: float
    reach: Literal["now", "daytime", "digest"] = "now"
    advice: str = ""  # in place of the symptom's own advice and buttons
    # Only the operator can end it. They are told once, however long ago it began.
    needs_operator: bool = False
    # It may last for days, so it must not hide that another session has the same symptom.
    gives_way: bool = False


@dataclass(frozen=True, slots=True)
class Examination:
    fleet: Fleet
    session: Session
    now: float
    awake_since: float  # before this, the machine slept or the gateway was down
    # the symptoms for which this session has an incident, and when each began
    open_since: dict[str, float]

    def findings(self) -> list[Finding]:
        vitals = self.session.vitals
        if vitals.active_at <= vitals.dismissed_at:
            return []
        if vitals.is_subagent:
            found = list(self._of_subagent())
        else:
            found = list(self._of_session())
        known = [finding for finding in found if finding.symptom in self.open_since]
        if self.now - vitals.active_at > self._abandoned_after:
            found = [
                finding for finding in found if finding in known or self._lasts(finding)
            ]

        # Report one symptom, preferably one that has a card already. Bloat may have
        # no card, so it never hides another symptom.
        reported = [finding for finding in known + found if finding.symptom != BLOAT][
            :1
        ]
        if not reported or BLOAT in self.open_since:
            reported += [finding for finding in found if finding.symptom == BLOAT]
        return reported

    def _lasts(self, finding: Finding) -> bool:
        """Whether it holds however long the session has been still."""
        session = self.session
        if finding.symptom == ERROR_LOOP:
            return finding.needs_operator or bool(session.failed_runs)
        if finding.symptom == STALL and finding.began_at == session.unheard_since:
            # background work may take longer than that
            return self.now - finding.began_at <= self._abandoned_after
        # unless its process is seen, the session may have been closed
        is_recent = self.now - finding.began_at < _UNSEEN_WAIT_SECONDS
        return finding.needs_operator and (session.has_live_process or is_recent)

    def _of_subagent(self) -> Iterator[Finding]:
        session = self.session
        if (
            session.state == "working"
            and self._silence >= self.fleet.supervision.subagent_idle_after
        ):
            since = session.vitals.active_at
            detail = f"Sub-agent {session.name} has been idle since {self._clock(since)}, unfinished."
            yield Finding(IDLE_SUBAGENT, session, detail, since, "digest")
        yield from self._tool_loop()

    def _of_session(self) -> Iterator[Finding]:
        yield from self._dead_process()
        yield from self._overflow()
        yield from self._compaction_loop()
        yield from self._errors()
        yield from self._stall()
        yield from self._long_wait()
        yield from self._unheard_work()
        yield from self._cut_off_work()
        yield from self._tool_loop()
        yield from self._bloat()

    def _dead_process(self) -> Iterator[Finding]:
        session = self.session
        if session.lost_process:
            detail = f"Process {session.lost_process} died in mid-turn, and session {session.name} is left unfinished."
            yield Finding(DEAD_PROCESS, session, detail, session.vitals.active_at)

    def _overflow(self) -> Iterator[Finding]:
        session = self.session
        vitals = session.vitals
        just_overflowed = vitals.overflowed and vitals.state == "error"
        # A retry does not end an overflow. An answer, a reset or a manual compaction does.
        was_compacted = (
            vitals.state != "working" and vitals.failed_at < vitals.compacted_at
        )
        still_fails = bool(vitals.failing_since) and not was_compacted
        overflows = min(vitals.overflows, vitals.errors)
        persists = OVERFLOW in self.open_since or overflows >= ERRORS
        if just_overflowed or (persists and still_fails):
            detail = (
                f"Context overflow: session {session.name} no longer fits its window. "
                f"The host says: {vitals.error}"
            )
            yield Finding(OVERFLOW, session, detail, vitals.failing_since)

    def _stall(self) -> Iterator[Finding]:
        session = self.session
        vitals = session.vitals
        # Only the agent's own work ends a stall. A prompt like "are you there?" does not.
        worked_at = max(vitals.moved_at, session.child_moved_at)
        is_still_stalled = worked_at <= self.open_since.get(STALL, -1)
        since = max(worked_at, vitals.prompted_at)
        if is_still_stalled and session.state == "error":
            detail = f"Stalled: session {session.name} made no progress, and its turn then failed: {vitals.error}"
            yield Finding(STALL, session, detail, since)
            return
        if session.state != "working":
            return
        if is_still_stalled or self._silence >= self._stall_after:
            detail = f"Stalled: session {session.name} is in mid-turn, with no progress since {self._clock(since)}."
            yield Finding(STALL, session, f"{detail} {self._stalled_step()}", since)

    def _long_wait(self) -> Iterator[Finding]:
        session = self.session
        since = max(session.vitals.active_at, session.child_moved_at)
        # a pending draft or payment has its own card
        is_waiting = session.state == "waiting" and not session.has_pending_hold
        who = f"session {session.name}"
        if session.waiting_child:
            is_waiting = True
            who = f"a sub-agent of {who}"
            since = session.waiting_child.vitals.active_at
        if not is_waiting or session.is_closed:
            return
        if self.now - since >= max(LONG_WAIT_SECONDS, self._stall_after):
            detail = (
                f"Waiting for you: {who} has stood at a permission prompt "
                f"or a question since {self._clock(since)}."
            )
            advice = "Answer it in that session. I cannot do so from here."
            yield Finding(
                STALL,
                session,
                detail,
                since,
                advice=advice,
                needs_operator=True,
                gives_way=True,
            )

    def _unheard_work(self) -> Iterator[Finding]:
        session = self.session
        since = session.unheard_since
        was_closed_by_hand = session.is_closed and not session.vitals.is_headless
        if not since or was_closed_by_hand:
            return
        waited = self.now - max(since, session.vitals.active_at, self.awake_since)
        was_reported = self.open_since.get(STALL) == since
        if was_reported or waited >= self._stall_after:
            detail = (
                f"Stalled: the background work of session {session.name} ended at {self._clock(since)}, "
                "and nothing has woken the agent."
            )
            advice = "Any message in that session should wake it."
            yield Finding(STALL, session, detail, since, advice=advice)

    def _cut_off_work(self) -> Iterator[Finding]:
        session = self.session
        since = session.cut_off_at
        if since and self.now - since >= self._stall_after:
            detail = (
                f"Stalled: the headless run {session.name} ended at {self._clock(since)} without waiting "
                "for its sub-agent, whose work was cut off."
            )
            advice = "Run it again, and tell it to wait for its sub-agents."
            yield Finding(STALL, session, detail, since, advice=advice)

    def _stalled_step(self) -> str:
        vitals = self.session.vitals
        if not vitals.prompted_at:
            return "No heartbeat has shown progress."
        names = [tool for tool, _ in vitals.open_calls.values()]
        tools = ", ".join(dict.fromkeys(names))
        if tools:
            return f"Its call of {tools} has not returned."
        return "The model has not answered."

    def _errors(self) -> Iterator[Finding]:
        session = self.session
        vitals = session.vitals
        if not vitals.failing_since or session.has_later_run:
            return
        if vitals.errors and _LOGIN_REFUSED.search(vitals.error):
            yield from self._refused_login()
        elif session.failed_runs and not vitals.overflows:
            yield self._failing_job()
        else:
            yield from self._error_loop()

    def _refused_login(self) -> Iterator[Finding]:
        """One failure is enough, as the host cannot get over it by itself."""
        session = self.session
        vitals = session.vitals
        if not session.is_last_failure:
            # Other sessions get answers, so only this one's credentials can be at fault.
            if session.failed_runs:
                yield self._failing_job()
            elif vitals.errors >= ERRORS:
                yield from self._error_loop()
            return
        failing = (vitals, *session.failed_before)
        is_unattended = vitals.is_headless or bool(vitals.job)
        has_waited = (
            session.state == "error"
            and self.now - vitals.failing_since >= _TO_LOG_IN_SECONDS
        )
        is_due = is_unattended or has_waited or failed_turns(failing) >= ERRORS
        if is_due or ERROR_LOOP in self.open_since:
            who = f"session {session.name}"
            if session.failed_runs:
                who = f"the job {scheduled_runs.title(vitals)}"
            detail = f"Its login has expired or is refused, so {who} cannot work. The host says: {vitals.error}"
            advice = "Log in to its host again, or renew its key."
            yield Finding(
                ERROR_LOOP,
                session,
                detail,
                vitals.failing_since,
                advice=advice,
                needs_operator=True,
            )

    def _failing_job(self) -> Finding:
        session = self.session
        vitals = session.vitals
        since = session.failed_runs[-1].failing_since
        detail = (
            f"Error loop: the job {scheduled_runs.title(vitals)} has failed {failed_turns(session.failed_runs)} times "
            f"in a row since {self._clock(since)}. The last: {vitals.error}"
        )
        advice = "Check the job, and its model's provider, key and credit."
        return Finding(
            ERROR_LOOP, session, detail, since, advice=advice, gives_way=True
        )

    def _error_loop(self) -> Iterator[Finding]:
        session = self.session
        vitals = session.vitals
        failing = (vitals, *session.failed_before)
        errors = failed_turns(failing)
        # for an overflow, a new session does help
        keeps_failing = errors >= ERRORS and not vitals.overflows
        if not (
            keeps_failing or self._keeps_retrying() or ERROR_LOOP in self.open_since
        ):
            return

        count = "retries with no end"
        if errors:
            count = f"{plural(errors, 'failed turn')} in a row"
        who = f"{session.name} has"
        if session.failed_before:
            who = f"{session.name} and those before it have"
        since = min(failed.failing_since for failed in failing)
        detail = f"Error loop: session {who} had {count} since {self._clock(since)}. The last: {vitals.error}"
        yield Finding(ERROR_LOOP, session, detail, vitals.failing_since)

    def _keeps_retrying(self) -> bool:
        vitals = self.session.vitals
        if not vitals.retries or not self.session.is_running:
            return False
        waited = self.now - max(vitals.retrying_since, self.awake_since)
        return vitals.retries >= RETRIES or waited >= self._stall_after

    def _compaction_loop(self) -> Iterator[Finding]:
        session = self.session
        vitals = session.vitals
        has_finished = (
            session.state == "idle" and vitals.replied_at > vitals.compacted_at
        )
        has_settled = (
            has_finished and self.now - vitals.compacted_at > COMPACTIONS_CLOSE_SECONDS
        )
        has_gone_on = vitals.replies_since_compaction >= REPLIES_AFTER_A_GOOD_COMPACTION
        if vitals.compactions >= COMPACTIONS and not (has_settled or has_gone_on):
            detail = f"Compaction loop: session {session.name} has compacted {vitals.compactions} times in a row"
            yield Finding(
                COMPACTION_LOOP,
                session,
                f"{detail}, with hardly any work between.",
                vitals.compacted_at,
            )

    def _tool_loop(self) -> Iterator[Finding]:
        session = self.session
        vitals = session.vitals
        # Some transcripts cannot tell a remark between two calls from the end of the turn.
        just_moved = self.now - vitals.moved_at < _BETWEEN_STEPS_SECONDS
        may_go_on = just_moved and not self._monitor.marks_turn_end
        loop = None
        if session.is_running or may_go_on:
            loop = self._repeated_calls() or self._idle_polling()
        if loop := loop or self._repeated_replies():
            yield loop

    def _repeated_calls(self) -> Finding | None:
        session = self.session
        vitals = session.vitals
        period = _cycle_length(vitals.steps)
        if not period:
            return None
        what = f"the same call of {vitals.last_tool or 'a tool'}"
        if period > 1:
            what = f"the same {_CYCLES[period]} calls"
        detail = f"Tool loop: session {session.name} keeps making {what}, and gets the same result each time."
        began_at = vitals.repeating_since or vitals.prompted_at
        return Finding(TOOL_LOOP, session, detail, began_at)

    def _idle_polling(self) -> Finding | None:
        session = self.session
        looks = session.vitals.looks
        has_busy_child = self.now - session.child_moved_at < self._stall_after
        if looks.count < LOOKS or has_busy_child:
            return None
        detail = (
            f"Tool loop: session {session.name} has polled with {session.vitals.polled_tool or 'a tool'} "
            f"{looks.count} times since {self._clock(looks.since)}, and has seen nothing new."
        )
        return Finding(TOOL_LOOP, session, detail, looks.since)

    def _repeated_replies(self) -> Finding | None:
        """Between two rounds the session is idle, so this goes by the time of the last."""
        session = self.session
        replies = session.vitals.replies
        if replies.count < REPLIES or self.now - replies.last_at >= self._stall_after:
            return None
        detail = (
            f"Reply loop: session {session.name} has given the same reply {replies.count} times "
            f"since {self._clock(replies.since)}. A hook or another bot may keep prompting it."
        )
        return Finding(TOOL_LOOP, session, detail, replies.since)

    def _bloat(self) -> Iterator[Finding]:
        session = self.session
        vitals = session.vitals
        limit = self.fleet.supervision.bloat_percent / 100
        threshold = limit
        if BLOAT in self.open_since:
            threshold -= _BLOAT_HYSTERESIS
        if not session.window or (session.context_share or 0) <= threshold:
            return
        tokens = f"{vitals.context_tokens:,} of {session.window:,} tokens"
        used = f"{session.context_share:.0%} of its context ({tokens})"
        detail = f"Bloat: session {session.name} uses {used}."
        if (vitals.tokens_after_compaction or 0) > limit * session.window:
            yield Finding(
                BLOAT,
                session,
                f"{detail} Compacting did not help.",
                vitals.active_at,
                "daytime",
            )
        elif self._monitor.compacts or vitals.compacted_at:
            yield Finding(
                BLOAT,
                session,
                f"{detail} Its host should compact it by itself.",
                vitals.active_at,
                "digest",
            )
        else:
            yield Finding(BLOAT, session, detail, vitals.active_at, "daytime")

    @property
    def _silence(self) -> float:
        vitals = self.session.vitals
        signs_of_life = [
            vitals.moved_at,
            vitals.prompted_at,
            self.session.child_moved_at,
            self.awake_since,
        ]
        if vitals.compactions <= 1:  # a first compaction is work; its repeats are not
            signs_of_life.append(vitals.compacted_at)
        return self.now - max(signs_of_life)

    @property
    def _stall_after(self) -> float:
        return (
            self.fleet.agents[self.session.agent].stall_after
            or self.fleet.supervision.stall_after
        )

    @property
    def _abandoned_after(self) -> float:
        return self.fleet.supervision.abandoned_after + self._stall_after

    @property
    def _monitor(self) -> Monitor:
        return registry.host_of(self.fleet.agents[self.session.agent]).monitor

    def _clock(self, moment: float) -> str:
        return short_date(self.fleet.schedule, moment, self.now)


def _cycle_length(steps: list[str]) -> int:
    """How many calls take turns in the loop with which these steps end. 0 if there is none."""
    for period in range(1, LONGEST_CYCLE + 1):
        length = period * REPEATS
        if len(steps) >= length and steps[-length:] == steps[-period:] * REPEATS:
            return period
    return 0
