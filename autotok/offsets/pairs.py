"""Offsets as the tuples that a call returns."""

from functools import cache

import numpy as np

from autotok.offsets.sheet import Array, distinct

# Making a tuple for each token, and the garbage collections that this sets off, cost more than all the rest. So the
# spans that most texts have in common are made once, up to about 15 MB of them.
_STARTS, _LENGTHS = 8192, 16
_FEW = 200  # so many tuples are made sooner than they are looked up


def as_pairs(starts: Array, ends: Array) -> Array:
    """An array of `(start, end)` tuples."""
    if len(starts) < _FEW:
        return _new_pairs(starts, ends)
    shared, is_made = _shared()
    lengths = ends - starts
    common = (starts >= 0) & (starts < _STARTS) & (lengths >= 0) & (lengths < _LENGTHS)
    keys = (starts * _LENGTHS + lengths) * common
    if len(new := distinct(keys[~is_made.take(keys)])):
        shared[new] = _new_pairs(new // _LENGTHS, new // _LENGTHS + new % _LENGTHS)
        is_made[new] = True
    pairs: Array = shared.take(keys)
    if not common.all():
        pairs[~common] = _new_pairs(starts[~common], ends[~common])
    return pairs


def _new_pairs(starts: Array, ends: Array) -> Array:
    return np.fromiter(zip(starts.tolist(), ends.tolist(), strict=True), object, len(starts))


@cache
def _shared() -> tuple[Array, Array]:
    return np.empty(_STARTS * _LENGTHS, object), np.zeros(_STARTS * _LENGTHS, bool)
