"""What Hermes stores nowhere and patrol needs: each session's process, and whether it waits for a person."""

import json
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

_KEPT_SECONDS = 7 * 86_400
_LOCK = threading.Lock()


def read(home: Path, session: str) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        note = json.loads(_path(home, session).read_bytes())
        if isinstance(note, dict):
            return note
    return {}


def write(home: Path, session: str, state: str, **values: Any) -> None:
    """A full disk is no reason to stop the agent."""
    path = _path(home, session)
    values |= {"state": state, "at": time.time(), "pid": os.getpid()}
    with _LOCK, suppress(OSError):
        note = read(home, session) | values | {"machine": machine()}
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(note))
        draft.replace(path)


def remove_old(home: Path) -> None:
    with suppress(OSError):
        for path in _folder(home).iterdir():
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()


def machine() -> str:
    """A process id means something only where this is the same."""
    with suppress(OSError):
        return f"{socket.gethostname()}/{os.stat('/proc/self/ns/pid').st_ino}"
    return socket.gethostname()


def _folder(home: Path) -> Path:
    return home / "cache" / "countersign"


def _path(home: Path, session: str) -> Path:
    return _folder(home) / f"{quote(session, safe='')[:200]}.json"
