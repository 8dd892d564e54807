"""A stdio server whose refunds take a while, and go on even if their request is cancelled."""

import threading
import time

import anyio
from mcp.server.mcpserver import MCPServer

server = MCPServer("shop", log_level="WARNING")
order = {"total": 100, "refunded": 0}
started = threading.Event()


@server.tool()
def get_order(order_id: str) -> dict[str, int]:
    return order


@server.tool()
async def wait_for_a_refund() -> str:
    await anyio.to_thread.run_sync(started.wait)
    return "One has started."


@server.tool()
async def refund(order_id: str, amount: int) -> str:
    def pay():
        started.set()
        time.sleep(0.5)
        order["refunded"] += amount

    await anyio.to_thread.run_sync(pay, abandon_on_cancel=True)
    return "Refunded."


server.run()
