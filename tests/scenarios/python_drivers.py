"""The Python package and its adapters. A driver gives the outcome of each call."""

import asyncio
import functools
import io
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import agents
import agents.testing
import pydantic_ai
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.types import Command
from pydantic import AfterValidator, Field
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import forestall
import typed_tools
from forestall.langchain import GateMiddleware
from forestall.openai_agents import guard
from forestall.pydantic_ai import GateCapability
from scenario import Outcome, RefusedError


def driver(*, host_has_schemas):
    """Makes a driver of a function that makes one call, and gives what the model was told."""

    def decorate(make_call):
        @functools.wraps(make_call)
        def drive(scenario, _binary, folder):
            policy = scenario.write_policy(folder, {}, host_has_schemas=host_has_schemas)
            try:
                gates = forestall.load(policy, lookups={"order": _lookup(scenario)})
            except forestall.PolicyError as error:
                raise RefusedError(error) from None
            for call in scenario.calls:
                yield _outcome(functools.partial(make_call, gates, scenario, call), call)

        return drive

    return decorate


def _lookup(scenario):
    async def order(id):
        record = scenario.record(id)
        if "hangs" in record:
            await asyncio.Event().wait()
        return _result(record)

    return order


def _result(answer):
    if "fails" in answer:
        raise RuntimeError(answer["fails"])
    return answer.get("value", answer.get("mcp", answer.get("text")))


def _outcome(make_call, call):
    ran = []

    def tool():
        ran.append(call)
        return _result(call.answer)

    handler = logging.StreamHandler(io.StringIO())
    logging.getLogger("forestall").addHandler(handler)
    try:
        told = make_call(tool)
    except RuntimeError:
        told = None
    finally:
        logging.getLogger("forestall").removeHandler(handler)
    return Outcome.of_refusal(None if ran else str(told), handler.stream.getvalue())


def _typed(scenario, tool):
    """The tool as a function with a parameter for each field of the scenario's model."""
    normalised = Annotated[str, AfterValidator(typed_tools.Normalised.normalise)]

    def aliased(amount: Annotated[int, Field(alias="refundAmount")] = 10):
        return tool()

    def normalising(account: normalised):
        return tool()

    return {"Aliased": aliased, "Normalised": normalising}[scenario.model]


@driver(host_has_schemas=False)
def guarded_function(gates, scenario, call, tool):
    guarded = gates.guard(name=call.tool)(lambda **_: tool())
    with gates.session(scenario.session):
        if scenario.session:
            return guarded(**call.args)
        # A new thread does not inherit the session.
        with ThreadPoolExecutor() as pool:
            return pool.submit(guarded, **call.args).result()


class Scripted(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


@driver(host_has_schemas=True)
def langchain(gates, scenario, call, tool):
    def run(**_):
        try:
            result = tool()
        except RuntimeError as error:
            failure = ToolMessage(str(error), tool_call_id="1", status="error")
            return [Command(update={"messages": [failure]})]
        if "mcp" not in call.answer:
            return result
        structured = result.get("structuredContent")
        artifact = structured and {"structured_content": structured}
        return ToolMessage(result["content"], artifact=artifact, tool_call_id="1")

    schema = getattr(typed_tools, scenario.model or "", None) or scenario.schema_of(call.tool)
    defined = StructuredTool(name=call.tool, description="A tool.", args_schema=schema, func=run)
    asking = AIMessage("", tool_calls=[{"name": call.tool, "args": call.args, "id": "1"}])
    agent = create_agent(
        Scripted(messages=iter([asking, "Done."])), [defined], middleware=[GateMiddleware(gates)]
    )
    config = {"configurable": {"thread_id": scenario.session} if scenario.session else {}}
    return agent.invoke({"messages": "Hi"}, config)["messages"][-2].content


@driver(host_has_schemas=True)
def pydantic_ai_agent(gates, scenario, call, tool):
    steps = iter([ToolCallPart(call.tool, call.args), TextPart("Done.")])
    if scenario.model:
        defined = pydantic_ai.Tool(_typed(scenario, tool), name=call.tool)
    else:
        schema = scenario.schema_of(call.tool)
        defined = pydantic_ai.Tool.from_schema(lambda **_: tool(), call.tool, "A tool.", schema)
    agent = pydantic_ai.Agent(
        FunctionModel(lambda *_: ModelResponse([next(steps)])),
        tools=[defined],
        capabilities=[GateCapability(gates)],
    )
    run = asyncio.run(agent.run("Hi", conversation_id=scenario.session))
    return run.all_messages()[-2].parts[0].content


@driver(host_has_schemas=True)
def openai_agent(gates, scenario, call, tool):
    async def invoke(*_):
        return tool()

    if scenario.model:
        defined = agents.function_tool(_typed(scenario, tool), name_override=call.tool)
    else:
        schema = scenario.schema_of(call.tool)
        defined = agents.FunctionTool(call.tool, "", schema, invoke, strict_json_schema=False)
    asking = agents.testing.function_call(call.tool, call.args, call_id="1")
    model = agents.testing.ScriptedModel([[asking], [agents.testing.assistant_message("Done.")]])
    agent = agents.Agent("desk", model=model, tools=guard(gates, [defined]))
    config = agents.RunConfig(tracing_disabled=True, group_id=scenario.session)
    try:
        asyncio.run(agents.Runner.run(agent, "Hi", run_config=config))
    except agents.UserError as error:
        raise error.__cause__ from None
    return model.last_call.input[-1]["output"]
