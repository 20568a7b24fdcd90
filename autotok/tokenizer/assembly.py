"""From ids to model inputs: truncation, the template, the other columns, padding."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from autotok.errors import InputError, InputTypeError
from autotok.pipeline.template import Layout
from autotok.tokenizer.alignment import Aligner
from autotok.tokenizer.batch_encoding import BatchEncoding
from autotok.tokenizer.options import (
    Padding,
    Truncation,
    TruncationStrategy,
    choose_padding,
    choose_truncation,
    is_left,
)
from autotok.tokenizer.padding import ROW_INDICES, pad_columns, row_indices
from autotok.tokenizer.tensors import tensor_type, to_python
from autotok.tokenizer.truncation import kept_lengths, windows
from autotok.tokenizer.vocabulary import VocabularyMethods

Columns = dict[str, list[Any]]
Ids = Sequence[int]


class Options(NamedTuple):
    """The keywords that shape a call's result."""

    add_special_tokens: bool = True
    padding: bool | str = False
    truncation: bool | str | None = None
    max_length: int | None = None
    stride: int = 0
    is_split_into_words: bool = False
    pad_to_multiple_of: int | None = None
    padding_side: str | None = None
    return_tensors: str | None = None
    return_token_type_ids: bool | None = None
    return_attention_mask: bool | None = None
    return_overflowing_tokens: bool = False
    return_special_tokens_mask: bool = False
    return_offsets_mapping: bool = False
    return_length: bool = False
    return_position_ids: bool | None = None
    verbose: bool = True
    split_special_tokens: bool | None = None
    add_prefix_space: bool | None = None
    truncation_side: str | None = None


class AssemblyMethods(VocabularyMethods):
    pad_token_type_id: int = 0
    # What `pad` fills further per-token columns with; one that is not named gets zeros.
    column_padding: ClassVar[Mapping[str, Any]] = {}

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return self._layout(bool(pair)).special_count

    @property
    def max_len_single_sentence(self) -> int:
        return self.model_max_length - self.num_special_tokens_to_add(pair=False)

    @property
    def max_len_sentences_pair(self) -> int:
        return self.model_max_length - self.num_special_tokens_to_add(pair=True)

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> list[int]:
        return Layout.ids(*self._laid_out(token_ids_0, token_ids_1))

    def create_token_type_ids_from_sequences(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> list[int]:
        return Layout.type_ids(*self._laid_out(token_ids_0, token_ids_1))

    def build_offset_mapping_with_special_tokens(
        self, offset_mapping_0: Sequence[tuple[int, int]], offset_mapping_1: Sequence[tuple[int, int]] | None = None
    ) -> list[tuple[int, int]]:
        return Layout.arrange(*self._laid_out(offset_mapping_0, offset_mapping_1), lambda _: (0, 0))

    def get_special_tokens_mask(
        self, token_ids_0: Ids, token_ids_1: Ids | None = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        if not already_has_special_tokens:
            return Layout.special_mask(*self._laid_out(token_ids_0, token_ids_1))
        if token_ids_1 is not None:
            raise InputError("Ids that already have their special tokens are one sequence. Leave out token_ids_1.")
        special = set(self.all_special_ids)
        return [int(token_id in special) for token_id in to_python(token_ids_0)]

    def _laid_out(self, first: Any, second: Any) -> tuple[Layout, list[Any]]:
        """The declared layout, never a subclass's own: its methods may call these."""
        texts = [to_python(text) for text in (first, second) if text is not None]
        return Layout(self._declared_template()[second is not None]), texts

    def truncate_sequences(
        self,
        ids: Ids,
        pair_ids: Ids | None = None,
        num_tokens_to_remove: int = 0,
        truncation_strategy: str = "longest_first",
        stride: int = 0,
    ) -> tuple[list[int], list[int] | None, list[int]]:
        """The two shortened sequences, and the removed tokens with `stride` kept ones, if they are all from one."""
        texts = [list(text) for text in (ids, pair_ids) if text is not None]
        strategy, removed = TruncationStrategy(truncation_strategy), []
        if num_tokens_to_remove > 0 and strategy is not TruncationStrategy.DO_NOT_TRUNCATE:
            left, lengths = is_left(self.truncation_side, "truncation_side"), list(map(len, texts))
            for index, size in enumerate(kept_lengths(lengths, max(sum(lengths) - num_tokens_to_remove, 0), strategy)):
                text, cut = texts[index], lengths[index] - size
                if cut and (pair_ids is None or strategy is not TruncationStrategy.LONGEST_FIRST):
                    removed = text[: cut + stride] if left else text[max(size - stride, 0) :]
                texts[index] = text[cut:] if left else text[:size]
        return texts[0], None if pair_ids is None else texts[1], removed

    def prepare_for_model(
        self, ids: Ids, pair_ids: Ids | None = None, *, prepend_batch_axis: bool = False, **keywords: Any
    ) -> BatchEncoding:
        """A call's result from ids. What overflows comes as `overflowing_tokens` and `num_truncated_tokens`."""
        options = self._options(keywords)
        if options.return_offsets_mapping:
            raise InputError("Ids have no offsets. Call the tokenizer on the text for those.")
        layout = self._layout(pair_ids is not None, options.add_special_tokens)
        texts = [list(to_python(text)) for text in (ids, pair_ids) if text is not None]
        columns = self._assemble(
            [[list(text)] for text in texts], layout, options._replace(return_overflowing_tokens=False)
        )
        row = {name: rows[0] for name, rows in columns.items()}
        if options.return_overflowing_tokens and (cut := self._truncation(options)):
            if pair_ids is not None and cut.strategy is TruncationStrategy.LONGEST_FIRST:
                raise InputError("Overflow from both texts is not one list. Use 'only_first' or 'only_second'.")
            excess = max(sum(map(len, texts)) + layout.special_count - cut.length, 0)
            overflow = self.truncate_sequences(ids, pair_ids, excess, cut.strategy, cut.stride)[2]
            row |= {"overflowing_tokens": overflow, "num_truncated_tokens": excess}
        return BatchEncoding(row, None, options.return_tensors, prepend_batch_axis)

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
        first = next(iter(given[main]), None)
        single = first is not None and not isinstance(to_python(first), list | tuple)
        return_tensors = return_tensors or tensor_type(given[main]) or (None if single else tensor_type(first))
        columns = {name: list(map(_row, [column] if single else column)) for name, column in given.items()}
        if any(len(rows) != len(columns[main]) for rows in columns.values()):
            raise InputError(f"Every column needs one entry for each of the {len(columns[main])} rows of {main}.")
        if "attention_mask" not in columns and self._wanted("attention_mask", return_attention_mask):
            columns["attention_mask"] = [[1] * len(row) for row in columns[main]]
        side = padding_side or self.padding_side
        if plan := choose_padding(padding, max_length, self.model_max_length, pad_to_multiple_of, side):
            self._pad(columns, main, plan)
        if ROW_INDICES in columns:
            columns[ROW_INDICES] = list(map(row_indices, columns[ROW_INDICES]))
        return BatchEncoding(
            {name: rows[0] if single else rows for name, rows in columns.items()}, None, return_tensors
        )

    def _options(self, keywords: dict[str, Any]) -> Options:
        if keywords.keys() <= _OPTION_NAMES:
            return Options(**keywords)
        keywords = {_OLDER_NAMES.get(name, name): value for name, value in keywords.items() if value is not None}
        keywords.pop("return_dict", None)
        if keywords.pop("pad_to_max_length", False):
            keywords["padding"] = "max_length"
        if unknown := sorted(keywords.keys() - _OPTION_NAMES):
            raise InputTypeError(f"Unknown keyword arguments {unknown}. The known ones are {sorted(_OPTION_NAMES)}.")
        return Options(**keywords)

    def _truncation(self, options: Options) -> Truncation | None:
        side, padded = options.truncation_side or self.truncation_side, bool(options.padding)
        return choose_truncation(
            options.truncation, padded, options.max_length, self.model_max_length, options.stride, side
        )

    def _wanted(self, column: str, asked: bool | None) -> bool:
        return column in self.model_input_names if asked is None else asked

    def _assemble(
        self, encoded: list[list[list[int]]], layout: Layout, options: Options, aligner: Aligner | None = None
    ) -> Columns:
        """`encoded` has the first texts' ids, and for pairs the second texts'. Its lists are used up."""
        side, multiple = options.padding_side or self.padding_side, options.pad_to_multiple_of
        padding = choose_padding(options.padding, options.max_length, self.model_max_length, multiple, side)
        rows: list[Sequence[list[int]]] = list(zip(*encoded, strict=True))
        samples: Sequence[int] = range(len(rows))
        if truncation := self._truncation(options):
            if padding and multiple and truncation.length % multiple:
                raise InputError(
                    f"max_length ({truncation.length}) must be a multiple of pad_to_multiple_of ({multiple})."
                )
            cuts = [
                (sample, window)
                for sample, row in enumerate(rows)
                for window in windows(
                    list(map(len, row)), layout.special_count, truncation, options.return_overflowing_tokens
                )
            ]
            rows = [[ids[part] for ids, part in zip(rows[sample], window, strict=True)] for sample, window in cuts]
            samples = [sample for sample, _ in cuts]
            if aligner is not None:
                aligner.windows = cuts
        columns: Columns = {"input_ids": []}
        if self._wanted("token_type_ids", options.return_token_type_ids):
            columns["token_type_ids"] = list(map(layout.type_ids, rows))
        if options.return_special_tokens_mask:
            columns["special_tokens_mask"] = list(map(layout.special_mask, rows))
        columns["input_ids"] = ids = list(map(layout.wrap, rows))
        if self._wanted("attention_mask", options.return_attention_mask):
            columns["attention_mask"] = [[1] * len(row) for row in ids]
        if self._wanted("position_ids", options.return_position_ids):
            columns["position_ids"] = [list(range(len(row))) for row in ids]
        if options.return_length:
            columns["length"] = list(map(len, ids))
        if options.return_overflowing_tokens:
            columns["overflow_to_sample_mapping"] = list(samples)
        if padding:
            amounts = self._pad(columns, "input_ids", padding)
            if aligner is not None:
                aligner.padding = amounts, padding.left, self.pad_token_id, self.pad_token_type_id
        return columns

    def _pad(self, columns: Columns, main: str, padding: Padding) -> list[int]:
        if (pad_id := self.pad_token_id) is None:
            raise InputError(
                "Padding needs a pad token, and there is none. Set `tokenizer.pad_token = tokenizer.eos_token`,"
                " or add one with `tokenizer.add_special_tokens({'pad_token': '[PAD]'})`."
            )
        fills = {"token_type_ids": self.pad_token_type_id, "special_tokens_mask": 1, "labels": -100}
        return pad_columns(columns, main, padding, {**fills, **self.column_padding, main: pad_id})


_OPTION_NAMES = frozenset(Options._fields)
_OLDER_NAMES = {
    "max_seq_len": "max_length",
    "pad_to_max_seq_len": "pad_to_max_length",
    "truncation_strategy": "truncation",
    "add_prefix": "add_prefix_space",
}


def _by_column(rows: Sequence[Mapping[str, Any]]) -> Columns:
    if not all(isinstance(row, Mapping) and row.keys() == rows[0].keys() for row in rows):
        raise InputTypeError("Padding takes a dict of columns, or a list of dicts that all have the same keys.")
    return {name: [row[name] for row in rows] for name in rows[0]} if rows else {"input_ids": []}


def _row(value: Any) -> Any:
    value = to_python(value)
    if not isinstance(value, list | tuple):
        return value
    return list(map(to_python, value)) if value and type(value[0]) not in (int, tuple) else list(value)
