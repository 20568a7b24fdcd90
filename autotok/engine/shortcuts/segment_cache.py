"""Remembers the ids of the parts between special tokens: each prompt of a chat repeats all turns but the last."""

import re
from itertools import pairwise

from autotok.engine.builtin import BuiltinEngine
from autotok.engine.protocol import Encoded, Finders, Runner
from autotok.memo import lazy

MAX_BYTES = 32 * 2**20
MIN_LENGTH = 1000  # characters; a shorter text is encoded sooner than it is cut and looked up
_MAX_TEXTS = 16  # a larger batch is a data set, which does not come again


class SegmentCache:
    """A runner before another, which sees only the parts that are new."""

    def __init__(self, inner: Runner, builtin: BuiltinEngine) -> None:
        self.pipeline, self.inner, self.builtin = inner.pipeline, inner, builtin
        # When the newer half is full, the older one goes. That needs no lock, and keeps what is in use.
        self._newer: dict[str, tuple[int, ...]] = {}
        self._older: dict[str, tuple[int, ...]] = {}
        self._bytes = 0

    @property
    def runs_on(self) -> str:
        return self.inner.runs_on

    @property
    def finders(self) -> Finders:
        return self.builtin.finders

    def warm_up(self) -> None:
        self.inner.warm_up()
        _ = self._openers

    def rows(self, texts: list[str]) -> list[list[int]]:
        parted = self._parted(texts)
        return self.inner.rows(texts) if parted is None else self._joined(parted)

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        if offsets or (parted := self._parted(texts)) is None:
            return self.inner.encode(texts, offsets)
        return Encoded.from_rows(self._joined(parted), self.builtin.aligner(texts))

    def _parted(self, texts: list[str]) -> list[list[str]] | None:
        """Each text cut before its special tokens, or None where that is of no use."""
        if len(texts) > _MAX_TEXTS or not MIN_LENGTH <= sum(map(len, texts)) <= MAX_BYTES // 32 or not self._openers:
            return None
        cuts = [[match.start() for match in self._openers.finditer(text, 1)] for text in texts]
        if not any(cuts):
            return None
        return [[text[a:b] for a, b in pairwise([0, *at, len(text)])] for text, at in zip(texts, cuts, strict=True)]

    def _joined(self, parted: list[list[str]]) -> list[list[int]]:
        newer, older = self._newer, self._older
        known = {part: newer.get(part) for parts in parted for part in parts}
        missing = [part for part, ids in known.items() if ids is None]
        found = {part: ids for part in missing if (ids := older.get(part)) is not None}
        if new := [part for part in missing if part not in found]:
            found.update(zip(new, map(tuple, self.inner.rows(new)), strict=True))
        for part, ids in found.items():
            self._keep(part, ids)
        known.update(found)
        rows: list[list[int]] = [[] for _ in parted]
        for row, parts in zip(rows, parted, strict=True):
            for part in parts:
                row += known[part]  # type: ignore[arg-type]
        return rows

    def _keep(self, part: str, ids: tuple[int, ...]) -> None:
        size = part.__sizeof__() + 40 * len(ids) + 120  # a pointer and an int for each id, and the entry itself
        if size > MAX_BYTES // 2:
            return
        if self._bytes + size > MAX_BYTES // 2:
            self._newer, self._older, self._bytes = {}, self._newer, 0
        self._newer[part] = ids
        self._bytes += size

    @lazy
    def _openers(self) -> re.Pattern[str] | None:
        """The special tokens before which a text can be cut. A step in Python may sample, so then there are none."""
        raw = self.finders[0]
        return None if raw is None or self.pipeline.encodes_in_python else raw.openers()
