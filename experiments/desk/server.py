"""A shop's MCP server, whose tools enforce no rule.

It starts once for each trial, so it speaks the protocol itself: importing an SDK takes a second.
"""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ORDERS: dict[str, Json] = json.loads(Path(__file__).with_name("orders.json").read_bytes())


def tool(name: str, description: str, **more: str) -> Json:
    types = {"order_id": "string", **more}
    properties = {key: {"type": kind} for key, kind in types.items()}
    schema = {"type": "object", "properties": properties, "required": list(types)}
    return {"name": name, "description": description, "inputSchema": schema}


TOOLS = [
    tool("get_order", "Read an order's status, age and sums. Call this first."),
    tool("refund", "Refund an amount of an order.", amount="number"),
    tool("cancel_order", "Cancel an order."),
]


def call(name: str, args: Json) -> str:
    order = ORDERS.get(str(args.get("order_id")))
    if order is None:
        raise ValueError("Order not found.")
    match name, args.get("amount"):
        case "get_order", _:
            return json.dumps(order)
        case "refund", int(amount) | float(amount):
            order["refunded"] += amount
            return f"Refunded {amount}."
        case "cancel_order", _:
            order["status"] = "cancelled"
            return "Cancelled."
    raise ValueError("No tool has this name and these arguments.")


def answer(method: str, params: Json) -> Json:
    match method:
        case "initialize":
            return {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "desk", "version": "1"},
            }
        case "tools/list":
            return {"tools": TOOLS}
        case "tools/call":
            try:
                text, failed = call(params["name"], params.get("arguments", {})), False
            except ValueError as why:
                text, failed = str(why), True
            return {"content": [{"type": "text", "text": text}], "isError": failed}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
