"""One event in, one verdict out. Hosts run the tool when a hook fails, so every failure here ends in exit code 2."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import sys

from governance.hook import (
    classifying,
    codec,
    freeze,
    guard,
    matching,
    outside_content,
    scope,
    spawns,
)
from governance.hook.dialect import Dialect, load_dialect
from governance.hook.policy_cache import Broken, PolicyCache
from governance.hook.shell import simple_commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from governance.hook.checks.enforcing import Enforcer, Rule
    from governance.hook.context import Context
    from governance.hook.events import Call

    Answer = dict[str, Any] | None

# hosts are told to wait longer, since their own timeout lets the tool run
DEADLINE_SECONDS = 30
PROBE_SESSION = "countersign-probe"
BROKEN = "Countersign's hook is broken, so no tool may run. Ask the operator to run: countersign doctor"
_RETRY_ONCE = (
    "It has not run, and any approval still stands. Make the same call once more. "
    "If that fails too, do not try another way; carry on with other work and tell the operator."
)
_BLOCKING_EXIT_CODE = 2
_GATE_TOOLS = (
    "propose_draft",
    "propose_payment",
    "get_proposal",
    "redeem",
    "report_result",
)
_STORED_WORDS = ("draft", "broadcast", "campaign")
_NAME_THE_TARGET = "This message needs approval. Call again with `channel` and `target`, to say who it is for."
_DO_NOT_RETRY = "It has not run. Do not try another way; carry on with other work and tell the operator."


def main(runtime: str, home: str, agent: str, *, installed: bool = False) -> NoReturn:
    _set_deadline(installed)
    dialect = Dialect()  # words the refusal if the host's own dialect cannot be loaded
    call = None
    hook = None
    answer = None
    exit_code = 0
    try:
        dialect = load_dialect(runtime, home, agent)
        event = codec.loads(_input())
        if not isinstance(event, dict) or not isinstance(
            event.get(dialect.event_name_key), str
        ):
            raise Broken(f"the input is not a hook event of {runtime}")
        call = dialect.read_call(event)
        hook = _Hook(dialect, PolicyCache(home, agent), event, installed)
        if call:
            answer = hook.answer_call(call)
        else:
            answer = hook.answer_other_event()
    except Exception as error:
        reason = f"{BROKEN} ({str(error) or type(error).__name__})"
        print(reason, file=sys.stderr)
        if call is None or not call.is_over:
            answer = dialect.refusal(call, reason)
            exit_code = _BLOCKING_EXIT_CODE
    finally:
        _signal.alarm(0)
    if answer or dialect.answers_every_event:
        print(codec.dumps(answer or {}), flush=True)
    if hook and answer and not exit_code:
        hook.confirm_delivery()
    sys.exit(exit_code)


def _set_deadline(installed: bool) -> None:
    if installed:
        # The installed command line turns death by the alarm into a refusal, even from within C code.
        _signal.signal(_signal.SIGALRM, _signal.SIG_DFL)
    else:
        _signal.signal(_signal.SIGALRM, _give_up)
    _signal.alarm(DEADLINE_SECONDS)


def _give_up(*_: object) -> NoReturn:
    raise RuntimeError(f"no verdict within {DEADLINE_SECONDS} seconds")


def _input() -> bytes:
    """UTF-8 whatever the locale says."""
    if hasattr(sys.stdin, "buffer"):
        return bytes(sys.stdin.buffer.read())
    return sys.stdin.read().encode()


def _may_store_a_draft(call: Call) -> bool:
    """A later call may send it by its id alone, and its card then needs this call's text."""
    line = matching.shell_line(call.tool, call.input)
    if line is not None:
        if all(map(matching.is_local_command, simple_commands(line))):
            return False
        said = line
    elif "_" not in call.tool or matching.is_reading(
        matching.name_words(call.tool.rpartition("__")[2])
    ):
        return False
    else:
        slugs = [
            value
            for value in matching.plain_values(call.input)
            if " " not in str(value)
        ]
        said = f"{call.tool} {slugs}"
    return any(word in said.lower() for word in _STORED_WORDS)


def _is_reply_to_operator(call: Call, policy: dict[str, Any]) -> bool:
    """A frozen agent may still answer the operator in a chat."""
    if call.tool != matching.REPLY_TOOL or not isinstance(call.input, dict):
        return False
    return matching.address(str(call.input.get("to"))) in policy["operator"]


class _Hook:
    """Answers one event for one agent."""

    def __init__(
        self,
        dialect: Dialect,
        cache: PolicyCache,
        event: dict[str, Any],
        installed: bool,
    ) -> None:
        self._dialect = dialect
        self._cache = cache
        self._event = event
        self._installed = installed
        self._content: dict[str, Any] = {}
        self._context: Context | None = None

    def answer_call(self, call: Call) -> Answer:
        # Our own model calls start nothing. Any agent can make a folder of that name, so it opens no gate.
        is_helper = scope.is_helper_folder(call.cwd)
        if is_helper and (call.is_over or call.tool == "StructuredOutput"):
            return None
        if is_helper:
            self._content = self._cache.read()
        else:
            self._content = self._cache.current()
        if not self._governs(call.cwd, call.session):
            return None
        policy = self._content["policy"]
        policy = policy | {"operator": policy["operator"] + call.owners}
        if not call.is_over:
            return self._judge(call, policy, is_helper)
        spawns.note_result(self._dialect, self._cache, self._content, call)
        if call.went_to_background:
            return None
        gate = classifying.classify(
            policy, call.tool, call.input, self._folder_of(call)
        )
        enforcer = self._enforcer(call)
        if gate or (enforcer and enforcer.was_held()):
            self._report_result(call)
        elif not call.failed and _may_store_a_draft(call):
            self._cache.note_draft(call.tool, call.input, call.output)
        return None

    def answer_other_event(self) -> Answer:
        """Nothing is gated at these events, so a failure only means that no text is added."""
        from governance.hook.client import Unanswered
        from governance.hook.context import Context

        child_event = self._dialect.read_child_event(self._event)
        if child_event is None and not self._dialect.takes_context(self._event):
            return None
        cwd = str(self._event.get("cwd") or "")
        if scope.is_helper_folder(cwd):
            return None
        try:
            self._content = self._cache.current()
            if not self._governs(cwd):
                return None
            if child_event:
                spawns.note_event(self._cache, self._content, child_event)
                return None
            self._context = Context(self._cache, self._content)
            return self._dialect.add_context(self._event, self._context)
        except (Unanswered, Broken):
            return None

    def confirm_delivery(self) -> None:
        """Called once the host has been given the answer."""
        if self._context:
            self._context.confirm_delivery()

    def _session_folder(self, cwd: str) -> str:
        if self._installed:
            return self._dialect.session_folder(cwd)
        return cwd

    def _folder_of(self, call: Call) -> str:
        return call.cwd or str(self._content["workspace"])

    def _governs(self, cwd: str, session: str = "") -> bool:
        """A host may run one agent's installed hook in the sessions of other agents."""
        folder = self._session_folder(cwd)
        if not self._installed or not folder:
            return True
        if outer_agent := scope.outer_agent(self._content, folder):
            if session:  # this tells patrol whose transcript it is
                PolicyCache(self._cache.home, outer_agent).note_session(session, folder)
            return False
        owner = scope.owner_of(self._content, folder)
        if owner and owner != self._cache.agent:
            # in the middle of a rename, the cache still has the old name
            owner = PolicyCache(self._cache.home, owner).agent
        return self._dialect.governs(self._cache.agent, owner)

    def _judge(self, call: Call, policy: dict[str, Any], is_helper: bool) -> Answer:
        leaves_notes = not is_helper and call.session != PROBE_SESSION
        if leaves_notes and call.tool != matching.REPLY_TOOL:
            self._note_activity(call)
        is_frozen = freeze.is_frozen(self._cache.home, self._cache.agent)
        if is_frozen and not _is_reply_to_operator(call, policy):
            return self._dialect.refusal(call, freeze.REFUSAL)
        if call.tool.startswith(matching.OWN_TOOLS):
            self._note_caller(call)
            return self._dialect.consent(
                "None of Countersign's own tools decides anything."
            )
        objection = guard.objection(
            self._cache.home, self._content, call.tool, call.input, call.cwd
        )
        if leaves_notes and not objection:
            objection = spawns.objection(
                self._dialect, self._cache, self._content, call
            )
        if objection:
            return self._dialect.refusal(call, objection)
        gate = classifying.classify(
            policy, call.tool, call.input, self._folder_of(call)
        )
        enforcer = self._enforcer(call) if leaves_notes else None
        strict_rules: list[Rule] = []
        if enforcer:
            verdict = enforcer.judge(is_gated=gate is not None)
            if verdict.refusal:
                return self._dialect.refusal(call, verdict.refusal)
            strict_rules = verdict.strict
        if strict_rules:
            return self._ask_for_permit(call, strict_rules, enforcer)
        if not gate:
            if enforcer:
                enforcer.note_run()
            if leaves_notes:
                self._note_if_outward(call, policy)
            return None
        is_chat_draft = call.tool == "message" and call.chat and gate["mode"] == "draft"
        if is_chat_draft and not matching.recipients(gate, call.input):
            # It writes to the chat that it was called from, which may be another one by the time that it is approved.
            if call.chat in policy["operator"]:
                return None
            return self._dialect.refusal(call, _NAME_THE_TARGET)
        if is_helper:
            return self._dialect.refusal(
                call, "A call that needs approval cannot be made from this folder."
            )
        return self._ask_for_permit(call, [], enforcer)

    def _enforcer(self, call: Call) -> Enforcer | None:
        rules = self._cache.checks()
        if rules is None:
            return None
        from governance.hook.checks.enforcing import Enforcer

        owners = self._content.get("owners", {})
        roots = [folder for folder in owners if owners[folder] == self._cache.agent]
        roots.append(self._content["workspace"])
        return Enforcer(self._cache.folder, rules, call, self._folder_of(call), roots)

    def _note_activity(self, call: Call) -> None:
        folder = self._session_folder(call.cwd)
        self._cache.note_session(call.transcript, folder)
        # a sub-agent keeps its slot while it calls tools
        if call.subagent and self._content.get("topology"):
            self._cache.note_session(call.subagent, folder)
        if line := matching.shell_line(call.tool, call.input):
            if program := outside_content.outside_command(line):
                outside_content.note(self._cache.folder, call.transcript, program)
        elif outside_content.is_outside_tool(call.tool):
            outside_content.note(self._cache.folder, call.transcript, call.tool)
        if call.window:
            self._cache.note_window(call.transcript, call.window)

    def _note_caller(self, call: Call) -> None:
        name = call.tool.rpartition("__")[2]
        caller = call.session
        if name not in _GATE_TOOLS:
            caller += f"\n{call.subagent}"
        self._cache.note_caller(name, call.input, caller)

    def _note_if_outward(self, call: Call, policy: dict[str, Any]) -> None:
        """Remembers a call that no gate matches and that seems to reach people or money."""
        folder = self._folder_of(call)
        name = classifying.outward_name(call.tool, call.input, folder)
        if name and not classifying.matching_classes(
            policy, call.tool, call.input, folder
        ):
            self._cache.note_seen(name)

    def _ask_for_permit(
        self, call: Call, strict_rules: list[Rule], enforcer: Enforcer | None
    ) -> Answer:
        from governance.hook.attempts import ask_to_spend
        from governance.hook.client import AnswerLost, Unanswered

        body = {
            "tool": call.tool,
            "input": call.input,
            "call_id": call.id,
            "session": call.session or None,
            "cwd": self._folder_of(call),
        }
        if strict_rules:
            body["rules"] = [rule["id"] for rule in strict_rules]
        try:
            reply = ask_to_spend(self._cache, self._content, "/v1/calls", body)
        except AnswerLost as error:
            return self._refuse_unanswered(call, str(error), _RETRY_ONCE)
        except Unanswered as error:
            broken = "".join(
                f"\nIt breaks [{rule['id']}] {rule['rule']}" for rule in strict_rules
            )
            return self._refuse_unanswered(call, str(error), _DO_NOT_RETRY + broken)
        if reply.get("decision") == "allow":
            if enforcer:
                enforcer.note_run()
            if not reply.get("id"):
                return None
            return self._dialect.consent(f"Approved by the operator as {reply['id']}.")
        message = reply.get("message")
        if (
            reply.get("decision") == "hold"
            and isinstance(message, str)
            and message.strip()
        ):
            return self._dialect.refusal(call, message)
        return self._refuse_unanswered(call, "Countersign's answer made no sense")

    def _refuse_unanswered(
        self, call: Call, problem: str, advice: str = _DO_NOT_RETRY
    ) -> Answer:
        return self._dialect.refusal(
            call,
            f"This call needs the operator's approval, but {problem}. {advice}",
        )

    def _report_result(self, call: Call) -> None:
        from governance.hook.client import Unanswered, ask

        failed = self._dialect.has_failed(call, self._event)
        body = {
            "tool": call.tool,
            "input": call.input,
            "call_id": call.id,
            "failed": failed,
            "output": call.output,
        }
        try:
            ask(self._cache.home, self._content, "/v1/calls/result", body)
        except Unanswered as error:
            # the operator is then told that the outcome is unknown
            print(f"The result was not reported: {error}", file=sys.stderr)
