"""SentencePiece's character map on a sheet: as tokenizers applies it, and as sentencepiece itself does."""

import base64

import numpy as np

from autotok.engine.stages.precompiled import Precompiled, are_one_grapheme
from autotok.memo import Memo
from autotok.offsets.sheet import GAP, Array, Conversion, Rewritten, Sheet, distinct, of_characters
from autotok.pipeline.sentencepiece import MARKER, SentencePieceModel, parse_proto

_SPACE, _CR, _LF = map(ord, " \r\n")
_THREE_BYTES_FROM = 0x800
_JOINS_PREVIOUS, _JOINS_NEXT = 1, 2


class ByGrapheme:
    """The Precompiled stage. Only in a short grapheme does a character's neighbour matter."""

    def __init__(self, encoded: str) -> None:
        self._map = charsmap = Precompiled(encoded, "the pipeline")
        self._conversion = Conversion(charsmap.apply)
        self._joins = of_characters(
            lambda c: _JOINS_PREVIOUS * are_one_grapheme(f"a{c}") + _JOINS_NEXT * are_one_grapheme(f"{c}a")
        )
        self._matters = Memo[str, bool](
            lambda pair: charsmap.longest(pair[0]) is not None or charsmap.starts_a_key(pair)
        )

    def __call__(self, sheet: Sheet) -> None:
        codes, joins = sheet.codes, self._joins(sheet.codes)
        pairs = np.flatnonzero((codes[:-1] == _CR) & (codes[1:] == _LF))
        if joins.any():
            sheet.mark_for_fallback(np.flatnonzero(joins & _JOINS_NEXT))
            before = np.flatnonzero(joins[1:] & _JOINS_PREVIOUS)
            short = np.minimum(codes[before], codes[before + 1]) < _THREE_BYTES_FROM
            pairs = np.append(pairs, before[short & ~sheet.marks()[before]])
        sheet.convert(self._conversion, self._around(sheet, pairs) if len(pairs) else ())

    def _around(self, sheet: Sheet, pairs: Array) -> list[Rewritten]:
        """The words that hold these pairs, each rewritten by the stage itself."""
        text, codes, marks = sheet.text(), sheet.codes, sheet.marks()
        pairs = np.array([at for at in pairs.tolist() if self._matters[text[at : at + 2]]], np.intp)
        starts_a_grapheme = marks | (codes == _SPACE) | (codes == _CR)
        starts_a_grapheme[1:] |= marks[:-1] | (codes[:-1] == _LF)
        cuts = np.flatnonzero(starts_a_grapheme)
        following = distinct(np.searchsorted(cuts, pairs, "right"))
        spans = zip(cuts[following - 1].tolist(), cuts[following].tolist(), strict=True)
        return [(start, end, *self._map.align(text[start:end])) for start, end in spans]


class ByLongestMatch:
    """All that a SentencePiece model does to a text before it cuts it. `marked` segments get a word marker."""

    def __init__(self, model: SentencePieceModel) -> None:
        blob = parse_proto(model.data).normalizer_spec.precompiled_charsmap
        self._map = Precompiled(base64.b64encode(blob).decode(), "the pipeline") if blob else None
        self._collapses, self._protected = model.facts["collapse"], "".join(model.facts["user_defined"])
        self._conversion = Conversion(self._alone)
        self._is_space = of_characters(lambda character: self._conversion.texts[ord(character)] == " ")
        self._leads = of_characters(lambda character: _bit(character.encode()[0]))
        self._followers = of_characters(self._follower_bits)
        self._starts_a_key = Memo[str, bool](lambda pair: bool(self._map and self._map.starts_a_key(pair)))

    @property
    def is_exact(self) -> bool:
        """sentencepiece keeps user-defined pieces from the map, which must make no difference."""
        unchanged = self._protected.translate(self._conversion.texts) == self._protected
        return unchanged and not (self._collapses and " " in self._protected)

    def __call__(self, sheet: Sheet, marked: Array) -> None:
        """`sheet` is a new one, and `marked` has the first cells of segments."""
        joined = self._joined(sheet)
        if joined and self._protected:
            sheet.mark_for_fallback(np.array([start for start, *_ in joined]))
        if self._collapses:  # the marker stands at the first character that is no space
            others = np.flatnonzero(self._is_space(sheet.codes) == 0)
            marked = others[np.searchsorted(others, marked)]
            marked = marked[~sheet.marks()[marked]]
        sheet.convert(self._conversion, joined)
        if self._collapses:
            spaces = sheet.codes == _SPACE
            sheet.keep(np.append(True, ~(spaces[1:] & (spaces | sheet.marks())[:-1])))
        sheet.insert(np.searchsorted(sheet.origins, marked), MARKER, marked)
        np.putmask(sheet.codes, sheet.codes == _SPACE, ord(MARKER))
        if self._collapses:
            ends = np.flatnonzero(sheet.marks())[1:] - 1
            sheet.codes[ends[sheet.codes[ends] == ord(MARKER)]] = GAP

    def _alone(self, character: str) -> str:
        found = self._map and self._map.longest(character)
        return found[1] if found else character

    def _follower_bits(self, character: str) -> int:
        return sum({_bit(byte) for byte in self._map.next_bytes(character)}) if self._map else 0

    def _joined(self, sheet: Sheet) -> list[Rewritten]:
        """The matches of several characters."""
        if self._map is None:
            return []
        candidates = np.flatnonzero(self._followers(sheet.codes[:-1]) & self._leads(sheet.codes[1:])).tolist()
        text, done = sheet.text() if candidates else "", 0
        joined: list[Rewritten] = []
        for at in candidates:
            if at >= done and self._starts_a_key[text[at : at + 2]]:
                length, new = self._map.longest(text, at) or (1, "")
                if length > 1:
                    done = at + length
                    joined.append((at, done, new, [0] * len(new)))
        return joined


def _bit(first_byte: int) -> int:
    """A rough class of characters, which rules out nearly every pair without a look at the map."""
    return 1 if first_byte < 0x80 else 2 << first_byte % 28
