"""A server that notes each cancellation in a file. Usage: orders.py FILE [PORT [json]]"""

import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("orders", log_level="ERROR")


@server.tool()
def cancel(order: str) -> str:
    with Path(sys.argv[1]).open("a") as ledger:
        print(order, file=ledger)
    return "cancelled"


if sys.argv[2:]:
    server.run("streamable-http", port=int(sys.argv[2]), json_response="json" in sys.argv[3:])
else:
    server.run()
