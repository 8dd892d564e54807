"""An MCP server that does nothing but hand over the results in a file, so it hides no cost."""

import json
import sys
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer


def main() -> None:
    results: list[dict[str, Any]] = json.loads(Path(sys.argv[1]).read_bytes())
    server = MCPServer("search", log_level="WARNING")

    @server.tool()
    async def search_reservations(page: int) -> dict[str, Any]:
        return results[page]

    server.run()


if __name__ == "__main__":
    main()
