"""A vocabulary as one block of bytes, which answers a few questions sooner than a large dict is built."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from zlib import crc32


def write_index(tokens: Sequence[str]) -> bytes:
    """The count, where each token starts, a hash table of ids plus one with twice as many slots, and the text."""
    spelled = list(map(str.encode, tokens))
    size = 2 * len(spelled)
    slots = array("I", [0]) * size
    for number, code in enumerate(map(crc32, spelled), 1):
        at = code % size
        while slots[at]:
            at = (at + 1) % size
        slots[at] = number
    head = array("I", [len(spelled), *accumulate(map(len, spelled), initial=0)])
    return b"".join([head.tobytes(), slots.tobytes(), "".join(tokens).encode()])


class TokenIndex(Mapping[str, int]):
    """Reads what `write_index` wrote for tokens that all differ."""

    def __init__(self, data: bytes) -> None:
        count = memoryview(data)[:4].cast("I")[0]
        self._data, self._text = data, 4 * (3 * count + 2)
        numbers = memoryview(data)[4 : self._text].cast("I")
        self._starts, self._slots = numbers[: count + 1], numbers[count + 1 :]

    def __getitem__(self, token: str) -> int:
        spelled, slots = token.encode(errors="surrogatepass"), self._slots
        at = crc32(spelled) % len(slots)
        while number := slots[at]:
            if self._spelled(number - 1) == spelled:
                return number - 1
            at = (at + 1) % len(slots)
        raise KeyError(token)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __iter__(self) -> Iterator[str]:
        return map(self.token, range(len(self)))

    def token(self, token_id: int) -> str:
        return self._spelled(token_id).decode()

    def _spelled(self, token_id: int) -> bytes:
        return self._data[self._text + self._starts[token_id] : self._text + self._starts[token_id + 1]]
