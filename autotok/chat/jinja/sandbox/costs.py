"""Checks that run before a string method or filter whose result, or whose work, can far exceed its arguments.

Each takes the budget and then the operation's own arguments, under the operation's own parameter names.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from autotok.chat.errors import past_limit
from autotok.chat.jinja.sandbox.budget import ITEM_SIZE, Budget, require_bits

MAX_SLOW_FILTER_INPUT = 50_000

_COMPARISONS_PER_CHARACTER = 100
_LONGEST_FLOAT = 320
_PERCENT_WIDTHS = re.compile(r"[%)][-#0 +]*([\d*]*)\.?([\d*]*)")


def percent_format(budget: Budget, text: str, values: Any) -> None:
    fields = text.count("%")
    size = len(text) + fields * _LONGEST_FLOAT + budget.size(values) * (fields if isinstance(values, Mapping) else 1)
    budget.require(size)
    widths = [width for match in _PERCENT_WIDTHS.finditer(text) for width in match.groups() if width]
    size += sum(int(width) for width in widths if "*" not in width)
    if isinstance(values, tuple) and any("*" in width for width in widths):
        size += sum(abs(value) for value in values if isinstance(value, int))
    budget.require(size)


def _pad(budget: Budget, value: Any, width: int = 0, *_: Any) -> None:
    budget.require(width)


def _expand_tabs(budget: Budget, text: str, tabsize: int = 8) -> None:
    budget.require(len(text) + text.count("\t") * _number(tabsize))


def _replace(budget: Budget, value: Any, old: Any, new: Any, count: int | None = None) -> None:
    text = str(value)
    found = text.count(str(old))
    if count is not None and count >= 0:
        found = min(found, count)
    budget.require(len(text) + found * (len(str(new)) - len(str(old))))


def _join(budget: Budget, separator: Any, items: list[Any]) -> None:
    budget.require(budget.size(separator) * len(items))


def _translate(budget: Budget, text: str, table: Any) -> None:
    replacements = table.values() if isinstance(table, Mapping) else table
    budget.require(len(text) * max((len(new) for new in replacements if isinstance(new, str)), default=1))


def _naive_search(budget: Budget, value: Any, chars: Any = None, *_: Any, sep: Any = None, **__: Any) -> None:
    """Stripping and searching from the right can compare every character with every other."""
    if isinstance(needle := chars or sep, str):
        budget.require(budget.size(value) * len(needle) // _COMPARISONS_PER_CHARACTER)


def _split(budget: Budget, text: str, sep: str | None = None, maxsplit: int = -1) -> None:
    pieces = text.count(sep) if sep else len(text) // 4
    budget.require(ITEM_SIZE * (pieces if maxsplit < 0 else min(pieces, maxsplit)))
    budget.spend(len(text))


def _split_from_right(budget: Budget, text: str, sep: str | None = None, maxsplit: int = -1) -> None:
    _naive_search(budget, text, sep)
    _split(budget, text, sep, maxsplit)


def _partition(budget: Budget, text: str, sep: str) -> None:
    _naive_search(budget, text, sep)
    budget.spend(len(text))


def _indent(budget: Budget, text: str, width: int | str = 4, *_: Any, **__: Any) -> None:
    budget.require((len(str(text).splitlines()) + 1) * (len(width) if isinstance(width, str) else _number(width)))


def _slow(budget: Budget, value: Any) -> None:
    if budget.size(value) > MAX_SLOW_FILTER_INPUT:
        raise past_limit(f"{MAX_SLOW_FILTER_INPUT:,} characters given to pprint, striptags or wordwrap")


def _wordwrap(
    budget: Budget, text: str, width: int = 79, break_long_words: bool = True, wrapstring: Any = "", *_: Any, **__: Any
) -> None:
    _slow(budget, text)
    budget.require(budget.size(text) * budget.size(wrapstring))


def _batch(budget: Budget, value: Any, linecount: int, fill_with: Any = None) -> None:
    if fill_with is not None:
        budget.require(_number(linecount) * (ITEM_SIZE + budget.size(fill_with)))


def _round(budget: Budget, value: Any, precision: int = 0, method: str = "common") -> None:
    require_bits(4 * _number(precision))


def _sort(budget: Budget, items: list[Any], reverse: Any = 0, case_sensitive: Any = 0, attribute: Any = "") -> None:
    budget.require(budget.size(items) * (str(attribute).count(",") + 1))  # each key is a lower-case copy


def _group(budget: Budget, items: list[Any], attribute: Any, default: Any = None, case_sensitive: Any = 0) -> None:
    budget.require(len(items) * budget.size(default))


def _to_json(
    budget: Budget, value: Any, ensure_ascii: Any = 0, indent: Any = None, separators: Any = None, sort_keys: Any = 0
) -> None:
    if indent or separators:
        size, depth = budget.shape(value)
        per_item = depth * (len(indent) if isinstance(indent, str) else _number(indent or 0))
        per_item += sum(len(separator) for separator in separators or ())
        budget.require(size // ITEM_SIZE * per_item)


def _number(value: Any) -> int:
    """A count given by a template. `abs` refuses text, which `*` would repeat."""
    return int(abs(value))


METHOD_CHECKS: dict[str, Callable[..., None]] = {
    **dict.fromkeys(("center", "ljust", "rjust", "zfill"), _pad),
    **dict.fromkeys(("strip", "lstrip", "rstrip", "rfind", "rindex"), _naive_search),
    **dict.fromkeys(("partition", "rpartition"), _partition),
    "expandtabs": _expand_tabs,
    "join": _join,
    "replace": _replace,
    "rsplit": _split_from_right,
    "split": _split,
    "splitlines": lambda budget, text, keepends=False: _split(budget, text, "\n"),
    "translate": _translate,
}

FILTER_CHECKS: dict[str, Callable[..., None]] = {
    "batch": _batch,
    "center": _pad,
    "format": lambda budget, text, /, *args, **kwargs: percent_format(budget, str(text), kwargs or args),
    "groupby": _group,
    "indent": _indent,
    "join": lambda budget, items, d="", attribute=None: _join(budget, d, items),
    "pprint": _slow,
    "replace": _replace,
    "round": _round,
    "sort": _sort,
    "striptags": _slow,
    "tojson": _to_json,
    "trim": _naive_search,
    "wordwrap": _wordwrap,
}
