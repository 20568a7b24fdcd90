"""Long texts: only the end that truncation keeps, or all of one in parts."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from autotok.engine.protocol import Runner
from autotok.engine.shortcuts.boundaries import Boundaries
from autotok.memo import once

_IN_PARTS_FROM = 500_000  # characters
_PART_CHARACTERS = 30_000
_PARTS_AT_ONCE = 64  # an engine cannot be interrupted, so this is how long Ctrl-C waits
_CHARACTERS_PER_TOKEN = 5  # a first guess, on the safe side for most text
_WORTH_A_FIRST_CUT = 20_000  # characters saved; finding the first cut may have to read the vocabulary

_BOUNDARIES: "WeakKeyDictionary[Runner, dict[bool, Boundaries]]" = WeakKeyDictionary()


class Ends(NamedTuple):
    """For each text: the stretch that was encoded, where in the text that starts, and the ids that are certain."""

    texts: list[str]
    starts: list[int]
    rows: list[list[int]]


def rows_of(engine: Runner, texts: list[str]) -> list[list[int]]:
    """`engine.rows`. A very long text goes in parts, which threads can share."""
    if not texts or max(map(len, texts)) < _IN_PARTS_FROM:
        return engine.rows(texts)
    others = iter(engine.rows([text for text in texts if len(text) < _IN_PARTS_FROM]))
    return [next(others) if len(text) < _IN_PARTS_FROM else _in_parts(engine, text) for text in texts]


def encode_ends(engine: Runner, texts: list[str], needs: Sequence[int | None], left: bool) -> Ends:
    """At least `needs` of the first ids of each text, or with `left` of the last. None asks for all."""
    ends = Ends(list(texts), [0] * len(texts), [[]] * len(texts))
    sizes = {
        index: need * _CHARACTERS_PER_TOKEN if need else len(text)
        for index, (text, need) in enumerate(zip(texts, needs, strict=True))
    }
    saved = sum(max(len(texts[index]) - 2 * size, 0) for index, size in sizes.items())
    if not saved or (saved < _WORTH_A_FIRST_CUT and engine not in _BOUNDARIES):
        return ends._replace(rows=rows_of(engine, texts))
    boundaries = boundaries_of(engine, heads_only=not left)
    while sizes:
        for index, size in sizes.items():
            start, end = _stretch(boundaries, texts[index], size, left)
            ends.starts[index], ends.texts[index] = start, texts[index][start:end]
        rows = rows_of(engine, [ends.texts[index] for index in sizes])
        repeated = iter(engine.rows([ends.texts[index][0] for index in sizes if ends.starts[index]]))
        larger = {}
        for (index, size), ids in zip(sizes.items(), rows, strict=True):
            ends.rows[index] = ids = ids[len(next(repeated)) :] if ends.starts[index] else ids
            need, length = needs[index] or 0, len(ends.texts[index])
            if len(ids) < need and length < len(texts[index]):
                larger[index] = int(max(size, length) * min(1.25 * need / (len(ids) + 1), 8)) + size // 4 + 1
        sizes = larger
    return ends


def _stretch(boundaries: Boundaries, text: str, size: int, left: bool) -> tuple[int, int]:
    """About `size` characters at one end, up to a cut; all of the text where that would save little."""
    while boundaries.exist and 2 * size < len(text):
        if not left:
            return 0, boundaries.first(text, size) or len(text)
        if at := boundaries.first(text, len(text) - size):
            return at - 1, len(text)
        size *= 4
    return 0, len(text)


def _in_parts(engine: Runner, text: str) -> list[int]:
    parts = boundaries_of(engine, heads_only=False).parts([text], _PART_CHARACTERS)
    ids = engine.rows([next(parts)])[0]
    while batch := list(islice(parts, _PARTS_AT_ONCE)):
        for row, repeated in zip(engine.rows(batch), engine.rows([part[0] for part in batch]), strict=True):
            ids += row[len(repeated) :]
    return ids


def boundaries_of(engine: Runner, heads_only: bool) -> Boundaries:
    return once(once(_BOUNDARIES, engine, dict), heads_only, lambda: Boundaries(engine.pipeline, heads_only))
