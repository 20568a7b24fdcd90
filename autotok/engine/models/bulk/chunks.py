"""From the chunks of many texts to their ids. Each distinct chunk is cut into words and encoded once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count

import numpy as np

from autotok.engine.lists import as_rows
from autotok.engine.models.bulk.models import NOTHING, BulkUnigram, BulkWordPiece, spread
from autotok.engine.models.bulk.trie import Array, Words, as_words
from autotok.engine.models.wordmodel import WordModel
from autotok.engine.stages import splitters, unicode
from autotok.engine.stages.splitters import Step
from autotok.memo import look_up
from autotok.pipeline.stages import Stage, pre_tokenizer

_CHUNKS_AT_ONCE = 1_000_000  # this bounds the memory beside the result

_BERT = (pre_tokenizer("BertPreTokenizer"),)
_MARKED = (pre_tokenizer("WhitespaceSplit"), pre_tokenizer("Metaspace"))


class BulkEncoder:
    def __init__(
        self, model: BulkWordPiece | BulkUnigram, reference: WordModel, stages: tuple[Stage, ...], steps: list[Step]
    ) -> None:
        """`steps` cut a chunk into words. They are the last of those that the pre-tokenizer `stages` come to."""
        self._model, self._reference, self._steps = model, reference, steps
        self._cut: Callable[[list[str]], tuple[Words, Array]] = (
            _at_punctuation if stages == _BERT else _at_markers if stages == _MARKED else self._by_steps
        )

    def encode(self, texts: Iterable[list[str]]) -> list[list[int]]:
        """The ids of each text, which is given as its chunks."""
        return list(chain.from_iterable(self._rows(*group) for group in _numbered(texts)))

    def _rows(self, chunks: list[str], numbers: list[int], bounds: list[int]) -> list[list[int]]:
        words, chunk_ends = self._cut(chunks)
        marks = np.full(len(words.codes), NOTHING, np.int32)
        left = np.concatenate([np.empty(0, np.int64), *self._model.mark(words, marks)])
        extra_places, extra_ids = [], []
        for word, start, length in zip(
            left.tolist(), *(column.tolist() for column in words.pick(left)[1:]), strict=True
        ):
            ids = self._reference.encode(words.text(word))
            marks[start : start + length] = NOTHING
            extra_places += [start] * len(ids)  # byte fallback can give more ids than characters
            extra_ids += ids
        places = (marks != NOTHING).nonzero()[0]
        all_ids = marks.take(places)
        if extra_ids:
            order = np.argsort(extra_places, kind="stable")
            sorted_places = np.take(extra_places, order)
            before = places.searchsorted(sorted_places)
            places, all_ids = (
                np.insert(places, before, sorted_places),
                np.insert(all_ids, before, np.take(extra_ids, order)),
            )
        edges, which = np.append(0, places.searchsorted(chunk_ends)), np.fromiter(numbers, np.int64, len(numbers))
        lengths = np.diff(edges).take(which)
        flat = all_ids.take(spread(edges.take(which), lengths))
        return as_rows(flat, np.append(0, lengths.cumsum())[bounds].tolist())

    def _by_steps(self, chunks: list[str]) -> tuple[Words, Array]:
        """The words, and where in their code points each chunk ends."""
        split = [splitters.split(self._steps, chunk) for chunk in chunks] if self._steps else None
        words = as_words(chunks if split is None else list(chain.from_iterable(split)))
        sizes = words.lengths if split is None else np.array([sum(map(len, parts)) for parts in split], np.int64)
        return words.pick(words.lengths > 0), sizes.cumsum()


def _numbered(texts: Iterable[list[str]]) -> Iterator[tuple[list[str], list[int], list[int]]]:
    """For each group of texts: its distinct chunks, the number of each chunk in turn, and where each text's begin."""
    following = iter(texts)
    for first in following:
        known: dict[str, int] = defaultdict(count().__next__)
        numbers: list[int] = []
        bounds = [0]
        for chunks in chain([first], following):
            numbers += look_up(known, chunks)
            bounds.append(len(numbers))
            if len(numbers) >= _CHUNKS_AT_ONCE:
                break
        yield list(known), numbers, bounds


def _at_punctuation(chunks: list[str]) -> tuple[Words, Array]:
    whole = as_words(chunks)
    isolated = unicode.mask("punctuation").take(whole.codes)
    begins = isolated.copy()
    begins[1:] |= isolated[:-1]
    return _cut(whole, begins)


def _at_markers(chunks: list[str]) -> tuple[Words, Array]:
    whole = as_words([chunk if chunk[0] == "▁" else "▁" + chunk for chunk in chunks])
    return _cut(whole, whole.codes == ord("▁"))


def _cut(whole: Words, begins: Array) -> tuple[Words, Array]:
    begins[whole.starts] = True
    starts = begins.nonzero()[0]
    return Words(whole.codes, starts, np.diff(starts, append=len(begins))), whole.starts + whole.lengths
