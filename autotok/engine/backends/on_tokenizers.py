"""The engine that runs on the tokenizers package, 0.22 to 1.x."""

from typing import Any

from autotok.engine.builtin import BuiltinEngine
from autotok.engine.models.native import Attempt
from autotok.engine.protocol import Description, Encoded, Engine
from autotok.engine.stages import unicode
from autotok.errors import EngineDeclinedError
from autotok.memo import lazy
from autotok.optional import require
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.scores import whole_scores
from autotok.pipeline.sentencepiece import SentencePieceModel

tokenizers: Any = require("tokenizers", "The engine 'tokenizers' (the default with use_fast=True, unlike 'builtin')")

_COMPILES = hasattr(tokenizers.Tokenizer, "compile")  # 1.x
_USE_UNICODE_TABLES = {
    *("BertNormalizer", "BertPreTokenizer", "Punctuation", "StripAccents"),
    *("NFC", "NFD", "NFKC", "NFKD"),
}


def open_engine(description: Description) -> Engine:
    """tokenizers for every stage, or else for the model alone: 1.x takes only the usual arrangements of stages."""
    pipeline = description.pipeline
    try:
        return _Tokenizers(pipeline)
    except EngineDeclinedError:
        return _ModelOnly(BuiltinEngine(pipeline, _Model(_Tokenizers(Pipeline(pipeline.model)))))


def _speed(description: Description) -> float:
    description.check()
    return 1.0 if _COMPILES else 0.15


open_engine.speed = _speed  # type: ignore[attr-defined]


class _Tokenizers:
    runs_on = "tokenizers"

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, model = pipeline, pipeline.model
        if _COMPILES and model.kind == "Unigram" and not isinstance(model, SentencePieceModel):
            pipeline = pipeline._replace(model=_with_whole_scores(model))
        text = Description(pipeline).json
        try:
            tokenizer = tokenizers.Tokenizer.from_str(text)
            tokenizer = tokenizer.compile() if _COMPILES else tokenizer
        except BaseException as error:
            raise _declined(error) from error
        stages = {stage["type"] for stage in (*pipeline.normalizers, *pipeline.pre_tokenizers)}
        self._follows_new_unicode = _COMPILES and bool(stages & _USE_UNICODE_TABLES)
        self._encode_batch = getattr(tokenizer, "encode_batch_fast", None) or tokenizer.encode_batch

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        try:
            encodings = self._encode_batch(texts, add_special_tokens=False)
        except BaseException as error:
            # What made tokenizers fail either works in Python, or gets an error there that says what is wrong.
            raise _declined(error) from error
        encoded = _Unlisted(encodings)
        if self._follows_new_unicode:  # ids must not change with an upgrade
            for index, text in enumerate(texts):
                if not text.isascii() and unicode.has_revised(text):
                    encoded.rows()[index] = self._builtin.rows([text])[0]
        return encoded

    @lazy
    def _builtin(self) -> BuiltinEngine:
        return BuiltinEngine(self._pipeline)


class _Unlisted(Encoded):
    """Lists are made only on request. On 1.x they cost more than the encoding, and an array needs none."""

    def __init__(self, encodings: list[Any]) -> None:
        self._encodings = encodings

    def rows(self) -> list[list[int]]:
        if self._rows is None:
            self._rows, self._encodings = [encoding.ids for encoding in self._encodings], []
        return self._rows

    def flat(self) -> tuple[Any, Any]:
        import numpy as np

        if not (_COMPILES and self._encodings):
            self.rows()
            return super().flat()
        arrays = [np.from_dlpack(encoding.ids_dlpack) for encoding in self._encodings]
        return np.concatenate(arrays, dtype=np.int32), np.cumsum([0, *map(len, arrays)], dtype=np.int64)


class _ModelOnly:
    runs_on = "tokenizers"

    def __init__(self, around: BuiltinEngine) -> None:
        self._around = around

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        return Encoded.from_rows(self._around.rows(texts))


class _Model:
    """The model stage for the built-in engine's other stages."""

    runs_on = "tokenizers"

    def __init__(self, engine: _Tokenizers) -> None:
        self._engine = engine

    def encode_batch(self, texts: list[str]) -> list[Attempt]:
        try:
            return list(self._engine.encode(texts).rows())
        except EngineDeclinedError:
            return [None] * len(texts)

    def encode(self, text: str) -> Attempt:
        return self.encode_batch([text])[0]


def _with_whole_scores(model: Model) -> Model:
    """tokenizers 1.x prints the scores and parses them again when it compiles, and that rounding would move ties."""
    key = model.key and f"{model.key}-whole"
    return Model(lambda: model.stage | {"vocab": whole_scores(model.stage["vocab"])}, key)


def _declined(error: BaseException) -> EngineDeclinedError:
    """A Rust panic is no Exception, and has no class to import."""
    if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
        raise error
    return EngineDeclinedError(f"tokenizers {tokenizers.__version__} fails with: {error}")
