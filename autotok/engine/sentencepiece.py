"""Encodes segments with a SentencePiece file."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

from autotok.engine.models import native
from autotok.engine.segments import Placed
from autotok.engine.stages import splitters
from autotok.engine.stages.rewriting import Origins
from autotok.engine.stages.splitters import Piece
from autotok.memo import look_up
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import MARKER, SentencePieceModel


class SentencePieceSegments:
    """A SentencePiece model, after the family's own pre-tokenizers."""

    runs_on = "sentencepiece"

    def __init__(self, pipeline: Pipeline, model: SentencePieceModel, file: str) -> None:
        self._model, self._scheme = model, pipeline.word_marker
        self._steps = splitters.build_steps(pipeline.pre_tokenizers, file)
        self.needs_first = self._scheme == "first"
        # A model that strips the leading space, and would put a marker there, needs the marker in its place.
        self._marks_spaces: bool = model.facts["collapse"] and (model.facts["prefix"] or self.needs_first)

    def warm_up(self) -> None:
        self._encode_texts(["a", " a", "a"], (0,))  # it loads the model with and without its word marker

    def encode(self, segments: list[str], firsts: Collection[int]) -> list[list[int]]:
        if not self._steps:
            return self._encode_texts(segments, firsts)
        split = [splitters.split(self._steps, text) if text else [] for text in segments]
        words = list(chain.from_iterable(split))
        rows = iter(self._encode_texts(words, range(len(words))))
        return [[token_id for _ in segment for token_id in next(rows)] for segment in split]

    def align(self, piece: Piece, first: bool) -> Iterator[list[Placed]]:
        from sentencepiece.sentencepiece_pb2 import SentencePieceText

        model, table = self._model, self._model.id_table
        for text, origins in splitters.split_aligned(self._steps, piece, first):
            if model.layout.whole and model.layout.whole(text):
                yield [(model.id_or_unknown(text), origins[0], origins[-1] + 1, text)]
                continue
            processor = model.processor(self._is_marked(text, first or bool(self._steps)))
            places = origins  # of each byte
            if not text.isascii():
                places = [at for at, character in zip(origins, text, strict=True) for _ in character.encode()]
            word: list[Placed] = []
            for token in SentencePieceText.FromString(processor.encode(text, out_type="serialized_proto")).pieces:
                if word and model.kind == "Unigram" and token.piece.startswith(MARKER):
                    yield word
                    word = []
                start = places[min(token.begin, len(places) - 1)]
                end = places[token.end - 1] + 1 if token.end > token.begin else start + 1
                surface = token.piece if token.id == processor.unk_id() else None
                token_id = table[token.id] if table else token.id
                if model.layout.vocab:
                    token_id, surface = model.id_or_unknown(token.piece), token.piece
                word.append((token_id, start, end, surface))
            if word:  # spaces that the model drops are no word
                yield word

    def with_spans(self, text: str, origins: Origins, first: bool) -> tuple[list[int], list[tuple[int, int]]]:
        """The ids and places that `align` gives, for a model without pre-tokenizers or a vocabulary file."""
        found = self._model.processor(self._is_marked(text, first)).encode(text, out_type="offset_mapping")
        table, origins = self._model.id_table, [*origins, origins[-1]]
        spans = [(origins[start], origins[end - 1 if end > start else start] + 1) for start, end in found["offsets"]]
        return look_up(table, found["ids"]) if table else found["ids"], spans

    def _is_marked(self, text: str, first: bool) -> bool:
        if self._scheme == "always" or (first and self.needs_first):
            return True
        return self._marks_spaces and (text[:1].isspace() or text[:1] == MARKER)

    def _encode_texts(self, texts: list[str], firsts: Collection[int]) -> list[list[int]]:
        if self.needs_first or (self._scheme == "never" and self._marks_spaces):
            marks = [self._is_marked(text, index in firsts) for index, text in enumerate(texts)]
            groups = [[text for text, mark in zip(texts, marks, strict=True) if mark == kind] for kind in (False, True)]
            encoded = [iter(self._run(group, bool(kind)) if group else ()) for kind, group in enumerate(groups)]
            return [next(encoded[mark]) for mark in marks]
        return self._run(texts, self._scheme == "always")

    def _run(self, texts: list[str], marked: bool) -> list[list[int]]:
        processor, table = self._model.processor(marked), self._model.id_table
        if self._model.layout.vocab:
            return [self._by_name(processor, text) for text in texts]
        encode = processor.encode
        count = native.thread_count(texts)
        rows: list[list[int]] = encode(texts, num_threads=count) if count > 1 else list(map(encode, texts))
        return [look_up(table, row) for row in rows] if table else rows

    def _by_name(self, processor: Any, text: str) -> list[int]:
        """A vocabulary file may list pieces that SentencePiece does not know."""
        whole = self._model.layout.whole
        pieces = [text] if whole and whole(text) else processor.encode(text, out_type=str)
        return list(map(self._model.id_or_unknown, pieces))
