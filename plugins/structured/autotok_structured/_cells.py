"""The tokens of a TAPAS table: which of them fit, and which belong to an answer."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from autotok.errors import InputError


class CellToken(NamedTuple):
    id: int
    row: int  # from 1; the header is row 0
    column: int  # from 1
    word_start: int  # the place in its cell of the token that begins its word


def fitted(tokens: Sequence[CellToken], rows: int, room: int, trim_length: int) -> list[CellToken]:
    """Cut all cells to one length, at a word's end. Where their first words are too many, drop the last rows.

    With a `trim_length` from 0, cells are cut to that length and no further.
    """
    longest = max(Counter((token.row, token.column) for token in tokens).values(), default=0)
    longest = longest if trim_length < 0 else min(longest, trim_length)
    kept = [token for token in tokens if token.row <= rows]
    starts = Counter(token.word_start for token in kept)
    while True:
        length = bisect_right(list(accumulate(starts[at] for at in range(longest))), room)
        if length == longest or (length and trim_length < 0):
            break
        while kept and kept[-1].row == rows:
            starts[kept.pop().word_start] -= 1
        rows -= 1
        if rows < 1:
            length = 1
            break
    return [token for token in kept if token.word_start < max(length, 1)]


def labels_by_place(tokens: Sequence[CellToken], coordinates: Sequence[tuple[int, int]]) -> list[int]:
    """1 for each token of the cells at (row, column), both from 0."""
    cells = [(token.row - 1, token.column - 1) for token in tokens]
    wanted = set(coordinates)
    if missing := sorted(wanted.difference(cells)):
        raise InputError(
            f"The answer's cells {missing} have no tokens: they are empty, outside the table or in dropped rows. "
            "Give (row, column) from 0, or raise max_length."
        )
    return [int(cell in wanted) for cell in cells]


def labels_by_text(tokens: Sequence[CellToken], answers: Sequence[list[int]]) -> list[int]:
    """1 for the tokens of each answer, where they first occur within a cell below the header."""
    places = groupby(range(len(tokens)), lambda at: (tokens[at].row, tokens[at].column))
    cells = [list(cell) for (row, _), cell in places if row]
    chosen: set[int] = set()
    for answer in answers:
        runs = (cell[at : at + len(answer)] for cell in cells for at in range(len(cell)))
        chosen.update(next((run for run in runs if [tokens[at].id for at in run] == answer), ()))
    return [int(at in chosen) for at in range(len(tokens))]
