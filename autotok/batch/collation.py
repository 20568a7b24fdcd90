"""Padding rows that are already encoded."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.defaults import Defaults, is_wanted, log_once
from autotok.batch.keywords import Options
from autotok.batch.options import Padding, choose_padding
from autotok.batch.padding import ROW_INDICES, Columns, pad_columns, row_indices
from autotok.batch.tensors import tensor_type, to_python
from autotok.errors import InputError, InputTypeError


def pad(
    defaults: Defaults, encoded_inputs: Mapping[str, Any] | Sequence[Mapping[str, Any]], options: Options
) -> BatchEncoding:
    given = encoded_inputs if isinstance(encoded_inputs, Mapping) else _by_column(encoded_inputs)
    main = next((name for name in (*defaults.model_input_names[:1], "input_ids") if name in given), None)
    if main is None:
        raise InputError(f"Padding needs the column input_ids, and got {list(given)}.")
    first = next(iter(_entries(main, given[main])), None)
    single = first is not None and not isinstance(to_python(first), list | tuple)
    return_tensors = options.return_tensors or tensor_type(given[main]) or tensor_type(first)
    columns = {name: list(map(_row, [column] if single else _entries(name, column))) for name, column in given.items()}
    if any(len(rows) != len(columns[main]) for rows in columns.values()):
        raise InputError(f"Every column needs one entry for each of the {len(columns[main])} rows of {main}.")
    if not all(isinstance(row, list) for row in columns[main]):
        raise InputTypeError(f"Every row of {main} must be a sequence of ids.")
    if "attention_mask" not in columns and is_wanted(defaults, "attention_mask", options.return_attention_mask):
        columns["attention_mask"] = [[1] * len(row) for row in columns[main]]
    if plan := plan_padding(defaults, options):
        pad_to(defaults, columns, main, plan)
    if ROW_INDICES in columns:
        columns[ROW_INDICES] = list(map(row_indices, columns[ROW_INDICES]))
    return BatchEncoding({name: rows[0] if single else rows for name, rows in columns.items()}, None, return_tensors)


def plan_padding(defaults: Defaults, options: Options) -> Padding | None:
    side, multiple = options.padding_side or defaults.padding_side, options.pad_to_multiple_of
    plan = choose_padding(options.padding, options.max_length, defaults.model_max_length, multiple, side)
    if plan is None and options.padding == "max_length" and options.verbose:
        message = "Nothing is padded: this tokenizer has no model_max_length. Pass max_length."
        log_once(defaults, "Asking-to-pad-to-max_length", message)
    return plan


def pad_to(defaults: Defaults, columns: Columns, main: str, padding: Padding) -> list[int]:
    if (pad_id := defaults.pad_token_id) is None:
        raise InputError(
            "Padding needs a pad token, and there is none. Set `tokenizer.pad_token = tokenizer.eos_token`,"
            " or add one with `tokenizer.add_special_tokens({'pad_token': '[PAD]'})`."
        )
    fills = {"token_type_ids": defaults.pad_token_type_id, "special_tokens_mask": 1, "message_indices": -1}
    return pad_columns(
        columns, main, padding, {**fills, **defaults.column_padding, main: pad_id}, defaults.model_input_names
    )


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
