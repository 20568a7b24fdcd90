"""Strings that remember which of their characters came from the caller's data.

A traced string is equal to the plain one, so a template takes the same branches and writes the same text.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

from markupsafe import Markup

from autotok.chat.jinja.sandbox.budget import Budget, active_budget
from autotok.chat.prompt import NO_MESSAGE, TEMPLATE, Provenance, Run

# One source for the whole string, a tuple of runs, or a list of (start, end, origin) that nobody has flattened yet.
# The last makes joining cheap however many runs the pieces have.
Origin = Any

_END = itemgetter(1)


class Traced(str):
    __slots__ = ("_origin",)
    _origin: Origin

    def __str__(self) -> str:
        return self

    def __getitem__(self, key: Any) -> str:
        return _item(self, key)

    def __iter__(self) -> Iterator[str]:
        return (cut(self, at, at + 1) for at in range(len(self)))


class TracedMarkup(Markup):
    """What the filters `safe` and `escape` make of a traced string."""

    _origin: Origin = ()

    def __str__(self) -> str:
        return traced(str.__str__(self), self._origin)

    def __getitem__(self, key: Any) -> Any:
        return traced(Markup(part := _item(self, key)), origin_of(part))

    __iter__ = Traced.__iter__


class _TracedInteger(int):
    _origin: Provenance


class _TracedFloat(float):
    _origin: Provenance


def traced_number(number: float, source: Provenance) -> float:
    """A number whose digits have this source when it is written out."""
    result = _TracedInteger(number) if isinstance(number, int) else _TracedFloat(number)
    result._origin = source
    return result


def traced(text: str, origin: Origin) -> str:
    result = TracedMarkup(text) if type(text) is not str and isinstance(text, Markup) else Traced(text)
    result._origin = origin
    return result


def origin_of(text: str | float) -> Origin:
    """An empty tuple for the template's own text."""
    return getattr(text, "_origin", ())


def joined(text: str, pieces: Iterable[str]) -> str:
    """`text`, which is the pieces one after another, with their origins."""
    parts, start = [], 0
    for piece in pieces:
        end = start + len(piece)
        if type(piece) is not str and (origin := getattr(piece, "_origin", None)):
            parts.append((start, end, origin))
        start = end
    return traced(text, parts) if parts else text


def runs_of(text: str) -> tuple[Run, ...]:
    """The stretches that have a source, in order. An empty value that was written leaves an empty run."""
    origin = origin_of(text)
    if type(origin) is Provenance:
        return ((0, len(text), origin),)
    if type(origin) is list:
        origin = text._origin = _flattened(origin)  # type: ignore[attr-defined]
    return origin  # type: ignore[no-any-return]


def _flattened(parts: list[Any]) -> tuple[Run, ...]:
    runs, stack, budget = [], [(0, iter(parts))], active_budget.get(None)
    while stack:
        shift, rest = stack[-1]
        for start, end, origin in rest:
            if type(origin) is Provenance:
                runs.append((shift + start, shift + end, origin))
            else:
                if budget and len(stack) > 1:  # a value that is doubled again and again has runs past counting
                    budget.step(len(origin))
                stack.append((shift + start, iter(origin)))
                break
        else:
            stack.pop()
    return tuple(runs)


def cut(text: str, start: int, end: int) -> str:
    """`text[start:end]`, with its origins."""
    part, origin = str.__getitem__(text, slice(start, end)), origin_of(text)
    if type(origin) is Provenance:
        return traced(part, origin)
    runs, kept = runs_of(text), []
    for index in range(bisect_left(runs, start, key=_END), len(runs)):
        first, last, source = runs[index]
        if first > end:
            break
        if first == last or max(first, start) < min(last, end):
            kept.append((max(first, start) - start, min(last, end) - start, source))
    return traced(part, tuple(kept)) if kept else part


def stretches(text: str) -> Iterator[tuple[str, Provenance | None]]:
    """The whole text in plain pieces, each with its source or, for the template's own, None."""
    plain, done = str.__str__(text), 0
    for start, end, source in runs_of(text):
        if done < start:
            yield plain[done:start], None
        yield plain[start:end], source
        done = end
    if done < len(plain):
        yield plain[done:], None


def in_block(text: str, budget: Budget) -> str:
    """The output of a {% generation %} block. A block inside it adds nothing."""
    if not (budget.tracing and text):
        return text
    budget.blocks += 1
    runs, start = [], 0
    for piece, source in stretches(text):
        message, part, call, _ = source or Provenance(NO_MESSAGE, TEMPLATE)
        runs.append((start, start + len(piece), Provenance(message, part, call, budget.blocks)))
        start += len(piece)
    budget.step(len(runs))
    return traced(text, tuple(runs))


def _item(text: str, key: Any) -> str:
    part = str.__getitem__(text, key)
    if type(origin := origin_of(text)) is Provenance:
        return traced(part, origin)
    places = range(len(text))[key]
    if isinstance(places, int):
        return cut(text, places, places + 1)
    if places.step == 1:
        return cut(text, places.start, max(places.start, places.stop))
    active_budget.get().step(len(places))
    return joined(part, (cut(text, at, at + 1) for at in places))
