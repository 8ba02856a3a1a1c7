"""What is held: the call or request exactly as it was made, and what could be read from it for the card."""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from copy import deepcopy
from itertools import chain
from typing import Any

import msgspec

from governance.errors import BadRequest, CountersignError, TooLarge
from governance.gates import defaults, money
from governance.gates.attachments import Attachment
from governance.hook import matching
from governance.review.proposals import Proposal
from governance.text.normalise import fold

DRAFT, PAYMENT = "draft", "payment"
KINDS = (DRAFT, PAYMENT)
MAX_CHARS = 100_000
_MAX_DEPTH = 20
_SHELL_SETTINGS = ("description", "timeout")  # a model words these anew each time, and they send nothing
_BODY_KEY = re.compile(
    r"(?i)(?:html|text|plain|markdown)_?(?:body|content)?|(?:body|content)(?:_?(?:html|text))?|blocks"
)
_ACCOUNT_KEY = re.compile(r"(?i)iban|account|routing|swift|bic|wallet|address|destination|email|sort_?code")
_PRICE_KEYS = ("price", "quantity", "unit_price", "symbol")  # beside these, an `amount` counts things
_COUNTS_IN_CENTS = ("stripe", "payment_intent")


class Payload(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str
    gate: str
    input: dict[str, Any]
    tool: str | None = None  # None for a request over HTTP
    attachments: tuple[Attachment, ...] = ()
    sender: str | None = None  # the entry of `senders` that releases it; None for a permit
    party: str = ""  # recipients, or payee
    subject: str = ""
    body_path: str | None = None
    amount: str | None = None
    currency: str | None = None
    purpose: str = ""
    code: str | None = None  # typed in place of an amount that cannot be read
    edit_of: str | None = None
    cwd: str | None = None  # where a command that reads files has to run

    @property
    def body(self) -> str:
        return str(matching.values_at(self.input, self.body_path)[0]) if self.body_path else ""

    @property
    def command(self) -> str | None:
        return matching.shell_line(self.tool, self.input) if self.tool else None

    @property
    def released(self) -> dict[str, Any]:
        """What an agent or a sender is handed."""
        return {"tool": self.tool, "input": self.input} if self.tool else self.input

    @property
    def identity(self) -> str:
        """Equal for the same call with the same files."""
        essential = {k: v for k, v in self.input.items() if self.command is None or k not in _SHELL_SETTINGS}
        files = [each.sha256 for each in self.attachments]
        return hashlib.sha256(json.dumps([self.tool, essential, files], sort_keys=True).encode()).hexdigest()

    @property
    def account(self) -> str:
        """Who gets it, for telling a known payee from a new one: the same name with another IBAN is new."""
        if self.kind == DRAFT:
            return ",".join(sorted(matching.address(fold(each)) for each in self.party.split(",")))
        numbers = (matching.values_at(self.input, key) for key in sorted(self.input) if _ACCOUNT_KEY.search(key))
        parts = dict.fromkeys(fold(str(each)).lower() for each in (self.party, *chain.from_iterable(numbers)))
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()

    def is_carried_out_by(self, call: "Payload") -> bool:
        """Whether a tool call does what this request says, and holds no value that the request does not."""
        said = {str(each).lower() for each in self.input.values()}
        if call.amount:
            said |= {str(each).lower() for each in call.input.values() if money.plain(each) == money.plain(self.amount)}
        values = (str(each).lower() for key in call.input for each in matching.values_at(call.input, key))
        facts = ("kind", "party", "subject", "body", "amount", "currency")
        is_same = all(getattr(self, name) == getattr(call, name) for name in facts)
        return self.tool is None and is_same and not call.attachments and not call.command and said.issuperset(values)

    def with_body(self, body: str, edit_of: str) -> "Payload":
        if self.body_path is None:
            raise CountersignError(f"I cannot tell where the text of {edit_of} is. Reject it and say what to change.")
        changed = holder = deepcopy(self.input)
        *parents, last = self.body_path.split(".")
        for key in parents:
            holder = holder[key]
        twins = (
            key for key, text in holder.items() if key != last and isinstance(text, str) and _BODY_KEY.fullmatch(key)
        )
        if twin := next((key for key in twins if holder[key]), None):
            raise CountersignError(f"{edit_of} has its text in {twin} too, which would stay. Reject it and say why.")
        holder[last] = body
        return msgspec.structs.replace(self, input=changed, edit_of=edit_of)


def of(proposal: Proposal) -> Payload:
    return msgspec.convert(proposal.payload, Payload)


def draft_request(fields: dict[str, Any], senders: Mapping[str, object]) -> Payload:
    check_size(fields)
    return Payload(
        DRAFT,
        defaults.OUTBOUND,
        fields,
        sender=next((name for name in senders if name.lower() == fields["channel"].lower()), None),
        party=fields["to"],
        subject=fields.get("subject", ""),
        body_path="body",
    )


def payment_request(fields: dict[str, Any], senders: Mapping[str, object]) -> Payload:
    currency = fields["currency"].strip().upper()
    amount = money.exact(fields["amount"], currency)
    check_size(fields := {**fields, "amount": amount, "currency": currency})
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


def held_call(
    gate: dict[str, Any], tool: str, arguments: dict[str, Any], files: tuple[Attachment, ...] = ()
) -> Payload:
    check_size(arguments)
    base = Payload(DRAFT, gate["name"], arguments, tool, files)
    if gate["mode"] == "draft":
        body_path = next((path for path in paths(gate, "body") if isinstance(_plain_at(arguments, path), str)), None)
        party, subject = ", ".join(matching.recipients(gate, arguments)), _first(gate, arguments, "subject")
        party = party or str(arguments.get("channel") or "")
        return msgspec.structs.replace(base, party=party, subject=str(subject or ""), body_path=body_path)
    amount, currency = _amount(gate, tool, arguments)
    return msgspec.structs.replace(
        base,
        kind=PAYMENT,
        party=str(_first(gate, arguments, "payee") or ""),
        purpose="" if base.command else str(_first(gate, arguments, "purpose") or ""),
        amount=amount,
        currency=currency,
        code=None if amount else "K" + "".join(secrets.choice("ABCDEFGHJKMNPQRSTVWXYZ23456789") for _ in range(5)),
    )


def paths(gate: dict[str, Any], field: str) -> tuple[str, ...]:
    return (*gate["fields"].get(field, ()), *defaults.FIELDS[field])


def check_depth(value: Any) -> None:
    level, depth = [value], 0
    while level := [x for each in level if isinstance(each, dict | list) for x in _children(each)]:
        if (depth := depth + 1) > _MAX_DEPTH:
            raise BadRequest(f"The input is nested deeper than the limit of {_MAX_DEPTH} levels.")


def check_size(value: Any) -> None:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        text.encode()
    except ValueError:
        raise BadRequest("The input holds NaN, or half of a surrogate pair.") from None
    if len(text) > MAX_CHARS:
        raise TooLarge(f"The payload is over the limit of {MAX_CHARS:,} characters.")


def _amount(gate: dict[str, Any], tool: str, arguments: dict[str, Any]) -> tuple[str | None, str | None]:
    currency = str(_first(gate, arguments, "currency") or gate.get("currency") or "").upper() or None
    named = gate["fields"]
    for field in ("amount_minor", "amount") if "amount" not in named else ("amount", "amount_minor"):
        if (written := _first(gate, arguments, field)) is None:
            continue
        number = money.plain(written)
        is_a_guess = field not in named and any(key in arguments for key in _PRICE_KEYS)
        if number is None or is_a_guess or (currency and not money.is_currency(currency)):
            break
        is_cents = (
            field not in named and "." not in str(written) and any(name in tool.lower() for name in _COUNTS_IN_CENTS)
        )
        return money.exact(f"{number:f}", currency, in_minor_units=field == "amount_minor" or is_cents), currency
    return None, None


def _first(gate: dict[str, Any], arguments: dict[str, Any], field: str) -> Any:
    """The first of the field's paths that holds exactly one value. Of several amounts, none is the amount."""
    found = (matching.values_at(arguments, path) for path in paths(gate, field))
    return next((values[0] for values in found if len(values) == 1), None)


def _plain_at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _children(container: dict[str, Any] | list[Any]) -> list[Any]:
    return list(container.values()) if isinstance(container, dict) else container
