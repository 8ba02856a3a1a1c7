"""The terminal as a surface: printing, and saying a phrase as its operator."""

import json
import sys
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from governance.errors import CannotOpenLedger, LedgerDamaged
from governance.text.frames import framed
from governance.text.normalise import visible

if TYPE_CHECKING:
    from governance.ledger.outbox import Message
    from governance.review.requests import Answer, Intent, Operator
    from governance.wiring import Countersign

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


@dataclass(frozen=True, slots=True)
class Terminal:
    out: TextIO
    err: TextIO
    is_interactive: bool


# Set where the stack runs a command for another process.
CALLER: ContextVar[Terminal | None] = ContextVar("caller", default=None)


def open_home() -> "Countersign":
    from governance.config.home import Home
    from governance.wiring import Countersign

    return Countersign.open(Home.from_environment())


def operator(*, at_prompt: bool = False) -> "Operator":
    from governance.review.listings import TERMINAL
    from governance.review.requests import Operator

    return Operator(TERMINAL, "the terminal", in_shell=not at_prompt)


def show(text: str = "") -> None:
    _write(_terminal().out, text)


def warn(text: str) -> None:
    _write(_terminal().err, text)


def tell_the_phone_of_damage(error: Exception) -> None:
    """If the error says that the ledger is damaged. An agent may have run the command, and nobody reads its output."""
    is_from_opening = isinstance(error, CannotOpenLedger) and error.is_damage
    if is_from_opening or isinstance(error, LedgerDamaged):
        from governance.config.home import Home
        from governance.stack import alarm

        alarm.sound(Home.from_environment(), str(error), is_damage=True)


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2), file=_terminal().out, flush=True)


def converse(
    countersign: "Countersign",
    said: "str | Intent",
    *,
    quietly: bool = False,
    at_prompt: bool = False,
) -> "Answer":
    """Say one phrase, wait for what it sets off, and print the answer."""
    from governance.conversation import receipts
    from governance.review import listings, operators

    dialogue = countersign.dialogue
    with countersign.ledger.write() as tx:
        here = operator(at_prompt=at_prompt)
        if operators.ids(tx, countersign.settings):
            here = replace(
                here, cannot_pay="a phone is paired, so payments are confirmed there"
            )
        elif not countersign.fleet.is_main:
            here = replace(here, cannot_pay="payments are confirmed on the main node")
        elif not _terminal().is_interactive:
            here = replace(
                here, cannot_pay="confirming needs a terminal, with a person at it"
            )
        if isinstance(said, str):
            answer = dialogue.hear(tx, here, said)
        else:
            answer = dialogue.act(tx, here, said)
    if answer.job_ids:
        family = countersign.wait_for(answer.job_ids)
        with countersign.ledger.read() as tx:
            receipts.add_results(countersign.kinds(), tx, answer, family)
    if answer.messages and not quietly:
        show("\n\n".join(_printed(message) for message in answer.messages))
    for error in answer.errors:
        warn(error)
    with countersign.ledger.write() as tx:
        for message in answer.messages:
            listings.record(
                tx, listings.TERMINAL, message.shows, message.listing_id, tx.now
            )
    return answer


def _terminal() -> Terminal:
    is_interactive = bool(sys.stdin and sys.stdin.isatty())
    return CALLER.get() or Terminal(sys.stdout, sys.stderr, is_interactive)


def _printed(message: "Message") -> str:
    pieces = []
    for piece in message.ahead:
        if isinstance(piece, str):
            pieces.append(piece)
        elif piece.text:
            pieces.append(framed(f"{piece.name}\n{piece.text}", message.card_of))
        else:
            pieces.append(f"File: {piece.path}")
    return "\n\n".join([*pieces, message.text])


def _write(stream: Any, text: str) -> None:
    from governance.text.redaction import redact  # its patterns are slow to compile

    encoding = stream.encoding or "utf-8"
    print(
        visible(redact(text)).encode(encoding, "replace").decode(encoding),
        file=stream,
        flush=True,
    )
