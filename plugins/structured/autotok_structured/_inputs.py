"""Checks and shapes that the tokenizers here share."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from autotok import BatchEncoding, PreTrainedTokenizer
from autotok.errors import ConfigError, InputError, InputTypeError

Rows = Mapping[str, Any] | Sequence[Mapping[str, Any]]


def listed(value: Any, name: str, count: int | None = None, each: str = "") -> list[Any]:
    """A list, tuple or array as a list. With `count`, it has one item for each of that many things called `each`."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple):
        raise InputTypeError(f"{name} must be a list, not {value!r:.60}.")
    if count is not None and len(value) != count:
        raise InputError(f"{name} needs one item for each {each}: expected {count}, and got {len(value)}.")
    return list(value)


def per_sample(value: Any, name: str, count: int, single: bool) -> list[Any]:
    """An optional argument that goes with the samples, as one value for each."""
    return [value] * count if single or value is None else listed(value, name, count, "sample of the batch")


def strings(value: Any, name: str, count: int | None = None, each: str = "") -> list[str]:
    items = listed(value, name, count, each)
    if wrong := [item for item in items if not isinstance(item, str)]:
        raise InputTypeError(f"{name} must hold strings, not {wrong[0]!r:.60}.")
    return items


def index_pairs(value: Any, name: str, meaning: str) -> list[tuple[int, int]]:
    pairs = [listed(item, f"Each {meaning} of {name}") for item in listed(value, name)]
    if wrong := [pair for pair in pairs if len(pair) != 2 or not all(hasattr(n, "__index__") for n in pair)]:
        raise InputTypeError(f"Each {meaning} of {name} must be two whole numbers, not {wrong[0]!r:.60}.")
    return [(int(first), int(second)) for first, second in pairs]


def bad_setting(tokenizer: PreTrainedTokenizer, name: str, expected: str) -> ConfigError:
    cause = f"{name}: expected {expected}, found {getattr(tokenizer, name)!r:.60}"
    return ConfigError(tokenizer.name_or_path or type(tokenizer).__name__, cause, "Correct the value or remove it.")


def whole_setting(tokenizer: PreTrainedTokenizer, name: str, least: int = 0) -> int:
    value = getattr(tokenizer, name)
    if type(value) is not int or value < least:
        raise bad_setting(tokenizer, name, f"a whole number from {least}")
    return value


def spelling(token: Any) -> str:
    """The text of a token that a config gives as a string or as an object."""
    return str(token["content"] if isinstance(token, Mapping) else token)


def as_batch(rows: Rows) -> tuple[dict[str, Any], bool]:
    """What `pad` takes as the columns of a batch, and whether it was a single row."""
    if not isinstance(rows, Mapping):
        if not all(isinstance(row, Mapping) and row.keys() == rows[0].keys() for row in rows):
            raise InputTypeError("Pass a dict of columns, or a list of dicts that all have the same keys.")
        return {name: [row[name] for row in rows] for name in rows[0]} if rows else {"input_ids": []}, False
    first: Any = next(iter(rows.get("input_ids", ())), [])
    single = not isinstance(first, list | tuple) and not getattr(first, "ndim", 0)
    return {name: [column] if single else column for name, column in rows.items()}, single


def first_row(batch: BatchEncoding) -> BatchEncoding:
    """Take the batch axis off a batch of one; its look-ups keep working."""
    batch.update({name: rows[0] for name, rows in batch.items()})
    return batch


def finished(batch: BatchEncoding, single: bool, return_tensors: str | None) -> BatchEncoding:
    """Tensors always have a batch axis; lists have one only for a batch."""
    return first_row(batch) if single and return_tensors is None else batch.convert_to_tensors(return_tensors)


def take_padding(keywords: dict[str, Any]) -> dict[str, Any]:
    """Move the keywords of a call that are for `pad` out of it. Truncation needs `max_length` too, so that stays."""
    names = ("pad_to_multiple_of", "padding_side", "return_attention_mask")
    taken = {name: keywords.pop(name, None) for name in names}
    return taken | {"padding": keywords.pop("padding", False), "max_length": keywords.get("max_length")}


def by_name_only(positional: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """Each class of transformers has its own order of arguments here, so a position could be misread."""
    if positional:
        raise InputTypeError("With boxes, entities or a table, only two inputs go by position. Name the others.")
    return keywords


class AnnotatedTextTokenizer(PreTrainedTokenizer):
    """Sends `encode` and `encode_plus` to the call when they have one of its own keywords."""

    _annotations: ClassVar[tuple[str, ...]]

    def encode_plus(self, text: Any, text_pair: Any = None, *positional: Any, **keywords: Any) -> BatchEncoding:
        if keywords.keys() & self._annotations:
            return self(text, text_pair, **by_name_only(positional, keywords))
        return super().encode_plus(text, text_pair, *positional, **keywords)
