"""A block of texts as arrays of characters, which the stages of a pipeline rewrite all at once."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from autotok.engine.builtin import without_surrogates
from autotok.engine.stages.rewriting import Origins
from autotok.memo import Memo, look_up

Array = np.ndarray[Any, Any]
Rewritten = tuple[int, int, str, Origins]  # the start and end of some cells, their new text, and its origins in them

# A sheet's texts have no surrogates, so those are free to be marks. A segment is what lies between two marks.
EDGE = 0xD800  # before each text, and after the last
ADDED = 0xD801  # an added token
GAP = 0xD802  # white space that the model does not see, or a cut between two words
SEGMENT = re.compile("[^\ud800-\ud802]+")
CODE_POINTS = 0x110000

_BIAS = 2**30  # keeps stored values from being zero, which stands for "not yet known"


class Table:
    """A function of numbers, applied to arrays. `compute` gives the values of those that are met for the first time.

    Numbers from `size` on count as the last one.
    """

    def __init__(self, compute: Callable[[list[int]], Iterable[int]], size: int = CODE_POINTS) -> None:
        self._compute, self._values = compute, np.zeros(size, np.int32)

    def __call__(self, keys: Array) -> Array:
        values: Array = self._values.take(keys, mode="clip")
        if not values.all():
            missing = distinct(np.minimum(keys[values == 0], len(self._values) - 1))
            self._values[missing] = np.fromiter(self._compute(missing.tolist()), np.int32, len(missing)) + _BIAS
            values = self._values.take(keys, mode="clip")
        values -= _BIAS
        return values


def of_characters(compute: Callable[[str], int]) -> Table:
    """A table of a property of characters. Marks have the value 0."""
    return Table(lambda codes: [0 if EDGE <= code <= GAP else compute(chr(code)) for code in codes])


class Conversion:
    """What a stage makes of each character when it stands alone."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self.texts = texts = Memo[int, str](lambda code: chr(code) if EDGE <= code <= GAP else convert(chr(code)))
        # The new character, or for any other number of them, -1 less that number.
        self.table = Table(
            lambda codes: [ord(new) if len(new) == 1 else -1 - len(new) for new in look_up(texts, codes)]
        )


class Sheet:
    """One cell for each character or mark: its code, and its origin, which is a cell of the sheet as it began.

    A stage marks for fallback any text that it cannot follow. What the sheet says of that text is then not used.
    """

    def __init__(self, codes: Array, needs_fallback: set[int]) -> None:
        self.codes, self.needs_fallback = codes, needs_fallback
        self.origins: Array = np.arange(len(codes))

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        codes = to_codes(without_surrogates("\0".join(["", *texts, ""])))
        codes[np.cumsum([0, *(len(text) + 1 for text in texts)])] = EDGE
        return cls(codes, set())

    def text(self) -> str:
        return to_text(self.codes)

    def edges(self) -> Array:
        return np.flatnonzero(self.codes == EDGE)

    def marks(self) -> Array:
        """Whether each cell is a mark."""
        return (self.codes >= EDGE) & (self.codes <= GAP)

    def segment_starts(self) -> Array:
        """The first cell of each segment that is not empty."""
        marks = self.marks()
        return np.flatnonzero(marks[:-1] > marks[1:]) + 1

    def mark_for_fallback(self, cells: Array) -> None:
        if len(cells):
            self.needs_fallback.update((np.searchsorted(self.edges(), cells, "right") - 1).tolist())

    def keep(self, kept: Array) -> None:
        if not kept.all():
            self.codes, self.origins = self.codes[kept], self.origins[kept]

    def insert(self, cells: Array, text: str, origins: Array | None = None) -> None:
        """Put `text` before each of these ascending cells. It comes from where that cell does, or from `origins`."""
        size = len(text)
        counts = np.ones(len(self.codes), np.intp)
        counts[cells] = 1 + size
        self.codes, self.origins = self.codes.repeat(counts), self.origins.repeat(counts)
        places = cells + size * np.arange(len(cells))
        for index, character in enumerate(text):
            self.codes[places + index] = ord(character)
            if origins is not None:
                self.origins[places + index] = origins

    def collapse(self, starts: Array, ends: Array, code: int) -> None:
        """Make one cell of each stretch. They are in order, not empty, and do not overlap."""
        self.codes[starts] = code
        inside = np.zeros(len(self.codes), np.int8)
        inside[starts + 1] = 1
        inside[ends] -= 1
        self.keep(np.cumsum(inside, dtype=np.int8) == 0)

    def convert(self, conversion: Conversion, exceptions: Sequence[Rewritten] = ()) -> None:
        """Rewrite each character by itself, but for the stretches in `exceptions`, which do not overlap."""
        new = conversion.table(self.codes).astype(np.intp)
        if not exceptions and new.min() >= 0:
            self.codes = new
            return
        counts = np.where(new < 0, -1 - new, 1)
        for start, end, text, _ in exceptions:
            new[start:end] = counts[start:end] = 0
            counts[start] = len(text)
        sources = np.repeat(np.arange(len(new)), counts)
        codes = new.take(sources)
        codes[codes < 0] = to_codes(to_text(self.codes[new < -1]).translate(conversion.texts))
        if exceptions:
            places = np.searchsorted(sources, [start for start, *_ in exceptions]).tolist()
            for at, (_, _, text, moved) in zip(places, exceptions, strict=True):
                codes[at : at + len(text)] = to_codes(text)
                sources[at : at + len(text)] += np.array(moved, np.intp)
        self.codes, self.origins = codes, self.origins.take(sources)


def distinct(numbers: Array) -> Array:
    """`np.unique`, whose first call takes long and imports much."""
    numbers = np.sort(numbers)
    return np.concatenate([numbers[:1], numbers[1:][numbers[1:] > numbers[:-1]]])


def to_codes(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.intp)


def to_text(codes: Array) -> str:
    return codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
