"""Changes of a tokenizer's settings, and `init_kwargs`, through which a program reads and makes them."""

import copy
from collections.abc import Callable, Collection, Mapping
from typing import Any

from autotok.config.settings import check_arguments
from autotok.core import edits
from autotok.core.declaring import CALL_DEFAULTS, take_call_defaults
from autotok.tokenizer.attributes import ABSENT


def change_settings(tokenizer: Any, settings: dict[str, Any], removed: Collection[str] = ()) -> None:
    """`settings` are checked already."""
    defaults = {name: copy.copy(getattr(type(tokenizer), name)) for name in CALL_DEFAULTS if name in settings}
    attributes = defaults | take_call_defaults(settings)
    edited = tokenizer._compiled
    if removed:
        edited = edits.replace_settings(edited, {n: v for n, v in edited.state.settings.items() if n not in removed})
    tokenizer._become(tokenizer._settled(edits.change_settings(edited, settings), settings))
    for name, value in attributes.items():
        setattr(tokenizer, name, value)


def replace_settings(tokenizer: Any, settings: Mapping[str, Any]) -> None:
    """Only those that differ count as changed."""
    before = current_settings(tokenizer)
    changed = check_arguments({n: v for n, v in settings.items() if differs(before.get(n, ABSENT), v)})
    removed = before.keys() - settings.keys()
    if tokenizer._construction:  # what a setting means is up to the class, and there are no ids to change yet
        tokenizer._construction.edit(changed, removed)
    else:
        reset = dict.fromkeys(removed & {*CALL_DEFAULTS, *tokenizer._state.roles})
        change_settings(tokenizer, reset | changed, removed)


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
