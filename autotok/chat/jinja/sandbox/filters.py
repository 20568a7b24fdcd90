"""Jinja's filters and tests, paid for from the active budget."""

from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any

from jinja2.filters import FILTERS as JINJA_FILTERS
from jinja2.tests import TESTS as JINJA_TESTS

from autotok.chat.jinja.sandbox.budget import Metered, active_budget
from autotok.chat.jinja.sandbox.costs import FILTER_CHECKS
from autotok.chat.jinja.sandbox.dialect import tojson
from autotok.chat.jinja.sandbox.following import follow
from autotok.chat.jinja.sandbox.operators import modulo, timed
from autotok.chat.jinja.sandbox.traced import Traced, cut

_CONSTANT_TIME = {"count", "d", "default", "first", "last", "length"}
_READ_EVERY_ITEM = {"groupby", "join", "list", "sort"}
_READ_ITEM_BY_ITEM = {
    *("batch", "map", "max", "min", "reject", "rejectattr", "select", "selectattr", "slice", "sum", "unique")
}
_UNBOUNDED = {"urlize"}  # its patterns backtrack, and it writes HTML, which no prompt needs
_SCANNING_TESTS = {
    *("in", "lower", "upper", "==", "eq", "equalto", "!=", "ne"),
    *(">", "gt", "greaterthan", ">=", "ge", "<", "lt", "lessthan", "<=", "le"),
}


def _guard_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    if name in _CONSTANT_TIME:
        return function
    check = FILTER_CHECKS.get(name)
    value_at = 1 if hasattr(function, "jinja_pass_arg") else 0  # after the context or environment
    is_eager, is_lazy = name in _READ_EVERY_ITEM, name in _READ_ITEM_BY_ITEM

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        budget = active_budget.get()
        if is_eager or (is_lazy and args[value_at]):  # the lazy ones accept None for no items
            items = Metered(args[value_at])
            args = (*args[:value_at], list(items) if is_eager else items, *args[value_at + 1 :])
        if check:
            check(budget, *args[value_at:], **kwargs)
        result = function(*args, **kwargs)
        if budget.tracing and isinstance(result, str):
            result = follow(name, partial(function, *args[:value_at]), result, args[value_at:], kwargs)
        if type(result) is str:
            budget.spend(len(result))
            return result
        return Metered(result) if isinstance(result, Iterator) else budget.keep(result)

    return guarded


def _guard_test(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: timed(function(*args, **kwargs))


_PLAIN_FILTERS: dict[str, Any] = {**JINJA_FILTERS, "tojson": tojson}
_PLAIN_TESTS: dict[str, Any] = JINJA_TESTS

_GUARDED = {name: _guard_filter(name, plain) for name, plain in _PLAIN_FILTERS.items() if name not in _UNBOUNDED}


def _trim(value: Any, chars: str | None = None) -> Any:
    """Most templates trim every message, so the usual case skips the general guard."""
    kind = type(value)
    if (kind is not str and kind is not Traced) or chars is not None:
        return _GUARDED["trim"](value, chars)
    active_budget.get().spend(len(value))
    text = value.strip()
    if kind is str:
        return text
    return value if len(text) == len(value) else cut(value, start := value.find(text), start + len(text))


FILTERS = {**_GUARDED, "trim": _trim}
TESTS = {
    **{name: _guard_test(plain) if name in _SCANNING_TESTS else plain for name, plain in _PLAIN_TESTS.items()},
    # Given text, the `%` in these would format it.
    "divisibleby": lambda value, num: modulo(value, num) == 0,
    "even": lambda value: modulo(value, 2) == 0,
    "odd": lambda value: modulo(value, 2) == 1,
}
