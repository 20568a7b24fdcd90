"""Roles, files and settings as attributes of a tokenizer."""

import copy
from collections.abc import Callable
from typing import Any

from autotok.core.compiled import Compiled
from autotok.core.declaring import CALL_DEFAULTS
from autotok.core.roles import STANDARD_ROLES, Declared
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


def current_settings(tokenizer: Any) -> dict[str, Any]:
    """The settings of the state, with today's roles and the defaults of calls that were set."""
    state, attributes = tokenizer._state, vars(tokenizer)
    return {**state.settings, **state.roles, **{name: attributes[name] for name in CALL_DEFAULTS if name in attributes}}


def differs(old: object, new: object) -> bool:
    """1 is not True here, since only one of them passes as a switch."""
    return old is not new and (type(old) is not type(new) or old != new)


class SettingsView(dict[str, Any]):
    """A copy of the settings, of which each change is an edit of the tokenizer."""

    def __init__(self, tokenizer: Any) -> None:
        super().__init__(current_settings(tokenizer))
        self._tokenizer = tokenizer

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _committing(name: str) -> Callable[..., Any]:
    def change(self: SettingsView, *arguments: Any, **keywords: Any) -> Any:
        dict.clear(self)
        dict.update(self, current_settings(self._tokenizer))  # they may have changed since this copy was made
        result = getattr(dict, name)(self, *arguments, **keywords)
        try:
            self._tokenizer.init_kwargs = self
        finally:  # a refused value does not stay in the copy
            dict.clear(self)
            dict.update(self, current_settings(self._tokenizer))
        return result

    return change


for _name in ("__setitem__", "__delitem__", "__ior__", "clear", "pop", "popitem", "setdefault", "update"):
    setattr(SettingsView, _name, _committing(_name))
