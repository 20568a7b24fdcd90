"""From text to model inputs: the shapes of input that a call takes, and its way through engine and assembly."""

from collections.abc import Sequence
from contextvars import ContextVar
from itertools import chain
from typing import Any

from autotok.batch.alignment import Encodings, Rows
from autotok.batch.assembly import assemble, plan_truncation
from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.defaults import Defaults, is_wanted, note_length
from autotok.batch.keywords import Options
from autotok.batch.tensors import to_python
from autotok.calls.early_cut import encode_kept
from autotok.engine.protocol import Runner
from autotok.errors import InputError, InputTypeError
from autotok.memo import lazy
from autotok.offsets.alignments import Alignment, FromIds, by_running_sums, encode_texts
from autotok.pipeline.template import SpecialTokenLayout

Input = str | Sequence[str] | Sequence[Sequence[str]] | Sequence[Sequence[Sequence[str]]]
Inputs = list[list[Any]]  # the first texts, and for pairs the second texts
CallPlan = tuple[Runner, SpecialTokenLayout]  # what gives the ids of each text, and what goes around them

_LONG = 500  # characters; of a shorter text, an early cut saves nothing
ONE_ROW_KEYWORDS = frozenset(
    {"add_special_tokens", "return_tensors", "verbose"}
    | {"return_token_type_ids", "return_attention_mask", "return_offsets_mapping"}
)

# The tokenizers inside `as_target_tokenizer`, for this thread or task alone.
ON_TARGET_SIDE: ContextVar[tuple[object, ...]] = ContextVar("on_target_side", default=())


def split_inputs(text: Any, pair: Any, words: bool | str, batch: bool = False) -> tuple[Inputs, bool]:
    """A text, a pair or a batch of either as `Inputs`, and whether it was a single one."""
    text, pair = listed(text), None if pair is None else listed(pair)
    if isinstance(text, str) or (words and not batch and (not text or isinstance(text[0], str))):
        return [[text]] if pair is None else [[text], [pair]], True
    if pair is not None:
        if isinstance(pair, str) or len(pair) != len(text):
            raise InputError(f"text is a batch of {len(text)}, so text_pair must be a batch of the same size.")
        return [text, pair], False
    if text and not isinstance(text[0], str) and (not words or _is_pair_of_word_lists(text[0])):
        if not all(isinstance(item, list | tuple) and len(item) == 2 for item in text):
            raise _not_text(text[0])
        return [list(side) for side in zip(*text, strict=True)], False
    return [text], False


def encode_inputs(defaults: Defaults, plan: CallPlan, inputs: Inputs, options: Options, single: bool) -> BatchEncoding:
    """With `is_split_into_words="token"`, the inputs are ids already."""
    engine, layout = plan
    rows, record = inputs, None
    if options.is_split_into_words != "token":
        encoded = _encode_sides(defaults, engine, inputs, layout, options)
        rows, sides = [ids for ids, _ in encoded], [alignment for _, alignment in encoded]
        record = Rows(engine.pipeline, layout, sides, len(inputs[0]))
    columns = assemble(defaults, rows, layout, options, record)
    encodings = None if record is None else Encodings(record)
    if single and options.return_tensors is None and not options.return_overflowing_tokens:
        return BatchEncoding({name: rows[0] for name, rows in columns.items()}, encodings)
    return BatchEncoding(columns, encodings, options.return_tensors)


def encode_text(defaults: Defaults, plan: CallPlan, text: str, options: Options) -> BatchEncoding:
    """`encode_inputs` for one text and `ONE_ROW_KEYWORDS`. The lists of a batch would double a short call's time."""
    engine, layout = plan
    if len(text) >= _LONG or engine.finders is None or is_wanted(defaults, "position_ids", None):
        return encode_inputs(defaults, plan, [[text]], options, True)
    found = by_running_sums(engine, text) if options.return_offsets_mapping else (engine.rows([text])[0], None)
    if found is None:  # a batch keeps the aligner's work for later look-ups
        return encode_inputs(defaults, plan, [[text]], options, True)
    ids, offsets = found
    row: dict[str, Any] = {"input_ids": ids}
    if is_wanted(defaults, "token_type_ids", options.return_token_type_ids):
        row["token_type_ids"] = layout.type_ids([ids])
    row["input_ids"] = ids = layout.wrap([ids])
    if is_wanted(defaults, "attention_mask", options.return_attention_mask):
        row["attention_mask"] = [1] * len(ids)
    if offsets is not None:
        row["offset_mapping"] = layout.arrange([offsets], (0, 0))
    if options.verbose:
        note_length(defaults, len(ids))
    return BatchEncoding(row, _OfOneText(plan, text), options.return_tensors, prepend_batch_axis=True)


class _OfOneText(Encodings):
    """Most results are never asked for a look-up, so this keeps only the text until then."""

    def __init__(self, plan: CallPlan, text: str) -> None:
        self._plan, self._text, self.made = plan, text, {}

    @lazy
    def rows(self) -> Rows:  # type: ignore[override]
        engine, layout = self._plan
        return Rows(engine.pipeline, layout, [FromIds(engine, [self._text])], 1)


def _encode_sides(
    defaults: Defaults, engine: Runner, inputs: Inputs, layout: SpecialTokenLayout, options: Options
) -> list[tuple[list[list[int]], Alignment]]:
    offsets = options.return_offsets_mapping
    if options.is_split_into_words:
        return [_encode_words(engine, texts, offsets) for texts in inputs]
    inputs = list(map(_checked, inputs))
    may_cut = (options.truncation or options.max_length) and not options.return_overflowing_tokens
    if may_cut and max(map(len, chain(*inputs)), default=0) >= _LONG and engine.finders is not None:
        truncation = plan_truncation(defaults, options)
        if truncation and (room := truncation.length - layout.special_count) > 0:
            return encode_kept(engine, inputs, room, truncation, offsets)
    return [encode_texts(engine, texts, offsets) for texts in inputs]


def _encode_words(engine: Runner, texts: list[Any], offsets: bool) -> tuple[list[list[int]], Alignment]:
    from autotok.offsets.words import encode_words  # it imports NumPy

    texts = [text if type(text) is list else [text] if isinstance(text, str) else listed(text) for text in texts]
    return encode_words(engine, _checked(list(chain.from_iterable(texts))), list(map(len, texts)), offsets)


def tokens_or_ids(items: Any) -> list[str | int]:
    found = list(map(to_python, listed(items)))
    if not all(isinstance(item, str | int) for item in found):
        raise _not_text(found)
    return found


def _checked(texts: list[Any]) -> list[str]:
    for text in texts:
        if type(text) is not str:
            if wrong := [text for text in texts if not isinstance(text, str)]:
                raise _not_text(wrong[0])
            return list(map(str.__str__, texts))
    return texts


def by_row(encoding: BatchEncoding) -> Any:
    """PaddleNLP's `return_dict=False`: a batch as a list of rows."""
    ids = encoding["input_ids"]
    if isinstance(ids, list) and ids and isinstance(ids[0], int):
        return encoding
    return [dict(zip(encoding, row, strict=True)) for row in zip(*encoding.values(), strict=True)]


def listed(value: Any) -> Any:
    """A string, or a new list: alignment comes later, and must not see the caller's changes."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes | dict | set) or not hasattr(value, "__iter__"):
        raise _not_text(value)
    return list(to_python(value))


def _is_pair_of_word_lists(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], list | tuple)


def _not_text(value: object) -> InputTypeError:
    return InputTypeError(
        f"Expected text, and got {value!r:.60}. Pass a string, a list of strings or a list of pairs; "
        "for lists of words, pass is_split_into_words=True."
    )
