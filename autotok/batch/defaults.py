"""The defaults that a call takes from its tokenizer, and the log lines that are given once for each."""

from collections.abc import Mapping
from typing import Any, Protocol


class Defaults(Protocol):
    model_max_length: int
    model_input_names: list[str]
    padding_side: str
    truncation_side: str
    pad_token_type_id: int

    @property
    def pad_token_id(self) -> int | None: ...
    @property
    def column_padding(self) -> Mapping[str, Any]: ...
    @property
    def deprecation_warnings(self) -> dict[str, bool]: ...
    @property
    def _further_columns(self) -> tuple[str, ...]: ...


def is_wanted(defaults: Defaults, column: str, asked: bool | None) -> bool:
    return column in defaults.model_input_names or column in defaults._further_columns if asked is None else asked


def log_once(defaults: Defaults, key: str, message: str) -> None:
    if not defaults.deprecation_warnings.get(key):
        import logging

        defaults.deprecation_warnings[key] = True
        logging.getLogger("autotok").warning(message)


def note_length(defaults: Defaults, length: int) -> None:
    if length > defaults.model_max_length > 0:
        log_once(
            defaults,
            "sequence-length-is-longer-than-the-specified-maximum",
            f"A sequence has {length} tokens, and the model takes {defaults.model_max_length}. "
            "Pass truncation=True if it goes to the model as it is, or verbose=False if not.",
        )
