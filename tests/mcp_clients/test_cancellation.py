"""The official Python client gives up on a refund that the official server goes on with."""

import os
import shutil
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

REFUND = ("refund", {"order_id": "A1", "amount": 80})


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_retry_after_a_cancellation_is_not_paid_as_well(binary, root, tmp_path, mode):
    policy = shutil.copytree(root / "examples/cookbook", tmp_path / "book") / "refund_limit.yaml"
    policy.write_text(policy.read_text() + "lock_timeout: 3s\n")
    shop = str(Path(__file__).with_name("slow_shop.py"))
    args = ["proxy", str(policy), "--", sys.executable, shop]
    proxy = StdioServerParameters(command=binary, args=args, env=dict(os.environ))
    async with Client(proxy, mode=mode) as client:
        async with anyio.create_task_group() as first:
            first.start_soon(client.call_tool, *REFUND)
            await client.call_tool("wait_for_a_refund")
            first.cancel_scope.cancel()
        retries = [(await client.call_tool(*REFUND)).content[0].text for _ in range(2)]
        order = await client.call_tool("get_order", {"order_id": "A1"})
    assert "may have run" in retries[0]
    assert "Refund at most 20" in retries[1]
    assert order.structured_content["refunded"] == 80
