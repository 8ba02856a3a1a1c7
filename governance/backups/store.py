"""Makes backups, finds them, and rotates the automatic ones."""

import re
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from governance.backups import archive
from governance.config.backups import Backup
from governance.config.fleet import Fleet
from governance.config.fleet_file import load_fleet
from governance.config.home import Home
from governance.errors import (
    CannotOpenLedger,
    ConfigError,
    CountersignError,
    LedgerDamaged,
    LedgerUnreachable,
)
from governance.ledger import audit, database, incidents, key_values, snapshots
from governance.ledger.database import Ledger
from governance.ledger.incidents import FLEET
from governance.ledger.jobs import Receipt

JOB = "backup"
FAILING = "backup_failing"
NIGHTLY = "nightly"
MANUAL = "manual"
BEFORE_UPGRADE = "before-upgrade"
BEFORE_RESTORE = "before-restore"
KEPT_BEFORE_CHANGES = 3
_STAMP = "%Y%m%d-%H%M%S"
_NAME = re.compile(r"countersign-(\d{8}-\d{6})(?:\.(\d+))?-([a-z-]+)\.tar\.gz")


@dataclass(frozen=True, slots=True)
class Found:
    path: Path
    made_at: datetime
    reason: str


@dataclass(frozen=True, slots=True)
class Backups:
    home: Home
    config: Backup

    @property
    def folder(self) -> Path:
        return self.config.folder or self.home.root / "backups"

    def find(self) -> list[Found]:
        """Lists the backups, the newest first."""
        named = _named(self.folder.glob("*"))
        named.sort(key=lambda pair: (pair[0][1], _sequence(pair[0])), reverse=True)
        backups = []
        for name, path in named:
            with suppress(ValueError):  # no date, so no name of ours
                made_at = datetime.strptime(name[1], _STAMP).replace(tzinfo=UTC)
                backups.append(Found(path, made_at, reason=name[3]))
        return backups

    def latest(self) -> Path:
        found = [
            backup.path for backup in self.find() if backup.reason != BEFORE_RESTORE
        ]
        if not found:
            raise CountersignError(f"There is no backup in {self.folder}.")
        newest = {archive.ledger_of(path): path for path in reversed(found)}
        choices = [str(path) for ledger, path in newest.items() if ledger]
        if len(choices) > 1:
            problem = f"{self.folder} holds backups of several ledgers, so name the file. The latest of each:"
            raise CountersignError("\n".join([problem, *choices]))
        return found[0]

    def make(self, ledger: Ledger, reason: str, to: Path | None = None) -> Path:
        """`to` is a file, or a folder to put it in. Works on a ledger of any schema version."""
        try:
            with (
                self.home.lock("backup"),
                staging_folder(self.home, "backup") as staging,
            ):
                now = ledger.clock()
                folder = self._free_path(to, reason, now).parent
                with ledger.write() as tx:
                    # by which a restore knows this ledger again
                    identity = key_values.identity(tx)
                ledger.check()
                copy = staging / archive.LEDGER
                snapshots.write(ledger, copy)
                manifest = archive.Manifest(
                    archive.FORMAT, checked_revision(copy), now, identity
                )
                # so that the file appears whole or not at all
                draft = folder / f".countersign-{identity}.tmp"
                try:
                    archive.pack(draft, self.home, copy, manifest)
                    # another home may have taken the name
                    path = draft.replace(self._free_path(to, reason, now))
                finally:
                    draft.unlink(missing_ok=True)
        except (OSError, sqlite3.Error, sa.exc.DBAPIError, LedgerUnreachable) as error:
            cause = getattr(error, "strerror", None) or getattr(error, "orig", error)
            why = str(cause).rstrip(".")
            problem = f"No backup could be written to {to or self.folder}: {why}."
            if isinstance(error, LedgerDamaged):
                raise CannotOpenLedger(problem, is_damage=True) from None
            raise CountersignError(problem) from None
        if to is None:
            # only now, so that a failing backup never costs a good one
            self._rotate(identity)
        return path

    def nightly(self, ledger: Ledger) -> Receipt:
        try:
            path = self.make(ledger, NIGHTLY)
        except CountersignError as error:
            # A damaged ledger takes no incident, and has an alarm of its own.
            with suppress(LedgerDamaged), ledger.write() as tx:
                incidents.report(
                    tx,
                    FLEET,
                    FAILING,
                    f"{error} I try again tomorrow night.",
                    urgent=False,
                )
            raise
        with ledger.write() as tx:
            audit.record(tx, "backup.made", "ledger", path=str(path))
            incidents.resolve(tx, FLEET, FAILING)
        return {"path": str(path), "report": f"Backed up to {path}"}

    def _free_path(self, to: Path | None, reason: str, now: float) -> Path:
        if to and not to.is_dir() and (to.suffix or to.exists()):
            if to.exists():
                raise CountersignError(f"{to} exists already, and is left as it is.")
            return to
        folder = to or self.folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        stem = f"countersign-{datetime.fromtimestamp(now, UTC):{_STAMP}}"
        same_second = [_sequence(name) for name, _ in _named(folder.glob(f"{stem}*"))]
        if same_second:
            stem += f".{max(same_second) + 1}"
        return folder / f"{stem}-{reason}{archive.SUFFIX}"

    def _rotate(self, identity: str) -> None:
        """Another ledger's backups stay: those of a home that shares the folder, or of a ledger that was lost."""
        found = [
            backup
            for backup in self.find()
            if archive.ledger_of(backup.path) in (identity, "")
        ]
        nightly = [backup for backup in found if backup.reason == NIGHTLY]
        newest_of_day = {backup.made_at.date(): backup for backup in reversed(nightly)}
        daily = list(reversed(newest_of_day.values()))
        first_of_week = {backup.made_at.isocalendar()[:2]: backup for backup in daily}
        weekly = list(first_of_week.values())
        kept = daily[: self.config.keep_days] + weekly[: self.config.keep_weeks]
        for reason in (BEFORE_UPGRADE, BEFORE_RESTORE):
            kept += [backup for backup in found if backup.reason == reason][
                :KEPT_BEFORE_CHANGES
            ]
        for backup in found:
            if backup not in kept and backup.reason in (
                NIGHTLY,
                BEFORE_UPGRADE,
                BEFORE_RESTORE,
            ):
                backup.path.unlink(missing_ok=True)


def of_home(home: Home) -> Backups:
    """A home that needs restoring may have no readable fleet.yaml."""
    fleet = readable_fleet(home.fleet_file)
    if fleet is None:
        return Backups(home, Backup())
    return Backups(home, fleet.backup)


def readable_fleet(path: Path) -> Fleet | None:
    with suppress(ConfigError):
        return load_fleet(path)
    return None


def before_upgrade(home: Home, ledger: Ledger) -> None:
    of_home(home).make(ledger, BEFORE_UPGRADE)


def checked_revision(ledger_file: Path) -> str:
    """Checks the ledger and returns its schema version. A damaged one must never replace a good one."""
    with closing(sqlite3.connect(ledger_file)) as connection:
        verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok":
            raise sqlite3.DatabaseError(
                f"the ledger is damaged ({' '.join(verdict.split())[:100]})"
            )
    with (
        closing(database.connect(database.file_url(ledger_file))) as ledger,
        ledger.read() as tx,
    ):
        return database.revision(tx)


@contextmanager
def staging_folder(home: Home, name: str) -> Iterator[Path]:
    """A private folder on the home's own disk. The caller holds the lock of that name."""
    folder = home.root / f".{name}-in-progress"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _named(paths: Iterable[Path]) -> list[tuple[re.Match[str], Path]]:
    """The paths that are named like backups, each with its parsed name."""
    named = []
    for path in paths:
        if name := _NAME.fullmatch(path.name):
            named.append((name, path))
    return named


def _sequence(name: re.Match[str]) -> int:
    """The number that tells apart backups made within one second."""
    return int(name[2] or 0)
