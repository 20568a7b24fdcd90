"""Pads the columns of a batch to one length."""

from collections.abc import Collection, Mapping
from typing import Any

from autotok.batch.options import Padding
from autotok.errors import InputError

Columns = dict[str, list[Any]]

ROW_INDICES = "attn_mask_startend_row_indices"
IGNORED_LABEL = -100
_PER_TOKEN = ("input_ids", "position_ids", "offset_mapping", "word_ids")
_NOT_PER_TOKEN = ("length", "overflow_to_sample_mapping", "overflowing_tokens", "num_truncated_tokens")


def pad_columns(
    columns: Columns, main: str, padding: Padding, fills: Mapping[str, Any], inputs: Collection[str]
) -> list[int]:
    """Replace every per-token column with a padded one, and give the padding of each row. `inputs` are the model's."""
    ids = columns[main]
    lengths = list(map(len, ids))
    target = max(lengths, default=0) if padding.length is None else padding.length
    if padding.multiple_of:
        target += -target % padding.multiple_of
    amounts = [max(target - length, 0) for length in lengths]
    if not any(amounts):
        return amounts
    for name, rows in columns.items():
        if name == ROW_INDICES or (name == "attention_mask" and _depth(rows[0]) > 1):
            pad = _pad_row_indices if name == ROW_INDICES else _pad_square
            columns[name] = [pad(row, amount, padding.left) for row, amount in zip(rows, amounts, strict=True)]
        elif _is_per_token(name, rows, ids, {*fills, *inputs}):
            blank = IGNORED_LABEL if name == "labels" else _blank(next((row[0] for row in rows if row), 0))
            fill = [fills.get(name, blank)]
            pairs = zip(rows, amounts, strict=True)
            columns[name] = (
                [fill * n + row for row, n in pairs] if padding.left else [row + fill * n for row, n in pairs]
            )
        elif name in ("attention_mask", "token_type_ids", "special_tokens_mask"):
            raise InputError(f"The rows of {name} are not as long as those of {main}, so they cannot be padded.")
    return amounts


def _is_per_token(name: str, rows: list[Any], ids: list[Any], declared: Collection[str]) -> bool:
    """Each row is as long as its ids. Where all have one length, so may a vector of classes, and more must tell."""
    lengths = list(map(len, ids))
    if name in _NOT_PER_TOKEN or [len(row) if isinstance(row, list) else -1 for row in rows] != lengths:
        return False
    if name in declared or name in _PER_TOKEN or name.endswith(("_mask", "_masks")) or len(set(lengths)) > 1:
        return True
    if name != "labels":
        return False
    # A language model's labels are its ids, in place or shifted by one.
    pairs = zip(rows, ids, strict=True)
    return any(IGNORED_LABEL in row or row == own or (len(row) > 1 and row[:-1] == own[1:]) for row, own in pairs)


def row_indices(row: Any) -> Any:
    """PaddleNLP's form of this column: int32, in the shape [1, n]."""
    import numpy as np

    return np.array(row, dtype=np.int32, ndmin=2)


def _pad_row_indices(row: Any, amount: int, left: bool) -> Any:
    import numpy as np

    return np.pad(row_indices(row) + (amount if left else 0), [(0, 0), (amount, 0) if left else (0, amount)])


def _pad_square(mask: Any, amount: int, left: bool) -> Any:
    import numpy as np

    sides = (amount, 0) if left else (0, amount)
    return np.pad(mask, [(0, 0)] * (_depth(mask) - 2) + [sides, sides]).tolist()


def _depth(value: Any) -> int:
    return 1 + (_depth(value[0]) if value else 0) if isinstance(value, list) else 0


def _blank(example: Any) -> Any:
    """Zero, in the type and shape of `example`."""
    if isinstance(example, list | tuple):
        return type(example)(map(_blank, example))
    return type(example)() if isinstance(example, int | float | str) else None
