"""Texts that are given as lists of words. Each word is encoded alone, and only once if it comes again."""

from itertools import chain, pairwise
from typing import Any

import numpy as np

from autotok.engine.protocol import Runner
from autotok.memo import look_up
from autotok.offsets.alignments import Alignment, Column, encode_texts


def encode_words(
    engine: Runner, words: list[str], sizes: list[int], offsets: bool
) -> tuple[list[list[int]], Alignment]:
    """`encode_texts` for texts that have `sizes` of these words each."""
    if engine.finders is None:  # a hook may sample
        distinct, numbers = words, np.arange(len(words))
    else:
        distinct = list(dict.fromkeys(words))
        number_of = dict(zip(distinct, range(len(distinct)), strict=True))
        numbers = np.fromiter(look_up(number_of, words), np.intp, len(words))
    joined = OfWords(numbers, sizes, *encode_texts(engine, distinct, offsets))
    return joined.rows("ids"), joined


class OfWords:
    """Joins the columns of single words. `numbers` says which of those each word of the batch is."""

    def __init__(self, numbers: Any, sizes: list[int], ids: list[list[int]], alignment: Alignment) -> None:
        self._sizes, self._alignment, self._count = sizes, alignment, len(ids)
        self._ids = list(chain.from_iterable(ids))
        lengths = np.fromiter(map(len, ids), np.intp, len(ids))
        self._lengths = lengths[numbers]
        ends = np.cumsum(self._lengths)
        self._first_words = np.cumsum([0, *sizes])
        self._bounds = np.append(0, ends)[self._first_words].tolist()
        # For each token of the batch, its place among the tokens of the single words.
        self._sources = np.repeat(np.cumsum(lengths)[numbers] - ends, self._lengths) + np.arange(self._bounds[-1])
        self._columns: dict[Column, list[list[Any]]] = {}

    def column(self, name: Column, text: int) -> list[Any]:
        if name not in self._columns:
            self._columns[name] = self.rows(name)
        return self._columns[name][text]

    def rows(self, name: Column) -> list[list[Any]]:
        """New lists."""
        if name == "words":
            indexes = np.arange(len(self._lengths)) - np.repeat(self._first_words[:-1], self._sizes)
            values = np.repeat(indexes, self._lengths).tolist()
        else:
            each = (self._alignment.column(name, word) for word in range(self._count))
            single = np.fromiter(self._ids if name == "ids" else chain.from_iterable(each), object, len(self._ids))
            values = single.take(self._sources).tolist()
        return [values[start:end] for start, end in pairwise(self._bounds)]
