"""Events at which the hook adds text to a session. Nothing is gated here, so a failure adds nothing."""

from __future__ import annotations

import os

from governance.hook import scope
from governance.hook.client import Unanswered, ask
from governance.hook.kit import Broken, Kit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def answer(runtime: str, kit: Kit, event: dict[str, Any], installed: bool) -> dict[str, Any] | None:
    source, cwd = event.get("source"), str(event.get("cwd") or "")
    is_new_session = event.get("hook_event_name") == "SessionStart" and source in ("startup", "clear")
    if not is_new_session or cwd.rstrip("/").endswith(scope.HELPER_FOLDER):
        return None
    started_in = (runtime == "claude-code" and installed and os.environ.get("CLAUDE_PROJECT_DIR")) or cwd
    try:
        content = kit.current()
        if installed and not scope.is_ours(runtime, content, kit.agent, started_in):
            return None
        body = {"session": str(event.get("session_id") or ""), "cleared": source == "clear"}
        text = ask(kit.home, content, "/v1/handoff", body).get("handoff")
    except (Unanswered, Broken):
        return None
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}} if text else None
