"""The methods that subclasses written for transformers or PaddleNLP override, turned into a pipeline.

The defaults here run the family's own stages, so an override may call `super()`.
"""

import inspect
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from autotok.engine.detokenizer import Detokenizer
from autotok.engine.slow import SlowEngine
from autotok.errors import AutotokWarning
from autotok.files.source import Source
from autotok.files.writing import write_files
from autotok.pipeline.model import Model
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.template import Layout, Slot, Template
from autotok.tokenizer.assembly import Ids
from autotok.tokenizer.construction import ConstructionMethods
from autotok.tokenizer.core import TokenizerCore, derived
from autotok.tokenizer.decoding import DecodingMethods
from autotok.tokenizer.encoding import EncodingMethods
from autotok.tokenizer.family import GENERIC
from autotok.tokenizer.probe import probe_slots, probe_types
from autotok.tokenizer.saving import SavingMethods
from autotok.tokenizer.vocabulary import overridable

if TYPE_CHECKING:
    from autotok.tokenizer.paddle_vocab import Vocab

PREPARE, JOIN = "prepare_for_tokenization", "convert_tokens_to_string"
BUILD, TYPES = "build_inputs_with_special_tokens", "create_token_type_ids_from_sequences"
TARGET = "_switch_to_target_mode"
MODEL_HOOKS = {"_tokenize", "_convert_token_to_id", "_convert_id_to_token"}
_HOOKS = {*MODEL_HOOKS, PREPARE, JOIN, BUILD, TYPES, TARGET, "save_vocabulary", "save_resources"}
_VOCABULARY_HOOKS = {"vocab_size", "get_vocab"}
_NEVER_CALLED = {"_add_tokens", "_batch_encode_plus", "_decode", "_encode_plus", "_pad"}


class HookMethods(ConstructionMethods, EncodingMethods, DecodingMethods, SavingMethods):
    resource_files_names: ClassVar[Mapping[str, str]]  # PaddleNLP's name for `vocab_files_names`

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        foreign = [base for base in cls.__mro__[:-1] if not base.__module__.startswith("autotok.")]
        defined = {name for base in foreign for name in vars(base)}
        if cls._reads_own_files or (
            cls.family is GENERIC
            and defined & {"_tokenize", "tokenize"}
            and defined & {"__init__", "_convert_token_to_id", *_VOCABULARY_HOOKS}
        ):
            cls._take_over_construction()
            cls._hooks = frozenset(defined & {*_HOOKS, *_VOCABULARY_HOOKS, "tokenize"} | {"_tokenize"})
        else:
            cls._hooks = frozenset(defined & (_HOOKS | _VOCABULARY_HOOKS if defined & MODEL_HOOKS else _HOOKS))
        cls.resource_files_names = cls.vocab_files_names
        if cls._hooks and (unused := sorted(_NEVER_CALLED & vars(cls).keys())):
            message = f"autotok never calls {cls.__name__}'s {', '.join(unused)}. Override the public method instead."
            warnings.warn(message, AutotokWarning, stacklevel=2)

    # The defaults of the hooks

    def prepare_for_tokenization(
        self, text: str, is_split_into_words: bool = False, **keywords: Any
    ) -> tuple[str, dict[str, Any]]:
        """Override this to rewrite each whole text, before added tokens are looked for."""
        spaced = is_split_into_words and self._declared.byte_level and text[:1] not in ("", " ")
        return f" {text}" if spaced else text, keywords

    def _tokenize(self, text: str, **_: Any) -> list[str]:
        return self._adapter.declared_tokens(text)  # type: ignore[no-any-return]

    def _convert_token_to_id(self, token: str) -> int | None:
        found = self._own_model.id_of(token)
        return self._id_of(self._roles["unk_token"]) if found is None and "unk_token" in self._roles else found

    def _convert_id_to_token(self, index: int) -> str | None:
        return self._own_model.token_of(index)

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        if JOIN not in self._hooks:
            return super().convert_tokens_to_string(tokens)
        return self._declared_detokenizer.start(False)(list(tokens), True)

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> list[int]:
        return Layout.ids(*super()._laid_out(token_ids_0, token_ids_1))

    def save_resources(self, save_directory: str | os.PathLike[str]) -> None:
        """PaddleNLP's name for `save_vocabulary`."""
        write_files(save_directory, self._loaded_files())

    def save_vocabulary(self, save_directory: str | os.PathLike[str], filename_prefix: Any = None) -> tuple[str, ...]:
        """Write the vocabulary files alone. As in PaddleNLP, a path and a vocabulary give one token on each line."""
        if not isinstance(filename_prefix, Mapping):
            return super().save_vocabulary(save_directory, filename_prefix)
        lines = "".join(f"{token}\n" for token in sorted(filename_prefix, key=filename_prefix.__getitem__))
        return write_files(Path(save_directory).parent, {Path(save_directory).name: lines.encode()})

    @staticmethod
    def load_vocabulary(filepath: str | os.PathLike[str], unk_token: object = None, **roles: object) -> "Vocab":
        """A file with one token on each line, for `self.vocab`."""
        from autotok.tokenizer.paddle_vocab import Vocab

        return Vocab(Source.read(filepath).lines(), unk_token=unk_token, **roles)

    # Attributes that ported classes read
    unique_no_split_tokens = overridable(lambda self: list(self._added_ids))
    _added_tokens_encoder = overridable(lambda self: self._added_ids)
    _added_tokens_decoder = overridable(lambda self: dict(self._added))

    # From hooks to stages

    @derived
    def _adapter(self) -> Any:
        from autotok.tokenizer.hook_adapter import HookAdapter

        return HookAdapter(self)

    @property
    def _declared(self) -> Pipeline:
        """The pipeline without the hooks."""
        return self._adapter.declared if self._hooks else self._pipeline

    @property
    def _own_model(self) -> Model:
        return self._declared.model

    @derived
    def _declared_detokenizer(self) -> Detokenizer:
        return Detokenizer(self._declared)

    def _build_pipeline(self) -> Pipeline:
        return self._adapter.pipeline() if self._hooks else TokenizerCore._build_pipeline(self)

    def target_pipeline(self, pipeline: Pipeline) -> Pipeline:
        """Override this where `text_target` has a vocabulary of its own; decoding then uses it too."""
        return self._adapter.for_target(pipeline) if TARGET in self._hooks else pipeline

    def _new_engine(self, pipeline: Pipeline, prefix: bool | None) -> SlowEngine:
        if not self._hooks & {*MODEL_HOOKS, PREPARE}:
            return super()._new_engine(pipeline, prefix)
        return self._adapter.engine(pipeline, prefix, super()._new_engine)  # type: ignore[no-any-return]

    def tokenize(self, text: Any, pair: Any = None, add_special_tokens: bool = False, **keywords: Any) -> list[str]:
        """The tokens of `encode`. In a unigram or SentencePiece model an unknown piece shows as its text."""
        if "tokenize" in self._hooks:  # the override is what encodes, and this is its `super()`
            return self._adapter.tokens_below_override(text)  # type: ignore[no-any-return]
        return super().tokenize(text, pair, add_special_tokens, **keywords)

    def _template(self, target: bool = False) -> Template:
        if not self._hooks & {BUILD, TYPES}:
            return super()._template(target)
        return Template(self._slots(False, target), self._slots(True, target))

    def _slots(self, pair: bool, target: bool) -> tuple[Slot, ...]:
        if not self._hooks & {BUILD, TYPES}:
            return super()._slots(pair, target)
        slots = self._built_slots(pair, target)
        return probe_types(slots, self.create_token_type_ids_from_sequences, pair) if TYPES in self._hooks else slots

    def _built_slots(self, pair: bool, target: bool = False) -> tuple[Slot, ...]:
        declared = self._declared_template(target)[pair]
        if BUILD not in self._hooks:
            return declared
        build: Callable[..., list[int]] = self.build_inputs_with_special_tokens
        if target and TARGET in self._hooks:
            build = partial(self._adapter.in_target_mode, build)
        return probe_slots(build, pair, max(slot.type_id for slot in declared), type(self).__name__)

    def _laid_out(self, first: Any, second: Any) -> tuple[Layout, list[Any]]:
        layout, texts = super()._laid_out(first, second)
        return Layout(self._built_slots(second is not None)) if BUILD in self._hooks else layout, texts

    def _described(self) -> Pipeline | None:
        """A tokenizer.json cannot hold `prepare_for_tokenization`, and a template in it would get the hooks twice."""
        return None if self._hooks & {PREPARE, BUILD, TYPES} else super()._described()

    def _vocabulary_files(self) -> dict[str, bytes]:
        files = super()._vocabulary_files()
        if saver := next((name for name in ("save_resources", "save_vocabulary") if name in self._hooks), None):
            # Many savers copy the files that were loaded. Where those are gone, we still have their content.
            gone = not all(os.path.exists(path) for path, _ in self._files.values())
            with tempfile.TemporaryDirectory() as folder, suppress(*[FileNotFoundError] * gone):
                save = getattr(self, saver)
                save(folder, **dict.fromkeys({"filename_prefix"} & inspect.signature(save).parameters.keys()))
                written = filter(Path.is_file, sorted(Path(folder).rglob("*")))
                files |= {str(path.relative_to(folder)): path.read_bytes() for path in written}
        return files
