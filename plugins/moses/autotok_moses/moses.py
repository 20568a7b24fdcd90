"""The one adapter to sacremoses, which is slow to import and so waits for the first text."""

import os
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

from autotok.plugin import Stage, decoder, require

_LOOKAHEAD = 2  # words that can change how the text before them is joined


@cache
def _tool(name: str, language: str) -> Any:
    return getattr(require("sacremoses", "A Moses tokenizer"), f"Moses{name}")(language)


def plain_punctuation(text: str, language: str) -> str:
    return str(_tool("PunctNormalizer", language).normalize(text))


def cleaned(text: str, language: str) -> str:
    """Plain punctuation, also for the East Asian forms, and no control characters: a line break joins its words."""
    text = plain_punctuation(_tool("PunctNormalizer", language).replace_unicode_punct(text), language)
    return text if text.isprintable() else "".join(c for c in text if unicodedata.category(c)[0] != "C")


def words(text: str, language: str, *, escape: bool = False, **options: Any) -> list[str]:
    return list(_tool("Tokenizer", language).tokenize(text, escape=escape, **options))


def joined(parts: list[str], language: str) -> str:
    return str(_tool("Detokenizer", language).detokenize(parts))


def word_decoder(spell: Callable[[str], str], join: Callable[[list[str]], str]) -> Stage:
    """`spell` gives a token's text, with a space if it ends a word. `join` sees all words, as it pairs quotes."""

    def new_step() -> Callable[[list[str], bool], list[str]]:
        spaced, sent, earlier = "", 0, [""] * _LOOKAHEAD

        def step(tokens: list[str], last: bool) -> list[str]:
            nonlocal spaced, sent, earlier
            more = "".join(map(spell, tokens))
            spaced += more
            if last:
                return [join(spaced.split())[sent:]]
            if " " not in more:
                return []
            texts = [*earlier, join(spaced.rpartition(" ")[0].split())]
            fresh, earlier = os.path.commonprefix(texts)[sent:], texts[1:]
            sent += len(fresh)
            return [fresh]

        return step

    return decoder("Custom", new_step=new_step)
