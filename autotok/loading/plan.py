"""Decides which class, files and engine load a folder, and keeps the reasons."""

import os
from typing import Any, NamedTuple

from autotok.config.settings import STOP_IDS, STOP_IDS_ERROR, Settings, check_arguments, plain_arguments, read_settings
from autotok.core.declaring import constructor_parameters
from autotok.core.state import FORMAT_ROLE
from autotok.core.twins import is_only_data, slow_from_fast
from autotok.engine.backends.auto import BUILTIN, TOKENIZERS
from autotok.errors import InputTypeError, RegistryError
from autotok.family.declaration import (
    GENERIC,
    JSON_ROLE,
    OWN_FILES,
    RANK_FILE_NAMES,
    RANKS_ROLE,
    SENTENCEPIECE,
    Deciding,
)
from autotok.files.folder import Folder
from autotok.files.source import Source
from autotok.loading import formats, implied, own_code
from autotok.loading.choice import Choice, choose, of_called_class, refuse_bare_vocabulary
from autotok.loading.fetching import fetch_vocabulary, stop_ids_doubt
from autotok.registry import mapping, plugins

# Keys of a config that tell how it was loaded or saved, and are no settings.
_BOOKKEEPING = (
    *("tokenizer_class", "init_class", "autotok_class", "auto_map", "init_inputs", "init_args", "backend"),
    *("is_local", "local_files_only", "tokenizer_object", "from_slow", "autotok_format", "fast_tokenizer_files"),
)
# What PaddleNLP saves a file as.
_OTHER_FILE_NAMES = {"tokenizer.model": "sentencepiece.bpe.model"}


class Request(NamedTuple):
    """What the caller asked for, beside the settings."""

    cls: Any
    chooses: bool = False  # the folder chooses the class, and `cls` is the generic one, slow or fast
    tokenizer_type: str | None = None
    engine: str | None = None
    strict: bool = True  # False loads files that leave the ids in doubt, so that `validate` can report them


class LoadPlan(NamedTuple):
    folder: Folder
    cls: Any
    choice: Choice  # why that class
    family_of: Any = None  # a fast class whose family the generic class runs
    files: dict[str, str] = {}  # the path of each file that is read, by role
    format: str = ""  # the kind of file that decides the ids
    format_reason: str = ""
    part: Source | None = None  # what a `Format` has read
    engine: str = BUILTIN
    engine_reason: str = ""
    chosen_engine: str | None = None  # by the caller
    config: Settings = {}
    arguments: Settings = {}  # validated
    strict: bool = True

    @property
    def holds_tokenizers(self) -> bool:
        return not hasattr(self.cls, "_compiled")


def make_plan(folder: Folder, request: Request, arguments: dict[str, Any]) -> LoadPlan:
    config = read_settings(folder)
    if doubt := stop_ids_doubt(folder):
        config = {key: value for key, value in config.items() if key != STOP_IDS} | {STOP_IDS_ERROR: doubt}
    if request.chooses:
        choice = choose(folder, config, request.tokenizer_type)
    else:
        choice = of_called_class(request.cls, folder, config)
    cls, family_of, defaults = _class_for(choice, request)
    defaults |= choice.settings
    if "chatglm_version" in getattr(cls, "family", GENERIC).settings:
        defaults |= own_code.chatglm_version(folder, config)
    plan = LoadPlan(
        folder,
        cls,
        choice,
        family_of,
        config=defaults | {k: v for k, v in config.items() if v is not None or k not in defaults},
    )
    if plan.holds_tokenizers:
        return plan
    plan = plan._replace(arguments=implied.with_mistral_fix(folder, config, check_arguments(arguments)))
    plan = _with_files(plan, request)._replace(strict=request.strict)
    if request.strict:
        refuse_bare_vocabulary(folder, plan.choice)
    return _with_engine(plan, request.engine)


def _class_for(choice: Choice, request: Request) -> tuple[Any, Any, Settings]:
    """The class, the one that lends it its family, and the settings that the choice implies."""
    if not choice.classes:
        return request.cls, None, _columns_of(choice.model_type) if choice.model_type else {}
    slow, fast = choice.classes
    if entry := (fast or slow) if request.cls.is_fast else slow:
        return entry.load(), None, {}
    assert fast is not None
    only = fast.load()
    if not is_only_data(only):
        return slow_from_fast(only, request.cls), None, {}
    return request.cls, only, {"model_input_names": only.model_input_names, "padding_side": only.padding_side}


def _columns_of(model_type: str) -> Settings:
    try:
        entry = next(filter(None, mapping.by_model_type(model_type) or ()), None)
        return {"model_input_names": list(entry.load().model_input_names)} if entry else {}
    except (RegistryError, ImportError):  # tokenizer.json works without that plugin
        return {}


def _with_files(plan: LoadPlan, request: Request) -> LoadPlan:
    declaring, found = plan.family_of or plan.cls, plan.choice.format
    # Paths in a config are those of the machine that saved it.
    paths = {*_BOOKKEEPING, *declaring.vocab_files_names}
    config = {key: value for key, value in plan.config.items() if key not in paths and not key.endswith("_file")}
    if found is None:
        from_slow = bool((dict(declaring.family.settings) | plan.arguments).get("from_slow"))
        files = _locate(declaring, plan.folder, plan.config, from_slow, plan.cls.is_fast)
        files |= {
            role: plan.arguments[role] for role in (*declaring.vocab_files_names, JSON_ROLE) if role in plan.arguments
        }
        if plan.cls._hooks.reads_own_files:
            return plan._replace(config=config, files=files, format_reason="the class reads its own vocabulary")
        if _passes_over_json(plan, files):
            passed_over = files.pop(JSON_ROLE)
            if not config.get("added_tokens_decoder"):
                config |= implied.added_tokens(passed_over)
        deciding = declaring.family.deciding([role for role in files if files[role]], from_slow, plan.cls.is_fast)
        if "tokenizer_object" not in plan.arguments:
            found = _outranking(plan, request, files, deciding) if deciding else formats.search(plan.folder)
        if found is None:
            if (deciding is SENTENCEPIECE or declaring.family.saved_under_own_name) and files.get(JSON_ROLE):
                config |= implied.kept_in_json(declaring.family, plan.config, files[JSON_ROLE])
            config |= implied.chat_format(plan.folder, config)
            name, reason = deciding or ("", "there is no vocabulary")
            return plan._replace(config=config, files=files, format=name, format_reason=reason)
        if request.chooses and not request.tokenizer_type and not plan.config.get("tokenizer_class"):
            # The class that a model type suggests would add its own tokens and template to a whole tokenizer.
            choice = Choice(None, f"{found.reason}, which needs no class", format=found)
            return _with_files(
                LoadPlan(plan.folder, request.cls, choice, config=config, arguments=plan.arguments), request
            )
    part = found.read(plan.folder)
    own = plain_arguments(found.format.settings(part))
    config = own | config
    if STOP_IDS in own:  # a config.json beside the file adds to them
        config[STOP_IDS] = list(dict.fromkeys([*(config[STOP_IDS] or ()), *own[STOP_IDS]]))
    return plan._replace(
        config=config, files={FORMAT_ROLE: part.name}, format=found.name, format_reason=found.reason, part=part
    )


def _passes_over_json(plan: LoadPlan, files: dict[str, str]) -> bool:
    """With `"tokenizer_file": null` in the config, transformers 4 builds its fast class from the family's files."""
    if plan.config.get(JSON_ROLE, "") is not None or JSON_ROLE not in files or JSON_ROLE in plan.arguments:
        return False
    if plan.family_of or plan.cls.family is GENERIC or plan.config.get("backend") == "tokenizers":
        return False
    own = plan.cls.family.deciding(files.keys() - {JSON_ROLE}, False, plan.cls.is_fast)
    return own in (SENTENCEPIECE, OWN_FILES)


def _outranking(plan: LoadPlan, request: Request, files: dict[str, str], deciding: Deciding) -> formats.Found | None:
    """Mistral's own file, where it lies beside a tokenizer.model. mistral-common passes over the latter too."""
    if deciding is not SENTENCEPIECE or JSON_ROLE in files or plan.folder.only:
        return None
    if not request.chooses or request.tokenizer_type or files.keys() & plan.arguments.keys():
        return None
    if plan.folder.names(formats.TEKKEN_JSON):
        return formats.search(plan.folder)
    return None if plan.config.get("tokenizer_class") else formats.search(plan.folder, formats.OF_MISTRAL)


def _with_engine(plan: LoadPlan, engine: str | None) -> LoadPlan:
    if engine is not None and "engine" in constructor_parameters(plan.cls):  # a ported class's own argument
        plan, engine = plan._replace(arguments=plan.arguments | {"engine": engine}), None
    if engine is None:
        name, reason = (TOKENIZERS, "the default of a fast class") if plan.cls.is_fast else (BUILTIN, "the default")
        return plan._replace(engine=name, engine_reason=reason)
    if not isinstance(engine, str):
        raise InputTypeError(f"engine must be a name such as 'builtin', not {engine!r:.60}.")
    plugins.load(plugins.ENGINES, engine)
    return plan._replace(engine=engine, engine_reason="it was asked for", chosen_engine=engine)


def _locate(cls: Any, folder: Folder, config: Settings, from_slow: bool, fast: bool) -> dict[str, str]:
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
    wanted[JSON_ROLE] = [implied.json_name(config)]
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
    fetch_vocabulary(folder, cls.family, wanted, from_slow=from_slow, fast=fast)
    found = {role: [path for name in names for path in folder.find(name)] for role, names in wanted.items()}
    return {role: paths[0] for role, paths in found.items() if paths}
