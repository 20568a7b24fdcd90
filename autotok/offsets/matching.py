"""Lays the tokens of a block of texts over its sheet. The aligner takes one where they do not fit."""

from collections.abc import Callable
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from autotok.engine.stages.unicode import is_in
from autotok.memo import lazy, look_up
from autotok.offsets.sheet import ADDED, EDGE, GAP, Array, Sheet, Table, of_characters
from autotok.pipeline.bytes import BYTE_TOKENS
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel

_BYTE_TOKENS = frozenset(BYTE_TOKENS)
_BETWEEN, _LETTER, _ALONE = range(3)


class Tokens:
    """The ids of a block in one array. Those of text `i` start at `bounds[i]`."""

    def __init__(self, rows: list[list[int]]) -> None:
        self.counts = np.fromiter(map(len, rows), np.intp, len(rows))
        self.bounds = sums_before(self.counts)
        self.ids = np.fromiter(chain.from_iterable(rows), np.intp, self.bounds[-1])

    def rows_of(self, tokens: Array) -> set[int]:
        return set((self.bounds.searchsorted(tokens, "right") - 1).tolist()) if len(tokens) else set()

    def rows_with(self, condition: Array) -> set[int]:
        """The texts that have a token for which this is true."""
        return self.rows_of(condition.nonzero()[0])

    def in_step(self, sheet: Sheet, ours: Array, theirs: Array) -> Any:
        """Given two running counts at the start of each text, what brings each token's count to that of the sheet.

        A text over which they grow apart goes to the aligner, and does not disturb those after it.
        """
        lead = theirs - ours
        if not lead.any():
            return 0
        sheet.needs_fallback.update(np.flatnonzero(np.diff(lead)).tolist())
        return np.repeat(lead[:-1], self.counts)


class Fit(NamedTuple):
    first: Array  # each token's first cell
    last: Array  # and its last
    words: Array | None = None  # the number of its word in the whole block, where the fit tells


class ByLength:
    """For BPE and Unigram, whose tokens spell all that the model sees: the running sum of their bytes places them."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._model = model = pipeline.model
        self._byte_level = pipeline.byte_level
        self._is_sentencepiece = isinstance(model, SentencePieceModel)
        options = model.facts if isinstance(model, SentencePieceModel) else model.options
        self._falls_back: bool = options["byte_fallback"]
        self._fuses = model.kind == "Unigram" or options.get("fuse_unk", True)
        self.unknown = unknown_id(pipeline)
        self._lengths = of_tokens(model, self._lengths_of)
        self._unknown_token = None if self.unknown is None else model.token_of(self.unknown)
        self._is_unknown = of_characters(lambda character: character not in self._alphabet)

    @lazy
    def _alphabet(self) -> set[str]:
        return {token for token in self._model.tokens if token and len(token) == 1} - {self._unknown_token}

    def __call__(self, sheet: Sheet, tokens: Tokens, added_ids: Array) -> Fit:
        codes = sheet.codes
        lengths, widths = self._lengths(tokens.ids), _WIDTHS(codes)
        sheet.needs_fallback |= tokens.rows_with(lengths == 0)
        if len(added_ids):
            widths[codes == ADDED] = self._lengths(added_ids)
        unknown_tokens = np.flatnonzero(tokens.ids == self.unknown) if self.unknown is not None else np.arange(0)
        heads = tails = unknown_tokens[:0]
        if len(unknown_tokens) and not (self._byte_level or self._falls_back):
            heads, tails = self._unknown_runs(codes, widths)
        spelled, seen = sums_before(lengths), sums_before(widths)
        shift = tokens.in_step(sheet, spelled[tokens.bounds], seen[sheet.edges()])
        starts, ends = spelled[:-1] + shift, spelled[1:] + shift
        cells = np.append(np.repeat(np.arange(len(codes)), widths), len(codes) - 2)  # of each byte
        first, last = cells.take(starts, mode="clip"), cells.take(ends - 1, mode="clip")
        if len(unknown_tokens):
            at = unknown_tokens[codes[first[unknown_tokens]] != ADDED]
            runs = np.searchsorted(heads, first[at])
            on_a_run = np.append(heads, -1)[runs] == first[at]
            sheet.needs_fallback |= tokens.rows_of(at[~on_a_run])
            last[at[on_a_run]] = tails[runs[on_a_run]]
        if self._is_sentencepiece and self._falls_back:  # it gives a character to its last byte alone
            last -= ends < seen[last + 1]
        return Fit(first, last)

    def _unknown_runs(self, codes: Array, widths: Array) -> tuple[Array, Array]:
        """The first and last cell that each unknown token stands for. Their widths come to that token's length."""
        heads = tails = cells = np.flatnonzero(self._is_unknown(codes))
        if self._fuses:
            heads, tails = cells[np.diff(cells, prepend=-1) > 1], cells[np.diff(cells, append=len(codes)) > 1]
        widths[cells] = 0
        widths[heads] = 1
        return heads, tails

    def _lengths_of(self, tokens: list[str]) -> list[int]:
        """In bytes; 0 for a token whose length says nothing of its place."""
        if suffix := self._model.options.get("end_of_word_suffix"):
            tokens = [token.removesuffix(suffix) for token in tokens]
        spelled: Any = tokens if self._byte_level else map(str.encode, tokens, repeat("utf-8"), repeat("replace"))
        lengths = list(map(len, spelled))
        for index, token in enumerate(tokens):
            if token == self._unknown_token:
                lengths[index] = 1
            elif self._falls_back and "<0x" in token:  # in tokenizer.json's Unigram a byte spans a whole unknown run
                by_character = self._is_sentencepiece or self._model.kind == "BPE"
                lengths[index] = token in _BYTE_TOKENS and by_character and not self._byte_level
        return lengths


class ByWord:
    """For WordPiece after BERT's pre-tokenizer: each token without the prefix starts the next word."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._model = pipeline.model
        self._prefix = self._model.options["continuing_subword_prefix"]
        self._lengths = of_tokens(self._model, self._lengths_of)

    def __call__(self, sheet: Sheet, tokens: Tokens, added_ids: Array) -> Fit:
        kinds = _KINDS(sheet.codes)
        letters, in_words = kinds == _LETTER, kinds != _BETWEEN
        apart = ~(letters[:-1] & letters[1:])
        heads, tails = np.flatnonzero(in_words[1:] & apart) + 1, np.flatnonzero(in_words[:-1] & apart)
        lengths = self._lengths(tokens.ids)
        starts_a_word, spelled = lengths > 0, sums_before(np.abs(lengths))
        started = sums_before(starts_a_word)
        words = started[1:] - 1 + tokens.in_step(sheet, started[tokens.bounds], np.searchsorted(heads, sheet.edges()))
        before_the_word = np.maximum.accumulate(spelled[:-1] * starts_a_word)
        first = np.append(heads, 0).take(words, mode="clip") + spelled[:-1] - before_the_word
        # The last token of a word reaches to its end, which also places an unknown one.
        last = np.append(tails, 0).take(words, mode="clip")
        np.copyto(last[:-1], first[1:] - 1, where=~starts_a_word[1:])
        limit = len(kinds) - 2
        return Fit(np.minimum(first, limit), np.minimum(last, limit), words)

    def _lengths_of(self, tokens: list[str]) -> list[int]:
        """In characters, and negative for a token that continues a word."""
        prefix = self._prefix
        return [len(prefix) - len(t) if t.startswith(prefix) and t != prefix else len(t) for t in tokens]


def of_tokens(model: Model, compute: Callable[[list[str]], list[int]]) -> Table:
    """A table of a property of tokens, by id. An id that the model lacks counts as a token of one letter."""

    def by_id(ids: list[int]) -> list[int]:
        beyond = ids[-1] == model.end  # they ascend
        tokens = look_up(model.tokens, ids[:-1] if beyond else ids) + [None] * beyond
        return compute([token or "a" for token in tokens])

    return Table(by_id, model.end + 1)


def unknown_id(pipeline: Pipeline) -> int | None:
    model = pipeline.model
    if isinstance(model, SentencePieceModel):
        return model.id_or_unknown(model.unknown)
    name = model.options.get("unk_token")
    hint = next((id_ for id_, token in pipeline.added_tokens.items() if token.content == name), None)
    return model.options.get("unk_id") if name is None else model.id_of(name, hint)


def sums_before(values: Array) -> Array:
    """The n + 1 running sums, from 0."""
    sums = np.zeros(len(values) + 1, np.intp)
    values.cumsum(out=sums[1:])
    return sums


def _kind_in_words(code: int) -> int:
    if code in (EDGE, GAP):
        return _BETWEEN
    return _ALONE if code == ADDED or is_in("punctuation", chr(code)) else _LETTER


_KINDS = Table(lambda codes: map(_kind_in_words, codes))
_WIDTHS = of_characters(lambda character: len(character.encode()))
