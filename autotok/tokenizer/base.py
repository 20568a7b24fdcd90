"""The public face of every tokenizer. Each member is documented here, and does its work elsewhere."""

import copy
import gc
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack, overload
from weakref import WeakKeyDictionary

from autotok import saving
from autotok.batch import assembly, collation
from autotok.batch.alignment import Text
from autotok.batch.assembly import Ids
from autotok.batch.batch_encoding import BatchEncoding
from autotok.batch.defaults import note_length
from autotok.batch.keywords import (
    CALL_ORDER,
    ENCODE_ORDER,
    PREPARE_ORDER,
    Keywords,
    Options,
    by_name,
    read_options,
    shows_keywords,
)
from autotok.batch.options import TruncationStrategy, checked_count, is_left
from autotok.batch.tensors import id_list, to_python
from autotok.calls import decoding
from autotok.calls.chunking import chunks
from autotok.calls.encoding import (
    ON_TARGET_SIDE,
    ONE_ROW_KEYWORDS,
    CallPlan,
    Input,
    Inputs,
    by_row,
    encode_inputs,
    encode_text,
    listed,
    split_inputs,
    tokens_or_ids,
)
from autotok.calls.flat import BATCH_CHARACTERS, FlatEncoder, Texts
from autotok.calls.stream import DecodeStream, Stop, StoppingStream
from autotok.calls.warming import warm_up_decoding, warm_up_encoding
from autotok.config.settings import STOP_IDS, STOP_IDS_ERROR, check_arguments
from autotok.core import edits
from autotok.core.chunking import Chunk
from autotok.core.compiled import Compiled
from autotok.core.consistency import check_files
from autotok.core.declaring import CALL_DEFAULTS, NO_LENGTH_LIMIT, Origin, declare
from autotok.core.edits import Token
from autotok.core.roles import ADDITIONAL, STANDARD_ROLES
from autotok.core.state import State, take_layout_1
from autotok.engine.decoding.decoders import clean_up_spaces
from autotok.engine.decoding.detokenizer import Detokenizer, checked_id
from autotok.errors import AutotokWarning, ConfigError, InputError, InputTypeError
from autotok.family.declaration import GENERIC, Family
from autotok.family.recipes import Files
from autotok.files.folder import GENERATION_CONFIG
from autotok.files.source import Source
from autotok.files.writing import write_files
from autotok.interop import isinstance_proxy, naming
from autotok.interop.backend import MAYBE_EDITED, BackendAttribute, backend_name
from autotok.loading import steps
from autotok.loading.notices import unused_settings
from autotok.loading.plan import Request
from autotok.pipeline.pipeline import Pipeline
from autotok.porting.hooks import Hooks, hooks_among, refuse_never_called
from autotok.porting.paddle_vocab import Vocab
from autotok.tokenizer import chat, replies, training
from autotok.tokenizer.attributes import ABSENT, Overridable, assign_role, known_token, read_attribute, write_attribute
from autotok.tokenizer.settings import SettingsView, change_settings, replace_settings
from autotok.tokens import AddedToken, as_token

if TYPE_CHECKING:
    from autotok.chat.replies import CompletionStream, ResponseParser
    from autotok.vocabulary import VocabularyChange

_SHOWN_ADDED_TOKENS = 10
_WITH_SPECIAL_TOKENS, _BARE = Options(), Options(add_special_tokens=False)
_TRANSIENT = ("_cache", "_origin", "_construction")  # slots, so that no pickle holds them
_SAVE_OPTIONS_WITHOUT_EFFECT = {"legacy_format", "safe_serialization", "token", "use_auth_token"}
_LOGGED: WeakKeyDictionary[object, dict[str, bool]] = WeakKeyDictionary()  # apart, so that a log line changes no pickle


class PreTrainedTokenizerBase:
    """Turns text into ids and back. Load one with `AutoTokenizer.from_pretrained`, then call it on text.

    The roles `bos_token`, `eos_token`, `unk_token`, `sep_token`, `pad_token`, `cls_token` and `mask_token`, each with
    its `_id`, can be read and assigned, as can settings such as `do_lower_case`. Calls take these defaults:

    model_max_length: the length that `truncation=True` cuts to, and `padding="max_length"` pads to.
    model_input_names: the columns that a call returns.
    padding_side, truncation_side: "left" or "right".
    pad_token_type_id, column_padding: what type ids and further per-token columns are padded with.
    chat_template: a Jinja template, or several by name.
    chat_format, chat_format_settings: the name of a chat format that is code, and its settings. A template outranks it.
    sanitize_control_tokens: the default of that argument of `apply_chat_template`.
    response_template: how `parse_response` reads a reply. If it is None, one is derived from the chat template.
    chat_control_tokens: the added tokens, beside the special ones, that `sanitize_control_tokens` guards.
    clean_up_tokenization_spaces: whether decoding removes the spaces before punctuation.
    split_special_tokens: whether text that spells a special token is ordinary text.

    A subclass declares its `family`, or else its `vocab_files_names` and the hooks of transformers or PaddleNLP.
    Named checkpoints go in `pretrained_resource_files_map`, `pretrained_init_configuration` and
    `max_model_input_sizes`.
    """

    __slots__ = ("__dict__", "__weakref__", "_cache", "_construction", "_origin")

    SPECIAL_TOKENS_ATTRIBUTES = [*STANDARD_ROLES, ADDITIONAL]
    family: ClassVar[Family] = GENERIC
    vocab_files_names: ClassVar[Mapping[str, str]] = GENERIC.files
    resource_files_names: ClassVar[Mapping[str, str]] = GENERIC.files  # PaddleNLP's name for them
    is_fast: ClassVar[bool] = False
    column_padding: ClassVar[Mapping[str, Any]] = {}
    pretrained_resource_files_map: ClassVar[Mapping[str, Mapping[str, str | None]]] = {}  # role -> name -> address
    pretrained_init_configuration: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    max_model_input_sizes: ClassVar[Mapping[str, int | None]] = {}

    name_or_path: str = ""
    model_max_length: int = NO_LENGTH_LIMIT
    model_input_names: list[str] = ["input_ids", "attention_mask"]
    padding_side: str = "right"
    truncation_side: str = "right"
    pad_token_type_id: int = 0
    chat_template: str | dict[str, Any] | None = None
    chat_format: str | None = None
    chat_format_settings: dict[str, Any] | None = None
    sanitize_control_tokens: bool | None = None
    response_template: dict[str, Any] | None = None
    chat_control_tokens: list[str] | None = None
    clean_up_tokenization_spaces: bool = False
    split_special_tokens: bool = False

    # Served by __getattr__ and __setattr__, like the settings and the roles of one instance.
    bos_token: str | None
    eos_token: str | None
    unk_token: str | None
    sep_token: str | None
    pad_token: str | None
    cls_token: str | None
    mask_token: str | None
    bos_token_id: int | Any  # None where the role has no token
    eos_token_id: int | Any
    unk_token_id: int | Any
    sep_token_id: int | Any
    pad_token_id: int | Any
    cls_token_id: int | Any
    mask_token_id: int | Any
    add_bos_token: bool
    add_eos_token: bool
    add_prefix_space: bool

    _is_generic = True
    _further_columns: Any = ()  # those that a setting asks for, whatever `model_input_names` says
    _hooks: ClassVar[Hooks] = Hooks()
    _compiler: ClassVar[type[Compiled]] = Compiled
    _state: State
    _cache: Compiled | None
    _origin: Origin | None  # while the loader runs the constructor
    _construction: Any  # while a ported constructor runs

    # Making one

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        own = vars(cls)
        if "vocab_files_names" not in own and ("resource_files_names" in own or "family" in own):
            cls.vocab_files_names = own.get("resource_files_names", cls.family.files)
        defined = {name for base in cls.__mro__[:-1] if "_is_generic" not in vars(base) for name in vars(base)}
        refuse_never_called(cls.__name__, defined)
        if (hooks := hooks_among(defined, cls._hooks, cls.family is not GENERIC)).names:
            from autotok.porting.classes import port

            cls._hooks = hooks
            port(cls, PreTrainedTokenizerBase, defined)
        cls.resource_files_names = cls.vocab_files_names

    def __init__(self, *files: str | os.PathLike[str] | None, **settings: Any) -> None:
        """Build from the files in `vocab_files_names`, by position or by name, or from `tokenizer_file`."""
        roles = list(self.vocab_files_names)
        if len(files) > len(roles):
            raise InputTypeError(
                f"{type(self).__name__} takes the files {roles} by position; name the other arguments."
            )
        given = dict(zip(roles, files, strict=False)) | settings
        if self._construction:
            self._construction.take(given)
        else:
            self._begin(*declare(type(self), given, self._origin))
            self._start()

    @classmethod
    def from_pretrained(
        cls,
        pretrained_model_name_or_path: str | os.PathLike[str],
        *,
        engine: str | None = None,
        subfolder: str | os.PathLike[str] | None = None,
        revision: str | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        token: str | bool | None = None,
        local_files_only: bool | None = None,
        force_download: bool | None = None,
        **settings: Any,
    ) -> Self:
        """Load this class from a folder, one file, a named checkpoint or a hub id. `settings` outrank the files.

        `engine` is "builtin", "tokenizers" or a plugin's name; it chooses who does the work, and never changes an id.
        `revision`, `cache_dir`, `token`, `local_files_only` and `force_download` go to the hub's client.
        """
        with_folder = settings.pop("return_tokenizer_file_dir", False)
        settings |= {"subfolder": subfolder, "revision": revision, "cache_dir": cache_dir, "token": token}
        settings |= {"local_files_only": local_files_only, "force_download": force_download}
        tokenizer, plan = steps.load(pretrained_model_name_or_path, Request(cls, engine=engine), settings)
        return (tokenizer, plan.folder.path) if with_folder else tokenizer  # type: ignore[return-value]

    def _begin(self, state: State, attributes: Mapping[str, Any]) -> None:
        for name, value in attributes.items():
            object.__setattr__(self, name, value)
        self._state, self.model_input_names = state, list(self.model_input_names)

    def _start(self) -> None:
        """Read the vocabulary, so that whatever is wrong with the files shows now."""
        given = getattr(self._state.added, "arguments", ())
        self._state = self._compiled.numbered
        self._become(self._settled(self._compiled, given))
        for name, value in self._compiled.declared.call_defaults.items():
            vars(self).setdefault(name, value)  # a config or an argument outranks the file
        if self._origin is None or self._origin.strict:
            check_files(self._compiled, self._origin is not None and self._origin.class_is_guessed)
        self._compiled.engine()

    # The state, and edits of it

    @property
    def _compiled(self) -> Compiled:
        if MAYBE_EDITED and (backend := MAYBE_EDITED.get(id(self))):
            backend.take_edits(self)
        compiled, state = self._cache, self._state
        if compiled is None or compiled.state is not state:
            parts = compiled.parts if compiled else None
            compiled = self._cache = self._compiler(state, self, self.name_or_path, parts)
        return compiled

    def _become(self, edited: Compiled) -> None:
        """The one step in which an edit takes effect."""
        object.__setattr__(self, "_cache", edited)
        vars(self)["_state"] = edited.state

    def _settled(self, compiled: Compiled, given: Collection[str]) -> Compiled:
        """For a family to refuse or complete a state, on loading and before a change of the settings in `given`."""
        return compiled

    @classmethod
    def _finished(cls, pipeline: Pipeline, compiled: Compiled) -> Pipeline:
        """For a step that holds for every subclass, whatever its family."""
        return pipeline

    def update_settings(self, **settings: Any) -> None:
        """Change settings as if they had been arguments of `from_pretrained`. If one is refused, none changes."""
        checked = check_arguments(settings)
        new = {name: value for name, value in checked.items() if name not in self._state.settings}
        change_settings(self, checked)
        for notice in unused_settings(self._compiled, new):
            warnings.warn(notice, AutotokWarning, stacklevel=2)

    @property
    def init_kwargs(self) -> dict[str, Any]:
        """The settings from the config files and the arguments. To set a key is to call `update_settings`."""
        return SettingsView(self)

    @init_kwargs.setter
    def init_kwargs(self, settings: Mapping[str, Any]) -> None:
        replace_settings(self, settings)

    @property
    def sources(self) -> Files:
        """The content of each file that was loaded, by role."""
        return dict(self._state.files)

    if not TYPE_CHECKING:  # or a type checker would take any misspelt name

        def __getattr__(self, name):
            if name in _TRANSIENT:
                return None
            state = vars(self).get("_state") or take_layout_1(vars(self))
            if state and not name.startswith("_") and (value := read_attribute(self, name)) is not ABSENT:
                return value
            return object.__getattribute__(self, name)  # raises; for a property, the error that it ran into

        __setattr__ = write_attribute

    def add_tokens(self, new_tokens: Token | Iterable[Token] | None, special_tokens: bool = False) -> int:
        """Add strings or `AddedToken`s, which are then found whole in any text.

        Each new one gets the largest id plus one. Gives the number of new tokens, and of added ones whose rules change.
        """
        if not isinstance(new_tokens, Iterable) or isinstance(new_tokens, str):
            new_tokens = [new_tokens] if new_tokens else []
        edited, count = edits.add_tokens(self._compiled, new_tokens, special_tokens)
        self._become(edited)
        return count

    def add_special_tokens(
        self,
        special_tokens_dict: Mapping[str, Any],
        replace_additional_special_tokens: bool = True,
        *,
        replace_extra_special_tokens: bool | None = None,
    ) -> int:
        """Give tokens their roles, as in `{"pad_token": "[PAD]"}`, add those that are new, and count them.

        Any name that ends in `_token` can be a role. A list under `additional_special_tokens` replaces the present one,
        or extends it if `replace_additional_special_tokens` (or its newer name) is False.
        """
        newer = replace_extra_special_tokens
        replacing = replace_additional_special_tokens if newer is None else newer
        edited, count = edits.add_special_tokens(self._compiled, special_tokens_dict, replacing)
        self._become(edited)
        return count

    def sanitize_special_tokens(self) -> int:
        """Add the special tokens that were only assigned and have no id yet, and count them."""
        added = self._compiled.added.ids
        return self.add_tokens([token for token in self.all_special_tokens if token not in added], special_tokens=True)

    # The vocabulary

    def __len__(self) -> int:
        """The largest id plus one: the number of rows that an embedding needs."""
        return self._compiled.size

    @property
    def vocab_size(self) -> int:
        """The number of tokens, without added ones."""
        return self._compiled.declared.model.size

    def get_vocab(self) -> dict[str, int]:
        """A new dict from each token to its id, added tokens included."""
        return self._compiled.new_vocab()

    @Overridable
    def vocab(self) -> Mapping[str, int]:
        """`get_vocab()`, read-only and without a copy for each use."""
        return self._compiled.vocab

    def get_added_vocab(self) -> dict[str, int]:
        """A new dict from each added or special token to its id."""
        return dict(self._compiled.added.ids)

    @property
    def added_tokens_encoder(self) -> dict[str, int]:
        """The same as `get_added_vocab()`."""
        return self.get_added_vocab()

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        """A new dict from the id of each added or special token to a copy of its `AddedToken`."""
        return {token_id: as_token(token) for token_id, token in self._compiled.current().added_tokens.items()}

    @Overridable
    def unique_no_split_tokens(self) -> list[str]:
        """The added and special tokens, under the name that older code knows."""
        return list(self._compiled.added.ids)

    _added_tokens_encoder = Overridable(get_added_vocab)
    _added_tokens_decoder = Overridable(lambda self: self.added_tokens_decoder)

    @overload
    def convert_tokens_to_ids(self, tokens: Token) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def convert_tokens_to_ids(self, tokens: Iterable[Token]) -> list[int]: ...
    def convert_tokens_to_ids(self, tokens: Token | Iterable[Token] | None) -> Any:
        """The id of one token, or a list for several. An unknown one gets the unknown token's id, or else None."""
        if tokens is None:
            return None
        if not isinstance(tokens, str) and isinstance(tokens, Iterable):
            return [self.convert_tokens_to_ids(token) for token in tokens]
        compiled = self._compiled
        return compiled.or_unknown(compiled.id_of(tokens if isinstance(tokens, str) else as_token(tokens).content))

    @overload
    def convert_ids_to_tokens(self, ids: int, skip_special_tokens: bool = False) -> str: ...
    @overload
    def convert_ids_to_tokens(self, ids: Iterable[int], skip_special_tokens: bool = False) -> list[str]: ...
    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """The token of one id as the vocabulary spells it, or a list for several. An id without a token gives None."""
        ids, compiled = to_python(ids), self._compiled
        if not isinstance(ids, Iterable):
            return compiled.token_of(checked_id(ids))
        skipped = compiled.special_ids if skip_special_tokens else ()
        return [compiled.token_of(token_id) for token_id in map(checked_id, ids) if token_id not in skipped]

    @property
    def additional_special_tokens(self) -> list[str]:
        """The special tokens that have no role. Assign a list to replace them."""
        return list(self._state.additional)

    @additional_special_tokens.setter
    def additional_special_tokens(self, tokens: Sequence[Token] | None) -> None:
        assign_role(self, ADDITIONAL, list(tokens or ()))

    extra_special_tokens = additional_special_tokens

    @property
    def additional_special_tokens_ids(self) -> list[int]:
        """The ids of `additional_special_tokens`. Assign a list to replace them."""
        return self.convert_tokens_to_ids(self._state.additional)

    @additional_special_tokens_ids.setter
    def additional_special_tokens_ids(self, ids: Sequence[int] | None) -> None:
        self.additional_special_tokens = [known_token(self, token_id) for token_id in ids or ()]

    @property
    def special_tokens_map(self) -> dict[str, Any]:
        """The token of each role, and the list of `additional_special_tokens` if there are any."""
        return self._state.special_tokens_map()

    @property
    def special_tokens_map_extended(self) -> dict[str, Any]:
        """`special_tokens_map` with `AddedToken` objects."""
        token, entries = self._compiled.special_token, self.special_tokens_map.items()
        return {role: list(map(token, value)) if role == ADDITIONAL else token(value) for role, value in entries}

    @property
    def all_special_tokens(self) -> list[str]:
        """Each token of `special_tokens_map`, once."""
        values = self.special_tokens_map.values()
        return list(
            dict.fromkeys(token for value in values for token in ([value] if isinstance(value, str) else value))
        )

    @property
    def all_special_tokens_extended(self) -> list[AddedToken]:
        """`all_special_tokens` as `AddedToken` objects."""
        return list(map(self._compiled.special_token, self.all_special_tokens))

    @property
    def all_special_ids(self) -> list[int]:
        """The ids of `all_special_tokens`."""
        return self.convert_tokens_to_ids(self.all_special_tokens)

    # New vocabularies

    def train_new_from_iterator(
        self,
        text_iterator: Iterable[str | Iterable[str]],
        vocab_size: int,
        length: int | None = None,
        new_special_tokens: Iterable[Token] | None = None,
        special_tokens_map: Mapping[str, str] | None = None,
        *,
        show_progress: bool = True,
        **options: Any,
    ) -> Self:
        """A new tokenizer with these stages, special tokens and chat template, and a vocabulary learned from texts.

        `text_iterator` gives texts or batches of them, and `length` is the number of texts, for the progress bar.
        `special_tokens_map` renames special tokens. `options` go to the trainer, as `min_frequency` does.
        """
        from autotok.vocabulary import Training

        training = Training(self, vocab_size, new_special_tokens, special_tokens_map, **options)
        return training.run_showing_progress(text_iterator, length, show_progress)  # type: ignore[no-any-return]

    def extend_vocabulary(self, texts: Iterable[str | Iterable[str]], count: int) -> "VocabularyChange":
        """Go on with BPE training on `texts`, for `count` tokens after the largest id. Every old id stays.

        Gives a new `tokenizer`, and `source_ids`: for each of its ids, the old ids that spell that token.
        """
        from autotok.vocabulary import Extension

        return Extension(self, count).run(texts)

    def prune_vocabulary(self, texts: Iterable[str | Iterable[str]], size: int | None = None) -> "VocabularyChange":
        """Keep the tokens that `texts` need, so that they are cut as before, or else the `size` most useful ones.

        Gives a new `tokenizer`, and `source_ids`: for each of its ids, a list with the old id of that token.
        """
        from autotok.vocabulary import Pruning

        return Pruning(self, size).run(texts)

    # From text to ids

    @shows_keywords(CALL_ORDER)
    def __call__(
        self,
        text: Input | None = None,
        text_pair: Input | None = None,
        text_target: Input | None = None,
        text_pair_target: Input | None = None,
        *positional: Any,
        **keywords: Unpack[Keywords],
    ) -> BatchEncoding:
        """Encode a text, a pair or a batch of either, and give `input_ids` with the model's other columns.

        `text_target` alone is encoded as the model's output side. Beside `text`, its ids become the column `labels`.
        """
        # Only a processor of transformers passes this, so it is not among the typed keywords.
        if keywords and keywords.pop("sanitize_control_tokens", None):  # type: ignore[typeddict-item]
            from autotok.interop.processors import encode_marked

            named = by_name(positional, CALL_ORDER, keywords)
            return encode_marked(self, text, {"text_pair": text_pair, "text_target": text_target, **named})
        options = read_options(keywords, positional)
        words = options.is_split_into_words
        if type(text) is str and text_pair is None and text_target is None and not words:
            if not positional and ONE_ROW_KEYWORDS.issuperset(keywords):
                return encode_text(self, self._plan_call(options), text, options)
            return encode_inputs(self, self._plan_call(options), [[text]], options, True)
        if text is None:
            if text_target is None:
                raise InputError("There is nothing to encode. Pass `text` or `text_target`.")
            encoding = self._encode_inputs(*split_inputs(text_target, text_pair_target, words), options, target=True)
        else:
            encoding = self._encode_inputs(*split_inputs(text, text_pair, words), options)
            if text_target is not None:
                labels = self._encode_inputs(*split_inputs(text_target, text_pair_target, words), options, target=True)
                encoding["labels"] = labels["input_ids"]
        return encoding if options.return_dict or isinstance(text, str) else by_row(encoding)

    def warm_up(self) -> None:
        """Build every table and compile the engine now, so that no later call does. Repeat it after an edit."""
        compiled = self._compiled
        for target in (False, True):
            warm_up_encoding(compiled.engine(target, self.split_special_tokens))
        if compiled.family.space_before_words:  # then `is_split_into_words` has an engine of its own
            warm_up_encoding(compiled.engine(False, self.split_special_tokens, prefix=True))
        warm_up_decoding(compiled.detokenizer)
        chat.warm_up(self)
        gc.collect()  # the new tables have made a full collection due, which would hold up one of the first calls

    # semchunk passes this keyword wherever a signature has it, and would count otherwise than with transformers.
    @shows_keywords(ENCODE_ORDER, unlisted=["split_special_tokens"])
    def encode(
        self, text: Text | Ids, text_pair: Text | Ids | None = None, *positional: Any, **keywords: Unpack[Keywords]
    ) -> Any:
        """The ids of one text or pair: a list, or with `return_tensors` a batch of one."""
        plain = not keywords or (len(keywords) == 1 and "add_special_tokens" in keywords)
        plain = plain and text_pair is None and not positional and type(self).encode_plus is _ENCODE_PLUS
        if plain and type(text) is str:
            special = not keywords or keywords["add_special_tokens"]
            engine, layout = self._plan_call(_WITH_SPECIAL_TOKENS if special else _BARE)
            ids = layout.wrap(engine.rows([text]))
            if len(ids) > self.model_max_length:
                note_length(self, len(ids))
            return ids
        return self.encode_plus(text, text_pair, **by_name(positional, ENCODE_ORDER, keywords))["input_ids"]

    @shows_keywords(CALL_ORDER)
    def encode_plus(
        self, text: Text | Ids, text_pair: Text | Ids | None = None, *positional: Any, **keywords: Unpack[Keywords]
    ) -> BatchEncoding:
        """All columns for one text or pair. A list holds words with `is_split_into_words`, and else tokens or ids."""
        options = read_options(keywords, positional)
        parts = [listed(text)] if text_pair is None else [listed(text), listed(text_pair)]
        words = options.is_split_into_words
        if all(isinstance(part, str) or (words and not (part and isinstance(part[0], int))) for part in parts):
            return self._encode_inputs([[part] for part in parts], True, options)
        ids = list(map(self._bare_ids, parts))
        return assembly.prepare(self, self._plan_call(options, len(ids) == 2)[1], ids, options, True)

    @shows_keywords(CALL_ORDER)
    def batch_encode_plus(
        self, batch_text_or_text_pairs: Input, *positional: Any, **keywords: Unpack[Keywords]
    ) -> BatchEncoding:
        """All columns for a batch, whose items are texts or pairs."""
        options = read_options(keywords, positional)
        if isinstance(batch_text_or_text_pairs, str):
            raise InputTypeError("batch_encode_plus takes a list. For one text, call the tokenizer or encode_plus.")
        inputs, _ = split_inputs(batch_text_or_text_pairs, None, options.is_split_into_words, batch=True)
        encoding = self._encode_inputs(inputs, False, options)
        return encoding if options.return_dict else by_row(encoding)

    @shows_keywords(())
    def batch_encode(self, batch_text_or_text_pairs: Input, **keywords: Unpack[Keywords]) -> BatchEncoding:
        """PaddleNLP's name for `batch_encode_plus`: all columns for a batch of texts or pairs."""
        return self.batch_encode_plus(batch_text_or_text_pairs, **keywords)

    @shows_keywords(())
    def tokenize(
        self, text: Text, pair: Text | None = None, add_special_tokens: bool = False, **keywords: Any
    ) -> list[str]:
        """The tokens of a text. In a unigram or SentencePiece model an unknown piece shows as its text."""
        if (below := self._compiled.tokens_below_override(text)) is not None:
            return below
        encoding = self.encode_plus(
            text, pair, **{"verbose": False, "add_special_tokens": add_special_tokens, **keywords}
        )
        ids: list[int] = encoding["input_ids"]
        if encoding.is_fast and (self.unk_token_id in ids or self in ON_TARGET_SIDE.get()):
            return encoding.tokens()
        return self.convert_ids_to_tokens(ids)

    def get_offset_mapping(self, text: str) -> list[tuple[int, int]]:
        """The start and end in `text` of each token of `tokenize(text)`, as in PaddleNLP."""
        return self.encode_plus(text, add_special_tokens=False, verbose=False)[0].offsets  # type: ignore[no-any-return]

    @contextmanager
    def as_target_tokenizer(self) -> Iterator[None]:
        """Inside this `with` block, and in this thread only, `text` is encoded as `text_target` is."""
        before = ON_TARGET_SIDE.set((*ON_TARGET_SIDE.get(), self))
        try:
            yield
        finally:
            ON_TARGET_SIDE.reset(before)

    def _plan_call(self, options: Options, pair: bool = False, target: bool = False) -> CallPlan:
        """The one place that picks the side, the engine and the special tokens, for every way to encode."""
        compiled, split, prefix = self._compiled, options.split_special_tokens, options.add_prefix_space
        target = target or self in ON_TARGET_SIDE.get()
        if split is None:
            split = self.split_special_tokens
        if options.is_split_into_words and prefix is None and compiled.family.space_before_words:
            prefix = True
        special, spelled = options.add_special_tokens, self.template_for(target)
        key = (target, split, prefix, pair, special, spelled and tuple(spelled))
        if (plan := compiled.call_plans.get(key)) is None:
            engine = compiled.engine(target, split, prefix)
            if compiled.has_hooks:  # those may read any attribute
                return engine, compiled.layout(pair, special, target)
            plan = compiled.call_plans[key] = engine, compiled.layout_of(spelled, pair, special)
        return plan

    def _flat_encoder(self, special: bool, batch_size: int = BATCH_CHARACTERS) -> FlatEncoder:
        """Gives the ids of `encode` for many texts."""
        plan, cls = self._plan_call(Options(add_special_tokens=special)), type(self)
        is_overridden = cls.encode is not PreTrainedTokenizerBase.encode or cls.encode_plus is not _ENCODE_PLUS
        return FlatEncoder(plan, partial(self.encode, add_special_tokens=special), is_overridden, batch_size)

    def _encode_inputs(self, inputs: Inputs, single: bool, options: Options, target: bool = False) -> BatchEncoding:
        if options.is_split_into_words == "token":
            inputs = [list(map(self._bare_ids, texts)) for texts in inputs]
        return encode_inputs(self, self._plan_call(options, len(inputs) == 2, target), inputs, options, single)

    def _bare_ids(self, given: Any) -> list[int]:
        """Of a text, of tokens or of ids."""
        if isinstance(given, str):
            return self.encode(given, add_special_tokens=False, verbose=False)  # type: ignore[no-any-return]
        return [self.convert_tokens_to_ids(item) if isinstance(item, str) else item for item in tokens_or_ids(given)]

    # Many texts, and long ones

    def encode_flat(self, texts: Iterable[str], *, add_special_tokens: bool = True) -> tuple[Any, Any]:
        """The ids of all texts as one NumPy array of int32, and n + 1 bounds as int64.

        `ids[bounds[i]:bounds[i + 1]]` are the ids that `encode` gives for text `i`. Nothing is truncated or padded.
        """
        return self._flat_encoder(add_special_tokens).arrays(Texts(texts))

    @overload
    def count_tokens(self, texts: str, *, add_special_tokens: bool = True) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def count_tokens(self, texts: Iterable[str], *, add_special_tokens: bool = True) -> list[int]: ...
    def count_tokens(self, texts: Iterable[str], *, add_special_tokens: bool = True) -> Any:
        """How many ids `encode` gives for one text, or a list for several. It keeps none of the ids."""
        counts = self._flat_encoder(add_special_tokens).counts(Texts(texts))
        return counts[0] if isinstance(texts, str) else counts

    def chunk(self, text: str, max_length: int, overlap: int = 0, *, add_special_tokens: bool = True) -> list[Chunk]:
        """Cut a text into chunks that each have at most `max_length` tokens on their own, special tokens included.

        A chunk ends where a line starts, best at a paragraph, and keeps a heading with its text. A table row, a code
        fence, a line or a word is cut only if it is too long.
        It repeats up to `overlap` tokens of the one before. Without overlap, the chunks join to the text.
        """
        return list(chunks(text, self._flat_encoder(add_special_tokens).count, max_length, overlap))

    # From ids to model inputs

    @shows_keywords(PREPARE_ORDER)
    def prepare_for_model(
        self,
        ids: Ids,
        pair_ids: Ids | None = None,
        *positional: Any,
        prepend_batch_axis: bool = False,
        **keywords: Unpack[Keywords],
    ) -> BatchEncoding:
        """All columns from bare ids. Overflow comes as `overflowing_tokens` and `num_truncated_tokens`."""
        named = by_name(positional, PREPARE_ORDER, keywords)
        prepend_batch_axis, options = named.pop("prepend_batch_axis", prepend_batch_axis), read_options(named)
        _, layout = self._plan_call(options, pair_ids is not None)
        return assembly.prepare(self, layout, _sequences(ids, pair_ids), options, prepend_batch_axis)

    def pad(
        self,
        encoded_inputs: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: str | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        """Pad one encoded row, a dict of columns or a list of rows, so it serves as a collator. `labels` get -100."""
        how = Options(
            padding=padding, max_length=max_length, pad_to_multiple_of=pad_to_multiple_of, padding_side=padding_side
        )
        how = how._replace(return_attention_mask=return_attention_mask, return_tensors=return_tensors, verbose=verbose)
        return collation.pad(self, encoded_inputs, how)

    def truncate_sequences(
        self,
        ids: Ids,
        pair_ids: Ids | None = None,
        num_tokens_to_remove: int = 0,
        truncation_strategy: str = "longest_first",
        stride: int = 0,
    ) -> tuple[list[int], list[int] | None, list[int]]:
        """The two shortened sequences, and the removed tokens with `stride` kept ones, if they are all from one."""
        strategy, left = TruncationStrategy(truncation_strategy), is_left(self.truncation_side, "truncation_side")
        texts = list(map(list, _sequences(ids, pair_ids)))
        kept, removed = assembly.shortened(texts, num_tokens_to_remove, strategy, checked_count(stride, "stride"), left)
        return kept[0], None if pair_ids is None else kept[1], removed

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        """How many tokens the template puts around one text, or around a pair."""
        return self._compiled.layout(bool(pair)).special_count

    @property
    def max_len_single_sentence(self) -> int:
        """The room for one text: `model_max_length` less the template's tokens."""
        return self.model_max_length - self.num_special_tokens_to_add(pair=False)

    @property
    def max_len_sentences_pair(self) -> int:
        """The room for the two texts of a pair: `model_max_length` less the template's tokens."""
        return self.model_max_length - self.num_special_tokens_to_add(pair=True)

    def build_inputs_with_special_tokens(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> list[int]:
        """The ids of one or two texts with the template's tokens around them. An override changes the template."""
        layout = Compiled.layout(self._compiled, token_ids_1 is not None)  # never an override's own: that may call this
        return layout.ids(_sequences(token_ids_0, token_ids_1))

    def create_token_type_ids_from_sequences(self, token_ids_0: Ids, token_ids_1: Ids | None = None) -> list[int]:
        """The type id of each token of `build_inputs_with_special_tokens`."""
        return self._compiled.inherited_layout(token_ids_1 is not None).type_ids(_sequences(token_ids_0, token_ids_1))

    def build_offset_mapping_with_special_tokens(
        self, offset_mapping_0: Sequence[tuple[int, int]], offset_mapping_1: Sequence[tuple[int, int]] | None = None
    ) -> list[tuple[int, int]]:
        """The offsets of one or two texts, with (0, 0) for each token of the template."""
        layout = self._compiled.inherited_layout(offset_mapping_1 is not None)
        return layout.arrange(_sequences(offset_mapping_0, offset_mapping_1), (0, 0))

    def get_special_tokens_mask(
        self, token_ids_0: Ids, token_ids_1: Ids | None = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        """1 for each token that the template would add; or, if the ids already have them, for each special token."""
        if not already_has_special_tokens:
            return self._compiled.inherited_layout(token_ids_1 is not None).special_mask(
                _sequences(token_ids_0, token_ids_1)
            )
        if token_ids_1 is not None:
            raise InputError("Ids that already have their special tokens are one sequence. Leave out token_ids_1.")
        special = set(self.all_special_ids)
        return [int(token_id in special) for token_id in to_python(token_ids_0)]

    @property
    def deprecation_warnings(self) -> dict[str, bool]:
        """The log lines that were given, under transformers' keys. Setting a key to True silences that line."""
        return _LOGGED.setdefault(self, {})

    @deprecation_warnings.setter
    def deprecation_warnings(self, logged: dict[str, bool]) -> None:
        _LOGGED[self] = logged

    # From ids to text

    @property
    def _detokenizer(self) -> Detokenizer:
        return self._compiled.detokenizer

    def _cleans_up(self, asked: bool | None) -> bool:
        """Whether decoding removes the spaces before punctuation."""
        if asked is None:
            return bool(self.clean_up_tokenization_spaces) and self._compiled.pipeline.model.kind != "BPE"
        return asked

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **ignored: Any,
    ) -> Any:
        """The text of an id, a list, an array or a tensor; for a batch, a list of texts. Unknown ids are skipped."""
        ids, is_batch = decoding.listed_ids(token_ids)
        if is_batch:
            return self.batch_decode(ids, skip_special_tokens, clean_up_tokenization_spaces, **ignored)
        return self._decode(
            token_ids=ids,
            skip_special_tokens=skip_special_tokens,
            clean_up_tokenization_spaces=clean_up_tokenization_spaces,
            **ignored,
        )

    def _decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **_: Any,
    ) -> str:
        """The text of one list of ids. An override changes `decode` and `batch_decode`."""
        ids = token_ids if type(token_ids) is list else decoding.listed_ids(token_ids)[0]
        clean_up = self._cleans_up(clean_up_tokenization_spaces)
        return self._detokenizer.text(ids, bool(skip_special_tokens), clean_up)

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **keywords: Any,
    ) -> list[str]:
        """One text for each item, be it a sequence of ids or a single id."""
        keywords |= {
            "skip_special_tokens": skip_special_tokens,
            "clean_up_tokenization_spaces": clean_up_tokenization_spaces,
        }
        return [self.decode(ids, **keywords) for ids in id_list(sequences)]

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """The text that these tokens spell. An override changes all decoding."""
        return self._compiled.join(list(tokens), self._detokenizer)

    def clean_up_tokenization(self, out_string: str) -> str:
        """Remove the spaces before punctuation and English endings."""
        return clean_up_spaces(out_string)

    def token_bytes(self, token_id: int) -> bytes:
        """The raw bytes that a token adds in the middle of a text; they may be part of a character."""
        return self._detokenizer.token_bytes(checked_id(to_python(token_id)))

    def stream(
        self,
        prompt_ids: Any = (),
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        *,
        stop: Stop | None = None,
    ) -> DecodeStream:
        """A decoder for the ids after `prompt_ids`: `step` gives text as it becomes certain, and `flush` the rest.

        The text ends before the first of the strings or ids in `stop`, and `stopped` is then true.
        """
        if type(self)._decode is not PreTrainedTokenizerBase._decode:
            raise InputError(
                f"{type(self).__name__} overrides _decode, which a stream cannot follow. Use decode_token."
            )
        clean_up = self._cleans_up(clean_up_tokenization_spaces)
        stream = DecodeStream(self._detokenizer, id_list(prompt_ids), bool(skip_special_tokens), clean_up)
        return stream if stop is None else StoppingStream(stream, stop, self._compiled.added.ids)

    def decode_token(
        self,
        all_input_ids: Sequence[int],
        prefix_offset: int = 0,
        read_offset: int = 0,
        skip_special_tokens: bool = False,
    ) -> tuple[str, int, int]:
        """PaddleNLP's way to stream: the text after `read_offset`, and the two offsets for the next call."""
        return decoding.next_text(
            lambda ids: self.decode(ids, skip_special_tokens, False), all_input_ids, prefix_offset, read_offset
        )

    # Chat

    def get_chat_template(self, chat_template: str | None = None, tools: Any = None) -> Any:
        """The template that `apply_chat_template` would use with these arguments."""
        from autotok.chat import select_template

        return select_template(self.chat_template, chat_template, has_tools=tools is not None)

    def apply_chat_template(
        self,
        conversation: Any,
        tools: Any = None,
        documents: Any = None,
        chat_template: str | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        tokenize: bool = True,
        padding: bool | str = False,
        truncation: bool | str = False,
        max_length: int | None = None,
        return_tensors: str | None = None,
        return_dict: bool = True,
        return_assistant_tokens_mask: bool = False,
        tokenizer_kwargs: Mapping[str, Any] | None = None,
        *,
        return_labels: bool = False,
        train_on: str = "all",
        return_message_indices: bool = False,
        sanitize_control_tokens: bool | None = None,
        adapt_messages: bool = True,
        template_budget: float = 1,
        **variables: Any,
    ) -> Any:
        """Render and encode one conversation or a batch. Further keywords are variables of the template.

        Messages may be OpenAI's, Anthropic's or ShareGPT's. What would not reach the prompt is a `ChatTemplateError`.

        return_assistant_tokens_mask: add `assistant_masks`, which is 1 for the tokens that the model would write.
        return_labels: add `labels`, which has the ids of those tokens, and -100 for all others and for a message with
            `"weight": 0`. The last reply ends in a stop token. A row that is not right to train on is an error.
        train_on: "last" gives labels to the last reply only.
        return_message_indices: add `message_indices`, the message that each token came from, or -1.
        sanitize_control_tokens: by default, turn tokens in messages are ordinary text, as are all control tokens in
            tool results and documents. True covers all control tokens everywhere, and False none.
        adapt_messages: False gives the template the messages as they are, and does not check what it leaves out.
        truncation: as in a call, or "turns", which drops the oldest whole turns until `max_length` fits.
        template_budget: multiplies the limits on the steps, size and time of a template.
        """
        asked = chat.ChatOptions(
            tools=tools,
            documents=documents,
            chat_template=chat_template,
            add_generation_prompt=add_generation_prompt,
            continue_final_message=continue_final_message,
            tokenize=tokenize,
            padding=padding,
            truncation=truncation,
            max_length=max_length,
            return_tensors=return_tensors,
            return_dict=return_dict,
            return_assistant_tokens_mask=return_assistant_tokens_mask,
            tokenizer_kwargs=tokenizer_kwargs,
            return_labels=return_labels,
            train_on=train_on,
            return_message_indices=return_message_indices,
            sanitize_control_tokens=sanitize_control_tokens,
            adapt_messages=adapt_messages,
            template_budget=template_budget,
        )
        return chat.apply_chat_template(self, conversation, asked, variables)

    def training_examples(
        self, conversation: Any, tools: Any = None, *, train_on: str = "all", **keywords: Any
    ) -> list[dict[str, list[int]]]:
        """The fewest rows of `input_ids` and `labels` that train each reply once, after the prompt that it would get.

        A message with `"weight": 0` is only context, as are all but the last reply with `train_on="last"`. `documents`,
        `chat_template`, `sanitize_control_tokens`, `adapt_messages`, `template_budget` and the variables of the
        template are as in `apply_chat_template`.
        """
        return training.training_examples(self, conversation, tools, train_on, keywords)

    def bridge_to_next_turn(
        self,
        prompt_ids: Any,
        completion_ids: Any,
        new_messages: Any,
        tools: Any = None,
        *,
        history: Any = None,
        return_tensors: str | None = None,
        **keywords: Any,
    ) -> BatchEncoding:
        """The next prompt of a rollout: the given ids unchanged, the new messages, and the generation prompt.

        A turn that was cut short is closed. Pass the tools and keywords of the first prompt, as in `training_examples`.
        history: the messages behind `prompt_ids`. Only a format that looks back at them needs it, and an error says so.
        """
        return training.bridge_to_next_turn(
            self, prompt_ids, completion_ids, new_messages, tools, history, return_tensors, keywords
        )

    def init_chat_template(self, chat_template: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        """PaddleNLP's way to set the template: its text, its parts, or the path of a JSON file with the parts."""
        self.chat_template = chat.read_chat_template(chat_template)

    def encode_chat_inputs(
        self, conversations: Sequence[Sequence[str]], context_data: Mapping[str, Any] | None = None, **variables: Any
    ) -> dict[str, Any]:
        """PaddleNLP's form for training: `conversations` has the user's and the bot's ids of each [user, bot] turn.

        Messages may stand in for turns. `system`, `tools` and `documents` are rendered, and other keywords are
        variables of the template.
        """
        return chat.encode_chat_inputs(self, conversations, context_data, variables)

    # Replies

    @property
    def stop_token_ids(self) -> list[int]:
        """The ids at which to stop generating: those of the model's config, eos, and the template's end of turn."""
        if (cause := self._state.settings.get(STOP_IDS_ERROR)) and not self._state.settings.get(STOP_IDS):
            fix = f"Load again once the file is there and valid, or pass the model's stop ids as {STOP_IDS}."
            raise ConfigError(os.path.join(self.name_or_path, GENERATION_CONFIG), cause, fix)
        return replies.stop_token_ids(self)

    def get_response_template(self, tools: Any = None) -> dict[str, Any]:
        """`response_template`, or else one derived from the chat template; `ChatTemplateError` if none can be."""
        return replies.get_response_template(self, tools)

    def parse_response(
        self,
        response: Any,
        schema: Mapping[str, Any] | None = None,
        *,
        prefix: Any = None,
        tools: Any = None,
        strict: bool = True,
    ) -> Any:
        """The message, with reasoning and tool calls, in a model's output as text or ids; for a batch, a list of them.

        `prefix` is the prompt, which is required as it may begin the reply. With `tools`, arguments get the types that
        their tool declares. `schema` is a response template to use in place of `get_response_template()`. In ids, only
        a real control token delimits. Without `strict`, bad calls are listed in `invalid_tool_calls` and raise nothing.
        """
        return replies.parse_response(self, response, schema, prefix, tools, strict=strict)

    def get_response_parser(
        self,
        response_template: Mapping[str, Any] | None = None,
        *,
        prefix: Any = None,
        tools: Any = None,
        token_ids: bool = False,
        strict: bool = True,
    ) -> "ResponseParser":
        """`parse_response` for a stream of text or `token_ids`: `feed` gives events, and `finalize` the message."""
        return replies.get_response_parser(self, response_template, prefix, tools, token_ids=token_ids, strict=strict)

    def completion_stream(
        self,
        prompt_ids: Any,
        tools: Any = None,
        *,
        stop: Stop | None = None,
        model: str | None = None,
        include_usage: bool = False,
    ) -> "CompletionStream":
        """Turns the ids that are sampled after the prompt into one of OpenAI's chat completions, streamed or whole."""
        return replies.completion_stream(self, prompt_ids, tools, stop=stop, model=model, include_usage=include_usage)

    def tool_call_grammar(
        self,
        tools: Any,
        tool_choice: str | Mapping[str, Any] = "auto",
        *,
        prefix: Any = None,
        parallel_tool_calls: bool = True,
        token_ids: bool = False,
        **variables: Any,
    ) -> dict[str, Any]:
        """An xgrammar structural tag for a reply that calls these tools in the model's own syntax.

        `tool_choice` is "auto", "required", "none" or a tool's name. The reply starts at the end of `prefix`, or else
        of the generation prompt with these template `variables`. With `token_ids`, control tokens must be real ones.
        """
        return replies.tool_call_grammar(
            self,
            tools,
            tool_choice,
            prefix=prefix,
            parallel_tool_calls=parallel_tool_calls,
            token_ids=token_ids,
            variables=variables,
        )

    # What a subclass may override

    def template_for(self, target: bool) -> tuple[str, str] | None:
        """Override this to spell the single and the pair template, as in `("lang A eos", "lang A B eos")`.

        It outranks the template of tokenizer.json. It is asked for each call, so it may depend on any attribute.
        """
        return None

    def target_pipeline(self, pipeline: Pipeline) -> Pipeline:
        """Override this where `text_target` and decoding have another vocabulary, made of files and settings."""
        return pipeline

    def prepare_for_tokenization(
        self, text: str, is_split_into_words: bool = False, **keywords: Any
    ) -> tuple[str, dict[str, Any]]:
        """Override this to rewrite each whole text, before added tokens are looked for."""
        spaced = is_split_into_words and self._compiled.declared.byte_level and text[:1] not in ("", " ")
        return f" {text}" if spaced else text, keywords

    def _tokenize(self, text: str, **_: Any) -> list[str]:
        return self._compiled.segment_tokens(text)

    def _convert_token_to_id(self, token: str) -> int | None:
        return self._compiled.or_unknown(self._compiled.declared.model.id_of(token))

    def _convert_id_to_token(self, index: int) -> str | None:
        return self._compiled.declared.model.token_of(index)

    @staticmethod
    def load_vocabulary(filepath: str | os.PathLike[str], unk_token: object = None, **roles: object) -> Vocab:
        """Read a file with one token on each line into a dict from token to id, for a subclass's `self.vocab`."""
        return Vocab(Source.read(filepath).lines(), unk_token=unk_token, **roles)

    # Saving, pickling and copying

    def save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        *,
        filename_prefix: str | None = None,
        save_jinja_files: bool = True,
        **options: Any,
    ) -> tuple[str, ...]:
        """Write a folder that autotok and transformers load with the same ids, and give the paths of its files.

        With `save_jinja_files=False` the chat template goes into tokenizer_config.json.
        """
        if options.pop("push_to_hub", False):
            raise InputError("autotok uploads nothing. Save the folder, then run `hf upload`.")
        if unused := sorted(options.keys() - _SAVE_OPTIONS_WITHOUT_EFFECT):
            warnings.warn(f"save_pretrained has no use for {', '.join(unused)}.", AutotokWarning, stacklevel=2)
        defaults = {name: getattr(self, name) for name in CALL_DEFAULTS}
        attributes = saving.Attributes(self.name_or_path, defaults, defaults.keys() & vars(self))
        return saving.save(self._compiled, attributes, save_directory, filename_prefix, save_jinja_files)

    def save_vocabulary(self, save_directory: str | os.PathLike[str], filename_prefix: Any = None) -> tuple[str, ...]:
        """Write the vocabulary files alone. As in PaddleNLP, a path and a vocabulary give one token on each line."""
        if isinstance(filename_prefix, Mapping):
            lines = "".join(f"{token}\n" for token in sorted(filename_prefix, key=filename_prefix.__getitem__))
            return write_files(Path(save_directory).parent, {Path(save_directory).name: lines.encode()})
        prefix, files = f"{filename_prefix}-" if filename_prefix else "", saving.vocabulary_files(self._compiled)
        return write_files(save_directory, {prefix + name: data for name, data in files.items()})

    def save_resources(self, save_directory: str | os.PathLike[str]) -> None:
        """PaddleNLP's way to write the vocabulary files alone."""
        write_files(save_directory, saving.vocabulary_files(self._compiled))

    def to_transformers(self) -> Any:
        """A tokenizer of transformers with the same ids. It is a copy: later edits of either do not reach the other."""
        return naming.to_transformers(self._compiled, self.save_pretrained, self.name_or_path)

    backend_tokenizer = BackendAttribute(
        """This tokenizer as a `tokenizers.Tokenizer`, built at first need.

        New stages and tokens on it change this tokenizer too. An edit that cannot do so is an error.
        """
    )
    _tokenizer = BackendAttribute("Like `backend_tokenizer`, but the real object, which compiled code takes.")
    backend = Overridable(backend_name)

    def _mark_chat_inputs(self, *arguments: Any) -> tuple[Any, ...]:
        """A processor of transformers calls this for `sanitize_control_tokens`."""
        from autotok.interop.processors import mark_chat_inputs

        return mark_chat_inputs(self, *arguments)

    def _set_processor_class(self, processor_class: str) -> None:
        """A processor of transformers calls this before it saves its tokenizer."""
        self.init_kwargs["processor_class"] = processor_class

    if not TYPE_CHECKING:
        __class__ = property(isinstance_proxy.apparent_class, isinstance_proxy.change_class)
        __reduce_ex__ = isinstance_proxy.reduce

    def __getstate__(self) -> dict[str, Any]:
        if backend := MAYBE_EDITED.get(id(self)):
            backend.take_edits(self)
        return dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        take_layout_1(vars(self))

    def __copy__(self) -> Self:
        attributes = dict(self.__getstate__())
        return self._twin({n: copy.deepcopy(v) if n in CALL_DEFAULTS else v for n, v in attributes.items()}, {})

    def __deepcopy__(self, seen: dict[int, Any]) -> Self:
        return self._twin(None, seen)

    def _twin(self, attributes: dict[str, Any] | None, seen: dict[int, Any]) -> Self:
        twin = seen[id(self)] = type(self).__new__(type(self))
        twin.__setstate__(attributes or copy.deepcopy(self.__getstate__(), seen))
        twin._cache = self._compiled.for_copy(twin._state, twin)
        return twin

    def __repr__(self) -> str:
        if not hasattr(self, "_state") or hasattr(self._state.added, "arguments"):
            return f"<{type(self).__name__}, still loading>"
        names = ("name_or_path", "vocab_size", "model_max_length", "is_fast", "padding_side", "truncation_side")
        fields = [f"{name}={getattr(self, name)!r}" for name in names]
        added = [f"{token_id}: {token!r}" for token, token_id in self._compiled.added.ids.items()]
        if len(added) > _SHOWN_ADDED_TOKENS:
            added[_SHOWN_ADDED_TOKENS:] = [f"... {len(added) - _SHOWN_ADDED_TOKENS} more"]
        fields += f"special_tokens={self._state.roles}", f"added_tokens={{{', '.join(added)}}}"
        return f"{type(self).__name__}({', '.join(fields)})"


_ENCODE_PLUS = PreTrainedTokenizerBase.encode_plus  # shortcuts hold only where no subclass overrides it


class PreTrainedTokenizer(PreTrainedTokenizerBase):
    """The base of the slow classes, for which a SentencePiece file decides. By itself it runs any tokenizer.json."""

    _is_generic = True


class PreTrainedTokenizerFast(PreTrainedTokenizerBase):
    """The base of the fast classes, for which tokenizer.json decides. By itself it runs any tokenizer.json."""

    _is_generic = True
    is_fast = True


def compiled_view(tokenizer: PreTrainedTokenizerBase) -> Compiled:
    """The state, pipeline, template and engine, for the layers above. Keep the tokenizer while you use them."""
    return tokenizer._compiled


def _sequences(first: Any, second: Any) -> list[Any]:
    return [to_python(text) for text in (first, second) if text is not None]
