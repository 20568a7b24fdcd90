"""Compares and finds pieces of a template's own text, by whole markers and words, whatever the spaces and numbers."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

MARKER = re.compile(r"<[^<>\s\0][^<>\n\0]{0,60}>|\[/?[A-Z][A-Z_ ]{1,40}\]")
UNIT = re.compile(rf"{MARKER.pattern}|\d+|[^\W\d]+|\S")
COULD_BE_A_MARKER = re.compile(r"(?=.*[^\w\s])\S.+", re.DOTALL)  # of an added token; others are words or spaces
OF_REASONING = re.compile(r"(?<!no)(?<!no_)think|thought|reasoning", re.IGNORECASE)

_NUMBER = re.compile(r"\d+")
_ONE_TOKEN = re.compile(r"<[^\s=]+>")  # its number tells it from other tokens, and counts nothing
_SPACE = re.compile(r"\s*")
_LONGEST = 24  # units


class Markers:
    """A marker looks like `<|end|>` or `[INST]`, or is one of the `tokens`."""

    def __init__(self, tokens: Iterable[str]) -> None:
        known = [re.escape(token) for token in sorted(tokens, key=len, reverse=True) if token.strip()]
        # <function=name> holds a probe's word.
        self._marker = re.compile("|".join([*known, rf"(?!<[^<>\n]{{0,60}}[Zz]q)(?:{MARKER.pattern})"]))

    def within(self, text: str) -> list[str]:
        return self._marker.findall(text)

    def split(self, text: str) -> list[str]:
        """Other text and markers by turns, starting and ending with other text."""
        return re.split(f"({self._marker.pattern})", text)


def shared(text: str, other: str) -> int:
    """How much of `text` is also the start of `other`."""
    end = other_end = 0
    for unit, other_unit in zip(UNIT.finditer(text), UNIT.finditer(other), strict=False):
        if unit[0] != other_unit[0] and _pattern(unit[0]) != _pattern(other_unit[0]):
            break
        end, other_end = unit.end(), other_unit.end()
    return end + len(os.path.commonprefix([leading_space(text, end), leading_space(other, other_end)]))


def starts_with(text: str, start: str) -> bool:
    return not start[shared(start, text) :].strip()


def leading_space(text: str, at: int = 0) -> str:
    return text[at : _SPACE.match(text, at).end()]  # type: ignore[union-attr]


def first_marker(text: str) -> str | None:
    """The marker that the text starts with, after any space."""
    match = MARKER.match(text.lstrip())
    return match and match[0]


def find_end(anchor: str, text: str, last: bool = False) -> int | None:
    """Where `text` has the longest ending of the anchor that still holds a marker or a word."""
    for pattern in _endings(anchor):
        if found := list(pattern.finditer(text)):
            return found[-1 if last else 0].end()
    return None


def _pattern(unit: str) -> str:
    return re.escape(unit) if _ONE_TOKEN.fullmatch(unit) else r"\d+".join(map(re.escape, _NUMBER.split(unit)))


@lru_cache(maxsize=1024)
def _endings(anchor: str) -> list[re.Pattern[str]]:
    units = UNIT.findall(anchor)[-_LONGEST:]
    telling = max((at for at, unit in enumerate(units) if len(unit) > 1 or unit.isalpha()), default=0)
    patterns = list(map(_pattern, units))
    return [re.compile(r"\s*".join(patterns[at:])) for at in range(telling + 1)]
