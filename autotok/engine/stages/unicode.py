"""Character classes as the tokenizers package sees them, whatever Python's version (tools/unicode_tables.py)."""

import json
import os
import re
from bisect import bisect_right
from functools import cache
from typing import Any

# Unicode's White_Space. `str.isspace` also takes U+001C to U+001F.
WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


@cache
def _tables() -> Any:
    with open(os.path.join(os.path.dirname(__file__), "unicode.json"), "rb") as file:
        return json.load(file)


def is_in(table: str, character: str) -> bool:
    """A table lists the code points at which membership flips."""
    return bisect_right(_tables()[table], ord(character)) % 2 == 1


def ranges(table: str, below: int = 0x110000) -> list[tuple[int, int]]:
    """The first and the last code point of each run of members."""
    bounds = [*_tables()[table], 0x110000]
    runs = zip(bounds[::2], bounds[1::2], strict=False)
    return [(start, min(stop, below) - 1) for start, stop in runs if start < below]


def character_class(table: str, ascii_only: bool = False) -> str:
    """What stands between a regex's brackets."""
    runs = ranges(table, 0x80) if ascii_only else ranges(table)
    return "".join(f"{re.escape(chr(first))}-{re.escape(chr(last))}" for first, last in runs)


@cache
def mask(table: str) -> Any:
    """A NumPy array that says for each code point whether it is in the table."""
    import numpy as np

    bounds = [0, *_tables()[table], 0x110000]
    return np.repeat(np.arange(len(bounds) - 1) % 2 == 1, np.diff(bounds))


def has_revised(text: str) -> bool:
    """Whether the text has a character on which these tables and today's Unicode disagree."""
    return any(is_in("revised", character) for character in _maybe_revised().findall(text))


@cache
def _maybe_revised() -> re.Pattern[str]:
    # `re` has a bitmap for the first plane, but would try the other planes' ranges one by one on every character.
    first_plane = re.sub("[\U00010000-\U0010ffff]-.", "", character_class("revised"))
    return re.compile(f"[{first_plane}\U00010000-\U0010ffff]")


def lowercase(character: str) -> str:
    return str(_tables()["lowercase"].get(character) or character.lower())


def script(character: str) -> int:
    """A number that the characters of one script share; 0 for those that join any script."""
    runs = _tables()["scripts"]
    return int(runs[bisect_right(runs, ord(character), key=lambda run: run[0]) - 1][1])
