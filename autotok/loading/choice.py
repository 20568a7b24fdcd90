"""Which class loads a folder, and why."""

import os
import re
from typing import Any, NamedTuple

from autotok.config.auto_map import Code, shipped_code
from autotok.config.settings import Settings, read_model_config
from autotok.errors import ConfigError, FileError, RegistryError, TokenizerNotFoundError, UnknownTokenizerError
from autotok.family.declaration import GENERIC
from autotok.files.folder import TOKENIZER_JSON, Folder
from autotok.loading import formats, own_code
from autotok.loading.implied import json_name
from autotok.registry import mapping
from autotok.registry.mapping import TOKENIZER_MAPPING_NAMES, Classes
from autotok.registry.plugins import DISTRIBUTION

GENERIC_NAMES = {"PreTrainedTokenizer", "PretrainedTokenizer", "TokenizersBackend", "SentencePieceBackend"}
_MISTRAL_COMMON = ("MistralCommonTokenizer", "MistralCommonBackend")
_NAMING_KEYS = ("autotok_class", "tokenizer_class", "init_class", "auto_map")

# Where only the files are there to go by: their names, and the model type that they suggest.
_TYPICAL_FILES = {
    "tokenizer.model": "llama",
    "spiece.model": "t5",
    "sentencepiece.bpe.model": "xlm-roberta",
    "*.tiktoken": None,
    "merges.txt": "gpt2",
    "vocab.json": "gpt2",
    "vocab.txt": "bert",
}
_TYPICAL_ENDINGS = {".txt": "bert", ".json": "gpt2"}


class Choice(NamedTuple):
    classes: Classes | None  # None for the generic class
    reason: str
    model_type: str | None = None
    format: formats.FormatFile | None = None  # where a `Format` reads the vocabulary
    unknown_class: str | None = None  # one that the folder names, and whose behaviour we may lack
    naming: Settings | None = None  # the keys of the config that name a class of another library, for saving
    settings: Settings = {}  # defaults that come with the choice
    notice: str | None = None  # what the user is warned of
    guessed_from: str | None = None  # the file whose name alone suggests the class


def choose(folder: Folder, config: Settings, tokenizer_type: str | None = None) -> Choice:
    found = formats.named(folder, config)
    if found and folder.only and tokenizer_type is None:
        return of_format(found)
    if tokenizer_type is None and (choice := _as_mistral_common(folder, config, found)):
        return choice
    try:
        return _by_configs(folder, config, tokenizer_type, bool(found))._replace(format=found)
    except (TokenizerNotFoundError, UnknownTokenizerError):
        if tokenizer_type is not None or not (found := formats.search(folder)):
            raise
        return of_format(found)


def of_format(found: formats.FormatFile) -> Choice:
    return Choice(None, f"{found.reason}, which needs no class", format=found)


def _as_mistral_common(folder: Folder, config: Settings, found: formats.FormatFile | None) -> Choice | None:
    """These classes of transformers read Mistral's own file even beside a tokenizer.json."""
    name = config.get("tokenizer_class")
    if name not in _MISTRAL_COMMON or mapping.by_class_name(name) or not (found := found or formats.search(folder)):
        return None
    reason = f"tokenizer_class {name!r} in tokenizer_config.json, and {found.reason}"
    return Choice(None, reason, format=found)


def of_called_class(cls: Any, folder: Folder, config: Settings) -> Choice:
    """The caller has chosen. The folder may have been made for another family."""
    found = None if cls._hooks.reads_own_files else formats.named(folder, config)
    choice = Choice(None, "the class that was called", format=found)
    if cls.family is GENERIC or not cls.__module__.startswith("autotok."):
        return choice
    try:
        if named := _named_class(config, "tokenizer_config.json"):
            classes, reason = mapping.by_class_name(named[0]), named[1]
        else:
            model_type = read_model_config(folder).get("model_type", "")
            classes, reason = mapping.by_model_type(model_type), f"model_type {model_type!r} in the model's config"
    except (FileError, RegistryError):  # the load needs neither, only the warning does
        return choice
    if classes is None or classes.first.distribution != DISTRIBUTION:
        return choice
    meant = classes.first.load()
    if getattr(meant, "family", GENERIC) in (GENERIC, cls.family) or issubclass(cls, meant):
        return choice
    notice = f"{reason} is not for {cls.__name__}, which may give other ids. Load the folder with AutoTokenizer."
    return choice._replace(notice=notice)


def _by_configs(folder: Folder, config: Settings, tokenizer_type: str | None, has_format: bool) -> Choice:
    if tokenizer_type is not None:
        if classes := mapping.by_model_type(tokenizer_type):
            return _with_chatglm_generation(Choice(classes, "the tokenizer_type argument"), folder)
        raise mapping.unknown_model_type(tokenizer_type)
    named, code = _named_class(config, "tokenizer_config.json"), shipped_code(config)
    if named and named[0].removesuffix("Fast") not in GENERIC_NAMES and (classes := mapping.by_class_name(named[0])):
        return _with_auto_map(_with_chatglm_generation(Choice(classes, named[1]), folder), config, code)
    model = read_model_config(folder)
    naming = config if named or code else model
    named = named or _named_class(model, "the model's config", ("tokenizer_class",))
    if not named and "Tokenizer" in model.get("init_class", ""):
        named = _named_class(model, "the model's config")
    code = code or shipped_code(model)
    if code and not named and (mapping.by_class_name(code.class_name) or own_code.our_class_for(code.class_name, code)):
        named = code.class_name, f"{code.class_name!r} in auto_map"
    has_json = has_format or _has_tokenizer_json(folder, config)  # a `Format` needs no class either
    choice = _by_name(folder, *named, model, code, has_json) if named else _by_model(folder, model, has_json)
    return _with_auto_map(_with_chatglm_generation(choice, folder), naming, code, named[0] if named else None)


def _by_name(folder: Folder, name: str, reason: str, model: Settings, code: Code | None, has_json: bool) -> Choice:
    model_type = model.get("model_type")
    if name.removesuffix("Fast") in GENERIC_NAMES:
        return Choice(None, reason, model_type)
    if classes := mapping.by_class_name(name):
        return Choice(classes, reason)
    if ours := own_code.our_class_for(name, code, model_type):
        return Choice(mapping.by_class_name(ours), f"{reason} is code in the folder, for which {ours} stands")
    if has_json:
        notice = (
            f"{reason} is not a registered class, so only tokenizer.json is followed. Whatever else that class does "
            "is missing: install a plugin for it, or pass tokenizer_type."
        )
        reason = f"{reason} is unknown, and tokenizer.json needs no class"
        return Choice(None, reason, model_type, unknown_class=name, notice=notice)
    raise UnknownTokenizerError(
        f"{reason} is not a registered class, and there is no tokenizer.json",
        "Code in a model folder is never run: "
        "install a plugin for it, use AutoTokenizer.register, or pass tokenizer_type.",
        folder.name,
    )


def _by_model(folder: Folder, model: Settings, has_json: bool) -> Choice:
    model_type = model.get("model_type")
    reason, known = f"model_type {model_type!r} in the model's config", mapping.by_model_type(model_type or "")
    if known and (has_json or not known.generic):
        return Choice(known, reason)
    if not has_json and (ours := own_code.BY_MODEL_TYPE.get(model_type or "")):
        return Choice(mapping.by_class_name(ours), reason)
    for architecture in [] if model_type else filter(None, [*model["architectures"], model.get("init_class")]):
        classes = mapping.by_model_type(_model_type_of(architecture) or "")
        if classes and (has_json or not classes.generic):
            return Choice(classes, f"the architecture {architecture} in the model's config")
    unknown_type = None if known else model_type
    if has_json:
        cause = f"{reason} is unknown" if unknown_type else "nothing names a class"
        return Choice(None, f"{cause}, and tokenizer.json needs none")
    return _by_files(folder, unknown_type)


def _with_chatglm_generation(choice: Choice, folder: Folder) -> Choice:
    if _our_class(choice) != "ChatGLMTokenizer":
        return choice
    return choice._replace(classes=mapping.by_class_name(own_code.chatglm_generation(folder)))


def _with_auto_map(choice: Choice, config: Settings, code: Code | None, name: str | None = None) -> Choice:
    """Keep what names a class that is not ours, and say so if our class does not stand for the folder's code."""
    if not code and not choice.unknown_class:
        return choice
    naming = {key: config[key] for key in _NAMING_KEYS if config.get(key)}
    if "autotok_class" not in naming and (name := name or (code and code.class_name)):
        naming.setdefault("tokenizer_class", name)
    choice = choice._replace(naming=naming, settings=own_code.settings_for(code))
    ours = _our_class(choice)
    if not code or choice.unknown_class or ours is None or own_code.is_covered(code, ours):
        return choice
    notice = (
        f"auto_map names the code {code.module}.{code.class_name}, which is never run. {ours} takes its place, and "
        "may give other ids: install a plugin for that class, or pass tokenizer_type."
    )
    return choice._replace(unknown_class=".".join(code), notice=notice)


def _our_class(choice: Choice) -> str | None:
    """None for the class of a plugin."""
    if choice.classes is None:
        return "PreTrainedTokenizer"
    entry = choice.classes.first
    return entry.class_name.removesuffix("Fast") if entry.distribution == DISTRIBUTION else None


def _named_class(
    config: Settings, where: str, keys: tuple[str, ...] = ("autotok_class", "tokenizer_class", "init_class")
) -> tuple[str, str] | None:
    return next(((config[key], f"{key} {config[key]!r} in {where}") for key in keys if config.get(key)), None)


def _has_tokenizer_json(folder: Folder, config: Settings) -> bool:
    if not folder.only:
        folder.fetch([name := json_name(config)])
        return bool(folder.find(name))
    if os.path.basename(folder.only) == TOKENIZER_JSON:
        return True
    return folder.only.endswith(".json") and formats.is_tokenizer_json(folder.only)


def _model_type_of(architecture: str) -> str | None:
    """`ErnieForMaskedLM` is `ernie`, but `ErnieMModel` is not."""
    stem = re.sub(
        "(For[A-Z].*|(Double|LM)Heads?Model|Pre[tT]rainedModel|EncoderModel|Model)$", "", architecture
    ).lower()
    return next((name for name in TOKENIZER_MAPPING_NAMES if re.sub("[-_]", "", name) == stem), None)


def _by_files(folder: Folder, unknown_type: str | None) -> Choice:
    if folder.only:
        name = os.path.basename(folder.only)
        model_type = _TYPICAL_FILES.get(name) or _TYPICAL_ENDINGS.get(os.path.splitext(name)[1])
    else:
        folder.fetch(_TYPICAL_FILES)
        name = next(filter(folder.find, _TYPICAL_FILES), "")
        if not name:
            cause = f"there is no vocabulary: none of {', '.join([TOKENIZER_JSON, *_TYPICAL_FILES])}"
            fix = "Give the folder that holds the tokenizer's files."
            if unknown_type:
                cause = f"no tokenizer is registered for the model type {unknown_type!r}, and {cause}"
                fix = "Install the plugin for that type, or give the folder that holds the tokenizer's files."
            raise TokenizerNotFoundError(folder.name, cause, fix)
        model_type = _TYPICAL_FILES[name]
    if model_type is None:
        return Choice(None, f"nothing names a class, and there is {name}")
    cause = f"the model type {unknown_type!r} is unknown, and " if unknown_type else ""
    cause += "nothing names a known class"
    return Choice(
        mapping.by_model_type(model_type),
        f"{cause}, and {name} is typical of {model_type}",
        notice=f"{cause}, so {name} is taken to be {model_type}'s. Pass tokenizer_type.",
        guessed_from=name,
    )


def refuse_bare_vocabulary(folder: Folder, choice: Choice) -> None:
    """A SentencePiece file holds its own stages. A list of tokens does not even tell whether to lowercase."""
    if choice.guessed_from and os.path.splitext(choice.guessed_from)[1] in _TYPICAL_ENDINGS:
        cause = f"{choice.reason}, but other families cut text in other ways with such a file"
        fix = "Pass the model type as tokenizer_type, or set tokenizer_class in tokenizer_config.json."
        raise ConfigError(folder.only or os.path.join(folder.name, choice.guessed_from), cause, fix)
