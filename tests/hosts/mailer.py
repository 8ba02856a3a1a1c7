"""An MCP server whose one tool sends nothing, and writes down each time that it ran."""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("crm", log_level="ERROR")


@server.tool()
def send_email(to: str, body: str) -> str:
    """Send an e-mail."""
    with open(sys.argv[1], "a") as file:
        print(body, file=file)
    return "queued"


server.run()
