"""Counts the words of a corpus, as a pipeline's model would get them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from autotok.calls.flat import Texts
from autotok.engine.builtin import BuiltinEngine
from autotok.engine.shortcuts.boundaries import Boundaries
from autotok.engine.stages import splitters
from autotok.engine.stages.normalizers import build_normalizer
from autotok.memo import lazy
from autotok.pipeline.patterns import fold
from autotok.pipeline.pipeline import Pipeline

_FILE = "the pipeline"


class WordCounter:
    """Added tokens are no words. `pattern` finds the words in what the pre-tokenizers give, if they are to be shorter.

    Where `spells_bytes`, the words are plain text, as only the distinct ones need to be spelled.
    """

    def __init__(self, tokenizer: Any, pattern: str | None = None) -> None:
        self._tokenizer, self._pattern = tokenizer, pattern

    def __reduce__(self) -> tuple[Any, ...]:
        return WordCounter, (self._tokenizer, self._pattern)

    def cut(self, blocks: Iterable[str], size: int) -> Iterator[str]:
        return self._boundaries.parts(blocks, size)

    def count(self, given: Texts) -> Counter[str]:
        texts = list(given.texts)
        words = self._count(texts)
        if given.continued:  # the part repeats a character
            words -= self._count([texts[0][0]])
        return words

    def _count(self, texts: list[str]) -> Counter[str]:
        recorder = _Recorder(self._steps)
        self._engine.with_segments(recorder).rows(texts)
        return recorder.words

    @lazy
    def _pipeline(self) -> Pipeline:
        pipeline: Pipeline = self._tokenizer._compiled.described()
        return pipeline.without_special_tokens() if self._tokenizer.split_special_tokens else pipeline

    @lazy
    def _engine(self) -> BuiltinEngine:
        return BuiltinEngine(self._pipeline)

    @lazy
    def _boundaries(self) -> Boundaries:
        return Boundaries(self._pipeline)

    @lazy
    def _steps(self) -> list[splitters.Step]:
        steps = splitters.build_steps(fold(self._pipeline.pre_tokenizers), _FILE)
        if spells_bytes(self._pipeline):
            steps.pop()
        if self._pattern:
            import regex

            pattern: re.Pattern[str] = regex.compile(self._pattern, regex.DOTALL)  # type: ignore[assignment]
            steps.append(splitters.Matches(lambda _: pattern))
        return steps


class _Recorder:
    """Stands in the model's place in an engine."""

    def __init__(self, steps: list[splitters.Step]) -> None:
        self._steps = steps
        self.needs_first = any(step.only_first for step in steps)
        self.words: Counter[str] = Counter()

    def encode(self, segments: list[str], firsts: Collection[int]) -> list[list[int]]:
        # Past the last step that looks at a piece's place, each step sees each distinct piece once.
        placed = max((at + 1 for at, step in enumerate(self._steps) if step.only_first), default=0)
        for index, text in enumerate(segments):
            if text:
                self.words.update(splitters.split(self._steps[:placed], text, index in firsts))
        for step in self._steps[placed:]:
            self.words = _split_each(step, self.words)
        return [[] for _ in segments]


def _split_each(step: splitters.Step, pieces: Counter[str]) -> Counter[str]:
    words = Counter([word for piece, count in pieces.items() if count == 1 for word in step.split(piece)])
    for piece, count in pieces.items():
        if count > 1:
            for word in step.split(piece):
                words[word] += count
    return words


def spells_bytes(pipeline: Pipeline) -> bool:
    return bool(pipeline.pre_tokenizers) and pipeline.pre_tokenizers[-1]["type"] == "ByteLevel"


def splits_at_spaces(pipeline: Pipeline) -> bool:
    """The model of Llama 2 or Gemma gets each text whole."""
    text = build_normalizer(pipeline.normalizers, _FILE).apply("one two")
    return len(splitters.split(splitters.build_steps(pipeline.pre_tokenizers, _FILE), text, True)) > 1
