"""Events at which the hook adds text to a session. Nothing is gated here, so a failure adds nothing."""

from __future__ import annotations

import os

from governance.hook import outside, scope
from governance.hook.client import Unanswered, ask
from governance.hook.events import subagent_of
from governance.hook.kit import Broken, Kit
from governance.hook.matching import address

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PROMPTS = ("UserPromptSubmit", "before_prompt_build")
_END_CHARS = 4000


def answer(runtime: str, kit: Kit, event: dict[str, Any], installed: bool) -> dict[str, Any] | None:
    kind, cwd = event.get("hook_event_name") or event.get("hook"), str(event.get("cwd") or "")
    is_new_session = kind == "SessionStart" and event.get("source") in ("startup", "clear")
    if not (is_new_session or kind in _PROMPTS) or cwd.rstrip("/").endswith(scope.HELPER_FOLDER):
        return None
    started_in = (runtime == "claude-code" and installed and os.environ.get("CLAUDE_PROJECT_DIR")) or cwd
    try:
        content = kit.current()
        if installed and not scope.is_ours(runtime, content, kit.agent, started_in):
            return None
        session = str(event.get("session_id") or "")
        if is_new_session:
            body = {"session": session, "cleared": event.get("source") == "clear"}
            text = ask(kit.home, content, "/v1/handoff", body).get("handoff")
        elif runtime == "openclaw":
            text = _for_openclaw(kit, content, event)
        else:
            text = _memories(kit, content, event.get("prompt"), session, str(event.get("agent_id") or ""))
    except (Unanswered, Broken):
        return None
    if not text:
        return None
    added = {"hookSpecificOutput": {"hookEventName": kind, "additionalContext": text}}
    return {"prependContext": text} if runtime == "openclaw" else added


def _for_openclaw(kit: Kit, content: dict[str, Any], event: dict[str, Any]) -> Any:
    """A stranger's words, or a group's, are given no memories to be answered from."""
    context = event.get("ctx") or {}
    key, sender = str(context.get("sessionKey") or ""), address(str(context.get("senderId") or ""))
    owners = [*content["policy"]["operator"], *(address(str(each)) for each in event.get("owners") or ())]
    if sender and sender not in owners:
        if owners:
            outside.note(kit.folder, str(context.get("sessionId") or ""), "a stranger's message")
        return None
    if {"hook", "group", "channel"} & set(key.split(":")[2:]):
        return None
    return _memories(kit, content, (event.get("event") or {}).get("prompt"), key, subagent_of(key))


def _memories(kit: Kit, content: dict[str, Any], prompt: Any, session: str, subagent: str) -> Any:
    if not isinstance(prompt, str):
        return None
    if len(prompt) > 2 * _END_CHARS:  # what is asked is at one end of a long paste
        prompt = f"{prompt[:_END_CHARS]}\n{prompt[-_END_CHARS:]}"
    body = {"prompt": prompt, "session": session or None, "subagent": subagent or None}
    return ask(kit.home, content, "/v1/context", body).get("context")
