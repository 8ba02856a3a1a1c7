"""Puts a backup in the place of a home's state. All is prepared beside it, so a failure changes nothing."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from filelock import Timeout

from governance.backups import archive, store
from governance.backups.after_restore import AfterRestore
from governance.config.home import Home
from governance.config.nodes import MAIN
from governance.config.settings import load_settings
from governance.connect import freeze_file
from governance.errors import CountersignError, LedgerDamaged
from governance.gates import release_pause
from governance.ledger import (
    key_values,
    ledger_files,
    process_heartbeats,
    schema,
    snapshots,
)
from governance.ledger.database import Ledger, Tx
from governance.ledger.opening import open_ledger
from governance.memory import records
from governance.text.normalise import clip

# These describe this machine as it is now: its keys, its tokens, and what is in its hosts' files.
_KEPT_IF_THERE = (".env", "token.key", "connections.json")


@dataclass(frozen=True, slots=True)
class Restored:
    notice: str
    unknown: list[str]
    saved: list[Path]  # what it replaced
    about_fleet: str  # what became of fleet.yaml, if the backup's is another


def restore(home: Home, path: Path, actor: str) -> Restored:
    home.prepare()
    if load_settings(home).node != MAIN:
        raise CountersignError(
            "This is a worker node. Restore on the main node, with every node down."
        )
    with (
        _with_the_stack_down(home),
        store.staging_folder(home, "restore") as staging,
        ExitStack() as ledgers,
    ):
        manifest = archive.unpack(path, staging)
        staged = ledgers.enter_context(closing(_open_staged(path, staging)))
        if home.env_file.exists():
            settings_home = home
        else:
            settings_home = Home(staging)
        url = load_settings(settings_home).database_url
        present = _open_present(home, url)
        saved = None
        if present:
            saved = _save(home, ledgers.enter_context(closing(present)))
        if saved or _is_sound(home):
            readable = present
        else:
            readable = None
        with staged.write() as tx, _same_ledger_later(tx, readable) as replaced:
            after_restore = AfterRestore(tx, replaced, manifest.created_at)
            after_restore.settle(actor)
            freeze_file.sync(tx, home)
            notice = _notice(after_restore)
            release_pause.announce(tx, notice)

        if saved:
            mark = None
        else:
            mark = _free_mark(home)
        about_fleet, set_aside = _take_fleet(home, staging, mark)
        set_aside += _take_files(home, staging, mark)
        if url and present:
            snapshots.load(staged, present)
            with present.write() as tx:
                records.reset_keywords(tx)
        else:
            with staged.write() as tx:
                records.reset_keywords(tx)
            ledgers.close()
            set_aside = _take_ledger(home, staging, mark) + set_aside
        shutil.rmtree(home.root / "chroma", ignore_errors=True)
    if saved:
        set_aside = [saved]
    return Restored(notice, after_restore.unknown, set_aside, about_fleet)


@contextmanager
def _with_the_stack_down(home: Home) -> Iterator[None]:
    try:
        lock = home.lock("stack", timeout_seconds=0).acquire()
    except Timeout:
        raise CountersignError(
            "The stack is up. Run `countersign down`, then restore."
        ) from None
    with lock:
        yield


def _open_staged(path: Path, staging: Path) -> Ledger:
    try:
        store.checked_revision(staging / archive.LEDGER)
    except (sqlite3.Error, sa.exc.DBAPIError, LedgerDamaged) as error:
        cause = getattr(error, "orig", error)
        raise CountersignError(
            f"{path} cannot be used: {cause}. Nothing was changed."
        ) from None
    return open_ledger(Home(staging), may_replace=True)


def _open_present(home: Home, url: str | None) -> Ledger | None:
    """Returns None if the ledger's file is lost or damaged. A server must answer, as the backup goes into it."""
    if not (url or home.ledger_file.exists()):
        return None
    try:
        ledger = open_ledger(
            home,
            url,
            before_upgrade=partial(store.before_upgrade, home),
            may_replace=bool(url),
        )
        with ledger.read() as tx:
            parts = tx.values(sa.select(schema.part.c.name))
            alive = [
                name for name in parts if process_heartbeats.heartbeat(tx, name).alive
            ]
    except (CountersignError, LedgerDamaged, sa.exc.DBAPIError):
        if url:
            raise
        return None
    if alive:
        raise CountersignError(
            f"These still use the ledger: {', '.join(alive)}. Stop them, then restore."
        )
    return ledger


def _save(home: Home, present: Ledger) -> Path | None:
    try:
        return store.of_home(home).make(present, store.BEFORE_RESTORE)
    except CountersignError:
        if present.engine.dialect.name != "sqlite":
            raise
        return None  # the files themselves are set aside instead


def _is_sound(home: Home) -> bool:
    """A ledger that could not be backed up may still be whole: the backup folder's disk can be full, or missing."""
    with suppress(sqlite3.Error, sa.exc.DBAPIError, LedgerDamaged):
        return home.ledger_file.exists() and bool(
            store.checked_revision(home.ledger_file)
        )
    return False


def _free_mark(home: Home) -> str:
    """An unused suffix for the files that are set aside because no backup holds them."""
    stem = f"replaced-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    mark = stem
    count = 0
    while any(home.root.glob(f"*-{mark}*")):
        count += 1
        mark = f"{stem}.{count}"
    return mark


@contextmanager
def _same_ledger_later(tx: Tx, present: Ledger | None) -> Iterator[Tx | None]:
    """Reads the present ledger if it is the one that was backed up. A fresh one knows none of the lost ids."""
    if present is None:
        yield None
        return
    with present.read() as later:
        identity = key_values.get(tx, "identity")
        if identity and identity == key_values.get(later, "identity"):
            yield later
        else:
            yield None


def _take_fleet(home: Home, staging: Path, mark: str | None) -> tuple[str, list[Path]]:
    theirs = Home(staging).fleet_file
    own = home.fleet_file
    if not theirs.exists():
        return "", []
    if own.exists() and own.read_bytes() == theirs.read_bytes():
        return "", []
    if not own.exists():
        _put(theirs, own)
        return "", []
    # the stack runs on, and backs up, while that file is broken
    if store.readable_fleet(theirs) is None:
        return "The backup's fleet.yaml has an error, so yours stays.", []
    set_aside = []
    if mark:
        copy = shutil.copy(own, home.root / f"fleet-{mark}.yaml")
        set_aside.append(Path(copy))
    _put(theirs, own)
    return (
        "fleet.yaml is as it was then. Add again any agent, gate or limit that you have added since.",
        set_aside,
    )


def _take_files(home: Home, staging: Path, mark: str | None) -> list[Path]:
    for name in _KEPT_IF_THERE:
        if (staging / name).exists() and not (home.root / name).exists():
            _put(staging / name, home.root / name)
    for attachment in (staging / "attachments").glob("*"):
        _put(attachment, home.folder("attachments") / attachment.name)
    if not (staging / "history").exists():
        return []
    if mark:
        aside = home.root / f"history-{mark}"
    else:
        aside = staging / "replaced-history"
    with suppress(FileNotFoundError):
        (home.root / "history").rename(aside)
    (staging / "history").rename(home.root / "history")
    if mark and aside.exists():
        return [aside]
    return []


def _put(new: Path, path: Path) -> None:
    """Replaces the file, following a symlink, which may lead to another disk."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.tmp")
    shutil.move(new, draft)
    draft.replace(target)


def _take_ledger(home: Home, staging: Path, mark: str | None) -> list[Path]:
    aside = home.root / f"ledger-{mark}.sqlite3"
    is_set_aside = home.ledger_file.exists() and mark is not None
    # an old journal would be played into the new file
    for suffix in ("-wal", "-shm", "-journal", ""):
        with suppress(FileNotFoundError):
            if is_set_aside:
                Path(f"{home.ledger_file}{suffix}").rename(f"{aside}{suffix}")
            elif suffix:
                Path(f"{home.ledger_file}{suffix}").unlink()
    (staging / archive.LEDGER).replace(home.ledger_file)
    ledger_files.damage_file(home).unlink(missing_ok=True)
    if is_set_aside:
        return [aside]
    return []


def _notice(after_restore: AfterRestore) -> str:
    when = (
        f"{datetime.fromtimestamp(after_restore.backed_up_at, UTC):%d %b %Y %H:%M} UTC"
    )
    lines = [
        f"Restored the backup of {when}. Nothing is sent or paid until you say “resume”."
    ]
    if unknown := after_restore.unknown:
        how = f"Check each, then say “settle {unknown[0]} done” or “settle {unknown[0]} failed”."
        lines.append(
            f"Unfinished, so their outcome is unknown: {clip(', '.join(unknown), 300)}. {how}"
        )
    if after_restore.carried:
        lines.append(
            f"Released since, and kept on record: {clip(', '.join(after_restore.carried), 300)}."
        )
    if after_restore.replaced is None:
        lines.append(
            "I know nothing of what was sent or paid after that, so an agent may propose it again. "
            "A token revoked or an operator unpaired since then is valid again."
        )
    return "\n".join(lines)
