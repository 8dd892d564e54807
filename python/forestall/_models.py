"""Validated arguments under the names that the tool's schema gave the model."""

from typing import Any

from pydantic import AliasChoices, BaseModel, RootModel
from pydantic.fields import FieldInfo


def validated(model: type[BaseModel] | None, args: Any) -> Any:
    """The arguments as the tool will get them, or as they came if it is going to refuse them."""
    if model is None:
        return args
    try:
        return by_schema_names(model.model_validate(args))
    except Exception:
        return args


def by_schema_names(value: Any) -> Any:
    """Unlike `model_dump`, it keeps every field and changes no value: it is what the tool gets."""
    match value:
        case RootModel():
            return by_schema_names(value.root)
        case BaseModel():
            fields = type(value).model_fields
            return {
                schema_name(name, fields.get(name)): by_schema_names(item) for name, item in value
            }
        case dict():
            return {key: by_schema_names(item) for key, item in value.items()}
        case list():
            return [by_schema_names(item) for item in value]
    return value


def schema_name(name: str, field: FieldInfo | None) -> str:
    alias = field.validation_alias if field else None
    choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
    return next((choice for choice in choices if isinstance(choice, str)), name)
