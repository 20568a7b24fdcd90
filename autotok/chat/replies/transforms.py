"""The `transform` of a field: JSON data in which a string such as "{content.name}" stands for a parsed value."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from autotok.chat.replies.errors import InvalidResponseTemplate

_PLACEHOLDER = re.compile(r"\{(\w+(?:\.\w+)*)\}")


def check_transform(shape: Any, where: str) -> None:
    if isinstance(shape, dict | list):
        for item in shape.values() if isinstance(shape, dict) else shape:
            check_transform(item, where)
    elif isinstance(shape, str) and (found := _PLACEHOLDER.search(shape)) and found[0] != shape:
        raise InvalidResponseTemplate(f"{where} has {shape!r}, but a placeholder has to be the whole string")


def filled(shape: Any, values: Mapping[str, Any], optional: Collection[str] = ()) -> Any:
    """Raises `ValueError` where a value is missing, unless it is for one of the `optional` keys."""
    match shape:
        case list():
            return [filled(item, values) for item in shape]
        case dict():
            result = {}
            for key, item in shape.items():
                try:
                    result[key] = filled(item, values)
                except ValueError:
                    if key not in optional:
                        raise
            return result
        case str() if found := _PLACEHOLDER.fullmatch(shape):
            value: Any = values
            for key in found[1].split("."):
                if not isinstance(value, Mapping) or key not in value:
                    raise ValueError(f"there is no value for {shape}")
                value = value[key]
            return value
    return shape
