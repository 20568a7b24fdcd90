"""One encoded row, with each token's place in the input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autotok.batch.truncation import Window
from autotok.engine.protocol import Align, AlignedToken
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.template import Layout

Text = str | Sequence[str]  # a text, or its words


class CharSpan(NamedTuple):
    """A stretch of a text, as in `text[start:end]`."""

    start: int
    end: int


class TokenSpan(NamedTuple):
    """A stretch of a row, as in `ids[start:end]`."""

    start: int
    end: int


@dataclass
class Encoding:
    """The columns of one row. Special tokens and padding have no word and no sequence, and the offsets (0, 0)."""

    ids: list[int]
    tokens: list[str]
    offsets: list[tuple[int, int]]
    word_ids: list[int | None]
    sequence_ids: list[int | None]
    type_ids: list[int]
    attention_mask: list[int]
    n_sequences: int

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def special_tokens_mask(self) -> list[int]:
        """1 for each token of the template or the padding."""
        return [int(sequence is None) for sequence in self.sequence_ids]

    def token_to_sequence(self, token_index: int) -> int | None:
        """0 for a token of the first text, 1 for the second, and None for the template and padding."""
        return self.sequence_ids[token_index] if -len(self) <= token_index < len(self) else None

    def token_to_word(self, token_index: int) -> int | None:
        """The number of the word that a token belongs to, or None for the template and padding."""
        return None if self.token_to_sequence(token_index) is None else self.word_ids[token_index]

    def token_to_chars(self, token_index: int) -> CharSpan | None:
        """A token's start and end in its text, or None for the template and padding."""
        return None if self.token_to_sequence(token_index) is None else CharSpan(*self.offsets[token_index])

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> TokenSpan | None:
        """The start and end of a word's tokens, or None if it has none."""
        found = [at for at in self._tokens_of(sequence_index) if self.word_ids[at] == word_index]
        return TokenSpan(found[0], found[-1] + 1) if found else None

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> CharSpan | None:
        """A word's start and end in its text, or None if it has no tokens."""
        span = self.word_to_tokens(word_index, sequence_index)
        return CharSpan(self.offsets[span.start][0], self.offsets[span.end - 1][1]) if span else None

    def char_to_token(self, char_index: int, sequence_index: int = 0) -> int | None:
        """The index of the token that holds a character, or None."""
        found = (
            at for at in self._tokens_of(sequence_index) if self.offsets[at][0] <= char_index < self.offsets[at][1]
        )
        return next(found, None)

    def char_to_word(self, char_index: int, sequence_index: int = 0) -> int | None:
        """The number of the word that holds a character, or None."""
        token_index = self.char_to_token(char_index, sequence_index)
        return None if token_index is None else self.word_ids[token_index]

    def _tokens_of(self, sequence_index: int) -> list[int]:
        return [at for at, sequence in enumerate(self.sequence_ids) if sequence == sequence_index]


class Aligner:
    """Remembers how a batch was made, and works out a row's `Encoding` when it is first asked for."""

    def __init__(self, pipeline: Pipeline, layout: Layout, sides: list[Align], samples: int) -> None:
        """`sides` aligns the first texts, and for pairs the second texts."""
        self._pipeline, self._layout, self._sides, self._samples = pipeline, layout, sides, samples
        self.n_sequences = len(sides)
        self.windows: list[tuple[int, Window]] | None = None  # each row's sample and window, after truncation
        self.padding: tuple[list[int], bool, int, int] | None = None  # amounts, on the left, id, type id
        self._rows: dict[int, Encoding] = {}
        self._latest: tuple[int, list[list[AlignedToken]]] = (-1, [])  # the windows of a sample come together

    def __len__(self) -> int:
        return self._samples if self.windows is None else len(self.windows)

    def __getitem__(self, row: int) -> Encoding:
        row = range(len(self))[row]
        if row not in self._rows:
            self._rows[row] = self._build(row)
        return self._rows[row]

    def _build(self, row: int) -> Encoding:
        sample, window = self.windows[row] if self.windows else (row, None)
        latest = self._latest
        if latest[0] != sample:
            latest = self._latest = sample, [align(sample) for align in self._sides]
        parts = latest[1] if window is None else [part[cut] for part, cut in zip(latest[1], window, strict=True)]
        tagged = [[(token, sequence) for token in part] for sequence, part in enumerate(parts)]
        cells: list[tuple[AlignedToken, int | None]] = self._layout.arrange(tagged, lambda s: _filler(s.token_id))
        type_ids, mask = self._layout.type_ids(parts), [1] * len(cells)
        if self.padding:
            amounts, left, pad_id, pad_type_id = self.padding
            at, amount = slice(0, 0) if left else slice(len(cells), None), amounts[row]
            cells[at], type_ids[at], mask[at] = [_filler(pad_id)] * amount, [pad_type_id] * amount, [0] * amount
        added, token_of = self._pipeline.added_tokens, self._pipeline.model.token_of
        return Encoding(
            ids=[token.id for token, _ in cells],
            tokens=[token.unknown or str(added.get(token.id) or token_of(token.id)) for token, _ in cells],
            offsets=[(token.start, token.end) for token, _ in cells],
            word_ids=[None if sequence is None else token.word for token, sequence in cells],
            sequence_ids=[sequence for _, sequence in cells],
            type_ids=type_ids,
            attention_mask=mask,
            n_sequences=len(parts),
        )


def _filler(token_id: int) -> tuple[AlignedToken, None]:
    return AlignedToken(token_id, 0, 0, -1, None), None
