"""Which stretches of one text or a pair are kept."""

from collections.abc import Sequence

from autotok.batch.options import Truncation, TruncationStrategy
from autotok.errors import InputError

Window = tuple[slice, ...]  # one slice for each text


def kept_lengths(lengths: Sequence[int], room: int, strategy: TruncationStrategy) -> list[int]:
    """How many tokens each text keeps, when they have `room` between them."""
    kept, excess = list(lengths), sum(lengths) - room
    if excess <= 0:
        return kept
    if strategy is TruncationStrategy.LONGEST_FIRST or room == 0:
        if len(kept) == 1:
            return [room]
        shorter = int(kept[0] > kept[1])
        kept[shorter] = min(kept[shorter], room // 2)
        kept[1 - shorter] = room - kept[shorter]
        return kept
    index = int(strategy is TruncationStrategy.ONLY_SECOND)
    if index == len(kept):
        raise InputError("truncation='only_second' needs a second text. Pass one, or use truncation=True.")
    if kept[index] <= excess:
        raise InputError(
            f"truncation={strategy.value!r} has to remove {excess} tokens from a text of {kept[index]}. "
            "Raise max_length, or use 'longest_first'."
        )
    kept[index] -= excess
    return kept


def windows(lengths: Sequence[int], special_count: int, truncation: Truncation, overflow: bool) -> list[Window]:
    """The kept window; with `overflow`, the further ones after it, in the order of transformers."""
    room = truncation.length - special_count
    if room < 0:
        raise InputError(
            f"max_length is {truncation.length}, but the special tokens alone take {special_count}. "
            "Raise it, or pass add_special_tokens=False."
        )
    if sum(lengths) <= room:
        return [(slice(None),) * len(lengths)]
    kept = kept_lengths(lengths, room, truncation.strategy)
    (first, *more), *second = (_slices(n, size, truncation, overflow) for n, size in zip(lengths, kept, strict=True))
    if not second:
        return [(part,) for part in (first, *more)]
    others = second[0]
    return [(first, others[0]), *((a, b) for a in more for b in others), *((first, b) for b in others[1:])]


def _slices(length: int, size: int, truncation: Truncation, overflow: bool) -> list[slice]:
    step = size - truncation.stride
    if size < length and step <= 0 and (overflow or truncation.stride):
        raise InputError(
            f"With a stride of {truncation.stride}, windows of {size} tokens cannot advance. "
            "Lower the stride or raise max_length."
        )
    starts = range(0, length - size + step, step) if overflow and size < length else [0]
    if truncation.left:
        return [slice(max(length - start - size, 0), length - start) for start in starts]
    return [slice(start, start + size) for start in starts]
