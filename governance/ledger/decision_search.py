"""Finds what people decided, in the audit trail. A new kind of entry is found without a change here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from governance.ledger import known_agents
from governance.ledger.audit import SYSTEM
from governance.ledger.database import Row, Tx
from governance.ledger.schema import audit, memory, proposal

_OF_AN_AGENT = "agent:"
_NO_DECISIONS = (
    "operator.said",
    "proposal.staged",
    "proposal.explained",
    "permit.used",
    "permit.returned",
    "check.stopped",
    "check.overridden",
)
VERDICTS = ("proposal.approved", "proposal.rejected", "proposal.undone")
# what stands in place of an agent in an entry about all of them
EVERY_AGENT = ("", "*", "fleet")


def _agent_in(column: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    name = sa.func.substr(column, len(_OF_AN_AGENT) + 1)
    return sa.case((column.startswith(_OF_AN_AGENT), name))


_AGENT = sa.func.coalesce(
    proposal.c.agent,
    audit.c.detail["agent"].as_string(),
    _agent_in(audit.c.subject),
    _agent_in(memory.c.scope),
)
_JOINED = audit.outerjoin(proposal, proposal.c.id == audit.c.subject).outerjoin(
    memory, memory.c.id == audit.c.subject
)


@dataclass(frozen=True, slots=True)
class Search:
    fleet: Collection[str]  # what these agents did by themselves is no decision
    agent: str = ""  # only what concerns this one, or all of them
    since: float = 0
    before_id: int | None = None

    def find(self, tx: Tx, limit: int | None = None) -> Sequence[Row]:
        """Newest first. Each row also has its `agent`, or None."""
        query = sa.select(audit, _AGENT.label("agent")).select_from(_JOINED)
        query = query.where(*self._conditions(tx)).order_by(audit.c.id.desc())
        return tx.rows(query.limit(limit))

    def count(self, tx: Tx) -> int:
        query = sa.select(sa.func.count()).select_from(_JOINED)
        return int(tx.value(query.where(*self._conditions(tx))))

    def _conditions(self, tx: Tx) -> list[sa.ColumnElement[bool]]:
        # An operator may have the name of an agent, and no agent gives a verdict.
        agents = [*self.fleet, *known_agents.stored(tx)]
        is_by_a_person = audit.c.actor.not_in(agents) | audit.c.action.in_(VERDICTS)
        repeats_an_approval = (audit.c.action == "memory.added") & proposal.c.id.is_not(
            None
        )
        conditions = [
            audit.c.actor != SYSTEM,
            is_by_a_person,
            audit.c.action.not_in(_NO_DECISIONS),
            ~audit.c.action.startswith("token."),
            ~repeats_an_approval,
            audit.c.at > self.since,
        ]
        if self.agent:
            everybody = [name for name in EVERY_AGENT if name not in self.fleet]
            concerns_it = _AGENT.in_([self.agent, *everybody])
            conditions.append(concerns_it | (audit.c.subject == "fleet"))
        if self.before_id:
            conditions.append(audit.c.id < self.before_id)
        return conditions
