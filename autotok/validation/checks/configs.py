"""Settings that are ignored, or that loaders read in different ways."""

import difflib
from pathlib import PureWindowsPath

from autotok.config.schema import TokenizerConfig
from autotok.core.consistency import has_guessed_pattern
from autotok.core.declaring import constructor_parameters
from autotok.core.roles import STANDARD_ROLES
from autotok.files.folder import SPECIAL_TOKENS_MAP, TOKENIZER_CONFIG
from autotok.validation.findings import Problem, Problems, check, shown
from autotok.validation.subject import ROLE_FILES, Subject, content_of

# Keys that other loaders write or read, and that resemble ours.
_OTHER_KEYS = (
    *("add_special_tokens", "auto_map", "do_basic_tokenize", "do_upper_case", "max_length", "name_or_path"),
    *("never_split", "pad_to_multiple_of", "processor_class", "sp_model_kwargs", "spaces_between_special_tokens"),
    *("special_tokens_map_file", "tokenizer_file", "truncation_strategy", "use_default_system_prompt"),
    *(
        "do_lowercase",
        "lower_case",
        "tokenizer_type",
        "fast_tokenizer_class",
        "slow_tokenizer_class",
    ),
    *(f"{role}_id" for role in STANDARD_ROLES),
)
_CLOSE_ENOUGH = 0.86
_ONLY_IN_TRANSFORMERS_5 = ("TokenizersBackend", "SentencePieceBackend", "PythonBackend")


@check("AT201", "warning", fix="Correct the spelling, or remove the key.")
def unknown_key(subject: Subject) -> Problems:
    """A key looks like a misspelling of a known one.

    Loaders keep keys that they do not know, so the setting is ignored without a word.
    """
    family = getattr(subject.cls, "family", None)
    meant = [*TokenizerConfig.model_fields, *(family.settings if family else ())]
    known = {*meant, *_OTHER_KEYS, *(family.special_tokens if family else ())}
    if family and "do_lower_case" in family.settings:
        known -= {"do_lowercase", "lower_case"}  # right for FlauBERT and Transformer-XL only
    known.update(constructor_parameters(subject.cls) if subject.cls else ())
    for name in ROLE_FILES:
        config = subject.files.config(name)
        for key in config:
            if key not in known and len(key) < 40 and (right := _misspelled(key, meant)):
                yield Problem(name, f"the key is ignored; did you mean {right}?", key)


def _misspelled(key: str, known: list[str]) -> str | None:
    if key.endswith("_token") and not key.startswith("add_"):  # any role may be declared: boi_token is no bos_token
        return next((role for role in STANDARD_ROLES if set(role[:-6]) == set(key[:-6].lower())), None)
    reordered = [other for other in known if sorted(other.split("_")) == sorted(key.split("_"))]
    return next(iter(reordered or difflib.get_close_matches(key.lower(), known, 1, _CLOSE_ENOUGH)), None)


@check("AT202", "warning", fix="Remove the key, and keep the file in the folder under its usual name.")
def foreign_path(subject: Subject) -> Problems:
    """A `*_file` value is absolute or leaves the folder.

    autotok ignores it, but a loader that follows it works only on the machine that saved the folder.
    """
    for key, value in subject.config.items():
        if key.endswith("_file") and isinstance(value, str):
            path = PureWindowsPath(value)  # it knows both kinds of separator
            if path.anchor or ".." in path.parts or value.startswith("~"):
                yield Problem(TOKENIZER_CONFIG, f"{shown(value)} is outside the folder", key)


@check("AT203", "warning", fix="Make the folder loadable by both, as the message says, or save it with autotok.")
def version_locked(subject: Subject) -> Problems:
    """transformers 4 cannot load this config.

    transformers 5 writes the class `TokenizersBackend` and a list for `extra_special_tokens`. Version 4, which many
    servers still run, fails on both.
    """
    if (name := subject.config.get("tokenizer_class")) in _ONLY_IN_TRANSFORMERS_5:
        fix = "Name PreTrainedTokenizerFast, which both versions know, beside a tokenizer.json."
        yield Problem(TOKENIZER_CONFIG, f"transformers 4 has no class {name}", "tokenizer_class", fix=fix)
    if isinstance(subject.config.get("extra_special_tokens"), list):
        fix = "Rename the key to additional_special_tokens, which both versions read."
        yield Problem(
            TOKENIZER_CONFIG,
            "transformers 4 cannot load the folder, as this is a list",
            "extra_special_tokens",
            fix=fix,
        )


@check("AT204", "warning", fix="Give the role the same token in both files, or remove special_tokens_map.json.")
def maps_disagree(subject: Subject) -> Problems:
    """special_tokens_map.json and tokenizer_config.json give one role different tokens.

    Which of them wins depends on the loader and on its version.
    """
    for role, value in subject.files.config(SPECIAL_TOKENS_MAP).items():
        if role.endswith("_token") and role in subject.config:
            here, there = content_of(value), content_of(subject.config[role])
            if here and here != there:
                yield Problem(SPECIAL_TOKENS_MAP, f"{shown(here)} here, but {shown(there)} in {TOKENIZER_CONFIG}", role)


@check("AT205", "warning", fix="Set it to null, and ask for truncation and padding in each call.")
def saved_truncation_or_padding(subject: Subject) -> Problems:
    """tokenizer.json was saved with truncation or padding switched on.

    autotok and transformers override it, but a server that reads the file directly cuts or pads every prompt.
    """
    for key, verb, size_key in (("truncation", "cuts", "max_length"), ("padding", "pads", "strategy")):
        if value := subject.document.get(key):
            size = value.get(size_key) if isinstance(value, dict) else None
            size = size.get("Fixed") if isinstance(size, dict) else size
            extent = f"every text to {size:,} tokens" if type(size) is int else "every batch"
            yield Problem(subject.json_name, f"a program that reads this file directly {verb} {extent}", key)


@check("AT206", "error", fix="Set `pat_str` in tokenizer_config.json to the pattern that the model was trained with.")
def guessed_pattern(subject: Subject) -> Problems:
    """Nothing supplies the split pattern of a TikToken rank file.

    The file holds none, its vocabulary is not a well-known one, and no class gives one. Loading refuses such a file.
    """
    subject.files.require(TOKENIZER_CONFIG, fields="pat_str")
    if has_guessed_pattern(subject.pipeline, subject.class_is_guessed):
        yield Problem(subject.file_of(subject.pipeline), "the split pattern of this rank file is a guess")


@check("AT207", "warning", fix="Set `tokenizer_class` in tokenizer_config.json to the exact name of the class.")
def guessed_class(subject: Subject) -> Problems:
    """Nothing names the class, or its name is misspelled.

    transformers then fails. autotok goes by a tokenizer.json, a SentencePiece file or a well-known rank file, and
    refuses a bare vocab.txt or vocab.json.
    """
    file, field = subject.place_of("tokenizer_class")
    if subject.class_is_guessed and subject.choice and not subject.files.only:
        yield Problem(file, f"the class is a guess: {subject.choice.reason}")
    if right := subject.suggested_class:
        yield Problem(file, f"there is no class {subject.config['tokenizer_class']}; did you mean {right}?", field)
