"""The Python package and its adapters. A driver gives the outcome of each call."""

import asyncio
import copy
import functools
import io
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import agents
import agents.testing
import pydantic_ai
import strands
from google import adk
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, BaseTool
from google.genai import types
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.types import Command
from pydantic import AfterValidator, Field
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from strands.tools import PythonAgentTool

import forestall
import forestall.adk
import forestall.strands
import typed_tools
from forestall.langchain import GateMiddleware
from forestall.openai_agents import guard
from forestall.pydantic_ai import GateCapability
from scenario import Outcome, RefusedError

_NORMALISED = Annotated[str, AfterValidator(typed_tools.Normalised.normalise)]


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

    def aliased(amount: Annotated[int, Field(alias="refundAmount")] = 10):
        return tool()

    def normalising(account: _NORMALISED):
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
        status = "error" if result.get("isError") else "success"
        return ToolMessage(result["content"], artifact=artifact, status=status, tool_call_id="1")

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


class AdkScript(BaseLlm):
    parts: list

    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=types.Content(role="model", parts=[self.parts.pop(0)]))


@driver(host_has_schemas=True)
def adk_agent(gates, scenario, call, tool):
    class Declared(BaseTool):
        def _get_declaration(self):
            schema = scenario.schema_of(call.tool)
            return types.FunctionDeclaration(name=call.tool, parameters_json_schema=schema)

        async def run_async(self, **_):
            return tool()

    def in_place_of_the_agent(callback_context):
        return types.Content(role="model", parts=[types.Part(text=tool())])

    if scenario.model:
        # Of ADK's tools, only an agent validates its arguments as a whole.
        model = getattr(typed_tools, scenario.model)
        defined = AgentTool(
            adk.Agent(
                name=call.tool, input_schema=model, before_agent_callback=in_place_of_the_agent
            )
        )
    else:
        defined = Declared(name=call.tool, description="A tool.")
    parts = [
        types.Part.from_function_call(name=call.tool, args=call.args),
        types.Part(text="Done."),
    ]
    agent = adk.Agent(name="desk", model=AdkScript(model="script", parts=parts), tools=[defined])
    app = App(name="app", root_agent=agent, plugins=[forestall.adk.GatePlugin(gates)])
    run = InMemoryRunner(app=app).run_debug("Hi", session_id=scenario.session, quiet=True)
    [answer] = [one for event in asyncio.run(run) for one in event.get_function_responses()]
    return answer.response.get("error")


class StrandsScript(strands.models.Model):
    update_config = structured_output = None

    def __init__(self, call):
        self.calls = [call]

    def get_config(self):
        return {}

    async def stream(self, *_, **__):
        yield {"messageStart": {"role": "assistant"}}
        if self.calls:
            call = self.calls.pop()
            start = {"toolUse": {"name": call.tool, "toolUseId": "1"}}
            yield {"contentBlockStart": {"start": start}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(call.args)}}}}
            stop_reason = "tool_use"
        else:
            yield {"contentBlockDelta": {"delta": {"text": "Done."}}}
            stop_reason = "end_turn"
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": stop_reason}}


@driver(host_has_schemas=True)
def strands_agent(gates, scenario, call, tool):
    def run(*_, **__):
        result = tool()
        if "mcp" not in call.answer:
            result = {"content": [{"text" if isinstance(result, str) else "json": result}]}
        status = "error" if result.get("isError") else "success"
        return {"toolUseId": "1", "status": status, **result}

    # Strands takes a `Field` only as a default.
    def aliased(amount: int = Field(10, alias="refundAmount")):
        return tool()

    # It also drops the validators of an `Annotated`, unless that is inside another type.
    def normalising(account: _NORMALISED | None):
        return tool()

    if scenario.model:
        function = {"Aliased": aliased, "Normalised": normalising}[scenario.model]
        defined = strands.tool(function, name=call.tool)
    else:
        schema = {"json": copy.deepcopy(scenario.schema_of(call.tool))}
        spec = {"name": call.tool, "description": "A tool.", "inputSchema": schema}
        defined = PythonAgentTool(call.tool, spec, run)
    plugins = [forestall.strands.GatePlugin(gates)]
    agent = strands.Agent(
        StrandsScript(call), tools=[defined], plugins=plugins, callback_handler=None
    )
    # Without a session manager, each agent has a new id.
    with gates.session(scenario.session):
        agent("Hi")
    result = agent.messages[-2]["content"][0]["toolResult"]
    return result["content"][0]["text"] if result["status"] == "error" else None
