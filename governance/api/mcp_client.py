"""How the MCP server reaches the HTTP API, as the agent and session that called it."""

from typing import Any
from urllib.parse import quote

from mcp.server.mcpserver.exceptions import ToolError

from governance.config.home import Home
from governance.errors import CountersignError
from governance.hook.client import Unanswered, ask
from governance.hook.kit import Broken, Kit


class Api:
    def __init__(self, home: Home, agents: list[str]) -> None:
        try:
            self._kits = [Kit(str(home.root), each) for each in agents]
            for kit in self._kits:
                kit.current()
        except Broken as error:
            raise CountersignError(str(error)) from None

    def propose(self, tool: str, path: str, body: dict[str, Any]) -> dict[str, Any]:
        kit, session = self._caller(tool, body)
        return self._ask(
            kit, path, {name: value for name, value in {**body, "session": session}.items() if value is not None}
        )

    def of_memory(self, tool: str, path: str, body: dict[str, Any]) -> dict[str, Any]:
        kit, caller = self._caller(tool, body)
        session, _, subagent = (caller or "").partition("\n")
        fields = {**body, "session": session, "subagent": subagent}
        return self._ask(
            kit, path, {name: value for name, value in fields.items() if value or name in ("text", "query")}
        )

    def offers(self, part: str) -> bool:
        return any(part in kit.read().get("parts", ()) for kit in self._kits)

    def post(self, tool: str, arguments: dict[str, Any], path: str, body: dict[str, Any]) -> dict[str, Any]:
        """`arguments` are the tool's own, by which the hook has noted its caller."""
        kit, caller = self._caller(tool, arguments)
        session, _, subagent = (caller or "").partition("\n")
        return self._ask(kit, path, body | {"session": session or None} | ({"subagent": subagent} if subagent else {}))

    def get(self, tool: str, arguments: dict[str, Any], path: str) -> dict[str, Any]:
        kit, caller = self._caller(tool, arguments)
        session, _, subagent = (caller or "").partition("\n")
        return self._ask(kit, f"{path}?session={quote(session, safe='')}&subagent={quote(subagent, safe='')}", None)

    def workspace(self, tool: str, arguments: dict[str, Any]) -> str:
        return str(self._caller(tool, arguments)[0].read()["workspace"])

    def about(self, tool: str, proposal: str, action: str = "", body: dict[str, Any] | None = None) -> dict[str, Any]:
        kit, _ = self._caller(tool, {"id": proposal})
        return self._ask(kit, f"/v1/proposals/{quote(proposal, safe='')}{action}", body)

    def _caller(self, tool: str, arguments: dict[str, Any]) -> tuple[Kit, str | None]:
        for kit in self._kits:
            if (session := kit.take_caller(tool, arguments)) is not None:
                return kit, session or None
        if len(self._kits) > 1:
            raise ToolError("This session belongs to no agent that is connected to Countersign.")
        return self._kits[0], None

    def _ask(self, kit: Kit, path: str, body: dict[str, Any] | None) -> dict[str, Any]:
        try:
            return ask(kit.home, kit.current(), path, body)
        except (Unanswered, Broken) as error:
            raise ToolError(str(error)) from None
