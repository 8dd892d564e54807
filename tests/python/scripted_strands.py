"""A Strands agent whose model follows a script."""

import json
import uuid

from strands import Agent
from strands.models import Model

from forestall.strands import GatePlugin


class Script(Model):
    """A step is a text, a tool with its arguments, or a list of those tools."""

    update_config = structured_output = None

    def __init__(self, steps):
        self.steps = iter(steps)

    def get_config(self):
        return {}

    async def stream(self, *_, **__):
        step = next(self.steps, "Done.")
        yield {"messageStart": {"role": "assistant"}}
        if isinstance(step, str):
            yield {"contentBlockDelta": {"delta": {"text": step}}}
            yield {"contentBlockStop": {}}
            yield {"messageStop": {"stopReason": "end_turn"}}
            return
        for name, args in step if isinstance(step, list) else [step]:
            call = {"name": name, "toolUseId": uuid.uuid4().hex}
            yield {"contentBlockStart": {"start": {"toolUse": call}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(args)}}}}
            yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use"}}


def agent(gates, tools, steps, **settings):
    plugins = [GatePlugin(gates)]
    return Agent(Script(steps), tools=tools, plugins=plugins, callback_handler=None, **settings)


def results(agent):
    """The status and the text of each result that the model was given."""
    blocks = (block for message in agent.messages for block in message["content"])
    found = (block["toolResult"] for block in blocks if "toolResult" in block)
    return [(result["status"], result["content"][0].get("text")) for result in found]


def answer(agent, paused, response):
    [question] = paused.interrupts
    return agent([{"interruptResponse": {"interruptId": question.id, "response": response}}])
