"""Roles, files and settings as attributes of a tokenizer."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

from autotok.core import edits
from autotok.core.compiled import Compiled
from autotok.core.roles import ADDITIONAL, STANDARD_ROLES, Declared
from autotok.engine.decoding.detokenizer import checked_id
from autotok.errors import AutotokWarning, InputError
from autotok.pipeline.patches import PATCHES, TEMPLATE_PATCHES, adds_prefix_space

ABSENT = object()


def read_attribute(tokenizer: Any, name: str) -> Any:
    compiled: Compiled = tokenizer._compiled
    state, role = compiled.state, name.removesuffix("_id")
    if role in state.roles or role in STANDARD_ROLES:
        token = state.roles.get(role)
        return token if role == name or token is None else tokenizer.convert_tokens_to_ids(token)
    if not isinstance(state.added, Declared):
        if name in TEMPLATE_PATCHES:
            return compiled.declared_template().has(compiled.template_id(name[4:7]), leading=name == "add_bos_token")
        if name == "add_prefix_space":
            return adds_prefix_space(compiled.pipeline)
    if name in state.files:
        return state.files[name].name
    value = compiled.settings.get(name, state.settings.get(name, ABSENT))
    return copy.copy(value) if name in compiled.family.settings and isinstance(value, list | set | dict) else value


def write_attribute(tokenizer: Any, name: str, value: Any) -> None:
    role = name.removesuffix("_id")
    if name.startswith("_") or hasattr(type(tokenizer), name) or not hasattr(tokenizer, "_state"):
        object.__setattr__(tokenizer, name, value)
    elif role in STANDARD_ROLES or role in tokenizer._state.roles:
        assign_role(tokenizer, role, value if role == name or value is None else known_token(tokenizer, value))
    elif name not in vars(tokenizer) and not tokenizer._construction and is_setting(tokenizer._compiled, name):
        tokenizer.update_settings(**{name: value})
    else:
        vars(tokenizer)[name] = value


def assign_role(tokenizer: Any, role: str, value: Any) -> None:
    if tokenizer._construction and tokenizer._construction.defers(role, value):
        return
    before, listed = tokenizer._compiled, role == ADDITIONAL
    tokenizer._become(edited := edits.assign(before, {} if listed else {role: value}, value if listed else None))
    if listed or (token := edited.state.roles.get(role)) is None or before.id_of(token) is not None:
        return
    if (token_id := edited.id_of(token)) is None:
        message = f"{role} {token!r} is not in the vocabulary. Call add_special_tokens to give it an id."
    else:
        message = f"{role} {token!r} was not in the vocabulary, and now has the id {token_id}."
    warnings.warn(message, AutotokWarning, stacklevel=3)


def known_token(tokenizer: Any, token_id: int) -> str:
    compiled: Compiled = tokenizer._compiled
    if (token := compiled.token_of(checked_id(token_id))) is None:
        raise InputError(f"No token has the id {token_id}; the largest id is {len(tokenizer) - 1}.")
    return token


def is_setting(compiled: Compiled, name: str) -> bool:
    """Whether to assign this name is to change a setting. A ported class keeps its own attributes."""
    if isinstance(compiled.state.added, Declared):
        return False
    if name in PATCHES or name in compiled.family.settings:
        return True
    return not compiled.cls._hooks.reads_own_files and (
        name in compiled.state.settings or compiled.parts.has_read(name)
    )


class Overridable:
    """A property that gives way to an attribute of the instance."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else self._compute(instance)
