"""One dict of settings from a folder's config files and the caller's arguments."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from autotok import cache
from autotok.errors import ConfigError, FileError
from autotok.files import folder as names
from autotok.files.folder import Folder
from autotok.files.source import Source
from autotok.tokens import MAX_TOKEN_ID, token_fields

Settings = dict[str, Any]

STOP_IDS, MODEL_TYPE = "autotok_stop_ids", "autotok_model_type"
STOP_IDS_ERROR, PROCESSOR_FILES = "autotok_stop_ids_error", "autotok_processor_files"


def read_settings(folder: Folder) -> Settings:
    """tokenizer_config.json, completed by the other config files and the chat templates."""
    settings = _validated(folder, names.TOKENIZER_CONFIG, "TokenizerConfig")
    special = _validated(folder, names.SPECIAL_TOKENS_MAP, "SpecialTokensMap")
    if "added_tokens_decoder" in settings:
        settings = special | settings
    else:
        lists = [part.get("additional_special_tokens") or [] for part in (settings, special)]
        settings |= special
        if any(lists):
            settings["additional_special_tokens"] = lists[0] + lists[1]
    if added := _validated(folder, names.ADDED_TOKENS, "AddedTokens"):
        settings["added_tokens_encoder"] = added
    if template := _chat_template(folder, settings.get("chat_template"), settings.pop(PROCESSOR_FILES, None) or ()):
        settings["chat_template"] = template
    else:
        with suppress(FileError):  # the choice of the class reports a broken config
            if model_type := read_model_config(folder).get("model_type"):
                settings[MODEL_TYPE] = model_type  # it may have a chat format that is code
    if stop_ids := _stop_ids(folder):
        settings.pop(STOP_IDS_ERROR, None)
        settings.pop(STOP_IDS, None)
    return settings | stop_ids


def _stop_ids(folder: Folder) -> Settings:
    """Where the model stops. Its configs change no id, so a broken one fails `stop_token_ids` and not the load."""
    for name in (names.GENERATION_CONFIG, *names.MODEL_CONFIGS):
        try:
            configs = [source.json(ConfigError) for source in folder.configs(name)]
        except FileError as error:
            if name == names.GENERATION_CONFIG:  # the choice of the class reports the others
                return {STOP_IDS_ERROR: error.cause}
            continue
        for section in (*configs, *(config.get("text_config") for config in configs)):
            found = section.get("eos_token_id") if isinstance(section, dict) else None
            listed = found if isinstance(found, list) else [found]
            if ids := [item for item in listed if type(item) is int and 0 <= item <= MAX_TOKEN_ID]:
                return {STOP_IDS: ids}
    return {}


def read_model_config(folder: Folder) -> Settings:
    """The keys of config.json or model_config.json that say what kind of model this is."""
    found: Settings = {}
    for name in names.MODEL_CONFIGS:
        for source in folder.configs(name):
            found = source.json(ConfigError) | found
    architectures = found.get("architectures")
    keys = ("tokenizer_class", "init_class", "model_type", "transformers_version")
    kinds = {key: found[key] for key in keys if _is_name(found.get(key))} | {"auto_map": found.get("auto_map")}
    return kinds | {"architectures": list(filter(_is_name, architectures)) if isinstance(architectures, list) else []}


def plain_arguments(arguments: Mapping[str, Any]) -> Settings:
    """Keyword arguments in the spelling of settings, unchecked."""
    return _one_spelling({name: _plain(value) for name, value in arguments.items()})


def check_arguments(arguments: Mapping[str, Any]) -> Settings:
    """Keyword arguments, validated as a config would be."""
    if not arguments:
        return {}
    from autotok.config import schema

    plain = {name: _plain(value) for name, value in arguments.items()}
    known = {name: value for name, value in plain.items() if name in schema.TokenizerConfig.model_fields}
    return _one_spelling(plain | schema.validate(schema.TokenizerConfig, known, "keyword arguments"))


def _validated(folder: Folder, name: str, model: str) -> Settings:
    if not (found := folder.configs(name)):
        return {}
    source = found[0]

    def validate() -> Settings:
        from autotok.config import schema  # pydantic is slow to import, so a validated file is remembered

        values = source.json(ConfigError)
        source.check_depth(values)
        checked = schema.validate(getattr(schema, model), values, source.name)
        return checked if name == names.ADDED_TOKENS else _one_spelling(checked)

    return dict(cache.remember_json(model, source.digest, validate))


def _one_spelling(settings: Settings) -> Settings:
    """Fold the spellings of other versions into ours."""
    settings = dict(settings)
    if (length := settings.pop("max_len", None)) and not settings.get("model_max_length"):
        settings["model_max_length"] = length
    for key in ("model_specific_special_tokens", "extra_special_tokens"):
        extra = settings.pop(key, None) or {}
        if isinstance(extra, list):
            settings["additional_special_tokens"] = (settings.get("additional_special_tokens") or []) + extra
        elif extra:
            settings["extra_roles"] = [*settings.get("extra_roles", ()), *extra]
            settings = extra | settings
    if isinstance(settings.get("chat_template"), list):
        settings["chat_template"] = {entry["name"]: entry["template"] for entry in settings["chat_template"]}
    return settings


def _chat_template(folder: Folder, inline: object, of_processor: Collection[str]) -> object:
    def files(pattern: str) -> list[Source]:
        return [source for source in folder.configs(pattern) if source.digest not in of_processor]

    named: dict[str, Any] = {}
    for source in files(names.CHAT_TEMPLATE):
        named["default"] = source.text() if source.raw else ""
    for source in files(f"{names.NAMED_TEMPLATES}/*.jinja"):
        named[os.path.basename(source.name).removesuffix(".jinja")] = source.text()
    if named:
        if inline and "default" not in named:
            named = (inline if isinstance(inline, dict) else {"default": inline}) | named
        return named["default"] if list(named) == ["default"] else named
    if inline or not (found := files(names.CHAT_TEMPLATE_JSON)):
        return inline
    from autotok.config import schema

    content = found[0].json(ConfigError)
    content = {"chat_template": content} if content.keys() & names.PADDLE_TEMPLATE_KEYS else content
    return _one_spelling(schema.validate(schema.TokenizerConfig, content, found[0].name)).get("chat_template")


def _plain(value: object) -> object:
    """`value` with AddedToken objects spelled as in a config."""
    if type(value).__name__ == "AddedToken":
        return token_fields(value)
    if type(value) is dict:
        return {key: _plain(item) for key, item in value.items()}
    if type(value) is list or type(value) is tuple:
        return type(value)(map(_plain, value))
    return value


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(value)
