"""The tokens of many texts, column by column. Each column is worked out when it is first asked for."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar
from weakref import WeakKeyDictionary

from autotok.engine.protocol import Align, AlignedToken, Finders, Runner
from autotok.engine.shortcuts.long_texts import rows_of
from autotok.engine.stages.regexes import Span
from autotok.memo import lazy, once
from autotok.offsets.running_sums import NoShortcutError, RunningSums, SentencePieceSpans
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel

if TYPE_CHECKING:
    from autotok.offsets.placer import Placed, Placer

# "unknown" has the text that an unknown id stands for, where the model keeps it, and otherwise None.
Column = Literal["ids", "offsets", "words", "unknown"]
IdsAndOffsets = tuple[list[int], list[Span]]
Shortcut = TypeVar("Shortcut")

# The characters from which a call goes to NumPy: for words, for offsets, and for either if a placer has to be built.
_FEWEST_FOR_WORDS, _FEWEST_FOR_OFFSETS, _FEWEST_TO_BUILD = 160, 1000, 50_000
_BLOCK_CHARACTERS = 50_000  # the arrays of a block stay in the processor's cache

_PLACERS: "WeakKeyDictionary[Runner, Placer | None]" = WeakKeyDictionary()
_SUMS: "WeakKeyDictionary[Runner, RunningSums | SentencePieceSpans | None]" = WeakKeyDictionary()


class Alignment(Protocol):
    def column(self, name: Column, text: int) -> list[Any]:
        """One value for each token of that text. The caller does not change the list."""


def encode_texts(engine: Runner, texts: list[str], offsets: bool) -> tuple[list[list[int]], Alignment]:
    """A new list of ids for each text, and their alignment. `offsets` says that those will be wanted."""
    if engine.finders is None:  # a hook may sample, so one run has to give both
        encoded = engine.encode(texts, offsets)
        assert encoded.align is not None
        return encoded.rows(), Aligned(encoded.align)
    alignment = FromIds(engine, texts)
    return alignment.with_offsets() if offsets else rows_of(engine, texts), alignment


def by_running_sums(engine: Runner, text: str, ids: list[int] | None = None) -> IdsAndOffsets | None:
    """None where only the aligner can place this text. `ids` are its ids, where those are at hand."""
    sums = sums_for(engine)
    if not isinstance(sums, RunningSums):
        return sums.encode(text) if sums else None
    ids = ids or engine.rows([text])[0]
    spans = sums.spans(text, ids)
    return None if spans is None else (ids, spans)


class Aligned:
    """What the Python aligner says, which is the reference."""

    def __init__(self, align: Align) -> None:
        self._align = align
        self._tokens: dict[int, list[AlignedToken]] = {}
        self._columns: dict[tuple[Column, int], list[Any]] = {}

    def column(self, name: Column, text: int) -> list[Any]:
        if (name, text) not in self._columns:
            if text not in self._tokens:
                self._tokens[text] = self._align(text)
            self._columns[name, text] = _PICK[name](self._tokens[text])
        return self._columns[name, text]


_PICK: dict[Column, Callable[[list[AlignedToken]], list[Any]]] = {
    "ids": lambda tokens: [token.id for token in tokens],
    "offsets": lambda tokens: [(token.start, token.end) for token in tokens],
    "words": lambda tokens: [token.word for token in tokens],
    "unknown": lambda tokens: [token.unknown for token in tokens],
}


class FromIds:
    """Places a few texts by running sums, and many in blocks by a `Placer`. The aligner does what they cannot."""

    def __init__(self, engine: Runner, texts: list[str]) -> None:
        self._engine, self._texts, self._size = engine, texts, sum(map(len, texts))
        self._columns: dict[tuple[Column, int], list[Any]] = {}  # by the number of the block
        self._placed: dict[int, Placed] = {}
        self._summed: dict[int, IdsAndOffsets] = {}  # by the number of the text

    def with_offsets(self, rows: list[list[int]] | None = None) -> list[list[int]]:
        """New lists of the ids, which may be `rows`. Their offsets are worked out now, before anyone changes them."""
        engine, texts = self._engine, self._texts
        if (placer := self._placer("offsets")) is None:
            if not rows and isinstance(sums_for(engine), RunningSums):
                rows = rows_of(engine, texts)
            return [list(self._of_text(at, rows[at] if rows else None)[0]) for at in range(len(texts))]
        rows = rows or rows_of(engine, texts)
        for block, (start, end) in enumerate(pairwise(self._bounds)):
            placed = self._placed[block] = placer.place(texts[start:end], rows[start:end])
            for row in placed.needs_fallback:
                rows[start + row] = list(self._aligned.column("ids", start + row))
        return rows

    def column(self, name: Column, text: int) -> list[Any]:
        placer = self._placer(name)
        if name in ("ids", "offsets") and (placer is None or text in self._summed):
            ids, offsets = self._of_text(text)
            return ids if name == "ids" else offsets
        if placer is None:
            return self._aligned.column(name, text)
        block = bisect_right(self._bounds, text) - 1
        found = self._of_block(placer, name, block)[text - self._bounds[block]]
        return self._aligned.column(name, text) if found is None else found

    def _placer(self, name: Column) -> "Placer | None":
        if self._size < (_FEWEST_FOR_WORDS if name == "words" else _FEWEST_FOR_OFFSETS):
            return None
        return placer_for(self._engine) if self._size >= _FEWEST_TO_BUILD else _PLACERS.get(self._engine)

    def _of_text(self, text: int, ids: list[int] | None = None) -> IdsAndOffsets:
        if text not in self._summed:
            found = by_running_sums(self._engine, self._texts[text], ids)
            self._summed[text] = found or (self._aligned.column("ids", text), self._aligned.column("offsets", text))
        return self._summed[text]

    def _of_block(self, placer: "Placer", name: Column, block: int) -> list[Any]:
        if (name, block) not in self._columns:
            self._columns[name, block] = self._build(placer, name, block)
        return self._columns[name, block]

    def _build(self, placer: "Placer", name: Column, block: int) -> list[Any]:
        """The column of each text of the block, or None where only the aligner can tell."""
        texts = self._texts[self._bounds[block] : self._bounds[block + 1]]
        placed = self._placed.get(block)
        if name == "ids" and placed is None:
            return rows_of(self._engine, texts)
        if name == "unknown":
            return [
                None if placer.unknown in ids else [None] * len(ids) for ids in self._of_block(placer, "ids", block)
            ]
        if placed is None or (name == "words" and placed.words is None):
            placed = self._placed[block] = placer.place(texts, self._of_block(placer, "ids", block), name == "words")
        values = placed.offsets() if name == "offsets" else getattr(placed, name)
        rows: list[Any] = [values[start:end].tolist() for start, end in pairwise(placed.bounds)]
        for row in () if name == "ids" else placed.needs_fallback:
            rows[row] = None
        return rows

    @lazy
    def _aligned(self) -> Aligned:
        engine, texts = self._engine, self._texts
        return Aligned(lambda text: engine.encode([texts[text]], True).align(0))  # type: ignore[misc]

    @lazy
    def _bounds(self) -> list[int]:
        """The first text of each block, and the end of the last."""
        bounds, size = [0], 0
        for index, text in enumerate(self._texts):
            if size >= _BLOCK_CHARACTERS:
                bounds.append(index)
                size = 0
            size += len(text) + 1
        return [*bounds, len(self._texts)]


class OfTails:
    """For texts of which only the last `lengths` tokens are kept. `tails` aligns them from `starts` on."""

    def __init__(self, tails: Alignment, starts: list[int], lengths: list[int], whole: Alignment) -> None:
        self._tails, self._starts, self._lengths, self._whole = tails, starts, lengths, whole

    def column(self, name: Column, text: int) -> list[Any]:
        shift = self._starts[text]
        values = (self._whole if shift and name == "words" else self._tails).column(name, text)
        values = values[len(values) - self._lengths[text] :]
        return [(start + shift, end + shift) for start, end in values] if shift and name == "offsets" else values


def placer_for(engine: Runner) -> "Placer | None":
    if engine in _PLACERS:
        return _PLACERS[engine]
    from autotok.offsets.placer import Placer  # it imports NumPy

    return once(_PLACERS, engine, lambda: _shortcut(Placer, engine))


def sums_for(engine: Runner) -> RunningSums | SentencePieceSpans | None:
    try:
        return _SUMS[engine]
    except KeyError:
        if isinstance(engine.pipeline.model, SentencePieceModel):
            return once(_SUMS, engine, lambda: _shortcut(SentencePieceSpans, engine))
        return once(_SUMS, engine, lambda: _shortcut(RunningSums, engine))


def _shortcut(make: Callable[[Pipeline, Finders], Shortcut], engine: Runner) -> Shortcut | None:
    assert engine.finders is not None
    try:
        return make(engine.pipeline, engine.finders)
    except NoShortcutError:
        return None
