"""The texts that a library is not trusted with. The built-in engine encodes those."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from autotok.plugin import EngineDeclinedError, Pipeline

# For each library and kind of model, the code points at which "is handled otherwise" flips. admission.py writes it.
CHARACTERS = Path(__file__).with_name("doubted.json")
CODE_POINTS = 0x110000


class Doubts:
    def __init__(self, tokens: list[str], characters: Any) -> None:
        """A text is in doubt if it holds one of the `tokens`, or a character that the mask `characters` marks."""
        self._starts = {token[0] for token in tokens}
        self._tokens = re.compile("|".join(map(re.escape, tokens))) if tokens else None
        self._characters = characters
        self._ascii = [] if characters is None else list(map(chr, np.flatnonzero(characters[:128]).tolist()))

    def among(self, texts: list[str]) -> set[int]:
        """Their indexes."""
        found: set[int] = set()
        if (tokens := self._tokens) is not None:
            for start in self._starts:  # `in` is many times faster than a pattern
                found.update(at for at, text in enumerate(texts) if start in text and tokens.search(text))
        for character in self._ascii:
            found.update(at for at, text in enumerate(texts) if character in text)
        if self._characters is not None:
            marked = self._characters.take
            for at, text in enumerate(texts):
                if not text.isascii() and 1 in marked(np.frombuffer(text.encode("utf-32-le"), np.uint32)).tobytes():
                    found.add(at)
        return found


@cache
def doubted_characters(library: str, model: str) -> Any:
    """A mask over all code points, or None where the library is right on all."""
    if not (bounds := json.loads(CHARACTERS.read_bytes()).get(library, {}).get(model)):
        return None
    mask = np.zeros(CODE_POINTS, bool)
    for start, stop in zip(bounds[::2], bounds[1::2], strict=True):
        mask[start:stop] = True
    return mask


def ruled_tokens(pipeline: Pipeline) -> list[str]:
    """The added tokens that take more than finding the leftmost and longest one in the text as it is."""
    tokens = list(pipeline.added_tokens.values())
    later = [token.content for token in tokens if token.normalized]
    if later and pipeline.normalizers:
        raise EngineDeclinedError(f"the added token {later[0]!r} is looked for in the normalized text")
    ruled = [token.content for token in tokens if token.lstrip or token.rstrip or token.single_word]
    # Normalized tokens are looked for between the others, which matters only where two can overlap.
    raw = tuple(token.content for token in tokens if not token.normalized)
    starts, inner = {text[0] for text in raw}, {character for text in raw for character in text[1:]}
    ruled += [text for text in later if text[0] in inner or not starts.isdisjoint(text[1:]) or text.startswith(raw)]
    return ruled
