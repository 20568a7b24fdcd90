"""SentencePiece's compiled character map, applied as the tokenizers package applies it."""

import base64
import re
import struct

import regex

from autotok.engine.rewriting import CharacterMap, Normalizer, Origins, assemble
from autotok.errors import FormatError
from autotok.files.source import REPLACE_IT
from autotok.memo import Memo, look_up

_GRAPHEME = regex.compile(r"\X")
# Finding graphemes is slow, and between two ASCII characters one always ends, CR LF aside.
_MAYBE_JOINED = re.compile(r"((?:\r\n|[ -~]?[^\0-\x7f]+(?:[ -~](?![^\0-\x7f]))?)+)")
_WHOLE_BELOW_BYTES = 6  # a longer grapheme is looked up one character at a time


class Precompiled(Normalizer):
    """The map is the byte length of a double-array trie, the trie, and NUL-ended replacements that it points to."""

    def __init__(self, encoded: str, file: str) -> None:
        self._damaged = FormatError(file, "the Precompiled normalizer's character map is damaged", REPLACE_IT)
        try:
            blob = base64.b64decode(encoded, validate=True)
            (size,) = struct.unpack_from("<I", blob)
            self._units: tuple[int, ...] = struct.unpack_from(f"<{size // 4}I", blob, 4)
        except (ValueError, struct.error):
            raise self._damaged from None
        self._replacements = blob[4 + size :]
        self._graphemes = Memo(self._rewrite)
        self._ascii = CharacterMap(self._rewrite)

    def apply(self, text: str) -> str:
        if text.isascii() and "\r\n" not in text:
            return self._ascii.apply(text)
        parts = _MAYBE_JOINED.split(text)
        parts[::2] = map(self._ascii.apply, parts[::2])
        parts[1::2] = ["".join(look_up(self._graphemes, _GRAPHEME.findall(part))) for part in parts[1::2]]
        return "".join(parts)

    def align(self, text: str) -> tuple[str, Origins]:
        if text.isascii() and "\r\n" not in text:
            return self._ascii.align(text)
        parts, start = [], 0
        for grapheme in _GRAPHEME.findall(text):
            for old in [grapheme] if len(grapheme) == 1 or self._lookup(grapheme) is not None else grapheme:
                new = self._graphemes[old]
                parts.append((new, [start + min(index, len(old) - 1) for index in range(len(new))]))
                start += len(old)
        return assemble(parts)

    def _rewrite(self, grapheme: str) -> str:
        if (whole := self._lookup(grapheme)) is not None:
            return whole
        return grapheme if len(grapheme) == 1 else "".join(map(self._graphemes.__getitem__, grapheme))

    def _lookup(self, grapheme: str) -> str | None:
        """The replacement of the shortest prefix that has one; it stands for the whole grapheme."""
        data, units = grapheme.encode(), self._units
        if len(data) >= _WHOLE_BELOW_BYTES:
            return None
        try:
            node = _offset(units[0])
            for byte in data.partition(b"\0")[0]:
                node ^= byte
                unit = units[node]
                if unit & 0x800000FF != byte:
                    return None
                node ^= _offset(unit)
                if unit & 0x100:
                    start = units[node] & 0x7FFFFFFF
                    return self._replacements[start : self._replacements.index(0, start)].decode()
        except (IndexError, ValueError):
            raise self._damaged from None
        return None


def _offset(unit: int) -> int:
    return (unit >> 10) << ((unit & 0x200) >> 6)
