"""Puts the built-in engine behind any other, for whatever that one declines or is not yet worth compiling for."""

import warnings
from collections.abc import Callable, Collection
from typing import Any

from autotok.engine import effort
from autotok.engine.auto import AUTO, BUILTIN, start
from autotok.engine.builtin import BuiltinEngine, without_surrogates
from autotok.engine.protocol import Description, Encoded, Engine, Finders, Runner, encode_to_lists
from autotok.engine.repeats import Remembering
from autotok.errors import AutotokWarning, EngineDeclinedError
from autotok.memo import lazy
from autotok.pipeline.pipeline import Pipeline
from autotok.registry import plugins


def runner(name: str, pipeline: Pipeline, asked_for: bool, earlier: Runner | None = None) -> Runner:
    """The engine of that name. One that was `asked_for` compiles at the first text, and warns if it declines.

    After an edit of the added tokens, it goes on with what the `earlier` runner has compiled.
    """
    before = earlier if isinstance(earlier, Remembering) else None
    builtin = BuiltinEngine(pipeline, earlier=before.builtin if before else None)
    if name == BUILTIN:
        return Remembering(builtin, builtin)
    other = WithFallback(name, plugins.load(plugins.ENGINES, name), builtin, asked_for and name != AUTO)
    if before and isinstance(before.inner, WithFallback):
        other.take_over(before.inner)
    return Remembering(other, builtin)


class WithFallback:
    def __init__(self, name: str, make: Callable[[Description], Engine], builtin: BuiltinEngine, warns: bool) -> None:
        self.pipeline, self._builtin = builtin.pipeline, builtin
        self._name, self._make, self._warns = name, make, warns
        self._earlier: WithFallback | None = None  # one that is compiled, for other added tokens
        self._waiting = effort.Allowance(0 if warns else effort.before_engine(self.pipeline.model))

    def take_over(self, earlier: "WithFallback") -> None:
        if earlier._name != self._name or not self._builtin.has_stages_of(earlier._builtin):
            return
        compiled = earlier._earlier if isinstance(vars(earlier).get("engine", ""), str) else earlier
        if compiled is None:
            self._waiting = earlier._waiting
        elif allowed := effort.before_recompiling(self.pipeline.model):
            self._earlier, self._waiting = compiled, effort.Allowance(allowed)

    @lazy
    def engine(self) -> Engine | str:
        """The engine, or its reason for declining."""
        self._earlier, self._waiting = None, effort.Allowance(0)
        try:
            return start(self._name, self._make, Description(self.pipeline))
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
        if self._waiting.left and self._waiting.covers(texts):
            earlier, builtin = self._earlier, self._builtin
            return (builtin.with_segments(_OnEarlier(earlier, builtin.segments)) if earlier else builtin).rows(texts)
        encoded = self._attempt(texts, False, as_lists=True)
        return self._builtin.rows(texts) if encoded is None else encoded.rows()

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        if self._waiting.left and not offsets:
            return Encoded.from_rows(self.rows(texts), self._builtin.aligner(texts))
        if offsets:
            encoded = self._attempt(texts, True) if not self._waiting.left and self._takes_offsets else None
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


class _OnEarlier:
    """Encodes segments on an engine that was compiled for other added tokens, where it would take them as they are."""

    def __init__(self, earlier: WithFallback, exact: Any) -> None:
        self._earlier, self._exact, self.needs_first = earlier, exact, exact.needs_first

    def encode(self, segments: list[str], firsts: Collection[int]) -> list[list[int]]:
        is_segment = self._earlier._builtin.is_segment
        fitting = [at for at, text in enumerate(segments) if text and is_segment(text, at in firsts)]
        rows = dict(zip(fitting, self._earlier.rows([segments[at] for at in fitting]), strict=True))
        return [
            rows[at] if at in rows else self._exact.encode([text], (0,) if at in firsts else ())[0] if text else []
            for at, text in enumerate(segments)
        ]
