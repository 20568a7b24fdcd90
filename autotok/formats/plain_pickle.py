"""Reads a pickle of plain data without running any code that it names."""

import io
import pickle
import pickletools
from collections.abc import Callable
from typing import Any

from autotok.errors import FormatError
from autotok.files.source import REPLACE_IT, Source

_CONTAINERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("builtins.set", "__builtin__.set"), set),
    **dict.fromkeys(("builtins.frozenset", "__builtin__.frozenset"), frozenset),
    **dict.fromkeys(("collections.Counter", "collections.OrderedDict"), dict),
}


class _NotPlainError(Exception):
    """The pickle names a class or function."""


class _Skipped:
    """Stands for any class, function or object, and discards whatever the pickle hands it."""

    def __init__(self, *_: object, **__: object) -> None: ...

    __call__ = __setstate__ = __setitem__ = append = extend = add = __init__


class _PlainUnpickler(pickle.Unpickler):
    skip_objects = False

    def find_class(self, module: str, name: str) -> Any:
        if container := _CONTAINERS.get(f"{module}.{name}"):
            return container
        if self.skip_objects:
            return _Skipped
        raise _NotPlainError(f"{module}.{name}")


def read_plain_pickle(source: Source, *, skip_objects: bool = False) -> Any:
    """Strings, numbers, lists, tuples, sets and dicts. A Counter or an OrderedDict comes back as a dict.

    Any other object is an error, or with `skip_objects` an empty placeholder. Nothing is imported either way.
    """
    data = source.data
    try:
        # A damaged length or memo index would make the unpickler allocate gigabytes.
        for opcode, argument, _ in pickletools.genops(data):
            if opcode.name in ("PUT", "LONG_BINPUT") and int(argument or 0) > len(data):
                raise pickle.UnpicklingError("a memo index is out of range")
        unpickler = _PlainUnpickler(io.BytesIO(data), encoding="utf-8")
        unpickler.skip_objects = skip_objects
        return unpickler.load()
    except _NotPlainError as error:
        cause = f"the pickle asks for {str(error)[:80]}, and only plain containers are read"
        raise FormatError(source.name, cause, "Save it again as lists, sets and dicts of strings.") from None
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise FormatError(source.name, f"not a readable pickle ({str(error)[:80]})", REPLACE_IT) from None
