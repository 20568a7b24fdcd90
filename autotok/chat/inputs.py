"""Copies the caller's messages, tools, documents and keywords into plain data.

A template can call any public method of what it is given, and some write files (`image.save`, `array.tofile`).
"""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence, Set
from enum import Enum
from functools import partial
from inspect import getattr_static, isroutine
from types import SimpleNamespace
from typing import Any

from autotok.chat.schema import get_json_schema
from autotok.errors import InputError, InputTypeError

_SCALARS = frozenset({str, int, float, bool, type(None)})


def plain(value: Any) -> Any:
    try:
        return _plain(value)
    except RecursionError:
        raise InputError("A message, tool or keyword contains itself or is nested too deeply. Flatten it.") from None


def _plain(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        for key, item in value.items():
            if type(item) is not str or type(key) is not str:
                return {_plain(key): _plain(item) for key, item in value.items()}
        return value.copy()  # the usual message
    if kind in _SCALARS:
        return value
    if kind is list:
        return [_plain(item) for item in value]
    return _plain_object(value)


def _plain_object(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _plain(dict(value))
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return "".join([value, ""])
    if isinstance(value, bytes | bytearray | memoryview | type):
        return f"<{type(value).__name__}>"
    if isinstance(value, Sequence | Set):
        return [_plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, SimpleNamespace):
        return _plain(vars(value))
    if hasattr(value, "model_dump"):  # pydantic, as in the clients of chat APIs
        return _plain(value.model_dump())
    if getattr(value, "shape", None) == ():  # a scalar of an array library
        return _plain(value.item())
    if getattr(getattr(value, "dtype", None), "kind", None) == "O":  # a list, as pandas reads it from Parquet
        return _plain(value.tolist())
    if hasattr(value, "shape") or getattr_static(value, "__str__") is object.__str__:
        return f"<{type(value).__name__}>"
    return str(value)


def read_variables(variables: Mapping[str, Any]) -> dict[str, Any]:
    """A function given as a keyword stays a function: the caller means the template to call it."""
    return {
        name: value if type(value) in _SCALARS or isroutine(value) else plain(value)
        for name, value in variables.items()
    }


def read_tools(tools: Any) -> list[dict[str, Any]] | None:
    if tools is None:
        return None
    read = partial(from_json, name="tools", expected="JSON schemas")
    listed = map(read, read_list(read(tools), "tools", "tools"))
    schemas = [get_json_schema(tool) if isroutine(tool) else tool for tool in listed]
    return _read_mappings(schemas, "tools", "a JSON schema as a dict, or a function with type hints and a docstring")


def read_documents(documents: Any) -> list[dict[str, Any]] | None:
    if documents is None:
        return None
    return _read_mappings(read_list(documents, "documents", "dicts"), "documents", "a dict with 'title' and 'text'")


def read_list(items: Any, name: str, expected: str) -> list[Any]:
    if type(items) is list:
        return items
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputTypeError(f"`{name}` has the type {type(items).__name__}. Pass a list of {expected}.")
    return list(items)


def from_json(value: Any, name: str, expected: str) -> Any:
    """Data sets keep tools and messages as JSON text, because their fields differ from row to row."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError) as error:
        raise InputTypeError(f"`{name}` has text that is not JSON ({error}). Pass a list of {expected}.") from None


def _read_mappings(items: list[Any], name: str, expected: str) -> list[dict[str, Any]]:
    copies = [plain(item) for item in items]
    for index, copy in enumerate(copies):
        if not isinstance(copy, dict):
            raise InputTypeError(f"{name}[{index}] has the type {type(items[index]).__name__}. Pass {expected}.")
    return copies
