"""A call that may have run is never recorded as failed."""

import asyncio
import functools
import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager, suppress
from itertools import pairwise

import agents
import fastmcp
import httpx
import httpx2
import pydantic_ai
import pytest
import requests
from fastmcp.client.transports import StdioTransport
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.types import Command
from mcp import Client, MCPError
from pydantic import BaseModel, field_validator

import runners
from forestall.openai_agents import guard
from ledger import Ledger
from runners import async_tool, bank, langchain_agent, plain_tool, pydantic_agent
from service import wait_until

HI = {"messages": "Hi"}


@pytest.fixture
def ledger():
    return Ledger()


def raising(error):
    def work():
        raise error

    return work


def chained(*errors, link="__cause__"):
    for outer, inner in pairwise(errors):
        setattr(outer, link, inner)
    return errors[0]


def state_after(ledger, work, run=runners.by_call):
    with suppress(Exception):
        run(ledger.gates, work)
    [state] = ledger.history()
    return state


@pytest.mark.parametrize("run", runners.PLAIN + runners.ASYNC)
@pytest.mark.parametrize(("kind", "state"), [(TimeoutError, "pending"), (ValueError, "failed")])
def test_on_every_interface_a_timeout_is_pending_and_an_error_is_failed(ledger, run, kind, state):
    assert state_after(ledger, raising(chained(RuntimeError(), kind())), run) == state


@pytest.mark.parametrize("run", runners.PLAIN + runners.ASYNC)
def test_on_every_interface_a_result_that_is_json_text_is_parsed(ledger, run):
    run(ledger.gates, lambda: "42")
    assert ledger.has_result(42)


def answered(status):
    request = httpx.Request("POST", "http://127.0.0.1")
    return httpx.HTTPStatusError("", request=request, response=httpx.Response(status))


def cycle():
    error = ValueError()
    return chained(error, KeyError(), error)


@pytest.mark.parametrize(
    ("error", "state"),
    [
        (chained(ValueError(), KeyError(), TimeoutError(), link="__context__"), "pending"),
        (ExceptionGroup("", [ValueError(), ExceptionGroup("", [TimeoutError()])]), "pending"),
        (chained(ValueError(), asyncio.CancelledError()), "pending"),
        (subprocess.TimeoutExpired("pay", 1), "pending"),
        (MCPError(-32001, "Timed out"), "pending"),
        (MCPError(0, "Request cancelled"), "pending"),
        (MCPError(-32000, "Connection closed"), "pending"),
        (answered(504), "pending"),
        # The first try was sent, and the second could not connect.
        (chained(httpx.ConnectError(""), httpx.ReadTimeout(""), link="__context__"), "pending"),
        (chained(httpx.ConnectError(""), ConnectionRefusedError(), TimeoutError()), "pending"),
        (chained(MCPError(-32000, "Connection closed"), httpx2.ConnectError("")), "failed"),
        (MCPError(-32000, "No such account"), "failed"),
        (answered(400), "failed"),
        (ExceptionGroup("", [ValueError()]), "failed"),
        (ValueError("Account closed"), "failed"),
        (cycle(), "failed"),
    ],
    ids=repr,
)
def test_which_errors_leave_a_call_pending(ledger, error, state):
    assert state_after(ledger, raising(error)) == state


@pytest.mark.parametrize("run", [runners.by_call, runners.by_acall])
def test_a_retry_does_not_inherit_the_timeout_that_it_handles(ledger, run):
    try:
        raise TimeoutError
    except TimeoutError:
        assert state_after(ledger, raising(ValueError()), run) == "failed"


async def post_async(url, seconds):
    async with httpx2.AsyncClient(timeout=seconds, trust_env=False) as client:
        await client.post(url)


CLIENTS = {
    "httpx": lambda url, seconds: httpx.post(url, timeout=seconds),
    "async httpx2": lambda url, seconds: asyncio.run(post_async(url, seconds)),
    "requests": lambda url, seconds: requests.post(url, timeout=seconds),
    "urllib": lambda url, seconds: urllib.request.urlopen(url, b"", seconds),
}


@contextmanager
def server_that(behaviour):
    def hang_up():
        with listener.accept()[0] as connection:
            connection.recv(4096)

    with socket.socket() as listener, socket.socket() as queued:
        listener.bind(("127.0.0.1", 0))
        if behaviour != "refuses":
            listener.listen(0)
        if behaviour == "is full":
            queued.connect(listener.getsockname())
        if behaviour == "hangs up":
            threading.Thread(target=hang_up, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("post", CLIENTS.values(), ids=CLIENTS)
@pytest.mark.parametrize(
    ("behaviour", "seconds", "state"),
    [
        ("is silent", 0.5, "pending"),
        ("hangs up", 30, "pending"),
        ("refuses", 30, "failed"),
        pytest.param(
            "is full",
            0.1,
            "failed",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's backlog"),
        ),
    ],
)
def test_a_request_is_pending_once_sent(ledger, monkeypatch, post, behaviour, seconds, state):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with server_that(behaviour) as url:
        assert state_after(ledger, lambda: post(url, seconds)) == state


MCP_ENDINGS = [("hangs", 0.2, "pending"), ("dies", 30, "pending"), ("refuses", 30, "failed")]


@pytest.mark.parametrize(("ending", "seconds", "state"), MCP_ENDINGS)
def test_an_mcp_error_that_a_langchain_tool_handles(ledger, ending, seconds, state):
    async def pay(account: str):
        """Pays."""
        try:
            async with Client(bank(ending)) as client:
                result = await client.call_tool("pay", {"account": account}, seconds)
        except Exception as error:
            raise ToolException("No answer.") from error
        raise ToolException(result.content[0].text)

    tool = StructuredTool.from_function(coroutine=pay, handle_tool_error=True)
    messages = asyncio.run(langchain_agent(ledger.gates, tool).ainvoke(HI))["messages"]
    assert (messages[2].status, ledger.history()) == ("error", [state])


@pytest.mark.filterwarnings("ignore:.*beta")
@pytest.mark.parametrize(("ending", "seconds", "state"), MCP_ENDINGS)
def test_langchains_own_mcp_tool(ledger, ending, seconds, state):
    from langchain.mcp import as_langchain_tool

    async def converse():
        server = bank(ending)
        transport = StdioTransport(server.command, server.args, keep_alive=False)
        async with fastmcp.Client(transport) as client:
            [listed] = await client.list_tools()
            client.call_tool = functools.partial(client.call_tool, timeout=seconds)
            tool = await as_langchain_tool(listed, client)
            return await langchain_agent(ledger.gates, tool).ainvoke(HI)

    assert (asyncio.run(converse())["messages"][2].status, ledger.history()) == ("error", [state])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_langchain_tool_class_is_watched_and_keeps_its_state(ledger, is_async):
    class Pay(BaseTool):
        calls: int = 0

        def _run(self, account: str, run_manager=None):
            self.calls += bool(run_manager)
            raise ToolException("No answer.") from TimeoutError()

    tool = Pay(name="pay", description="Pays.", handle_tool_error=True)
    agent = langchain_agent(ledger.gates, tool)
    asyncio.run(agent.ainvoke(HI)) if is_async else agent.invoke(HI)
    assert (tool.calls, ledger.history()) == (1, ["pending"])


def test_a_langchain_tool_with_its_own_way_in_keeps_its_state(ledger):
    class Counted(StructuredTool):
        calls: int = 0

        def invoke(self, *args, **kwargs):
            self.calls += 1
            return super().invoke(*args, **kwargs)

    tool = Counted.from_function(plain_tool(lambda: "Paid."))
    langchain_agent(ledger.gates, tool).invoke(HI)
    assert (tool.calls, ledger.history()) == (1, ["ok"])


@pytest.mark.parametrize(
    ("result", "response_format"),
    [("Paid.", "content_and_artifact"), (Command(update={"messages": []}), "content")],
)
def test_a_result_that_langchain_refuses_is_still_a_success(ledger, result, response_format):
    tool = StructuredTool.from_function(plain_tool(lambda: result), response_format=response_format)
    with pytest.raises(ValueError, match=r"two-tuple|matching ToolMessage"):
        langchain_agent(ledger.gates, tool).invoke(HI)
    assert (ledger.history(), ledger.lock()) == (["ok"], "free")


def forever():
    return asyncio.Event().wait()


@pytest.mark.parametrize("level", ["tool", "agent"])
def test_a_pydantic_ai_timeout_is_pending(ledger, level):
    timeouts = {level: 0.01}
    tool = pydantic_ai.Tool(async_tool(forever), timeout=timeouts.get("tool"))
    agent = pydantic_agent(ledger.gates, tool, tool_timeout=timeouts.get("agent"))
    asyncio.run(agent.run("Hi", conversation_id="a"))
    assert (ledger.history(), ledger.lock()) == (["pending"], "ran out")


def time_out_in_pydantic_ai(gates, pay, _started):
    agent = pydantic_agent(gates, pydantic_ai.Tool(pay, timeout=0.5))
    return agent.run("Hi", conversation_id="a")


async def cancel_in_langchain(gates, pay, started):
    run = asyncio.create_task(langchain_agent(gates, pay).ainvoke(HI))
    await asyncio.to_thread(started.wait)
    run.cancel()
    await asyncio.wait([run])


@pytest.mark.parametrize("stop_waiting", [time_out_in_pydantic_ai, cancel_in_langchain])
@pytest.mark.parametrize(("end", "state"), [(str, "ok"), (raising(ValueError()), "failed")])
def test_a_thread_that_outlives_its_caller_keeps_the_lock_and_ends_the_call(
    stop_waiting, end, state
):
    ledger = Ledger("300ms")
    started = threading.Event()
    may_end = threading.Event()

    def work():
        started.set()
        may_end.wait()
        return end()

    with asyncio.Runner() as runner:
        try:
            runner.run(stop_waiting(ledger.gates, plain_tool(work), started))
            assert (ledger.history(), ledger.lock()) == (["pending"], "held")
        finally:
            may_end.set()
    wait_until(lambda: ledger.history() == [state])
    assert ledger.lock() == "free"


def run_in_openai_agents(ledger, tool):
    runners.openai_run(runners.openai_agent(guard(ledger.gates, [tool]), "pay", {"account": "a"}))


@pytest.mark.parametrize("behaviour", ["error_as_result", "raise_exception"])
def test_an_openai_agents_timeout_is_pending(ledger, behaviour):
    tool = agents.function_tool(async_tool(forever), timeout=0.5, timeout_behavior=behaviour)
    with suppress(agents.ToolTimeoutError):
        run_in_openai_agents(ledger, tool)
    assert ledger.history() == ["pending"]


class Receipt(BaseModel):
    number: int

    @field_validator("number")
    @classmethod
    def divide(cls, number):
        return 1 // number


@pytest.mark.parametrize(
    ("work", "state"),
    [
        (lambda: {"number": 1}, "ok"),
        (lambda: {"number": "one"}, "pending"),
        (lambda: {"number": 0}, "pending"),
        (lambda: Receipt(number="one"), "failed"),
    ],
)
def test_a_result_that_fails_its_output_type_is_no_failure(ledger, work, state):
    run_in_openai_agents(ledger, agents.function_tool(plain_tool(work), output_type=Receipt))
    assert ledger.history() == [state]
