"""Tells the operators that the ledger cannot be used. It needs neither the ledger nor the bot."""

import time
from contextlib import suppress
from pathlib import Path

from governance.config.home import Home
from governance.config.settings import Settings, load_settings
from governance.errors import ConfigError
from governance.ledger import ledger_files, outbox
from governance.ledger.database import Tx
from governance.ledger.outbox import Message
from governance.stack import direct_message
from governance.text.frames import framed
from governance.text.redaction import redact
from governance.text.spans import span_text

REMIND_AFTER_SECONDS = 24 * 3600
_SENDING_SECONDS = 30
_EFFECT = "Until then no message of yours is read, nothing is learned or sent, and gated calls are refused."


def sound(home: Home, problem: str, *, is_damage: bool, lasted: float = 0) -> bool:
    """Of all the processes that notice one outage, one tells it. Returns whether the operators have been told."""
    try:
        settings = load_settings(home)
    except ConfigError:
        return False
    operators = {*settings.telegram_operators, *ledger_files.paired_operators(home)}
    if not settings.telegram_token or not operators:
        return False
    # Empty files, so that a full disk has room for them.
    told = _folder(home) / ("alarm.damaged" if is_damage else "alarm.unreachable")
    sending = _folder(home) / "alarm.sending"
    if _age(told) < REMIND_AFTER_SECONDS or not _claim(sending):
        return _age(told) < REMIND_AFTER_SECONDS
    text = framed(redact(f"⚠️ Countersign has stopped. {problem}\n{_EFFECT}"))
    arrived = [_send(settings, chat_id, text) for chat_id in sorted(operators)]
    with suppress(OSError):
        if any(arrived):
            told.touch()
            if not _began(home).exists():
                _began(home).write_text(str(time.time() - lasted))
        sending.unlink()
    return any(arrived)


def is_on(home: Home) -> bool:
    return bool(_marks(home))


def clear(tx: Tx, home: Home, lasted: float | None) -> None:
    """The write lock of the transaction lets one process give the all-clear."""
    marks = _marks(home)
    if not marks:
        return
    with suppress(OSError, ValueError):
        lasted = time.time() - float(_began(home).read_text())
    text = "✅ The ledger works again"
    if lasted and lasted > 0:
        text += f", after {span_text(lasted)}"
    outbox.add(tx, Message(f"{text}."), key=outbox.ALL_CLEAR)
    for path in (*marks, _began(home)):
        path.unlink(missing_ok=True)


def _folder(home: Home) -> Path:
    with suppress(OSError):
        home.folder("run")
    return home.root / "run"


def _began(home: Home) -> Path:
    return _folder(home) / "alarm.began"


def _marks(home: Home) -> list[Path]:
    paths = (
        home.root / "run" / name for name in ("alarm.damaged", "alarm.unreachable")
    )
    return [path for path in paths if path.exists()]


def _age(path: Path) -> float:
    try:
        return abs(time.time() - path.stat().st_mtime)
    except OSError:
        return float("inf")


def _claim(sending: Path) -> bool:
    """Not a lock, which a stopped process would hold for good."""
    try:
        if _age(sending) > _SENDING_SECONDS:
            sending.unlink(missing_ok=True)
        sending.touch(exist_ok=False)
    except FileExistsError:
        return False
    except OSError:  # better twice than never
        return True
    return True


def _send(settings: Settings, chat_id: int, text: str) -> bool:
    # As code, so that nothing in a path can be tapped.
    code = {"type": "pre", "offset": 0, "length": len(text.encode("utf-16-le")) // 2}
    return direct_message.send(settings, chat_id, text, entities=[code]) is not None
