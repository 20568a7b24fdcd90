"""A tokenizer's added tokens, and the table in which a new set of them is put together."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from autotok.errors import InputError
from autotok.pipeline.model import Model
from autotok.tokens import AddedToken


class AddedTokens(NamedTuple):
    """Both mappings are in the order of the ids, and nobody changes them."""

    tokens: dict[int, AddedToken]
    ids: dict[str, int]

    @classmethod
    def of(cls, tokens: Mapping[int, AddedToken]) -> Self:
        ordered = dict(sorted(tokens.items()))
        return cls(ordered, {token.content: token_id for token_id, token in ordered.items()})

    @property
    def end(self) -> int:
        """The largest id plus one."""
        return next(reversed(self.tokens), -1) + 1


class TokenTable:
    """Added tokens while they are being edited."""

    def __init__(self, model: Model, start: AddedTokens) -> None:
        self._model, self._start = model, start
        self.tokens, self.ids = start.tokens.copy(), start.ids.copy()
        self._next = max(model.end, start.end)
        self._changed, self._in_order = False, True

    def id_of(self, content: str, hint: int | None = None) -> int | None:
        return self.ids[content] if content in self.ids else self._model.id_of(content, hint)

    def put(self, token: AddedToken, declared_id: int | None = None) -> bool:
        """A known token keeps its id. Tells whether the token is new, or an added token whose rules change."""
        if not token.content:
            return False
        known = self.id_of(token.content, declared_id)
        token_id = known if known is not None else self._next if declared_id is None else declared_id
        before = self.tokens.get(token_id)
        self.place(token, token_id)
        return known is None or (before is not None and before != token)

    def place(self, token: AddedToken, token_id: int) -> None:
        """Give the token this id, whatever had it before."""
        if not token.content.isascii() and any("\ud800" <= letter <= "\udfff" for letter in token.content):
            raise InputError(f"The token {token.content!r} holds a lone surrogate. Remove it.")
        before = self.tokens.get(token_id)
        if before == token and self.ids.get(token.content) == token_id:
            return
        if before and before.content != token.content and self.ids.get(before.content) == token_id:
            del self.ids[before.content]
        self.tokens[token_id], self.ids[token.content] = token, token_id
        self._changed, self._in_order = True, self._in_order and token_id >= self._next
        self._next = max(self._next, token_id + 1)

    def finished(self) -> AddedTokens:
        """The very object that it started from, if nothing changed."""
        if not self._changed:
            return self._start
        return AddedTokens(self.tokens, self.ids) if self._in_order else AddedTokens.of(self.tokens)
