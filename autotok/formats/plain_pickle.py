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


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _CONTAINERS:
            raise _NotPlainError(f"{module}.{name}")
        return _CONTAINERS[f"{module}.{name}"]


def read_plain_pickle(source: Source) -> Any:
    """Strings, numbers, lists, tuples, sets and dicts. A Counter or an OrderedDict comes back as a dict."""
    data = source.data
    try:
        # A damaged length or memo index would make the unpickler allocate gigabytes.
        for opcode, argument, _ in pickletools.genops(data):
            if opcode.name in ("PUT", "LONG_BINPUT") and int(argument or 0) > len(data):
                raise pickle.UnpicklingError("a memo index is out of range")
        return _PlainUnpickler(io.BytesIO(data), encoding="utf-8").load()
    except _NotPlainError as error:
        cause = f"the pickle asks for {str(error)[:80]}, and only plain containers are read"
        raise FormatError(source.name, cause, "Save it again as lists, sets and dicts of strings.") from None
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise FormatError(source.name, f"not a readable pickle ({str(error)[:80]})", REPLACE_IT) from None
