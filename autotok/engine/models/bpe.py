"""Byte-pair encoding: the one merge loop."""

import re
from bisect import bisect_right
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import pairwise
from typing import Any

from autotok import cache
from autotok.engine.models.wordmodel import Cut, WordModel
from autotok.memo import Memo, lazy
from autotok.pipeline.bytes import BYTE_TOKENS
from autotok.pipeline.model import Model
from autotok.pipeline.sentencepiece import MARKER

# A pair of ids to the merge's rank, from 1, and the id of its result. Each two are packed as `first * PAIR + second`,
# since tuples would take a third more memory.
MergeTable = dict[int, int]
PAIR = 2**24


def merge_table(model: Model) -> MergeTable:
    if model.is_large:
        merges = SortedMerges(model)
        return dict(zip(merges.pairs, merges.outcomes, strict=True))
    ids, cut = model.ids, len(model.options["continuing_subword_prefix"] or "")
    return {
        ids[left] * PAIR + ids[right]: rank * PAIR + ids[left + right[cut:]]
        for rank, (left, right) in enumerate(model.stage["merges"], 1)
    }


class SortedMerges:
    """A merge table as two sorted arrays. It is slower to ask than a dict, but is ready as it comes from the disk."""

    def __init__(self, model: Model) -> None:
        numbers = memoryview(cache.remember("merges", model.key, lambda: _sorted_merges(model))).cast("q")
        self.pairs, self.outcomes = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]

    def get(self, pair: int) -> int | None:
        at = bisect_right(self.pairs, pair) - 1  # of a repeated merge, the last counts
        return self.outcomes[at] if at >= 0 and self.pairs[at] == pair else None


def _sorted_merges(model: Model) -> bytes:
    import numpy as np

    merges, vocab = model.merges()
    ids = np.fromiter(vocab.values(), np.int64, len(vocab))
    lefts, rights, results = (ids[np.asarray(places)] for places in (merges.lefts, merges.rights, merges.results))
    pairs = lefts * PAIR + rights
    order = np.argsort(pairs, kind="stable")
    return bytes(np.concatenate([pairs[order], (order + 1) * PAIR + results[order]]))


def merge(symbols: list[int], find: Callable[[int], int | None]) -> int:
    """Merge in place, best rank first and leftmost among equals, and give the rank of the last merge.

    `find` looks a pair up in a merge table. A merged symbol stands at its first position; the others become -1.
    """
    count, last = len(symbols), -1
    following, preceding = list(range(1, count + 1)), list(range(-1, count))
    heap = [(found, at) for at in range(count - 1) if (found := find(symbols[at] * PAIR + symbols[at + 1]))]
    heapify(heap)
    while heap:
        best, at = heappop(heap)
        right = following[at]
        if right == count or symbols[at] < 0 or find(symbols[at] * PAIR + symbols[right]) != best:
            continue  # an earlier merge took one of the two
        last, result = divmod(best, PAIR)
        symbols[at], symbols[right] = result, -1
        following[at] = after = following[right]
        preceding[after] = at
        before = preceding[at]
        if before >= 0 and (found := find(symbols[before] * PAIR + result)):
            heappush(heap, (found, before))
        if after < count and (found := find(result * PAIR + symbols[after])):
            heappush(heap, (found, at))
    return last


class BPE(WordModel):
    """It reads a large model's tables where they lie in the compile cache, and so is ready at once."""

    @lazy
    def _find_merge(self) -> Callable[[int], int | None]:
        return Memo(SortedMerges(self.model).get).__getitem__ if self.model.is_large else merge_table(self.model).get

    @lazy
    def _id_of(self) -> Callable[[str], int | None]:
        index = self.model.index
        return self.model.id_of if index is None else Memo[str, int | None](index.get).__getitem__

    def warm_up(self) -> None:
        _ = self._find_merge, self._id_of

    def encode(self, word: str) -> list[int]:
        if self.options["ignore_merges"] and (whole := self._id_of(word)) is not None:
            return [whole]
        symbols: list[Any] = list(map(self._id_of, self._names(word)))
        if None in symbols:
            symbols = [token_id for token_id, _, _ in self._letters(word)]
        merge(symbols, self._find_merge)
        return [symbol for symbol in symbols if symbol >= 0]

    def cut(self, word: str) -> list[Cut]:
        if self.options["ignore_merges"] and (whole := self._id_of(word)) is not None:
            return [(whole, 0, len(word))]
        letters = self._letters(word)
        symbols = [token_id for token_id, _, _ in letters]
        merge(symbols, self._find_merge)
        cuts: list[Cut] = []
        for symbol, (_, start, end) in zip(symbols, letters, strict=True):
            cuts.append((symbol, start, end) if symbol >= 0 else (*cuts.pop()[:2], end))
        return cuts

    def _names(self, word: str) -> list[str]:
        """The token that each letter starts as."""
        prefix = self.options["continuing_subword_prefix"]
        names = [word[0], *(prefix + letter for letter in word[1:])] if prefix else list(word)
        names[-1] += self.options["end_of_word_suffix"] or ""
        return names

    def _letters(self, word: str) -> list[Cut]:
        id_of, options = self._id_of, self.options
        letters: list[Cut] = []
        unknown_until = -1
        for at, name in enumerate(self._names(word)):
            found: list[Any] = [id_of(name)]
            if None in found and options["byte_fallback"]:
                found = [id_of(BYTE_TOKENS[byte]) for byte in name.encode()]
            if None not in found:
                letters += [(token_id, at, at + 1) for token_id in found]
            elif options["unk_token"] is not None:
                start = letters.pop()[1] if options["fuse_unk"] and unknown_until == at else at
                letters.append((self.unknown(word), start, at + 1))
                unknown_until = at + 1
        return letters


def word_pattern(model: Model) -> re.Pattern[str] | None:
    """For a BPE that gets whole texts: a pattern for the words, from marker to marker, that no merge joins."""

    def joiners() -> str | None:
        """The characters that stand before a marker within a token."""
        joined = [token for token in model.tokens if token and token.find(MARKER, 1) > 0]
        if None in map(model.id_of, [MARKER, *BYTE_TOKENS]) or any("<0x" in token for token in joined):
            return None
        return "".join(sorted({left for token in joined for left, right in pairwise(token) if right == MARKER}))

    options = model.options
    is_usual = not any(map(options.get, ("ignore_merges", "continuing_subword_prefix", "end_of_word_suffix")))
    if not (is_usual and options["byte_fallback"]):
        return None
    if (before := cache.remember_json("joiners", model.key, joiners)) is None:
        return None
    return re.compile(f".(?:[^{MARKER}]+|(?<=[{MARKER}{re.escape(before)}]){MARKER})*+", re.DOTALL)
