"""Cheap tables, and values that are computed at first need, once however many threads ask."""

import os
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from operator import itemgetter
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_MAX_ENTRIES = 200_000
_MAX_KEY_LENGTH = 48

# A lock for each value that is being built. A forked child lacks the threads that hold them, and builds for itself.
_BUILDING: dict[tuple[int, object], RLock] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_BUILDING.clear)

# Guards the methods of a subclass that has a target mode. A build may call those, so its holder waits for no build.
TARGET_MODE_LOCK: Any = RLock()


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


def once(store: MutableMapping[Key, Any], key: Key, build: Callable[[], Value]) -> Value:
    """`store[key]`. Where that is missing, one thread builds it while the others wait."""
    if key not in store:
        if TARGET_MODE_LOCK._is_owned():
            return store.setdefault(key, build())  # type: ignore[no-any-return]
        name = id(store), key
        with _BUILDING.setdefault(name, RLock()):
            try:
                if key not in store:
                    store.setdefault(key, build())
            finally:
                _BUILDING.pop(name, None)
    return store[key]  # type: ignore[no-any-return]


if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy:
        """`functools.cached_property` with a lock for each value, where that has none or one for all instances."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return once(instance.__dict__, self._compute.__name__, lambda: self._compute(instance))


__all__ = ["Memo", "lazy", "look_up", "once"]
