"""What is held: the call or request exactly as it was made, and what could be read from it for the card."""

import hashlib
import json
import re
from collections.abc import Mapping
from copy import deepcopy
from decimal import Decimal
from typing import Any

import msgspec

from governance.errors import BadRequest, CountersignError, TooLarge
from governance.gates import defaults, money
from governance.gates.attachments import Attachment
from governance.hook import matching
from governance.hook.checks import changes
from governance.review.proposals import Proposal
from governance.text.normalise import fold

DRAFT = "draft"
PAYMENT = "payment"
KINDS = (DRAFT, PAYMENT)
# in place of a gate's name, for a call that no gate matches
STRICT_CHECK = "(strict check)"
MAX_CHARS = 100_000
_MAX_DEPTH = 20
# a model words these anew each time, and they send nothing
_SHELL_SETTINGS = ("description", "timeout")
_BODY_KEY = re.compile(
    r"(?i)(?:html|text|plain|markdown)_?(?:body|content)?|(?:body|content)(?:_?(?:html|text))?|blocks"
)
_ACCOUNT_KEY = re.compile(
    r"(?i)iban|account|routing|swift|bic|wallet|address|destination|email|sort_?code"
)
_CARD_FIELDS = ("kind", "party", "subject", "body", "amount", "currency")


class Payload(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str
    gate: str
    input: dict[str, Any]
    tool: str | None = None  # None for a request over HTTP
    attachments: tuple[Attachment, ...] = ()
    # the entry of `senders` that releases it; None for a permit
    sender: str | None = None
    party: str = ""  # recipients, or payee
    subject: str = ""
    body_path: str | None = None
    amount: str | None = None
    currency: str | None = None
    purpose: str = ""
    code: str | None = None  # typed in place of an amount that cannot be read
    edit_of: str | None = None
    # the draft that the operator sent back, if this one answers it
    redo_of: str | None = None
    cwd: str | None = None  # where a command that reads files has to run
    text: str = ""  # a draft's, where it is not at one path that an edit could replace
    lacks_text: bool = False
    # the input of the call that stored what this one sends by its id
    stored: dict[str, Any] | None = None
    # as the call has it, where `amount` is unknown or rests on an assumption
    raw_amount: str = ""
    guess: str = ""  # the tool's name, if only a guess holds it
    guess_id: str = ""  # such as T3
    breaks: tuple[str, ...] = ()  # the rules whose checks it trips
    strict: tuple[str, ...] = ()  # those of them that are strict
    came_again: bool = False  # it was returned to its agent for breaking a rule

    @property
    def is_strict_call(self) -> bool:
        """Only a strict check holds it. It is kept as a draft, but it is no message."""
        return self.gate == STRICT_CHECK

    @property
    def noun(self) -> str:
        if self.is_strict_call:
            return "call"
        return self.kind

    @property
    def changed_files(self) -> list[str]:
        """The paths that an editing tool names."""
        return [
            change.path for change in changes.in_tool(self.tool or "", self.input, "")
        ]

    @property
    def gist(self) -> str:
        """A call as a list names it: its command, or its tool and its files."""
        return self.command or " ".join([self.tool or self.kind, *self.changed_files])

    @property
    def content(self) -> str:
        """Its text or its command. For any other strict call, its input."""
        text = self.body or self.text.strip() or self.command or ""
        if self.is_strict_call and not text:
            return "\n".join(str(value) for value in self.input.values())
        return text

    @property
    def body(self) -> str:
        if not self.body_path:
            return ""
        return str(matching.values_at(self.input, self.body_path)[0])

    @property
    def amount_at_most(self) -> Decimal | None:
        """For limits. A figure in an unknown unit counts as whole units, which is the most that it can be."""
        number = money.plain(self.amount or self.raw_amount)
        if number is None or not number.is_finite() or number < 0:
            return None
        return number

    @property
    def command(self) -> str | None:
        if not self.tool:
            return None
        return matching.shell_line(self.tool, self.input)

    @property
    def released(self) -> dict[str, Any]:
        """What an agent or a sender is handed."""
        if not self.tool:
            return self.input
        return {"tool": self.tool, "input": self.input}

    @property
    def identity(self) -> str:
        """Equal for the same call with the same files. A strict call must also run in the same folder."""
        essential = self.input
        if self.command is not None:
            essential = {
                key: value
                for key, value in essential.items()
                if key not in _SHELL_SETTINGS
            }
        files = [attachment.sha256 for attachment in self.attachments]
        parts = [self.tool, essential, files]
        if self.is_strict_call:
            parts.append(self.cwd)
        canonical = json.dumps(parts, sort_keys=True)
        return hashlib.sha256(canonical.encode()).hexdigest()

    @property
    def account(self) -> str:
        """Who gets it, for telling a known payee from a new one: the same name with another IBAN is new."""
        if self.kind == DRAFT:
            addresses = [matching.address(fold(name)) for name in self.party.split(",")]
            return ",".join(sorted(addresses))
        details: list[object] = [self.party]
        for key in sorted(self.input):
            if _ACCOUNT_KEY.search(key):
                details += matching.values_at(self.input, key)
        parts = dict.fromkeys(fold(str(detail)).lower() for detail in details)
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()

    def is_carried_out_by(self, call: "Payload") -> bool:
        """Whether a tool call does what this request says, and holds no value that the request does not."""
        if self.tool is not None or call.attachments or call.command:
            return False
        if any(getattr(self, name) != getattr(call, name) for name in _CARD_FIELDS):
            return False

        allowed = {str(value).lower() for value in self.input.values()}
        if call.amount:  # the call may write the same amount in another way
            for value in call.input.values():
                if money.plain(value) == money.plain(self.amount):
                    allowed.add(str(value).lower())
        for key in call.input:
            for value in matching.values_at(call.input, key):
                if str(value).lower() not in allowed:
                    return False
        return True

    def with_body(self, body: str, edit_of: str) -> "Payload":
        if self.body_path is None:
            raise CountersignError(
                f"I cannot tell where the text of {edit_of} is. Reject it and say what to change."
            )
        changed = deepcopy(self.input)
        *parents, body_key = self.body_path.split(".")
        holder = changed
        for key in parents:
            holder = holder[key]
        for key, text in holder.items():
            has_text = isinstance(text, str) and text
            if key != body_key and has_text and _BODY_KEY.fullmatch(key):
                raise CountersignError(
                    f"{edit_of} has its text in {key} too, which would stay. Reject it and say why."
                )
        holder[body_key] = body
        return msgspec.structs.replace(
            self, input=changed, edit_of=edit_of, redo_of=None
        )


def of(proposal: Proposal) -> Payload:
    return msgspec.convert(proposal.payload, Payload)


def draft_request(fields: dict[str, Any], senders: Mapping[str, object]) -> Payload:
    check_size(fields)
    matching_senders = (
        name for name in senders if name.lower() == fields["channel"].lower()
    )
    return Payload(
        DRAFT,
        defaults.OUTBOUND,
        fields,
        sender=next(matching_senders, None),
        party=fields["to"],
        subject=fields.get("subject", ""),
        body_path="body",
    )


def payment_request(fields: dict[str, Any], senders: Mapping[str, object]) -> Payload:
    currency = fields["currency"].strip().upper()
    amount = money.exact(fields["amount"], currency)
    fields = {**fields, "amount": amount, "currency": currency}
    check_size(fields)
    sender = "payments" if "payments" in senders else None
    return Payload(
        PAYMENT,
        defaults.MONEY,
        fields,
        sender=sender,
        party=fields["payee"],
        amount=amount,
        currency=currency,
        purpose=fields["purpose"],
    )


def paths(gate: dict[str, Any], field: str) -> tuple[str, ...]:
    return (*gate["fields"].get(field, ()), *defaults.FIELDS[field])


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(_MAX_DEPTH + 1):
        level = [child for parent in level for child in _children(parent)]
        if not level:
            return
    raise BadRequest(
        f"The input is nested deeper than the limit of {_MAX_DEPTH} levels."
    )


def check_size(value: Any) -> None:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        text.encode()
    except ValueError:
        raise BadRequest("The input holds NaN, or half of a surrogate pair.") from None
    if len(text) > MAX_CHARS:
        raise TooLarge(f"The payload is over the limit of {MAX_CHARS:,} characters.")


def plain_at(value: Any, path: str) -> Any:
    """Follow a dotted path through dicts only, never through lists."""
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list):
        return value
    return []
