"""Writes a folder that autotok and both generations of transformers load with the same ids."""

import json
import os
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from autotok.config.auto_map import shipped_code
from autotok.config.settings import PROCESSOR_FILES, read_settings
from autotok.core.compiled import Compiled
from autotok.core.declaring import constructor_parameters
from autotok.core.edits import family_tokens
from autotok.core.roles import ADDITIONAL, STANDARD_ROLES
from autotok.core.state import FORMAT_FILE, FORMAT_ROLE
from autotok.errors import AutotokWarning, ConfigError, FileError, InputError
from autotok.family.declaration import GENERIC, JSON_ROLE, RANKS_ROLE
from autotok.files import folder as names
from autotok.files.source import Source
from autotok.files.writing import write_files
from autotok.formats.tokenizer_json import matchable_pins, write_tokenizer_json
from autotok.interop.naming import GENERIC_NAME, class_keys
from autotok.pipeline.patches import PATCHES, adds_prefix_space
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.sentencepiece import SentencePieceModel

Config = dict[str, Any]

_JINJA_FILES = (names.CHAT_TEMPLATE, f"{names.NAMED_TEMPLATES}/*.jinja")
_PROCESSOR_CONFIGS = ("processor_config.json", "preprocessor_config.json")


class Attributes(NamedTuple):
    """What a tokenizer has beside its state."""

    name_or_path: str
    call_defaults: Config
    assigned: Collection[str]  # those of the instance; the others are the class's


def save(
    compiled: Compiled, attributes: Attributes, directory: str | os.PathLike[str], prefix: str | None, jinja_files: bool
) -> tuple[str, ...]:
    state, root = compiled.state, os.path.expanduser(directory)
    has_own_files = compiled.family.files.keys() & state.files.keys()
    described = compiled.described() if compiled.family.saves_tokenizer_json or not has_own_files else None
    files = vocabulary_files(compiled) | compiled.written_files()
    config = _config(compiled, attributes, described)
    if naming := _kept_naming(compiled, root):
        config = {key: value for key, value in config.items() if key != "autotok_class"} | naming
    if described:
        files[names.TOKENIZER_JSON] = write_tokenizer_json(described).encode()
    elif JSON_ROLE in state.files:  # the class adds steps to it that no file can hold
        files[names.TOKENIZER_JSON] = state.files[JSON_ROLE].raw
    if state.format and (not described or isinstance(compiled.pipeline.model, SentencePieceModel)):
        # Never under its own name: we may hold only the first part of that file.
        files[FORMAT_FILE], config["autotok_format"] = state.files[FORMAT_ROLE].raw, state.format
    loaded_from_here = any(_is_in(source.name, root) for source in state.files.values())
    keeps_configs = loaded_from_here and not state.read_configs and not prefix
    # A loaded tokenizer needs no such check, and a published config may rename tokens of its vocabulary.
    keeps_configs = keeps_configs and bool(attributes.name_or_path or not _holds_earlier_config(compiled, root))
    if keeps_configs:
        config = _merged_with_folder(config, compiled, attributes, root)
    folder = names.Folder(root, root)
    of_processor = {} if prefix else _processor_templates(folder)
    has_template = bool(config.get("chat_template"))
    files |= _take_templates(config, jinja_files)
    # A template of ours outranks chat_template.json. Any other file that stays would be read in place of ours.
    outranked = {names.CHAT_TEMPLATE_JSON} if has_template else set()
    if passed_over := [source.digest for name, source in of_processor.items() if name not in {*files, *outranked}]:
        config[PROCESSOR_FILES] = sorted(passed_over)
    if not prefix and not keeps_configs and folder.find(names.ADDED_TOKENS):
        files[names.ADDED_TOKENS] = _json(_added_tokens(compiled, folder))
    files[names.SPECIAL_TOKENS_MAP] = _json(
        {key: config[key] for key in (*STANDARD_ROLES, ADDITIONAL) if config.get(key)}
    )
    files[names.TOKENIZER_CONFIG] = _json(dict(sorted(config.items())))
    if prefix:
        return write_files(directory, {f"{prefix}-{name}": data for name, data in files.items()})
    # Left over from another tokenizer, these would be read along with ours.
    templates = (name for pattern in (*_JINJA_FILES, names.CHAT_TEMPLATE_JSON) for name in folder.names(pattern))
    stale = [name for name in templates if name not in of_processor]
    if not keeps_configs:
        stale += names.TOKENIZER_JSON, FORMAT_FILE, *compiled.file_names.values()
    return write_files(directory, files, stale)


def vocabulary_files(compiled: Compiled) -> dict[str, bytes]:
    """The vocabulary files as they were loaded, under the class's names for them."""
    file_names = {RANKS_ROLE: "vocab.tiktoken", **compiled.file_names}
    files = compiled.state.files.items()
    return {file_names[role]: source.raw for role, source in files if role not in (JSON_ROLE, FORMAT_ROLE)}


def _processor_templates(folder: names.Folder) -> dict[str, Source]:
    """The chat template files that a processor of transformers reads, by name. Only it writes chat_template.json."""
    patterns = _JINJA_FILES if any(map(folder.find, _PROCESSOR_CONFIGS)) else ()
    found = {name: source for pattern in patterns for name in folder.names(pattern) for source in folder.configs(name)}
    with suppress(FileError):
        for source in folder.configs(names.CHAT_TEMPLATE_JSON):
            if not source.json().keys() & names.PADDLE_TEMPLATE_KEYS:
                found[names.CHAT_TEMPLATE_JSON] = source
    return found


def _added_tokens(compiled: Compiled, folder: names.Folder) -> dict[str, int]:
    """The new content of added_tokens.json: those tokens that the vocabulary lacks, or that the file lists already."""
    listed: Config = {}
    with suppress(FileError):
        listed = folder.configs(names.ADDED_TOKENS)[0].json()
    model, added = compiled.declared.model, compiled.added.ids
    return {token: id_ for token, id_ in added.items() if token in listed or model.token_of(id_) != token}


def _config(compiled: Compiled, attributes: Attributes, described: Pipeline | None) -> Config:
    state = compiled.state
    left_out = {*PATCHES, "extra_roles", "from_slow", *state.settings.get("extra_roles", ())}
    # Spelling a SentencePiece model out can turn pieces into added tokens, which SentencePiece itself must not see so.
    added = {
        id_: t for id_, t in (described or compiled.current()).added_tokens.items() if id_ in compiled.added.tokens
    }
    config = {
        **_as_json({key: value for key, value in state.settings.items() if key not in left_out}, compiled),
        **compiled.patches,
        **{name: value for name, value in attributes.call_defaults.items() if value is not None},
        **dict.fromkeys([*STANDARD_ROLES, *compiled.family.special_tokens]),  # null cancels a family's default
        **state.roles,
        ADDITIONAL: list(state.additional),
        "added_tokens_decoder": {str(token_id): token.__getstate__() for token_id, token in added.items()},
        **class_keys(compiled, described),
    }
    if own_roles := {role: token for role, token in state.roles.items() if role not in STANDARD_ROLES}:
        config["extra_special_tokens"] = own_roles
    if state.applied:
        config["autotok_applied"] = list(state.applied)
    if not set(family_tokens(compiled)) <= set(state.additional):
        config["autotok_lists_all_tokens"] = True
    if described and (pins := matchable_pins(described)):
        config["autotok_only_added"] = sorted({*pins, *config.get("autotok_only_added", ())})
    if described and described.byte_level:  # transformers would otherwise switch it off
        config["add_prefix_space"] = adds_prefix_space(described)
    return config


def _kept_naming(compiled: Compiled, root: str) -> Config:
    """A class that we do not know keeps its name. So does code that we stand in for, where it lies beside the files."""
    naming = dict(compiled.state.naming or {})
    code = shipped_code(naming)
    is_there = code is not None and os.path.exists(os.path.join(root, f"{code.module}.py"))
    return naming if is_there or compiled.family is GENERIC else {}


def _holds_earlier_config(compiled: Compiled, root: str) -> bool:
    """A script that trains a vocabulary and calls a constructor on it finds the config of its last run there."""
    listed = read_settings(names.Folder(root, root)).get("added_tokens_decoder") or {}
    return any(compiled.token_of(int(id_)) not in (None, token["content"]) for id_, token in listed.items())


def _merged_with_folder(config: Config, compiled: Compiled, attributes: Attributes, root: str) -> Config:
    """A tokenizer from one file, saved beside it, keeps all that the folder's configs say and it does not."""
    folder = names.Folder(root, root)
    there = read_settings(folder)
    as_written = next((source.json(ConfigError) for source in folder.configs(names.TOKENIZER_CONFIG)), {})
    implied = {"model_input_names": compiled.cls.model_input_names, **compiled.declared.call_defaults}
    defaults = attributes.call_defaults
    unset = {n for n in defaults if n not in attributes.assigned or defaults[n] in (None, implied.get(n))}
    merged = config | {key: value for key, value in there.items() if config.get(key) is None or key in unset}
    merged.pop("added_tokens_encoder", None)  # added_tokens.json stays
    merged[ADDITIONAL] = [*(there.get(ADDITIONAL) or ())]
    listed = {token if isinstance(token, str) else token["content"] for token in merged[ADDITIONAL]}
    merged[ADDITIONAL] += [token for token in config[ADDITIONAL] if token not in listed]
    merged["added_tokens_decoder"] = config["added_tokens_decoder"] | (there.get("added_tokens_decoder") or {})
    if roles := {role: there[role] for role in merged.pop("extra_roles", ()) if there.get(role)}:
        merged["extra_special_tokens"] = roles | config.get("extra_special_tokens", {})
    if "autotok_class" not in config and config["tokenizer_class"] == GENERIC_NAME and (as_written or there):
        del merged["tokenizer_class"]  # it was the config or the model type that chose the class
        merged |= {key: there[key] for key in ("tokenizer_class", "add_prefix_space") if key in there}
        merged |= compiled.patches
        merged = {key: value for key, value in merged.items() if value is not None or key in there}
    return merged


def _take_templates(config: Config, jinja_files: bool) -> dict[str, bytes]:
    """Move the chat templates from the config to their own files."""
    templates = config.pop("chat_template", None) or {}
    if isinstance(templates, list | tuple):
        templates = {entry["name"]: entry["template"] for entry in templates}
    if isinstance(templates, str):
        templates = {"default": templates}
    elif templates.keys() & names.PADDLE_TEMPLATE_KEYS:
        return {names.CHAT_TEMPLATE_JSON: _json(templates)}
    if jinja_files and all(name.replace("-", "_").isidentifier() for name in templates):  # fit to name a file
        return {
            names.CHAT_TEMPLATE if name == "default" else f"{names.NAMED_TEMPLATES}/{name}.jinja": text.encode()
            for name, text in templates.items()
        }
    if templates:
        listed = [{"name": name, "template": text} for name, text in templates.items()]
        config["chat_template"] = templates["default"] if list(templates) == ["default"] else listed
    return {}


def _is_in(path: str, directory: str) -> bool:
    return os.path.realpath(os.path.dirname(path)) == os.path.realpath(directory) and os.path.exists(path)


def _json(value: Mapping[str, Any]) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=2).encode(errors="backslashreplace") + b"\n"


def _as_json(settings: Mapping[str, Any], compiled: Compiled) -> Config:
    kept = {}
    for name, value in settings.items():
        try:
            kept[name] = json.loads(json.dumps(value, default=_json_default))
        except (TypeError, ValueError):
            cause = f"JSON cannot hold {value!r:.60}"
            declared = {*compiled.family.settings, *constructor_parameters(compiled.cls)}
            if name in declared or compiled.parts.has_read(name):
                raise InputError(
                    f"The setting {name} cannot be saved, as {cause}, and the folder may give other ids without it. "
                    f"Remove it with `del tokenizer.init_kwargs[{name!r}]`, and pass it again on loading."
                ) from None
            message = f"The setting {name} is not saved, as {cause}. Pass it again on loading."
            warnings.warn(message, AutotokWarning, stacklevel=5)
    return kept


def _json_default(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(value)
    return os.fspath(value)  # type: ignore[call-overload]
