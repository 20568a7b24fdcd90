"""Which class loads a folder, and why."""

import os
import re
import warnings
from typing import NamedTuple

from autotok.config.settings import Settings, read_model_config
from autotok.errors import AutotokWarning, TokenizerNotFoundError, UnknownTokenizerError
from autotok.files.folder import TOKENIZER_JSON, Folder
from autotok.files.source import Source
from autotok.loading import formats
from autotok.registry import mapping
from autotok.registry.mapping import TOKENIZER_MAPPING_NAMES, Classes

GENERIC_NAMES = {"PreTrainedTokenizer", "PretrainedTokenizer", "TokenizersBackend", "SentencePieceBackend"}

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
    format: formats.Found | None = None  # where a `Format` reads the vocabulary


def choose(folder: Folder, config: Settings, tokenizer_type: str | None = None) -> Choice:
    found = formats.named(folder, config)
    if found and folder.only and tokenizer_type is None:
        return Choice(None, f"{found.reason}, which needs no class", format=found)
    try:
        return _by_configs(folder, config, tokenizer_type, bool(found))._replace(format=found)
    except (TokenizerNotFoundError, UnknownTokenizerError):
        if tokenizer_type is not None or not (found := formats.search(folder)):
            raise
        return Choice(None, f"{found.reason}, which needs no class", format=found)


def _by_configs(folder: Folder, config: Settings, tokenizer_type: str | None, has_format: bool) -> Choice:
    if tokenizer_type is not None:
        if classes := mapping.by_model_type(tokenizer_type):
            return Choice(classes, "the tokenizer_type argument")
        raise mapping.unknown_model_type(tokenizer_type)
    named = _named_class(config, "tokenizer_config.json")
    if named and named[0].removesuffix("Fast") not in GENERIC_NAMES and (classes := mapping.by_class_name(named[0])):
        return Choice(classes, named[1])
    model = read_model_config(folder)
    named = named or _named_class(model, "the model's config", ("tokenizer_class",))
    if not named and "Tokenizer" in model.get("init_class", ""):
        named = _named_class(model, "the model's config")
    model_type, described = model.get("model_type"), has_format or _is_described(folder)
    if named:
        name, reason = named
        if name.removesuffix("Fast") in GENERIC_NAMES:
            return Choice(None, reason, model_type)
        if classes := mapping.by_class_name(name):
            return Choice(classes, reason)
        if described:
            return Choice(None, f"{reason} is unknown, and tokenizer.json needs no class", model_type)
        raise UnknownTokenizerError(
            f"{folder.name}: {reason} is not a registered class, and there is no tokenizer.json. "
            "Code in a model folder is never run: "
            "install a plugin for it, use AutoTokenizer.register, or pass tokenizer_type."
        )
    if model_type and (classes := mapping.by_model_type(model_type)) and (described or not classes.generic):
        return Choice(classes, f"model_type {model_type!r} in the model's config")
    for architecture in [] if model_type else filter(None, [*model["architectures"], model.get("init_class")]):
        classes = mapping.by_model_type(_model_type_of(architecture) or "")
        if classes and (described or not classes.generic):
            return Choice(classes, f"the architecture {architecture} in the model's config")
    if described:
        return Choice(None, "nothing names a class, and tokenizer.json needs none")
    return _by_files(folder)


def _named_class(
    config: Settings, where: str, keys: tuple[str, ...] = ("autotok_class", "tokenizer_class", "init_class")
) -> tuple[str, str] | None:
    return next(((config[key], f"{key} {config[key]!r} in {where}") for key in keys if config.get(key)), None)


def _is_described(folder: Folder) -> bool:
    if not folder.only:
        return bool(folder.find(TOKENIZER_JSON))
    if os.path.basename(folder.only) == TOKENIZER_JSON:
        return True
    return folder.only.endswith(".json") and isinstance(Source.read(folder.only).json().get("model"), dict)


def _model_type_of(architecture: str) -> str | None:
    """`ErnieForMaskedLM` is `ernie`, but `ErnieMModel` is not."""
    stem = re.sub(
        "(For[A-Z].*|(Double|LM)Heads?Model|Pre[tT]rainedModel|EncoderModel|Model)$", "", architecture
    ).lower()
    return next((name for name in TOKENIZER_MAPPING_NAMES if re.sub("[-_]", "", name) == stem), None)


def _by_files(folder: Folder) -> Choice:
    if folder.only:
        name = os.path.basename(folder.only)
        model_type = _TYPICAL_FILES.get(name) or _TYPICAL_ENDINGS.get(os.path.splitext(name)[1])
    else:
        folder.fetch(_TYPICAL_FILES)
        name = next(filter(folder.find, _TYPICAL_FILES), "")
        if not name:
            cause = f"there is no vocabulary: none of {', '.join([TOKENIZER_JSON, *_TYPICAL_FILES])}"
            raise TokenizerNotFoundError(folder.name, cause, "Give the folder that holds the tokenizer's files.")
        model_type = _TYPICAL_FILES[name]
    if model_type is None:
        return Choice(None, f"nothing names a class, and there is {name}")
    message = (
        f"{folder.name}: nothing names a known class, so {name} is taken to be {model_type}'s. Pass tokenizer_type."
    )
    warnings.warn(message, AutotokWarning, stacklevel=8)
    return Choice(mapping.by_model_type(model_type), f"nothing names a class, and {name} is typical of {model_type}")
