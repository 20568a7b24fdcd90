"""Proves that a list of merges can run on an engine that ranks tokens and not pairs.

tiktoken and sentencepiece join any two neighbours that spell a token, best token first; tokenizer.json joins only
listed pairs, best pair first. Inside any text, two neighbours came about just as they would in their own joined
spelling. So the two rules agree if the engine knows only the tokens that the merges build from their own letters,
each ranked by the merge that completes it.
"""

from collections.abc import Mapping
from typing import NamedTuple

from autotok.engine.bpe import PAIR, MergeTable, merge


class MergeOrder(NamedTuple):
    merged: list[int]  # the tokens that merges can build, best first
    two_parts: bool  # whether the letters of some other token come to rest in two parts


def merge_order(ids: Mapping[str, int], table: MergeTable) -> MergeOrder:
    # Tokens whose merges all come in rising order, with their rank and halves; nearly all trained ones are such.
    rising: dict[int, tuple[int, int, int]] = {id_: (-1, -1, -1) for token, id_ in ids.items() if len(token) == 1}
    for pair in sorted(table, key=table.__getitem__):
        rank, result = table[pair]
        if result not in rising:
            left, right = divmod(pair, PAIR)
            if left in rising and right in rising and _stay_apart(left, right, rising, table):
                rising[result] = rank, left, right
    ranks = {token_id: rank for token_id, (rank, _, _) in rising.items() if rank >= 0}
    two_parts = False
    for token, token_id in ids.items():
        if token_id not in rising and all(letter in ids for letter in token):
            symbols = [ids[letter] for letter in token]
            rank = merge(symbols, table)
            parts = len(symbols) - symbols.count(-1)
            if parts == 1:
                ranks[token_id] = rank
            two_parts |= parts == 2
    return MergeOrder(sorted(ranks, key=ranks.__getitem__), two_parts)


def _stay_apart(left: int, right: int, rising: dict[int, tuple[int, int, int]], table: MergeTable) -> bool:
    """Whether both tokens are complete before a merge crosses between them. Undoes their merges, the last first."""
    left_rank, _, left_end = rising[left]
    right_rank, right_start, _ = rising[right]
    while left_rank >= 0 or right_rank >= 0:
        if left_rank > right_rank:
            deadline, left = left_rank, left_end
            left_rank, _, left_end = rising[left]
        else:
            deadline, right = right_rank + 1, right_start  # among equals, the crossing pair is further left
            right_rank, right_start, _ = rising[right]
        crossing = table.get(left * PAIR + right)
        if crossing and crossing[0] < deadline:
            return False
    return True
