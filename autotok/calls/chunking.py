"""Cuts a text into chunks that each fit a number of tokens.

A piece of a text can have other tokens alone than it had in the whole. So every chunk is measured by encoding it.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from autotok.calls.outline import Outline, Start
from autotok.core.chunking import Chunk
from autotok.errors import InputError, InputTypeError

_NO_ABBREVIATION = r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\b(?:Mrs|e\.g|i\.e)\.)"
_WORD_END = r"\S(?=\s)|[，、；]|[。！？]+[”’」』）]*"
# Where no line starts in reach. From best to worst: the end of a line, a sentence and a word.
# White space comes after the match.
_BREAKS = (
    r"\S(?=[^\S\r\n]*[\r\n\u2029])",
    rf"[.!?…।؟]{_NO_ABBREVIATION}[\"'”’»)\]]*(?=\s)|[。！？]+[”’」』）]*",
    _WORD_END,
)
_WORD_START = r"[\s。！？，、；](?=[^\s。！？，、；”’」』）])"
_CHARACTERS_PER_TOKEN = 5  # a first guess, on the high side
_LONG_WORD = 128


def chunks(text: str, count: Callable[[str], int], max_length: int, overlap: int) -> Iterator[Chunk]:
    """`count` gives the number of tokens of a text, special tokens included."""
    if not isinstance(text, str):
        raise InputTypeError(f"chunk takes one string, and got {text!r:.60}. Call it once for each text.")
    for name, value in (("max_length", max_length), ("overlap", overlap)):
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise InputTypeError(f"{name} must be a whole number of tokens, not {value!r:.60}.")
    special = count("")
    if max_length <= special:
        raise InputError(f"A length of {max_length} leaves no room for text. Give more than {special}.")
    if not 0 <= overlap < max_length - special:
        raise InputError(f"An overlap of {overlap} is out of range. Give from 0 to {max_length - special - 1} tokens.")
    return _Chunker(text, count, int(max_length), overlap and overlap + special).run()


class _Chunker:
    """Each step reads a window a little longer than a chunk, a few times over, which keeps the time linear."""

    def __init__(self, text: str, count: Callable[[str], int], max_length: int, overlap: int) -> None:
        self._text, self._max_length, self._overlap = text, max_length, overlap
        self._count = cache(lambda start, end: count(text[start:end]))
        self._fits_alone = cache(lambda start, end: count(text[start:end]) <= max_length)  # a fence may be very long
        self._outline = Outline(text)

    def run(self) -> Iterator[Chunk]:
        text = self._text
        start = done = 0  # they differ by the overlap
        in_word = False
        while done < len(text):
            limit = self._window(start, done)
            end = limit if self._fits(start, limit) else self._between_lines(start, done, limit)
            if end is None and start < done and self._whole_block(self._body(done, limit)):
                start = done  # the overlap gives way to a row or a fence
                continue
            if end is None:
                end = self._between_words(start, done, limit)
            if end is None and start == done and not in_word:
                end = self._around_word(start, limit)
            has_no_break = end is None
            if end is None and (start == done or in_word):
                end = self._inside_word(start, done, limit)
            if end is None and start == done:
                raise InputError(
                    f"The character {text[start]!r} at {start} takes {self._count(start, start + 1)} tokens, "
                    f"and a chunk has room for {self._max_length}. Allow longer chunks."
                )
            if end is None:  # the overlap leaves no room for the next word
                start = done
                continue
            yield Chunk(text[start:end], start, end, self._count(start, end))
            in_word = has_no_break and not any(map(str.isspace, text[end - 1 : end + 1]))
            start, done = self._next_start(start, end, in_word), end
            self._count.cache_clear()

    def _fits(self, start: int, end: int) -> bool:
        return self._count(start, end) <= self._max_length

    def _window(self, start: int, done: int) -> int:
        """A place that a chunk from `start` does not reach, or the end of the text."""
        size = done - start + self._max_length * _CHARACTERS_PER_TOKEN
        while True:
            # The start of a word can have more tokens than the whole word.
            space = re.compile(r"\s").search(self._text, start + size, start + size + _LONG_WORD)
            limit = space.start() if space else min(start + size + _LONG_WORD, len(self._text))
            if limit == len(self._text) or not self._fits(start, limit):
                return limit
            size *= 2

    def _body(self, done: int, limit: int) -> int:
        """The first character from `done` on that is neither white space nor part of a heading, or else `limit`."""
        letter = re.compile(r"\S").search
        place = found.start() if (found := letter(self._text, done, limit)) else limit
        for line, kind in self._outline.lines(place, limit):
            if kind != Start.UNDER_HEADING:
                break
            place = line
        return found.start() if (found := letter(self._text, place, limit)) else limit

    def _whole_block(self, place: int) -> tuple[int, int] | None:
        """The table row or code fence that holds this character, if a chunk has room for it."""
        block = self._outline.block_at(place)
        return block if block and self._fits_alone(*block) else None

    def _between_lines(self, start: int, done: int, limit: int) -> int | None:
        """The best start of a line that is not right under a heading, nor inside a fence that fits."""
        body = self._body(done, limit)
        places: dict[int, list[int]] = {}
        for place, kind in self._outline.lines(body, limit):
            if kind != Start.UNDER_HEADING and not self._whole_block(place - 1):
                places.setdefault(kind, []).append(place)
        for kind in sorted(places):
            if end := self._last_fit(start, places[kind], limit):
                return end
        if block := self._whole_block(body):
            if self._fits(start, block[1]):  # but not with the blank lines after it
                return self._with_space(start, block[1])
            if start == done < block[0] and self._fits(start, block[0]):  # the heading has no room beside it
                return block[0]
        return None

    def _between_words(self, start: int, done: int, limit: int) -> int | None:
        """It ends in or after a heading only if no word of the text below fits beside it."""
        for first in dict.fromkeys((self._body(done, limit), done)):
            for pattern in _BREAKS:
                if end := self._last_fit(start, self._ends(pattern, first, limit), limit):
                    return self._with_space(start, end)
        return None

    def _around_word(self, start: int, limit: int) -> int | None:
        """The end of a first word that fits after all, or its start if only the white space before it is too much."""
        if not (letter := re.compile(r"\S").search(self._text, start, limit)):
            return None
        word_end = re.compile(_WORD_END).search(self._text, letter.start())
        first, last = letter.start(), word_end.end() if word_end else len(self._text)
        if self._fits(start, last):
            return self._with_space(start, last)
        return first if start < first and self._fits(start, first) and self._fits(first, last) else None

    def _inside_word(self, start: int, done: int, limit: int) -> int | None:
        """It parts a letter from its marks only if they do not fit together."""
        if (space := re.compile(r"\s+").match(self._text, done, limit)) and not self._fits(start, space.end()):
            return self._last_fit(start, range(done + 1, space.end()), space.end())
        ends = self._grapheme_ends(done, limit)
        return self._last_fit(start, ends, limit) or self._last_fit(start, range(done + 1, ends[0]), limit)

    def _with_space(self, start: int, end: int) -> int:
        """White space stays with the text before it, if it fits. Indentation stays with its line."""
        for pattern in (r"\s*[\r\n]|\s+", r"[^\S\r\n]*(?:\r\n?|\n)"):
            if (space := re.compile(pattern).match(self._text, end)) and self._fits(start, space.end()):
                return space.end()
        return end

    def _next_start(self, start: int, end: int, in_word: bool) -> int:
        if not self._overlap:
            return end
        lines = [place for place, _ in self._outline.lines(start, end)]
        if line := self._farthest(end, lines[::-1], start, self._overlap):
            return line
        places = self._grapheme_ends(start, end) if in_word else self._ends(_WORD_START, start, end)
        return self._farthest(end, places[::-1], start, self._overlap) or end

    def _last_fit(self, start: int, ends: Sequence[int], limit: int) -> int | None:
        return self._farthest(start, ends, limit, self._max_length)

    def _farthest(self, anchor: int, places: Sequence[int], far: int, room: int) -> int | None:
        """Of places ever farther from `anchor`, the last for which the text between the two has at most `room` tokens.

        The first tries are aimed by the characters per token of the try before, and the others halve the range.
        """
        low, high, aimed = 0, len(places), 4
        while low < high:
            if (aimed := aimed - 1) > 0:
                reach = abs(far - anchor) * room / max(self._count(*sorted((anchor, far))), 1)
                middle = max(bisect(places, reach, low, high, key=lambda place: abs(place - anchor)) - 1, low)
            else:
                middle = (low + high) // 2
            far = places[middle]
            low, high = (middle + 1, high) if self._count(*sorted((anchor, far))) <= room else (low, middle)
        return places[low - 1] if low else None

    def _ends(self, pattern: str, start: int, limit: int) -> list[int]:
        found = re.compile(pattern).finditer(self._text, start, limit + _LONG_WORD)  # it looks ahead
        return [end for match in found if (end := match.end()) < limit]

    def _grapheme_ends(self, start: int, limit: int) -> list[int]:
        import regex

        return [start + match.end() for match in regex.finditer(r"\X", self._text[start:limit])]
