"""Puts the built-in engine behind any other, for whatever that one declines or is not yet worth compiling for."""

import warnings
from collections.abc import Callable

from autotok.engine import effort
from autotok.engine.backends.auto import AUTO, BUILTIN, start
from autotok.engine.builtin import BuiltinEngine, without_surrogates
from autotok.engine.protocol import Description, Encoded, Engine, Finders, Runner, encode_to_lists
from autotok.engine.shortcuts.segment_cache import SegmentCache
from autotok.errors import AutotokWarning, EngineDeclinedError
from autotok.memo import lazy
from autotok.pipeline.pipeline import Pipeline
from autotok.registry import plugins


def runner(name: str, pipeline: Pipeline, asked_for: bool) -> Runner:
    """The engine of that name. One that was `asked_for` compiles for a smaller call, and warns if it declines."""
    builtin = BuiltinEngine(pipeline)
    if name == BUILTIN:
        return SegmentCache(builtin, builtin)
    return SegmentCache(WithFallback(name, plugins.load(plugins.ENGINES, name), builtin, asked_for), builtin)


class WithFallback:
    def __init__(
        self, name: str, make: Callable[[Description], Engine], builtin: BuiltinEngine, asked_for: bool
    ) -> None:
        self.pipeline, self._builtin = builtin.pipeline, builtin
        self._name, self._make, self._asked_for = name, make, asked_for

    @lazy
    def engine(self) -> Engine | str:
        """The engine, or its reason for declining."""
        try:
            return start(self._name, self._make, Description(self.pipeline))
        except EngineDeclinedError as error:
            if self._asked_for and self._name != AUTO:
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

    def warm_up(self) -> None:
        self._builtin.warm_up()
        _ = self.engine, self._takes_offsets

    def rows(self, texts: list[str]) -> list[list[int]]:
        encoded = self._attempt(texts, False, as_lists=True) if self._is_due(texts) else None
        return self._builtin.rows(texts) if encoded is None else encoded.rows()

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        if not self._is_due(texts):
            return self._builtin.encode(texts, offsets)
        if offsets:
            encoded = self._attempt(texts, True) if self._takes_offsets else None
            if encoded is None or encoded.align is None or self._has_unknown_piece(encoded):
                return self._builtin.encode(texts, True)
        elif (encoded := self._attempt(texts, False)) is None:
            return self._builtin.encode(texts)
        else:
            encoded.align = self._builtin.aligner(texts)
        return encoded

    def _is_due(self, texts: list[str]) -> bool:
        return "engine" in vars(self) or effort.repays_engine(self.pipeline.model, texts, self._asked_for)

    @lazy
    def _takes_offsets(self) -> bool:
        """Whether the engine gives offsets. The trimming of spaces is not in its description."""
        probe = None if self.pipeline.trim_offsets else self._attempt([""], True)
        return probe is not None and probe.align is not None

    def _has_unknown_piece(self, encoded: Encoded) -> bool:
        """Such a token shows as the text that it stands for, which only the built-in engine tells."""
        unknown = self.pipeline.model.options.get("unk_id")
        return unknown is not None and any(unknown in row for row in encoded.rows())

    def _attempt(self, texts: list[str], offsets: bool, as_lists: bool = False) -> Encoded | None:
        if isinstance(engine := self.engine, str):
            return None
        try:
            return Encoded.from_rows(encode_to_lists(engine, texts)) if as_lists else engine.encode(texts, offsets)
        except Exception as error:
            if (clean := list(map(without_surrogates, texts))) != texts:
                return self._attempt(clean, offsets, as_lists)
            if isinstance(error, EngineDeclinedError):
                return None
            raise
