"""From ids back to text."""

from collections.abc import Callable, Sequence
from typing import Any

from autotok.batch.tensors import id_list, to_python

_LONGEST_CHARACTER = 4  # in tokens of one byte


def listed_ids(token_ids: Any) -> tuple[list[Any], bool]:
    """An id, a sequence or a tensor as a list, and whether that is a batch."""
    ids = id_list(token_ids)
    if not ids or type(ids[0]) is int:
        return ids, False
    ids = list(map(to_python, ids))
    return ids, isinstance(ids[0], list | tuple)


def next_text(
    decode: Callable[[Sequence[int]], str], ids: Sequence[int], prefix_offset: int, read_offset: int
) -> tuple[str, int, int]:
    """One step of PaddleNLP's way to stream."""
    before, text = (decode(ids[prefix_offset:end]) for end in (read_offset, None))
    if len(text) <= len(before):
        return "", prefix_offset, read_offset
    if not text.endswith("\ufffd"):
        return text[len(before) :], read_offset, len(ids)
    # The last character may be incomplete. Hand over what lies before it, if that ends between two tokens.
    for end in range(len(ids) - _LONGEST_CHARACTER, max(read_offset, len(ids) - 8), -1):
        head, tail = decode(ids[prefix_offset:end]), decode(ids[end:])
        if head + tail == text:
            return head[len(before) :], read_offset, end
    return "", prefix_offset, read_offset
