"""What an agent can ask at the gate: to propose, to use a permit, and to report what came of it."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Header

from governance.api.bodies import (
    CallBody,
    CallResultBody,
    DraftBody,
    PaymentBody,
    ResultBody,
    State,
)
from governance.gates import payloads, senders
from governance.gates.service import Call, Ruling
from governance.gates.services import get_gate_service
from governance.hook import attempts
from governance.review.proposals import Proposal
from governance.wiring import Countersign

Key = Annotated[str | None, Header(alias="Idempotency-Key", max_length=255)]
# Only the hook and the MCP server send this, since it goes with a note in the home.
Attempt = Annotated[
    str | None,
    Header(alias=attempts.HEADER, pattern="^[0-9a-f]{32}$", include_in_schema=False),
]


def add_gate_routes(
    routes: APIRouter, current: Callable[[], Countersign], caller: Any
) -> None:
    @routes.post("/drafts", response_model_exclude_none=True)
    def propose_draft(body: DraftBody, key: Key = None, agent: str = caller) -> State:
        """Hold a message until the operator sends it."""
        countersign = current()
        payload = payloads.draft_request(body.payload(), countersign.fleet.senders)
        if payload.sender:
            senders.check(countersign.fleet.senders[payload.sender], payload)
        gate = get_gate_service(countersign)
        return _state(gate.propose(agent, payload, body.session, key, body.cites))

    @routes.post("/payments", response_model_exclude_none=True)
    def propose_payment(
        body: PaymentBody, key: Key = None, agent: str = caller
    ) -> State:
        """Hold a payment until the operator confirms its amount."""
        payload = payloads.payment_request(
            {"amount": None, **body.payload()}, current().fleet.senders
        )
        gate = get_gate_service(current())
        return _state(gate.propose(agent, payload, body.session, key, body.cites))

    @routes.get("/proposals/{proposal_id}", response_model_exclude_none=True)
    def read_proposal(proposal_id: str, agent: str = caller) -> State:
        """The state of one of your own proposals."""
        return _state(get_gate_service(current()).look_up(agent, proposal_id))

    @routes.post(
        "/proposals/{proposal_id}/redeem",
        responses={409: {"description": "Not approved, or used"}},
    )
    def redeem(
        proposal_id: str, attempt: Attempt = None, agent: str = caller
    ) -> dict[str, Any]:
        """The approved payload, once."""
        return get_gate_service(current()).redeem(agent, proposal_id, attempt)

    @routes.post("/proposals/{proposal_id}/result", response_model_exclude_none=True)
    def report_result(proposal_id: str, body: ResultBody, agent: str = caller) -> State:
        """Say what came of a redeemed payload."""
        gate = get_gate_service(current())
        return _state(
            gate.report_redeemed(agent, proposal_id, body.failed, body.output)
        )

    @routes.post("/calls")
    def ask_about_call(
        body: CallBody, attempt: Attempt = None, agent: str = caller
    ) -> Ruling:
        """Whether a tool call may run now. One that a gate or a strict check stops is held, or uses its permit."""
        return get_gate_service(current()).check_call(agent, _call(body), attempt)

    @routes.post("/calls/result")
    def report_call_result(body: CallResultBody, agent: str = caller) -> State:
        """Say what came of a call that used a permit."""
        gate = get_gate_service(current())
        return _state(gate.report_call(agent, _call(body), body.failed, body.output))


def _call(body: CallBody) -> Call:
    return Call(
        body.tool,
        body.input,
        body.call_id or "",
        body.session,
        body.cwd,
        tuple(body.rules),
    )


def _state(proposal: Proposal | None) -> State:
    if proposal is None:
        return State(id=None, state=None)
    return State(
        id=proposal.id,
        state=proposal.state,
        reason=proposal.note or None,
        note=proposal.note or None,
        superseded_by=proposal.superseded_by,
    )
