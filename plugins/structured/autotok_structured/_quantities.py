"""The numbers and dates that TAPAS sees in text, and how they compare. English only, whatever the locale."""

import datetime
import math
import re
from collections.abc import Sequence
from typing import Any

Date = tuple[int | None, int | None, int | None]  # year, month, day
Quantity = float | Date

_EQUAL, _CELL_IS_GREATER, _CELL_IS_LESS = 1, 2, 4
_LEAST_SHARE = 0.7  # of a column's cells must hold one kind of quantity
_YEARS = range(1700, 2017)  # the models were trained with this range; other years are mere numbers
_WORDS_IN_A_DATE = 5


def _numbered(names: str, first: int) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.split(), first)}


_SPELLED = _numbered("zero one two three four five six seven eight nine ten eleven twelve", 0) | _numbered(
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", 0
)
_FULL_MONTHS = _numbered("january february march april may june july august september october november december", 1)
_MONTHS = _FULL_MONTHS | {name[:3]: number for name, number in _FULL_MONTHS.items()}
_FIELDS = {
    "y": r"(?P<year>\d{4})",
    "m": r"(?P<month>1[0-2]|0?[1-9])",
    "d": r"(?P<day>3[01]|[12]\d|0?[1-9])",
    "name": f"(?P<month>{'|'.join(_MONTHS)})",
    "full_name": f"(?P<month>{'|'.join(_FULL_MONTHS)})",
    "weekday": "(?:mon|tues|wednes|thurs|fri|satur|sun)day",
}
_DATES = [
    re.compile(form.format(**_FIELDS))
    for form in (
        *("{full_name}", "{y}s?", "{name} {y}", "{name} {d}(?:, {y})?", "{d} {name}(?: {y})?"),
        *("{m}-{d}-{y}", "{y}-{m}(?:-{d})?", r"{d}\.{m}\.{y}", "{weekday}, {name} {d}"),
    )
]
_NUMERAL = re.compile(r"(?:(?:^|\s)[+-])?(?:\.\d+|\d+(?:,\d{3})*(?:\.\d*)?)")
WORD = re.compile(r"[^\W_]+")


def quantities_in(text: str) -> list[Quantity]:
    """In the order of the text. A reading inside a longer one is left out; "1999" is both a number and a date."""
    text = " ".join(text.lower().split())
    words = [word.span() for word in WORD.finditer(text)]
    spans = dict.fromkeys([*(numeral.span() for numeral in _NUMERAL.finditer(text)), *words])
    found: dict[tuple[int, int], list[Quantity]] = {
        (start, end): [number] for start, end in spans if (number := _number(text[start:end])) is not None
    }
    for index, (start, _) in enumerate(words):
        for _, end in words[index : index + _WORDS_IN_A_DATE]:
            if date := _date(text[start:end]):
                found.setdefault((start, end), []).append(date)
    quantities, reached = [], 0
    for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
        if end > reached:
            quantities += found[start, end]
            reached = end
    return quantities


def _number(text: str) -> float | None:
    try:
        number = float(_SPELLED.get(text, re.sub(",|(?:st|nd|rd|th)$", "", text)))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _date(text: str) -> Date | None:
    match = next(filter(None, (form.fullmatch(text) for form in _DATES)), None)
    if match is None:
        return None
    fields = {name: int(_MONTHS.get(value, value)) for name, value in match.groupdict().items() if value}
    try:
        date = datetime.date(**{"year": 1900, "month": 1, "day": 1} | fields)
    except ValueError:
        return None
    return (fields.get("year"), fields.get("month"), fields.get("day")) if date.year in _YEARS else None


def column_quantities(cells: Sequence[str]) -> dict[int, Quantity]:
    """By row, each cell's first quantity of the kind that most cells have. Dates win a tie."""
    found = list(map(quantities_in, cells))
    by_kind = [
        {row: own[0] for row, values in enumerate(found) if (own := [v for v in values if isinstance(v, kind)])}
        for kind in (tuple, float)
    ]
    commonest: dict[int, Quantity] = max(by_kind, key=len)
    return commonest if len(commonest) >= len(cells) * _LEAST_SHARE else {}


def _sort_keys(quantities: Sequence[Any]) -> list[Any]:
    """Dates compare by the fields that all of them have. Empty if the quantities do not compare."""
    dates = [quantity for quantity in quantities if isinstance(quantity, tuple)]
    if not dates:
        return list(quantities)
    shared = [field for field in range(3) if all(date[field] is not None for date in dates)]
    if not shared or len(dates) < len(quantities):
        return []
    return [tuple(date[field] for field in shared) for date in dates]


def ranks(column: dict[int, Quantity]) -> dict[int, tuple[int, int]]:
    """By row, the rank from the smallest and from the largest. Equal cells share a rank."""
    keys = _sort_keys(list(column.values()))
    rank_of = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return {row: (rank_of[key] + 1, len(rank_of) - rank_of[key]) for row, key in zip(column, keys, strict=False)}


def relations(column: dict[int, Quantity], asked: Sequence[Quantity]) -> dict[int, int]:
    """By row, a bit for each way in which the cell compares to some quantity of the question."""
    bits = dict.fromkeys(column, 0)
    for quantity in asked:
        keys = _sort_keys([quantity, *column.values()])
        for row, key in zip(column, keys[1:], strict=False):
            bits[row] |= _EQUAL if key == keys[0] else _CELL_IS_GREATER if key > keys[0] else _CELL_IS_LESS
    return bits
