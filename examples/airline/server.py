"""An airline's MCP server, whose tools do not enforce the airline's rules."""

import argparse
from datetime import datetime
from pathlib import Path

from mcp.server.mcpserver import MCPServer

from database import Database
from reads import add_read_tools
from writes import add_write_tools


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="a JSON file shaped like state.json")
    parser.add_argument("--save", type=Path, metavar="FILE", help="save here after each write")
    parser.add_argument("--port", type=int, help="serve HTTP at 127.0.0.1:PORT/mcp, not stdio")
    parser.add_argument(
        "--now", type=datetime.fromisoformat, metavar="TIME", help="the time of new bookings"
    )
    args = parser.parse_args()
    try:
        db = Database(args.database, args.save)
    except (OSError, ValueError) as why:
        parser.exit(1, f"cannot load `{args.database}`: {why}\n")

    server = MCPServer("airline", log_level="WARNING")
    add_read_tools(server, db)
    add_write_tools(server, db, args.now)
    if args.port is None:
        server.run()
    else:
        server.run("streamable-http", port=args.port)


if __name__ == "__main__":
    main()
