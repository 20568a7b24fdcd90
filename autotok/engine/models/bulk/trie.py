"""A vocabulary's prefix tree as arrays, in which many words take a step at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autotok import cache

Array = Any

ROOT, SECOND_ROOT = 1, 2  # node 0 stands for no node
_CODE_BITS = 21
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


class Words(NamedTuple):
    """Stretches of an array of code points. None is empty."""

    codes: Array
    starts: Array
    lengths: Array

    def pick(self, which: Array) -> "Words":
        return Words(self.codes, self.starts[which], self.lengths[which])

    def text(self, word: int) -> str:
        start = self.starts[word]
        return str(self.codes[start : start + self.lengths[word]].tobytes(), "utf-32-le")


def as_words(texts: Sequence[str]) -> Words:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    return Words(codes, lengths.cumsum() - lengths, lengths)


class Trie:
    """Nodes are numbered level by level, so their keys (the parent and a character) are sorted.

    A hash table finds most keys at the first try, and a binary search finds those that lost their slot.
    """

    def __init__(self, key: str | None, entries: Callable[[], tuple[list[str], Array, Array]]) -> None:
        """`entries` gives distinct tokens that are not empty, their ids, and the root of each."""
        data = cache.remember("trie", key, lambda: _build(*entries()))
        count = int(np.frombuffer(data, np.int64, 1)[0])
        self._keys = np.frombuffer(data, np.int64, count, 8)
        self.ids = np.frombuffer(data, np.int32, count, 8 + 8 * count)  # -1 where no token ends
        self._slots = np.frombuffer(data, np.int32, -1, 8 + 12 * count)

    def step(self, nodes: Array, codes: Array) -> Array:
        """The child of each node by its character, or 0."""
        keys = nodes << _CODE_BITS
        keys |= codes
        slots = self._slots.take(_hashed(keys, len(self._slots)))
        children = np.abs(slots, dtype=np.int64)
        found = self._keys.take(children) == keys
        children *= found
        if (again := ((slots < 0) > found).nonzero()[0]).size:
            keys = keys.take(again)
            places = self._keys.searchsorted(keys, "right") - 1
            children[again] = places * (self._keys.take(places) == keys)
        return children


def _hashed(keys: Array, size: int) -> Array:
    """`size` is a power of two."""
    slots = keys.view(np.uint64) * _SCATTER
    slots >>= np.uint64(65 - size.bit_length())
    return slots.view(np.int64)


def _build(tokens: list[str], token_ids: Array, roots: Array) -> bytes:
    codes, places, lengths = as_words(tokens)
    keys, ids = [np.zeros(SECOND_ROOT + 1, np.int64)], [np.full(SECOND_ROOT + 1, -1, np.int32)]
    nodes, count, depth = roots.astype(np.int64), SECOND_ROOT + 1, 0
    while nodes.size:
        level, numbers = np.unique(nodes << _CODE_BITS | codes[places + depth], return_inverse=True)
        depth += 1
        going = lengths > depth
        keys.append(level)
        ids.append(np.full(len(level), -1, np.int32))
        ids[-1][numbers[~going]] = token_ids[~going]
        nodes, places, lengths, token_ids = numbers[going] + count, places[going], lengths[going], token_ids[going]
        count += len(level)
    all_keys, size = np.concatenate(keys), 1 << (3 * count).bit_length()
    hashes = _hashed(all_keys[SECOND_ROOT + 1 :], size)
    slots = np.full(size, count, np.int32)
    np.minimum.at(slots, hashes, np.arange(SECOND_ROOT + 1, count, dtype=np.int32))  # short keys are asked for most
    slots[slots == count] = 0
    slots[np.bincount(hashes, minlength=size) > 1] *= -1
    return b"".join(array.tobytes() for array in (np.int64(count), all_keys, *ids, slots))
