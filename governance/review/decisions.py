"""The operator's decisions on proposals of every kind.

Two promises are enforced here, and nowhere else: only a paired operator decides, and they approve only what they
were shown.
"""

from governance.config.settings import Settings
from governance.errors import CountersignError
from governance.review import listings, operators, proposals
from governance.review.kinds import ProposalKind, Shown
from governance.review.proposals import Proposal
from governance.review.requests import Request


def require_operator(request: Request, settings: Settings) -> None:
    """Whoever is at the terminal is an operator: the hook's guard keeps agents from it."""
    operator = request.operator
    if not operator.at_terminal and operator.chat_id not in operators.ids(
        request.tx, settings
    ):
        raise CountersignError("You are not an operator of this bot.")


def full_disk_notice(ids: list[str]) -> str:
    return (
        f"Your decision on {', '.join(ids)} is saved, but the disk is full. "
        "Make room, and the files change within five minutes."
    )


def decide(kind: ProposalKind, request: Request, proposal: Proposal) -> None:
    """Apply the request's verb to one proposal."""
    verb = request.intent.verb
    if verb in kind.approve_verbs:
        approve(kind, request, proposal)
    elif verb in kind.reject_verbs:
        _reject(kind, request, proposal)
    elif verb in ("show", "why"):
        kind.explain(request, proposal)
    elif verb == "undo":
        kind.undo(request, proposal)
    elif verb == "revive":
        kind.revive(request, proposal)
    elif verb == "edit":
        kind.edit(request, proposal)
    else:
        kind.other_verb(request, proposal)


def approve(kind: ProposalKind, request: Request, proposal: Proposal) -> None:
    if proposal.state != "pending":
        kind.approve_again(request, proposal)
        return
    kind.check_operator(request, proposal)
    if not require_seen(kind, request, proposal):
        return
    kind.check_approval(request, proposal)
    _record_approval(kind, request, proposal)


def restore_approval(kind: ProposalKind, request: Request, proposal: Proposal) -> None:
    """Approve again what an operator had approved before, and what was then undone, superseded or obstructed."""
    assert proposal.state in ("undone", "superseded") or proposal.obstacle, proposal.id
    _record_approval(kind, request, proposal)


def approve_own_words(kind: ProposalKind, request: Request, proposal: Proposal) -> None:
    """Approve a proposal whose whole text the operator gave in this very phrase, so that they need not be shown it."""
    if proposal.state == "rejected":
        proposals.reopen(request.tx, proposal, request.operator.actor)
        proposal = proposals.require(request.tx, proposal.id)
    _record_approval(kind, request, proposal)


def require_seen(kind: ProposalKind, request: Request, proposal: Proposal) -> bool:
    """Whether they have seen it. If they have not, they are shown it instead."""
    if has_seen(kind, request, proposal):
        return True
    request.reply(kind.unseen_notice(request, proposal))
    request.send(kind.card(request.tx, proposal))
    return False


def has_seen(kind: ProposalKind, request: Request, proposal: Proposal) -> bool:
    operator = request.operator
    if kind.shown is Shown.TO_THEM_BEFORE:
        return listings.was_shown_to(
            request.tx, operator.viewer, proposal.id, operator.said_at
        )
    if kind.shown is Shown.TO_THEM_BEFORE_TYPING:
        return listings.was_shown_to(
            request.tx, operator.viewer, proposal.id, operator.typed_at
        )
    if kind.shown is Shown.OR_NAMED_AT_TERMINAL and operator.at_terminal:
        return True
    # A button comes only with the whole card.
    return operator.tapped or listings.was_shown(
        request.tx, operator.viewer, proposal.id
    )


def _reject(kind: ProposalKind, request: Request, proposal: Proposal) -> None:
    kind.reject(request, proposal)
    was_tapped = request.operator.tapped and request.intent.verb == "reject"
    if (
        was_tapped
        and proposal.id in request.answer.changed
        and kind.learns_from_reasons
    ):
        request.ask(
            f"Why did you reject {proposal.id}? Your next message is the reason. You need not give one.",
            f"reject {proposal.id}",
        )


def _record_approval(kind: ProposalKind, request: Request, proposal: Proposal) -> None:
    if proposals.decide(
        request.tx, proposal, "approved", request.operator.actor, superseded_by=None
    ):
        request.changed(proposal.id)
        kind.approve(request, proposals.require(request.tx, proposal.id))
