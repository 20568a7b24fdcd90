"""The functions that chat templates expect beyond plain Jinja, and safe forms of Jinja's own."""

import json
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateRuntimeError
from jinja2.sandbox import safe_range
from jinja2.utils import Cycler, Joiner, Namespace

from autotok.chat.errors import TemplateRefusal
from autotok.chat.jinja.sandbox.budget import Metered, active_budget

_STRFTIME_GROWTH = 256  # Python stops enlarging its buffer at this multiple of the format


def tojson(
    value: Any, ensure_ascii: bool = False, indent: Any = None, separators: Any = None, sort_keys: bool = False
) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


def raise_exception(message: object) -> NoReturn:
    raise TemplateRefusal(str(message))


class StrftimeNow:
    """`strftime_now`, stopped at its first use so that every pass over one conversation sees the same time."""

    _now: datetime | None = None

    def __call__(self, format: str) -> str:
        active_budget.get().require(len(format) * _STRFTIME_GROWTH)
        self._now = self._now or datetime.now()
        return self._now.strftime(format)


class Variables(Namespace):
    """`namespace`. It is the one mutable value, so it has no measured size and never prints its contents."""

    __getattribute__ = object.__getattribute__

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        self._values = _make_dict(*args, **kwargs) if args else kwargs

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(name)
        return self._values[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._values[name] = value

    def __repr__(self) -> str:
        return "<Namespace>"


def require_namespace(value: object) -> None:
    if not isinstance(value, Variables):
        raise TemplateRuntimeError("only a namespace() takes an assignment to an attribute")


class _DictFactory:
    """`dict`, without the class's unbound methods, which would change a mapping in place."""

    def __call__(self, items: Any = (), /, **kwargs: Any) -> dict[Any, Any]:
        return dict(Metered(items.items() if isinstance(items, dict) else items), **kwargs)

    def fromkeys(self, keys: Any, value: Any = None, /) -> dict[Any, Any]:
        return dict.fromkeys(Metered(keys), value)


_make_dict = _DictFactory()

GLOBALS: dict[str, Any] = {
    "cycler": Cycler,
    "dict": _make_dict,
    "joiner": Joiner,
    "namespace": Variables,
    "raise_exception": raise_exception,
    "range": safe_range,
}
