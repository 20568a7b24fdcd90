"""What autotok hands an engine, and what the engine gives back."""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, Protocol, Self

from autotok.engine.lists import as_rows
from autotok.engine.stages.added import TokenFinder
from autotok.errors import EngineDeclinedError
from autotok.formats.tokenizer_json import displaced_pieces, matchable_pins, write_tokenizer_json
from autotok.memo import lazy
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel


class AlignedToken(NamedTuple):
    id: int
    start: int
    end: int
    word: int
    unknown: str | None  # the piece that an unknown id stands for, where the model keeps it


Align = Callable[[int], list[AlignedToken]]  # from the number of a text to its tokens
Finders = tuple[TokenFinder | None, TokenFinder | None]  # of added tokens in the raw and in the normalized text


class Description:
    """The way from text to ids that an engine is asked to run. It has no template and no decoder."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline

    @lazy
    def json(self) -> str:
        """The text of a tokenizer.json. Raises `EngineDeclinedError` where no such file gives the same ids."""
        self.check()
        return write_tokenizer_json(self.pipeline, encoder_only=True)

    def check(self) -> None:
        """Raises what `json` would, without the cost of writing it."""
        if isinstance(self.pipeline.model, SentencePieceModel):
            raise EngineDeclinedError("a SentencePiece file decides the ids, and only sentencepiece runs it exactly")
        if self.pipeline.encodes_in_python:
            raise EngineDeclinedError("the pipeline has a step in Python")
        if pins := matchable_pins(self.pipeline):
            raise EngineDeclinedError(f"a tokenizer.json cannot give {pins[0]!r} both its id and its rules")
        if pieces := displaced_pieces(self.pipeline):
            raise EngineDeclinedError(f"an added token has the id of the piece {pieces[0]!r}")


class Encoded:
    """The ids of a batch: those of text `i` are `ids[bounds[i]:bounds[i + 1]]`. Lists and NumPy arrays both do.

    `offsets` has each token's start and end in characters, and `words` the number of its word within its text.
    """

    _rows: list[list[int]] | None = None
    align: Align | None = None

    def __init__(
        self,
        ids: Sequence[int] | Any,
        bounds: Sequence[int] | Any,
        offsets: Sequence[tuple[int, int]] | Any = None,
        words: Sequence[int] | Any = None,
    ) -> None:
        self._ids, self._bounds = ids, bounds
        if offsets is not None and words is not None:

            def align(row: int) -> list[AlignedToken]:
                columns = (_listed(column[bounds[row] : bounds[row + 1]]) for column in (ids, offsets, words))
                return [AlignedToken(id_, a, b, word, None) for id_, (a, b), word in zip(*columns, strict=True)]

            self.align = align

    @classmethod
    def from_rows(cls, rows: list[list[int]], align: Align | None = None) -> Self:
        """For an engine that has one new list for each text. autotok takes the lists over, and may change them."""
        encoded = cls.__new__(cls)
        encoded._rows, encoded.align = rows, align
        return encoded

    def rows(self) -> list[list[int]]:
        """One list of ids for each text."""
        if self._rows is not None:
            return self._rows
        if hasattr(self._ids, "astype"):
            return as_rows(self._ids, _listed(self._bounds))
        return [_listed(self._ids[start:end]) for start, end in pairwise(_listed(self._bounds))]

    def flat(self) -> tuple[Any, Any]:
        """All ids as one NumPy array of int32, and the n + 1 bounds of the rows as int64."""
        import numpy as np

        if self._rows is None:
            return np.asarray(self._ids).astype(np.int32, copy=False), np.asarray(self._bounds, dtype=np.int64)
        bounds = np.fromiter(accumulate(map(len, self._rows), initial=0), np.int64, len(self._rows) + 1)
        return np.fromiter(chain.from_iterable(self._rows), np.int32, int(bounds[-1])), bounds


class Engine(Protocol):
    """Turns texts into ids. An entry point in `autotok.engines` names a function or class that makes one.

    That callable gets a `Description`. It raises `EngineDeclinedError` for one that it cannot run exactly, and
    `encode` may do the same for one batch. The built-in engine then does the work.

    `engine="auto"` considers it if the callable has a function `speed(description)`, which declines in the same way or
    gives the engine's speed as a multiple of that of tokenizers 1.x. Such an engine is probed before it runs.

    An engine whose library makes lists sooner than an array becomes lists may also have a method `rows(texts)`, which
    gives a new list of the same ids for each text.
    """

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        """The ids without special tokens. Offsets and words are optional even when `offsets` asks for them."""


def encode_to_lists(engine: Engine, texts: list[str]) -> list[list[int]]:
    """A new list of ids for each text, by the engine's quickest way."""
    rows: Callable[[list[str]], list[list[int]]] | None = getattr(engine, "rows", None)
    return rows(texts) if rows else engine.encode(texts, False).rows()


class Runner(Protocol):
    """An engine as the rest of autotok sees it: it takes every text, and its results can always be aligned."""

    pipeline: Pipeline

    @property
    def runs_on(self) -> str:
        """The library that does the model's work."""

    @property
    def finders(self) -> Finders | None:
        """None where methods of a tokenizer class take part, so that `pipeline` does not tell all that happens."""

    def warm_up(self) -> None:
        """Builds the tables and compiles the engine that a large call would."""

    def rows(self, texts: list[str]) -> list[list[int]]:
        """A new list of ids for each text."""

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        """With `offsets`, one run gives the ids and their places. Without, `align` works them out at need."""


def _listed(column: Any) -> list[Any]:
    return column.tolist() if hasattr(column, "tolist") else list(column)
