"""Where a field stands in the text of a JSON file."""

import json
import re
from collections.abc import Iterator
from itertools import count

_BETWEEN = re.compile(r"[\s,:]*")
_read = json.JSONDecoder().raw_decode


def line_of_field(text: str, field: str) -> int | None:
    """The line of a dotted path, or of as much of it as exists."""
    found, start = None, _next(text, 0)
    try:
        while field:
            for key, key_start, value_start in _members(text, start):
                if field == key or field.startswith(f"{key}."):  # a key may hold dots
                    field, found, start = field[len(key) + 1 :], key_start, value_start
                    break
            else:
                break
    except (ValueError, IndexError, RecursionError):
        pass
    return None if found is None else text.count("\n", 0, found) + 1


def _members(text: str, start: int) -> Iterator[tuple[str, int, int]]:
    """The key or index of each member of the object or list at `start`, where it begins, and where its value does."""
    if text[start] not in "{[":
        return
    at = _next(text, start + 1)
    for index in count():
        if text[at] in "}]":
            return
        key, end = _read(text, at) if text[start] == "{" else (index, at)
        yield str(key), at, _next(text, end)
        at = _next(text, _read(text, _next(text, end))[1])


def _next(text: str, at: int) -> int:
    match = _BETWEEN.match(text, at)
    return match.end() if match else at
