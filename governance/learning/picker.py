"""Picks the passages that matter as turns go by: the operator's words, refusals, a failure and its fix."""

import re
from collections import deque
from functools import lru_cache
from typing import Any

import msgspec

from governance.hook.outside_content import is_outside_tool, outside_command
from governance.hosts.timeline import Rewound
from governance.hosts.turns import Turn, parse_time
from governance.learning import (
    acts,
    cues,
    occasions,
    passages,
    remarks,
    routine_messages,
    taken_back,
)
from governance.learning.entries import (
    call_text,
    context_entry,
    is_check_refusal,
    operator_entry,
)
from governance.learning.passages import Entry, Kind, Passage
from governance.learning.taken_back import TakenBack
from governance.ledger.database import Ledger, Tx
from governance.memory import runs, usage
from governance.memory.outage_notes import Outages
from governance.text.redaction import excerpt

# Scores of passages.
_REFUSED = 50
_FIXED = 30
_EXPLAINED = 5
_AFTER_A_STOP = 60
_QUESTIONING = 30

_MAX_EPISODE_ENTRIES = 8
_MAX_RECENT_ACTS = 30
_MAX_SAVED_ACTS = 12
_SUBJECT_CHARS = 400
_SESSION_MAY_GO_ON_SECONDS = 86_400
_ADDRESSES_THE_AGENT = re.compile(
    r"(?i)[?？]|!!|\b(?:you|why|didn['’]?t|dont|also|still)\b|你|[嗎吗]"
)
_MAX_OPEN_CALLS = 64
_SPILL_AFTER = 2000
_SHELLS = frozenset(
    ("Bash", "bash", "exec", "exec_command", "shell", "shell_command", "local_shell")
)
_PROGRAM = re.compile(
    r"(?:^(?:command|cmd)=|&& |; |\| )(?:(?:npx|uvx|sudo|uv run) )?([\w./-]+)",
    re.MULTILINE,
)
_is_outside_tool = lru_cache(maxsize=512)(is_outside_tool)


class _Context(msgspec.Struct, omit_defaults=True):
    """What a later read of the same source needs: what the agent last did and said, and an unfinished episode."""

    lead: Entry | None = None
    acts: list[Entry] = []
    episode: list[Entry] = []
    stopped: bool = False


class Picker:
    def __init__(self, ledger: Ledger, agent: str, *, may_spill: bool = True) -> None:
        self._ledger = ledger
        self._agent = agent
        self._may_spill = may_spill
        self.found: list[Passage] = []
        # by session: what it first read from outside
        self._outside: dict[str, tuple[str, float | None]] = {}
        self._active_at: list[float] = []
        self._taken_back: list[TakenBack] = []
        self._restored: set[str] = set()
        with ledger.read() as tx:
            self._outages = Outages(tx, agent)
        self.begin("", None)

    def begin(self, session_id: str, context: Any) -> None:
        saved = msgspec.convert(context or {}, _Context)
        self._session_id = session_id
        # A turn becomes an entry only when a passage needs it: redaction is the costly part of a sweep.
        self._lead: Turn | Entry | None = saved.lead
        self._recent: deque[acts.Act] = deque(saved.acts, _MAX_RECENT_ACTS)
        self._acts_since_prompt = len(saved.acts)
        self._episode = saved.episode
        self._stopped = saved.stopped
        self._calls: dict[str, Turn] = {}
        self._is_exposed = False

    def see(self, turn: Turn) -> None:
        speaker = turn.speaker
        if speaker == "agent":
            self._agent_turn(turn)
        elif speaker == "tool":
            self._tool_turn(turn)
        elif turn.act == "interrupt":
            self._stopped = True
        elif speaker == "operator":
            self._operator_turn(turn)
        elif speaker == "stranger":
            self._stranger_turn(turn)

    def rewind(self, rewound: Rewound) -> None:
        self._restore(rewound.standing)
        taken = TakenBack.of(rewound, self._session_id)
        if taken.keys:
            self._taken_back.append(taken)

    def _restore(self, standing: list[Turn]) -> None:
        """Picks again the passages of a branch that was taken back, and to which the operator has returned."""
        with self._ledger.read() as tx:
            were_taken_back = taken_back.keys_of(tx, self._agent)
        if not were_taken_back:
            return
        keys = were_taken_back & {turn.identity(self._session_id) for turn in standing}
        if not keys:
            return
        again = Picker(self._ledger, self._agent, may_spill=False)
        again.begin(self._session_id, None)
        for turn in standing:
            again.see(turn)
        again.end()
        self._restored |= keys
        for passage in again.found:
            if passage.key.removesuffix(passages.FIXED) in keys:
                self.found.append(passage)

    def end(self) -> Any:
        # An episode is queued as it stands, since the session may never go on; it stays open in case it does.
        episode = self._episode
        self._close_episode()
        if _is_fixed(episode):
            episode = []
        context = _Context(
            self._lead_entry(), self._acts_to_save(), episode, self._stopped
        )
        return msgspec.to_builtins(context) or None

    def save(self, tx: Tx) -> None:
        if self._restored:
            taken_back.restore(tx, self._agent, self._restored)
        passages.enqueue(tx, self._agent, self.found)
        for taken in self._taken_back:
            taken_back.record(tx, self._agent, taken)
        self.found = []
        self._taken_back = []
        self._restored = set()
        for session_id, (outside, at) in self._outside.items():
            runs.note(tx, self._agent, session_id, outside, at)
        usage.note_active(tx, self._agent, self._active_at)
        self._outside = {}
        self._active_at = []
        self._outages.save(tx)

    def _read_outside(self, what: str, turn: Turn) -> None:
        if what and not self._is_exposed:
            self._is_exposed = True
            self._outside.setdefault(
                self._session_id, (excerpt(what, 80), parse_time(turn.time))
            )

    def _agent_turn(self, turn: Turn) -> None:
        self._lead = turn
        self._recent.append(turn)
        self._acts_since_prompt += 1
        if turn.act == "call":
            if len(self._calls) > _MAX_OPEN_CALLS:
                self._calls.clear()
            self._calls[turn.call_id] = turn
            if not self._is_exposed:
                self._check_for_outside_call(turn)
            if self._episode and _is_fixed(self._episode):
                self._close_episode()
        elif self._episode:
            self._extend(context_entry("agent", turn, self._session_id))
            if _is_fixed(self._episode[:-1]):
                self._close_episode()

    def _check_for_outside_call(self, call: Turn) -> None:
        if call.tool in _SHELLS:
            self._read_outside(outside_command(call.text), call)
        elif _is_outside_tool(call.tool):
            self._read_outside(call.tool, call)

    def _tool_turn(self, turn: Turn) -> None:
        call = self._calls.pop(turn.call_id, None)
        if turn.act != "ok" and "Countersign" in turn.text[:200]:
            return  # the message is from Countersign's own gate
        if is_check_refusal(turn):
            return
        # a generic one, which has no call
        if not turn.call_id and (not turn.tool or _is_outside_tool(turn.tool)):
            self._read_outside(
                turn.tool or "the output of a tool that is not named", turn
            )
        if turn.act == "ok":
            if self._outages:
                self._saw_success(call, turn)
            if not self._episode or _is_fixed(self._episode):
                return
            # Only the tool that failed can show the fix; looking around in between is left out.
            tool = call.tool if call else turn.tool
            if tool and tool not in _failed_tools(self._episode):
                return
        elif self._episode and _is_fixed(self._episode):
            self._close_episode()
        self._add_to_episode(call, turn)

    def _add_to_episode(self, call_turn: Turn | None, result: Turn) -> None:
        call = None
        if call_turn:
            call = context_entry("call", call_turn, self._session_id)
        elif isinstance(self._lead, Entry) and self._lead.role == "call":
            call = self._lead  # made before this read began

        if call:
            self._extend(call)
        elif not self._episode:
            lead = self._lead_entry()
            if lead:
                self._extend(lead)
        self._extend(
            context_entry(_role_of_result(result), result, self._session_id, call)
        )
        self._stopped = result.act == "refused"

    def _saw_success(self, call: Turn | None, result: Turn) -> None:
        commands = ""
        if call:
            tool = call.tool
            if tool in _SHELLS:
                commands = call_text(call)[:500]
        else:
            tool = result.tool or result.text[:80]
        # `which chromium` succeeds without running it
        programs = " ".join(_PROGRAM.findall(commands))
        self._outages.saw_success(
            tool, programs, parse_time(result.time) or self._ledger.clock()
        )

    def _operator_turn(self, turn: Turn) -> None:
        entry = operator_entry(turn, self._session_id)
        if entry.at:
            self._active_at.append(entry.at)
        if turn.doubt == "forwarded":
            self._read_outside("a forwarded message", turn)
        refusal: list[Entry] = []
        # the correction explains the refusal
        if self._episode and self._episode[-1].role == "refusal":
            refusal = self._episode[-2:]
            self._episode = self._episode[:-2]
        self._close_episode()
        if score := _score(entry):
            before = refusal or self._what_led_to(entry)
            previous_text = before[-1].text if before else ""
            entry.history_key = occasions.history_key(entry.text, previous_text)
            if self._stopped:
                score += _AFTER_A_STOP
            self._add("operator", score, [*before, entry], entry)
        self._lead = None
        self._stopped = False
        self._acts_since_prompt = 0

    def _what_led_to(self, said: Entry) -> list[Entry]:
        """The act that the operator speaks of, and the agent's last words."""
        lead = self._lead_entry()
        subject = remarks.subject(said.own_words[:_SUBJECT_CHARS])
        act = acts.at_issue(self._recent, subject, self._session_id)
        if act is None or lead is None:
            return [entry for entry in (act, lead) if entry]
        if lead.key == act.key and (lead.role == "call" or lead.text == act.text):
            return [act]
        return [act, lead]

    def _acts_to_save(self) -> list[Entry]:
        """The acts that the operator has yet to answer. More would make the ledger a copy of the transcript."""
        count = min(self._acts_since_prompt, len(self._recent), _MAX_SAVED_ACTS)
        if not count:
            return []
        last = self._recent[-1]
        if isinstance(last, Entry):
            at = last.at
        else:
            at = parse_time(last.time)
        if at and self._ledger.clock() - at > _SESSION_MAY_GO_ON_SECONDS:
            # making an entry is costly, and a first read has thousands of sessions that ended
            return []
        return [
            acts.as_entry(act, self._session_id) for act in list(self._recent)[-count:]
        ]

    def _stranger_turn(self, turn: Turn) -> None:
        self._read_outside(runs.STRANGER, turn)
        self._close_episode()
        self._lead = None
        self._recent.clear()
        # kept only to show why it is thrown out
        if cues.weight(turn.text[:2000]) == cues.STANDING:
            entry = context_entry("stranger", turn, self._session_id)
            self._add("stranger", 0, [entry], entry)

    def _extend(self, entry: Entry) -> None:
        self._episode.append(entry)
        # the first failure and the latest tries tell the story
        if len(self._episode) > _MAX_EPISODE_ENTRIES:
            del self._episode[2]

    def _close_episode(self) -> None:
        episode = self._episode
        self._episode = []
        trouble = next(
            (entry for entry in episode if entry.role in ("failure", "refusal")), None
        )
        if trouble is None:
            return
        fixed = _is_fixed(episode)
        if trouble.role == "refusal":
            score = _REFUSED
        elif fixed:
            score = _FIXED
        elif episode[-1].role == "agent":
            score = _EXPLAINED
        else:
            return
        suffix = passages.FIXED if fixed else ""
        self._add("failure", score, episode, trouble, suffix)

    def _lead_entry(self) -> Entry | None:
        if isinstance(self._lead, Turn):
            self._lead = acts.as_entry(self._lead, self._session_id)
        return self._lead

    def _add(
        self,
        kind: Kind,
        score: int,
        entries: list[Entry],
        subject: Entry,
        suffix: str = "",
    ) -> None:
        at = subject.at or self._ledger.clock()
        passage = Passage(
            subject.key + suffix, self._session_id, kind, score, at, list(entries)
        )
        self.found.append(passage)
        # safe ahead of the cursor: keys are unique
        if self._may_spill and len(self.found) >= _SPILL_AFTER:
            with self._ledger.write() as tx:
                self.save(tx)


def _score(said: Entry) -> int:
    """0 for a message that cannot teach anything."""
    if said.typed is None and routine_messages.is_routine(said.text):
        return 0
    weight = cues.weight(said.own_words)
    if weight == cues.ORDINARY and _ADDRESSES_THE_AGENT.search(
        said.own_words[:_SUBJECT_CHARS]
    ):
        return _QUESTIONING
    # what is all pasted has no words to weigh, but may still teach
    if weight == 0 and said.typed is not None:
        return cues.ORDINARY
    return weight


def _role_of_result(result: Turn) -> passages.Role:
    if result.act == "ok":
        return "result"
    if result.act == "refused":
        return "refusal"
    return "failure"


def _is_fixed(episode: list[Entry]) -> bool:
    return any(entry.role == "result" for entry in episode)


def _failed_tools(episode: list[Entry]) -> set[str]:
    return {entry.tool for entry in episode if entry.role in ("failure", "refusal")}
