"""Reads conversations from JSON, JSON Lines and Parquet."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from autotok.corpus.inputs import MAX_DOCUMENT, Reading, format_of, read_records
from autotok.corpus.streams import STANDARD_INPUT
from autotok.errors import FileError

_FORMS = 'Write a list of messages, or an object with "messages"; for several, put one on each line.'
_START = re.compile(r"[^\s\ufeff]")  # files that were joined have a byte-order mark in the middle


class Record(NamedTuple):
    place: str  # for errors
    value: list[Any] | dict[str, Any]  # as in the file: the messages, or the whole record


def read_conversations(path: str) -> Iterator[Record]:
    """The file is read as it is needed, so the start of a large data set is shown at once."""
    name = "standard input" if path == STANDARD_INPUT else path
    if format_of(path, Reading()) == "parquet":
        unit, values = "row", read_records(path, Reading(whole=True))
    else:
        unit, values = "line", _json_values(name, read_records(path, Reading("text", lines=True, whole=True)))
    loose, line = [], 0  # messages, one on each line
    for line, value in values:
        is_batch = isinstance(value, list) and value and all(map(is_conversation, value))
        for number, item in enumerate(value if is_batch else [value], 1):
            if is_conversation(item):
                yield Record(f"{name}, {unit} {line}" + (f", conversation {number}" if is_batch else ""), item)
            elif isinstance(item, dict) and ("role" in item or "from" in item):
                loose.append(item)
            else:
                raise FileError(name, f"{unit} {line} is no conversation", _FORMS)
    if loose:
        yield Record(name, loose)
    if not line:
        raise FileError(name, "there is no conversation in it", _FORMS)


def is_conversation(value: Any) -> bool:
    """Whether it is a list of messages, or a record that has one."""
    if isinstance(value, dict):
        return any(isinstance(value.get(key), list) for key in ("messages", "conversations"))
    return isinstance(value, list)


def _json_values(name: str, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    """Each JSON value with the line on which it starts. One may take many lines."""
    decoder, held = json.JSONDecoder(), list[str]()
    line, size, tried = 1, 0, 0  # of what is held: its first line, its length, and that at the last try
    for _, more in chain(lines, [(0, None)]):
        if more is not None:
            held.append(f"{more}\n")
            size += len(more) + 1
            if size <= min(2 * tried, MAX_DOCUMENT):  # trying at each line would take quadratic time
                continue
        text, end = "".join(held), 0
        while True:
            start = found.start() if (found := _START.search(text, end)) else len(text)
            line += text.count("\n", end, start)
            if not found:
                break
            try:
                value, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                place = getattr(error, "pos", start)
                if place == len(text) and more is not None:  # the value goes on
                    break
                line += text.count("\n", start, min(place, len(text) - 1))
                cause = f"not valid JSON at line {line} ({getattr(error, 'msg', error)})"
                raise FileError(name, cause, "Correct it there.") from None
            yield line, value
            line += text.count("\n", start, end)
        held = [text[start:]]
        size = tried = len(text) - start
        if size > MAX_DOCUMENT:
            cause = f"the value at line {line} is longer than the limit of {MAX_DOCUMENT:,} characters"
            raise FileError(name, cause, "Put one conversation on each line (jq -c '.[]' does).")
