"""Decides which class, files and engine load a folder, and keeps the reasons."""

import os
from typing import Any, NamedTuple

from autotok.config.settings import STOP_IDS, STOP_IDS_ERROR, Settings, check_arguments, plain_arguments, read_settings
from autotok.core.declaring import constructor_parameters
from autotok.core.state import FORMAT_ROLE
from autotok.core.twins import is_only_data, slow_from_fast
from autotok.errors import InputTypeError, RegistryError
from autotok.family.declaration import GENERIC, JSON_ROLE, RANK_FILE_NAMES, RANKS_ROLE, FileKind
from autotok.files.folder import Folder
from autotok.files.source import Source
from autotok.loading import formats, implied, own_code
from autotok.loading.choice import Choice, choose, of_called_class, of_format, refuse_bare_vocabulary
from autotok.loading.fetching import fetch_vocabulary, why_stop_ids_unknown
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
    part: Source | None = None  # what a `Format` has read
    engine: str | None = None  # if the caller chose one
    engine_reason: str = ""
    config: Settings = {}
    arguments: Settings = {}  # validated
    strict: bool = True

    @property
    def holds_tokenizers(self) -> bool:
        return not hasattr(self.cls, "_compiled")


def make_plan(folder: Folder, request: Request, arguments: dict[str, Any]) -> LoadPlan:
    config = read_settings(folder)
    if cause := why_stop_ids_unknown(folder):
        config = {key: value for key, value in config.items() if key != STOP_IDS} | {STOP_IDS_ERROR: cause}
    if request.chooses:
        choice = choose(folder, config, request.tokenizer_type)
    else:
        choice = of_called_class(request.cls, folder, config)
    cls, family_of, defaults = _class_for(choice, request)
    defaults |= choice.settings
    if "chatglm_version" in getattr(cls, "family", GENERIC).settings:
        defaults |= own_code.chatglm_version(folder, config)
    given = {key: value for key, value in config.items() if value is not None or key not in defaults}
    plan = LoadPlan(folder, cls, choice, family_of, config=defaults | given)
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
        classes = mapping.by_model_type(model_type)
        return {"model_input_names": list(classes.first.load().model_input_names)} if classes else {}
    except (RegistryError, ImportError):  # tokenizer.json works without that plugin
        return {}


def _with_files(plan: LoadPlan, request: Request) -> LoadPlan:
    declaring = plan.family_of or plan.cls
    family, fast = declaring.family, plan.cls.is_fast
    # Paths in a config are those of the machine that saved it.
    paths = {*_BOOKKEEPING, *declaring.vocab_files_names}
    config = {key: value for key, value in plan.config.items() if key not in paths and not key.endswith("_file")}
    if plan.choice.format:
        return _with_format(plan, config, plan.choice.format)

    from_slow = bool((dict(family.settings) | plan.arguments).get("from_slow"))
    files = _locate(declaring, plan.folder, plan.config, from_slow, fast)
    files |= {
        role: plan.arguments[role] for role in (*declaring.vocab_files_names, JSON_ROLE) if role in plan.arguments
    }
    if plan.cls._hooks.reads_own_files:
        return plan._replace(config=config, files=files)
    if _passes_over_json(plan, files):
        passed_over = files.pop(JSON_ROLE)
        if not config.get("added_tokens_decoder"):
            config |= implied.added_tokens(passed_over)
    kind = family.deciding([role for role in files if files[role]], from_slow, fast)

    if found := _format_instead(plan, request, files, kind):
        if request.chooses and not request.tokenizer_type and not plan.config.get("tokenizer_class"):
            # The class that a model type suggests would add its own tokens and template to a whole tokenizer.
            generic = LoadPlan(plan.folder, request.cls, of_format(found), config=config, arguments=plan.arguments)
            return _with_files(generic, request)
        return _with_format(plan, config, found)
    if (kind is FileKind.SENTENCEPIECE or family.saved_under_own_name) and files.get(JSON_ROLE):
        config |= implied.kept_in_json(family, plan.config, files[JSON_ROLE])
    config |= implied.chat_format(plan.folder, config)
    return plan._replace(config=config, files=files, format=str(kind or ""))


def _with_format(plan: LoadPlan, config: Settings, found: formats.FormatFile) -> LoadPlan:
    part = found.read(plan.folder)
    own = plain_arguments(found.format.settings(part))
    config = own | config
    if STOP_IDS in own:  # a config.json beside the file adds to them
        config[STOP_IDS] = list(dict.fromkeys([*(config[STOP_IDS] or ()), *own[STOP_IDS]]))
    return plan._replace(config=config, files={FORMAT_ROLE: part.name}, format=found.name, part=part)


def _passes_over_json(plan: LoadPlan, files: dict[str, str]) -> bool:
    """With `"tokenizer_file": null` in the config, transformers 4 builds its fast class from the family's files."""
    if plan.config.get(JSON_ROLE, "") is not None or JSON_ROLE not in files or JSON_ROLE in plan.arguments:
        return False
    if plan.family_of or plan.cls.family is GENERIC or plan.config.get("backend") == "tokenizers":
        return False
    own = plan.cls.family.deciding(files.keys() - {JSON_ROLE}, False, plan.cls.is_fast)
    return own in (FileKind.SENTENCEPIECE, FileKind.OWN_FILES)


def _format_instead(
    plan: LoadPlan, request: Request, files: dict[str, str], kind: FileKind | None
) -> formats.FormatFile | None:
    """A file in any format if the class finds no vocabulary, or else Mistral's own."""
    if "tokenizer_object" in plan.arguments:
        return None
    if kind is None:
        return formats.search(plan.folder)
    # Mistral's file outranks a tokenizer.model beside it, which mistral-common passes over too.
    if kind is not FileKind.SENTENCEPIECE or JSON_ROLE in files:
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
        return plan._replace(engine_reason="the default of a fast class" if plan.cls.is_fast else "the default")
    if not isinstance(engine, str):
        raise InputTypeError(f"engine must be a name such as 'builtin', not {engine!r:.60}.")
    plugins.load(plugins.ENGINES, engine)
    return plan._replace(engine=engine, engine_reason="it was asked for")


def _is_file_name(value: object) -> bool:
    """Whether it names a file in the folder itself."""
    return isinstance(value, str) and os.path.basename(value) == value and bool(value.strip(".")) and "\0" not in value


def _locate(cls: Any, folder: Folder, config: Settings, from_slow: bool, fast: bool) -> dict[str, str]:
    """The path of each file that the class can use."""
    wanted = {role: [name] for role, name in cls.vocab_files_names.items()}
    for role, names in wanted.items():
        if _is_file_name(config.get(role)):
            names.append(config[role])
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
