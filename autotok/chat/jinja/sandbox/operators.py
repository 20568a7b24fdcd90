"""Jinja's operators and output, paid for from the active budget."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from jinja2 import pass_eval_context
from jinja2.nodes import EvalContext
from markupsafe import Markup, escape

from autotok.chat.jinja.sandbox.budget import ITEM_SIZE, active_budget, require_bits
from autotok.chat.jinja.sandbox.costs import percent_format
from autotok.chat.jinja.sandbox.following import follow, written
from autotok.chat.jinja.sandbox.traced import Traced, joined

T = TypeVar("T")


def step(count: int) -> bool:
    active_budget.get().step(count)
    return True


def timed(value: T) -> T:
    """Follows an operation that builds nothing but may read a great deal."""
    active_budget.get().step(0)
    return value


def keep(value: T) -> T:
    return active_budget.get().keep(value)


def keep_slice(part: T) -> T:
    """A slice is no larger than its source, so its items need no measuring."""
    if isinstance(part, str | list | tuple):
        active_budget.get().spend(len(part) * (1 if isinstance(part, str) else ITEM_SIZE))
    return part


def add(*terms: Any) -> Any:
    """A whole chain `a + b + c`, so that text is copied once."""
    budget, size = active_budget.get(), 0
    for term in terms:
        if type(term) is not str and type(term) is not Traced:
            break
        size += len(term)
    else:
        budget.spend(size)
        return joined("".join(terms), terms) if budget.tracing else "".join(terms)
    total = terms[0]
    for term in terms[1:]:
        is_list = isinstance(total, list | tuple)
        total = budget.keep_joined(total, term) if is_list else _apply(operator.add, total, term)
    return total


def _apply(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    budget = active_budget.get()
    result = budget.keep(operation(left, right))
    return follow(operation.__name__, operation, result, (left, right), {}) if budget.tracing else result


def subtract(left: Any, right: Any) -> Any:
    return keep(left - right)


def multiply(left: Any, right: Any) -> Any:
    budget = active_budget.get()
    for repeated, times in ((left, right), (right, left)):
        if isinstance(repeated, str | list | tuple) and isinstance(times, int):
            budget.require(budget.size(repeated) * times)
    return _apply(operator.mul, left, right)


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int):
        require_bits(max(base.bit_length() - 1, 0) * exponent)
    return keep(base**exponent)


def modulo(left: Any, right: Any) -> Any:
    if not isinstance(left, str):
        return left % right
    percent_format(active_budget.get(), left, right)
    return _apply(operator.mod, left, right)


@pass_eval_context
def printable(context: EvalContext, value: Any) -> str:
    """What `{{ value }}` writes."""
    if context.autoescape:
        return keep(escape(value))
    return value if type(value) is str or type(value) is Traced else _as_text(value)


def _as_text(value: Any) -> str:
    budget = active_budget.get()
    return budget.keep(written(value) if budget.tracing else str(value))


@pass_eval_context
def concatenate(context: EvalContext, *values: Any) -> str:
    """A whole chain `a ~ b ~ c`."""
    if context.autoescape and any(isinstance(value, Markup) for value in values):
        return Markup(join_output([keep(escape(value)) for value in values]))
    return join_output([value if type(value) is str or type(value) is Traced else _as_text(value) for value in values])


def join_output(pieces: Iterable[str]) -> str:
    """The output of a template, macro or block. The pieces exist already; only joining them takes room."""
    pieces, budget = list(pieces), active_budget.get()
    budget.spend(sum(map(len, pieces)))
    return joined("".join(pieces), pieces) if budget.tracing else "".join(pieces)
