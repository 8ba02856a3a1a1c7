"""Forgetting, by id or by origin, and taking that back within the review window."""

import sqlalchemy as sa

from governance.config.fleet import Fleet
from governance.errors import CountersignError
from governance.ledger.database import Tx
from governance.ledger.schema import memory as table
from governance.ledger.schema import run
from governance.memory import proposed, records, runs
from governance.memory.consolidator import MERGED
from governance.memory.records import LIVE, REVIEW_AFTER_SECONDS, Memory
from governance.review import proposals
from governance.text.spans import span_text

FORGOTTEN = "forgotten"
_ORIGINS = ("session", "transcript", "source", "import")


def forget(tx: Tx, memory_id: str, actor: str) -> bool:
    forgotten = records.retire(tx, memory_id, FORGOTTEN, actor)
    proposed.lapse(tx)
    return forgotten


def _came_from(source: str) -> records.Condition:
    """A session, a source or an import by its name; or a sender, whose id ends the key of their chat."""
    named = sa.or_(*(sa.func.lower(records.origin(each)).in_([source, source.lower()]) for each in _ORIGINS))
    in_chat = records.origin("session").endswith(f":{source}", autoescape=True)
    return named | in_chat | (records.origin("source") == source)


def forget_source(tx: Tx, source: str, actor: str, agent: str = "") -> tuple[list[str], list[str]]:
    """Returns the memories that went, and the rules in files that came from there, which the caller must undo."""
    if not source.strip():  # it would match every memory that lacks one kind of origin
        raise CountersignError("Name the session, sender, source or import to forget. Nothing changed.")
    own = [records.origin("agent") == agent] if agent else []
    found, reason = records.find(tx, _came_from(source), *own), _reason(source)
    ids = {each.id for each in found}
    for each in found:  # the list grows: a reading keeps the wording of the note that it replaced
        successor = records.get(tx, each.replaced_by or "")
        if successor and successor.id not in ids and successor.provenance.get("supersedes") == each.id:
            ids.add(successor.id)
            found.append(successor)
    gone = [each.id for each in found if not each.is_in_rule_file and records.retire(tx, each.id, reason, actor)]
    for each in found:
        if each.reason.startswith(MERGED):  # it no longer counts as support for its twin
            records.update(tx, each.id, reason=reason, replaced_by=None, removed_at=tx.now)
            gone.append(each.id)
    for each in records.find(tx, table.c.replaced_by.in_(gone[:20_000]), ~LIVE):
        if each.id not in ids and each.reason.startswith(MERGED):  # others said it too, and what they said stands
            records.restore(tx, each, actor, vetting="")
    for waiting in proposals.find(tx, "pending", kind=records.KIND, agents=[agent] if agent else None):
        origin = (made := proposed.of(waiting).memory) and made.provenance
        if origin and (source in map(origin.get, _ORIGINS) or origin.get("session", "").endswith(f":{source}")):
            proposals.decide(tx, waiting, "rejected", actor, note=reason)
            gone.append(waiting.id)
    proposed.lapse(tx)
    for agent in tx.values(sa.select(run.c.agent).where(run.c.session == source)):
        runs.note(tx, agent, source, "content that you had forgotten")
    return gone, [each.id for each in found if each.is_in_rule_file and each.state == "live"]


def forgotten_from(tx: Tx, source: str) -> list[Memory]:
    """Without those that have been imported or noted again since."""
    other = table.alias()
    is_back = other.select().where(other.c.digest == table.c.digest, other.c.digest != "", other.c.state == "live")
    return records.find(tx, ~LIVE, table.c.reason == _reason(source), ~is_back.exists())


def restore(tx: Tx, fleet: Fleet, removed: Memory, actor: str) -> None:
    if removed.is_in_rule_file:
        raise CountersignError(f"{removed.id} is a lesson. “revive {removed.id}” puts it back.")
    if tx.now - (removed.removed_at or 0) > (window := fleet.memory.review_window):
        raise CountersignError(f"{removed.id} was removed more than {span_text(window)} ago, and cannot come back.")
    # Marked, so that the next pass does not remove it again for the same reason.
    origin = removed.provenance | {"restored_by": actor}
    origin |= {"vouched_by": actor} if removed.state == "quarantined" else {}
    has_expired = (removed.expires_at or tx.now + 1) <= tx.now
    dates = {"expires_at": None, "review_at": tx.now + REVIEW_AFTER_SECONDS} if has_expired else {}
    records.restore(tx, removed, actor, provenance=origin, added_at=tx.now, **dates)


def removed_lately(tx: Tx, fleet: Fleet, limit: int | None) -> list[Memory]:
    recent = (~LIVE, table.c.removed_at > tx.now - fleet.memory.review_window, ~table.c.id.startswith("L"))
    query = table.select().where(*recent).order_by(table.c.removed_at.desc(), table.c.number.desc()).limit(limit)
    return [Memory(**row) for row in tx.rows(query)]


def _reason(source: str) -> str:
    return f"{FORGOTTEN} with all from {source}"
