"""What patrol knows of one session, and how each turn and sign changes that."""

import hashlib
import re
from typing import Literal, TypeVar

import msgspec

from governance.hook import freeze
from governance.hook.checks import enforcing
from governance.hosts.monitor import NO_TOKENS, Sign
from governance.hosts.turns import Turn
from governance.patrol import likeness
from governance.patrol.streaks import Streak
from governance.text.normalise import fold
from governance.text.redaction import excerpt

State = Literal["idle", "working", "waiting", "error"]
T = TypeVar("T")

REPLIES_AFTER_A_GOOD_COMPACTION = 5
COMPACTIONS_CLOSE_SECONDS = 900
LONGEST_CYCLE = 4  # of calls that take turns in a loop
REPEATS = 5
EMPTY_REPLY = "the model ended its turn with an empty reply."
_STEPS_KEPT = LONGEST_CYCLE * REPEATS
_OPEN_CALLS_KEPT = 12
_BACKGROUND_WORK_KEPT = 20
# Looks and replies that come slower than this are a schedule, not a loop.
_QUICK_LOOK_SECONDS = 20
_QUICK_REPLY_SECONDS = 45
# Calls with a sleep are polling, and screenshots can differ while their text is equal.
_SLEEPS = re.compile(r"(?i)\bsleep[ (]+\d")
_SCREENSHOT = re.compile(r"(?i)screenshot")
_CHOSEN_SILENCE = re.compile(r"\W*(?:NO_REPLY|SILENT)\W*")
# The first character of a call's hash says how its results are compared.
_SENDS = ">"
_LOOKS = "?"
_TAKES_NEXT = "+"


class Vitals(msgspec.Struct, omit_defaults=True):
    state: State = "idle"
    label: str = ""
    is_subagent: bool = False
    parent: str = ""
    is_headless: bool = False
    pid: int | None = None  # of the process that was last seen to hold it
    # the host's last word on an unfinished turn
    host_state: Literal["working", "waiting", "idle"] | None = None
    viewed_at: float = 0

    began_at: float = 0
    moved_at: float = 0  # the agent or one of its tools last did something
    replied_at: float = 0
    prompted_at: float = 0
    interrupted_at: float = 0
    reset_at: float = 0
    dismissed_at: float = 0  # it was replaced; activity until then raises no alert
    prompt_mark: str = ""
    # by id: the tool, and a hash of the call
    open_calls: dict[str, tuple[str, str]] = {}

    context_tokens: int | None = None
    most_tokens: int = 0
    window: int | None = None
    compacted_at: float = 0
    compactions: int = 0  # in a row, with little work between them
    replies_since_compaction: int = 0
    tokens_after_compaction: int | None = None

    errors: int = 0
    retries: int = 0  # in this turn
    retrying_since: float = 0
    overflowed: bool = False
    overflows: int = 0  # the latest of `errors`, whatever was compacted between them
    failing_since: float = 0
    failed_at: float = 0
    error: str = ""

    steps: list[str] = []  # hashes of the latest calls with their results
    last_tool: str = ""
    # hash of the agent's last words, for transcripts without calls
    words_mark: str = ""

    has_new_words: bool = False  # the agent has spoken since the last result

    repeating_since: float = 0  # when a step last differed from those just before it
    recent_steps: list[str] = []  # the latest different ones, of any turn
    looks: Streak = msgspec.field(default_factory=Streak)  # polls with nothing new
    polled_tool: str = ""
    replies: Streak = msgspec.field(default_factory=Streak)
    was_prompted: bool = False  # by anybody, since its last words
    request_mark: str = ""  # hash of the operator's last prompt, without its numbers

    # who has prompted, if the agent has not said or done anything since
    awaited_by: Literal["", "operator", "other"] = ""
    # by the task's id: when the host queued the news that background work had ended
    notices: dict[str, float] = {}
    delegates: list[str] = []  # the sub-agents whose end should wake it; "" is any
    # by id: the commands that its latest turn left running, and when each ended, or 0
    commands: dict[str, float] = {}

    job: str = ""  # the scheduled job of which it is a run
    job_name: str = ""
    is_job_guessed: bool = False  # from a scripted prompt, which may never come again

    # Lines for the operator, which current_work.py writes.
    task: str = ""
    recent_calls: dict[str, str] = {}  # by id: the open ones, and the last two
    last_words: str = ""

    usage_key: str = ""
    hour: int = 0
    hour_tokens: int = 0

    @property
    def active_at(self) -> float:
        return max(self.moved_at, self.prompted_at, self.failed_at, self.compacted_at)

    @property
    def was_interrupted(self) -> bool:
        """Whether it was stopped, and has done nothing since."""
        return self.interrupted_at >= self.active_at

    @property
    def expects_news(self) -> bool:
        return bool(self.notices or self.delegates or any(self.commands.values()))

    def see_turn(self, turn: Turn, at: float, *, begins_turn: bool) -> None:
        if turn.speaker not in ("agent", "tool"):
            self.was_prompted = True
        if turn.speaker == "tool":
            self.moved_at = max(self.moved_at, at)
            self._note_result(turn, at)
            if self.errors and self.error == EMPTY_REPLY:  # the turn had not ended
                self._clear_failures()
        elif turn.speaker == "agent":
            self.moved_at = max(self.moved_at, at)
            if turn.act == "call":
                self._note_call(turn)
            else:
                self._note_words(turn, at)
        elif turn.act == "interrupt":
            self.interrupted_at = at
            self.commands = {}
            self.awaited_by = ""
            self.replies = Streak()
            self.notices = {}
        elif turn.speaker != "automation" or self.state == "working":
            self._note_prompt(turn, at, begins_turn=begins_turn)

    def see_reply(self, at: float) -> None:
        """The model has answered, so whatever failed before works now."""
        self.replied_at = max(self.replied_at, at)
        self._clear_failures()
        self.awaited_by = ""
        if self.notices:  # a turn that began after a notice has taken it along
            self.notices = {
                task_id: queued_at
                for task_id, queued_at in self.notices.items()
                if queued_at > self.prompted_at
            }
        if "" in self.delegates:
            self.delegates.remove("")
        self.replies_since_compaction += 1
        self.most_tokens = max(self.most_tokens, self.context_tokens or 0)
        if self.compacted_at and self.tokens_after_compaction is None:
            self.tokens_after_compaction = self.context_tokens

    def begin_turn(self, at: float) -> None:
        self.prompted_at = max(self.prompted_at, at)
        self._clear_calls()

    def see_sign(self, sign: Sign, at: float) -> None:
        match sign.kind:
            case "progress":
                self.moved_at = max(self.moved_at, at)
            case "start":
                self.state = "working"
            case "wait":
                self.state = "waiting"
            case "end":
                self.state = "idle"
                self.open_calls = {}
            case "window":
                self.window = sign.count
            case "parent":
                self.parent = excerpt(sign.text, 300)
            case "compaction":
                self._note_compaction(at, is_manual=sign.text == "manual")
            case "reset":
                self._note_reset(at)
            case "retry" | "error" | "overflow":
                self._note_failure(sign, at)
            case "notice":
                self._note_notice(sign.text, at)
            case "report":
                self._note_report(sign.text, at)
            case "running":
                self.commands = _latest(self.commands, _BACKGROUND_WORK_KEPT)
                self.commands[sign.text[:100]] = 0
            case "exit" if self.state == "idle" and sign.text in self.commands:
                self.commands[sign.text] = at
            case "exit" | "stopped":
                self.commands.pop(sign.text, None)
            case "delivered":
                self._note_delivery(sign.text)
            case "delegate":
                self.delegates = [*self.delegates, sign.text[:100]][
                    -_BACKGROUND_WORK_KEPT:
                ]

    def is_failure(self, empty: Sign, *, may_keep_silent: bool) -> bool:
        """Whether an empty reply is a failed turn. An agent may keep silent in a group, or on a schedule."""
        if empty.text == NO_TOKENS:
            return bool(self.awaited_by)
        return self.awaited_by == "operator" and not may_keep_silent

    def count_usage(self, sign: Sign, at: float) -> bool:
        """Adds to the total of the hour. False for usage that was counted already."""
        if not sign.count or (sign.text and sign.text == self.usage_key):
            return False
        hour = max(self.hour, int(at // 3600))
        if hour != self.hour:
            self.hour = hour
            self.hour_tokens = 0
        self.hour_tokens += sign.count
        self.usage_key = sign.text[:100]
        return True

    def _note_prompt(self, turn: Turn, at: float, *, begins_turn: bool) -> None:
        prompt_hash = short_hash(turn.text)
        # A host that sends the same message again, unanswered, is making no progress.
        is_resent = prompt_hash == self.prompt_mark and self.moved_at < self.prompted_at
        if begins_turn or not is_resent:
            self.prompted_at = max(self.prompted_at, at)
        self.prompt_mark = prompt_hash
        if begins_turn or turn.speaker != "automation":
            self._clear_calls()
        if turn.speaker == "operator":
            self._note_request(turn)
        elif begins_turn or turn.speaker == "stranger":
            self.awaited_by = "other"

    def _note_request(self, turn: Turn) -> None:
        self.is_headless = turn.doubt == "headless"
        self.awaited_by = "operator"
        mark = short_hash(likeness.without_numbers(turn.text[:500]) + turn.text[500:])
        if mark != self.request_mark:  # different requests may well have one answer
            self.replies = Streak()
        self.request_mark = mark

    def _note_words(self, turn: Turn, at: float) -> None:
        self.words_mark = short_hash(turn.text)
        self.has_new_words = True
        # a host may write one reply several times
        is_new_round = self.was_prompted or at > self.replies.last_at
        self.was_prompted = False
        if is_new_round and not _CHOSEN_SILENCE.fullmatch(turn.text[:40]):
            mark = short_hash(
                likeness.without_clocks(turn.text[:500]) + turn.text[500:]
            )
            self.replies.add(mark, at, _QUICK_REPLY_SECONDS)

    def _note_call(self, turn: Turn) -> None:
        self.open_calls = _latest(self.open_calls, _OPEN_CALLS_KEPT)
        tool = excerpt(turn.tool, 80)
        arguments, sends = likeness.of_call(turn.tool, turn.text)
        start = f"{turn.tool} {turn.text[:2000]}"
        comparison = ""
        if sends:
            comparison = _SENDS
        elif _SCREENSHOT.search(start):
            self.steps = []
            self.looks = Streak()
        elif _SLEEPS.search(start):
            self.steps = []
            comparison = _LOOKS
        elif likeness.takes_next_item(turn.tool, turn.text):
            comparison = _TAKES_NEXT
        self.open_calls[turn.call_id] = (
            tool,
            comparison + short_hash(turn.tool + arguments),
        )

    def _note_result(self, turn: Turn, at: float) -> None:
        unknown_call = (excerpt(turn.tool, 80), "")
        tool, call = self.open_calls.pop(turn.call_id, unknown_call)
        if freeze.MARK in turn.text[:1000]:  # every call of a frozen agent ends alike
            self.steps = []
            self.looks = Streak()
            return
        if enforcing.MARK in turn.text[:1000]:  # the refusal itself offers a repeat
            return
        if likeness.is_polling(tool) or call.startswith(_LOOKS):
            look = short_hash(call + tool + likeness.of_look(turn.text))
            self.looks.add(look, at, _QUICK_LOOK_SECONDS)
            self.polled_tool = tool
            self.replies = Streak()  # remarks between looks are judged with the looks
        else:
            self._note_step(self._step(turn, tool, call), at)
            self.last_tool = tool
        self.has_new_words = False

    def _step(self, result: Turn, tool: str, call: str) -> str:
        """Hash the call with its result. Equal hashes in a row make a tool loop."""
        if call and (result.act != "ok" or call.startswith(_SENDS)):
            # errors, and the receipts for one message, differ in ways that do not matter
            return short_hash(call + tool + result.act)
        # Without its call, a result's id may be the only sign that the call was another.
        is_known = bool(call) or self.has_new_words or likeness.may_send(tool)
        if is_known and not call.startswith(_TAKES_NEXT):
            gist = likeness.without_ids(result.text)
        else:
            gist = likeness.without_clocks(result.text)
        if not call and result.act == "ok":
            call = self.words_mark
        return short_hash(call + tool + gist)

    def _note_step(self, step: str, at: float) -> None:
        if step not in self.steps[-LONGEST_CYCLE:]:
            self.repeating_since = at
        if step not in self.recent_steps:  # the agent gets somewhere
            self.recent_steps = [*self.recent_steps, step][-LONGEST_CYCLE:]
            self.looks = Streak()
            self.replies = Streak()
        self.steps = [*self.steps, step][-_STEPS_KEPT:]

    def _note_notice(self, task_id: str, at: float) -> None:
        self.notices = _latest(self.notices, _BACKGROUND_WORK_KEPT)
        self.notices.setdefault(task_id[:100], at)
        self._forget_delegate(task_id)

    def _note_report(self, task_id: str, at: float) -> None:
        if self.state == "idle" and not self.was_interrupted:
            self._note_notice(task_id, at)
        else:
            self._forget_delegate(task_id)

    def _note_delivery(self, task_id: str) -> None:
        if not task_id:
            self.notices = {}
        self.notices.pop(task_id, None)
        self._forget_delegate(task_id)

    def _forget_delegate(self, task_id: str) -> None:
        self.delegates = [name for name in self.delegates if not name.endswith(task_id)]

    def _note_compaction(self, at: float, *, is_manual: bool) -> None:
        gained_little = self.replies_since_compaction < REPLIES_AFTER_A_GOOD_COMPACTION
        if is_manual:
            self.compactions = 0
        elif gained_little and at - self.compacted_at <= COMPACTIONS_CLOSE_SECONDS:
            self.compactions += 1
        else:
            self.compactions = 1
        self.compacted_at = at
        self.replies_since_compaction = 0
        self.context_tokens = None
        self.tokens_after_compaction = None
        self.overflowed = False

    def _note_reset(self, at: float) -> None:
        self.state = "idle"
        self.reset_at = at
        self.context_tokens = None
        self.compactions = 0
        self.compacted_at = 0
        self.replies = Streak()
        self.notices = {}
        self.delegates = []
        self._clear_calls()
        self._clear_failures()

    def _note_failure(self, sign: Sign, at: float) -> None:
        self.failing_since = self.failing_since or at
        self.failed_at = at
        self.error = fold(excerpt(sign.text, 160))
        if sign.kind == "retry":
            if not self.retries:
                self.retrying_since = at
            self.retries += 1
            self.state = "working"
            return

        self.overflowed = sign.kind == "overflow"
        if self.overflowed:
            self.overflows = min(self.overflows, self.errors) + 1
        else:
            self.overflows = 0
        self.errors += 1
        self.awaited_by = ""
        self.state = "error"

    def _clear_calls(self) -> None:
        self.commands = {}
        self.open_calls = {}
        self.steps = []
        self.looks = Streak()

    def _clear_failures(self) -> None:
        self.errors = 0
        self.retries = 0
        self.overflowed = False
        self.failing_since = 0


def _latest(by_id: dict[str, T], count: int) -> dict[str, T]:
    return dict(list(by_id.items())[-count:])


def short_hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
