"""The MCP server: a thin client of the HTTP API. Its tools propose and read; none of them decides."""

from typing import Annotated, Any
from urllib.parse import quote

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from governance.config.home import Home
from governance.errors import CountersignError
from governance.hook.client import Unanswered, ask
from governance.hook.kit import Broken, Kit

_INSTRUCTIONS = (
    "Messages to people and payments need the operator's approval, which may take hours. Propose one, then carry on "
    "with other work: you are told when it is approved. Do not poll, and do not send or pay by another route."
)
ProposalId = Annotated[str, Field(description="Such as D4 or P7.")]


class _Api:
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


def build(home: Home, agents: list[str]) -> MCPServer[Any]:
    api = _Api(home, agents)
    server: MCPServer[Any] = MCPServer("countersign", instructions=_INSTRUCTIONS, log_level="WARNING")

    @server.tool()
    def propose_draft(
        channel: Annotated[str, Field(description="How it is to be sent, such as email.")],
        to: str,
        body: str,
        subject: str = "",
    ) -> dict[str, Any]:
        """Ask the operator to approve a message to a person. Nothing is sent yet."""
        draft = {"channel": channel, "to": to, "subject": subject or None, "body": body}
        return api.propose("propose_draft", "/v1/drafts", draft)

    @server.tool()
    def propose_payment(
        payee: str,
        amount: Annotated[str, Field(description='An exact decimal as text, such as "49.00".')],
        currency: Annotated[str, Field(description="An ISO 4217 code, such as USD.")],
        purpose: str,
    ) -> dict[str, Any]:
        """Ask the operator to confirm a payment. Nothing is paid yet."""
        payment = {"payee": payee, "amount": amount, "currency": currency, "purpose": purpose}
        return api.propose("propose_payment", "/v1/payments", payment)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def get_proposal(id: ProposalId) -> dict[str, Any]:
        """Read the state of one of your proposals, with the operator's reason if it was rejected."""
        return api.about("get_proposal", id)

    @server.tool()
    def redeem(id: ProposalId) -> dict[str, Any]:
        """Collect an approved proposal's exact payload. It works once. Carry it out unchanged, then report_result."""
        return api.about("redeem", id, "/redeem", {})

    @server.tool()
    def report_result(id: ProposalId, failed: bool, output: str = "") -> dict[str, Any]:
        """Say how carrying out a redeemed proposal went."""
        return api.about("report_result", id, "/result", {"failed": failed, "output": output[:2000]})

    return server
