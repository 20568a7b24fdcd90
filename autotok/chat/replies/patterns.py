"""Cuts the text that a chat template writes of its own into markers, words and signs, and makes patterns of it."""

import os
import re
from collections.abc import Iterable
from itertools import takewhile

from autotok.chat.markers import Markers
from autotok.chat.probes import IDS, NAMES

_SPECIAL = re.compile(r"[][\\.^$*+?{}()|]")


class MarkerPatterns(Markers):
    def __init__(self, tokens: Iterable[str]) -> None:
        super().__init__(tokens)
        self._atom = re.compile("|".join([self._marker.pattern, *NAMES, *IDS, r"[^\W_]+", "."]), re.DOTALL)

    def leading(self, text: str) -> list[str]:
        """The markers before the first word or sign."""
        return list(takewhile(self._marker.fullmatch, filter(str.strip, self._atom.findall(text))))

    def shared_start(self, *texts: str) -> str:
        return "".join(os.path.commonprefix([self._atom.findall(text) for text in texts]))

    def shared_end(self, *texts: str) -> str:
        return "".join(os.path.commonprefix([self._atom.findall(text)[::-1] for text in texts])[::-1])

    def pattern(self, text: str) -> str:
        """Matches `text` with any white space between its words, and with any name, id or number of a call."""
        atoms, pieces = self._atom.findall(text.strip()), []
        for atom, following in zip(atoms, [*atoms[1:], ""], strict=False):
            pieces.append(_atom_pattern(atom, following))
            if following and self._marker.fullmatch(atom):  # SentencePiece may decode a space there
                pieces.append(r"\s*+")
        return re.sub(r"(?:\\s\*\+)+", r"\\s*+", "".join(pieces))


def escaped(text: str) -> str:
    """Like `re.escape`, but easier to read in a saved template."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def any_of(patterns: Iterable[str]) -> str:
    """The longest first, so that none hides another."""
    return "|".join(sorted(dict.fromkeys(patterns), key=len, reverse=True))


def _atom_pattern(atom: str, following: str) -> str:
    if atom in NAMES:
        signs = "".join(sign for sign in ".:/" if sign != following)
        return rf"(?P<name>[\w{signs}-]++)"
    if atom in IDS:
        return r"(?P<id>[\w.:-]++)"
    return r"\s*+" if atom.isspace() else r"\d++" if atom.isdigit() else escaped(atom)
