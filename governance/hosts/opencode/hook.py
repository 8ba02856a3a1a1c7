"""The events that our OpenCode plugin (plugin.js) hands to the hook: the default format, with OpenCode's tools."""

from __future__ import annotations

from governance.hook.dialect import Dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from governance.hook.events import Call

_OWN_SERVER = "countersign"
# OpenCode's own tools, which a server named `apply`, `list`, `plan` or `read` must not claim
_BUILT_IN = (
    "apply_patch",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "plan_enter",
    "plan_exit",
    "read_mcp_resource",
)


class OpenCodeDialect(Dialect):
    answers_every_event = True

    def read_call(self, event: dict[str, Any]) -> Call | None:
        call = super().read_call(event)
        if call:
            call.tool = qualified_name(call.tool, event.get("mcp_servers") or ())
        return call

    def governs(self, agent: str, folder_owner: str | None) -> bool:
        """One plugin serves all projects, and asks every agent about a worktree that it does not know."""
        return folder_owner == agent

    def is_spawn(self, call: Call) -> bool:
        return call.tool == "task"


def qualified_name(tool: str, servers: Iterable[str]) -> str:
    """OpenCode's `crm_send_email` as `mcp__crm__send_email`. Only the list of servers tells where the name splits."""
    if tool in _BUILT_IN:
        return tool
    for server in sorted((*servers, _OWN_SERVER), key=len, reverse=True):
        prefix = "".join(map(_as_in_a_tools_name, server))
        if tool.startswith(f"{prefix}_"):
            return f"mcp__{prefix}__{tool.removeprefix(f'{prefix}_')}"
    return tool


def _as_in_a_tools_name(character: str) -> str:
    if character == "-" or (character.isascii() and character.isalnum()):
        return character
    return "_"


DIALECT = OpenCodeDialect()
