"""Goes on with BPE training from words that are already cut into tokens."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from heapq import heapify, heappop, heappush
from operator import add


class PairCounts:
    """How often each two tokens are neighbours, kept up to date through merges.

    A word is held as a string with one character for each token, so that `str.split` does the searching.
    """

    def __init__(self, words: Iterable[tuple[Sequence[str], int]]) -> None:
        self._symbols: dict[str, str] = defaultdict(lambda: chr(len(self._symbols)))
        self._words: list[str] = []
        self._weights = array("q")
        self._holders: dict[str, array[int]] = defaultdict(partial(array, "i"))  # each pair's words, once for each time
        for tokens, count in words:
            if len(tokens) > 1:
                word, index = "".join(map(self._symbols.__getitem__, tokens)), len(self._words)
                for pair in map(add, word, word[1:]):
                    self._holders[pair].append(index)
                self._words.append(word)
                self._weights.append(count)
        self._tokens = list(self._symbols)
        weight_of = self._weights.__getitem__
        self._counts = Counter({pair: sum(map(weight_of, holders)) for pair, holders in self._holders.items()})
        self._heap = [(-count, pair) for pair, count in self._counts.items()]
        heapify(self._heap)

    def most_frequent(self) -> Iterator[tuple[str, str, int]]:
        """Each pair once, with its count. A `merge` in between changes what follows."""
        while self._heap:
            negative, pair = heappop(self._heap)
            if (count := self._counts[pair]) == -negative:
                yield self._tokens[ord(pair[0])], self._tokens[ord(pair[1])], count
            elif count > 0:  # merges have taken some of its places
                heappush(self._heap, (-count, pair))

    def merge(self, left_token: str, right_token: str, result: str) -> None:
        """`result` must be a new token."""
        left, right, new = self._symbols[left_token], self._symbols[right_token], self._symbols[result]
        self._tokens.append(result)
        counts, holders, made = self._counts, self._holders, set()
        for index in set(holders.pop(left + right)):
            parts, weight = self._words[index].split(left + right), self._weights[index]
            self._words[index] = new.join(parts)
            for at in range(len(parts) - 1):
                # An empty part lies between two merges, of which the first is done and the second is not.
                before = parts[at][-1:] or (new if at else "")
                after = parts[at + 1][:1] or (left if at + 2 < len(parts) else "")
                for lost, gained in ((before + left, before + new), (right + after, new + after)):
                    if len(gained) == 2:
                        counts[lost] -= weight
                        counts[gained] += weight
                        holders[gained].append(index)
                        made.add(gained)
        del counts[left + right]
        for pair in made:
            if counts[pair] > 0:
                heappush(self._heap, (-counts[pair], pair))
