"""From text to model inputs: the shapes of input that a call takes, and its way through engine and assembly."""

from collections.abc import Sequence
from contextvars import ContextVar
from itertools import chain
from typing import Any

from autotok.batch.alignment import Encodings, Rows
from autotok.batch.assembly import assemble, plan_truncation, prepare
from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.keywords import Options
from autotok.batch.tensors import to_python
from autotok.core.compiled import Compiled
from autotok.core.early_cut import encode_kept
from autotok.engine.protocol import Runner
from autotok.errors import InputError, InputTypeError
from autotok.offsets.alignments import Alignment, encode_texts
from autotok.pipeline.template import Layout

Input = str | Sequence[str] | Sequence[Sequence[str]] | Sequence[Sequence[Sequence[str]]]

_LONG = 500  # characters; of a shorter text, an early cut saves nothing

# The tokenizers inside `as_target_tokenizer`, for this thread or task alone.
ON_TARGET_SIDE: ContextVar[tuple[object, ...]] = ContextVar("on_target_side", default=())


def encode_any(
    compiled: Compiled, text: Any, pair: Any, options: Options, *, target: bool = False, batch: bool = False
) -> BatchEncoding:
    """A text, a pair, or a batch of either."""
    if type(text) is str and pair is None:
        return _encode(compiled, [[text]], options, single=True, target=target)
    words = options.is_split_into_words
    text, pair = _listed(text), None if pair is None else _listed(pair)
    if isinstance(text, str) or (words and not batch and (not text or isinstance(text[0], str))):
        return _encode(compiled, [[text]] if pair is None else [[text], [pair]], options, single=True, target=target)
    if pair is not None:
        if isinstance(pair, str) or len(pair) != len(text):
            raise InputError(f"text is a batch of {len(text)}, so text_pair must be a batch of the same size.")
        return _encode(compiled, [text, pair], options, target=target)
    if text and not isinstance(text[0], str) and (not words or _is_pair_of_word_lists(text[0])):
        if not all(isinstance(item, list | tuple) and len(item) == 2 for item in text):
            raise _not_text(text[0])
        return _encode(compiled, [list(side) for side in zip(*text, strict=True)], options, target=target)
    return _encode(compiled, [text], options, target=target)


def encode_one(compiled: Compiled, text: Any, pair: Any, options: Options) -> BatchEncoding:
    """One text or pair. A list holds words with `is_split_into_words`, and otherwise tokens or ids."""
    parts = [_listed(part) for part in ((text,) if pair is None else (text, pair))]
    words, tokenizer = options.is_split_into_words, compiled.owner
    if all(isinstance(part, str) or (words and not (part and isinstance(part[0], int))) for part in parts):
        return _encode(compiled, [[part] for part in parts], options, single=True)
    first, *second = (_ids_of(tokenizer, part) for part in parts)
    layout = compiled.layout(bool(second), options.add_special_tokens, tokenizer in ON_TARGET_SIDE.get())
    return prepare(tokenizer, layout, first, second[0] if second else None, options, True)


def _encode(
    compiled: Compiled, inputs: list[list[Any]], options: Options, *, single: bool = False, target: bool = False
) -> BatchEncoding:
    """`inputs` has the first texts, and for pairs the second texts."""
    tokenizer, words, offsets = compiled.owner, options.is_split_into_words, options.return_offsets_mapping
    target = target or tokenizer in ON_TARGET_SIDE.get()
    layout = compiled.layout(len(inputs) == 2, options.add_special_tokens, target)
    record = None
    if words == "token":
        rows = [[_ids_of(tokenizer, _listed(tokens)) for tokens in texts] for texts in inputs]
    else:
        split = tokenizer.split_special_tokens if options.split_special_tokens is None else options.split_special_tokens
        prefix = options.add_prefix_space
        if prefix is None and words and compiled.family.space_before_words:
            prefix = True
        engine = compiled.engine(target, split, prefix)
        encoded = _encode_sides(tokenizer, engine, inputs, layout, options)
        rows, sides = [ids for ids, _ in encoded], [alignment for _, alignment in encoded]
        record = Rows(engine.pipeline, layout, sides, len(inputs[0]))
    columns = assemble(tokenizer, rows, layout, options, record)
    if offsets and record is not None:
        columns["offset_mapping"] = [record.column(row, "offsets") for row in range(len(record))]
    encodings = None if record is None else Encodings(record)
    if single and options.return_tensors is None and not options.return_overflowing_tokens:
        return BatchEncoding({name: rows[0] for name, rows in columns.items()}, encodings)
    return BatchEncoding(columns, encodings, options.return_tensors)


def _encode_sides(
    tokenizer: Any, engine: Runner, inputs: list[list[Any]], layout: Layout, options: Options
) -> list[tuple[list[list[int]], Alignment]]:
    offsets = options.return_offsets_mapping
    if options.is_split_into_words:
        return [_encode_words(engine, texts, offsets) for texts in inputs]
    inputs = list(map(_checked, inputs))
    may_cut = (options.truncation or options.max_length) and not options.return_overflowing_tokens
    if may_cut and max(map(len, chain(*inputs)), default=0) >= _LONG and engine.finders is not None:
        truncation = plan_truncation(tokenizer, options)
        if truncation and (room := truncation.length - layout.special_count) > 0:
            return encode_kept(engine, inputs, room, truncation, offsets)
    return [encode_texts(engine, texts, offsets) for texts in inputs]


def _encode_words(engine: Runner, texts: list[Any], offsets: bool) -> tuple[list[list[int]], Alignment]:
    from autotok.offsets.words import encode_words  # it imports NumPy

    texts = [text if type(text) is list else [text] if isinstance(text, str) else _listed(text) for text in texts]
    return encode_words(engine, _checked(list(chain.from_iterable(texts))), list(map(len, texts)), offsets)


def _ids_of(tokenizer: Any, items: Any) -> list[int]:
    if isinstance(items, str):
        return tokenizer.encode(items, add_special_tokens=False, verbose=False)  # type: ignore[no-any-return]
    items = list(map(to_python, items))
    if not all(isinstance(item, str | int) for item in items):
        raise _not_text(items)
    return [tokenizer.convert_tokens_to_ids(item) if isinstance(item, str) else item for item in items]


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


def _listed(value: Any) -> Any:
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
