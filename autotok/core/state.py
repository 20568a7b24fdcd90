"""All that decides a tokenizer's ids, as one immutable value, and the layout in which it is pickled."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from autotok.core.added import AddedTokens
from autotok.core.roles import ADDITIONAL, STANDARD_ROLES, Declared
from autotok.errors import FormatError
from autotok.files.source import Source

LAYOUT = 2
FORMAT_ROLE = "format_file"  # the file of a `Format`
FORMAT_FILE = "tokenizer_source.bin"  # its name in a saved folder


@dataclass(frozen=True, eq=False)
class State:
    """An edit makes a new state. Nothing that one holds is ever changed in place."""

    files: Mapping[str, Source]  # by role
    settings: Mapping[str, Any]  # the configs under the caller's arguments
    applied: tuple[str, ...]  # the patches that were arguments, and so hold whatever the family declares
    roles: Mapping[str, str]
    additional: tuple[str, ...]
    added: AddedTokens | Declared  # only declared until the vocabulary has been read, inside the constructor
    engine: str | None = None  # None leaves it to the class
    format: str | None = None  # the name of the `Format` that reads the file in FORMAT_ROLE
    family_of: Any = None  # a fast class whose family the generic class runs
    read_configs: bool = False  # whether the configs beside the files were read
    naming: Mapping[str, Any] | None = None  # the keys of the config that named a class of another library
    vocab_end: int | None = None  # of a ported class's own vocabulary, whose `get_vocab` may list added tokens too

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def special_tokens_map(self) -> dict[str, Any]:
        standard = {role: self.roles[role] for role in STANDARD_ROLES if role in self.roles}
        return {**standard, **({ADDITIONAL: list(self.additional)} if self.additional else {}), **self.roles}

    def __deepcopy__(self, seen: dict[int, Any]) -> Self:
        return self.but(settings=copy.deepcopy(self.settings, seen))

    def __reduce__(self) -> tuple[Any, ...]:
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        plain["files"] = {role: (source.name, source.raw) for role, source in self.files.items()}
        plain["added"] = self.added.tokens if isinstance(self.added, AddedTokens) else None
        return restore, (LAYOUT, plain)


def restore(layout: int, plain: dict[str, Any]) -> State:
    """Pickles name this function. A new field needs a default, and any other change a new layout."""
    if layout > LAYOUT or plain.keys() - {field.name for field in fields(State)}:
        raise FormatError("the pickle", f"a newer autotok wrote it (layout {layout})", "Upgrade autotok.")
    files = {role: Source(*file) for role, file in plain["files"].items()}
    return State(**plain).but(files=files, added=AddedTokens.of(plain["added"]))


def take_layout_1(attributes: dict[str, Any]) -> State | None:
    """Layout 1 had no number, and kept its parts among the instance's attributes. This takes them out."""
    if "_roles" not in attributes or "_files" not in attributes:
        return None
    older = {"files": "_files", "settings": "init_kwargs", "applied": "_arguments"}
    older |= {name: f"_{name}" for name in ("roles", "additional", "added", "family_of", "vocab_end")}
    plain = {name: attributes[key] for name, key in older.items() if key in attributes}
    origin = attributes.get("name_or_path")
    plain["read_configs"] = bool(origin) and all(origin != name for name, _ in plain["files"].values())
    state = attributes["_state"] = restore(1, plain)
    for key in older.values():
        attributes.pop(key, None)
    return state
