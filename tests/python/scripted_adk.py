"""An ADK app whose model follows a script."""

import asyncio
from typing import Any

from google.adk import Agent
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types

from forestall.adk import GatePlugin


class Script(BaseLlm):
    """A step is a text, a tool with its arguments, or a list of those."""

    model: str = "script"
    steps: Any

    async def generate_content_async(self, llm_request, stream=False):
        step = next(self.steps, "Done.")
        parts = [
            types.Part(text=it)
            if isinstance(it, str)
            else types.Part.from_function_call(name=it[0], args=it[1])
            for it in (step if isinstance(step, list) else [step])
        ]
        yield LlmResponse(content=types.Content(role="model", parts=parts))


def agent(tools, steps, name="desk", **settings):
    return Agent(name=name, model=Script(steps=iter(steps)), tools=tools, **settings)


class Chat:
    """With no `gates`, the app has no plugin of ours."""

    def __init__(self, gates, root, plugins=(), user="ann"):
        plugins = [*plugins, *([GatePlugin(gates)] if gates else [])]
        self.runner = InMemoryRunner(app=App(name="app", root_agent=root, plugins=plugins))
        self.runner.auto_create_session = True
        self.user = user
        self.events = []

    async def asend(self, part="Hi"):
        part = types.Part(text=part) if isinstance(part, str) else part
        message = types.Content(role="user", parts=[part])
        run = self.runner.run_async(user_id=self.user, session_id="s", new_message=message)
        self.events = [event async for event in run]
        return self

    def send(self, part="Hi"):
        return asyncio.run(self.asend(part))

    def answer(self, is_confirmed):
        [question] = self.questions
        answer = types.FunctionResponse(
            id=question.id, name=question.name, response={"confirmed": is_confirmed}
        )
        return self.send(types.Part(function_response=answer))

    @property
    def questions(self):
        calls = (call for event in self.events for call in event.get_function_calls())
        return [call for call in calls if call.name == "adk_request_confirmation"]

    @property
    def results(self):
        return [it.response for event in self.events for it in event.get_function_responses()]

    @property
    def reply(self):
        return [event for event in self.events if event.content][-1].content.parts[0].text
