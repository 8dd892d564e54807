"""The conversation in an ADK session, and the call that sends an agent back to it."""

from datetime import UTC, datetime
from typing import Any

from google.adk.agents import Context
from google.adk.events import Event, get_active_events
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from forestall._conversation import SEND_BACK_MARK, Messages, read_messages

SEND_BACK_TOOL = "forestall_finish"
# ADK's own, with which an agent that has an `output_schema` gives its reply.
OUTPUT_TOOL = "set_model_response"
# Gemini refuses a call that it has not signed, unless it has this in place of the signature.
_UNSIGNED = b"skip_thought_signature_validator"


def conversation(context: Context) -> Messages:
    said: list[dict[str, Any]] = []
    for event in get_active_events(context.session.events):
        at = datetime.fromtimestamp(event.timestamp, UTC)
        if event.author != "user":
            said.append({"role": "assistant", "text": _text(event.content), "at": at})
        elif not event.node_info.path:  # Another node wrote a node's input.
            said.append({"role": "user", "text": _text(event.content), "at": at})
        if _sends_back(event):
            said.append({"role": "user", "text": SEND_BACK_MARK, "at": at})
    return read_messages(said)


def reply(response: LlmResponse) -> str | None:
    """The words with which the model means to end its turn, or None if it does not."""
    parts = _parts(response.content)
    if response.partial or response.error_code or not parts:
        return None
    goes_on = response.get_function_calls() or parts[-1].code_execution_result
    return None if goes_on else _text(response.content)


def send_back(response: LlmResponse, message: str) -> None:
    """ADK goes on only after a call of a tool, so the reply gets one, which then fails."""
    call = types.FunctionCall(name=SEND_BACK_TOOL, args={"message": message})
    part = types.Part(function_call=call, thought_signature=_UNSIGNED)
    response.content = types.Content(role="model", parts=[*_parts(response.content), part])


def _sends_back(event: Event) -> bool:
    return any(
        answer.name in (SEND_BACK_TOOL, OUTPUT_TOOL) and SEND_BACK_MARK in str(answer.response)
        for answer in event.get_function_responses()
    )


def _parts(content: types.Content | None) -> list[types.Part]:
    return content.parts or [] if content else []


def _text(content: types.Content | None) -> str:
    return "\n".join(part.text for part in _parts(content) if part.text and not part.thought)
