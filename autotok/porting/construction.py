"""The constructor of a subclass that reads its own vocabulary.

It may call `super().__init__` first, last or never. So its arguments are taken as settings before it runs, and the
vocabulary is read when the outermost constructor returns, or as soon as that asks for an id.
"""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

from autotok.config.settings import Settings
from autotok.core import edits
from autotok.core.declaring import declare, take_call_defaults
from autotok.core.roles import Declared
from autotok.family.declaration import JSON_ROLE


class Construction:
    """What the constructors of one tokenizer have been given so far."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.given: Settings = {}
        self.step = 0

    @property
    def has_ids(self) -> bool:
        """Whether the constructor has asked for an id. Those that it has seen must stay."""
        return self.step > 0 and self._tokenizer._compiled.is_numbered

    def take(self, given: Settings) -> None:
        tokenizer = self._tokenizer
        earlier = tokenizer._compiled.added.tokens if self.has_ids else {}
        self.given |= given
        state, attributes = declare(type(tokenizer), self.given, tokenizer._origin)
        assert isinstance(state.added, Declared)
        files = {r: file for r, file in state.files.items() if r != JSON_ROLE or r in tokenizer.vocab_files_names}
        added = state.added._replace(decoder={**earlier, **state.added.decoder})
        self.step += 1
        # What a setting means is up to the class, so none is applied as a patch.
        tokenizer._begin(state.but(files=files, applied=(), added=added), attributes)

    def edit(self, changed: Settings, removed: Collection[str]) -> None:
        """The constructor has written to `init_kwargs`."""
        tokenizer, attributes = self._tokenizer, take_call_defaults(changed)
        kept = {name: value for name, value in tokenizer._state.settings.items() if name not in removed}
        tokenizer._become(edits.replace_settings(tokenizer._compiled, kept | changed))
        vars(tokenizer).update(attributes)

    def defers(self, name: str, value: Any) -> bool:
        """Note a role that the constructor sets. Until there are ids, it counts as an argument."""
        self.given[name] = value
        if self.has_ids:
            return False
        tokenizer = self._tokenizer
        own = dict(vars(tokenizer))
        self.take({})
        vars(tokenizer).update(own, _state=tokenizer._state)  # the constructor may have set call defaults too
        return True


def taking_settings(constructor: Callable[..., None]) -> Callable[..., None]:
    signature = inspect.signature(constructor)
    _, *parameters = signature.parameters.values()
    positional = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty and p.default is not None}

    @functools.wraps(constructor)
    def construct(self: Any, *arguments: Any, **keywords: Any) -> None:
        outermost = self._construction is None
        if outermost:
            self._construction = Construction(self)
        known = {*self._construction.given, *getattr(self._origin, "settings", ())}
        unset = {name: value for name, value in defaults.items() if name not in known}
        try:
            self._construction.take(unset | dict(zip(positional, arguments, strict=False)) | keywords)
            constructor(self, *arguments, **keywords)
            if "_pad_token_type_id" in vars(self):  # where transformers keeps it
                self.pad_token_type_id = self._pad_token_type_id
            if outermost:
                state = self._compiled.numbered if self._construction.has_ids else self._state
        finally:
            if outermost:
                self._construction = None
        if outermost:
            self._state = state.but()  # a new state, whose vocabulary is that of the finished constructor
            self._start()

    construct.takes_settings = True  # type: ignore[attr-defined]
    return construct
