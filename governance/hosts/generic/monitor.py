"""The optional keys by which a generic transcript tells patrol more than its turns do."""

from collections.abc import Iterator

from governance.hosts.monitor import (
    Monitor,
    Record,
    Sign,
    SignKind,
    empty_reply,
    failure,
)
from governance.hosts.reader import token_sum

_EVENTS: dict[str, SignKind] = {
    "compaction": "compaction",
    "reset": "reset",
    "retry": "retry",
    "overflow": "overflow",
    "working": "start",
    "waiting": "wait",
    "idle": "end",
}


class GenericMonitor(Monitor):
    awaits_every_subagent = True

    def signs(self, record: Record) -> Iterator[Sign]:
        record = {key.strip().lower(): value for key, value in record.items()}
        parent = record.get("parent")
        if isinstance(parent, str) and parent:
            yield Sign("parent", parent)
        if window := token_sum(record, "context_window"):
            yield Sign("window", count=window)
        if used := token_sum(record, "tokens") or token_sum(record, "context_tokens"):
            yield Sign("usage", count=used)
        event = str(record.get("event")).strip().lower()
        if event == "error":
            yield failure(record.get("text"))
        elif event in _EVENTS:
            yield Sign(_EVENTS[event], str(record.get("text"))[:2000])
        elif _is_blank_reply(record):
            yield empty_reply(used_no_tokens=record.get("tokens") == 0)


def _is_blank_reply(record: Record) -> bool:
    is_reply = str(record.get("speaker")).strip().lower() == "agent"
    return is_reply and not str(record.get("text")).strip()
