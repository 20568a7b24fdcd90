"""What a tool's JSON schema says of a value, whether directly or through `$ref`, `allOf`, `anyOf` or `enum`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from autotok.chat.conversation import function_of
from autotok.chat.inputs import read_tools

Schema = dict[str, Any]

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_MAX_VISITS = 10_000  # for one value; references can multiply


def parameters_by_tool(tools: Any) -> dict[str, Schema]:
    functions = [function_of(tool) for tool in read_tools(tools) or ()]
    return {
        function["name"]: _as_schema(function.get("parameters") or function.get("input_schema"))
        for function in functions
        if isinstance(function.get("name"), str)
    }


def type_of(value: Any) -> str:
    return _TYPES.get(type(value), "null")


def alternatives(schema: Any, root: Schema) -> list[Schema]:
    """Schemas without references or choices, one of which a value has to fit. Each has at most one `type`."""
    return list(_Expansion(root).alternatives(schema, ()))


def properties_of(schema: Schema) -> dict[str, Any]:
    """A name that is only listed as required takes any value."""
    declared = _as_schema(schema.get("properties"))
    return declared | {name: {} for name in required_of(schema) if name not in declared}


def required_of(schema: Schema) -> list[str]:
    return [name for name in _as_list(schema.get("required")) if isinstance(name, str)]


class _Expansion:
    def __init__(self, root: Schema) -> None:
        self._root, self._visits = root, 0

    def alternatives(self, schema: Any, path: tuple[str, ...]) -> Iterator[Schema]:
        """`path` has the references that led here."""
        self._visits += 1
        if self._visits > _MAX_VISITS or not isinstance(schema, dict):
            yield {}
            return
        own = dict(schema)
        groups = [list(self.alternatives(part, path)) for part in _as_list(own.pop("allOf", None))]
        if isinstance(reference := own.pop("$ref", None), str):
            if reference in path:
                return
            groups.append(list(self.alternatives(self._target(reference), (*path, reference))))
        for keyword in ("anyOf", "oneOf"):
            if choices := _as_list(own.pop(keyword, None)):
                groups.append([found for choice in choices for found in self.alternatives(choice, path)])
        is_nullable = own.pop("nullable", False)
        found = _by_type(own)
        for group in groups:
            pairs = (_intersection(first, second) for first in found for second in group)
            found = list(islice((both for both in pairs if both is not None), _MAX_VISITS))
        yield from found
        if is_nullable:
            yield {"type": "null"}

    def _target(self, reference: str) -> Any:
        target: Any = self._root if reference.startswith("#") else None
        for key in unquote(reference).split("/")[1:]:
            target = _as_schema(target).get(key.replace("~1", "/").replace("~0", "~"))
        return target


def _by_type(schema: Schema) -> list[Schema]:
    named = schema.pop("type", None)
    types = [name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str)]
    values = [schema.pop("const")] if "const" in schema else _as_list(schema.get("enum"))
    if not values:
        return [schema | {"type": name} for name in types] or [schema]
    kinds = dict.fromkeys(map(type_of, values))
    return [schema | {"type": kind, "enum": [value for value in values if type_of(value) == kind]} for kind in kinds]


def _intersection(first: Schema, second: Schema) -> Schema | None:
    both, types = first | second, {first.get("type"), second.get("type")} - {None}
    if types == {"integer", "number"}:
        both["type"] = "integer"
    elif len(types) > 1:
        return None
    if "enum" in first and "enum" in second:
        both["enum"] = [value for value in first["enum"] if value in second["enum"]]
    if "properties" in both:
        both["properties"] = properties_of(first) | _as_schema(second.get("properties"))
        both["required"] = list(dict.fromkeys([*required_of(first), *required_of(second)]))
    return both


def _as_schema(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []
