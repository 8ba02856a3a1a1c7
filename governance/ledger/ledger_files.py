"""What a home knows of its ledger without opening it: that it has had one, who its operators are, and any damage."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from governance.config.fleet_file import load_fleet
from governance.config.home import Home
from governance.errors import ConfigError

OPERATORS_FILE = "operators.json"
DAMAGE_FILE = "ledger.damaged"
# Each is made only once there is a ledger. All but the first are for a home from before that file.
_TRACES = (OPERATORS_FILE, "history/.git", "token.key", "ledger.sqlite3.moved")


def has_had_ledger(home: Home) -> bool:
    return any((home.root / name).exists() for name in _TRACES)


def paired_operators(home: Home) -> set[int]:
    try:
        return set(map(int, json.loads((home.root / OPERATORS_FILE).read_bytes())))
    except (OSError, ValueError, TypeError):
        return set()


def note_operators(home: Home, paired: Collection[int]) -> None:
    path = home.root / OPERATORS_FILE
    if path.exists() and paired_operators(home) == set(paired):
        return
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    with suppress(OSError):  # a full disk is the ledger's to report
        draft.write_text(json.dumps(sorted(paired)))
        draft.replace(path)


def damage_file(home: Home) -> Path:
    """While it exists, no process writes to the ledger."""
    return home.root / DAMAGE_FILE


def how_to_restore(home: Home) -> str:
    if (home.root / "ledger.sqlite3.moved").exists() and not home.ledger_file.exists():
        return (
            "It was moved to PostgreSQL, so check COUNTERSIGN_DATABASE_URL. "
            + _restore(home)
        )
    return _restore(home)


def _restore(home: Home) -> str:
    folder = home.root / "backups"
    with suppress(ConfigError):
        folder = load_fleet(home.fleet_file).backup.folder or folder
    # Their names begin with their time.
    backups = sorted(
        path
        for path in folder.glob("countersign-*.tar.gz")
        if "before-restore" not in path.name
    )
    if backups:
        return f"Run `countersign down`, and then `countersign restore {backups[-1]}`, which is the newest backup."
    return (
        f"There is no backup in {folder}. If you have one elsewhere, run `countersign restore FILE`. "
        f"To start from nothing, move {home.root} away, and copy only fleet.yaml and .env to a new one."
    )
