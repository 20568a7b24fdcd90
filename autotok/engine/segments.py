"""Encoders for segments: the normalized texts between added tokens."""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Protocol

from autotok.engine import effort
from autotok.engine.models import native
from autotok.engine.models.bpe import BPE, word_pattern
from autotok.engine.models.wordmodel import CustomModel, Cut, Unigram, WordModel, WordPiece
from autotok.engine.stages import splitters
from autotok.engine.stages.splitters import Piece, Rewrite, Step
from autotok.memo import Memo, lazy, look_up, once
from autotok.pipeline.bytes import spell
from autotok.pipeline.patterns import GPT2, WELL_KNOWN, fold, kept_pattern
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.stages import CUSTOM, Stage

if TYPE_CHECKING:
    from autotok.engine.models.bulk.chunks import BulkEncoder

# An id, its start and end in the input, and the text of an unknown piece.
Placed = tuple[int, int, int, str | None]

_SHORT_SEGMENT = 10  # characters
_FEW_SEGMENTS = 200
_MODELS = {"BPE": BPE, "WordPiece": WordPiece, "Unigram": Unigram, "WordLevel": WordModel, CUSTOM: CustomModel}


class BatchModel(Protocol):
    runs_on: str

    def encode(self, text: str, /) -> native.Attempt: ...
    def encode_batch(self, texts: list[str], /) -> list[native.Attempt]: ...


class Segments:
    """Pre-tokenizers in Python, and the model wherever it runs fastest. Its tables are kept with the model."""

    def __init__(self, pipeline: Pipeline, file: str, batch_model: BatchModel | None = None) -> None:
        self._pipeline, self._model, self._file, self._given_model = pipeline, pipeline.model, file, batch_model
        stages = fold(_effective_pre_tokenizers(pipeline))
        steps = splitters.build_steps(stages, file)
        self.needs_first = any(step.only_first for step in steps)
        # tiktoken takes plain text, so the last step, which spells bytes, is left to the model.
        self._plain_words = batch_model is None and _ends_in_bytes(stages)
        steps = steps[:-1] if self._plain_words else steps
        self._pattern = _only_pattern(stages) if self._plain_words else None
        self._key = "tables", self._plain_words, self._pattern
        # What follows a split into words runs once for each distinct word.
        outer = next((i + 1 for i, step in enumerate(steps) if step.makes_words), len(steps))
        outer = len(steps) if self.needs_first else outer
        self._outer, self._inner = steps[:outer], steps[outer:]
        self._keeps_letters = all(step.keeps_letters for step in self._inner)
        self._never_splits = not self._plain_words and all(isinstance(step, Rewrite) for step in steps)
        self._stays_in_python = batch_model is None and self._model.kind != "BPE" and not self._plain_words
        self._characters_in_python = 0
        self._words = Memo(self._encode_word)
        self._cuts: Memo[str, list[Cut]] = Memo(lambda word: self._python_model.cut(word))
        self._chunks = Memo(self._encode_chunk) if self._inner else self._words

    @property
    def runs_on(self) -> str:
        model = self._given_model or self._build_tables()
        return model.runs_on if model else "Python"

    def warm_up(self) -> None:
        self._build_tables()
        _ = self._steps, self._word_pattern
        if self._model.kind == "BPE":
            self._python_model.warm_up()
        elif self._model.kind in ("WordPiece", "Unigram"):
            _ = self._bulk

    def encode(self, segments: list[str], firsts: Collection[int]) -> list[list[int]]:
        """`firsts` holds the indexes of the segments that start an input."""
        model = self._given_model or self._tables_for(segments)
        if model and self._pattern:
            rows = model.encode_batch(self._rewritten(self._outer[:-1], segments, firsts))
            return [self._by_words(segments[i], False) if ids is None else ids for i, ids in enumerate(rows)]
        if model and self._never_splits:
            return self._unsplit(model, self._rewritten(self._outer, segments, firsts))
        if not model and not self._plain_words and effort.suits_arrays(self._model, segments):
            steps = self._outer
            return self._bulk.encode(
                splitters.split(steps, t, at in firsts) if t else [] for at, t in enumerate(segments)
            )
        return [self._by_words(text, at in firsts) if text else [] for at, text in enumerate(segments)]

    def align(self, piece: Piece, first: bool) -> Iterator[list[Placed]]:
        """The tokens of each word."""
        if self._model.kind != "BPE":
            self._tables_for([piece[0]])
        unknown, cuts = self._model.options.get("unk_id"), self._cuts
        for word, origins in splitters.split_aligned(self._steps, piece, first):
            yield [
                (token_id, origins[start], origins[end - 1] + 1, word[start:end] if token_id == unknown else None)
                for token_id, start, end in cuts[word]
            ]

    def _unsplit(self, model: BatchModel, texts: list[str]) -> list[list[int]]:
        """A small call looks up its short segments, such as a chat's roles. All others go to the model at once."""
        short = _SHORT_SEGMENT if len(texts) <= _FEW_SEGMENTS else 0
        encoded = iter(model.encode_batch([text for text in texts if len(text) > short]))
        rows = []
        for text in texts:
            ids = next(encoded) if len(text) > short else list(self._words[text])
            rows.append(self._encode_in_python(text) if ids is None else ids)
        return rows

    def _by_words(self, text: str, first: bool) -> list[int]:
        chunks = splitters.split(self._outer, text, first)
        if self._never_splits and self._word_pattern:
            chunks = self._word_pattern.findall(chunks[0])
        return list(chain.from_iterable(look_up(self._chunks, chunks)))

    @staticmethod
    def _rewritten(steps: list[Step], segments: list[str], firsts: Collection[int]) -> list[str]:
        if not steps:
            return segments
        return [text and splitters.split(steps, text, index in firsts)[0] for index, text in enumerate(segments)]

    def _encode_chunk(self, chunk: str) -> tuple[int, ...]:
        if self._keeps_letters and chunk.isalpha():
            return self._encode_word(chunk)
        ids: list[int] = []
        for word in splitters.split(self._inner, chunk):
            ids += self._words[word]
        return tuple(ids)

    def _encode_word(self, word: str) -> tuple[int, ...]:
        if self._stays_in_python and word:
            return tuple(self._python_model.encode(word))
        model = self._given_model or self._model.compiled.get(self._key)
        if model and word and (ids := model.encode(word)) is not None:
            return tuple(ids)
        return tuple(self._encode_in_python(word))

    def _encode_in_python(self, word: str) -> list[int]:
        return self._python_model.encode(spell(word.encode()) if self._plain_words else word) if word else []

    def _tables_for(self, segments: list[str]) -> BatchModel | None:
        """The library that runs the model, if its tables are built or these segments repay that."""
        if self._key in self._model.compiled:
            return self._model.compiled[self._key]  # type: ignore[no-any-return]
        self._characters_in_python += sum(map(len, segments))
        if effort.repays_tables(self._model, segments) or effort.is_long_job(self._model, self._characters_in_python):
            return self._build_tables()
        return None

    def _build_tables(self) -> BatchModel | None:
        def build() -> BatchModel | None:
            if model.kind != "BPE":
                self._python_model.warm_up()
                return None
            return native.on_tiktoken(model, self._pattern) if self._plain_words else native.on_sentencepiece(model)

        model = self._model
        return once(model.compiled, self._key, build)

    @lazy
    def _steps(self) -> list[Step]:
        """The stages as they are written, which are the reference."""
        return splitters.build_steps(_effective_pre_tokenizers(self._pipeline), self._file)

    @lazy
    def _word_pattern(self) -> re.Pattern[str] | None:
        return word_pattern(self._model) if self._never_splits and self._model.kind == "BPE" else None

    @lazy
    def _python_model(self) -> WordModel:
        model = self._model
        return once(model.compiled, "python", lambda: _MODELS[model.kind](model))

    @lazy
    def _bulk(self) -> "BulkEncoder":
        from autotok.engine.models.bulk.chunks import BulkEncoder
        from autotok.engine.models.bulk.models import BulkUnigram, BulkWordPiece

        model = self._model
        arrays = once(
            model.compiled, "bulk", lambda: BulkUnigram(model) if model.kind == "Unigram" else BulkWordPiece(model)
        )
        return BulkEncoder(arrays, self._python_model, self._pipeline.pre_tokenizers, self._inner)


def _effective_pre_tokenizers(pipeline: Pipeline) -> tuple[Stage, ...]:
    """Gemma's file splits at spaces after it has replaced them all."""
    stages, last = pipeline.pre_tokenizers, pipeline.normalizers[-1] if pipeline.normalizers else {}
    if stages and stages[0].get("pattern") == last.get("pattern") == {"String": " "}:
        return stages if " " in last["content"] or stages[0]["invert"] else stages[1:]
    return stages


def _ends_in_bytes(stages: tuple[Stage, ...]) -> bool:
    return bool(stages) and stages[-1]["type"] == "ByteLevel"


def _only_pattern(stages: tuple[Stage, ...]) -> str | None:
    """The one split of byte-level pre-tokenizers, where that is a well-known one."""
    *before, last = stages
    if not before:
        return GPT2 if last["use_regex"] else None
    if len(before) > 1 or last["use_regex"] or last["add_prefix_space"]:
        return None
    return pattern if (pattern := kept_pattern(before[0])) in WELL_KNOWN else None
