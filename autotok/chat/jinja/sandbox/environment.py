"""Jinja's immutable sandbox, with calls paid for from the budget and short cuts for plain data."""

import re
from collections.abc import Callable
from types import BuiltinMethodType, MethodType
from typing import Any

from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEscapeFormatter, SandboxedFormatter
from markupsafe import Markup

from autotok.chat.jinja.sandbox.budget import Metered, active_budget
from autotok.chat.jinja.sandbox.costs import METHOD_CHECKS
from autotok.chat.jinja.sandbox.dialect import Variables
from autotok.chat.jinja.sandbox.filters import FILTERS, TESTS
from autotok.chat.jinja.sandbox.following import follow
from autotok.chat.jinja.sandbox.operators import join_output, keep, printable
from autotok.chat.jinja.sandbox.rewrite import GUARD_FILTERS
from autotok.chat.jinja.sandbox.traced import Traced, in_block

# Methods whose cost has no bound, and one mutator that Jinja's list lacks.
_FORBIDDEN_METHODS = frozenset({"encode", "from_bytes", "fromkeys", "intersection_update", "striptags", "to_bytes"})
_DICT_ATTRIBUTES = frozenset(dir(dict))
_TEXT_METHODS = frozenset(name for name in dir(str) if not name.startswith(("_", "format"))) - _FORBIDDEN_METHODS
_ALWAYS_SAFE: dict[type, frozenset[str]] = {
    dict: frozenset({"get", "items", "keys", "values"}),
    str: _TEXT_METHODS,
    Traced: _TEXT_METHODS,
    LoopContext: frozenset({"first", "index", "index0", "last", "length", "nextitem", "previtem"}),
}
_ABSENT = object()
_STEPS_PER_MACRO_CALL = 10


class GenerationTag(Extension):
    tags = {"generation"}
    filters = {"<generation>": lambda text: keep(in_block(text, active_budget.get()))}

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.FilterBlock(body, nodes.Filter(None, "<generation>", [], [], None, None, lineno=line), lineno=line)


class _Formatter(SandboxedFormatter):
    """`str.format`, which checks each width before it pads."""

    _size = 0

    def format_field(self, value: Any, format_spec: str) -> Any:
        budget = active_budget.get()
        budget.require(self._size + sum(map(int, re.findall(r"\d+", format_spec))))
        field = super().format_field(value, format_spec)
        self._size += len(field)
        budget.step()
        return field


class _EscapeFormatter(_Formatter, SandboxedEscapeFormatter):
    pass


class Sandbox(ImmutableSandboxedEnvironment):
    concat = staticmethod(join_output)

    def __init__(self) -> None:
        # Nothing is evaluated while compiling: the optimizer is off, and so is folding when `finalize` needs a context.
        super().__init__(
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=[loopcontrols, GenerationTag],
            optimized=False,
            finalize=printable,
        )
        self.filters = {**FILTERS, **GUARD_FILTERS, **GenerationTag.filters}
        self.tests = dict(TESTS)

    def getattr(self, obj: Any, attribute: str) -> Any:
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            value = obj.get(attribute, _ABSENT)
        elif kind is Variables and attribute[:1] != "_":
            value = obj._values.get(attribute, _ABSENT)
        elif attribute in _ALWAYS_SAFE.get(kind, ()):
            return getattr(obj, attribute)
        else:
            return super().getattr(obj, attribute)
        return self.undefined(obj=obj, name=attribute) if value is _ABSENT else value

    def getitem(self, obj: Any, argument: Any) -> Any:
        if type(obj) is dict and type(argument) is str:
            if argument in obj:
                return obj[argument]
            if argument not in _DICT_ATTRIBUTES:
                return self.undefined(obj=obj, name=argument)
        return super().getitem(obj, argument)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if attr in _FORBIDDEN_METHODS and isinstance(obj, str | int | dict | set):
            return False
        return super().is_safe_attribute(obj, attr, value)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        if not isinstance(value, BuiltinMethodType | MethodType) or value.__name__ not in ("format", "format_map"):
            return None
        text = value.__self__
        if not isinstance(text, str):
            return None

        def fill(text: str, /, *args: Any, **kwargs: Any) -> str:
            if value.__name__ == "format_map":
                (kwargs,), args = args, ()
            if isinstance(text, Markup):
                return Markup(_EscapeFormatter(self, escape=text.escape).vformat(text, args, kwargs))
            return _Formatter(self).vformat(text, args, kwargs)

        def format_text(*args: Any, **kwargs: Any) -> Any:
            result = fill(text, *args, **kwargs)
            return follow("format", fill, result, (text, *args), kwargs) if active_budget.get().tracing else result

        return format_text

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        # Jinja adds these for functions that read the context, and templates have none.
        kwargs.pop("_loop_vars", None)
        kwargs.pop("_block_vars", None)
        budget, kind = active_budget.get(), type(function)
        if kind is Macro:
            budget.step(_STEPS_PER_MACRO_CALL)
            return function(context.eval_ctx, *args, **kwargs)
        if function is Variables:
            budget.step(1 + len(kwargs))
            return Variables(*args, **kwargs)
        if kind is BuiltinMethodType or kind is MethodType:
            owner, name = function.__self__, function.__name__
            if isinstance(owner, str):
                if name == "join":
                    args = tuple(list(Metered(items)) for items in args)
                if check := METHOD_CHECKS.get(name):
                    check(budget, owner, *args, **kwargs)
                result = budget.keep(function(*args, **kwargs))
                if budget.tracing and type(result) is not bool:
                    return follow(name, getattr(type(owner), name), result, (owner, *args), kwargs)
                return result
            if type(owner) is dict and name == "get":
                budget.step()
                return function(*args, **kwargs)
        budget.keep(args)  # a cycler holds on to them
        return budget.keep(super().call(context, function, *args, **kwargs))
