"""What an agent can do at the gate: propose, ask, use a permit, report. Nothing here decides."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from governance.config.fleet import Fleet
from governance.config.home import Home
from governance.config.settings import Settings
from governance.errors import BadRequest, Conflict, NotFound, TooMany
from governance.gates import (
    agent_messages,
    attachment_transfer,
    attachments,
    broken_rules,
    claims,
    comparing,
    headers,
    holds,
    lost_answers,
    outcomes,
    payloads,
    permits,
    rate_limit,
    reading,
    redo,
    release_pause,
    returning,
    senders,
    standing,
    stored_drafts,
    strict_calls,
    ungated_tools,
)
from governance.gates.attachments import Attachment
from governance.gates.claims import Cited, Claims
from governance.gates.payloads import DRAFT, KINDS, PAYMENT, Payload
from governance.gates.policy import compile_policy
from governance.hook import classifying, freeze, matching
from governance.hook.calls.actions import TOOL
from governance.hook.shell import TooDeep
from governance.ledger import freezes, outbox
from governance.ledger.database import Ledger, Tx
from governance.ledger.outbox import Message
from governance.ledger.schema import hold, request_key
from governance.review import proposals
from governance.review.proposals import Proposal

# A payment cannot be revived, so its refusal stands only long enough to stop a retry.
_REFUSAL_STANDS_SECONDS = {DRAFT: 24 * holds.HOUR, PAYMENT: holds.HOUR}
_MAY_HAVE_GONE_OUT = re.compile(
    r"(?i)timed? ?out|connection (?:reset|closed|aborted)|broken pipe|interrupted"
)


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    input: dict[str, Any]
    call_id: str = ""
    session: str | None = None
    cwd: str | None = None
    rules: tuple[str, ...] = ()  # the strict checks that the hook found it to trip


@dataclass(frozen=True, slots=True)
class Ruling:
    decision: str  # allow or hold
    id: str | None = None
    state: str | None = None
    message: str = ""


@dataclass(frozen=True, slots=True)
class GateService:
    ledger: Ledger
    fleet: Fleet
    settings: Settings
    home: Home
    card: Callable[[Tx, Proposal], Message]

    @property
    def claims(self) -> Claims:
        return Claims(self.ledger, self.fleet, self.home, self.card)

    def propose(
        self,
        agent: str,
        payload: Payload,
        session: str | None = None,
        key: str | None = None,
        cites: Sequence[str] = (),
    ) -> Proposal:
        cited = self.claims.find_cited(agent, session, payload, cites)
        with self.ledger.write() as tx:
            freezes.refuse_request(tx, agent)
            outcomes.pass_deadlines(tx)
            if key:
                earlier = _proposal_with_key(tx, agent, key, payload)
                if earlier:
                    return earlier
            found: Proposal | TooMany | None = self._existing(tx, agent, payload)
            if not found:
                payload = broken_rules.with_says_checks(tx, agent, payload)
                found = self._stage(tx, agent, payload, session, {}, cited)
            if key and isinstance(found, Proposal):
                tx.insert(
                    request_key,
                    agent=agent,
                    key=key,
                    identity=payload.identity,
                    proposal_id=found.id,
                )
        if isinstance(found, TooMany):
            raise found  # only now, so that the alert is committed
        return found

    def check_call(self, agent: str, call: Call, attempt: str | None = None) -> Ruling:
        payloads.check_depth(call.input)
        with self.ledger.read() as tx:
            if freezes.is_frozen(tx, agent):
                return Ruling("hold", message=freeze.REFUSAL)
            policy = compile_policy(tx, self.fleet, self.settings, agent)
        try:
            gate = classifying.classify(
                policy, call.tool, call.input, self._folder_of(agent, call)
            )
        except TooDeep as error:
            raise BadRequest(str(error)) from None
        note = lost_answers.note_path(self.home, agent, attempt)
        if gate:
            return self._check_gated(agent, gate, call, note)
        if not call.rules:
            return Ruling("allow")
        with self.ledger.write() as tx:
            ruling = _before_ruling(tx, agent, note) or self._check_ungated(
                tx, agent, call, note
            )
        return _unless_refused(ruling)

    def look_up(self, agent: str, proposal_id: str) -> Proposal:
        with self.ledger.read() as tx:
            found = _own(tx, agent, proposal_id)
            if found.kind not in KINDS:
                return found
            deadline = holds.get(tx, found.id).deadline
            if not deadline or deadline > tx.now:
                return found
        with self.ledger.write() as tx:
            outcomes.pass_deadlines(tx)
            return _own(tx, agent, proposal_id)

    def redeem(
        self, agent: str, proposal_id: str, attempt: str | None = None
    ) -> dict[str, Any]:
        note = lost_answers.note_path(self.home, agent, attempt)
        self.claims.recheck(
            hold.c.agent == agent,
            hold.c.proposal_id == proposal_id.upper(),
            hold.c.approved_at > 0,
        )
        with self.ledger.write() as tx:
            freezes.refuse_request(tx, agent)
            outcomes.pass_deadlines(tx)
            found = _own(tx, agent, proposal_id)
            payload = None
            if found.kind in KINDS:
                payload = payloads.of(found)
            if payload and not payload.sender and holds.use(tx, found, holds.REDEEMED):
                lost_answers.watch(tx, found.id, note)
                return payload.released
            if found.state == "approved" and release_pause.is_paused(tx):
                raise Conflict(f"{found.id} is approved, but {release_pause.WHY}.")
        if found.state != "approved":
            raise Conflict(
                f"{found.id} is {found.state}, so there is nothing to redeem."
            )
        if payload and payload.sender:
            raise Conflict(f"{found.id} is sent by Countersign itself.")
        raise Conflict(f"{found.id} is already used.")

    def report_redeemed(
        self, agent: str, proposal_id: str, failed: bool, output: str
    ) -> Proposal:
        with self.ledger.write() as tx:
            found = _own(tx, agent, proposal_id)
            if (
                found.kind not in KINDS
                or holds.get(tx, found.id).used_by != holds.REDEEMED
            ):
                raise Conflict(f"{found.id} has not been redeemed.")
            return _conclude(tx, found, failed, output)

    def report_call(
        self, agent: str, call: Call, failed: bool, output: str
    ) -> Proposal | None:
        with self.ledger.write() as tx:
            if failed:  # a host may report the hook's own refusal as the tool's error
                lost_answers.give_back(tx)
            own = (
                hold.c.agent == agent,
                hold.c.used_by == permits.used_by_call(call.call_id),
            )
            for used in holds.find(tx, *own):
                proposal = proposals.require(tx, used.proposal_id)
                if proposal.payload.get("tool") in (call.tool, None):
                    return _conclude(tx, proposal, failed, output)
            earlier = strict_calls.still_open(
                tx, agent, call.tool, call.input, call.cwd
            )
            if earlier and strict_calls.ran_unasked(
                tx, earlier, call.call_id, failed, output
            ):
                return _conclude(tx, earlier, failed, output)
        return None

    def _folder_of(self, agent: str, call: Call) -> str:
        return call.cwd or str(self.fleet.agents[agent].workspace)

    def _check_gated(
        self, agent: str, gate: dict[str, Any], call: Call, note: str | None
    ) -> Ruling:
        payload, files = self._payload_of(agent, gate, call)
        with self.ledger.read() as tx:
            permitted = permits.matching(tx, agent, payload)
            strict = broken_rules.strict_among(tx, agent, call.rules)
            payload = msgspec.structs.replace(payload, breaks=strict, strict=strict)
            wording = reading.wording(gate, payload, files.values())
            payload = broken_rules.with_says_checks(tx, agent, payload, wording)
        self.claims.recheck(hold.c.proposal_id.in_(permitted))
        cited = {}
        if not permitted:
            cited = self.claims.find_cited(agent, call.session, payload)
        with self.ledger.write() as tx:
            ruling = _before_ruling(tx, agent, note) or self._hold_or_release(
                tx, agent, call, note, payload, files, cited
            )
        return _unless_refused(ruling)

    def _hold_or_release(
        self,
        tx: Tx,
        agent: str,
        call: Call,
        note: str | None,
        payload: Payload,
        files: dict[Attachment, bytes],
        cited: Cited,
    ) -> Ruling | TooMany:
        if request := permits.spend_on_request(tx, agent, payload, call.call_id, note):
            return Ruling("allow", request.id, request.state)
        found: Proposal | TooMany | None = self._existing(tx, agent, payload)
        if not found and payload.guess:
            tool = ungated_tools.note_guess(tx, agent, payload.guess)
            # the hook asks for as long as earlier calls of it wait
            if tool["state"] == "ignored":
                return self._check_ungated(tx, agent, call, note)
            payload = msgspec.structs.replace(payload, guess_id=f"T{tool['id']}")
        if not found:
            found = self._stage(tx, agent, payload, call.session, files, cited)
        if isinstance(found, TooMany):
            return found
        return self._ruling(tx, found, payload, call, note)

    def _check_ungated(
        self, tx: Tx, agent: str, call: Call, note: str | None
    ) -> Ruling | TooMany:
        folder = self._folder_of(agent, call)
        strict = broken_rules.strict_among(tx, agent, call.rules)
        if not strict:
            # The hook has not yet heard that the rule was relaxed or undone.
            earlier = strict_calls.still_open(tx, agent, call.tool, call.input, folder)
            if earlier and strict_calls.let_run(tx, earlier, call.call_id, note):
                return Ruling("allow", earlier.id, earlier.state)
            return Ruling("allow")
        payload = strict_calls.held_call(call.tool, call.input, folder, strict)
        found = self._existing(tx, agent, payload) or self._stage(
            tx, agent, payload, call.session, {}, {}
        )
        if isinstance(found, TooMany):
            return found
        return self._ruling(tx, found, payload, call, note)

    def _payload_of(
        self, agent: str, gate: dict[str, Any], call: Call
    ) -> tuple[Payload, dict[Attachment, bytes]]:
        """Return the call as it would be held, and the contents of its attachments."""
        workspace = self.fleet.agents[agent].workspace
        cwd = str(call.input.get("workdir") or call.cwd or workspace)
        files = self._files(agent, gate, call, cwd)
        payload = reading.held_call(gate, call.tool, call.input, tuple(files))
        if payload.lacks_text:
            given = [finding.arguments for finding in gate["findings"]]
            payload = msgspec.structs.replace(
                payload, stored=stored_drafts.storing_call(self.home, agent, given)
            )
        sender = self.fleet.senders.get(gate["name"])
        if sender and senders.can_send(sender, payload):
            payload = msgspec.structs.replace(payload, sender=gate["name"])
        if payload.command and files:
            payload = msgspec.structs.replace(payload, cwd=cwd)
        return payload, files

    def _files(
        self, agent: str, gate: dict[str, Any], call: Call, cwd: str
    ) -> dict[Attachment, bytes]:
        names: Sequence[object]
        if line := matching.shell_line(call.tool, call.input):
            names = attachments.named_in_command(line, cwd)
        else:
            names = attachments.named_in_input(
                call.input, payloads.paths(gate, "attachments")
            )
        findings = gate["findings"]
        names = [
            *names,
            *(finding.action.file for finding in findings if finding.action.file),
        ]
        for finding in findings:
            if finding.action.route == TOOL and finding.action.via:
                names += attachments.named_in_input(
                    finding.arguments, payloads.paths(gate, "attachments")
                )
        workspace = self.fleet.agents[agent].workspace
        user = os.getuid()
        if workspace.exists():
            user = workspace.stat().st_uid
        return attachments.read(names, cwd, self.home, user)

    def _existing(self, tx: Tx, agent: str, payload: Payload) -> Proposal | None:
        """Return the proposal with this same payload, if it is open or just refused."""
        same = holds.find(
            tx, hold.c.agent == agent, hold.c.identity == payload.identity
        )
        if not same:
            return None
        newest_id = same[0].proposal_id
        found = proposals.latest_version(tx, newest_id)
        if found.state in ("pending", "unknown"):
            return found
        if (
            found.state == "approved"
            and holds.get(tx, found.id).used_by != holds.REDEEMED
        ):
            return found
        if returning.was_returned(tx, found):
            return None
        was_overruled = found.state in ("rejected", "undone") or found.id != newest_id
        is_recent = (
            tx.now - (found.decided_at or 0) < _REFUSAL_STANDS_SECONDS[found.kind]
        )
        if was_overruled and is_recent:
            return found
        return None

    def _stage(
        self,
        tx: Tx,
        agent: str,
        payload: Payload,
        session: str | None,
        files: dict[Attachment, bytes],
        cited: Cited,
    ) -> Proposal | TooMany:
        headers.refuse_encoded_words(payload)
        if refusal := rate_limit.refusal(tx, self.fleet, agent):
            return refusal
        attachments.keep(self.home, files)
        if not self.fleet.is_main:
            attachment_transfer.send(tx, files)
        payload = returning.linked(tx, agent, payload, session)
        goes_back = returning.is_due(payload)
        if not goes_back:
            payload = redo.linked(tx, agent, payload)
        staged = holds.stage(tx, agent, payload, session)
        claims.cite(tx, self.fleet, staged, cited)
        if goes_back:
            return returning.give_back(tx, staged, session)
        broken_rules.record_stop(tx, staged, payload.strict, session)
        if standing.approve_if_covered(tx, self.fleet, self.settings, staged):
            return proposals.require(tx, staged.id)
        if not rate_limit.is_flooding(tx, agent):
            outbox.add(tx, self.card(tx, staged), key=rate_limit.cards_key(agent))
            comparing.queue_if_useful(tx, self.fleet, staged)
        return staged

    def _ruling(
        self, tx: Tx, proposal: Proposal, payload: Payload, call: Call, note: str | None
    ) -> Ruling:
        held = holds.get(tx, proposal.id)
        is_own_to_run = (
            held.identity == payload.identity and not payloads.of(proposal).sender
        )
        if is_own_to_run and permits.spend(tx, proposal, call.call_id, note):
            return Ruling("allow", proposal.id, proposal.state)
        if proposal.state == "approved" and release_pause.is_paused(tx):
            return Ruling(
                "hold",
                proposal.id,
                proposal.state,
                agent_messages.releases_paused(proposal),
            )
        if (
            call.session
            and call.session != held.session
            and proposal.state == "pending"
        ):
            update = sa.update(hold).where(hold.c.proposal_id == proposal.id)
            tx.change(update.values(session=call.session))
        rules = [proposals.require(tx, rule_id) for rule_id in payload.breaks]
        message = agent_messages.why_held(proposal, held, rules)
        return Ruling("hold", proposal.id, proposal.state, message)


def _before_ruling(tx: Tx, agent: str, note: str | None) -> Ruling | None:
    """The first step under the write lock. It returns a ruling only for an agent that has just been frozen."""
    # Its retry may be done by now, and this would be held as a new draft.
    if lost_answers.has_given_up(note):
        raise Conflict("The hook has stopped waiting for this answer.")
    if freezes.is_frozen(tx, agent):
        return Ruling("hold", message=freeze.REFUSAL)
    outcomes.pass_deadlines(tx)
    return None


def _unless_refused(ruling: Ruling | TooMany) -> Ruling:
    """Call this after the transaction, so that the alert about a flood is committed."""
    if isinstance(ruling, TooMany):
        raise ruling
    return ruling


def _proposal_with_key(
    tx: Tx, agent: str, key: str, payload: Payload
) -> Proposal | None:
    own = (request_key.c.agent == agent, request_key.c.key == key)
    query = request_key.select().where(*own)
    known = tx.row(query)
    if not known:
        return None
    if known["identity"] != payload.identity:
        raise Conflict("This Idempotency-Key was used with another payload.")
    return proposals.require(tx, known["proposal_id"])


def _own(tx: Tx, agent: str, proposal_id: str) -> Proposal:
    found = proposals.get(tx, proposal_id.upper())
    # the same answer, so that another agent's ids stay hidden
    if found is None or found.agent != agent:
        raise NotFound("You have no proposal with that id.")
    return found


def _conclude(tx: Tx, proposal: Proposal, failed: bool, output: str) -> Proposal:
    if not failed:
        state = "done"
    elif _MAY_HAVE_GONE_OUT.search(output[:2000]):
        state = "unknown"
    else:
        state = "failed"
    outcomes.record(tx, proposal, state, output or "the tool reported an error")
    return proposals.require(tx, proposal.id)
