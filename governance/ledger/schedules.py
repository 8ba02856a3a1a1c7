"""Turns the passing of time into jobs, once per slot however many schedulers tick."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, tzinfo

from cronsim import CronSim

from governance.ledger import facts, jobs
from governance.ledger.database import Tx


@dataclass(frozen=True, slots=True)
class Timetable:
    """A job that runs at a local time of day, once for each of `agents`."""

    job: str
    at: time
    agents: Sequence[str] = ("",)
    days: str = "* * *"  # as in cron: day of the month, month, day of the week


@dataclass(frozen=True, slots=True)
class Interval:
    """A job that catches up with whatever it finds, every so often."""

    job: str
    seconds: float


def tick(tx: Tx, schedules: Sequence[Timetable | Interval], zone: tzinfo) -> None:
    for schedule in schedules:
        if isinstance(schedule, Timetable):
            _tick_timetable(tx, schedule, zone)
        elif not 0 <= tx.now - facts.get(tx, f"interval:{schedule.job}", 0) < schedule.seconds:
            facts.put(tx, f"interval:{schedule.job}", tx.now)
            jobs.add_unless_queued(tx, schedule.job)


def restart_intervals(tx: Tx, schedules: Sequence[Timetable | Interval]) -> None:
    """Make every interval due, to catch up with whatever happened while nothing ran."""
    for schedule in schedules:
        facts.drop(tx, f"interval:{schedule.job}")


def _tick_timetable(tx: Tx, timetable: Timetable, zone: tzinfo) -> None:
    # Only the latest slot counts, so any number of missed nights is one run.
    now = datetime.fromtimestamp(tx.now + 1, zone)
    slot = next(CronSim(f"{timetable.at.minute} {timetable.at.hour} {timetable.days}", now, reverse=True))
    last = facts.get(tx, f"timetable:{timetable.job}")
    if last == slot.timestamp():
        return
    facts.put(tx, f"timetable:{timetable.job}", slot.timestamp())
    if last is None or slot.timestamp() < last:
        return  # a first start is no missed night, and neither is a clock set back
    for agent in timetable.agents:
        # Keyed by local date, so an hour repeated by DST or by a change of zone is the same run.
        key = f"{timetable.job}:{agent}:{slot.date()}T{timetable.at:%H:%M}"
        jobs.add(tx, timetable.job, agent, key=key)
