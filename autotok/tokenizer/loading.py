"""From a folder to a tokenizer of a known class."""

import inspect
import os
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from autotok.config.settings import Settings, check_arguments, read_settings
from autotok.errors import InputError, InputTypeError, TokenizerNotFoundError
from autotok.files.folder import HUB_OPTIONS, TOKENIZER_JSON, Folder, open_folder
from autotok.files.source import Source
from autotok.formats.tokenizer_json import read_tokenizer_json
from autotok.pipeline.sentencepiece import SentencePieceModel
from autotok.tokenizer.core import ATTRIBUTES, Origin, TokenizerCore
from autotok.tokenizer.family import GENERIC, JSON_ROLE, RANK_FILE_NAMES, RANKS_ROLE
from autotok.tokenizer.roles import ADDITIONAL, STANDARD_ROLES
from autotok.tokens import as_token

# Arguments of other loaders that have no bearing here. Code in a model folder is never run.
_IGNORED_ARGUMENTS = ("trust_remote_code", "resume_download", "proxies", "use_fast", "config", "_from_auto")
# Keys of a config that tell how it was loaded or saved, and are no settings.
_BOOKKEEPING = (
    *("tokenizer_class", "init_class", "autotok_class", "auto_map", "init_inputs", "init_args", "backend"),
    *("is_local", "local_files_only", "tokenizer_object", "from_slow"),
)
# What PaddleNLP saves a file as.
_OTHER_FILE_NAMES = {"tokenizer.model": "sentencepiece.bpe.model"}


def folder_for(name: str | os.PathLike[str], arguments: dict[str, Any], cls: type | None = None) -> Folder:
    """Open the folder, and take the arguments that say how out of `arguments`. `cls` may declare checkpoints."""
    on_the_hub, on_aistudio = (arguments.pop(key, False) for key in ("from_hf_hub", "from_aistudio"))
    if (token := arguments.pop("use_auth_token", None)) is not None:
        arguments.setdefault("token", token)
    for ignored in _IGNORED_ARGUMENTS:
        arguments.pop(ignored, None)
    options = {key: value for key in ("subfolder", *HUB_OPTIONS) if (value := arguments.pop(key, None)) is not None}
    if not isinstance(name, str) or os.path.exists(os.path.expanduser(name)):
        return open_folder(name, **options)
    if on_aistudio:
        raise InputError(f"autotok cannot reach AI Studio. Download the folder of {name} first, and pass its path.")
    return open_folder(name, **options) if on_the_hub else _by_name(name, options, cls)


def _by_name(name: str, options: dict[str, Any], cls: type | None) -> Folder:
    from autotok.registry import checkpoints, entries

    checkpoint = checkpoints.find(name, cls)
    if checkpoint is None:
        try:
            return open_folder(name, **options)
        except TokenizerNotFoundError:
            # Last, so that no plugin is imported for a hub id, and installing one never changes what a name gives.
            if cls or not (checkpoint := checkpoints.find_among(entries.plugins(), name)):
                raise
    return checkpoints.fetch(checkpoint, options)


class LoadingMethods(TokenizerCore):
    # Named checkpoints, as PaddleNLP declares them.
    pretrained_resource_files_map: ClassVar[Mapping[str, Mapping[str, str | None]]] = {}  # role -> name -> address
    pretrained_init_configuration: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    max_model_input_sizes: ClassVar[Mapping[str, int | None]] = {}

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **arguments: Any) -> Self:
        """Load from a folder, one vocabulary file, a named checkpoint or a hub id. Keyword arguments outrank the files.

        For the hub: `revision`, `subfolder`, `cache_dir`, `token`, `local_files_only` and `force_download`.
        """
        with_folder = arguments.pop("return_tokenizer_file_dir", False)
        folder = folder_for(pretrained_model_name_or_path, arguments, cls)
        tokenizer = cls._from_folder(folder, read_settings(folder), arguments)
        return (tokenizer, folder.path) if with_folder else tokenizer  # type: ignore[return-value]

    @classmethod
    def _from_folder(
        cls, folder: Folder, config: Settings, arguments: dict[str, Any], family_of: type[TokenizerCore] | None = None
    ) -> Self:
        paths = _locate(family_of or cls, folder, config)
        # Paths in a config are those of the machine that saved it.
        settings = {
            key: value for key, value in config.items() if key not in _BOOKKEEPING and not key.endswith("_file")
        }
        settings = {key: value for key, value in settings.items() if key not in (family_of or cls).vocab_files_names}
        checked = check_arguments(arguments)
        settings |= {"name_or_path": folder.name, **paths, **checked}
        self = cls.__new__(cls)
        withheld = _withheld_from(cls, settings)
        self._memo["origin"] = Origin(settings, frozenset(checked), family_of, withheld)
        cls.__init__(self, **_accepted_by(cls, {k: v for k, v in settings.items() if k not in withheld}, folder))
        return self

    def _start(self) -> None:
        declared = self._memo["declared"]
        if JSON_ROLE in self._files and not declared.decoder and isinstance(self._pipeline.model, SentencePieceModel):
            # SentencePiece decides the ids, but an older folder lists its added tokens in tokenizer.json alone.
            listed = read_tokenizer_json(Source(*self._files[JSON_ROLE])).added_tokens
            self._memo["declared"] = declared._replace(decoder=listed)
        super()._start()


def _locate(cls: type[TokenizerCore], folder: Folder, config: Settings) -> dict[str, str]:
    """The path of each file that the class can use."""
    wanted = {role: [name] for role, name in cls.vocab_files_names.items()}
    for role, names in wanted.items():
        other = config.get(role)
        if (
            isinstance(other, str)
            and other
            and os.path.basename(other) == other
            and other.strip(".")
            and "\0" not in other
        ):
            names.append(other)
        if names[0] in _OTHER_FILE_NAMES and cls.family is not GENERIC:
            names.append(_OTHER_FILE_NAMES[names[0]])
    wanted[JSON_ROLE] = [TOKENIZER_JSON]
    if cls.family.takes_ranks:
        wanted[RANKS_ROLE] = [name for name in RANK_FILE_NAMES if name not in cls.vocab_files_names.values()]
    if folder.only:
        name = os.path.basename(folder.only)
        role = next((role for role, names in wanted.items() if name in names), "")
        if name.endswith(".json") and not role and "model" in Source.read(folder.only).json():
            role = JSON_ROLE
        role = role or next(iter(wanted))
        companions = {} if role in (JSON_ROLE, RANKS_ROLE) else cls.vocab_files_names
        return {other: path for other, name in companions.items() for path in folder.find(name)} | {role: folder.only}
    folder.fetch(name for names in wanted.values() for name in names)
    found = {role: [path for name in names for path in folder.find(name)] for role, names in wanted.items()}
    return {role: paths[0] for role, paths in found.items() if paths}


def constructor_parameters(cls: type) -> set[str]:
    """The names that the constructors of a class and its bases take."""
    constructors = [vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)]
    return {name for constructor in constructors for name in inspect.signature(constructor).parameters}


def _withheld_from(cls: type[TokenizerCore], settings: Settings) -> frozenset[str]:
    """We save keys that others leave out. In `**kwargs` they would clash with what a ported constructor adds."""
    if not cls._hooks:
        return frozenset()
    ours = {*ATTRIBUTES, "added_tokens_encoder", "autotok_applied", "extra_roles"}
    empty = {name for name in (*STANDARD_ROLES, ADDITIONAL) if not settings.get(name)}
    return frozenset((ours | empty) & settings.keys() - constructor_parameters(cls))


def _with_token_objects(name: str, value: Any) -> Any:
    if name == "added_tokens_decoder" and value:
        return {int(token_id): as_token(token) for token_id, token in value.items()}
    if name == ADDITIONAL and value:
        return [token if isinstance(token, str) else as_token(token) for token in value]
    return as_token(value) if name.endswith("_token") and isinstance(value, dict) else value


def _accepted_by(cls: type[TokenizerCore], settings: Settings, folder: Folder) -> Settings:
    """What a subclass's own constructor takes; the base class learns the rest from the origin."""
    if cls.__init__ is TokenizerCore.__init__:
        return settings
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in settings:
            if name in cls.vocab_files_names:
                cause = f"{cls.__name__} needs {cls.vocab_files_names[name]}, which is not there"
                raise TokenizerNotFoundError(folder.name, cause, "Add the missing file.")
            raise InputTypeError(f"{cls.__name__} needs the argument {name!r}. Pass it, or put it in the config.")
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    return {
        name: _with_token_objects(name, value)
        for name, value in settings.items()
        if name in named or (takes_any and name not in (JSON_ROLE, RANKS_ROLE))
    }
