"""Finds the tokens that lie at a few places of a text, without aligning all of them.

Markers such as `<|im_end|>` are found both in the text and among the ids. A place is seldom more than a few tokens from
one, and those tokens are compared with the text byte by byte. Where they differ, the engine's offsets decide.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from autotok.engine.decoding.detokenizer import Detokenizer
from autotok.engine.protocol import AlignedToken
from autotok.engine.stages.added import TokenFinder
from autotok.memo import Memo
from autotok.pipeline.pipeline import Pipeline

# For each place in a text: the number of tokens that end at or before it, and the number that start before it.
Places = dict[int, tuple[int, int]]

_NEAR = 32  # bytes
_KEEP_MARKERS = {"NFC", "Prepend", "Replace"}  # other normalizers can make a marker of other text


class _Mismatch(ValueError):
    """The tokens do not spell the text."""


def keeps_markers(pipeline: Pipeline) -> bool:
    return all(stage["type"] in _KEEP_MARKERS for stage in pipeline.normalizers)


class Locator:
    def __init__(self, pipeline: Pipeline, has_hooks: bool = False) -> None:
        self._added = added = pipeline.added_tokens
        # The pipeline may be normalized in between, and then only the engine knows where those tokens are.
        raw = {t.content: (id_, t) for id_, t in added.items() if not (t.normalized and pipeline.normalizers)}
        is_custom = has_hooks or pipeline.encodes_in_python
        self.has_short_cut = pipeline.model.kind in ("BPE", "Unigram") and keeps_markers(pipeline) and not is_custom
        self._finder = TokenFinder(raw) if raw and self.has_short_cut else None
        self._markers = {
            id_: text
            for text, (id_, token) in raw.items()
            if len(text) > 2 and text[0] in "<[" and not token.single_word and "unk" not in text.lower()
        }
        self._bytes: Memo[int, bytes] = Memo(Detokenizer(pipeline).token_bytes)

    def locate(self, ids: list[int], text: str, places: list[int], align: Callable[[], list[AlignedToken]]) -> Places:
        """`places` are in ascending order."""
        if self.has_short_cut:
            try:
                return self.from_markers(ids, text, places)
            except ValueError:
                pass
        return self.from_offsets(align(), text, places)

    def from_offsets(self, tokens: Sequence[AlignedToken], text: str, places: list[int]) -> Places:
        starts, ends = [], []
        for token in tokens:
            start, end = token.start - (token.start == token.end), token.end  # spaces may be trimmed to nothing
            if (added := self._added.get(token.id)) and (at := text.find(added.content, token.start, end)) >= 0:
                start, end = at, at + len(added.content)  # without the spaces that it swallows
            starts.append(start)
            ends.append(end)
        return {place: (bisect_right(ends, place), bisect_right(starts, place - 1)) for place in places}

    def from_markers(self, ids: list[int], text: str, places: list[int]) -> Places:
        """Raises `ValueError` where the tokens do not spell the text."""
        found: Places = {}
        following = iter(places)
        place, done, first = next(following, None), 0, 0  # text[:done] is ids[:first]
        for token_id, start, end in [*(self._finder.find(text) if self._finder else ()), (-1, len(text), len(text))]:
            if place is None:
                break
            marker = self._markers.get(token_id, "")
            if not marker and token_id >= 0:
                continue
            stop = ids.index(token_id, first) if marker else len(ids)
            inside = []
            while place is not None and place <= end:
                if done < place < start:
                    inside.append(place)
                elif place == start:
                    found[place] = stop, stop
                elif place == done:
                    found[place] = first, first
                else:
                    at = text.find(marker, start)
                    found[place] = stop + (place >= at + len(marker)), stop + (place > at)
                place = next(following, None)
            if inside:
                found.update(self._between_markers(ids, first, stop, text, done, start, inside))
            done, first = end, stop + 1
        return found

    def _between_markers(
        self, ids: list[int], first: int, stop: int, text: str, start: int, end: int, places: list[int]
    ) -> Iterator[tuple[int, tuple[int, int]]]:
        """`ids[first:stop]` are the tokens of `text[start:end]`."""
        data, spelled = text[start:end].encode(), self._bytes
        index, done, target = first, 0, 0  # data[:done] is ids[first:index]
        for place in places:
            target += len(text[start:place].encode())
            start = place
            if len(data) - target < _NEAR < target - done:
                index, done = stop, len(data)
                while done > target and index > first:
                    index -= 1
                    if not data.endswith(spelled[ids[index]], 0, done):
                        raise _Mismatch
                    done -= len(spelled[ids[index]])
            while done != target:
                if index == stop:
                    raise _Mismatch
                if index > first and target - done > _NEAR:  # many tokens at once
                    pieces = list(map(spelled.__getitem__, ids[index : min(stop, index + (target - done) // 3)]))
                    count = bisect_right(list(accumulate(map(len, pieces))), target - done)
                    if not data.startswith(stretch := b"".join(pieces[:count]), done):
                        raise _Mismatch
                    if count:
                        index, done = index + count, done + len(stretch)
                        continue
                piece = spelled[ids[index]]
                if not data.startswith(piece, done):
                    piece = piece.removeprefix(b" ")  # the space that SentencePiece puts before a text
                    if index > first or not data.startswith(piece):
                        raise _Mismatch
                if done + len(piece) > target:
                    break
                index, done = index + 1, done + len(piece)
            yield place, (index, index + (done < target))
