"""The merges of a BPE as numbers, which take a tenth of the memory of pairs of strings."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import add, itemgetter

_STEP = 512  # so few pairs stay in the processor's cache, and start no garbage collection


class Merges:
    """Iterates as pairs of tokens, best first. The arrays hold each token's place in the vocabulary's own order."""

    def __init__(self, vocab: Mapping[str, int], prefix: str | None = None) -> None:
        self._vocab, self._cut = vocab, len(prefix or "")
        self.lefts, self.rights, self.results = array("i"), array("i"), array("i")

    def read(self, pairs: Iterable[Sequence[str]]) -> "Merges":
        """Raises `LookupError`, `TypeError` or `ValueError` unless each is two tokens that spell a third."""
        vocab, places = self._vocab, range(len(self._vocab))
        place = vocab if list(vocab.values()) == list(places) else dict(zip(vocab, places, strict=True))
        following = iter(pairs)
        while some := list(islice(following, _STEP)):
            if set(map(len, some)) != {2}:
                raise ValueError("a merge is not a pair")
            lefts, rights = list(map(itemgetter(0), some)), list(map(itemgetter(1), some))
            tails: Iterable[str] = map(itemgetter(slice(self._cut, None)), rights) if self._cut else rights
            self.lefts.fromlist(list(map(place.__getitem__, lefts)))
            self.rights.fromlist(list(map(place.__getitem__, rights)))
            self.results.fromlist(list(map(place.__getitem__, map(add, lefts, tails))))
        return self

    def __iter__(self) -> Iterator[tuple[str, str]]:
        token = list(self._vocab).__getitem__
        return zip(map(token, self.lefts), map(token, self.rights), strict=True)

    def __len__(self) -> int:
        return len(self.lefts)
