"""One call of `pay(account)` through each interface, with `work` as the body of the tool."""

import asyncio
import inspect
import sys
from pathlib import Path

import agents
import pydantic_ai
import strands
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from mcp import StdioServerParameters
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import scripted_adk
import scripted_strands
from forestall.langchain import GateMiddleware
from forestall.openai_agents import guard
from forestall.pydantic_ai import GateCapability


def plain_tool(work):
    def pay(account: str):
        """Pays."""
        return work()

    return pay


def async_tool(work):
    async def pay(account: str):
        """Pays."""
        result = work()
        return await result if inspect.isawaitable(result) else result

    return pay


def bank(ending):
    script = str(Path(__file__).with_name("mcp_bank.py"))
    return StdioServerParameters(command=sys.executable, args=[script, ending])


class ToolCaller(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


def langchain_agent(gates, tool, account="a"):
    call = {"name": "pay", "args": {"account": account}, "id": "1"}
    model = ToolCaller(messages=iter([AIMessage("", tool_calls=[call]), "Done."]))
    middleware = [GateMiddleware(gates)]
    agent = create_agent(model, [tool], middleware=middleware, checkpointer=InMemorySaver())
    return agent.with_config(configurable={"thread_id": account})


def pydantic_agent(gates, tool, account="a", **settings):
    steps = iter([ToolCallPart("pay", {"account": account})])
    return pydantic_ai.Agent(
        FunctionModel(lambda *_: ModelResponse([next(steps, TextPart("Done."))])),
        tools=[tool] if tool else [],
        output_type=[str, pydantic_ai.DeferredToolRequests],
        capabilities=[GateCapability(gates)],
        **settings,
    )


def openai_agent(tools, name, args):
    steps = [[function_call(name, args, call_id=f"{name}-1")], [assistant_message("Done.")]]
    return agents.Agent(name, model=ScriptedModel(steps), tools=tools)


def openai_run(agent, given="Hi", account="a"):
    config = agents.RunConfig(tracing_disabled=True, group_id=account)
    return asyncio.run(agents.Runner.run(agent, given, run_config=config))


def by_guard(gates, work, account="a"):
    with gates.session(account):
        gates.guard(plain_tool(work))(account)


def by_async_guard(gates, work, account="a"):
    with gates.session(account):
        asyncio.run(gates.guard(async_tool(work))(account))


def by_call(gates, work, account="a"):
    gates.session(account).call("pay", {"account": account}, plain_tool(work))


def by_acall(gates, work, account="a"):
    asyncio.run(gates.session(account).acall("pay", {"account": account}, async_tool(work)))


def by_langchain(gates, work, account="a"):
    langchain_agent(gates, plain_tool(work), account).invoke({"messages": "Hi"})


def by_async_langchain(gates, work, account="a"):
    asyncio.run(langchain_agent(gates, async_tool(work), account).ainvoke({"messages": "Hi"}))


def by_pydantic_ai(gates, work, account="a"):
    agent = pydantic_agent(gates, async_tool(work), account)
    asyncio.run(agent.run("Hi", conversation_id=account))


def by_openai_agents(gates, work, account="a"):
    tools = guard(gates, [agents.function_tool(async_tool(work))])
    openai_run(openai_agent(tools, "pay", {"account": account}), account=account)


def by_adk(gates, work, account="a"):
    agent = scripted_adk.agent([async_tool(work)], [("pay", {"account": account})])
    with gates.session(account):
        scripted_adk.Chat(gates, agent).send()


def by_strands(gates, work, account="a"):
    tools = [strands.tool(plain_tool(work))]
    with gates.session(account):
        scripted_strands.agent(gates, tools, [("pay", {"account": account})])("Hi")


PLAIN = [by_guard, by_call, by_langchain, by_strands]
ASYNC = [by_async_guard, by_acall, by_async_langchain, by_pydantic_ai, by_openai_agents, by_adk]
