"""The bodies of requests and replies."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _one_line(text: str) -> str:
    if text.splitlines() not in ([], [text]) or "\0" in text:
        raise ValueError("should be one line")
    if text.encode(errors="replace").decode() != text:
        raise ValueError("holds half of a surrogate pair")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("should not be empty")
    return text


Line = Annotated[str, AfterValidator(_one_line)]
Required = Annotated[Line, AfterValidator(_not_blank)]


class Body(BaseModel):
    # A key that we do not know, such as `cc`, would otherwise be dropped without a word.
    model_config = ConfigDict(extra="forbid")

    session: Line | None = Field(
        None, max_length=300, description="The session to wake on approval."
    )

    def payload(self) -> dict[str, Any]:
        return self.model_dump(exclude={"session", "cites"}, exclude_none=True)


class ProposalBody(Body):
    cites: list[Line] = Field(
        [], max_length=50, description="The ids of the memories that it rests on."
    )


class DraftBody(ProposalBody):
    channel: Required = Field(max_length=60)
    to: Required = Field(max_length=1000)
    subject: Line | None = Field(None, max_length=1000)
    body: Annotated[str, AfterValidator(_not_blank)]


class PaymentBody(ProposalBody):
    payee: Required = Field(max_length=300)
    amount: Any = Field(
        description="An exact decimal.",
        json_schema_extra={"type": "string", "examples": ["49.00"]},
    )
    currency: Required = Field(description="An ISO 4217 code.")
    purpose: Annotated[str, AfterValidator(_not_blank)] = Field(max_length=500)


class ResultBody(Body):
    failed: bool = False
    output: str = ""


class CallBody(Body):
    tool: Required = Field(max_length=300)
    input: dict[str, Any] = {}
    call_id: Line | None = Field(None, max_length=500)
    cwd: Line | None = None
    rules: list[Line] = Field(
        [],
        max_length=1000,
        description="The ids of the rules whose strict checks the call trips.",
    )


class CallResultBody(CallBody, ResultBody):
    pass


class State(BaseModel):
    id: str | None
    state: str | None
    reason: str | None = Field(
        None,
        description="The operator's reason for a rejection, or the rule that a returned draft breaks.",
    )
    note: str | None = Field(
        None,
        description="The same text. For a draft that was sent back, it says what to change.",
    )
    superseded_by: str | None = Field(
        None, description="The operator's edit of this draft."
    )
