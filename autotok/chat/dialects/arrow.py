"""Arrow gives every row of a data set the keys of all rows, and fills those that a row lacked with null."""

from typing import Any

from autotok.chat.conversation import Message, calls_of, function_of

_VALUES = frozenset({"default", "const", "enum", "examples", "example"})  # in a JSON schema, these hold data
_BY_NAME = frozenset({"properties", "patternProperties", "$defs", "definitions"})  # their keys are not keywords


def without_nulls(schema: Any, keys_are_names: bool = False) -> Any:
    """A tool or its JSON schema, where null means something only as a value such as the `default`."""
    if isinstance(schema, list | tuple):
        return list(map(without_nulls, schema))
    if type(schema) is not dict:
        return schema
    kept = {}
    for key, value in schema.items():
        if key in _VALUES and not keys_are_names:
            if value is not None or key in ("default", "const"):
                kept[key] = value
        elif value is not None:
            kept[key] = without_nulls(value, key in _BY_NAME and not keys_are_names)
    return kept


def drop_undeclared_nulls(messages: list[Message], tools: list[Message]) -> None:
    """A null argument that its tool does not declare belongs to another row's call."""
    declared = {}
    for tool in map(function_of, tools):
        match tool:
            case {"name": str(name), "parameters": {"properties": dict(properties), **rest}}:
                if not rest.get("additionalProperties"):
                    declared[name] = properties
    for function in (function_of(call) for message in messages for call in calls_of(message)):
        arguments, names = function.get("arguments"), declared.get(str(function.get("name")))
        if names is not None and type(arguments) is dict:
            function["arguments"] = {
                key: value for key, value in arguments.items() if value is not None or key in names
            }
