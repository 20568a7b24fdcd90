"""Follows the strings of a tool call while it arrives, because the call's closer is only text inside of one."""

from collections.abc import Sequence
from typing import Any

import regex

from autotok.chat.replies.delimiters import PATTERN_SECONDS, compile_pattern

_AFTER_A_STRING = regex.compile(r"\s*+(?:[,:;\]})]|\Z)")


class Quotes:
    """`verbatim` has the patterns around each kind of value that has no escapes, and `delimiters` the texts."""

    def __init__(self, verbatim: Sequence[Sequence[str]], delimiters: Sequence[Sequence[str]]) -> None:
        pairs = [*verbatim, *([regex.escape(side) for side in pair] for pair in delimiters)]
        self.first_escaping = len(pairs)
        pairs += [(rf"{quote}(?<=(?:\A|[\[{{(,:=])\s*.)", rf"(?<!\\)(?:\\\\)*+{quote}") for quote in "\"'"]
        openers = "|".join(f"(?P<quote{kind}>{opener})" for kind, (opener, _) in enumerate(pairs))
        self.opener = compile_pattern(openers, "verbatim")
        self.closers = [compile_pattern(closer, "verbatim") for _, closer in pairs]


class QuoteTracker:
    """Reads each character of one call once."""

    def __init__(self, quotes: Quotes) -> None:
        self._quotes = quotes
        self._kind: int | None = None
        self._opened = self._closed = 0  # braces outside of strings
        self.is_broken = False  # a string has ended where no value can, so a quote is missing or too many

    @property
    def is_open(self) -> bool:
        return self._kind is not None

    @property
    def has_whole_object(self) -> bool:
        return 0 < self._opened <= self._closed

    def read(self, text: str) -> None:
        """`text` reaches from the last place where the call might have ended to the next."""
        quotes, at = self._quotes, 0
        while True:
            pattern = quotes.opener if self._kind is None else quotes.closers[self._kind]
            match: Any = pattern.search(text, at, timeout=PATTERN_SECONDS)
            if self._kind is None:
                end = match.start() if match else len(text)
                self._opened += text.count("{", at, end)
                self._closed += text.count("}", at, end)
            if not match or not match[0]:
                return
            at = match.end()
            if self._kind is None:
                self._kind = next(kind for kind in range(len(quotes.closers)) if match[f"quote{kind}"] is not None)
            else:
                self.is_broken |= self._kind >= quotes.first_escaping and not _AFTER_A_STRING.match(text, at)
                self._kind = None
