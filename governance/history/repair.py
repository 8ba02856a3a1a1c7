"""Sets a damaged history aside, so that a new one can start, and tells the operator."""

import zlib
from contextlib import suppress
from datetime import UTC, datetime

from governance.config.home import Home
from governance.ledger import audit, outbox
from governance.ledger.database import Ledger
from governance.ledger.outbox import Message
from governance.text.paths import short_path

_UNTOLD = "UNTOLD"


def damage_errors() -> tuple[type[Exception], ...]:
    """What dulwich raises for an object or a reference that is empty, cut short, garbled or gone."""
    from dulwich import errors

    return (
        errors.FileFormatException,
        errors.ChecksumMismatch,
        errors.NotGitRepository,
        errors.WrongObjectException,
        errors.ApplyDeltaError,
        zlib.error,
        AssertionError,
        KeyError,
        ValueError,
        StopIteration,
    )


def set_aside(home: Home) -> None:
    """The caller holds the history's lock."""
    aside = home.root / f"history-replaced-{datetime.now(UTC):%Y%m%d-%H%M%S.%f}"
    (home.root / "history").rename(aside)
    (aside / _UNTOLD).touch()


def report(home: Home, ledger: Ledger) -> str:
    """Returns what the operator has been told, if anything."""
    notes = sorted(home.root.glob(f"history-replaced-*/{_UNTOLD}"))
    if not notes:
        return ""
    text = (
        "The git history of your agents' files was damaged, as by a power cut, so I started a new one. "
        "No rule or file is lost, but changes from before now cannot be reverted. "
        f"The old history is in {short_path(str(notes[-1].parent))}."
    )
    with ledger.write() as tx:
        if not notes[-1].exists():  # another job has told it meanwhile
            return ""
        audit.record(tx, "history.replaced", "history", path=str(notes[-1].parent))
        outbox.add(tx, Message(text), can_wait=True)
        for note in notes:
            with suppress(FileNotFoundError):
                note.unlink()
    return text
