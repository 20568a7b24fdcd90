"""Byte-pair encoding: the one merge loop."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from heapq import heapify, heappop, heappush

from autotok import cache
from autotok.engine import effort
from autotok.engine.wordmodel import Cut, WordModel
from autotok.memo import lazy
from autotok.pipeline.bytes import BYTE_TOKENS
from autotok.pipeline.model import Model

# A pair of ids to the merge's rank, from 1, and the id of its result. Each two are packed as `first * PAIR + second`,
# since tuples would take a third more memory.
MergeTable = dict[int, int]
PAIR = 2**24


def merge_table(ids: Mapping[str, int], merges: Iterable[tuple[str, str]], prefix: str = "") -> MergeTable:
    cut = len(prefix)
    return {
        ids[left] * PAIR + ids[right]: rank * PAIR + ids[left + right[cut:]]
        for rank, (left, right) in enumerate(merges, 1)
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


def merge(symbols: list[int], table: MergeTable | SortedMerges) -> int:
    """Merge in place, best rank first and leftmost among equals, and give the rank of the last merge.

    A merged symbol stands at its first position; the others become -1.
    """
    count, last = len(symbols), -1
    following, preceding = list(range(1, count + 1)), list(range(-1, count))
    heap = [(found, at) for at in range(count - 1) if (found := table.get(symbols[at] * PAIR + symbols[at + 1]))]
    heapify(heap)
    while heap:
        best, at = heappop(heap)
        right = following[at]
        if right == count or symbols[at] < 0 or table.get(symbols[at] * PAIR + symbols[right]) != best:
            continue  # an earlier merge took one of the two
        last, result = divmod(best, PAIR)
        symbols[at], symbols[right] = result, -1
        following[at] = after = following[right]
        preceding[after] = at
        before = preceding[at]
        if before >= 0 and (found := table.get(symbols[before] * PAIR + result)):
            heappush(heap, (found, before))
        if after < count and (found := table.get(result * PAIR + symbols[after])):
            heappush(heap, (found, at))
    return last


class BPE(WordModel):
    @lazy
    def table(self) -> MergeTable:
        if effort.before_tables(self.model):
            merges = SortedMerges(self.model)
            return dict(zip(merges.pairs, merges.outcomes, strict=True))
        return merge_table(self.ids, self.model.stage["merges"], self.options["continuing_subword_prefix"] or "")

    def cut(self, word: str) -> list[Cut]:
        if self.options["ignore_merges"] and word in self.ids:
            return [(self.ids[word], 0, len(word))]
        letters = self._letters(word)
        symbols = [token_id for token_id, _, _ in letters]
        merge(symbols, self.table)
        cuts: list[Cut] = []
        for symbol, (_, start, end) in zip(symbols, letters, strict=True):
            cuts.append((symbol, start, end) if symbol >= 0 else (*cuts.pop()[:2], end))
        return cuts

    def _letters(self, word: str) -> list[Cut]:
        ids, options = self.ids, self.options
        prefix, suffix = options["continuing_subword_prefix"] or "", options["end_of_word_suffix"] or ""
        names = [word[0], *(prefix + letter for letter in word[1:])] if prefix else list(word)
        names[-1] += suffix
        letters: list[Cut] = []
        unknown_until = -1
        for at, name in enumerate(names):
            if name in ids:
                letters.append((ids[name], at, at + 1))
            elif options["byte_fallback"] and all(BYTE_TOKENS[byte] in ids for byte in name.encode()):
                letters += [(ids[BYTE_TOKENS[byte]], at, at + 1) for byte in name.encode()]
            elif options["unk_token"] is not None:
                start = letters.pop()[1] if options["fuse_unk"] and unknown_until == at else at
                letters.append((self.unknown(word), start, at + 1))
                unknown_until = at + 1
        return letters


class UnbuiltBPE(BPE):
    """Ready at once and slow for each word, as it reads the compile cache's tables where they lie."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        vars(self).update(ids=model.index or model.ids, table=SortedMerges(model))
