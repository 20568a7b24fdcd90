"""The engine of the plain install: added tokens and normalizers in Python, then a segment encoder."""

import re
from copy import copy
from typing import Any, Self

from autotok.engine.protocol import Align, AlignedToken, Description, Encoded, Finders
from autotok.engine.segments import BatchModel, Segments
from autotok.engine.sentencepiece import SentencePieceSegments
from autotok.engine.stages.added import TokenFinder
from autotok.engine.stages.normalizers import build_normalizer
from autotok.engine.stages.rewriting import Normalizer, Origins, follow
from autotok.engine.stages.unicode import WHITESPACE
from autotok.memo import lazy
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel
from autotok.tokens import AddedToken

_SPACES = WHITESPACE + "Ġ"


def without_surrogates(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return re.sub("[\ud800-\udfff]", "\ufffd", text)
    return text


def open_engine(description: Description) -> "BuiltinEngine":
    """The built-in engine for a description. Another engine can hand it the texts that it is not sure of."""
    return BuiltinEngine(description.pipeline)


class BuiltinEngine:
    def __init__(self, pipeline: Pipeline, batch_model: BatchModel | None = None) -> None:
        self.pipeline = pipeline
        model, file = pipeline.model, pipeline.files[0] if pipeline.files else "the pipeline"
        self._normalizer = build_normalizer(pipeline.normalizers, file)
        self._segments = (
            SentencePieceSegments(pipeline, model, file)
            if isinstance(model, SentencePieceModel)
            else Segments(pipeline, file, batch_model)
        )

    @property
    def runs_on(self) -> str:
        """The library that does the model's work."""
        return self._segments.runs_on

    def warm_up(self) -> None:
        _ = self.finders
        self._segments.warm_up()

    def with_segments(self, segments: Any) -> Self:
        """The same added tokens and normalizers before another encoder of segments."""
        _ = self.finders
        twin = copy(self)
        twin._segments = segments
        return twin

    def encode(self, texts: list[str], offsets: bool = False) -> Encoded:
        if not offsets:
            return Encoded.from_rows(self.rows(texts), self.aligner(texts))
        aligned = list(map(self.align, texts))
        return Encoded.from_rows([[token.id for token in tokens] for tokens in aligned], aligned.__getitem__)

    def aligner(self, texts: list[str]) -> Align:
        return lambda row: self.align(texts[row])

    def tokens(self, segment: str, first: bool) -> list[str]:
        """The tokens of a text in which no added token is looked for."""
        normalized = self._normalizer.apply(without_surrogates(segment))
        ids = self._segments.encode([normalized], (0,) if first else ())[0]
        return [self.pipeline.model.token_of(token_id) or "" for token_id in ids]

    def rows(self, texts: list[str]) -> list[list[int]]:
        """A new list of ids for each text."""
        segments: list[str] = []
        between: list[list[int]] = []  # for each text, the added tokens between its segments
        firsts = set()
        for text in map(without_surrogates, texts):
            parts, ids = self._split(text)
            if self._segments.needs_first and self._keeps_its_start(text):
                firsts.add(len(segments))
            segments += parts
            between.append(ids)
        encoded = self._segments.encode(segments, firsts)
        if len(encoded) == len(texts):
            return encoded
        rows, following = [], iter(encoded)
        for ids in between:
            row = next(following)
            for token_id, segment in zip(ids, following, strict=False):
                row.append(token_id)
                row += segment
            rows.append(row)
        return rows

    def align(self, text: str) -> list[AlignedToken]:
        """The tokens of `rows`, each with its place in the text and the number of its word."""
        tokens: list[AlignedToken] = []
        word = 0
        for added_id, part, origins, first in pieces(without_surrogates(text), self._normalizer, self.finders):
            if added_id is not None:
                start, end = self._trimmed(part, origins[0], origins[-1] + 1, not tokens)
                tokens.append(AlignedToken(added_id, start, end, word, None))
                word += 1
                continue
            for placed in self._segments.align((part, origins), first):
                for id_, start, end, unknown in placed:
                    if self.pipeline.trim_offsets:
                        start, end = self._trimmed(self.pipeline.model.token_of(id_) or "", start, end, not tokens)
                    tokens.append(AlignedToken(id_, start, end, word, unknown))
                word += 1
        return tokens

    def _split(self, text: str) -> tuple[list[str], list[int]]:
        """The normalized segments, and the added tokens between them."""
        raw, normalized = self.finders
        segments, ids = raw.split(text) if raw and raw.search(text) else ([text], [])
        if self.pipeline.normalizers:
            segments = self._normalizer.apply_each(segments)
        if not normalized or not any(map(normalized.search, segments)):
            return segments, ids
        finer, all_ids = [], []
        for index, segment in enumerate(segments):
            parts, found = normalized.split(segment)
            finer += parts
            all_ids += found + ids[index : index + 1]
        return finer, all_ids

    @lazy
    def finders(self) -> Finders:
        """One for the tokens that are looked for in the raw text, and one for those in the normalized text."""
        raw: dict[str, tuple[int, AddedToken]] = {}
        normalized: dict[str, tuple[int, AddedToken]] = {}
        for token_id, token in self.pipeline.added_tokens.items():
            if not token.normalized:
                raw[token.content] = token_id, token
            elif text := self._normalizer.apply(token.content):
                normalized.setdefault(text, (token_id, token))
        return TokenFinder(raw) if raw else None, TokenFinder(normalized) if normalized else None

    def _keeps_its_start(self, text: str) -> bool:
        """tokenizers counts a piece as the first only if it begins at the input's first character."""
        if not self.pipeline.normalizers or isinstance(self._segments, SentencePieceSegments):
            return True
        return 0 in self._normalizer.align(text[: len(text) - len(text.lstrip()) + 16])[1][:1]

    def _trimmed(self, token: str, start: int, end: int, is_first: bool) -> tuple[int, int]:
        if not self.pipeline.trim_offsets:
            return start, end
        return trimmed(outer_spaces(token), start, end, self.pipeline.keep_prefix_offset, is_first)


def outer_spaces(token: str) -> tuple[int, int]:
    """How many spaces start the token, and how many end it."""
    return len(token) - len(token.lstrip(_SPACES)), len(token) - len(token.rstrip(_SPACES))


def trimmed(spaces: tuple[int, int], start: int, end: int, keep_prefix: bool, is_first: bool) -> tuple[int, int]:
    """A token's span without its `outer_spaces`. `is_first` says that no token of the text comes before it."""
    leading, trailing = spaces
    if not (keep_prefix and (is_first or start == 0) and leading == 1):
        start = min(start + leading, end)
    return start, max(end - trailing, start) if end >= trailing else end


def pieces(text: str, normalizer: Normalizer, finders: Finders) -> list[tuple[int | None, str, Origins, bool]]:
    """The added tokens and the normalized segments: the id or None, the text, its origins, and whether it is first."""
    raw, normalized = finders
    if not (raw and raw.search(text)):
        part, origins = normalizer.align(text)
        if not (normalized and normalized.search(part)):
            return [(None, part, origins, True)] if part else []
    found: list[tuple[int | None, str, Origins, bool]] = []
    for token_id, start, end in _around_tokens(raw, text):
        if token_id is not None:
            found.append((token_id, text[start:end], range(start, end), False))
            continue
        part, moved = normalizer.align(text[start:end])
        origins = follow(range(start, end), moved) if start else moved
        for inner_id, first, last in _around_tokens(normalized, part):
            found.append((inner_id, part[first:last], origins[first:last], start == first == 0))
    return found


def _around_tokens(finder: TokenFinder | None, text: str) -> list[tuple[int | None, int, int]]:
    """The added tokens, and with None for an id the stretches between them."""
    if not (finder and finder.search(text)):
        return [(None, 0, len(text))] if text else []
    parts: list[tuple[int | None, int, int]] = []
    done = 0
    for token_id, start, end in finder.find(text):
        parts += (None, done, start), (token_id, start, end)
        done = end
    return [part for part in (*parts, (None, done, len(text))) if part[1] < part[2]]
