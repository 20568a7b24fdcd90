"""TAPAS: a question and the cells of a table, with seven type ids for each token."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from autotok import BatchEncoding, BertTokenizer
from autotok.errors import AutotokWarning, InputError

from ._cells import CellToken, fitted, labels_by_place, labels_by_text
from ._inputs import (
    Rows,
    as_batch,
    finished,
    first_row,
    index_pairs,
    listed,
    per_sample,
    spelling,
    strings,
    take_padding,
    whole_setting,
)
from ._quantities import WORD, Quantity, column_quantities, quantities_in, ranks, relations
from ._tables import Table, TableTokenizer, holds_tables, read_table

_NO_VALUE = ("n/a", "nan")
_TYPE_COUNT = 7  # segment, column, row, previous answer, rank, inverse rank, relation to the question's quantities
_UNSUPPORTED = ("is_split_into_words", "return_offsets_mapping", "return_overflowing_tokens")


class _Answer(NamedTuple):
    coordinates: Any
    texts: Any


class TapasTokenizer(TableTokenizer):
    empty_token: str
    strip_column_names: bool
    update_answer_coordinates: bool

    family = BertTokenizer.family.but(
        pair="cls A sep B:1",
        saved_under_own_name=True,
        additional_special_tokens=lambda settings: [settings["empty_token"] or "[EMPTY]"],
        settings={
            "empty_token": "[EMPTY]",
            "cell_trim_length": -1,
            **dict.fromkeys(("strip_column_names", "update_answer_coordinates"), False),
            **dict.fromkeys(("max_column_id", "max_row_id", "min_question_length", "max_question_length")),
        },
    )
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
    model_max_length = 512
    clean_up_tokenization_spaces = True
    column_padding = {
        "labels": 0,
        "numeric_values": math.nan,
        "numeric_values_scale": 1.0,
        "table_type_ids": [0] * _TYPE_COUNT,
    }

    def __call__(  # type: ignore[override]
        self,
        table: Any = None,
        queries: Any = None,
        answer_coordinates: Any = None,
        answer_text: Any = None,
        **keywords: Any,
    ) -> BatchEncoding:
        """Encode a table with a question, or with a conversation of them. Text in place of the table is plain text.

        An answer adds the columns `labels`, `numeric_values` and `numeric_values_scale`, and marks its cells in the
        type ids of the next question.
        """
        if not holds_tables(table) and answer_coordinates is None and answer_text is None:
            return super().__call__(keywords.pop("text", table), keywords.pop("text_pair", queries), **keywords)
        if asked := [name for name in _UNSUPPORTED if keywords.get(name)]:
            raise InputError(f"{asked[0]} does not apply to a table. Leave it out.")
        single = queries is None or isinstance(queries, str)
        queries = [queries or ""] if single else strings(queries, "queries")
        answers: list[_Answer | None] = [None] * len(queries)
        if answer_coordinates is not None or answer_text is not None:
            coordinates = per_sample(answer_coordinates, "answer_coordinates", len(queries), single)
            answers = list(map(_Answer, coordinates, per_sample(answer_text, "answer_text", len(queries), single)))
        return_tensors, padding = keywords.pop("return_tensors", None), take_padding(keywords)
        if single and padding["padding"] is True and (padding["max_length"] or padding["pad_to_multiple_of"]):
            padding["padding"] = "max_length"  # as in transformers
        rows = self._rows(read_table(table), queries, answers, keywords)
        return finished(self.pad(rows, **padding), single, return_tensors)

    def pad(self, encoded_inputs: Rows, *arguments: Any, **options: Any) -> BatchEncoding:
        columns, single = as_batch(encoded_inputs)
        first = next((row[0] for row in columns.get("token_type_ids", ()) if len(row)), 0)
        if not isinstance(first, list | tuple) and not getattr(first, "ndim", 0):
            return super().pad(encoded_inputs, *arguments, **options)
        # Under another name, the type ids are filled with zeros in their own shape.
        columns["table_type_ids"] = columns.pop("token_type_ids")
        batch = super().pad(columns, *arguments, **options)
        batch["token_type_ids"] = batch.pop("table_type_ids")
        return first_row(batch) if single else batch

    def convert_logits_to_predictions(
        self, data: Mapping[str, Any], logits: Any, logits_agg: Any = None, cell_classification_threshold: float = 0.5
    ) -> tuple[list[Any], ...]:
        """For each row of the batch `data`, the (row, column) of the cells whose mean probability passes the threshold.

        With `logits_agg`, a second list has the number of each row's likeliest aggregation.
        """
        import numpy as np

        def array(value: Any) -> Any:
            return np.asarray(value.tolist() if hasattr(value, "tolist") else value)

        scores, types = array(logits), array(data.get("token_type_ids"))
        if scores.ndim != 2 or types.shape != (*scores.shape, _TYPE_COUNT):
            raise InputError(
                f"Logits in the shape {scores.shape} do not go with token_type_ids in the shape {types.shape}. "
                "Pass the padded batch that the model was given."
            )
        probabilities = np.exp(-np.logaddexp(0, -scores)) * array(data.get("attention_mask", 1))
        chosen = []
        for sample_types, sample in zip(types.tolist(), probabilities.tolist(), strict=True):
            cells = defaultdict(list)
            for (segment, column, row, *_), probability in zip(sample_types, sample, strict=True):
                if segment == 1 and column and row:
                    cells[row - 1, column - 1].append(probability)
            chosen.append(sorted(cell for cell, own in cells.items() if np.mean(own) > cell_classification_threshold))
        return (chosen,) if logits_agg is None else (chosen, array(logits_agg).argmax(-1).tolist())

    def _rows(
        self, table: Table, queries: list[str], answers: list[_Answer | None], keywords: dict[str, Any]
    ) -> list[dict[str, Any]]:
        truncation, max_length = keywords.pop("truncation", None), keywords.pop("max_length", None)
        if truncation not in (None, False, True, "drop_rows_to_fit", "do_not_truncate"):
            raise InputError(f"A table cannot be truncated by {truncation!r}. Use truncation='drop_rows_to_fit'.")
        if max_length is not None and not hasattr(max_length, "__index__"):
            raise InputError(f"max_length must be a whole number, not {max_length!r}.")
        truncating = truncation in (True, "drop_rows_to_fit")
        row_count, tokens = self._row_count(table, truncating), self._table_tokens(table)
        columns = [column_quantities([row[at] for row in table.rows]) for at in range(len(table.header))]
        room = (self.model_max_length if max_length is None else max_length) - self.num_special_tokens_to_add(True)
        trim_length, rows = whole_setting(self, "cell_trim_length", -1), []
        for query, answer, previous in zip(queries, answers, [None, *answers], strict=False):
            query, query_ids = self._question(query)
            kept = fitted(tokens, row_count, room - len(query_ids), trim_length) if truncating else tokens
            row = dict(self.prepare_for_model(query_ids, [t.id for t in kept], return_attention_mask=False, **keywords))
            if max_length is not None and len(row["input_ids"]) > max_length:
                fix = "Raise max_length." if truncating else "Pass truncation=True."
                raise InputError(f"The question and table take {len(row['input_ids'])} tokens of {max_length}. {fix}")
            before = len(row["input_ids"]) - len(kept)
            if "token_type_ids" in row:
                types = _type_ids(kept, self._labels(kept, previous), columns, quantities_in(query))
                row["token_type_ids"] = [[0] * _TYPE_COUNT for _ in range(before)] + types
            if answer:
                supervision = {"labels": self._labels(kept, answer), **_numeric_columns(kept, columns)}
                row |= {name: [self.column_padding[name]] * before + own for name, own in supervision.items()}
            rows.append(row)
        return rows

    def _row_count(self, table: Table, truncating: bool) -> int:
        """Rows and columns are numbered from 1, and the model has embeddings below these limits only."""
        max_column_id, max_row_id = (
            self.model_max_length if getattr(self, name) is None else whole_setting(self, name, 1)
            for name in ("max_column_id", "max_row_id")
        )
        if len(table.header) >= max_column_id:
            raise InputError(f"The table has {len(table.header)} columns. Cut it down to {max_column_id - 1}.")
        if len(table.rows) >= max_row_id and not truncating:
            raise InputError(f"The table has {len(table.rows)} rows, and {max_row_id - 1} fit. Pass truncation=True.")
        return min(len(table.rows), max_row_id - 1)

    def _encode_cells(self, texts: list[str]) -> list[list[int]]:
        """Text that says nothing, such as "-" or "n/a", is the empty token."""
        empty = self.convert_tokens_to_ids(spelling(self.empty_token))
        encoded = self(texts, add_special_tokens=False, verbose=False)["input_ids"]
        return [
            [empty] if text and (text.strip().lower() in _NO_VALUE or not WORD.search(text)) else ids
            for text, ids in zip(texts, encoded, strict=True)
        ]

    def _table_tokens(self, table: Table) -> list[CellToken]:
        header = [""] * len(table.header) if self.strip_column_names else table.header
        tokens = []
        for index, ids in enumerate(self._encode_cells([cell for row in (header, *table.rows) for cell in row])):
            (row, column), word_start = divmod(index, len(header)), 0
            for at, piece in enumerate(self.convert_ids_to_tokens(ids)):
                word_start = word_start if piece.startswith("##") else at
                tokens.append(CellToken(ids[at], row, column + 1, word_start))
        return tokens

    def _question(self, query: str) -> tuple[str, list[int]]:
        (ids,) = self._encode_cells([query])
        least, most = (
            default if getattr(self, name) is None else whole_setting(self, name)
            for name, default in (("min_question_length", 0), ("max_question_length", math.inf))
        )
        if least <= len(ids) <= most:
            return query, ids
        message = f"A question of {len(ids)} tokens is outside min_question_length and max_question_length: left out."
        warnings.warn(message, AutotokWarning, stacklevel=4)
        return "", []

    def _labels(self, tokens: list[CellToken], answer: _Answer | None) -> list[int]:
        if answer is None:
            return [0] * len(tokens)
        if self.update_answer_coordinates:
            texts = [answer.texts] if isinstance(answer.texts, str) else listed(answer.texts, "answer_text")
            return labels_by_text(tokens, self._encode_cells(list(map(str, texts))))
        return labels_by_place(tokens, index_pairs(answer.coordinates, "answer_coordinates", "(row, column)"))


def _type_ids(
    tokens: list[CellToken], previous: list[int], columns: list[dict[int, Quantity]], asked: list[Quantity]
) -> list[list[int]]:
    ranked, related = list(map(ranks, columns)), [relations(column, asked) for column in columns]
    return [
        [1, column, row, label, *ranked[column - 1].get(row - 1, (0, 0)), related[column - 1].get(row - 1, 0)]
        for (_, row, column, _), label in zip(tokens, previous, strict=True)
    ]


def _numeric_columns(tokens: list[CellToken], columns: list[dict[int, Quantity]]) -> dict[str, list[Any]]:
    """Each token's number, and the count of tokens that share it."""
    sizes = Counter((token.row, token.column) for token in tokens)
    values = (columns[token.column - 1].get(token.row - 1) for token in tokens)
    return {
        "numeric_values": [value if isinstance(value, float) else math.nan for value in values],
        "numeric_values_scale": [float(sizes[token.row, token.column]) if token.row else 1.0 for token in tokens],
    }
