"""Work that failed before Hermes made a session for it, as when its login has expired or a job's script fails.

Patrol gets such failures as if they were a session's: one source for each cron job, and one for the gateway.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from governance.hosts.hermes import agent_log, layout, sessions, tables
from governance.hosts.hermes.plugin.replies import CRON_SESSION
from governance.hosts.hermes.tables import Row
from governance.hosts.protocol import Cursor, Source, Unreadable
from governance.hosts.turns import parse_time

_RUNS_FILE = "cron/executions.db"
_FAILED_RUNS = """
    SELECT job_id, claimed_at, finished_at, status, error FROM executions
    WHERE status IN ('completed', 'failed') AND job_id IN (SELECT job_id FROM executions WHERE status = 'failed')
    ORDER BY rowid
"""


@dataclass(slots=True, kw_only=True)
class FailedStarts(Source):
    path: str
    session_id: str
    job: str = ""
    failures: list[
        tuple[float, str]
    ]  # the time and the error of each, since the last success
    locator: str = ""
    signature: str = ""

    def __post_init__(self) -> None:
        self.locator = f"{self.path}#{self.session_id}"
        self.signature = str([failed_at for failed_at, _ in self.failures[-1:]])

    def continues(self, cursor: Cursor) -> bool:
        """A success takes all the failures away, so they are read anew each time."""
        return False

    def lines(self, cursor: Cursor) -> Iterator[bytes | None]:
        for failed_at, error in self.failures:
            record = {"type": "error", "timestamp": failed_at, "content": error}
            yield json.dumps(record).encode()


def find(home: Path, since: float) -> list[FailedStarts]:
    found: list[FailedStarts] = []
    # the listing of the sessions reports a damaged profile
    with suppress(Unreadable, OSError):
        found += _of_gateway(home, since)
        found += _of_jobs(home)
    return found


def _of_gateway(home: Path, since: float) -> Iterator[FailedStarts]:
    log = home / agent_log.LOG_FILE
    if not log.exists() or log.stat().st_mtime < since:
        return
    if events := agent_log.events(home).get(agent_log.GATEWAY):
        skew = sessions.log_skew(_session_rows(home))
        failures = [(event.time(skew), event.text) for event in events]
        yield FailedStarts(path=str(log), session_id="gateway", failures=failures)


def _of_jobs(home: Path) -> Iterator[FailedStarts]:
    """A job that works again, or was paused or removed, gets an empty source, which ends its incident."""
    file = home / _RUNS_FILE
    failed_runs = _failed_in_a_row(file)
    if not failed_runs:
        return
    enabled = [
        job.get("id") for job in layout.cron_jobs(home) if job.get("enabled", True)
    ]
    session_starts: dict[str, list[float]] = {}
    if any(failed_runs.values()):
        session_starts = _session_starts(home)
    for job_id, runs in failed_runs.items():
        failures = []
        for run in runs:
            began_at = parse_time(run["claimed_at"]) or 0
            ended_at = parse_time(run["finished_at"]) or 0
            starts = session_starts.get(job_id, [])
            has_session = any(began_at <= start <= ended_at for start in starts)
            if job_id in enabled and not has_session:
                error = str(run["error"]).removeprefix("RuntimeError: ")
                failures.append((ended_at, error))
        yield FailedStarts(
            path=str(file),
            session_id=f"cron:{job_id}",
            job=layout.job_name(home, job_id),
            failures=failures,
        )


def _failed_in_a_row(file: Path) -> dict[str, list[Row]]:
    """For each job that has ever failed, its runs since the last that worked."""
    runs: dict[str, list[Row]] = defaultdict(list)
    if file.exists():
        with tables.reading(str(file)) as database:
            for run in database.execute(_FAILED_RUNS):
                if run["status"] == "failed":
                    runs[run["job_id"]].append(dict(run))
                else:
                    runs[run["job_id"]] = []
    return runs


def _session_starts(home: Path) -> dict[str, list[float]]:
    starts = defaultdict(list)
    for name, row in _session_rows(home).items():
        if run := CRON_SESSION.fullmatch(name):
            starts[run[1]].append(parse_time(row["started_at"]) or 0)
    return starts


def _session_rows(home: Path) -> dict[str, Row]:
    file = home / layout.DATABASE_FILE
    if not file.exists():
        return {}
    with tables.reading(str(file)) as database:
        return tables.session_rows(database)
