"""Checks and clean-up around one edit of a rule file."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from governance.errors import CountersignError
from governance.history import files
from governance.history.block import RuleDocument
from governance.hosts.protocol import RuleFile
from governance.hosts.repository import checkout_of
from governance.learning.rule_files import Unloaded, is_loaded, size


class Obstacle(CountersignError):
    """The rule cannot go in until the operator does something: `tracked`, `full`, `unloaded` or `unwritable`."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind = kind


class NotLoaded(Obstacle):
    """The file can be written, but its host would not load it."""

    def __init__(self, unloaded: Unloaded) -> None:
        super().__init__("unloaded", unloaded.reason)
        self.path = unloaded.path


def make_fit(
    document: RuleDocument, before: bytes, limits: Sequence[RuleFile], budget_chars: int
) -> None:
    """Moves the block to the top if a host would cut it off. Raises Obstacle if it still does not fit."""
    block = len(document.block().decode(errors="replace"))
    if block > budget_chars and len(document.content()) > len(before):
        raise Obstacle(
            "full",
            f"its rules would take {block:,} characters of a budget of {budget_chars:,}",
        )
    if not all(is_loaded(document, limit) for limit in limits):
        document.move_to_top()
    for limit in limits:
        after = size(document.content(), limit)
        # Growing a file past the cap would make the host drop text of the operator's that it loads today.
        if limit.cap is not None and size(before, limit) <= limit.cap < after:
            raise Obstacle(
                "full",
                f"it would grow to {after:,} {limit.unit}, and its host loads {limit.cap:,}",
            )
        if not is_loaded(document, limit):
            raise Obstacle(
                "full", f"its host loads only its first {limit.head:,} {limit.unit}"
            )


def rule_ids_in(path: Path) -> list[str] | None:
    """None if the file's folder is missing, or the file cannot be read."""
    with suppress(CountersignError, OSError):
        if path.parent.is_dir():
            return RuleDocument(files.read(path)).rule_ids()
    return None


def remove_if_only_ours(path: Path) -> None:
    """An empty AGENTS.md that we told git to ignore would hide the one that the operator writes later."""
    if path.name != "AGENTS.md" or not path.exists() or path.stat().st_size:
        return
    if files.is_hard_linked(path):
        return
    checkout = checkout_of(path)
    if checkout and checkout.stop_ignoring(path):
        path.unlink()


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error)
