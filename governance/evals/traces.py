"""What the transcripts show of each rule in force: that it was loaded, came up, or had to be repeated."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from governance.config.fleet import ALL_AGENTS, Agent, Fleet
from governance.evals import repeats
from governance.hosts import registry
from governance.hosts.monitor import Monitor
from governance.hosts.protocol import Source, Unreadable
from governance.hosts.scan import Scan
from governance.hosts.sweep import load_origins
from governance.hosts.turns import parse_time
from governance.learning import lessons, taken_back
from governance.ledger import key_values
from governance.ledger.database import Ledger
from governance.ledger.schema.evals import rule_trace
from governance.review import proposals
from governance.review.proposals import Proposal
from governance.text.own_output import split_own_output
from governance.text.topic import topic

JOB = "traces"
_RULE = re.compile(rb"- \[(L\d+)\] ")
_READ_CHARS = 2000  # of a turn
_OVERLAP_SECONDS = 60
# Two shared words keep a rule from being retired. Saying that it was put to the test takes more of its subject.
_SHARE_OF_AN_OCCASION = 0.5

Trace = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Traces:
    ledger: Ledger
    fleet: Fleet

    def follow(self) -> int:
        """Reads the transcripts that were written since the last time. Returns how many."""
        with self.ledger.read() as tx:
            live = proposals.find(
                tx, "done", kind=lessons.KIND, agents=list(self.fleet.agents)
            )
            known = {row["rule_id"]: dict(row) for row in tx.rows(rule_trace.select())}
            origins = load_origins(tx)
            last = key_values.get(tx, self.fleet.own("traced_at"), 0)
        if not live:
            return 0
        fresh = {
            "followed_since": tx.now,
            "loaded_at": None,
            "relevant_at": None,
            "applicable_at": None,
        }
        traces = {}
        starts = []
        for rule in live:
            traces[rule.id] = known.get(rule.id) or {"rule_id": rule.id, **fresh}
            if rule.id in known:
                read_until = last
            else:
                read_until = 0
            starts.append(max(read_until, rule.decided_at or 0))
        since = min(starts) - _OVERLAP_SECONDS

        count = 0
        repeated = defaultdict[str, list[repeats.Repeat]](list)
        for name, found in registry.recent(self.fleet, origins, since).items():
            own = [rule for rule in live if rule.agent in (name, ALL_AGENTS)]
            if not own:
                continue
            with self.ledger.read() as earlier:
                withdrawn = taken_back.keys_of(earlier, name)
            for source in found.sources:
                with suppress(Unreadable):  # the sweep reports it
                    for rule_id, repeat in _follow(
                        self.fleet.agents[name], source, own, traces, tx.now
                    ):
                        if repeat.turn_key not in withdrawn:
                            repeated[rule_id].append(repeat)
                    count += 1
        with self.ledger.write() as later:
            later.upsert(rule_trace, *traces.values())
            # Where there is a model, its reflector has found the repeats, and does so better than shared words can.
            if self.fleet.models.provider == "none":
                for rule_id, turns in repeated.items():
                    repeats.note(later, rule_id, turns)
            key_values.put(later, self.fleet.own("traced_at"), tx.now)
        return count


def _follow(
    agent: Agent,
    source: Source,
    rules: list[Proposal],
    traces: dict[str, Trace],
    now: float,
) -> Iterator[tuple[str, repeats.Repeat]]:
    """Updates the traces, and yields each rule that had to be repeated, with the turn that did so."""
    scan = Scan.start(source, agent)
    subjects = {rule.id: topic(rule.payload["rule"]) for rule in rules}
    monitor = registry.host_of(agent).monitor

    def note(rule_id: str, name: str, at: float | None) -> None:
        moment = min(at or now, now)
        trace = traces[rule_id]
        trace[name] = max(trace[name] or 0, moment)

    for line in source.lines({}):
        for rule_id, loaded_at in _rules_loaded(monitor, line):
            if rule_id in subjects:
                note(rule_id, "loaded_at", loaded_at)
        for turn in scan.turns_of([line]):
            if turn.speaker not in ("operator", "agent", "stranger"):
                continue
            said = topic(split_own_output(turn.text[:_READ_CHARS])[0])
            for rule_id, subject in subjects.items():
                shared = len(said & subject)
                if shared >= min(2, len(subject)):
                    note(rule_id, "relevant_at", parse_time(turn.time))
                    if shared >= _SHARE_OF_AN_OCCASION * len(subject):
                        note(rule_id, "applicable_at", parse_time(turn.time))
            if turn.speaker != "operator":
                continue
            said_at = parse_time(turn.time) or 0
            for rule in rules:
                is_since = said_at > (rule.decided_at or now)
                if is_since and repeats.is_one(
                    turn, source.session_id, rule.payload["rule"]
                ):
                    key = turn.identity(source.session_id)
                    yield rule.id, repeats.Repeat(key, source.session_id, said_at)
    # Such a report names files, not rules. A file that went in whole had the rules that were approved before.
    if at := monitor.rule_file_loaded_at(source):
        for rule in rules:
            if (rule.decided_at or 0) < at:
                note(rule.id, "loaded_at", at)


def _rules_loaded(monitor: Monitor, line: bytes | None) -> list[tuple[str, float]]:
    """The id of each rule that this record shows the host loading, with the time."""
    if not line or b"(Countersign)" not in line:
        return []
    at = _loads_instructions(monitor, line)
    if at is None:
        return []
    return [(rule_id.decode(), at) for rule_id in _RULE.findall(line)]


def _loads_instructions(monitor: Monitor, line: bytes) -> float | None:
    """The time of a record in which the host loaded the file. The agent's own reading does not count."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if isinstance(record, dict) and monitor.loads_instructions(record, line):
        return parse_time(record.get("timestamp")) or 0
    return None
