"""Takes out of learning the turns that the operator took back in their host, by a rewind or an edit."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from governance.hosts.timeline import Rewound
from governance.hosts.turns import Turn, parse_time
from governance.learning import candidates, evidence, lessons, passages, remark_store
from governance.ledger.database import Tx
from governance.ledger.schema import memory, passage, remark
from governance.memory import records
from governance.review import proposals

STATE = "taken_back"  # of a passage
REASON = "you took back the message that it came from"
_KEYS_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class TakenBack:
    session_id: str
    keys: set[str]  # of all its turns
    prompts: dict[str, Turn]  # by key: the operator's turns among them

    @classmethod
    def of(cls, rewound: Rewound, session_id: str) -> "TakenBack":
        keys = rewound.keys_taken_back(session_id)
        prompts = {}
        for turn in rewound.taken_back:
            if turn.speaker == "operator" and turn.identity(session_id) in keys:
                prompts[turn.identity(session_id)] = turn
        return cls(session_id, keys, prompts)


def record(tx: Tx, agent: str, taken: TakenBack) -> None:
    """Erases what is queued of these turns, and withdraws what was made of them and awaits a decision."""
    # A prompt gets a row even if it has not been read, as another file may hold a copy of it.
    unread = [
        passages.Passage(
            key, taken.session_id, "operator", 0, parse_time(turn.time) or tx.now, []
        )
        for key, turn in taken.prompts.items()
    ]
    passages.enqueue(tx, agent, unread)
    keys = sorted(taken.keys)
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        batch = keys[start : start + _KEYS_AT_ONCE]
        with_fixes = [*batch, *(key + passages.FIXED for key in batch)]
        own = (passage.c.agent == agent, passage.c.key.in_(with_fixes))
        update = passage.update().where(*own, passage.c.state != "forgotten")
        tx.change(update.values(state=STATE, entries=None))
        remark_store.erase(tx, remark.c.agent == agent, remark.c.turn_key.in_(batch))
    withdraw(tx, agent, taken.keys)
    _retire_notes(tx, agent, taken.prompts.values())


def keys_of(tx: Tx, agent: str) -> set[str]:
    own = (passage.c.agent == agent, passage.c.state == STATE)
    stored = tx.values(sa.select(passage.c.key).where(*own))
    return {key.removesuffix(passages.FIXED) for key in stored}


def restore(tx: Tx, agent: str, keys: Collection[str]) -> None:
    """These turns count again, so their passages may be queued anew."""
    for key in keys:
        is_its = passage.c.key.in_((key, key + passages.FIXED))
        own = (passage.c.agent == agent, passage.c.state == STATE, is_its)
        tx.change(passage.delete().where(*own))
    candidates.forget_turns(tx, agent, keys)


def withdraw(tx: Tx, agent: str, keys: Collection[str]) -> None:
    """A rule in force stays, since the operator has approved its words."""
    if not keys:
        return
    for candidate in candidates.unsettled(tx, [agent]):
        candidates.drop_support(tx, candidate, keys, REASON)
    for lesson in proposals.find(tx, *lessons.OPEN, kind=lessons.KIND, agents=[agent]):
        quoted = {quote.turn_key for quote in lessons.evidence_for(tx, lesson.id)}
        if quoted.isdisjoint(keys):
            continue
        if not quoted.issubset(keys):
            lessons.drop_evidence(tx, lesson, quoted.intersection(keys))
        elif lesson.state == "pending" and not lessons.of(lesson).edit_of:
            proposals.move(tx, lesson, "expired", note=REASON)


def without(
    turns: Iterable[Turn], session_id: str, keys: Collection[str]
) -> Iterator[Turn]:
    """Leaves out each prompt that was taken back, and what the agent did in answer to it."""
    is_taken_back = False
    for turn in turns:
        if turn.speaker == "operator":
            is_taken_back = turn.identity(session_id) in keys
        if not is_taken_back:
            yield turn


def _retire_notes(tx: Tx, agent: str, prompts: Collection[Turn]) -> None:
    """The reflector dates a note with the time of the prompt that it quotes."""
    for prompt in prompts:
        said_at = parse_time(prompt.time)
        unapproved = (memory.c.state == "live", memory.c.trust != "verified")
        query = sa.select(memory.c.id, memory.c.provenance)
        for row in tx.rows(query.where(*unapproved, memory.c.observed_at == said_at)):
            quote = row["provenance"].get("quote")
            is_own = row["provenance"].get("agent") == agent
            if is_own and quote and evidence.find(quote, prompt.text):
                records.retire(tx, row["id"], REASON)
