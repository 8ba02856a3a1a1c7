"""The parts of fleet.yaml that say what is held, how it is released, and how much may be paid."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from governance.config.values import Count, Section, Words, one_of, without_grouping

Mode = Literal["draft", "explicit_confirm", "auto"]
Security = Literal["starttls", "tls", "none"]
Money = Annotated[Decimal, BeforeValidator(without_grouping), Field(ge=0, allow_inf_nan=False)]


def _http_url(url: str) -> str:
    if not url.startswith(("http://", "https://")) or len(url.split()) != 1:
        raise ValueError("should be a URL that starts with http:// or https://")
    return url


def _argument_list(value: object) -> object:
    if isinstance(value, str):
        raise ValueError("should be a list such as [program, argument]: no shell is used")
    return value


Url = Annotated[str, AfterValidator(_http_url)]
Command = Annotated[tuple[str, ...], BeforeValidator(_argument_list), Field(min_length=1)]


class Fields(Section):
    """Where things sit in a tool's input, as dotted paths."""

    recipient: Words = ()
    subject: Words = ()
    body: Words = ()
    attachments: Words = ()
    payee: Words = ()
    amount: Words = ()
    amount_minor: Words = ()  # in cents, or whatever the currency's smallest unit is
    currency: Words = ()
    purpose: Words = ()


class Gate(Section):
    """A class of calls. What is left out is inherited: by an agent from the fleet, by that from the defaults."""

    mode: Annotated[Mode, one_of(Mode)] | None = None
    approver: Annotated[Literal["operator"], one_of(Literal["operator"])] = "operator"
    tools: Words = ()
    commands: Words = ()
    arguments: dict[str, Words] = {}
    fields: Fields = Fields()
    currency: str | None = None  # of a tool whose input names none
    inherit: bool = True


class Smtp(Section):
    host: str
    port: int = Field(587, ge=1, le=65535)
    security: Annotated[Security, one_of(Security)] = "starttls"
    from_address: str
    username: str | None = None


class Sender(Section):
    smtp: Smtp | None = None
    webhook: Url | None = None
    command: Command | None = None
    timeout_seconds: float = Field(30, gt=0, le=300)

    @model_validator(mode="after")
    def _one_way(self) -> "Sender":
        if [self.smtp, self.webhook, self.command].count(None) != 2:
            raise ValueError("needs exactly one of smtp, webhook and command")
        return self


class Wake(Section):
    """How to reach an agent in place of its host's own way. With neither, it is not woken."""

    command: Command | None = None
    url: Url | None = None


class PaymentLimit(Section):
    per_payment: Money | None = None
    per_day: Money | None = None


class Limits(Section):
    payments: dict[Annotated[str, AfterValidator(str.upper)], PaymentLimit] = {}
    proposals_per_minute: Count = Field(60, ge=1)
    pending_per_agent: Count = Field(100, ge=1)
