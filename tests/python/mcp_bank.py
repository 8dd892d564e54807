"""An MCP server on stdio, whose `pay` ends as its first argument says."""

import os
import sys

import anyio
from mcp.server.mcpserver import MCPServer

server = MCPServer("bank", log_level="CRITICAL")


@server.tool()
async def pay(account: str) -> str:
    match sys.argv[1]:
        case "pays":
            return "Paid."
        case "hangs":
            await anyio.sleep_forever()
        case "dies":
            os._exit(0)
    raise ValueError("no such account")


server.run()
