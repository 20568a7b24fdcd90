"""The special tokens of a vocabulary that is trained anew: the old ones, some under other names, and new ones."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from autotok.core.compiled import Compiled
from autotok.core.roles import ADDITIONAL
from autotok.errors import InputError, InputTypeError
from autotok.pipeline.pipeline import Pipeline
from autotok.tokens import AddedToken, as_token
from autotok.vocabulary.rebuilding import reserved_ids

_CHAT_SETTINGS = ("chat_template", "response_template", "chat_control_tokens")


class SpecialTokens:
    """They take the first ids, in their old order."""

    def __init__(
        self, tokenizer: Any, pipeline: Pipeline, more: Iterable[Any] | None, renames: Mapping[Any, Any] | None
    ) -> None:
        compiled: Compiled = tokenizer._compiled
        if isinstance(more, str | Mapping):
            raise InputTypeError(f"new_special_tokens must be a list of tokens, not {more!r:.60}.")
        if not isinstance(renames, Mapping | None):
            raise InputTypeError(f"special_tokens_map must map old tokens to new ones, and is {renames!r:.60}.")
        self._renames = {as_token(old).content: as_token(new).content for old, new in (renames or {}).items()}
        old_names = {old: compiled.token_of(old) or "" for old in sorted(reserved_ids(tokenizer, pipeline))}
        for name in self._renames:
            if name not in old_names.values():
                raise InputError(f"special_tokens_map renames {name!r}, which is no special token. Check its spelling.")
        self.ids: dict[str, int] = {}
        self.new_ids = {old: self._id_for(self.renamed(name)) for old, name in old_names.items()}
        self.added = {
            self.new_ids[old]: as_token(token, content=self.renamed(token.content), normalized=token.normalized)
            for old, token in pipeline.added_tokens.items()
            if old in self.new_ids
        }
        self._more: list[AddedToken] = [as_token(token, special=True) for token in (() if more is None else more)]
        for token in self._more:
            self.added[self._id_for(token.content)] = token

    def renamed(self, name: str) -> str:
        return self._renames.get(name, name)

    def assign(self, tokenizer: Any) -> None:
        """Gives the new tokens their roles, and their places in the chat template."""
        state = tokenizer._state
        roles = {role: self.renamed(name) for role, name in state.roles.items()}
        additional = dict.fromkeys([*map(self.renamed, state.additional), *(token.content for token in self._more)])
        settings = dict(state.settings)
        if self._renames or self._more:
            settings |= {role: name for role, name in roles.items() if name != state.roles[role]}
            settings[ADDITIONAL] = list(additional)
        tokenizer._state = state.but(roles=roles, additional=tuple(additional), settings=settings)
        for name in _CHAT_SETTINGS if self._renames else ():
            setattr(tokenizer, name, self._renamed_within(getattr(tokenizer, name)))

    def _id_for(self, name: str) -> int:
        if not name:
            raise InputError("A special token cannot be empty. Leave it out.")
        return self.ids.setdefault(name, len(self.ids))

    def _renamed_within(self, value: Any) -> Any:
        if isinstance(value, str):
            pattern = "|".join(map(re.escape, sorted(self._renames, key=len, reverse=True)))
            return re.sub(pattern, lambda match: self._renames[match[0]], value)
        if isinstance(value, Mapping):
            return {key: self._renamed_within(item) for key, item in value.items()}
        return list(map(self._renamed_within, value)) if isinstance(value, list) else value
