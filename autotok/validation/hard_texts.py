"""Texts on which tokenizers that differ tend to show it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from autotok.engine.builtin import BuiltinEngine
from autotok.pipeline.pipeline import Pipeline
from autotok.validation.findings import shown

PROSE = "The quick brown fox jumps over the lazy dog, and tokenization is uncharacteristically hard."
PROBES = (
    "Hello world",
    PROSE,
    "In 2024 they paid 1234567 dollars, or 3.14159 each.",
    "I'm sure they'll say it's THEIR'S, don't you?",
    "first line\nsecond line\n\nthird line",
    "def f(x):\n    return x  # two spaces\n\ty = [\n        1,\n    ]",
    "Total:  42 items",
    "x =    1",
    "Café naïve Ångström, cafe\u0301",
    "今天天气很好，東京タワー",
    "Привет, мир! 안녕하세요 नमस्ते مرحبا",
    "ok 😀 ☃ ﬁ ①",
    "snake_case camelCase https://example.com/a?b=c&d=e",
)
# SentencePiece and its conversions disagree on these as a rule, so they only serve to compare two tokenizers.
EDGES = ("", " ", " leading", "trailing ", "  two  spaces  ", "line\r\n", "a\u00a0b\u200bc\x00d", "a" * 120)


def first_difference(one: Pipeline, other: Pipeline, texts: Sequence[str] = PROBES) -> str | None:
    """The shortest text on which two pipelines give other ids, and the place where they part."""
    texts = sorted(texts, key=len)
    rows = (BuiltinEngine(pipeline).rows(texts) for pipeline in (one, other))
    for text, left, right in zip(texts, *rows, strict=True):
        if left != right:
            at = common_prefix_length(left, right)
            return f"{shown(text)} gives {left[at : at + 3]} against {right[at : at + 3]} from token {at + 1} on"
    return None


def text_around(data: bytes) -> str:
    """A text that holds a token's bytes, which may begin or end inside a character."""
    for before in (b"", b"\xd0", b"\xe4", b"\xe4\xb8", b"\xf0"):
        for after in (b"", b"\xa0", b"\x80\x80", b"\xa0\x80", b"\x9f\x98\x80"):
            with suppress(UnicodeDecodeError):
                return (before + data + after).decode()
    return data.decode(errors="ignore")


def common_prefix_length(one: Any, other: Any) -> int:
    """Of two strings or lists. It is the first index at which they differ."""
    return len(os.path.commonprefix([one, other]))
