"""Settings that follow from a folder's other files."""

import re
import warnings

from autotok.config.settings import Settings, read_model_config
from autotok.errors import AutotokWarning, FileError
from autotok.family.declaration import Family
from autotok.files.folder import TOKENIZER_JSON, Folder
from autotok.files.source import Source
from autotok.formats.tokenizer_json import read_tokenizer_json
from autotok.loading.formats import TEKKEN_JSON
from autotok.pipeline.patches import MISTRAL_FIX, TEMPLATE_PATCHES, adds_prefix_space

_REFERENCE_VERSION = (4, 57, 6)  # of transformers, whose ids we give
_KEPT_IN_JSON = (*TEMPLATE_PATCHES, "legacy", "add_prefix_space")
_MISTRAL_TYPES = (None, "mistral", "mistral3", "voxtral", "ministral", "pixtral")


def json_name(config: Settings) -> str:
    """tokenizer.json, unless `fast_tokenizer_files` has a file such as tokenizer.4.0.0.json that is meant for us."""
    listed = config.get("fast_tokenizer_files")
    names = [name for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
    versions = {_version(name): name for name in names if re.fullmatch(r"tokenizer\.[\d.]+\.json", name)}
    newest = max((version for version in versions if version <= _REFERENCE_VERSION), default=None)
    return TOKENIZER_JSON if newest is None else versions[newest]


def with_mistral_fix(folder: Folder, config: Settings, arguments: Settings) -> Settings:
    """The arguments, with `fix_mistral_regex` where it is asked for and transformers 4.57 would obey it."""
    if not (arguments.get(MISTRAL_FIX) or config.get(MISTRAL_FIX)):
        return arguments
    if cause := _against_mistral_fix(folder):
        if arguments.get(MISTRAL_FIX):
            message = f"{folder.name}: {MISTRAL_FIX} changes nothing, as {cause}. Remove the argument."
            warnings.warn(message, AutotokWarning, stacklevel=7)
        return {name: value for name, value in arguments.items() if name != MISTRAL_FIX}
    return {MISTRAL_FIX: True} | arguments


def _against_mistral_fix(folder: Folder) -> str | None:
    if not folder.configs("config.json"):
        return "there is no config.json to say that this is a model of Mistral"
    model = read_model_config(folder)
    version = _version(model.get("transformers_version", ""))
    if version >= (5,):
        return "transformers 5 saved this model, with the right pattern"
    if version and version <= (4, 57, 2) and model.get("model_type") not in _MISTRAL_TYPES:
        return f"the model type {model['model_type']!r} is none of Mistral's"
    return None


def kept_in_json(family: Family, config: Settings, json_path: str) -> Settings:
    """The settings that transformers 5 saves only in tokenizer.json, for where that file does not decide them."""
    unset = [name for name in _KEPT_IN_JSON if name in family.settings and config.get(name) is None]
    if not unset or config.get("backend") != "tokenizers":
        return {}
    described, found = read_tokenizer_json(Source.read(json_path)), {}
    if template := described.template:
        found["add_bos_token"] = template.single[0].text is None
        found["add_eos_token"] = template.single[-1].text is None
    if any(stage.get("prepend_scheme") == "first" for stage in described.pre_tokenizers):
        found["legacy"] = False
    if not adds_prefix_space(described):
        found["add_prefix_space"] = False
    return {name: found[name] for name in unset if name in found}


def added_tokens(json_path: str) -> Settings:
    """Those of a tokenizer.json whose stages are passed over, for a config that lists none."""
    tokens = read_tokenizer_json(Source.read(json_path)).added_tokens
    return {"added_tokens_decoder": {str(token_id): token.__getstate__() for token_id, token in tokens.items()}}


def chat_format(folder: Folder, config: Settings) -> Settings:
    """Some of Mistral's folders have a tokenizer.json without a template. Their tekken.json tells the chat format."""
    if config.get("chat_template") or config.get("chat_format") or folder.only or not folder.names(TEKKEN_JSON):
        return {}
    from autotok.formats.mistral import tekken_settings

    folder.fetch([TEKKEN_JSON])
    try:
        settings = next(map(tekken_settings, folder.configs(TEKKEN_JSON)), {})
    except FileError:  # it decides no id here, and a chat then fails for lack of a template
        return {}
    return {key: settings[key] for key in ("chat_format", "chat_format_settings") if key in settings}


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", text)[:3]))
