"""Puts the built-in engine behind any other, for whatever that one declines."""

import warnings
from collections.abc import Callable

from autotok.engine.builtin import BuiltinEngine, without_surrogates
from autotok.engine.protocol import Description, Encoded, Engine, Finders, Runner
from autotok.errors import AutotokWarning, EngineDeclinedError
from autotok.memo import lazy
from autotok.pipeline.pipeline import Pipeline
from autotok.registry import plugins

BUILTIN, TOKENIZERS = "builtin", "tokenizers"


def runner(name: str, pipeline: Pipeline, asked_for: bool) -> Runner:
    """The engine of that name. One that was `asked_for` warns if it declines the pipeline."""
    builtin = BuiltinEngine(pipeline)
    return builtin if name == BUILTIN else WithFallback(name, plugins.load(plugins.ENGINES, name), builtin, asked_for)


class WithFallback:
    def __init__(self, name: str, make: Callable[[Description], Engine], builtin: BuiltinEngine, warns: bool) -> None:
        self.pipeline, self._builtin = builtin.pipeline, builtin
        self._name, self._make, self._warns = name, make, warns

    @lazy
    def engine(self) -> Engine | str:
        """The engine, or its reason for declining."""
        try:
            return self._make(Description(self.pipeline))
        except EngineDeclinedError as error:
            if self._warns:
                message = f"The engine {self._name!r} declines this tokenizer ({error}), so {BUILTIN!r} runs it."
                warnings.warn(message, AutotokWarning, stacklevel=2)
            return str(error)

    @property
    def runs_on(self) -> str:
        if isinstance(self.engine, str):
            return f"{self._builtin.runs_on} ({self._name} declines: {self.engine})"
        return getattr(self.engine, "runs_on", self._name)

    @property
    def finders(self) -> Finders:
        return self._builtin.finders

    def rows(self, texts: list[str]) -> list[list[int]]:
        encoded = self._attempt(texts, False)
        return self._builtin.rows(texts) if encoded is None else encoded.rows()

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        if offsets:
            encoded = self._attempt(texts, True) if self._takes_offsets else None
            if encoded is None or encoded.align is None or self._has_unknown_piece(encoded):
                return self._builtin.encode(texts, True)
        elif (encoded := self._attempt(texts, False)) is None:
            return self._builtin.encode(texts)
        else:
            encoded.align = self._builtin.aligner(texts)
        return encoded

    @lazy
    def _takes_offsets(self) -> bool:
        """Whether the engine gives offsets. The trimming of spaces is not in its description."""
        probe = None if self.pipeline.trim_offsets else self._attempt([""], True)
        return probe is not None and probe.align is not None

    def _has_unknown_piece(self, encoded: Encoded) -> bool:
        """Such a token shows as the text that it stands for, which only the built-in engine tells."""
        unknown = self.pipeline.model.options.get("unk_id")
        return unknown is not None and any(unknown in row for row in encoded.rows())

    def _attempt(self, texts: list[str], offsets: bool) -> Encoded | None:
        if isinstance(engine := self.engine, str):
            return None
        try:
            return engine.encode(texts, offsets)
        except Exception as error:
            if (clean := list(map(without_surrogates, texts))) != texts:
                return self._attempt(clean, offsets)
            if isinstance(error, EngineDeclinedError):
                return None
            raise
