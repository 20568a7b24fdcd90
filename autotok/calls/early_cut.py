"""Encodes no more of long texts than truncation needs. The ids are those of encoding all and cutting afterwards."""

from autotok.batch.options import Truncation, TruncationStrategy
from autotok.engine.protocol import Runner
from autotok.engine.shortcuts.long_texts import Ends, encode_ends
from autotok.offsets.alignments import Alignment, FromIds, OfTails


def encode_kept(
    engine: Runner, inputs: list[list[str]], room: int, truncation: Truncation, offsets: bool
) -> list[tuple[list[list[int]], Alignment]]:
    """The ids and the alignment of the first texts, and for pairs of the second texts.

    A text that is cut early keeps more than the `room` that the texts have between them, so truncation decides as it
    would for the whole text.
    """
    left, count = truncation.left, len(inputs[0])
    if len(inputs) == 1 or (truncation.strategy is TruncationStrategy.LONGEST_FIRST and room % 2 == 0):
        sides = [encode_ends(engine, texts, [room + 1] * count, left) for texts in inputs]
    else:
        sides = _one_side_whole(engine, inputs, room, truncation)
    results: list[tuple[list[list[int]], Alignment]] = []
    for texts, ends in zip(inputs, sides, strict=True):
        alignment = FromIds(engine, ends.texts)
        if any(ends.starts):
            lengths = list(map(len, ends.rows))
            results.append((ends.rows, OfTails(alignment, ends.starts, lengths, FromIds(engine, texts))))
        else:
            results.append((alignment.with_offsets(ends.rows) if offsets else ends.rows, alignment))
    return results


def _one_side_whole(engine: Runner, inputs: list[list[str]], room: int, truncation: Truncation) -> list[Ends]:
    """For pairs of which one text is kept whole, or of which the longer gets the odd token."""
    strategy, pairs = truncation.strategy, list(zip(*inputs, strict=True))
    longest_first = strategy is TruncationStrategy.LONGEST_FIRST
    cut = [int(len(b) > len(a) if longest_first else strategy is TruncationStrategy.ONLY_SECOND) for a, b in pairs]
    others = [pair[1 - side] for pair, side in zip(pairs, cut, strict=True)]
    whole = encode_ends(engine, others, [None] * len(pairs), truncation.left)
    # Where the whole text leaves no room, the error tells the length of the other.
    needs = [max(room, len(ids)) + 1 if longest_first or len(ids) < room else None for ids in whole.rows]
    ends = encode_ends(engine, [pair[side] for pair, side in zip(pairs, cut, strict=True)], needs, truncation.left)
    sides = [Ends([], [], []), Ends([], [], [])]
    for index, side in enumerate(cut):
        for source, target in ((ends, sides[side]), (whole, sides[1 - side])):
            target.texts.append(source.texts[index])
            target.starts.append(source.starts[index])
            target.rows.append(source.rows[index])
    return sides
