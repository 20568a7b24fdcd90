"""Keeps other threads out while a ported class has switched its instance to the target side."""

import functools
import inspect
import os
from collections.abc import Callable, Collection
from typing import Any

from autotok.memo import TARGET_MODE_LOCK

_LOCK = TARGET_MODE_LOCK  # one for all instances, since copies may share what a switch changes
if hasattr(os, "register_at_fork"):  # a child must not inherit the target mode
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def in_target_mode(tokenizer: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    with _LOCK:
        tokenizer._switch_to_target_mode()
        try:
            return function(*arguments)
        finally:
            tokenizer._switch_to_input_mode()


def lock_methods(cls: Any, base: Any, defined: Collection[str]) -> None:
    """Any method that the class or its bases above `base` define may read what a switch sets. So may our state."""
    for name in {*defined, "__getstate__"} - {"__init__", "__getattr__", "__setattr__", "__getattribute__"}:
        if inspect.isfunction(method := inspect.getattr_static(cls, name)) and not hasattr(method, "is_locked"):
            setattr(cls, name, _locked(method))
    cls._compiled = property(_locked(base._compiled.fget))


def _locked(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def locked(*arguments: Any, **keywords: Any) -> Any:
        with _LOCK:
            return method(*arguments, **keywords)

    locked.is_locked = True  # type: ignore[attr-defined]
    return locked
