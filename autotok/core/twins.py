"""The slow counterpart of a class that exists only as a fast one."""

from functools import cache
from typing import Any

_DATA = {"family", "vocab_files_names", "resource_files_names", "model_input_names", "padding_side", "_hooks"}
_OF_ANY_CLASS = {"__module__", "__doc__", "__qualname__", "__annotations__", "__firstlineno__", "__static_attributes__"}


def is_only_data(cls: Any) -> bool:
    """Whether the generic class can run its family and lose nothing."""
    own = [base for base in cls.__mro__[:-1] if "_is_generic" not in vars(base)]
    return all(name in _DATA or name in _OF_ANY_CLASS or name == "__slotnames__" for base in own for name in vars(base))


@cache
def slow_from_fast(fast: Any, slow_base: Any) -> Any:
    """A subclass with all the behaviour of `fast`. It has no name to import, so pickles say how to make it."""

    def reduce(self: Any, protocol: int) -> tuple[Any, ...]:
        return new_twin, (fast, slow_base), self.__getstate__()

    members = {"is_fast": False, "__module__": fast.__module__, "__doc__": fast.__doc__, "__reduce_ex__": reduce}
    return type(fast.__name__.removesuffix("Fast"), (fast, slow_base), members)


def new_twin(fast: Any, slow_base: Any) -> Any:
    """Pickles name this function."""
    cls = slow_from_fast(fast, slow_base)
    return cls.__new__(cls)
