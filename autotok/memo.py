"""Cheap tables, and values computed at first need. No locks: a race repeats work, and a fork inherits none held."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_MAX_ENTRIES = 200_000
_MAX_KEY_LENGTH = 48


class Memo(dict[Key, Value]):
    """A function's results, looked up at the speed of a dict and bounded in memory."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        if not isinstance(key, str) or len(key) <= _MAX_KEY_LENGTH:
            if len(self) >= _MAX_ENTRIES:
                self.clear()
            self[key] = value
        return value


def look_up(table: Sequence[Value] | Mapping[Any, Value], keys: Sequence[Any]) -> list[Value]:
    """`[table[key] for key in keys]` at twice the speed."""
    return list(itemgetter(*keys)(table)) if len(keys) > 1 else [table[key] for key in keys]


if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy:
        """`functools.cached_property`, which before Python 3.12 holds one lock for all instances."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))


__all__ = ["Memo", "lazy", "look_up"]
