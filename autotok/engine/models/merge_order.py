"""Proves that a list of merges can run on an engine that ranks tokens and not pairs.

tiktoken and sentencepiece join any two neighbours that spell a token, best token first; tokenizer.json joins only
listed pairs, best pair first. Inside any text, two neighbours came about just as they would in their own joined
spelling. So the two rules agree if the engine knows only the tokens that the merges build from their own letters,
each ranked by the merge that completes it.
"""

from array import array
from collections.abc import Mapping
from typing import NamedTuple

from autotok.engine.models.bpe import PAIR, MergeTable, merge

_UNBUILT, _LETTER = -1, 0  # below the rank of any merge


class MergeOrder(NamedTuple):
    merged: list[int]  # the tokens that merges can build, best first
    two_parts: bool  # whether the letters of some other token come to rest in two parts


class _Rising:
    """Tokens whose merges all come in rising order; nearly all trained ones are such.

    Each id has the rank of its last merge and that merge's halves, in arrays to save memory.
    """

    def __init__(self, ids: Mapping[str, int], table: MergeTable) -> None:
        self._table, end = table, max(ids.values()) + 1
        self.ranks = ranks = array("i", [_UNBUILT]) * end
        self._lefts, self._rights = array("i", [0]) * end, array("i", [0]) * end
        for token, token_id in ids.items():
            if len(token) == 1:
                ranks[token_id] = _LETTER
        for pair in sorted(table, key=table.__getitem__):
            rank, result = divmod(table[pair], PAIR)
            if ranks[result] == _UNBUILT:
                left, right = divmod(pair, PAIR)
                if ranks[left] != _UNBUILT and ranks[right] != _UNBUILT and self._stay_apart(left, right):
                    ranks[result], self._lefts[result], self._rights[result] = rank, left, right

    def _stay_apart(self, left: int, right: int) -> bool:
        """Whether both tokens are complete before a merge crosses between them. Undoes their merges, the last first."""
        ranks = self.ranks
        left_rank, right_rank = ranks[left], ranks[right]
        while left_rank != _LETTER or right_rank != _LETTER:
            if left_rank > right_rank:
                deadline, left = left_rank, self._rights[left]
                left_rank = ranks[left]
            else:
                deadline, right = right_rank + 1, self._lefts[right]  # among equals, the crossing pair is further left
                right_rank = ranks[right]
            crossing = self._table.get(left * PAIR + right)
            if crossing and crossing < deadline * PAIR:
                return False
        return True


def merge_order(ids: Mapping[str, int], table: MergeTable) -> MergeOrder:
    ranks, two_parts = _Rising(ids, table).ranks, False
    for token, token_id in ids.items():
        if ranks[token_id] == _UNBUILT and all(letter in ids for letter in token):
            symbols = [ids[letter] for letter in token]
            rank = merge(symbols, table.get)
            parts = len(symbols) - symbols.count(-1)
            if parts == 1:
                ranks[token_id] = rank
            two_parts |= parts == 2
    merged = [token_id for token_id in ids.values() if ranks[token_id] > _LETTER]
    return MergeOrder(sorted(merged, key=ranks.__getitem__), two_parts)
