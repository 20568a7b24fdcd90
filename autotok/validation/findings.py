"""What a check is, and what it reports."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Severity = Literal["error", "warning", "note"]

_SHOWN_CHARACTERS = 60
_SHOWN_ITEMS = 3


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One fault. `field` is a dotted path into a JSON file, and `line` counts from 1."""

    code: str
    name: str
    severity: Severity
    file: str
    line: int | None = None
    field: str | None = None
    message: str
    fix: str


class Problem(NamedTuple):
    """The part of a finding that its check does not know in advance. `file` is a name in the folder, or "" for it."""

    file: str
    message: str
    field: str | None = None
    line: int | None = None
    fix: str | None = None  # outranks the check's


Problems = Iterable[Problem]


class Check(NamedTuple):
    code: str
    name: str
    severity: Severity
    summary: str
    explanation: str
    fix: str
    run: Callable[[Any], Problems]


class Unavailable(Exception):
    """A check needs something that is absent, or whose damage another check reports."""


def check(code: str, severity: Severity, fix: str) -> Callable[[Callable[[Any], Problems]], Check]:
    """Make a check of a function on a `Subject`. Its docstring has the summary, and then the explanation."""

    def make(run: Callable[[Any], Problems]) -> Check:
        summary, _, explanation = (inspect.getdoc(run) or "").partition("\n\n")
        return Check(code, run.__name__.replace("_", "-"), severity, summary, explanation, fix, run)

    return make


def shown(value: object) -> str:
    """A value from the folder, quoted and of bounded length."""
    text = repr(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."


def some(items: Sequence[str]) -> str:
    """The first few, and the number of the others."""
    rest = len(items) - _SHOWN_ITEMS
    return ", ".join(items[:_SHOWN_ITEMS]) + (f" and {rest:,} more" if rest > 0 else "")
