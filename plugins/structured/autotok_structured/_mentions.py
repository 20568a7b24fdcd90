"""Entity mentions: from spans of characters to spans of tokens, and on to their places in a row."""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from autotok.errors import InputError


class Mention(NamedTuple):
    entity_id: int
    start: int
    end: int


class Passage(NamedTuple):
    ids: list[int]
    mentions: list[Mention]  # in tokens


def encode_passage(text: str, mentions: Sequence[Mention], encode: Callable[[list[str]], list[list[int]]]) -> Passage:
    """Encode the stretches between the mentions' edges apart, so that no token crosses an edge."""
    for _, start, end in mentions:
        if not 0 <= start <= end <= len(text):
            raise InputError(
                f"The entity span {(start, end)} is no stretch of a text of {len(text)} characters. "
                "Give (start, end) in characters, with the end excluded."
            )
    edges = sorted({edge for _, start, end in mentions for edge in (start, end)})
    cuts = [edge - (text[edge - 1 : edge] == " ") for edge in edges]  # a space belongs to the next word
    stretches = encode([text[start:end] for start, end in pairwise([0, *cuts, len(text)])])
    token_at = dict(zip(edges, accumulate(map(len, stretches)), strict=False))
    return Passage(
        list(chain(*stretches)), [Mention(id_, token_at[start], token_at[end]) for id_, start, end in mentions]
    )


def with_markers(passage: Passage, marker_ids: Sequence[int]) -> Passage:
    """Put each mention between two of its marker, which count as part of it."""
    # Where edges meet, a mention closes before the next one opens; an empty one has to open first.
    opening = [(start, 1, index) for index, (_, start, _) in enumerate(passage.mentions)]
    closing = [(end, 0 if start < end else 2, index) for index, (_, start, end) in enumerate(passage.mentions)]
    ids = list(passage.ids)
    places: list[list[int]] = [[] for _ in passage.mentions]
    for inserted, (at, _, index) in enumerate(sorted(opening + closing)):
        ids.insert(at + inserted, marker_ids[index])
        places[index].append(at + inserted)
    marked = zip(passage.mentions, places, strict=True)
    return Passage(ids, [Mention(mention.entity_id, first, last + 1) for mention, (first, last) in marked])


def stand_ins(passages: Sequence[Passage]) -> list[range]:
    """A negative number for each token. Laid out as if they were ids, they show where each token went."""
    ends = accumulate((len(passage.ids) for passage in passages), initial=1)
    return [range(-start, -end, -1) for start, end in pairwise(ends)]


def placed(passage: Passage, own: range, row: Sequence[int]) -> list[Mention]:
    """The mentions that are whole in a row of stand-ins, of which the passage has `own`, with their places there."""
    kept = [(at, own.index(stand_in)) for at, stand_in in enumerate(row) if stand_in in own]
    if not kept:
        return []
    (at, first), (_, last) = kept[0], kept[-1]
    whole = [mention for mention in passage.mentions if first <= mention.start and mention.end <= last + 1]
    return [Mention(id_, start + at - first, end + at - first) for id_, start, end in whole]
