"""Opens a home's ledger, and first creates it, upgrades it or moves it to PostgreSQL if that is due."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import sqlalchemy as sa

from governance.config.home import Home
from governance.errors import (
    CannotOpenLedger,
    CountersignError,
    LedgerDamaged,
    LedgerUnreachable,
)
from governance.ledger import ledger_files, schema, to_postgres
from governance.ledger.database import (
    Clock,
    Ledger,
    ServerLedger,
    Tx,
    connect,
    described,
    file_state,
    file_url,
    migrate,
    revision,
)


def open_ledger(
    home: Home,
    url: str | None = None,
    clock: Clock = time.time,
    before_upgrade: Callable[[Ledger], object] | None = None,
    *,
    may_replace: bool = False,
) -> Ledger:
    """Open the ledger, creating or upgrading it as needed.

    A home that has had a ledger gets a new one only with `may_replace`, because ids would start again.
    """
    # asked first, since another process may be creating it just now
    must_exist = ledger_files.has_had_ledger(home) and not may_replace
    if url is None and not must_exist and not home.ledger_file.exists():
        os.close(os.open(home.ledger_file, os.O_CREAT | os.O_WRONLY, 0o600))
    address = sa.make_url(url) if url else file_url(home.ledger_file)
    ledger = connect(address, clock)
    ledger.how_to_restore = partial(ledger_files.how_to_restore, home)
    try:
        if must_exist:
            _guard(ledger, home)
            _require_tables(ledger, home)
        if _revision_of(ledger) != schema.REVISION:
            _upgrade(ledger, home, before_upgrade)
        with ledger.read() as tx:
            paired = tx.values(sa.select(schema.operator.c.user_id))
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise CannotOpenLedger(
            f"{described(address)} cannot be opened: {cause}"
        ) from error
    except LedgerDamaged as error:
        raise CannotOpenLedger(str(error), is_damage=True) from None
    except LedgerUnreachable as error:
        advice = ""
        if isinstance(ledger, ServerLedger):
            advice = " Check that server, and COUNTERSIGN_DATABASE_URL."
        raise CannotOpenLedger(f"{error}{advice}") from None
    ledger_files.note_operators(home, paired)
    if not must_exist:
        _guard(ledger, home)
    return ledger


def impatient_copy(home: Home, ledger: Ledger, patience_seconds: int) -> Ledger:
    """Another way to the same ledger, which soon gives up on a lock."""
    copy = connect(ledger.engine.url, ledger.clock, patience_seconds)
    copy.how_to_restore = ledger.how_to_restore
    _guard(copy, home)
    return copy


def recheck_damage(ledger: Ledger) -> None:
    """Raises LedgerDamaged while the damage that some process has met is still there."""
    if ledger.damage_file and ledger.damage_file.exists():
        ledger.close()  # the file may be another one by now
        ledger.check()
        ledger.damage_file.unlink(missing_ok=True)


def _guard(ledger: Ledger, home: Home) -> None:
    if isinstance(ledger, ServerLedger):
        return
    ledger.damage_file = ledger_files.damage_file(home)

    def refuse_to_create(*_: object) -> None:
        if state := file_state(ledger.engine.url):
            raise ledger.damage(state)

    sa.event.listen(ledger.engine, "do_connect", refuse_to_create)


def _require_tables(ledger: Ledger, home: Home) -> None:
    recheck_damage(ledger)
    is_moving = isinstance(ledger, ServerLedger) and home.ledger_file.exists()
    if not is_moving and not _revision_of(ledger):
        raise ledger.damage("is empty")


def _upgrade(
    ledger: Ledger, home: Home, before_upgrade: Callable[[Ledger], object] | None
) -> None:
    if before_upgrade is None:
        _bring_up_to_date(ledger, home)
        return
    # of all the parts that start at once, one makes the backup
    with home.lock("upgrade"):
        current = _revision_of(ledger)
        if current and current < schema.REVISION:
            before_upgrade(ledger)
        _bring_up_to_date(ledger, home)


def _revision_of(ledger: Ledger) -> str:
    with ledger.read() as tx:
        return revision(tx)


def _bring_up_to_date(ledger: Ledger, home: Home) -> None:
    with ledger.write() as tx:
        before = revision(tx)
        if before > schema.REVISION:
            raise CountersignError(
                "This home was written by a newer Countersign. Upgrade to open it."
            )
        migrate(tx)
        is_moving = (
            isinstance(ledger, ServerLedger)
            and not before
            and home.ledger_file.exists()
        )
        if is_moving:
            _take_over(home, tx)
    if is_moving:
        home.ledger_file.rename(f"{home.ledger_file}.moved")


def _take_over(home: Home, target: Tx) -> None:
    with closing(open_ledger(home)) as old, old.write() as source:
        to_postgres.copy(source, target)
