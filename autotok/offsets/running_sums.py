"""The offsets of one text from its ids, in plain Python: the running sum of the tokens' lengths places them."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, compress, pairwise
from operator import sub
from typing import Any

from autotok.engine.builtin import outer_spaces, pieces, trimmed, without_surrogates
from autotok.engine.protocol import Finders
from autotok.engine.sentencepiece import SentencePieceSegments
from autotok.engine.stages import splitters
from autotok.engine.stages.normalizers import build_normalizer
from autotok.engine.stages.regexes import Span
from autotok.engine.stages.rewriting import Origins
from autotok.engine.stages.unicode import WHITESPACE
from autotok.memo import look_up
from autotok.pipeline.bytes import BYTE_TOKENS, unspell
from autotok.pipeline.patterns import drops_spaces
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel
from autotok.pipeline.stages import Stage

_WORDS = re.compile(f"[^{WHITESPACE}]+")
_WIDE_SPACE = re.compile(f"[{''.join(space for space in WHITESPACE if not space.isascii())}]")
_IS_SEEN = bytes(chr(byte) not in WHITESPACE for byte in range(256))
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_BYTES = {token: bytes([byte]) for byte, token in enumerate(BYTE_TOKENS)}
_NOT_MEASURED = -1
_UNKNOWN_LENGTH = 2**29  # no sum with this fits a text


class NoShortcutError(Exception):
    """Only the aligner can follow this pipeline."""


class RunningSums:
    """Raises `NoShortcutError` for a pipeline that it cannot follow.

    No token counts for more characters than it stands for. So where the lengths add up to the text's, all are right.
    """

    def __init__(self, pipeline: Pipeline, finders: Finders) -> None:
        self._pipeline, self._finders, self._model = pipeline, finders, pipeline.model
        model, stages = pipeline.model, pipeline.pre_tokenizers
        if pipeline.encodes_in_python or model.size > model.end:
            raise NoShortcutError
        self._normalizer = build_normalizer(pipeline.normalizers, "the pipeline")
        self._steps = splitters.build_steps(stages, "the pipeline")
        self._drops_spaces, self._marking = any(map(drops_spaces, stages)), _marking(stages)
        self._spells_bytes = bool(stages) and stages[-1]["type"] == "ByteLevel"
        unknown = model.options.get("unk_id")
        self._unknown_token = model.options.get("unk_token") if unknown is None else model.token_of(unknown)
        size = max(model.end, max(pipeline.added_tokens, default=0) + 1)
        self._lengths = array("i", [_NOT_MEASURED]) * size  # by id: how many characters start within the token
        self._spaces: list[Any] = [None] * size if pipeline.trim_offsets else []  # and its outer spaces, if any
        self._start_inside: set[int] = set()  # the tokens that start within a character

    def warm_up(self) -> None:
        self._measure(range(len(self._lengths)))

    def spans(self, text: str, ids: list[int]) -> list[Span] | None:
        """The start and end of each token, or None where the ids do not spell the text."""
        if _NOT_MEASURED in (lengths := look_up(self._lengths, ids)):
            self._measure(ids)
            lengths = look_up(self._lengths, ids)
        sums = [0, *accumulate(lengths)]
        spans: list[Span] = []
        for added_id, part, origins, first in pieces(without_surrogates(text), self._normalizer, self._finders):
            done = len(spans)
            if added_id is not None:
                if ids[done : done + 1] != [added_id] or not lengths[done]:
                    return None
                spans.append(self._of_added(part, origins[0], origins[-1] + 1, not done))
            else:
                origins = self._seen(part, origins, first)
                end = bisect_right(sums, sums[done] + len(origins), done)
                if sums[end - 1] - sums[done] == len(origins):
                    own = [total - sums[done] for total in sums[done:end]] if done else sums[:end]
                    spans += self._placed(ids[done : end - 1], own, origins, not done)
                elif found := self._with_unknown_words(part, first, ids, done, origins):
                    spans += found
                else:
                    return None
        return spans if len(spans) == len(ids) else None

    def _seen(self, text: str, origins: Origins, first: bool) -> Origins:
        """The origins of the characters that reach the model."""
        marking = self._marking
        marker = marking.get("replacement", " ") if marking else ""
        if not self._drops_spaces:
            if not marking or text[0] in (" ", marker):
                return origins
            if marking.get("prepend_scheme") == "first" and not (first and origins[0] == 0):
                return origins
            return [origins[0], *origins]
        if not marker:
            narrow = text if text.isascii() else _WIDE_SPACE.sub(" ", text)
            return list(compress(origins, narrow.encode("ascii", "replace").translate(_IS_SEEN)))
        seen: list[int] = []
        for word in _WORDS.finditer(text):
            start, end = word.span()
            if text[start] != marker:
                seen.append(origins[start])
            seen += origins[start:end]
        return seen

    def _placed(self, ids: list[int], sums: list[int], origins: Origins, starts_text: bool) -> list[Span]:
        """`sums` run from the first of `origins`."""
        bounds: Iterable[Span] = pairwise(sums)
        if self._start_inside and not self._start_inside.isdisjoint(ids):
            starts = map(sub, sums, map(self._start_inside.__contains__, ids))
            bounds = zip(starts, sums[1:], strict=True)
        if origins == range(len(origins)):
            spans = list(bounds)
        else:
            spans = [(origins[start], origins[end - 1] + 1) for start, end in bounds]
        if self._pipeline.trim_offsets:
            found = look_up(self._spaces, ids)
            for at, spaces in compress(enumerate(found), found):
                start, end = spans[at]
                if spaces == (1, 0) and at and 0 < start < end:  # as before most words
                    spans[at] = start + 1, end
                else:
                    spans[at] = trimmed(spaces, start, end, self._pipeline.keep_prefix_offset, starts_text and not at)
        return spans

    def _with_unknown_words(self, text: str, first: bool, ids: list[int], at: int, origins: Origins) -> list[Span]:
        """WordPiece's unknown token stands for a whole word of the pre-tokenizers. Empty if that does not fit."""
        if self._model.kind != "WordPiece" or self._spells_bytes or self._marking:
            return []
        sizes = list(map(len, splitters.split(self._steps, text, first)))
        size_at, sums, end = dict(zip(accumulate(sizes, initial=0), sizes, strict=False)), [0], at
        while sums[-1] < len(origins) and end < len(ids):
            length = self._lengths[ids[end]]
            if length == _UNKNOWN_LENGTH and self._model.token_of(ids[end]) == self._unknown_token:
                length = size_at.get(sums[-1], length)
            sums.append(sums[-1] + length)
            end += 1
        return self._placed(ids[at:end], sums, origins, not at) if sums[-1] == sum(sizes) == len(origins) else []

    def _of_added(self, token: str, start: int, end: int, is_first: bool) -> Span:
        if not self._pipeline.trim_offsets:
            return start, end
        return trimmed(outer_spaces(token), start, end, self._pipeline.keep_prefix_offset, is_first)

    def _measure(self, ids: Iterable[int]) -> None:
        for token_id in ids:
            if self._lengths[token_id] == _NOT_MEASURED:
                data = self._spelled(token := self._model.token_of(token_id) or "")
                if self._spaces and any(spaces := outer_spaces(token)):
                    self._spaces[token_id] = spaces
                if data and data[0] in _CONTINUATION_BYTES:
                    self._start_inside.add(token_id)
                self._lengths[token_id] = len(data.translate(None, _CONTINUATION_BYTES)) if data else _UNKNOWN_LENGTH

    def _spelled(self, token: str) -> bytes | None:
        options = self._model.options
        prefix, suffix = options.get("continuing_subword_prefix") or "", options.get("end_of_word_suffix") or ""
        if self._unknown_token and self._unknown_token in token:
            return None
        if options.get("byte_fallback") and "<0x" in token:  # in Unigram, each byte spans a whole unknown run
            is_plain = self._model.kind == "BPE" and not (prefix or suffix or self._spells_bytes)
            return _BYTES.get(token) if is_plain else None
        token = token.removeprefix(prefix).removesuffix(suffix)
        return unspell(token) if self._spells_bytes else token.encode()


class SentencePieceSpans:
    """sentencepiece gives the places with the ids, in one run."""

    def __init__(self, pipeline: Pipeline, finders: Finders) -> None:
        model = pipeline.model
        assert isinstance(model, SentencePieceModel)
        if pipeline.pre_tokenizers or model.layout.vocab is not None or pipeline.trim_offsets:
            raise NoShortcutError
        self._segments, self._finders = SentencePieceSegments(pipeline, model, "the pipeline"), finders
        self._normalizer = build_normalizer(pipeline.normalizers, "the pipeline")

    def encode(self, text: str) -> tuple[list[int], list[Span]]:
        ids: list[int] = []
        spans: list[Span] = []
        for added_id, part, origins, first in pieces(without_surrogates(text), self._normalizer, self._finders):
            if added_id is None:
                more_ids, more_spans = self._segments.with_spans(part, origins, first)
            else:
                more_ids, more_spans = [added_id], [(origins[0], origins[-1] + 1)]
            ids += more_ids
            spans += more_spans
        return ids, spans


def _marking(stages: tuple[Stage, ...]) -> Stage | None:
    """The pre-tokenizer that puts a marker or a space before the text, or before each word."""
    marking = None
    for index, stage in enumerate(stages):
        before = [earlier["type"] for earlier in stages[:index]]
        if "ByteLevel" in before or (drops_spaces(stage) and "Metaspace" in before):
            raise NoShortcutError
        if stage.get("add_prefix_space") or stage.get("prepend_scheme", "never") != "never":
            if before and (before != ["WhitespaceSplit"] or stage.get("prepend_scheme") == "first"):
                raise NoShortcutError
            marking = stage
    return marking
