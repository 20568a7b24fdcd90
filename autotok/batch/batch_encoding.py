"""What a call returns."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

from autotok.batch.alignment import CharSpan, Encoding, Encodings, TokenSpan
from autotok.batch.options import TensorType
from autotok.batch.tensors import tensor_type, to_tensor
from autotok.errors import InputError

_PADDLE_NAMES = {"seq_len": "length", "overflow_to_sample": "overflow_to_sample_mapping"}


class BatchEncoding(dict[str, Any]):
    """A dict of columns, which are also attributes. A number as the key gives that row's `Encoding`.

    A look-up takes one index for a single text, or the row and then the index for a batch.
    """

    _rows: Encodings | Sequence[Encoding] | None = None

    def __init__(
        self,
        data: Mapping[str, Any] | Iterable[tuple[str, Any]] | None = None,
        encoding: Encodings | Encoding | Sequence[Encoding] | None = None,
        tensor_type: str | None = None,
        prepend_batch_axis: bool = False,
        n_sequences: int | None = None,  # transformers takes it; here the rows know it
    ) -> None:
        super().__init__(data or ())
        self._rows = [encoding] if isinstance(encoding, Encoding) else encoding
        if tensor_type is not None:
            self.convert_to_tensors(tensor_type, prepend_batch_axis)

    def __missing__(self, key: object) -> Any:
        if isinstance(key, int):
            return self._row(key)
        if isinstance(key, str) and _PADDLE_NAMES.get(key) in self:
            return self[_PADDLE_NAMES[key]]
        raise KeyError(key)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, slice):
            return {name: column[key] for name, column in self.items()}
        return super().__getitem__(key)  # type: ignore[index]

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(f"This BatchEncoding has no {name!r}; its columns are {list(self)}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self), self.encodings)  # worked out now, or the whole tokenizer would go along

    def copy(self) -> Self:
        """A new dict of the same columns, with the same look-ups."""
        return type(self)(self, self._rows)

    __copy__ = copy

    def __deepcopy__(self, seen: dict[int, Any]) -> Self:
        return type(self)(deepcopy(dict(self), seen), self._rows)

    @property
    def data(self) -> dict[str, Any]:
        """The columns: this dict itself, under the name that transformers gives it."""
        return self

    @data.setter
    def data(self, columns: Mapping[str, Any]) -> None:
        columns = dict(columns)
        self.clear()
        self.update(columns)

    @property
    def is_fast(self) -> bool:
        """Whether the look-ups work. They do for every call on text, on both engines."""
        return self._rows is not None

    @property
    def encodings(self) -> list[Encoding] | None:
        """The `Encoding` of every row, or None if this was made from ids."""
        return None if self._rows is None else [self._rows[row] for row in range(len(self._rows))]

    @property
    def n_sequences(self) -> int | None:
        """1 for single texts and 2 for pairs, or None if this was made from ids."""
        if isinstance(self._rows, Encodings):
            return len(self._rows.rows.sides)
        return self._rows[0].n_sequences if self._rows else None

    def convert_to_tensors(self, tensor_type: str | None = None, prepend_batch_axis: bool = False) -> Self:
        """Turn every column into a tensor, in place: "np", "pt", "pd", "jax" or "tf"."""
        if tensor_type is not None:
            kind = TensorType(tensor_type)
            self.update({name: to_tensor(name, [v] if prepend_batch_axis else v, kind) for name, v in self.items()})
        return self

    def to(self, device: Any, **options: Any) -> Self:
        """Move the torch and paddle tensors."""
        for name, column in self.items():
            if tensor_type(column) in (TensorType.PYTORCH, TensorType.PADDLE):
                self[name] = column.to(device, **options)
        return self

    def tokens(self, batch_index: int = 0) -> list[str]:
        """The tokens of one row."""
        return self._column(batch_index, "tokens")

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        """The number of each token's word in one row; None for the template and padding."""
        return self._column(batch_index, "word_ids")

    words = word_ids

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        """0 or 1 for the text that each token of one row came from; None for the template and padding."""
        return self._column(batch_index, "sequence_ids")

    def token_to_sequence(self, batch_or_token_index: int, token_index: int | None = None) -> int | None:
        """0 for a token of the first text, 1 for the second, and None for the template and padding."""
        return Encoding.token_to_sequence(*self._at(batch_or_token_index, token_index))

    def token_to_word(self, batch_or_token_index: int, token_index: int | None = None) -> int | None:
        """The number of the word that a token belongs to, or None for the template and padding."""
        return Encoding.token_to_word(*self._at(batch_or_token_index, token_index))

    def token_to_chars(self, batch_or_token_index: int, token_index: int | None = None) -> CharSpan | None:
        """A token's start and end in its text, or None for the template and padding."""
        return Encoding.token_to_chars(*self._at(batch_or_token_index, token_index))

    def word_to_tokens(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> TokenSpan | None:
        """The start and end of a word's tokens, or None if it has none."""
        return Encoding.word_to_tokens(*self._at(batch_or_word_index, word_index), sequence_index)

    def word_to_chars(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> CharSpan | None:
        """A word's start and end in its text, or None if it has no tokens."""
        return Encoding.word_to_chars(*self._at(batch_or_word_index, word_index), sequence_index)

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        """The index of the token that holds a character, or None."""
        return Encoding.char_to_token(*self._at(batch_or_char_index, char_index), sequence_index)

    def char_to_word(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        """The number of the word that holds a character, or None."""
        return Encoding.char_to_word(*self._at(batch_or_char_index, char_index), sequence_index)

    def _at(self, first: int, second: int | None) -> tuple[Encoding, int]:
        row, index = (0, first) if second is None else (first, second)
        rows = self._rows
        if isinstance(rows, Encodings) and row in rows.made:  # look-ups come in loops, where each call counts
            return rows.made[row], index
        return self._row(row), index

    def _column(self, index: int, name: str) -> list[Any]:
        if isinstance(self._rows, Encodings):
            return self._rows.column(index, name)
        return list(getattr(self._row(index), name))

    def _row(self, index: int) -> Encoding:
        if self._rows is None:
            raise InputError("This BatchEncoding was made from ids, not text. Call the tokenizer on text for look-ups.")
        return self._rows[index]
