"""Memory: what agents remember, how far it is trusted, and how it is found and forgotten."""

import os
import shutil
from collections.abc import Iterator

from governance.app import App
from governance.extension.feature import Feature
from governance.extension.reports import Check
from governance.ledger import incidents
from governance.ledger.schema import memory
from governance.memory import (
    editing,
    forget_phrases,
    jobs,
    memory_views,
    phrases,
    records,
    usage,
)
from governance.memory.kind import MemoryKind
from governance.text.normalise import plural

_HANDOFF_PREFIX = "H"  # patrol stores a handoff as a memory


def check_index(app: App) -> Iterator[Check]:
    with app.ledger.read() as tx:
        live = tx.count(memory, records.LIVE)
        waits = [
            incident
            for incident in incidents.open_incidents(tx)
            if incident.symptom == "indexing_waits"
        ]
    if waits:
        yield Check(
            "memory",
            "warning",
            waits[0].detail,
            "Fix the cause, then `countersign run index`.",
        )
    else:
        yield Check("memory", "ok", plural(live, "record"))


def check_sources(app: App) -> Iterator[Check]:
    for name, source in app.fleet.sources.items():
        if not source.command:
            continue
        program = os.path.expanduser(source.command[0])
        path = program
        if os.sep in program:
            path = str(app.home.root / program)
        if not shutil.which(path):
            fix = f"Check sources.{name}.command in fleet.yaml."
            yield Check(
                f"source {name}",
                "failed",
                f"{program} is not a program that can be run",
                fix,
            )


FEATURE = Feature(
    "memory",
    jobs=jobs.JOBS,
    kinds=[MemoryKind],
    phrases=[*phrases.PHRASES, *forget_phrases.PHRASES],
    digest=[memory_views.digest_items],
    retention=[usage.prune],
    doctor=[check_index, check_sources],
    ids={records.PREFIX: editing.act_on_memory, _HANDOFF_PREFIX: editing.act_on_memory},
)
