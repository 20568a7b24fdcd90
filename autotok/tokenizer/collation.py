"""Padding rows that are already encoded."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from autotok.errors import InputError, InputTypeError
from autotok.tokenizer.batch_encoding import BatchEncoding
from autotok.tokenizer.options import Padding, choose_padding
from autotok.tokenizer.padding import ROW_INDICES, Columns, pad_columns, row_indices
from autotok.tokenizer.tensors import tensor_type, to_python
from autotok.tokenizer.vocabulary import VocabularyMethods

# Beside the tokenizers, so that a log line changes no pickle.
_LOGGED: WeakKeyDictionary[object, dict[str, bool]] = WeakKeyDictionary()


class CollationMethods(VocabularyMethods):
    pad_token_type_id: int = 0
    # What `pad` fills further per-token columns with; one that is not named gets zeros.
    column_padding: ClassVar[Mapping[str, Any]] = {}

    def pad(
        self,
        encoded_inputs: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: str | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        """Pad one encoded row, a dict of columns or a list of rows; so it also serves as a collator."""
        given = encoded_inputs if isinstance(encoded_inputs, Mapping) else _by_column(encoded_inputs)
        main = next((name for name in (*self.model_input_names[:1], "input_ids") if name in given), None)
        if main is None:
            raise InputError(f"Padding needs the column input_ids, and got {list(given)}.")
        first = next(iter(_entries(main, given[main])), None)
        single = first is not None and not isinstance(to_python(first), list | tuple)
        return_tensors = return_tensors or tensor_type(given[main]) or tensor_type(first)
        columns = {
            name: list(map(_row, [column] if single else _entries(name, column))) for name, column in given.items()
        }
        if any(len(rows) != len(columns[main]) for rows in columns.values()):
            raise InputError(f"Every column needs one entry for each of the {len(columns[main])} rows of {main}.")
        if not all(isinstance(row, list) for row in columns[main]):
            raise InputTypeError(f"Every row of {main} must be a sequence of ids.")
        if "attention_mask" not in columns and self._wanted("attention_mask", return_attention_mask):
            columns["attention_mask"] = [[1] * len(row) for row in columns[main]]
        if plan := self._padding(padding, max_length, pad_to_multiple_of, padding_side, verbose):
            self._pad_to(columns, main, plan)
        if ROW_INDICES in columns:
            columns[ROW_INDICES] = list(map(row_indices, columns[ROW_INDICES]))
        return BatchEncoding(
            {name: rows[0] if single else rows for name, rows in columns.items()}, None, return_tensors
        )

    @property
    def deprecation_warnings(self) -> dict[str, bool]:
        """The log lines that were given, under transformers' keys. Setting a key to True silences that line."""
        return _LOGGED.setdefault(self, {})

    @deprecation_warnings.setter
    def deprecation_warnings(self, logged: dict[str, bool]) -> None:
        _LOGGED[self] = logged

    def _log_once(self, key: str, message: str) -> None:
        if not self.deprecation_warnings.get(key):
            import logging

            self.deprecation_warnings[key] = True
            logging.getLogger("autotok").warning(message)

    def _wanted(self, column: str, asked: bool | None) -> bool:
        return column in self.model_input_names if asked is None else asked

    def _padding(
        self, padding: bool | str | None, max_length: int | None, multiple: int | None, side: str | None, verbose: bool
    ) -> Padding | None:
        plan = choose_padding(padding, max_length, self.model_max_length, multiple, side or self.padding_side)
        if plan is None and padding == "max_length" and verbose:
            message = "Nothing is padded: this tokenizer has no model_max_length. Pass max_length."
            self._log_once("Asking-to-pad-to-max_length", message)
        return plan

    def _pad_to(self, columns: Columns, main: str, padding: Padding) -> list[int]:
        if (pad_id := self.pad_token_id) is None:
            raise InputError(
                "Padding needs a pad token, and there is none. Set `tokenizer.pad_token = tokenizer.eos_token`,"
                " or add one with `tokenizer.add_special_tokens({'pad_token': '[PAD]'})`."
            )
        fills = {"token_type_ids": self.pad_token_type_id, "special_tokens_mask": 1, "labels": -100}
        return pad_columns(columns, main, padding, {**fills, **self.column_padding, main: pad_id})


def _by_column(given: Iterable[Mapping[str, Any]]) -> Columns:
    rows = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(row, Mapping) and row.keys() == rows[0].keys() for row in rows):
        raise InputTypeError("Padding takes a dict of columns, or a list of dicts that all have the same keys.")
    return {name: [row[name] for row in rows] for name in rows[0]} if rows else {"input_ids": []}


def _entries(name: str, column: Any) -> Any:
    if isinstance(column, str | bytes | Mapping) or not hasattr(column, "__iter__"):
        raise InputTypeError(f"The column {name} must be a sequence, not {column!r:.60}.")
    return column


def _row(value: Any) -> Any:
    value = to_python(value)
    if not isinstance(value, list | tuple):
        return value
    return list(map(to_python, value)) if value and type(value[0]) not in (int, tuple) else list(value)
