"""A folder whose reading never fails: it notes each fault, and shows the loader what is left."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from autotok.config import schema
from autotok.errors import FileError, MergeError
from autotok.files import folder as names
from autotok.files.folder import GENERATION_CONFIG, Folder
from autotok.files.source import Source
from autotok.pipeline.scores import read_score
from autotok.validation.findings import Problem, Unavailable
from autotok.validation.model_config import ModelConfig, TokenIds
from autotok.validation.positions import line_of_field

FaultKind = Literal["empty", "syntax", "field", "absent", "merge", "damaged", "class", "unchecked"]

SCHEMAS: dict[str, type[BaseModel]] = {
    names.TOKENIZER_CONFIG: schema.TokenizerConfig,
    names.SPECIAL_TOKENS_MAP: schema.SpecialTokensMap,
    names.ADDED_TOKENS: schema.AddedTokens,
    names.CHAT_TEMPLATE_JSON: schema.TokenizerConfig,
    GENERATION_CONFIG: TokenIds,
    **dict.fromkeys(names.MODEL_CONFIGS, ModelConfig),
}


class Fault(NamedTuple):
    kind: FaultKind
    problem: Problem


class Files(Folder):
    """With `lone`, the folder holds one config file: the name that says its kind, and its path."""

    def __init__(self, folder: Folder, lone: tuple[str, str] | None = None) -> None:
        super().__init__(folder.name, folder.path, folder.only)
        self.lone, self._folder = lone, folder
        self._faults: dict[tuple[str, str], Fault] = {}
        self._sources: dict[str, Source | None] = {}
        self._dropped: dict[str, set[str]] = {}
        self.fetch([GENERATION_CONFIG])
        self._configs = {name: self._valid_part(name) for name in SCHEMAS}

    def fetch(self, patterns: Iterable[str]) -> None:
        self._folder.fetch(patterns)

    def find(self, pattern: str) -> list[str]:
        if self.lone:
            return [self.lone[1]] if pattern == self.lone[0] else []
        return self._folder.find(pattern)

    def names(self, pattern: str) -> list[str]:
        return self._folder.names(pattern)

    def open(self, name: str) -> BinaryIO:
        return self._folder.open(name)

    def configs(self, pattern: str) -> list[Source]:
        if pattern in SCHEMAS:
            valid = self._configs[pattern]
            return [] if valid is None else [Source(self.find(pattern)[0], json.dumps(valid).encode())]
        found = [] if self.only else [self.name_of(path) for path in self.find(pattern)]
        return [source for name in found if self.text(name) is not None and (source := self.source(name))]

    def name_of(self, path: str) -> str:
        """What a `Problem` calls this file."""
        if self.lone:
            return self.lone[0]
        if path == self.only:
            return os.path.basename(path)
        return path.removeprefix(os.path.join(self.path, "")) if path not in (self.name, self.path) else ""

    def label(self, name: str) -> str:
        """What the user calls this file."""
        if self.lone or not name:
            return self.name
        return os.path.normpath(os.path.join(self.path if self.only else self.name, name))

    def has(self, name: str) -> bool:
        return bool(name and self.find(name)) and not (self.only and name != self.name_of(self.only))

    def source(self, name: str) -> Source | None:
        """The file, if it is there and is neither empty nor a Git LFS pointer."""
        if name not in self._sources:
            self._sources[name] = None
            for path in self.find(name)[:1]:
                with self.noting("damaged"):
                    source = Source.read(path)
                    with self.noting("empty"):
                        self._sources[name] = source if source.data else None
        return self._sources[name]

    def text(self, name: str) -> str | None:
        with self.noting("damaged"):
            return source.text() if (source := self.source(name)) else None
        return None

    def document(self, name: str) -> dict[str, Any] | None:
        if not self.has(name) or any(key[0] == name and f.kind == "syntax" for key, f in self._faults.items()):
            return None
        with self.noting("syntax"):
            scores = read_score if name == names.TOKENIZER_JSON or self.only else None  # as the loader, to share it
            return source.json(parse_float=scores) if (source := self.source(name)) else None
        return None

    def config(self, name: str) -> dict[str, Any]:
        """A config as it is spelled, without its wrong fields."""
        return self._configs[name] or {}

    def is_intact(self, name: str, fields: str = "") -> bool:
        """Whether a config is absent, or readable and right in each field whose name holds the text `fields`."""
        if self._configs[name] is None:
            return not self.has(name)
        return not any(fields in key for key in self._dropped[name]) and not (
            name == names.ADDED_TOKENS and self._dropped[name]
        )

    def require(self, *configs: str, fields: str = "") -> None:
        if not all(self.is_intact(name, fields) for name in configs):
            raise Unavailable

    def faults(self, kind: FaultKind) -> list[Problem]:
        return [fault.problem for fault in self._faults.values() if fault.kind == kind]

    def note(self, kind: FaultKind, problem: Problem) -> None:
        """Several readers may meet one fault; the first knows its kind best."""
        self._faults.setdefault((problem.file, f"{problem.message}{problem.field or ''}"), Fault(kind, problem))

    def note_error(self, kind: FaultKind, error: FileError) -> None:
        name, line = self.name_of(error.file), None
        if isinstance(error.__cause__, json.JSONDecodeError):
            kind, line = "syntax", error.__cause__.lineno
        if isinstance(error, MergeError):
            kind, line = "merge", self._merge_line(name, error.number)
        self.note(kind, Problem(name, error.cause, line=line, fix=error.fix))

    @contextmanager
    def noting(self, kind: FaultKind) -> Iterator[None]:
        try:
            yield
        except FileError as error:
            self.note_error(kind, error)

    def line_of(self, name: str, field: str) -> int | None:
        with suppress(FileError):
            return line_of_field(source.text(), field) if (source := self.source(name)) else None
        return None

    def _merge_line(self, name: str, number: int) -> int | None:
        if name.endswith(".json"):
            return self.line_of(name, f"model.merges.{number - 1}")
        lines = source.lines() if (source := self.source(name)) else []
        merges = [at for at, line in enumerate(lines, 1) if line.strip(" ") and not line.startswith("#version")]
        return merges[number - 1] if number <= len(merges) else None

    def _valid_part(self, name: str) -> dict[str, Any] | None:
        values, source = (None, None) if self.only else (self.document(name), self._sources.get(name))
        if values is None or source is None:
            return None
        try:
            source.check_depth(values)
        except FileError as error:
            self.note_error("syntax", error)
            return None
        self._dropped[name] = set()
        while wrong := self._wrong_keys(name, values):  # some validators run only once the others pass
            self._dropped[name] |= wrong
            values = {key: value for key, value in values.items() if key not in wrong}
        return values

    def _wrong_keys(self, name: str, values: dict[str, Any]) -> set[str]:
        try:
            SCHEMAS[name].model_validate(values)
        except ValidationError as error:
            wrong = set()
            for item, (field, message) in zip(error.errors(), schema.problems(error), strict=True):
                key = str(item["loc"][0]) if item["loc"] else field.removesuffix(".content")
                wrong |= {key} if key in values else set(values)
                self.note("field", Problem(name, message, field or None))
            return wrong
        except ValueError as error:  # a lone surrogate, which pydantic cannot even quote
            self.note("field", Problem(name, str(error)))
            return set(values)
        return set()
