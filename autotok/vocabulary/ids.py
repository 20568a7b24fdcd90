"""Counts the ids that a tokenizer gives for a corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from autotok.calls.flat import FlatEncoder, Texts
from autotok.engine.models.wordmodel import WordPiece
from autotok.memo import lazy
from autotok.pipeline.model import Model
from autotok.vocabulary.words import WordCounter


class IdCounter:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self._words = tokenizer, WordCounter(tokenizer)
        self._model: Model = tokenizer._compiled.pipeline.model

    def __reduce__(self) -> tuple[Any, ...]:
        return IdCounter, (self._tokenizer,)

    def cut(self, blocks: Iterable[str], size: int) -> Iterator[str]:
        return self._encoder.cut(blocks, size)

    def count(self, given: Texts) -> Counter[int]:
        import numpy as np

        ids, counts = np.unique(self._encoder.arrays(given)[0], return_counts=True)
        found = Counter(dict(zip(ids.tolist(), counts.tolist(), strict=True)))
        if self._has_dead_ends and self._model.unknown_id in found:
            found.update(self._dead_ends(given))
        return found

    def _dead_ends(self, given: Texts) -> set[int]:
        """The tokens that lead WordPiece astray in the unknown words. Without them it might find another way."""
        model, ids = WordPiece(self._model), set[int]()
        for word in self._words.count(given):
            if len(word) <= model.options["max_input_chars_per_word"] and model.encode(word) == [model.unknown(word)]:
                ids.update(*(model.encode(word[:end]) for end in range(1, len(word))))
        return ids

    @lazy
    def _has_dead_ends(self) -> bool:
        """Whether some token of a WordPiece model goes on with a letter that has no token of its own."""
        model = self._model
        if model.kind != "WordPiece":
            return False
        prefix, added = model.options["continuing_subword_prefix"], self._tokenizer._compiled.added
        letters = set().union(*(token.removeprefix(prefix)[1:] for token in model.ids if token not in added))
        return any(prefix + letter not in model.ids for letter in letters)

    @lazy
    def _encoder(self) -> FlatEncoder:
        encoder: FlatEncoder = self._tokenizer._flat_encoder(False)
        return encoder
