"""SentencePiece's compiled character map, applied as the tokenizers package applies it."""

import base64
import re
import struct
from functools import cache
from typing import NamedTuple

import regex

from autotok.engine.stages.rewriting import CharacterMap, Normalizer, Origins, assemble
from autotok.errors import FormatError
from autotok.files.source import REPLACE_IT
from autotok.memo import Memo, look_up

# `\X` counts back over all earlier flags. Those are looked up letter by letter anyway, so a run may stay in one piece.
_GRAPHEME = regex.compile(r"[\U0001f1e6-\U0001f1ff]+(?=[\U0001f1e6-\U0001f1ff])|\X")
# Finding graphemes is slow, and between two ASCII characters one always ends, CR LF aside.
_MAYBE_JOINED = re.compile(r"((?:\r\n|[ -~]?[^\0-\x7f]+(?:[ -~](?![^\0-\x7f]))?)+)")
_WHOLE_BELOW_BYTES = 6  # a longer grapheme is looked up one character at a time
_LABEL = 0x800000FF
_FIRST_BYTES = (*range(1, 0x80), *range(0xC2, 0xF5))  # of a character in UTF-8


class _Node(NamedTuple):
    at: int
    is_key: bool


class Precompiled(Normalizer):
    """The map is the byte length of a double-array trie, the trie, and NUL-ended replacements that it points to."""

    def __init__(self, encoded: str, file: str) -> None:
        self._damaged = FormatError(file, "the Precompiled normalizer's character map is damaged", REPLACE_IT)
        try:
            blob = base64.b64decode(encoded, validate=True)
            (size,) = struct.unpack_from("<I", blob)
            self._units: tuple[int, ...] = struct.unpack_from(f"<{size // 4}I", blob, 4)
            self._root: _Node | None = _Node(_offset(self._units[0]), False)
        except (IndexError, ValueError, struct.error):
            raise self._damaged from None
        self._replacements = blob[4 + size :]
        self._graphemes = Memo(self._rewrite)
        self._characters = CharacterMap(self._rewrite)

    def apply(self, text: str) -> str:
        if _goes_by_character(text):
            return self._characters.apply(text)
        lines = text.split("\n")  # a grapheme ends after each line feed
        lines[:-1] = [line + "\n" for line in lines[:-1]]
        return "".join(self._characters.apply(t) if _goes_by_character(t) else self._by_grapheme(t) for t in lines)

    def _by_grapheme(self, text: str) -> str:
        parts = _MAYBE_JOINED.split(text)
        parts[::2] = map(self._characters.apply, parts[::2])
        parts[1::2] = ["".join(look_up(self._graphemes, _GRAPHEME.findall(part))) for part in parts[1::2]]
        return "".join(parts)

    def align(self, text: str) -> tuple[str, Origins]:
        if _goes_by_character(text):
            return self._characters.align(text)
        parts, start = [], 0
        for grapheme in _GRAPHEME.findall(text):
            for old in [grapheme] if len(grapheme) == 1 or self._lookup(grapheme) is not None else grapheme:
                new = self._graphemes[old]
                parts.append((new, [start + min(index, len(old) - 1) for index in range(len(new))]))
                start += len(old)
        return assemble(parts)

    def longest(self, text: str, start: int = 0) -> tuple[int, str] | None:
        """The length and the replacement of the longest key at `start`, which is what sentencepiece itself takes."""
        found, node = None, self._root
        for end in range(start, len(text)):
            if not (node := self._walk(node, text[end])):
                break
            if node.is_key:
                found = end + 1 - start, self._replacement(node)
        return found

    def starts_a_key(self, text: str) -> bool:
        return self._walk(self._root, text) is not None

    def next_bytes(self, text: str) -> list[int]:
        """The bytes with which keys go on after `text`."""
        node, units = self._walk(self._root, text), self._units
        if node is None or node.at | 0xFF >= len(units):
            return []
        return [byte for byte in _FIRST_BYTES if units[node.at ^ byte] & _LABEL == byte]

    def _rewrite(self, grapheme: str) -> str:
        if (whole := self._lookup(grapheme)) is not None:
            return whole
        return grapheme if len(grapheme) == 1 else "".join(map(self._graphemes.__getitem__, grapheme))

    def _lookup(self, grapheme: str) -> str | None:
        """The replacement of the shortest prefix that has one; it stands for the whole grapheme."""
        node = self._root if len(grapheme.encode()) < _WHOLE_BELOW_BYTES else None
        for character in grapheme:
            if not (node := self._walk(node, character)):
                break
            if node.is_key:
                return self._replacement(node)
        return None

    def _walk(self, node: _Node | None, text: str) -> _Node | None:
        if node is None or "\0" in text:
            return None
        at, unit = node.at, 0
        try:
            for byte in text.encode(errors="surrogatepass"):
                unit = self._units[at ^ byte]
                if unit & _LABEL != byte:
                    return None
                at ^= byte ^ _offset(unit)
        except IndexError:
            raise self._damaged from None
        return _Node(at, bool(unit & 0x100))

    def _replacement(self, node: _Node) -> str:
        try:
            start = self._units[node.at] & 0x7FFFFFFF
            return self._replacements[start : self._replacements.index(0, start)].decode()
        except (IndexError, ValueError):
            raise self._damaged from None


def _goes_by_character(text: str) -> bool:
    """Whether no grapheme of several characters is short enough to be looked up whole."""
    return "\r\n" not in text and (text.isascii() or not _maybe_short_grapheme().search(text))


@cache
def _maybe_short_grapheme() -> re.Pattern[str]:
    """Any character that joins a neighbour, but for an ending of three bytes after another three or more."""
    plane = "".join(map(chr, range(0x300, 0x10000)))
    endings = regex.findall(r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]", plane)
    joining = "".join(endings + regex.findall(r"\p{GCB=Prepend}", plane))
    wide = "".join(ending for ending in endings if ending >= "\u0800")
    return re.compile(f"[{joining}\U00010000-\U0010ffff](?<![^\\0-\u07ff][{wide}])")


def are_one_grapheme(pair: str) -> bool:
    return len(_GRAPHEME.findall(pair)) == 1


def _offset(unit: int) -> int:
    return (unit >> 10) << ((unit & 0x200) >> 6)
