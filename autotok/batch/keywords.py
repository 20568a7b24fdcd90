"""The keywords of a call: their types, their defaults, and the positions and older names that they also go by."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar

from autotok.errors import InputTypeError

Method = TypeVar("Method", bound=Callable[..., Any])


class Keywords(TypedDict, total=False):
    """What a type checker sees. docs/interface.md describes each."""

    add_special_tokens: bool
    padding: bool | str | None
    truncation: bool | str | None
    max_length: int | None
    stride: int
    is_split_into_words: bool | Literal["token"]
    pad_to_multiple_of: int | None
    padding_side: str | None
    return_tensors: str | None
    return_token_type_ids: bool | None
    return_attention_mask: bool | None
    return_overflowing_tokens: bool
    return_special_tokens_mask: bool
    return_offsets_mapping: bool
    return_length: bool
    verbose: bool
    return_position_ids: bool | None
    split_special_tokens: bool | None
    add_prefix_space: bool | None
    truncation_side: str | None
    return_dict: bool
    # Older spellings
    max_seq_len: int | None
    pad_to_max_seq_len: bool
    pad_to_max_length: bool
    truncation_strategy: str
    is_pretokenized: bool
    add_prefix: bool | None


class Options(NamedTuple):
    """The keywords with their defaults, in the order in which transformers takes them by position."""

    add_special_tokens: bool = True
    padding: bool | str | None = False
    truncation: bool | str | None = None
    max_length: int | None = None
    stride: int = 0
    is_split_into_words: bool | str = False
    pad_to_multiple_of: int | None = None
    padding_side: str | None = None
    return_tensors: str | None = None
    return_token_type_ids: bool | None = None
    return_attention_mask: bool | None = None
    return_overflowing_tokens: bool = False
    return_special_tokens_mask: bool = False
    return_offsets_mapping: bool = False
    return_length: bool = False
    verbose: bool = True
    return_position_ids: bool | None = None
    split_special_tokens: bool | None = None
    add_prefix_space: bool | None = None
    truncation_side: str | None = None
    return_dict: bool = True


CALL_ORDER = Options._fields[: Options._fields.index("verbose") + 1]
ENCODE_ORDER = (*CALL_ORDER[:5], "padding_side", "return_tensors")
PREPARE_ORDER = (*(name for name in CALL_ORDER if name != "is_split_into_words"), "prepend_batch_axis")

_DESCRIBED = """\
add_special_tokens: put the template's tokens around the text, such as `[CLS] A [SEP]`.
padding: True or "longest", or "max_length". `pad_to_multiple_of` rounds the length up.
truncation: True or "longest_first", "only_first" or "only_second".
max_length: the limit, special tokens included; by default `model_max_length`. Given alone, it truncates.
padding_side, truncation_side: "left" or "right", for this call.
return_overflowing_tokens: what is cut off follows in further rows, which share `stride` tokens.
is_split_into_words: a text is a list of words, or with "token" a list of tokens.
split_special_tokens: text that spells a special token is ordinary text.
add_prefix_space: the setting of that name, for this call.
return_tensors: "np", "pt", "pd", "jax" or "tf".
return_token_type_ids, return_attention_mask, return_position_ids: by default, whether `model_input_names` has it.
return_special_tokens_mask, return_offsets_mapping, return_length: add that column.
return_dict: False gives a batch as a list of rows.
verbose: log, once, a sequence that is longer than `model_max_length`."""

_DEFAULTS = Options()
_PARAMETERS = {
    name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
    for (name, annotation), default in zip(Options.__annotations__.items(), _DEFAULTS, strict=True)
}
_NAMES = frozenset(Options._fields)
_OLDER_NAMES = {
    "max_seq_len": "max_length",
    "pad_to_max_seq_len": "pad_to_max_length",
    "truncation_strategy": "truncation",
    "is_pretokenized": "is_split_into_words",
    "add_prefix": "add_prefix_space",
}


def shows_keywords(order: Sequence[str], unlisted: Sequence[str] = ()) -> Callable[[Method], Method]:
    """Lists the keywords in the signature and the docstring of a method that takes them as `*` and `**`."""

    def decorate(method: Method) -> Method:
        signature = inspect.signature(method)
        own = {name: p for name, p in signature.parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        known = {**_PARAMETERS, **own}
        leading = [name for name, p in own.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
        by_position = [known[name].replace(kind=inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in (*leading, *order)]
        rest = [parameter for name, parameter in known.items() if name not in (*leading, *order, *unlisted)]
        method.__signature__ = signature.replace(parameters=[*by_position, *rest])  # type: ignore[attr-defined]
        method.__doc__ = f"{inspect.cleandoc(method.__doc__ or '')}\n\n{_DESCRIBED}"
        return method

    return decorate


def by_name(positional: Sequence[Any], order: Sequence[str], keywords: Mapping[str, Any]) -> dict[str, Any]:
    if len(positional) > len(order):
        raise InputTypeError(f"Too many arguments by position. After the input they are {list(order)}.")
    named = dict(zip(order, positional, strict=False))
    if twice := sorted(named.keys() & keywords.keys()):
        raise InputTypeError(f"{twice} is given both by position and by name. Give it once.")
    return {**named, **keywords}


def read_options(keywords: Mapping[str, Any], positional: Sequence[Any] = ()) -> Options:
    if positional:
        keywords = by_name(positional, CALL_ORDER, keywords)
    if not keywords:
        return _DEFAULTS
    return Options(**(keywords if _NAMES.issuperset(keywords) else _in_todays_names(keywords)))


def _in_todays_names(keywords: Mapping[str, Any]) -> dict[str, Any]:
    named = {name: value for name, value in keywords.items() if value is not None}
    for older, name in _OLDER_NAMES.items():
        if older in named:
            value = named.pop(older)
            named[name] = named.get(name) or value
    if named.pop("pad_to_max_length", False) and not named.get("padding"):
        limited = "max_length" in named
        named |= {"padding": "max_length" if limited else "longest", "truncation": named.get("truncation", limited)}
    if unknown := sorted(named.keys() - _NAMES):
        raise InputTypeError(f"Unknown keyword arguments {unknown}. The known ones are {sorted(_NAMES)}.")
    return named
