"""Everything that checks ask about one folder, read once. What cannot be had raises `Unavailable`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

from autotok import auto
from autotok.config.settings import Settings, read_settings
from autotok.errors import (
    FileError,
    InputError,
    MissingDependencyError,
    RegistryError,
    TokenizerNotFoundError,
    UnknownTokenizerError,
)
from autotok.family.declaration import RANK_FILE_NAMES, RANKS_ROLE
from autotok.files import folder as names
from autotok.files.folder import TOKENIZER_CONFIG, TOKENIZER_JSON
from autotok.formats.model_json import check_vocab
from autotok.formats.tokenizer_json import read_tokenizer_json
from autotok.formats.vocab_files import read_bpe
from autotok.loading.choice import GENERIC_NAMES, Choice, choose
from autotok.loading.steps import load_folder
from autotok.memo import lazy
from autotok.pipeline.pipeline import Pipeline
from autotok.registry.mapping import TOKENIZER_MAPPING_NAMES, by_class_name
from autotok.tokenizer.base import PreTrainedTokenizerBase, compiled_view
from autotok.validation.files import Files
from autotok.validation.findings import Problem, Unavailable
from autotok.validation.hard_texts import PROSE
from autotok.validation.model_config import Entry, text_entry

Value = TypeVar("Value")

VOCAB_JSON, VOCAB_TXT, MERGES_TXT = "vocab.json", "vocab.txt", "merges.txt"
ROLE_FILES = (TOKENIZER_CONFIG, names.SPECIAL_TOKENS_MAP)


class Listed(NamedTuple):
    """One row of a table of added tokens."""

    token: str
    id: int
    file: str
    field: str


class Subject:
    def __init__(self, files: Files, model_type: str | None = None) -> None:
        """`model_type` stands in where the folder's own config names no class."""
        self.files = files
        self.has_parts = False
        self.settings: Settings = {}
        self._model_type = None if self.config.get("tokenizer_class") else model_type
        self.choice: Choice | None = None
        self.class_is_guessed = False
        self.cls: Any = None
        self._tokenizer: PreTrainedTokenizerBase | None = None
        self._from_json: Pipeline | None = None
        self._from_class: Pipeline | None = None
        with self.guard("the configs"):
            self.settings = read_settings(files)
        if not files.lone:
            for step in (self._choose, self._read_each_file, self._load, self._read_json, self._read_class_files):
                with self.guard("the checks that need the tokenizer"):
                    step()

    @contextmanager
    def guard(self, what: str) -> Iterator[None]:
        """Whatever goes wrong becomes a finding, and the run goes on."""
        try:
            yield
        except Unavailable:
            pass
        except FileError as error:
            absent = isinstance(error, TokenizerNotFoundError) and not self.files.has(self.files.name_of(error.file))
            self.files.note_error("absent" if absent else "damaged", error)
        except Exception as error:
            ours = isinstance(error, MissingDependencyError | RegistryError)
            cause = str(error) if ours else f"{type(error).__name__}: {error}"
            self.files.note("unchecked", Problem("", f"skipped {what}: {cause:.400}".rstrip(".")))

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        """What loads once the broken configs and fields are left out."""
        return _needed(self._tokenizer)

    @property
    def intact_tokenizer(self) -> PreTrainedTokenizerBase:
        """The same, unless a config or a field that declares a token was left out."""
        return _needed(self._tokenizer if self.has_intact_tokens else None)

    @property
    def has_intact_tokens(self) -> bool:
        """Whether nothing that declares a token had to be left out."""
        return all(self.files.is_intact(name, "token") for name in (*ROLE_FILES, names.ADDED_TOKENS))

    @property
    def json_pipeline(self) -> Pipeline:
        """What tokenizer.json says."""
        return _needed(self._from_json)

    @property
    def class_pipeline(self) -> Pipeline:
        """What the class makes of its own vocabulary files."""
        return _needed(self._from_class)

    @property
    def pipeline(self) -> Pipeline:
        """The one that decides the ids, or else any that could be read."""
        if self._tokenizer is not None:
            return compiled_view(self._tokenizer).pipeline
        return _needed(self._from_json or self._from_class)

    @property
    def pipelines(self) -> list[Pipeline]:
        return [pipeline for pipeline in (self._from_json, self._from_class) if pipeline]

    def file_of(self, pipeline: Pipeline) -> str:
        return self.files.name_of(pipeline.files[0]) if pipeline.files else ""

    @lazy
    def document(self) -> dict[str, Any]:
        """tokenizer.json as it is spelled."""
        return self.files.document(self.json_name) or {}

    @lazy
    def json_name(self) -> str:
        if self.files.only and (name := self.files.name_of(self.files.only)).endswith(".json"):
            return name if isinstance((self.files.document(name) or {}).get("model"), dict) else TOKENIZER_JSON
        return TOKENIZER_JSON

    @property
    def config(self) -> dict[str, Any]:
        return self.files.config(TOKENIZER_CONFIG)

    @lazy
    def model_file(self) -> str:
        return next(filter(self.files.has, names.MODEL_CONFIGS), names.MODEL_CONFIGS[0])

    @property
    def model_config(self) -> dict[str, Any]:
        return self.files.config(self.model_file)

    def configured_ids(self, role: str) -> dict[str, Entry]:
        """The ids that each of the model's configs gives a role, such as "eos". Generation follows the first."""
        files = (names.GENERATION_CONFIG, self.model_file)
        return {name: entry for name in files if (entry := text_entry(self.files.config(name), f"{role}_token_id"))}

    @lazy
    def vocabularies(self) -> dict[str, dict[str, int]]:
        """The tables of tokens and ids in JSON files, even where the rest of the file is damaged."""
        model = self.document.get("model")
        tables = {self.json_name: model.get("vocab") if isinstance(model, dict) else None}
        if VOCAB_JSON in self.own_names.values():
            tables[VOCAB_JSON] = self.files.document(VOCAB_JSON)
        found = {}
        for name, table in tables.items():
            with suppress(FileError):
                found[name] = check_vocab(table, name)
        return found

    @lazy
    def listed(self) -> list[Listed]:
        """The added tokens that the files give an id."""
        entries = self.document.get("added_tokens")
        rows = [
            Listed(entry["content"], entry["id"], self.json_name, f"added_tokens.{index}")
            for index, entry in enumerate(entries if isinstance(entries, list) else ())
            if isinstance(entry, dict) and isinstance(entry.get("content"), str) and type(entry.get("id")) is int
        ]
        for id_, entry in (self.settings.get("added_tokens_decoder") or {}).items():
            rows.append(Listed(entry["content"], int(id_), TOKENIZER_CONFIG, f"added_tokens_decoder.{id_}"))
        for token, id_ in self.settings.get("added_tokens_encoder", {}).items():
            rows.append(Listed(token, id_, names.ADDED_TOKENS, token))
        return [row for row in rows if row.token]

    @lazy
    def own_names(self) -> dict[str, str]:
        """The vocabulary files of the class that are there, by role."""
        wanted = dict(getattr(self.cls, "vocab_files_names", {}))
        self.files.fetch(wanted.values())
        found = {role: name for role, name in wanted.items() if name != TOKENIZER_JSON and self.files.has(name)}
        if self.cls and self.cls.family.takes_ranks and not found and not self.files.only:
            paths = [path for pattern in RANK_FILE_NAMES for path in self.files.find(pattern)]
            return {RANKS_ROLE: self.files.name_of(paths[0])} if paths else {}
        return found

    def place_of(self, key: str) -> tuple[str, str | None]:
        """The file and the field that set `key`, or else where it would be set."""
        order = ROLE_FILES if "added_tokens_decoder" in self.config else ROLE_FILES[::-1]
        default = (TOKENIZER_CONFIG if self.files.has(TOKENIZER_CONFIG) else "", None)
        return next(((name, key) for name in order if key in self.files.config(name)), default)

    def _choose(self) -> None:
        if not self.files.is_intact(TOKENIZER_CONFIG, "_class"):
            raise Unavailable
        if not self.config.get("tokenizer_class"):
            for key in ("_class", "model_type"):
                self.files.require(*names.MODEL_CONFIGS, fields=key)
        try:
            self.choice = choose(self.files, self.settings, self._model_type)
        except UnknownTokenizerError as error:
            own_code = "auto_map" in self.config or "auto_map" in self.model_config
            cause = error.cause if error.folder else str(error)  # a folder's fix is that of the check
            file, field = self.place_of("tokenizer_class")
            message = f"skipped the checks that need the tokenizer, as its code is never run: {cause}"
            self.files.note("unchecked" if own_code else "class", Problem(file, message if own_code else cause, field))
            return
        self.class_is_guessed = self.choice.guessed_from is not None
        if entry := next(filter(None, self.choice.classes or ()), None):
            self.has_parts = entry.model_type == "rag"
            self.cls = None if self.has_parts else entry.load()

    @property
    def suggested_class(self) -> str | None:
        """The right spelling of a class name that the config has in the wrong case."""
        name = self.config.get("tokenizer_class")
        if not name or not self.choice or self.choice.classes or by_class_name(name):
            return None
        known = {*GENERIC_NAMES, "PreTrainedTokenizerFast"}
        known.update(cls for pair in TOKENIZER_MAPPING_NAMES.values() for cls in pair if cls)
        if name.removesuffix("Fast") in known:
            return None
        return next((cls for cls in sorted(known) if cls.lower() == name.lower()), None)

    def _read_each_file(self) -> None:
        """The loader stops at the first fault, and skips a file that another one outranks."""
        known = self.own_names.values() if self.choice else (VOCAB_JSON, VOCAB_TXT, MERGES_TXT, "tokenizer.model")
        for name in filter(self.files.has, (self.json_name, *known)):
            (self.files.document if name.endswith(".json") else self.files.source)(name)

    def _load(self) -> None:
        if self.choice is None or (self.choice.classes and not self.cls):
            raise Unavailable
        try:
            request = auto.request(tokenizer_type=self._model_type)._replace(strict=False)
            tokenizer = load_folder(self.files, request, {}).tokenizer
        except InputError as error:  # the class refuses its settings
            self.files.note("field", Problem(self.place_of("")[0], str(error).rstrip(".")))
            return
        try:
            compiled_view(tokenizer).engine().rows([PROSE])
        except FileError as error:
            if set(compiled_view(tokenizer).family.optional_files) <= self.own_names.keys():
                raise
            message = f"skipped the checks that encode text: {error.cause}"
            self.files.note("unchecked", Problem(self.files.name_of(error.file), message, fix=error.fix))
            return
        self._tokenizer = tokenizer

    def _read_json(self) -> None:
        if self._tokenizer is not None and self.file_of(compiled_view(self._tokenizer).pipeline) == self.json_name:
            self._from_json = compiled_view(self._tokenizer).pipeline
        elif self.files.document(self.json_name) is not None and (source := self.files.source(self.json_name)):
            self._from_json = read_tokenizer_json(source)

    def _read_class_files(self) -> None:
        if self._tokenizer is not None and compiled_view(self._tokenizer).pipeline is not self._from_json:
            self._from_class = compiled_view(self._tokenizer).pipeline
        elif self.cls is None:
            vocab = self.files.document(VOCAB_JSON) or {}
            if "Ġ" in vocab and self.files.has(MERGES_TXT):  # byte-level, whatever the class
                read_bpe(_needed(self.files.source(VOCAB_JSON)), _needed(self.files.source(MERGES_TXT)))
        elif self.own_names and self.cls.family.recipe:
            family = self.cls.family
            sources = {role: _needed(self.files.source(name)) for role, name in self.own_names.items()}
            settings = (
                compiled_view(self._tokenizer).settings if self._tokenizer is not None else self._settings_for(family)
            )
            with suppress(TokenizerNotFoundError):  # part of a set is no fault beside tokenizer.json
                self._from_class = family.build(sources, settings, self.files.name)

    def _settings_for(self, family: Any) -> Settings:
        given = {key: value for key, value in self.settings.items() if value is not None}
        tokens = {role: str(token) for role, token in family.special_tokens.items()}
        return {**family.settings, **tokens, **given, **self.declared_roles}

    @lazy
    def declared_roles(self) -> dict[str, str]:
        """The token of each role that a config names."""
        spelled = {key: content_of(value) for key, value in self.settings.items() if key.endswith("_token")}
        return {role: token for role, token in spelled.items() if token}


def content_of(value: object) -> str | None:
    """The text of a token that a config spells as a string or as an object."""
    text = value.get("content") if isinstance(value, dict) else value
    return text if isinstance(text, str) else None


def _needed(value: Value | None) -> Value:
    if value is None:
        raise Unavailable
    return value
