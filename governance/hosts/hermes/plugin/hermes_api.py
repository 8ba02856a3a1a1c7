"""All that the plugin takes from Hermes's own modules, which exist only in Hermes's process."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Chat:
    platform: str
    id: str
    thread: str = ""
    sender: str = ""
    is_direct: bool = False


def home() -> Path:
    """That of the profile whose turn this is."""
    return Path(import_module("hermes_constants").get_hermes_home())


def call_first(context: Any, event: str) -> None:
    """Moves the callback that was registered last before those of other plugins. Hermes has no public way to do so."""
    with suppress(AttributeError, LookupError):
        callbacks = context._manager._hooks[event]
        callbacks.insert(0, callbacks.pop())


def working_folder(task: str) -> str:
    """The shell keeps its folder from one call to the next, and the file tools follow it."""
    terminal = import_module("tools.terminal_tool")
    remembered = getattr(terminal, "get_session_cwd", lambda key: None)
    folder = remembered(_session_variable("KEY") or task) or remembered(task)
    return str(folder or os.environ.get("TERMINAL_CWD") or os.getcwd())


def current_chat() -> Chat | None:
    """None outside the gateway's chats."""
    platform = _session_variable("PLATFORM")
    chat_id = _session_variable("CHAT_ID")
    if not platform or not chat_id:
        return None
    return Chat(
        platform,
        chat_id,
        thread=_session_variable("THREAD_ID"),
        sender=_session_variable("USER_ID"),
        is_direct=f":{platform}:dm" in _session_variable("KEY"),
    )


def cron_chats(job_id: str) -> list[Chat]:
    """Where the scheduler delivers this job's answer."""
    job = import_module("cron.jobs").get_job(job_id)
    if job is None:
        raise LookupError(f"Hermes has no job {job_id}")
    chats = []
    for target in import_module("cron.scheduler")._resolve_delivery_targets(job):
        thread = str(target.get("thread_id") or "")
        chats.append(Chat(target["platform"], str(target["chat_id"]), thread))
    return chats


def send(target: str, text: str) -> Any:
    import_module("hermes_cli.send_cmd")._load_hermes_env()
    sender = import_module("tools.send_message_tool").send_message_tool
    return json.loads(sender({"action": "send", "target": target, "message": text}))


def _session_variable(name: str) -> str:
    context = import_module("gateway.session_context")
    return str(context.get_session_env(f"HERMES_SESSION_{name}", "") or "")
