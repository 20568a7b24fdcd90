"""From ids to model inputs: truncation, the template, the other columns, padding."""

from collections.abc import Sequence
from typing import Any, Unpack

from autotok.errors import InputError
from autotok.pipeline.template import Layout
from autotok.tokenizer.alignment import Aligner
from autotok.tokenizer.batch_encoding import BatchEncoding
from autotok.tokenizer.collation import CollationMethods
from autotok.tokenizer.keywords import PREPARE_ORDER, Keywords, Options, by_name, read_options
from autotok.tokenizer.options import Truncation, TruncationStrategy, checked_count, choose_truncation, is_left
from autotok.tokenizer.padding import Columns
from autotok.tokenizer.tensors import to_python
from autotok.tokenizer.truncation import kept_lengths, windows

Ids = Sequence[int]


class AssemblyMethods(CollationMethods):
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
        texts = [list(to_python(text)) for text in (ids, pair_ids) if text is not None]
        strategy, left = TruncationStrategy(truncation_strategy), is_left(self.truncation_side, "truncation_side")
        kept, removed = _shortened(texts, num_tokens_to_remove, strategy, checked_count(stride, "stride"), left)
        return kept[0], None if pair_ids is None else kept[1], removed

    def prepare_for_model(
        self,
        ids: Ids,
        pair_ids: Ids | None = None,
        *positional: Any,
        prepend_batch_axis: bool = False,
        **keywords: Unpack[Keywords],
    ) -> BatchEncoding:
        """A call's result from ids. What overflows comes as `overflowing_tokens` and `num_truncated_tokens`."""
        named = by_name(positional, PREPARE_ORDER, keywords)
        prepend_batch_axis = named.pop("prepend_batch_axis", prepend_batch_axis)
        return self._prepare(ids, pair_ids, read_options(named), prepend_batch_axis)

    def _prepare(
        self, ids: Ids, pair_ids: Ids | None, options: Options, prepend_batch_axis: bool, target: bool = False
    ) -> BatchEncoding:
        layout = self._layout(pair_ids is not None, options.add_special_tokens, target)
        texts = [list(to_python(text)) for text in (ids, pair_ids) if text is not None]
        columns = self._assemble(
            [[list(text)] for text in texts], layout, options._replace(return_overflowing_tokens=False)
        )
        row = {name: rows[0] for name, rows in columns.items()}
        if options.return_overflowing_tokens:
            row |= {"overflowing_tokens": [], "num_truncated_tokens": 0}
        if options.return_overflowing_tokens and (cut := self._truncation(options)):
            if pair_ids is not None and cut.strategy is TruncationStrategy.LONGEST_FIRST:
                raise InputError("Overflow from both texts is not one list. Use 'only_first' or 'only_second'.")
            excess = max(sum(map(len, texts)) + layout.special_count - cut.length, 0)
            overflow = _shortened(texts, excess, cut.strategy, cut.stride, cut.left)[1]
            row |= {"overflowing_tokens": overflow, "num_truncated_tokens": excess}
        return BatchEncoding(row, None, options.return_tensors, prepend_batch_axis)

    def _truncation(self, options: Options) -> Truncation | None:
        side, padded = options.truncation_side or self.truncation_side, bool(options.padding)
        plan = choose_truncation(
            options.truncation, padded, options.max_length, self.model_max_length, options.stride or 0, side
        )
        if plan is None and options.truncation and options.truncation != "do_not_truncate" and options.verbose:
            message = "Nothing is truncated: this tokenizer has no model_max_length. Pass max_length."
            self._log_once("Asking-to-truncate-to-max_length", message)
        return plan

    def _note_length(self, length: int) -> None:
        if length > self.model_max_length > 0:
            self._log_once(
                "sequence-length-is-longer-than-the-specified-maximum",
                f"A sequence has {length} tokens, and the model takes {self.model_max_length}. "
                "Pass truncation=True if it goes to the model as it is, or verbose=False if not.",
            )

    def _assemble(
        self, encoded: list[list[list[int]]], layout: Layout, options: Options, aligner: Aligner | None = None
    ) -> Columns:
        """`encoded` has the first texts' ids, and for pairs the second texts'. Its lists are used up."""
        if options.return_offsets_mapping and aligner is None:
            raise InputError("Ids and tokens have no offsets. Call the tokenizer on the text for those.")
        padding, limit, multiple = None, options.max_length, options.pad_to_multiple_of
        if options.padding:
            padding = self._padding(options.padding, limit, multiple, options.padding_side, options.verbose)
        rows: list[Sequence[list[int]]] = list(zip(*encoded, strict=True))
        samples: Sequence[int] = range(len(rows))
        if (options.truncation or limit is not None) and (truncation := self._truncation(options)):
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
            rows = [list(map(list.__getitem__, rows[sample], window)) for sample, window in cuts]
            samples = [sample for sample, _ in cuts]
            if aligner is not None:
                aligner.windows = cuts
        columns: Columns = {"input_ids": []}
        if self._wanted("token_type_ids", options.return_token_type_ids):
            columns["token_type_ids"] = list(map(layout.type_ids, rows))
        special = list(map(layout.special_mask, rows)) if options.return_special_tokens_mask else None
        columns["input_ids"] = ids = list(map(layout.wrap, rows))
        lengths = list(map(len, ids))
        if self._wanted("attention_mask", options.return_attention_mask):
            columns["attention_mask"] = [[1] * length for length in lengths]
        if special is not None:
            columns["special_tokens_mask"] = special
        if self._wanted("position_ids", options.return_position_ids):
            columns["position_ids"] = [list(range(length)) for length in lengths]
        if options.return_length:
            columns["length"] = lengths
        if options.return_overflowing_tokens:
            columns["overflow_to_sample_mapping"] = list(samples)
        if limit is None and options.verbose and lengths:
            self._note_length(max(lengths))
        if padding:
            amounts = self._pad_to(columns, "input_ids", padding)
            if aligner is not None:
                aligner.padding = amounts, padding.left, self.pad_token_id, self.pad_token_type_id
        return columns


def _shortened(
    texts: list[list[int]], excess: int, strategy: TruncationStrategy, stride: int, left: bool
) -> tuple[list[list[int]], list[int]]:
    """The texts without `excess` tokens, and what was removed, unless that may come from both."""
    if excess <= 0 or strategy is TruncationStrategy.DO_NOT_TRUNCATE:
        return texts, []
    kept, removed, lengths = [], [], list(map(len, texts))
    for text, size in zip(texts, kept_lengths(lengths, max(sum(lengths) - excess, 0), strategy), strict=True):
        cut = len(text) - size
        if cut and (len(texts) == 1 or strategy is not TruncationStrategy.LONGEST_FIRST):
            removed = text[: cut + stride] if left else text[max(size - stride, 0) :]
        kept.append(text[cut:] if left else text[:size])
    return kept, removed
