"""Lets a tokenizer pass `isinstance` checks for the base classes of transformers, once the program has imported those.

`isinstance` also asks an object's `__class__`. Ours answers with a proxy class, which derives from transformers' base
and hands every other use on to the real class. No code of transformers runs, and `type()` is always the real one.
"""

import copyreg
import operator
import sys
from functools import cache, partial
from typing import Any

from autotok.interop.backend import is_describable

# Each class, and its module in transformers 5 and 4.
_BASE = ("PreTrainedTokenizerBase", "transformers.tokenization_utils_base")
_FAST = (
    "PreTrainedTokenizerFast",
    "transformers.tokenization_utils_tokenizers",
    "transformers.tokenization_utils_fast",
)
_SLOW = ("PreTrainedTokenizer", "transformers.tokenization_python", "transformers.tokenization_utils")


def apparent_class(tokenizer: Any) -> type:
    """The tokenizer's class. Once transformers is imported, one that equals it and derives from transformers' base."""
    real: Any = type(tokenizer)
    if (base := _imported(*_BASE)) is None or issubclass(real, base):
        return type(tokenizer)
    # To other libraries, a fast tokenizer is one that has a `backend_tokenizer`.
    return _proxy_class(real, _imported(*(_FAST if is_describable(tokenizer) else _SLOW)) or base)


def change_class(tokenizer: Any, cls: type) -> None:
    vars(object)["__class__"].__set__(tokenizer, _real(cls))


def reduce(tokenizer: Any, protocol: int) -> Any:
    """What `object` gives pickle, but for one check: pickle insists that `__newobj__` makes the very `__class__`."""
    reduced: Any = object.__reduce_ex__(tokenizer, max(protocol, 2))
    if getattr(reduced[0], "__name__", "") in ("__newobj__", "__newobj_ex__"):
        return partial(reduced[0]), *reduced[1:]
    return reduced


def _imported(name: str, *modules: str) -> type | None:
    for module in modules:
        if module in sys.modules and (found := vars(sys.modules[module]).get(name)):
            return found  # type: ignore[no-any-return]
    return None


def _real(cls: Any) -> Any:
    return type.__getattribute__(cls, "__bases__")[0] if isinstance(cls, _ProxyType) else cls


class _NoInitSubclass:
    def __init_subclass__(cls) -> None:
        """Keeps the making of a proxy class from the `__init_subclass__` of its bases."""


class _ProxyType(type):
    def __new__(mcs, name: str, bases: tuple[type, ...], members: dict[str, Any], **options: Any) -> Any:
        """For `class Own(tokenizer.__class__)`."""
        return type(name, tuple(map(_real, bases)), members, **options)

    def mro(cls) -> list[type]:
        """The real class comes first, so that `super(self.__class__, self)` goes on after it."""
        real, theirs = type.__getattribute__(cls, "__bases__")
        return [real, cls, _NoInitSubclass, *real.__mro__[1:-1], *theirs.__mro__]

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        return _real(cls)(*arguments, **keywords)

    def __getattribute__(cls, name: str) -> Any:
        return getattr(_real(cls), name)

    def __setattr__(cls, name: str, value: Any) -> None:
        setattr(_real(cls), name, value)

    def __delattr__(cls, name: str) -> None:
        delattr(_real(cls), name)

    def __eq__(cls, other: object) -> bool:
        return _real(cls) is _real(other)

    def __hash__(cls) -> int:
        return hash(_real(cls))

    def __repr__(cls) -> str:
        return repr(_real(cls))

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _real(cls))

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(_real(cls), subclass)


@cache
def _proxy_class(real: type, theirs: type) -> type:
    meta = type("ProxyType", (_ProxyType, type(real)), {})
    copyreg.pickle(meta, lambda _: (operator.getitem, ((real,), 0)))  # a proxy class is pickled as the real class
    return type.__new__(meta, real.__name__, (real, theirs), {})
