"""Parses a tokenizer.json with its merges block by block.

Parsed at once, half a million pairs take 150 MB and half of a first load, much of it in the garbage collector.
"""

import json
from collections.abc import Iterator
from typing import Any

from autotok.errors import FormatError
from autotok.files.source import Source
from autotok.pipeline.scores import read_score

# The layout in which tokenizers saves pairs. A JSON string holds no raw line feed, so none of these lies inside one.
_OPENING, _BETWEEN, _CLOSING = b'\n    "merges": [\n      [\n', b"\n      ],\n", b"\n    ]"
_BLOCK_BYTES = 24_000
_FROM_BYTES = 2**20
_PLACEHOLDER = "\0 merges"


class MergeBlocks:
    """The file's list of pairs, still unparsed."""

    def __init__(self, source: Source, start: int, end: int) -> None:
        self._source, self._start, self._end = source, start, end

    def blocks(self) -> Iterator[list[Any]]:
        data, start, count = self._source.raw, self._start, 0
        while start < self._end:
            found = data.find(_BETWEEN, start + _BLOCK_BYTES, self._end)
            end = self._end if found < 0 else found + len(_BETWEEN) - 2
            try:
                block = json.loads(b"[%b]" % data[start:end])
            except (ValueError, RecursionError):
                block = None
            if not block:  # parsing the whole file says what is wrong, and where
                yield self._source.json(parse_float=read_score)["model"]["merges"][count:]
                return
            yield block
            start, count = end + 1, count + len(block)


def parse_document(source: Source) -> dict[str, Any]:
    """The file's object, in which the model's merges may be `MergeBlocks`."""
    data = source.data
    opening = data.find(_OPENING) if len(data) >= _FROM_BYTES else -1
    start = data.find(b"[", opening) + 1
    if opening >= 0 and (end := data.find(_CLOSING, start)) >= 0:
        rest = b"".join([data[: start - 1], json.dumps(_PLACEHOLDER).encode(), data[end + len(_CLOSING) :]])
        try:
            document = Source(source.name, rest).json(parse_float=read_score)
        except FormatError:
            document = {}  # its places are not those of the file
        model = document.get("model")
        if isinstance(model, dict) and (model.get("type"), model.get("merges")) == ("BPE", _PLACEHOLDER):
            return document | {"model": model | {"merges": MergeBlocks(source, start, end)}}
    return source.json(parse_float=read_score)
