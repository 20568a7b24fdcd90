"""Which methods of transformers and PaddleNLP a class overrides."""

from collections.abc import Collection
from typing import NamedTuple

from autotok.errors import PluginError

PREPARE, JOIN = "prepare_for_tokenization", "convert_tokens_to_string"
BUILD, TYPES = "build_inputs_with_special_tokens", "create_token_type_ids_from_sequences"
TARGET = "_switch_to_target_mode"
MODEL_HOOKS = {"_tokenize", "_convert_token_to_id", "_convert_id_to_token"}
_HOOKS = {*MODEL_HOOKS, PREPARE, JOIN, BUILD, TYPES, TARGET, "save_vocabulary", "save_resources"}
_VOCABULARY_HOOKS = {"vocab_size", "get_vocab"}
_NEVER_CALLED = {
    "_add_tokens": "add_tokens",
    "_batch_encode_plus": "__call__ and batch_encode_plus",
    "_encode_plus": "__call__ and encode_plus",
    "_pad": "pad, or set padding_side, model_input_names and column_padding",
}


class Hooks(NamedTuple):
    names: frozenset[str] = frozenset()
    reads_own_files: bool = False


def refuse_never_called(class_name: str, defined: Collection[str]) -> None:
    """The class would count on an override that has no effect."""
    for name, instead in _NEVER_CALLED.items():
        if name in defined:
            raise PluginError(f"{class_name} overrides {name}, which autotok never calls. Override {instead}.")


def hooks_among(defined: Collection[str], inherited: Hooks, has_family: bool) -> Hooks:
    """`defined` has all that the class, and its bases above ours, define."""
    names = set(defined)
    tokenizes, looks_up = names & {"_tokenize", "tokenize"}, {"__init__", "_convert_token_to_id", *_VOCABULARY_HOOKS}
    if inherited.reads_own_files or (not has_family and tokenizes and names & looks_up):
        return Hooks(frozenset(names & {*_HOOKS, *_VOCABULARY_HOOKS, "tokenize"} | {"_tokenize"}), True)
    return Hooks(frozenset(names & (_HOOKS | _VOCABULARY_HOOKS if names & MODEL_HOOKS else _HOOKS)))
