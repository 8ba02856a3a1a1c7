"""The one way to a model: redact, reserve, call, settle, validate, and alert once when it keeps failing."""

import json
import re
import time
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from governance import registration
from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.config.settings import Settings
from governance.errors import CountersignError, Retryable
from governance.ledger import audit, incidents, key_values
from governance.ledger.database import Ledger, Tx
from governance.ledger.incidents import FLEET
from governance.ledger.jobs import Job
from governance.models import budget, fitting, pause
from governance.models.budget import Amount, CapReached
from governance.models.prices import cost_usd, price_of
from governance.models.protocol import (
    CUT_OFF,
    PROMPT_CUT,
    WRONG_FORMAT,
    Misconfigured,
    Provider,
    Reply,
    Request,
    Stopped,
    TooLong,
    Unavailable,
    UnusableReply,
    Usage,
    UsageLimit,
)
from governance.text.own_output import JOB_MARK
from governance.text.redaction import redact, redact_values

T = TypeVar("T", bound=BaseModel)
PROVIDERS: registration.Registry[type[Provider]] = registration.PROVIDERS
_FRAMING_TOKENS = 1500  # the schema, and what a provider adds around a prompt
_LIMIT_PAUSE_SECONDS = 5 * 3600  # a subscription's window
_FAILURE_REMEMBERED_SECONDS = 20 * 3600
_LARGER_WINDOW = (
    "Give the model a larger context window (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
)


@dataclass(frozen=True, slots=True)
class Said:
    text: str
    cost: Amount
    seconds: float


class Gateway:
    def __init__(
        self,
        ledger: Ledger,
        fleet: Fleet,
        settings: Settings,
        home: Home,
        provider: Provider | None = None,
    ) -> None:
        self._ledger = ledger
        self._fleet = fleet
        if provider is None and fleet.models.provider != registration.NO_PROVIDER:
            provider = PROVIDERS[fleet.models.provider](settings, home)
        self.provider = provider

    def worst_case(self, model: str, input_bytes: int, max_tokens: int) -> Amount:
        # No tokeniser makes more than one token of a byte.
        return self.amount(model, Usage(input_bytes + _FRAMING_TOKENS, max_tokens))

    def amount(self, model: str, usage: Usage) -> Amount:
        price = price_of(
            model,
            self._fleet.models,
            is_free=self.provider is None or self.provider.is_free,
        )
        return Amount(cost_usd(usage, price), usage.tokens)

    def ask(
        self,
        job: Job,
        model: str,
        system: str,
        prompt: str,
        shape: type[T],
        max_tokens: int,
    ) -> tuple[T, Amount]:
        """One call. Raises Stopped when none may be made, and Retryable when another may succeed."""
        request = Request(
            model,
            system,
            _marked(prompt),
            strict_schema(shape),
            max_tokens,
            self._fleet.models.timeout_seconds,
        )
        try:
            reply, cost = self._call(job, request)
            answer = _validate(reply, shape)
        except CountersignError as error:
            with self._ledger.write() as tx:
                self._note_failure(tx, job, error)
            raise
        with self._ledger.write() as tx:
            self._note_success(tx, job)
        return answer, cost

    def say(
        self,
        job: Job,
        model: str,
        system: str,
        prompt: str,
        max_tokens: int,
        added_tokens: int = 0,
    ) -> Said:
        """One call for plain text, from a model under test: its failures are the caller's to report."""
        request = Request(
            model,
            redact(system),
            _marked(prompt),
            None,
            max_tokens,
            self._fleet.models.timeout_seconds,
        )
        started = time.monotonic()
        reply, cost = self._call(job, request, added_tokens)
        if reply.defect and not _is_a_long_answer(request, reply):
            raise UnusableReply(str(reply.defect))
        return Said(redact(reply.text), cost, time.monotonic() - started)

    def _call(
        self, job: Job, request: Request, added_tokens: int = 0
    ) -> tuple[Reply, Amount]:
        assert self.provider is not None
        size = len((request.system + request.prompt).encode()) + added_tokens
        with self._ledger.write() as tx:
            if reason := pause.why_paused(tx):
                raise Stopped(f"model work is paused ({reason})")
            if missing := self.provider.missing():
                raise Misconfigured(missing)
            room = self._affordable_room(tx, job, request, size)
            request = replace(request, max_tokens=request.max_tokens + room)
            cost = self.worst_case(request.model, size, request.max_tokens)
            call_id = budget.reserve(tx, self._fleet, job, request.model, cost)
        try:
            reply = self.provider.complete(request)
            if reply.usage:
                cost = self.amount(request.model, reply.usage)
        except CountersignError as error:
            if not (isinstance(error, Unavailable) and error.maybe_billed):
                cost = Amount(0, 0)
            if room and isinstance(error, TooLong | Misconfigured):
                # Many servers refuse a cap above the model's own.
                with self._ledger.write() as tx:
                    fitting.narrow_room(tx, request.model)
                raise UnusableReply(str(error)) from None
            raise
        finally:
            with self._ledger.write() as tx:
                budget.settle(tx, call_id, cost)

        if reply.defect == PROMPT_CUT:
            raise TooLong(f"{PROMPT_CUT}. {_LARGER_WINDOW}")
        if reply.defect == CUT_OFF and not _is_a_long_answer(request, reply):
            with self._ledger.write() as tx:
                fitting.widen_room(tx, request.model, room)
        return reply, cost

    def _affordable_room(self, tx: Tx, job: Job, request: Request, size: int) -> int:
        """Tokens to add to the cap for a model that was cut off before, as far as today's budget goes."""
        room = fitting.room(tx, request.model)
        if not room:
            return 0
        left = budget.left_for(tx, self._fleet, job.name)
        while room and not left.covers(
            self.worst_case(request.model, size, request.max_tokens + room)
        ):
            room //= 2
        return room

    def _note_failure(self, tx: Tx, job: Job, error: CountersignError) -> None:
        if isinstance(error, UsageLimit):
            until = tx.now + (error.after_seconds or _LIMIT_PAUSE_SECONDS)
            pause.pause(tx, audit.SYSTEM, "the provider's usage limit", until)
            detail = (
                f"Model work is paused by a usage limit: {str(error).rstrip('.')}. Nothing is lost. "
                "It is tried again at a later nightly run, or now if you say resume."
            )
            incidents.report(tx, FLEET, "usage_limit", detail, urgent=True)
        elif isinstance(error, CapReached):
            detail = f"Some learning waits: {error}. Raise the daily budget in fleet.yaml to catch up sooner."
            incidents.report(tx, FLEET, "cap_reached", detail, urgent=False)
        elif isinstance(error, Misconfigured) or (
            isinstance(error, Retryable) and job.is_last_attempt
        ):
            failures = key_values.get(tx, "model_failures", {})
            key_values.put(tx, "model_failures", failures | {_task(job): tx.now})
            detail = f"The {job.name} got no usable answer: {str(error).rstrip('.')}. Its work stays queued."
            incidents.report(tx, FLEET, "model_failing", detail, urgent=True)

    def _note_success(self, tx: Tx, job: Job) -> None:
        incidents.resolve(tx, FLEET, "usage_limit")
        if job.name == "reflector":
            incidents.resolve(tx, FLEET, "cap_reached")
        if failures := key_values.get(tx, "model_failures"):
            # One agent's success is no all-clear while another's calls still fail.
            recent = tx.now - _FAILURE_REMEMBERED_SECONDS
            failures = {
                task: at
                for task, at in failures.items()
                if task != _task(job) and at > recent
            }
            key_values.put(tx, "model_failures", failures)
        if not failures:
            incidents.resolve(tx, FLEET, "model_failing", "The model answers again.")


def strict_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """The subset of JSON Schema that every provider enforces: all keys required, no others allowed."""
    schema = shape.model_json_schema()
    for definition in (schema, *schema.get("$defs", {}).values()):
        definition.update(
            required=list(definition["properties"]), additionalProperties=False
        )
        # titles repeat the names, and are paid for in every call
        definition.pop("title", None)
        for described in definition["properties"].values():
            described.pop("default", None)
            described.pop("title", None)
    return schema


def _is_a_long_answer(request: Request, reply: Reply) -> bool:
    """Plain text that was cut off is still an answer, unless reasoning left no room for any."""
    is_plain = request.schema is None
    return is_plain and reply.defect == CUT_OFF and bool(reply.text.strip())


def _marked(prompt: str) -> str:
    return f"{JOB_MARK}\n{redact(prompt)}\n{JOB_MARK.replace('<', '</')}"


def _validate(reply: Reply, shape: type[T]) -> T:
    if reply.defect:
        raise UnusableReply(reply.defect)
    # small local models fence their JSON
    text = re.sub(r"^```(?:json)?|```$", "", reply.text.strip())
    try:
        return shape.model_validate(redact_values(json.loads(text)))
    except (ValueError, ValidationError, RecursionError):
        raise UnusableReply(WRONG_FORMAT) from None


def _task(job: Job) -> str:
    return f"{job.name}:{job.agent}:{job.args.get('candidate', '')}"
