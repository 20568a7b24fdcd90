"""The named choices of a call, and how the many ways to ask for padding and truncation come to one."""

from enum import StrEnum
from typing import Any, NamedTuple, NoReturn

from autotok.errors import InputError, InputTypeError

_UNLIMITED_FROM = 10**20


class _Choice(StrEnum):
    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise InputError(f"{value!r} is not a valid {cls.__name__}. Choose one of {[member.value for member in cls]}.")


class PaddingStrategy(_Choice):
    """The values of the `padding` keyword."""

    LONGEST = "longest"
    MAX_LENGTH = "max_length"
    DO_NOT_PAD = "do_not_pad"


class TruncationStrategy(_Choice):
    """The values of the `truncation` keyword."""

    ONLY_FIRST = "only_first"
    ONLY_SECOND = "only_second"
    LONGEST_FIRST = "longest_first"
    DO_NOT_TRUNCATE = "do_not_truncate"


class TensorType(_Choice):
    """The values of the `return_tensors` keyword."""

    NUMPY = "np"
    PYTORCH = "pt"
    PADDLE = "pd"
    JAX = "jax"
    TENSORFLOW = "tf"

    @classmethod
    def _missing_(cls, value: object) -> Any:
        return cls.PADDLE if value == "paddle" else super()._missing_(value)


class Padding(NamedTuple):
    length: int | None  # None pads to the longest row
    multiple_of: int | None
    left: bool


class Truncation(NamedTuple):
    strategy: TruncationStrategy
    length: int
    stride: int
    left: bool


def is_left(side: str, name: str) -> bool:
    if side not in ("left", "right"):
        raise InputError(f"{name} must be 'left' or 'right', not {side!r}.")
    return side == "left"


def checked_count(value: Any, name: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputTypeError(f"{name} must be a whole number, not {value!r}.")
    if value < 0:
        raise InputError(f"{name} cannot be negative, and is {value}.")
    return int(value)


def choose_padding(
    padding: bool | str | None, max_length: int | None, model_max_length: int, multiple_of: int | None, side: str
) -> Padding | None:
    if not padding:
        return None
    strategy = PaddingStrategy.LONGEST if padding is True else PaddingStrategy(padding)
    length = _limit(max_length, model_max_length) if strategy is PaddingStrategy.MAX_LENGTH else None
    if length is None and strategy is not PaddingStrategy.LONGEST:
        return None
    return Padding(
        length, multiple_of and checked_count(multiple_of, "pad_to_multiple_of"), is_left(side, "padding_side")
    )


def choose_truncation(
    truncation: bool | str | None, padded: bool, max_length: int | None, model_max_length: int, stride: int, side: str
) -> Truncation | None:
    if truncation is None:  # as in transformers, a length with no other use truncates
        truncation = max_length is not None and not padded
    if not truncation:
        return None
    strategy = TruncationStrategy.LONGEST_FIRST if truncation is True else TruncationStrategy(truncation)
    length = _limit(max_length, model_max_length)
    if length is None or strategy is TruncationStrategy.DO_NOT_TRUNCATE:
        return None
    return Truncation(strategy, length, checked_count(stride, "stride"), is_left(side, "truncation_side"))


def _limit(max_length: int | None, model_max_length: int) -> int | None:
    if max_length is not None:
        return checked_count(max_length, "max_length")
    return int(model_max_length) if model_max_length < _UNLIMITED_FROM else None
