"""Gives the arguments of a tool call the types that the tool's JSON schema declares."""

import math
from contextlib import suppress
from typing import Any

from autotok.chat.replies.literals import read_literal
from autotok.chat.replies.schemas import Schema, alternatives, properties_of, type_of

_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Untyped(str):
    """An argument in a format that writes the string "7" and the number 7 alike. Without a schema, its look decides."""


def typed_arguments(arguments: dict[str, Any], parameters: Schema, quotes_strings: bool) -> dict[str, Any]:
    """With `quotes_strings`, the reply has marked each string as one, unless it is `Untyped`."""
    shapes = [properties_of(shape) for shape in alternatives(parameters, parameters)]
    typed = {}
    for key, value in arguments.items():
        allowed = [found for shape in shapes if key in shape for found in alternatives(shape[key], parameters)]
        typed[key] = _typed(value, allowed, quotes_strings)
    return typed


def _typed(value: Any, allowed: list[Schema], quotes_strings: bool) -> Any:
    types = [schema["type"] for schema in allowed if "type" in schema]
    if isinstance(value, list) and "array" not in types:  # an argument that was given several times
        return [_typed(item, allowed, quotes_strings) if isinstance(item, str) else item for item in value]
    if not isinstance(value, str):
        return value
    text, is_untyped = str(value), isinstance(value, Untyped)
    if "string" in types:
        if (quotes_strings and not is_untyped) or any(text in (schema.get("enum") or ()) for schema in allowed):
            return text
        looks = _as_it_looks(text)
        return looks if type_of(looks) in types or (type(looks) is int and "number" in types) else text
    for name in types:
        with suppress(ValueError, KeyError, RecursionError):
            return _cast(text, name)
    return _as_it_looks(text) if is_untyped else text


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
    if name in ("object", "array") and isinstance(value := read_literal(text), dict if name == "object" else list):
        return value
    raise ValueError(text)


def _as_it_looks(text: str) -> Any:
    """Only what a template would have written so: "1.10" and "007" stay strings."""
    with suppress(ValueError, RecursionError):
        value = read_literal(text)
        if text == text.strip() and not isinstance(value, str):
            return text if type(value) in (int, float) and str(value) != text else value
    return text
