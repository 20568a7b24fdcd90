"""The lines, headings, table rows and code fences of a text, as far as they decide where to cut it."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from enum import IntEnum
from itertools import chain, pairwise

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]")
_UNDERLINE = re.compile(r"={3,}|-{3,}|~{4,}")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_ENDS_SENTENCE = re.compile(r"[.!?…।؟。！？][\"'”’»)\]」』）]*$")


class Start(IntEnum):
    """What a line starts, from the best place for a cut to the worst."""

    PARAGRAPH = 0  # unindented after a blank line, or a heading
    INDENTED_PARAGRAPH = 1
    SENTENCE = 2
    LINE = 3
    UNDER_HEADING = 4


class Outline:
    """Where each line that is not blank starts, and the blocks: table rows and code fences. It takes one pass."""

    def __init__(self, text: str) -> None:
        self._starts, self._kinds = array("q"), bytearray()
        self._block_starts, self._block_ends = array("q"), array("q")
        previous, fence, under_heading = "", "", False
        lines = chain(((match.start(), match[1].rstrip()) for match in _LINE.finditer(text)), [(len(text), "")])
        for (start, line), (_, following) in pairwise(lines):
            if not line:
                previous = ""
                continue
            bare, is_heading = line.lstrip(), False
            if fence:
                self._block_ends[-1] = start + len(line)
                if bare.startswith(fence) and not bare.strip(fence[0]):
                    fence = ""
            elif under_heading and previous and _UNDERLINE.fullmatch(line):
                is_heading = True
            elif (opening := _FENCE.match(bare)) or bare.startswith("|"):
                fence = opening[0] if opening else ""
                self._block_starts.append(start)
                self._block_ends.append(start + len(line))
            else:
                is_heading = _is_heading(previous, line, following)
            self._starts.append(start)
            self._kinds.append(Start.UNDER_HEADING if under_heading else _kind(previous, line, is_heading))
            previous, under_heading = line, is_heading

    def lines(self, after: int, before: int) -> Iterator[tuple[int, int]]:
        """The place and the `Start` of each line that starts strictly between two places."""
        first, last = bisect_right(self._starts, after), bisect_left(self._starts, before)
        return zip(self._starts[first:last], self._kinds[first:last], strict=True)

    def block_at(self, place: int) -> tuple[int, int] | None:
        """The start and the end of the block that holds this character. Its last line break is not part of it."""
        index = bisect_right(self._block_starts, place) - 1
        if index >= 0 and place < self._block_ends[index]:
            return self._block_starts[index], self._block_ends[index]
        return None


def _is_heading(previous: str, line: str, following: str) -> bool:
    if line.startswith("# ") and (previous[:2] in ("#", "# ") or following[:2] in ("#", "# ")):
        return False  # a comment of several lines
    return bool(_HEADING.match(line) or (not previous and _UNDERLINE.fullmatch(following)))


def _kind(previous: str, line: str, is_heading: bool) -> Start:
    if line[0].isspace():
        return Start.LINE if previous else Start.INDENTED_PARAGRAPH
    if is_heading or not previous:
        return Start.PARAGRAPH
    return Start.SENTENCE if _ENDS_SENTENCE.search(previous[-8:]) else Start.LINE
