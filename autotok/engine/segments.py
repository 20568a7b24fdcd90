"""Encoders for segments: the normalized texts between added tokens."""

import sys
from collections.abc import Callable, Collection, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Protocol

from autotok.engine import effort, native, splitters
from autotok.engine.bpe import BPE, UnbuiltBPE
from autotok.engine.splitters import Piece, Rewrite, Step, WhitespaceSplit
from autotok.engine.wordmodel import CustomModel, Cut, UnbuiltUnigram, Unigram, WordModel, WordPiece
from autotok.memo import Memo, lazy, look_up
from autotok.pipeline.bytes import spell
from autotok.pipeline.model import Model
from autotok.pipeline.patterns import GPT2, WELL_KNOWN
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.stages import CUSTOM, Stage

if TYPE_CHECKING:
    from autotok.engine.bulk.chunks import BulkEncoder

# An id, its start and end in the input, and the text of an unknown piece.
Placed = tuple[int, int, int, str | None]

_MODELS = {"BPE": BPE, "WordPiece": WordPiece, "Unigram": Unigram, "WordLevel": WordModel, CUSTOM: CustomModel}


class BatchModel(Protocol):
    runs_on: str

    def encode(self, text: str, /) -> native.Attempt: ...
    def encode_batch(self, texts: list[str], /) -> list[native.Attempt]: ...


class Segments:
    """Pre-tokenizers in Python, and the model wherever it runs fastest."""

    def __init__(self, pipeline: Pipeline, file: str, batch_model: BatchModel | None = None) -> None:
        self._pipeline, self._given_model = pipeline, batch_model
        self._steps = splitters.build_steps(_effective_pre_tokenizers(pipeline), file)
        self.needs_first = any(step.only_first for step in self._steps)
        # tiktoken takes plain text, so the last step, which spells bytes, is left to the model.
        self._plain_words = batch_model is None and _ends_in_bytes(pipeline.pre_tokenizers)
        steps = self._steps[:-1] if self._plain_words else self._steps
        # What follows a cheap split at white space runs once for each distinct word.
        cheap = next((i + 1 for i, step in enumerate(steps) if isinstance(step, WhitespaceSplit)), len(steps))
        cheap = len(steps) if self.needs_first else cheap
        self._outer, self._inner = steps[:cheap], steps[cheap:]
        self._never_splits = all(isinstance(step, Rewrite) for step in steps)
        self._waiting = effort.Allowance(0 if batch_model else effort.before_tables(pipeline.model))
        self._words = Memo(self._encode_word)
        self._cuts: Memo[str, list[Cut]] = Memo(lambda word: self._python_model.cut(word))
        self._chunks = Memo(self._encode_chunk) if self._inner else self._words

    @property
    def runs_on(self) -> str:
        model = self._with_pattern[1] if self._with_pattern else self._word_model
        return model.runs_on if model else "Python"

    def build_no_tables(self) -> None:
        if self._waiting.left:
            self._waiting = effort.Allowance(sys.maxsize)

    def encode(self, segments: list[str], firsts: Collection[int]) -> list[list[int]]:
        """`firsts` holds the indexes of the segments that start an input."""
        if self._waiting.left:
            if self._waiting.covers(segments):
                return [self._encode_unbuilt(text, at in firsts) if text else [] for at, text in enumerate(segments)]
            vars(self).pop("_unbuilt_model", None)
        if not (whole := self._with_pattern):
            return self._encode_split(segments, firsts)
        before, model = whole
        rows = model.encode_batch(self._rewritten(before, segments, firsts))
        return [self._encode_split([segments[i]], ())[0] if ids is None else ids for i, ids in enumerate(rows)]

    def align(self, piece: Piece, first: bool) -> Iterator[list[Placed]]:
        """The tokens of each word."""
        unknown, cuts = self._pipeline.model.options.get("unk_id"), self._cuts
        for word, origins in splitters.split_aligned(self._steps, piece, first):
            yield [
                (token_id, origins[start], origins[end - 1] + 1, word[start:end] if token_id == unknown else None)
                for token_id, start, end in cuts[word]
            ]

    def _encode_unbuilt(self, text: str, first: bool) -> list[int]:
        return list(chain.from_iterable(map(self._unbuilt_model.encode, splitters.split(self._steps, text, first))))

    def _encode_split(self, segments: list[str], firsts: Collection[int]) -> list[list[int]]:
        model = self._word_model
        if model and self._never_splits:  # segments seldom come again, so they go to the model as one batch
            texts = self._rewritten(self._outer, segments, firsts)
            rows = model.encode_batch(texts)
            return [self._encode_in_python(texts[i]) if ids is None else ids for i, ids in enumerate(rows)]
        ids_of, steps = self._chunks, self._outer
        if not model and not self._plain_words and effort.suits_arrays(self._pipeline.model, segments):
            return self._bulk.encode(
                splitters.split(steps, t, at in firsts) if t else [] for at, t in enumerate(segments)
            )
        return [
            list(chain.from_iterable(look_up(ids_of, splitters.split(steps, text, index in firsts)))) if text else []
            for index, text in enumerate(segments)
        ]

    @staticmethod
    def _rewritten(steps: list[Step], segments: list[str], firsts: Collection[int]) -> list[str]:
        if not steps:
            return segments
        return [text and splitters.split(steps, text, index in firsts)[0] for index, text in enumerate(segments)]

    def _encode_chunk(self, chunk: str) -> tuple[int, ...]:
        words = splitters.split(self._inner, chunk)
        return self._words[words[0]] if len(words) == 1 else tuple(chain.from_iterable(look_up(self._words, words)))

    def _encode_word(self, word: str) -> tuple[int, ...]:
        ids = self._word_model.encode(word) if self._word_model else None
        return tuple(self._encode_in_python(word) if ids is None else ids)

    def _encode_in_python(self, word: str) -> list[int]:
        return self._python_model.encode(spell(word.encode()) if self._plain_words else word) if word else []

    @lazy
    def _unbuilt_model(self) -> WordModel:
        model = self._pipeline.model
        return UnbuiltBPE(model) if model.kind == "BPE" else UnbuiltUnigram(model)

    @lazy
    def _python_model(self) -> WordModel:
        model = self._pipeline.model
        return _shared(model, "python", lambda: _MODELS[model.kind](model))

    @lazy
    def _bulk(self) -> "BulkEncoder":
        from autotok.engine.bulk.chunks import BulkEncoder
        from autotok.engine.bulk.models import BulkUnigram, BulkWordPiece

        model = self._pipeline.model
        arrays = _shared(model, "bulk", lambda: BulkUnigram(model) if model.kind == "Unigram" else BulkWordPiece(model))
        return BulkEncoder(arrays, self._python_model, self._pipeline.pre_tokenizers, self._inner)

    @lazy
    def _word_model(self) -> BatchModel | None:
        model = self._pipeline.model
        if self._given_model or model.kind != "BPE":
            return self._given_model
        if self._plain_words:
            return _shared(model, native.WHOLE_TEXT, lambda: native.on_tiktoken(model, native.WHOLE_TEXT))
        return _shared(model, "sentencepiece", lambda: native.on_sentencepiece(model))

    @lazy
    def _with_pattern(self) -> tuple[list[Step], BatchModel] | None:
        """tiktoken with the pipeline's one split, where that is a well-known one; and the steps before it."""
        model = self._pipeline.model
        pattern = _only_pattern(self._pipeline.pre_tokenizers) if self._plain_words else None
        if pattern not in WELL_KNOWN or model.kind != "BPE":
            return None
        encoder = _shared(model, pattern, lambda: native.on_tiktoken(model, pattern))
        return (self._outer[:-1], encoder) if encoder else None


def _shared(model: Model, key: object, build: Callable[[], native.Result]) -> native.Result:
    if key not in model.compiled:
        model.compiled[key] = build()
    return model.compiled[key]  # type: ignore[no-any-return]


def _effective_pre_tokenizers(pipeline: Pipeline) -> tuple[Stage, ...]:
    """Gemma's file splits at spaces after it has replaced them all."""
    stages, last = pipeline.pre_tokenizers, pipeline.normalizers[-1] if pipeline.normalizers else {}
    if stages and stages[0].get("pattern") == last.get("pattern") == {"String": " "}:
        return stages if " " in last["content"] or stages[0]["invert"] else stages[1:]
    return stages


def _ends_in_bytes(stages: tuple[Stage, ...]) -> bool:
    return bool(stages) and stages[-1]["type"] == "ByteLevel"


def _only_pattern(stages: tuple[Stage, ...]) -> str | None:
    *before, last = stages
    if not before:
        return GPT2 if last["use_regex"] else None
    split = before[0]
    if len(before) > 1 or split["type"] != "Split" or last["use_regex"] or last["add_prefix_space"]:
        return None
    keeps_matches = split["behavior"] == "Isolated" or (split["behavior"], split["invert"]) == ("Removed", True)
    return split["pattern"].get("Regex") if keeps_matches else None
