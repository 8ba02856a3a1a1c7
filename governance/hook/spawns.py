"""Enforces the topology at a host's own spawn tools. The API keeps the count, so that it holds across sessions."""

from __future__ import annotations

from governance.hook.scope import launch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from governance.hook.dialect import Dialect
    from governance.hook.events import Call, ChildEvent
    from governance.hook.policy_cache import PolicyCache

_NOT_ALLOWED = (
    "That agent is not on your allowlist. Say it in your report or your reply."
)


def objection(
    dialect: Dialect, cache: PolicyCache, content: dict[str, Any], call: Call
) -> str | None:
    topology = content.get("topology")
    if not topology:
        return None
    if dialect.is_spawn(call):
        target = _target(dialect, cache, topology, call)
        return _ask_for_slots(cache, content, call, target, _slot_ids(dialect, call))
    if (
        dialect.is_message_to_agent(call)
        and _target(dialect, cache, topology, call) not in topology["reaches"]
    ):
        return _NOT_ALLOWED
    return None


def note_result(
    dialect: Dialect, cache: PolicyCache, content: dict[str, Any], call: Call
) -> None:
    if call.failed and content.get("topology") and dialect.is_spawn(call):
        for slot_id in _slot_ids(dialect, call):
            _tell(cache, content, "failed", call.session, slot_id)


def note_event(cache: PolicyCache, content: dict[str, Any], event: ChildEvent) -> None:
    if content.get("topology") and (event.name or event.kind == "session_ended"):
        _tell(cache, content, event.kind, event.session, event.name)


def _target(
    dialect: Dialect, cache: PolicyCache, topology: dict[str, Any], call: Call
) -> str:
    """The fleet's name for the agent that the call is for."""
    named = dialect.target_agent(call)
    if not named:
        return cache.agent
    return str(topology["peers"].get(named) or f"{named[:60]} (not in the fleet)")


def _slot_ids(dialect: Dialect, call: Call) -> list[str]:
    further = range(1, dialect.children_started(call))
    return [call.id, *(f"{call.id}#{number}" for number in further)]


def _ask_for_slots(
    cache: PolicyCache,
    content: dict[str, Any],
    call: Call,
    target: str,
    slot_ids: list[str],
) -> str | None:
    """A call that starts several sub-agents gets a slot for each, or none."""
    for taken, slot_id in enumerate(slot_ids):
        refusal = _ask_for_slot(cache, content, call, target, slot_id)
        if not refusal:
            continue
        for reserved in slot_ids[:taken]:
            _tell(cache, content, "failed", call.session, reserved)
        if taken:
            return f"This call would start {len(slot_ids)} sub-agents, and there is room for {taken}. None has started."
        return refusal
    return None


def _ask_for_slot(
    cache: PolicyCache, content: dict[str, Any], call: Call, target: str, slot_id: str
) -> str | None:
    from governance.hook.client import Unanswered, ask

    body = {
        "call_id": slot_id,
        "agent": target,
        "session": call.session or None,
        "subagent": call.subagent or None,
        "launch": launch(),
    }
    try:
        reply = ask(cache.home, content, "/v1/spawns", body)
    except Unanswered as error:
        return f"Children are counted, but {error}. Do this part yourself, and tell the operator."
    if reply.get("decision") == "allow":
        return None
    return str(reply.get("message") or "You may start no child now.")


def _tell(
    cache: PolicyCache, content: dict[str, Any], event: str, session: str, name: str
) -> None:
    from governance.hook.client import Unanswered, ask

    try:
        ask(
            cache.home,
            content,
            "/v1/spawns/events",
            {"event": event, "session": session or None, "name": name},
        )
    except Unanswered:  # its slot is then reclaimed as idle
        return
