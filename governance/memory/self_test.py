"""The recall tests that end a consolidation: what should come back does, and nothing else."""

from collections.abc import Callable

import sqlalchemy as sa

from governance.ledger.database import Tx
from governance.ledger.jobs import Receipt
from governance.ledger.schema import memory as table
from governance.memory import records
from governance.memory.permissions import Caller
from governance.memory.records import LIVE, Memory
from governance.memory.search import Search
from governance.text.normalise import fingerprint

# a larger fleet takes turns, since each probe for strays reads the whole table
MOST_AGENTS = 10
_SAMPLE = 3
_DEPTH = 10


def run(search: Search, is_out_of_time: Callable[[], bool]) -> Receipt:
    passed = 0
    failures = []
    degraded = ""
    for agent in _todays_agents(search):
        caller = Caller(agent)
        with search.ledger.read() as tx:
            scopes = caller.scopes(search.fleet)
            unexpired = table.c.expires_at.is_(None) | (
                table.c.expires_at > tx.now + 3600
            )
            wanted = _sample(
                tx, LIVE, table.c.scope.in_(scopes), table.c.terms != "", unexpired
            )
            barred = _sample(tx, LIVE, table.c.scope.not_in(scopes))
            barred += _sample(tx, ~LIVE, table.c.scope.in_(scopes))
        for probe in (*wanted, *barred):
            matches, problem = search.find(
                caller, probe.wording, _DEPTH, neighbours=False
            )
            degraded = degraded or problem
            found = [match.memory for match in matches]
            strays = [
                memory.id
                for memory in found
                if memory.state != "live" or memory.scope not in scopes
            ]
            if strays:
                failures.append(f"{agent} was given {strays[0]}, which it may not see")
            elif probe in wanted and fingerprint(probe.text) not in {
                fingerprint(memory.text) for memory in found
            }:
                failures.append(f"{agent} did not get {probe.id} back")
            else:
                passed += 1
        if is_out_of_time():
            break
    return {"passed": passed, "failed": failures, "degraded": degraded or None}


def _todays_agents(search: Search) -> list[str]:
    agents = list(search.fleet.agents)
    day = int(search.ledger.clock() // 86_400)
    first = day * MOST_AGENTS
    count = min(MOST_AGENTS, len(agents))
    return [agents[(first + offset) % len(agents)] for offset in range(count)]


def _sample(tx: Tx, *where: records.Condition) -> list[Memory]:
    """The newest, the most used, and one that changes from day to day. No memory is taken twice."""
    day = int(tx.now // 86_400)
    shuffled = (table.c.number * 7919 + day * 613) % 1009
    orders = (table.c.number.desc(), table.c.uses.desc(), shuffled)
    ids: list[str] = []
    for order in orders[:_SAMPLE]:
        others = sa.select(table.c.id).where(*where, table.c.id.not_in(ids))
        query = others.order_by(order).limit(1)
        if memory_id := tx.value(query):
            ids.append(memory_id)
    return records.find(tx, table.c.id.in_(ids))
