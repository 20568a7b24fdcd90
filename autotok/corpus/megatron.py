"""The .idx file of Megatron's indexed datasets, which says where each document lies in the .bin file."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np

MAX_SEQUENCE = 2**31 - 1  # its length is an int32
_DTYPE_CODES = {"int32": 4, "uint16": 8}


def write_index(file: IO[bytes], dtype: np.dtype[Any], read_ends: Callable[[], Iterable[Any]]) -> None:
    """`read_ends` gives, in arrays of any size, the number of tokens up to the end of each document.

    A document is one sequence, or several if it is too long for one.
    """

    def portions() -> Iterator[tuple[Any, Any, Any]]:
        """The length and the start of each sequence, and the number of sequences up to the end of each document."""
        tokens = sequences = 0
        for ends in filter(len, read_ends()):
            sizes = np.diff(ends, prepend=tokens)
            counts = np.maximum(-(-sizes // MAX_SEQUENCE), 1)
            lengths = np.full(counts.sum(), MAX_SEQUENCE, np.int64)  # the default may have 32 bits
            lengths[counts.cumsum() - 1] = sizes - (counts - 1) * MAX_SEQUENCE
            yield lengths, tokens + lengths.cumsum() - lengths, sequences + counts.cumsum()
            tokens, sequences = ends[-1], sequences + len(lengths)

    sequence_count = sum(len(lengths) for lengths, _, _ in portions())
    bound_count = 1 + sum(map(len, read_ends()))
    file.write(struct.pack("<9sQBQQ", b"MMIDIDX\0\0", 1, _DTYPE_CODES[dtype.name], sequence_count, bound_count))
    file.writelines(lengths.astype("<i4").tobytes() for lengths, _, _ in portions())
    file.writelines((starts * dtype.itemsize).astype("<i8").tobytes() for _, starts, _ in portions())
    file.write(struct.pack("<q", 0))
    file.writelines(bounds.astype("<i8").tobytes() for _, _, bounds in portions())
