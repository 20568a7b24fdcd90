"""A tokenizer's added tokens, and the table in which a new set of them is put together."""

from collections.abc import Mapping
from functools import reduce
from typing import Self

from autotok.errors import InputError
from autotok.memo import lazy
from autotok.pipeline.model import Model
from autotok.tokens import AddedToken

_Layer = tuple[dict[int, AddedToken], dict[str, int]]


class AddedTokens:
    """Both mappings are in the order of the ids, and nobody changes them.

    Tokens that were appended lie in layers until a mapping is read, so that adding them one by one copies little.
    """

    def __init__(self, *layers: _Layer) -> None:
        self._layers = layers

    @classmethod
    def of(cls, tokens: Mapping[int, AddedToken]) -> Self:
        ordered = dict(sorted(tokens.items()))
        return cls((ordered, {token.content: token_id for token_id, token in ordered.items()}))

    @lazy
    def tokens(self) -> dict[int, AddedToken]:
        return self._whole()[0]

    @lazy
    def ids(self) -> dict[str, int]:
        return self._whole()[1]

    @property
    def end(self) -> int:
        """The largest id plus one."""
        return next(reversed(self._layers[-1][0]), -1) + 1

    def __contains__(self, content: str) -> bool:
        return any(content in ids for _, ids in self._layers)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AddedTokens) and self._whole() == other._whole()

    def followed_by(self, later: "AddedTokens") -> "AddedTokens":
        """With new tokens, whose ids come after all of these. Each layer stays over twice as large as the next."""
        *layers, last = *self._layers, later._whole()
        while layers and len(layers[-1][0]) <= 2 * len(last[0]):
            last = _joined(layers.pop(), last)
        return AddedTokens(*layers, last)

    def _whole(self) -> _Layer:
        self._layers = (whole := reduce(_joined, self._layers),)
        return whole


def _joined(first: _Layer, second: _Layer) -> _Layer:
    return first[0] | second[0], first[1] | second[1]


class TokenTable:
    """Added tokens while they are being edited."""

    def __init__(self, model: Model, start: AddedTokens, first_free: int = 0) -> None:
        self._model, self._start = model, start
        self.tokens, self.ids = start.tokens.copy(), start.ids.copy()
        self._next = max(model.end, start.end, first_free)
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
        if before == token and token.content in self.ids:  # a config repeats the file's tokens, which may be thousands
            return False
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
        return AddedTokens((self.tokens, self.ids)) if self._in_order else AddedTokens.of(self.tokens)
