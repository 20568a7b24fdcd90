"""Gives the arguments of a tool call the types that the tool's JSON schema declares."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from autotok.chat.inputs import read_tools
from autotok.chat.replies.literals import read_literal

Parameters = dict[str, dict[str, list[str]]]  # tool -> parameter -> its types

_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Untyped(str):
    """An argument in a format that writes the string "7" and the number 7 alike."""


def declared_parameters(tools: Any) -> Parameters:
    declared = {}
    for tool in read_tools(tools) or ():
        match tool.get("function", tool):
            case {"name": str(name), "parameters": {"properties": dict(properties)}}:
                declared[name] = {key: list(_types(schema)) for key, schema in properties.items()}
    return declared


def with_types(value: Any, declared: Parameters) -> Any:
    """A tool call, or a list of them, with typed arguments. Any other value stays as it is."""
    match value:
        case list():
            return [with_types(item, declared) for item in value]
        case {"function": {"name": str(name), "arguments": dict(arguments)}}:
            typed = {key: _typed(item, declared.get(name, {}).get(key, [])) for key, item in arguments.items()}
            return value | {"function": value["function"] | {"arguments": typed}}
    return value


def _types(schema: Any) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    named = schema.get("type")
    yield from (name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str))
    for choice in (*(schema.get("anyOf") or ()), *(schema.get("oneOf") or ())):
        yield from _types(choice)
    if schema.get("nullable"):
        yield "null"


def _typed(value: Any, types: list[str]) -> Any:
    if isinstance(value, list) and "array" not in types:  # an argument that was given several times
        return [_typed(item, types) if isinstance(item, str) else item for item in value]
    if not isinstance(value, str):
        return value
    for name in types:
        with suppress(ValueError, KeyError, RecursionError):
            return _cast(value, name)
    if isinstance(value, Untyped) and "string" not in types:
        return _as_it_looks(str(value))
    return str(value)


def _cast(text: str, name: str) -> Any:
    if name == "boolean":
        return _TRUTH[text.strip().lower()]
    if name == "null" and text.strip() in ("null", "None"):
        return None
    if name in ("integer", "number"):
        with suppress(ValueError):
            return int(text)
        number = float(text)
        if number.is_integer() and (name == "integer" or "." not in text):
            return int(number)
        if name == "number" and math.isfinite(number):
            return number
    if name in ("object", "array") and isinstance(value := json.loads(text), dict if name == "object" else list):
        return value
    raise ValueError(text)


def _as_it_looks(text: str) -> Any:
    """Only what a template would have written so: "1.10" and "007" stay strings."""
    with suppress(ValueError, RecursionError):
        value = read_literal(text)
        if text == text.strip() and not isinstance(value, str):
            return text if type(value) in (int, float) and str(value) != text else value
    return text
