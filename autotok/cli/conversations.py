"""Reads conversations from JSON and JSON Lines."""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from autotok.corpus.inputs import STANDARD_INPUT, Reading, format_of, read_blocks
from autotok.errors import FileError
from autotok.files.source import Source

_FORMS = 'Write a list of messages, or an object with "messages"; for several, put one on each line.'
_START = re.compile(r"[^\s\ufeff]")  # files that were joined have a byte-order mark in the middle


class Conversation(NamedTuple):
    place: str  # for errors
    messages: list[Any]
    keywords: dict[str, Any]


def read_conversations(path: str) -> Iterator[Conversation]:
    """JSON Lines are read as they are needed, so the start of a large data set is shown at once."""
    name = "standard input" if path == STANDARD_INPUT else path
    loose, line = [], 0  # messages, one on each line
    for line, value in (found for first, text in _texts(path, name) for found in _values(name, first, text)):
        is_batch = isinstance(value, list) and value and all(isinstance(v, list) or _is_record(v) for v in value)
        for number, item in enumerate(value if is_batch else [value], 1):
            place = f"{name}, line {line}" + f", conversation {number}" * bool(is_batch)
            if isinstance(item, list):
                yield Conversation(place, item, {})
            elif _is_record(item):
                yield Conversation(place, item["messages"], _keywords(item, place))
            elif isinstance(item, dict) and "role" in item:
                loose.append(item)
            else:
                raise FileError(name, f"line {line} is no conversation", _FORMS)
    if loose:
        yield Conversation(name, loose, {})
    if not line:
        raise FileError(name, "there is no conversation in it", _FORMS)


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("messages"), list)


def _keywords(record: dict[str, Any], place: str) -> dict[str, Any]:
    try:
        tools = json.loads(tools) if isinstance(tools := record.get("tools"), str) else tools  # as data sets keep them
        own = {"tools": tools, "documents": record.get("documents")}
        return {**(record.get("chat_template_kwargs") or {}), **{k: v for k, v in own.items() if v is not None}}
    except (ValueError, TypeError):
        raise FileError(place, '"tools" is no list, or "chat_template_kwargs" no object', "Correct it.") from None


def _texts(path: str, name: str) -> Iterator[tuple[int, str]]:
    """Stretches of whole lines, each with the number of its first."""
    if format_of(path, Reading()) == "jsonl":
        parts = ((b.line, b.content) for b in read_blocks(path, Reading()) if isinstance(b.content, bytes))
    else:
        parts = ((1, raw) for raw in [sys.stdin.buffer.read() if path == STANDARD_INPUT else Source.read(path).raw])
    return ((line, Source(name, raw).text()) for line, raw in parts if raw)


def _values(name: str, first_line: int, text: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value with its line. One may take many lines."""
    line, start, end, decoder = first_line, 0, 0, json.JSONDecoder()
    while following := _START.search(text, end):
        line, start = line + text.count("\n", start, following.start()), following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            at = first_line + error.lineno - 1 if isinstance(error, json.JSONDecodeError) else line
            cause = f"not valid JSON at line {at} ({getattr(error, 'msg', error)})"
            raise FileError(name, cause, "Correct it there.") from None
        yield line, value
