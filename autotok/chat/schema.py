"""Describes a typed function with a Google-style docstring as a tool."""

import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from autotok.errors import InputError, InputTypeError

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_CONTAINERS = {list: "array", tuple: "array", dict: "object"}
# By name, so that neither library is imported.
_MEDIA = {("PIL.Image", "Image"): "image", ("torch", "Tensor"): "audio"}
_HEADING = re.compile(r"^[ \t]*(Args|Returns|Raises):", re.MULTILINE)
_ENTRY = re.compile(r"(\w+)(?: ?\([^()]*\))?:(.*)")
_CHOICES = re.compile(r"\(choices:(.*)\)$", re.IGNORECASE)


class _Undescribable(Exception):
    """The cause and the fix, before the function's name is put in front."""


def get_json_schema(function: Callable[..., Any]) -> dict[str, Any]:
    """The tool schema of a function whose every parameter has a type hint and an entry under `Args:`.

    An entry that ends in `(choices: ["a", "b"])` gives an enum.
    """
    if not callable(function) or not hasattr(function, "__name__"):
        raise InputTypeError(f"A {type(function).__name__} cannot be described as a tool. Pass a named function.")
    try:
        return {"type": "function", "function": _describe(function)}
    except _Undescribable as problem:
        raise InputError(f"The function {function.__name__} cannot be described as a tool: {problem}") from None


def _describe(function: Callable[..., Any]) -> dict[str, Any]:
    docstring = inspect.getdoc(function)
    if not docstring:
        raise _Undescribable("it has no docstring. Add one, with its parameters under 'Args:'.")
    summary, *rest = _HEADING.split(docstring)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    descriptions = _read_entries(sections.get("Args", ""))
    try:
        hints, parameters = get_type_hints(function), inspect.signature(function).parameters
    except (AttributeError, NameError, SyntaxError, TypeError, ValueError) as error:
        raise _Undescribable(f"its type hints cannot be read ({error}). Import their types at module level.") from None

    properties, required = {}, []
    for position, (name, parameter) in enumerate(parameters.items()):
        if name not in hints:
            if position == 0 and name in ("self", "cls"):
                continue
            raise _Undescribable(f"{name!r} has no type hint. Add one.")
        if name not in descriptions:
            raise _Undescribable(f"its docstring does not describe {name!r}. Add '{name}: ...' under 'Args:'.")
        properties[name] = _schema_of(hints[name]) | _read_description(name, descriptions[name])
        if parameter.default is parameter.empty:
            required.append(name)

    tool: dict[str, Any] = {
        "name": function.__name__,
        "description": summary.strip(),
        "parameters": {"type": "object", "properties": properties} | ({"required": required} if required else {}),
    }
    if "return" in hints:
        with suppress(_Undescribable):  # the model never writes the result, so the tool works without its type
            tool["return"] = _schema_of(hints["return"])
            if "Returns" in sections:
                tool["return"]["description"] = sections["Returns"].strip()
    return tool


def _read_entries(section: str) -> dict[str, str]:
    """`name: text` entries. A line that is indented further continues the entry above."""
    entries: dict[str, str] = {}
    name, entry_indent = None, 0
    for line in filter(str.strip, section.splitlines()):
        indent = len(line) - len(line.lstrip())
        entry = _ENTRY.fullmatch(line.strip())
        if entry and (name is None or indent <= entry_indent):
            name, entry_indent = entry[1], indent
            entries[name] = entry[2].strip()
        elif name is not None:
            entries[name] = f"{entries[name]} {line.strip()}".lstrip()
    return entries


def _read_description(name: str, text: str) -> dict[str, Any]:
    found = _CHOICES.search(text)
    if not found:
        return {"description": text}
    choices = None
    with suppress(ValueError):
        choices = json.loads(found[1])
    if not isinstance(choices, list):
        raise _Undescribable(f'the choices of {name!r} are not a JSON list. Write (choices: ["a", "b"]).')
    enum = [choice.strip() if isinstance(choice, str) else choice for choice in choices]
    return {"enum": enum, "description": text[: found.start()].strip()}


def _schema_of(hint: Any) -> dict[str, Any]:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint is Any:
        return {}
    if origin is Union or origin is UnionType:
        return _union_schema(arguments)
    if origin is Literal:
        return _enum_schema(hint, list(arguments))
    if isinstance(hint, type) and issubclass(hint, Enum):
        return _enum_schema(hint, [member.value for member in hint])
    if not arguments:
        media = _MEDIA.get((getattr(hint, "__module__", ""), getattr(hint, "__name__", "")))
        return {"type": _SCALARS.get(origin) or _CONTAINERS.get(origin) or media or "object"}
    if origin is list:
        return {"type": "array", "items": _schema_of(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema_of(arguments[-1])}
    if origin is tuple and len(arguments) > 1 and ... not in arguments:
        return {"type": "array", "prefixItems": [_schema_of(argument) for argument in arguments]}
    raise _Undescribable(f"the type {hint} has no JSON schema. Use list[...] or dict[...], or pass a schema as a dict.")


def _union_schema(members: tuple[Any, ...]) -> dict[str, Any]:
    options = [_schema_of(member) for member in members if member is not NoneType]
    schema: dict[str, Any] = {"anyOf": options}
    if len(options) == 1:
        schema = options[0]
    elif all(list(option) == ["type"] for option in options):
        schema = {"type": _one_or_many(sorted(option["type"] for option in options))}
    return schema | {"nullable": True} if NoneType in members else schema


def _enum_schema(hint: Any, values: list[Any]) -> dict[str, Any]:
    if not values or any(type(value) not in _SCALARS for value in values):
        raise _Undescribable(f"the values of {hint} are not JSON scalars. Use text, numbers, booleans or None.")
    return {"type": _one_or_many([_SCALARS[type(value)] for value in values]), "enum": values}


def _one_or_many(names: list[str]) -> str | list[str]:
    distinct = list(dict.fromkeys(names))
    return distinct if len(distinct) > 1 else distinct[0]
