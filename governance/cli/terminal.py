"""The terminal as a surface: printing, and saying a phrase as its operator."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from governance.text.normalise import visible
from governance.text.redaction import redact

if TYPE_CHECKING:
    from governance.conversation.phrases import Intent
    from governance.conversation.seat import Answer, Seat
    from governance.wiring import Countersign

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def open_home() -> "Countersign":
    from governance.config.home import Home
    from governance.wiring import Countersign

    return Countersign.open(Home.from_environment())


def seat(*, at_prompt: bool = False) -> "Seat":
    from governance.conversation.seat import Seat
    from governance.review.listings import TERMINAL

    return Seat(TERMINAL, "the terminal", in_shell=not at_prompt)


def show(text: str = "") -> None:
    _write(sys.stdout, text)


def warn(text: str) -> None:
    _write(sys.stderr, text)


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2), flush=True)


def converse(
    countersign: "Countersign", said: "str | Intent", *, quietly: bool = False, at_prompt: bool = False
) -> "Answer":
    """Say one phrase, wait for what it sets off, and print the answer."""
    from governance.ledger.outbox import Message
    from governance.review import listings

    dialogue, here = countersign.dialogue, seat(at_prompt=at_prompt)
    with countersign.ledger.write() as tx:
        answer = dialogue.hear(tx, here, said) if isinstance(said, str) else dialogue.act(tx, here, said)
    if answer.job_id:
        job = countersign.wait_for([answer.job_id])[0]
        receipt = job.receipt or {"report": "", "questions": [f"Saved, but not carried out: {job.error}"]}
        answer.messages[:0] = [Message(receipt["report"])] if receipt["report"] else []
        answer.errors += receipt["questions"]
    if answer.messages and not quietly:
        show("\n\n".join(message.text for message in answer.messages))
    for error in answer.errors:
        warn(error)
    with countersign.ledger.write() as tx:
        for message in answer.messages:
            listings.record(tx, listings.TERMINAL, message.shows, message.listing_id, tx.now)
    return answer


def _write(stream: Any, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    print(visible(redact(text)).encode(encoding, "replace").decode(encoding), file=stream, flush=True)
