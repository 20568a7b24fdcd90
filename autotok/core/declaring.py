"""From a constructor's arguments to a first state, without a look into the vocabulary."""

import inspect
import os
from typing import Any, NamedTuple

from autotok.config.settings import Settings, check_arguments, plain_arguments
from autotok.core.roles import Declared, declared_roles
from autotok.core.state import FORMAT_ROLE, State
from autotok.family.declaration import GENERIC, JSON_ROLE, RANKS_ROLE
from autotok.files.source import Source
from autotok.pipeline.patches import PATCHES

NO_LENGTH_LIMIT = int(1e30)
# Settings that only give a call its defaults. Nothing is compiled from them, so they are plain attributes.
CALL_DEFAULTS = (
    *("model_max_length", "padding_side", "truncation_side", "model_input_names", "chat_template"),
    *("clean_up_tokenization_spaces", "split_special_tokens", "chat_control_tokens", "response_template"),
    *("sanitize_control_tokens", "chat_format", "chat_format_settings"),
)


class Origin(NamedTuple):
    """What the loader tells the base class's constructor, past any subclass's."""

    settings: Settings  # validated; with the files' paths
    arguments: frozenset[str]  # those that the caller gave
    withheld: frozenset[str] = frozenset()  # settings that the subclass's constructor was not given
    engine: str | None = None
    format: tuple[str, Source] | None = None
    family_of: Any = None
    read_configs: bool = False
    naming: Settings | None = None
    class_is_guessed: bool = False  # from the name of a file
    strict: bool = True  # files that leave the ids in doubt are an error


def declare(cls: Any, given: Settings, loaded: Origin | None) -> tuple[State, Settings]:
    """The state, and the attributes to set beside it."""
    origin, given = loaded or Origin({}, frozenset(given)), dict(given)
    declaring = origin.family_of or cls
    backend = given.pop("tokenizer_object", None)
    new = {name: value for name, value in given.items() if origin.settings.get(name, origin) is not value}
    # The loader has validated all that its caller gave; the rest is the constructor's own.
    check = plain_arguments if loaded else check_arguments
    settings = origin.settings | check({name: new[name] for name in new if name not in origin.withheld})
    files = _take_files(declaring, settings)
    if backend := backend or settings.pop("tokenizer_object", None):
        files = {JSON_ROLE: Source("tokenizer_object", backend.to_str().encode())}
    attributes = {"name_or_path": str(settings.pop("name_or_path", "")), **take_call_defaults(settings)}
    by_name = {*origin.arguments, *(settings.pop("autotok_applied", None) or ())}
    if JSON_ROLE not in files:
        by_name.update(name for name in declaring.family.without_json_only if settings.get(name) is not None)
    decoder, encoder = (settings.pop(name, None) or {} for name in ("added_tokens_decoder", "added_tokens_encoder"))
    roles, additional = declared_roles(declaring.family, settings, settings.pop("autotok_lists_all_tokens", False))
    state = State(
        files={FORMAT_ROLE: origin.format[1]} if origin.format else files,
        settings=settings,
        applied=tuple(name for name in PATCHES if name in by_name),
        roles={role: token.content for role, token in roles.items()},
        additional=tuple(dict.fromkeys(token.content for token in additional)),
        added=Declared(roles, additional, decoder, encoder, origin.arguments),
        engine=origin.engine,
        format=origin.format[0] if origin.format else None,
        family_of=origin.family_of,
        read_configs=origin.read_configs,
        naming=origin.naming,
    )
    return state, attributes


def take_call_defaults(settings: Settings) -> Settings:
    return {name: value for name in CALL_DEFAULTS if (value := settings.pop(name, None)) is not None}


def constructor_parameters(cls: type) -> set[str]:
    """The names that the constructors of a class and its bases take."""
    constructors = [vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)]
    return {name for constructor in constructors for name in inspect.signature(constructor).parameters}


def _take_files(cls: Any, settings: Settings) -> dict[str, Source]:
    roles = dict.fromkeys([*cls.vocab_files_names, JSON_ROLE, RANKS_ROLE])
    paths = {role: path for role in roles if (path := settings.pop(role, None))}
    if cls.family.takes_ranks and list(paths) == ["vocab_file"] and cls.family is not GENERIC:
        lone = os.fspath(paths["vocab_file"])
        paths = paths if lone.endswith(".json") else {RANKS_ROLE: lone}
    return {role: Source.read(path) for role, path in paths.items()}
