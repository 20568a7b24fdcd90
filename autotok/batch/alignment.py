"""One encoded row, with each token's place in the input."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import count
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from autotok.batch.truncation import Window
from autotok.memo import lazy, look_up
from autotok.offsets.alignments import Alignment, Column
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.template import SpecialTokenLayout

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

    if not TYPE_CHECKING:  # a type checker would then accept any name

        def __getattr__(self, name: str) -> Any:
            """A row of a call works out each column when it is first read."""
            if name not in _COLUMNS or "_column" not in vars(self):
                raise AttributeError(f"'Encoding' object has no attribute {name!r}")
            return vars(self).setdefault(name, self._column(name))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS}

    def __len__(self) -> int:
        return len(self.sequence_ids)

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
        return self._spans_of_words.get((sequence_index, word_index))

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> CharSpan | None:
        """A word's start and end in its text, or None if it has no tokens."""
        span = self.word_to_tokens(word_index, sequence_index)
        return CharSpan(self.offsets[span.start][0], self.offsets[span.end - 1][1]) if span else None

    def char_to_token(self, char_index: int, sequence_index: int = 0) -> int | None:
        """The index of the token that holds a character, or None."""
        first, tokens = self._tokens_of_characters.get(sequence_index, (0, ()))
        return tokens[char_index - first] if 0 <= char_index - first < len(tokens) else None

    def char_to_word(self, char_index: int, sequence_index: int = 0) -> int | None:
        """The number of the word that holds a character, or None."""
        token_index = self.char_to_token(char_index, sequence_index)
        return None if token_index is None else self.word_ids[token_index]

    @lazy
    def _spans_of_words(self) -> dict[tuple[int | None, int | None], TokenSpan]:
        keys = list(zip(self.sequence_ids, self.word_ids, strict=True))
        starts, ends = {key: at for at, key in reversed(list(enumerate(keys)))}, dict(zip(keys, count(1)))
        return {key: TokenSpan(starts[key], end) for key, end in ends.items() if key[0] is not None}

    @lazy
    def _tokens_of_characters(self) -> dict[int, tuple[int, Sequence[int | None]]]:
        """For each text, the first character that the row holds, and from there on each one's first token."""
        tables: dict[int, tuple[int, Sequence[int | None]]] = {}
        for sequence in range(self.n_sequences):
            places = [at for at, found in enumerate(self.sequence_ids) if found == sequence][::-1]
            spans = look_up(self.offsets, places)
            first = min(spans, default=(0, 0))[0]
            tokens: list[int | None] = [None] * (max(map(itemgetter(1), spans), default=0) - first)
            for at, (start, end) in zip(places, spans, strict=True):
                tokens[start - first : end - first] = [at] * (end - start)
            tables[sequence] = first, tokens
        return tables


_COLUMNS = tuple(field.name for field in fields(Encoding))
# The fields that an alignment has, each with the value of the template and the padding.
_OF_TOKENS: dict[str, tuple[Column, Any]] = {"offsets": ("offsets", (0, 0)), "word_ids": ("words", None)}


class Rows:
    """How the rows of a batch were made from its texts. It lays out any column as the ids were laid out."""

    windows: list[tuple[int, Window]] | None = None  # each row's sample and window, after truncation
    padding: tuple[list[int], bool, int, int] | None = None  # amounts, on the left, id, type id

    def __init__(self, pipeline: Pipeline, layout: SpecialTokenLayout, sides: list[Alignment], samples: int) -> None:
        """`sides` aligns the first texts, and for pairs the second texts."""
        self._pipeline, self._layout, self.sides, self._samples = pipeline, layout, sides, samples

    def __len__(self) -> int:
        return self._samples if self.windows is None else len(self.windows)

    def column(self, row: int, name: str) -> Any:
        """A new list for that field of `Encoding`."""
        if name in _OF_TOKENS:
            return self._of_tokens(row, *_OF_TOKENS[name])
        parts = self._of_texts(row, "ids")
        _, _, pad_id, pad_type_id = self.padding or (None, None, 0, 0)
        if name == "sequence_ids":
            sequences: list[list[int | None]] = [[sequence] * len(ids) for sequence, ids in enumerate(parts)]
            return self._padded(row, self._layout.arrange(sequences, None), None)
        if name == "type_ids":
            return self._padded(row, self._layout.type_ids(parts), pad_type_id)
        if name == "attention_mask":
            return self._padded(row, [1] * len(self._layout.ids(parts)), 0)
        ids = self._padded(row, self._layout.ids(parts), pad_id)
        if name == "ids":
            return ids
        added, token_of = self._pipeline.added_tokens, self._pipeline.model.token_of
        unknown = self._of_tokens(row, "unknown", None)
        return [text or str(added.get(id_) or token_of(id_)) for id_, text in zip(ids, unknown, strict=True)]

    def _of_texts(self, row: int, name: Column) -> list[list[Any]]:
        """The values of each of the row's texts, as far as truncation has left them."""
        if self.windows is None:
            return [side.column(name, row) for side in self.sides]
        sample, window = self.windows[row]
        return [side.column(name, sample)[kept] for side, kept in zip(self.sides, window, strict=True)]

    def _of_tokens(self, row: int, name: Column, filler: Any) -> list[Any]:
        return self._padded(row, self._layout.arrange(self._of_texts(row, name), filler), filler)

    def _padded(self, row: int, column: list[Any], filler: Any) -> list[Any]:
        if self.padding:
            amounts, left, _, _ = self.padding
            column[slice(0, 0) if left else slice(len(column), None)] = [filler] * amounts[row]
        return column


class Encodings:
    """The `Encoding` of each row, made when it is first asked for."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.made: dict[int, Encoding] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, row: int, name: str) -> list[Any]:
        """A new list of one field of a row, without making its `Encoding`."""
        if row in self.made:
            return list(getattr(self.made[row], name))
        return self.rows.column(range(len(self.rows))[row], name)  # type: ignore[no-any-return]

    def __getitem__(self, row: int) -> Encoding:
        if row not in self.made:
            row, encoding = range(len(self.rows))[row], Encoding.__new__(Encoding)
            vars(encoding).update(_column=partial(self.rows.column, row), n_sequences=len(self.rows.sides))
            self.made.setdefault(row, encoding)
        return self.made[row]
