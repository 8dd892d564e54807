"""A function tool's arguments, from the model's JSON to what the tool will get."""

import json
from decimal import Decimal
from typing import Any

from agents import FunctionTool, ModelBehaviorError
from agents.function_schema import function_schema
from pydantic import BaseModel

from forestall._models import validated
from forestall._values import to_json


def parameters(tool: FunctionTool) -> type[BaseModel] | None:
    """The model that validates the tool's arguments. A tool that was built by hand has none."""
    try:
        schema = function_schema(
            tool.__wrapped__,
            name_override=tool.name,
            use_docstring_info=False,
            strict_json_schema=False,
        )
    except Exception:
        return None
    return schema.params_pydantic_model


def read_arguments(name: str, model: type[BaseModel] | None, text: str) -> dict[str, Any]:
    try:
        args = json.loads(text or "{}", parse_float=Decimal)
    except ValueError:
        args = None
    if not isinstance(args, dict):
        raise ModelBehaviorError(f"the arguments of `{name}` are not a JSON object")
    if model is None:
        return args
    # The SDK's validation starts from floats.
    return exact(validated(model, json.loads(text or "{}")))


def exact(args: object) -> dict[str, Any]:
    """As JSON values, with a Decimal for each fraction."""
    values: dict[str, Any] = json.loads(to_json(args), parse_float=Decimal)
    return values
