"""The engine that runs on the tokenizers package, 0.22 to 1.x."""

from contextlib import suppress
from typing import Any

from autotok.engine import unicode
from autotok.engine.native import Attempt
from autotok.engine.slow import SlowEngine, without_surrogates
from autotok.formats.tokenizer_json import write_tokenizer_json
from autotok.memo import lazy
from autotok.optional import require
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.scores import whole_scores
from autotok.pipeline.sentencepiece import SentencePieceModel
from autotok.pipeline.stages import CUSTOM

_USE_UNICODE_TABLES = {
    "BertNormalizer",
    "BertPreTokenizer",
    "Punctuation",
    "StripAccents",
    "NFC",
    "NFD",
    "NFKC",
    "NFKD",
}


def import_tokenizers() -> Any:
    return require("tokenizers", "The fast engine (use_fast=True)")


class FastEngine(SlowEngine):
    """Ids come from tokenizers. Alignment, which 1.x lacks, comes from the same pipeline run in Python."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline.standard())

    @property
    def runs_on(self) -> str:
        return self._backend.runs_on if self._backend else super().runs_on

    def encode(self, texts: list[str]) -> list[list[int]]:
        backend = self._backend
        if isinstance(backend, SlowEngine):
            return backend.encode(texts)
        if backend is None or (rows := backend.try_batch(texts)) is None:
            # What made tokenizers fail either works in Python, or gets an error there that says what is wrong.
            return super().encode(texts)
        if backend.follows_new_unicode:  # ids must not change with an upgrade
            for index, text in enumerate(texts):
                if not text.isascii() and unicode.has_revised(text):
                    rows[index] = super().encode([text])[0]
        return rows

    @lazy
    def _backend(self) -> "_Backend | SlowEngine | None":
        """tokenizers for every stage, or for the model alone, or for nothing."""
        pipeline = self.pipeline
        if not pipeline.encodes_in_python:
            with suppress(_RefusedError):  # 1.x takes only the usual arrangements of stages
                return _Backend(pipeline)
        if isinstance(pipeline.model, SentencePieceModel) or pipeline.model.kind == CUSTOM:
            return None
        with suppress(_RefusedError):
            return SlowEngine(pipeline, _Backend(Pipeline(pipeline.model)))
        return None


class _RefusedError(Exception):
    """This version of tokenizers does not take the pipeline."""


class _Backend:
    runs_on = "tokenizers"

    def __init__(self, pipeline: Pipeline) -> None:
        tokenizers = import_tokenizers()
        compiles = hasattr(tokenizers.Tokenizer, "compile")
        if compiles and pipeline.model.kind == "Unigram":
            pipeline = pipeline._replace(model=_with_whole_scores(pipeline.model))
        text = write_tokenizer_json(pipeline, encoder_only=True)
        try:
            tokenizer = tokenizers.Tokenizer.from_str(text)
            self._tokenizer = tokenizer.compile() if compiles else tokenizer
        except BaseException as error:
            _raise_unless_from_engine(error)
            raise _RefusedError from error
        stages = {stage["type"] for stage in (*pipeline.normalizers, *pipeline.pre_tokenizers)}
        self.follows_new_unicode = compiles and bool(stages & _USE_UNICODE_TABLES)
        self._encode_batch = getattr(self._tokenizer, "encode_batch_fast", None) or self._tokenizer.encode_batch

    def try_batch(self, texts: list[str]) -> list[list[int]] | None:
        try:
            return [encoding.ids for encoding in self._encode_batch(texts, add_special_tokens=False)]
        except BaseException as error:
            _raise_unless_from_engine(error)
        clean = list(map(without_surrogates, texts))
        return None if clean == texts else self.try_batch(clean)

    def encode_batch(self, texts: list[str]) -> list[Attempt]:
        rows = self.try_batch(texts)
        return [None] * len(texts) if rows is None else list(rows)

    def encode(self, text: str) -> Attempt:
        return self.encode_batch([text])[0]


def _with_whole_scores(model: Model) -> Model:
    """tokenizers 1.x prints the scores and parses them again when it compiles, and that rounding would move ties."""
    key = model.key and f"{model.key}-whole"
    return Model(lambda: model.stage | {"vocab": whole_scores(model.stage["vocab"])}, key)


def _raise_unless_from_engine(error: BaseException) -> None:
    """A Rust panic is no Exception, and has no class to import."""
    if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
        raise error
