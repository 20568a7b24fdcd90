"""Reads conversations from JSON, JSON Lines and Parquet."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from autotok.corpus.inputs import MAX_DOCUMENT, Reading, Skip, format_of, is_conversation, is_message, read_records
from autotok.corpus.streams import STANDARD_INPUT
from autotok.errors import FileError

_FORMS = 'Write a list of messages, or an object with "messages"; for several, put one on each line.'
_START = re.compile(r"[^\s\ufeff]")  # files that were joined have a byte-order mark in the middle


class Record(NamedTuple):
    place: str  # for errors
    value: list[Any] | dict[str, Any]  # as in the file: the messages, or the whole record


def read_conversations(path: str, skip: Skip | None = None) -> Iterator[Record]:
    """The file is read as it is needed, so the start of a large data set is shown at once."""
    name = "standard input" if path == STANDARD_INPUT else path
    is_damaged = False

    def refuse(error: FileError) -> None:
        nonlocal is_damaged
        if not skip:
            raise error from None
        is_damaged = True
        skip(error)

    on_bad_line = refuse if skip else None
    if format_of(path, Reading()) == "parquet":
        unit, values = "row", read_records(path, Reading(whole=True), on_bad_line)
    else:
        lines = read_records(path, Reading("text", lines=True, whole=True), on_bad_line)
        unit, values = "line", _json_values(name, lines, refuse)
    loose, line = [], 0  # messages, one on each line
    for line, value in values:
        is_batch = isinstance(value, list) and value and all(map(is_conversation, value))
        for number, item in enumerate(value if is_batch else [value], 1):
            if is_conversation(item):
                yield Record(f"{name}, {unit} {line}" + (f", conversation {number}" if is_batch else ""), item)
            elif is_message(item):
                loose.append(item)
            else:
                refuse(FileError(name, f"{unit} {line} is no conversation", _FORMS))
    if loose and is_damaged:
        refuse(FileError(name, "its single messages may be only part of a conversation", _FORMS))
    elif loose:
        yield Record(name, loose)
    if not line:
        raise FileError(name, "there is no conversation in it", _FORMS)


def _json_values(name: str, lines: Iterator[tuple[int, str]], refuse: Skip) -> Iterator[tuple[int, Any]]:
    """Each JSON value with the line on which it starts. One may take many lines."""
    decoder, held = json.JSONDecoder(), list[str]()
    line, size, tried = 1, 0, 0  # of what is held: its first line, its length, and that at the last try
    read = 0
    for number, more in chain(lines, [(0, None)]):
        if more is not None:
            held.append("\n" * (number - read - 1) + f"{more}\n")  # a line that was left out still counts
            size, read = size + len(held[-1]), number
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
                at = line + text.count("\n", start, min(place, len(text) - 1))
                begun = f", in the value that starts at line {line}" if at > line else ""
                cause = f"not valid JSON at line {at}{begun} ({getattr(error, 'msg', error)})"
                refuse(FileError(name, cause, "Correct it there."))
                end = text.index("\n", start)
                continue
            yield line, value
            line += text.count("\n", start, end)
        held = [text[start:]]
        size = tried = len(text) - start
        if size > MAX_DOCUMENT:
            cause = f"the value at line {line} is longer than the limit of {MAX_DOCUMENT:,} characters"
            raise FileError(name, cause, "Put one conversation on each line (jq -c '.[]' does).")
