"""Customers, on the official SDK. Usage: crm_server.py [handshake|stateless json|sse]

It notes its process in `crm.pids`, and each HTTP request in `crm.requests`.
"""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError
from pydantic import Field
from starlette.responses import Response

from listening import serve

CUSTOMERS = {"ada": {"standing": "good"}, "bob": {"standing": "fraud"}}
server = MCPServer("crm", log_level="CRITICAL")


@server.tool()
def get_customer(id: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Id"})]) -> dict:
    if id == "erased":
        raise MCPError(-32602, "customer not found")
    if id not in CUSTOMERS:
        raise ToolError("customer not found")
    return CUSTOMERS[id]


def note(file, line):
    with Path(file).open("a") as notes:
        print(line, file=notes)


def over_http(generation, answers):
    """The SDK speaks both generations, so a stateless server must be made to refuse the other."""
    sdk = server.streamable_http_app(json_response=answers == "json")

    async def app(scope, receive, send):
        if scope["type"] == "http":
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            note("crm.requests", json.dumps({"method": scope["method"], **headers}))
            if generation == "stateless" and headers.get("mcp-protocol-version") != "2026-07-28":
                return await Response(status_code=400)(scope, receive, send)
        return await sdk(scope, receive, send)

    return app


note("crm.pids", os.getpid())
if sys.argv[1:]:
    serve(over_http(*sys.argv[1:]))
else:
    server.run()
