"""Finds the texts or patterns that open and close a part of a reply, in text that may still grow."""

from typing import Any

import regex

from autotok.chat.replies.errors import InvalidResponseTemplate

PATTERN_SECONDS = 5  # a folder's pattern must not hang the program that loaded it

_CHANGES_IN_A_UNION = regex.compile(r"\\[\dgK]|(?<!\\)\((?:\*|\?(?![:=!]|<[=!]|P<))")

Match = Any  # the regex package has no types


def compile_pattern(pattern: str, where: str) -> Any:
    try:
        return regex.compile(pattern, regex.DOTALL)
    except (regex.error, RecursionError) as error:
        raise InvalidResponseTemplate(f"{where} is no regular expression ({error})") from None


def too_slow() -> InvalidResponseTemplate:
    return InvalidResponseTemplate(f"one of its patterns ran for more than {PATTERN_SECONDS} seconds")


def union(delimiters: list["Delimiter"]) -> "Delimiter | None":
    """One that matches where any of them does; None if a pattern has flags or references, which would then change."""
    patterns = [delimiter.pattern.pattern for delimiter in delimiters]
    if not patterns or any(_CHANGES_IN_A_UNION.search(pattern) for pattern in patterns):
        return None
    return Delimiter([], "|".join(f"(?:{pattern})" for pattern in patterns), "a pattern")


class Delimiter:
    """One of several literal texts, or a pattern."""

    def __init__(self, literals: list[str], pattern: str | None, where: str) -> None:
        self._can_grow = pattern is not None or any(a != b and a.startswith(b) for a in literals for b in literals)
        if pattern is None:
            pattern = "|".join(map(regex.escape, sorted(literals, key=len, reverse=True)))
        self._has_dollar = "$" in regex.sub(r"(?s)\\.|\[.*?\]", "", pattern)  # which matches before a last newline too
        self.pattern = compile_pattern(pattern, where)
        # \G stands for the end of the last delimiter, and not for wherever a chunk happened to end.
        elsewhere = regex.sub(r"(?s)\\.", lambda escape: "(?!)" if escape[0] == r"\G" else escape[0], pattern)
        # A partial search prefers any whole match to an earlier partial one. What always fails finds only the latter.
        self._searches = [
            (compile_pattern(text, where), compile_pattern(f"(?:{text})(?!)", where)) for text in (elsewhere, pattern)
        ]

    def find(self, text: str, start: int, after_delimiter: bool, growing: bool) -> Match:
        whole, unfinished = self._searches[after_delimiter]
        match = whole.search(text, start, partial=growing, timeout=PATTERN_SECONDS)
        if growing and match and not match.partial and match.start() > start:
            earlier = unfinished.search(text, start, partial=True, timeout=PATTERN_SECONDS)
            return earlier if earlier and earlier.start() < match.start() else match
        return match

    def plain_end(self, text: str, start: int) -> int | None:
        """Where a match may begin once more text has come; None if there is a whole one already."""
        match = self._searches[False][0].search(text, start, partial=True, timeout=PATTERN_SECONDS)
        if match is None:
            return len(text)
        return match.start() if match.partial else None

    def is_open_ended(self, match: Match) -> bool:
        """Whether more text could complete, lengthen or undo this match."""
        end = len(match.string) - (self._has_dollar and match.string.endswith("\n"))
        return bool(match.partial or (match.end() >= end and self._can_grow))

    def last_end(self, text: str) -> int | None:
        return max((match.end() for match in self.pattern.finditer(text, timeout=PATTERN_SECONDS)), default=None)
