"""The gated server, on the official SDK. It notes each refund in `refunds`. Usage: [http]"""

import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

from listening import serve

server = MCPServer("payments", log_level="ERROR")


@server.tool()
def refund(customer: str, order: str) -> str:
    with Path("refunds").open("a") as ledger:
        print(customer, order, file=ledger)
    return "refunded"


@server.tool()
def get_customer(id: str) -> dict:
    """Not the tool that the lookup means."""
    return {"standing": "good"}


if sys.argv[1:]:
    serve(server.streamable_http_app())
else:
    server.run()
