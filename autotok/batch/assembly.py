"""From ids to model inputs: truncation, the template, the other columns, padding."""

from collections.abc import Sequence
from operator import imul

from autotok.batch.alignment import Rows
from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.collation import pad_to, plan_padding
from autotok.batch.defaults import Defaults, is_wanted, log_once, note_length
from autotok.batch.keywords import Options
from autotok.batch.options import Truncation, TruncationStrategy, choose_truncation
from autotok.batch.padding import Columns
from autotok.batch.truncation import kept_lengths, windows
from autotok.errors import InputError
from autotok.pipeline.template import SpecialTokenLayout

Ids = Sequence[int]


def prepare(
    defaults: Defaults, layout: SpecialTokenLayout, sequences: Sequence[Ids], options: Options, prepend_batch_axis: bool
) -> BatchEncoding:
    """One row from ids. What overflows comes as `overflowing_tokens` and `num_truncated_tokens`."""
    texts = list(map(list, sequences))
    columns = assemble(
        defaults, [[list(text)] for text in texts], layout, options._replace(return_overflowing_tokens=False)
    )
    row = {name: rows[0] for name, rows in columns.items()}
    if options.return_overflowing_tokens:
        row |= {"overflowing_tokens": [], "num_truncated_tokens": 0}
    if options.return_overflowing_tokens and (cut := plan_truncation(defaults, options)):
        if len(texts) == 2 and cut.strategy is TruncationStrategy.LONGEST_FIRST:
            raise InputError("Overflow from both texts is not one list. Use 'only_first' or 'only_second'.")
        excess = max(sum(map(len, texts)) + layout.special_count - cut.length, 0)
        overflow = shortened(texts, excess, cut.strategy, cut.stride, cut.left)[1]
        row |= {"overflowing_tokens": overflow, "num_truncated_tokens": excess}
    return BatchEncoding(row, None, options.return_tensors, prepend_batch_axis)


def plan_truncation(defaults: Defaults, options: Options) -> Truncation | None:
    side, padded = options.truncation_side or defaults.truncation_side, bool(options.padding)
    plan = choose_truncation(
        options.truncation, padded, options.max_length, defaults.model_max_length, options.stride or 0, side
    )
    if plan is None and options.truncation and options.truncation != "do_not_truncate" and options.verbose:
        message = "Nothing is truncated: this tokenizer has no model_max_length. Pass max_length."
        log_once(defaults, "Asking-to-truncate-to-max_length", message)
    return plan


def assemble(
    defaults: Defaults,
    encoded: list[list[list[int]]],
    layout: SpecialTokenLayout,
    options: Options,
    record: Rows | None = None,
) -> Columns:
    """`encoded` has the first texts' ids, and for pairs the second texts'. Its lists are used up."""
    if options.return_offsets_mapping and record is None:
        raise InputError("Ids and tokens have no offsets. Call the tokenizer on the text for those.")
    padding, limit, multiple = None, options.max_length, options.pad_to_multiple_of
    if options.padding:
        padding = plan_padding(defaults, options)
    samples: Sequence[int] = range(len(encoded[0]))
    if (options.truncation or limit is not None) and (truncation := plan_truncation(defaults, options)):
        if padding and multiple and truncation.length % multiple:
            raise InputError(f"max_length ({truncation.length}) must be a multiple of pad_to_multiple_of ({multiple}).")
        cuts = [
            (sample, window)
            for sample, row in enumerate(zip(*encoded, strict=True))
            for window in windows(
                list(map(len, row)), layout.special_count, truncation, options.return_overflowing_tokens
            )
        ]
        encoded = [[side[sample][window[at]] for sample, window in cuts] for at, side in enumerate(encoded)]
        samples = [sample for sample, _ in cuts]
        if record is not None:
            record.windows = cuts
    columns: Columns = {"input_ids": []}
    has_types = is_wanted(defaults, "token_type_ids", options.return_token_type_ids)
    if has_types and layout.only_type_id is None:
        columns["token_type_ids"] = list(map(layout.type_ids, zip(*encoded, strict=True)))
    special = list(map(layout.special_mask, zip(*encoded, strict=True))) if options.return_special_tokens_mask else None
    columns["input_ids"] = ids = list(map(layout.wrap, zip(*encoded, strict=True)))
    lengths = list(map(len, ids))
    constants: dict[str, int] = {}
    if has_types and layout.only_type_id is not None:
        constants["token_type_ids"] = layout.only_type_id
    if is_wanted(defaults, "attention_mask", options.return_attention_mask):
        constants["attention_mask"] = 1
    columns |= _constant_columns(constants, lengths)
    if special is not None:
        columns["special_tokens_mask"] = special
    if is_wanted(defaults, "position_ids", options.return_position_ids):
        columns["position_ids"] = [list(range(length)) for length in lengths]
    if options.return_length:
        columns["length"] = lengths
    if options.return_overflowing_tokens:
        columns["overflow_to_sample_mapping"] = list(samples)
    if limit is None and options.verbose and lengths:
        note_length(defaults, max(lengths))
    if padding:
        amounts = pad_to(defaults, columns, "input_ids", padding)
        if record is not None:
            record.padding = amounts, padding.left, defaults.pad_token_id or 0, defaults.pad_token_type_id
    if options.return_offsets_mapping and record is not None:
        columns["offset_mapping"] = [record.column(row, "offsets") for row in range(len(record))]
    return columns


def _constant_columns(values: dict[str, int], lengths: list[int]) -> Columns:
    """New lists set off the garbage collector, which reads all their items. So they grow only once all are made."""
    seeds = {name: [[value] for _ in lengths] for name, value in values.items()}
    return {name: list(map(imul, rows, lengths)) for name, rows in seeds.items()}


def shortened(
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
