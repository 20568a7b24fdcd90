"""Arrays of ids as the lists that a call returns."""

from functools import cache
from itertools import pairwise
from typing import Any

# Making an int for each token takes as long as encoding it, and four fifths of the result's memory. So large batches
# share one int for each id, up to about 20 MB of them.
_MAX_SHARED = 2**19
_SHARED_FROM = 100_000  # ids in a batch
_STEP = 2**15


def as_rows(ids: Any, bounds: list[int]) -> list[list[int]]:
    """`ids[bounds[i]:bounds[i + 1]]` for each row, of a NumPy array."""
    if len(ids) < _SHARED_FROM or (largest := int(ids.max())) >= _MAX_SHARED:
        return [ids[start:end].tolist() for start, end in pairwise(bounds)]
    import numpy as np

    shared = np.concatenate([_ints(first) for first in range(0, largest + 1, _STEP)])
    return [shared.take(ids[start:end]).tolist() for start, end in pairwise(bounds)]


@cache
def _ints(first: int) -> Any:
    import numpy as np

    return np.arange(first, first + _STEP).astype(object)
