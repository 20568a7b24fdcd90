"""Finds added tokens in text, leftmost and then longest."""

import hashlib
import os
import re
from collections.abc import Mapping
from itertools import groupby

from autotok import cache
from autotok.engine.stages.unicode import WHITESPACE
from autotok.tokens import AddedToken

_CACHED_FROM = 1000  # tokens
_MAX_NESTING = 40  # the regex compiler recurses
_MAX_BRANCHES = 16  # it tries alternatives one by one


class TokenFinder:
    def __init__(self, tokens: Mapping[str, tuple[int, AddedToken]]) -> None:
        """`tokens` is keyed by the text to look for."""
        self.tokens = dict(tokens)
        self._ids = {text: token_id for text, (token_id, _) in tokens.items()}
        self._ruled = {text: t for text, (_, t) in tokens.items() if t.lstrip or t.rstrip or t.single_word}
        names = sorted(tokens)
        key = hashlib.sha256(ascii(names).encode()).hexdigest()[:32] if len(names) >= _CACHED_FROM else None
        self._pattern = re.compile(cache.remember_json("added", key, lambda: f"({_trie_pattern(names, 0)})"))
        self.search = self._pattern.search

    def openers(self) -> re.Pattern[str] | None:
        """A pattern for the special tokens at which a find always starts, and which leave the text before alone."""
        if any(token.single_word for token in self._ruled.values()):
            return None
        inner = set(WHITESPACE).union("".join(text[1:] for text in self.tokens))
        stripping = [text for text, token in self._ruled.items() if token.lstrip]
        names = [
            text
            for text, (_, token) in self.tokens.items()
            if token.special and text[0] not in inner and not any(longer.startswith(text) for longer in stripping)
        ]
        return re.compile(_trie_pattern(sorted(names), 0)) if names else None

    def split(self, text: str) -> tuple[list[str], list[int]]:
        """The tokens' ids, and the texts before, between and after them."""
        parts = self._pattern.split(text)
        names = parts[1::2]
        if not self._ruled or self._ruled.keys().isdisjoint(names):
            return parts[::2], list(map(self._ids.__getitem__, names))
        found = self.find(text)
        starts, ends = [0] + [end for _, _, end in found], [start for _, start, _ in found] + [len(text)]
        return [text[start:end] for start, end in zip(starts, ends, strict=True)], [id_ for id_, _, _ in found]

    def find(self, text: str) -> list[tuple[int, int, int]]:
        """The id, start and end of each token, with the white space that it swallows."""
        found, done = [], 0
        for match in self._pattern.finditer(text):
            start, end = match.span()
            if token := self._ruled.get(match[0]):
                if token.single_word and _has_word_character(text[start - 1 : start] + text[end : end + 1]):
                    continue
                if token.lstrip:
                    start = done + len(text[done:start].rstrip(WHITESPACE))
                if token.rstrip:
                    end = max(end, done)
                    while end < len(text) and text[end] in WHITESPACE:
                        end += 1
            if start < end:
                found.append((self._ids[match[0]], start, end))
            done = end
        return found


def _has_word_character(text: str) -> bool:
    import regex  # unlike `re`, it counts combining marks

    return regex.search(r"\w", text) is not None


def _trie_pattern(tails: list[str], depth: int) -> str:
    """A pattern for the longest of these sorted strings that reads each character once."""
    if len(tails) == 1:
        return re.escape(tails[0])
    if depth > _MAX_NESTING:
        return f"(?:{'|'.join(map(re.escape, sorted(tails, key=len, reverse=True)))})"
    if shared := os.path.commonprefix([tails[0], tails[-1]]):
        return re.escape(shared) + _trie_pattern([tail[len(shared) :] for tail in tails], depth)
    heads_by_rest: dict[str, str] = {}  # numbered tokens share what follows, which keeps the pattern small
    for head, group in groupby(filter(None, tails), lambda tail: tail[0]):
        rest = _trie_pattern([tail[1:] for tail in group], depth + 1)
        heads_by_rest[rest] = heads_by_rest.get(rest, "") + head
    return f"(?:{_alternatives([(heads, rest) for rest, heads in heads_by_rest.items()])}){'' if tails[0] else '?'}"


def _alternatives(branches: list[tuple[str, str]]) -> str:
    if len(branches) <= _MAX_BRANCHES:
        return "|".join(f"[{re.escape(heads)}]{rest}" for heads, rest in branches)
    size = -(-len(branches) // 4)
    groups = [branches[start : start + size] for start in range(0, len(branches), size)]
    return "|".join(f"(?=[{re.escape(''.join(h for h, _ in group))}])(?:{_alternatives(group)})" for group in groups)
