"""The engine of the plain install: added tokens and normalizers in Python, then a segment encoder."""

import re
from collections.abc import Mapping
from copy import copy
from typing import Any, Self

from autotok.engine.added import TokenFinder
from autotok.engine.normalizers import build_normalizer
from autotok.engine.protocol import Align, AlignedToken, Description, Encoded, Finders
from autotok.engine.rewriting import Normalizer, Origins, follow
from autotok.engine.segments import BatchModel, Segments
from autotok.engine.sentencepiece import SentencePieceSegments
from autotok.engine.unicode import WHITESPACE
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
    def __init__(self, pipeline: Pipeline, batch_model: BatchModel | None = None, earlier: Self | None = None) -> None:
        """Of an `earlier` engine with the same stages, it keeps what is built and what is remembered."""
        self.pipeline = pipeline
        self._earlier_finders: tuple[Mapping[int, AddedToken], TokenFinder | None, TokenFinder | None] = {}, None, None
        model, file = pipeline.model, pipeline.files[0] if pipeline.files else "the pipeline"
        if earlier is not None and self.has_stages_of(earlier):
            self._normalizer: Normalizer = earlier._normalizer
            self._segments: SentencePieceSegments | Segments = earlier._segments
            self._earlier_finders = earlier._earlier_finders
            if "finders" in vars(earlier):
                self._earlier_finders = earlier.pipeline.added_tokens, *earlier.finders
            return
        self._normalizer = build_normalizer(pipeline.normalizers, file)
        self._segments = (
            SentencePieceSegments(pipeline, model, file)
            if isinstance(model, SentencePieceModel)
            else Segments(pipeline, file, batch_model)
        )

    def has_stages_of(self, other: "BuiltinEngine") -> bool:
        """Whether the two differ in their added tokens at most."""
        return self.pipeline._replace(added_tokens={}) == other.pipeline._replace(added_tokens={})

    def is_segment(self, text: str, first: bool) -> bool:
        """Whether `rows` would hand this very text to the model's side, and agree on whether it is the first."""
        if self._segments.needs_first and first != self._keeps_its_start(text):
            return False
        return self._split(text) == ([text], [])

    @property
    def segments(self) -> SentencePieceSegments | Segments:
        """The encoder of the normalized texts between added tokens."""
        return self._segments

    @property
    def runs_on(self) -> str:
        """The library that does the model's work."""
        return self._segments.runs_on

    def without_tables(self) -> Self:
        """Keeps this engine from building the model's large tables, however much text comes."""
        if isinstance(self._segments, Segments):
            self._segments.build_no_tables()
        return self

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
        text = without_surrogates(text)
        raw, normalized = self.finders
        tokens: list[AlignedToken] = []
        word = 0
        for token_id, start, end in _around_tokens(raw, text):
            part = text[start:end]
            moved: Origins = range(end - start)
            inner = [(token_id, 0, end - start)]
            if token_id is None:
                part, moved = self._normalizer.align(part)
                inner = _around_tokens(normalized, part)
            for inner_id, first, last in inner:
                origins = follow(range(start, end), moved[first:last])
                if inner_id is not None:
                    span = self._trimmed(part[first:last], origins[0], origins[-1] + 1)
                    tokens.append(AlignedToken(inner_id, *span, word, None))
                    word += 1
                    continue
                for placed in self._segments.align((part[first:last], origins), start == first == 0):
                    for id_, begin, stop, unknown in placed:
                        if self.pipeline.trim_offsets:
                            begin, stop = self._trimmed(self.pipeline.model.token_of(id_) or "", begin, stop)
                        tokens.append(AlignedToken(id_, begin, stop, word, unknown))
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
        tokens, (known, raw, normalized) = self.pipeline.added_tokens, self._earlier_finders
        ids, values, count = list(tokens), list(tokens.values()), len(known)
        if ids[:count] != list(known) or values[:count] != list(known.values()):
            known, raw, normalized = {}, None, None
        new_raw: dict[str, tuple[int, AddedToken]] = {}
        new_normalized: dict[str, tuple[int, AddedToken]] = {}
        for entry in zip(ids[len(known) :], values[len(known) :], strict=True):
            token = entry[1]
            if not token.normalized:
                new_raw[token.content] = entry
            elif text := self._normalizer.apply(token.content):
                new_normalized.setdefault(text, entry)
        if new_raw:
            raw = TokenFinder(raw.tokens | new_raw if raw else new_raw)
        if new_normalized:
            normalized = TokenFinder(new_normalized | normalized.tokens if normalized else new_normalized)
        return raw, normalized

    def _keeps_its_start(self, text: str) -> bool:
        """tokenizers counts a piece as the first only if it begins at the input's first character."""
        if not self.pipeline.normalizers or isinstance(self._segments, SentencePieceSegments):
            return True
        return 0 in self._normalizer.align(text[: len(text) - len(text.lstrip()) + 16])[1][:1]

    def _trimmed(self, token: str, start: int, end: int) -> tuple[int, int]:
        if not self.pipeline.trim_offsets:
            return start, end
        leading, trailing = len(token) - len(token.lstrip(_SPACES)), len(token) - len(token.rstrip(_SPACES))
        if not (self.pipeline.keep_prefix_offset and start == 0 and leading == 1):
            start = min(start + leading, end)
        return start, max(end - trailing, start) if end >= trailing else end


def _around_tokens(finder: TokenFinder | None, text: str) -> list[tuple[int | None, int, int]]:
    """The added tokens, and with None for an id the stretches between them."""
    parts: list[tuple[int | None, int, int]] = []
    done = 0
    for token_id, start, end in finder.find(text) if finder else ():
        parts += (None, done, start), (token_id, start, end)
        done = end
    return [part for part in (*parts, (None, done, len(text))) if part[1] < part[2]]
