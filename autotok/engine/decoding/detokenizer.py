"""Ids to text, for both engines."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from autotok.engine.decoding.decoders import (
    build_decoders,
    byte_level_bytes,
    fallback_byte,
    holds_only_bytes,
    space_clean_up,
)
from autotok.errors import InputError, InputTypeError
from autotok.memo import Memo, look_up
from autotok.pipeline.bytes import spell
from autotok.pipeline.pipeline import Pipeline

_MANY_IDS = 8


def checked_id(value: Any) -> int:
    try:
        token_id = operator.index(value)
    except TypeError:
        raise InputTypeError(f"A token id is a whole number, not {value!r:.60}.") from None
    if token_id < 0:
        raise InputError(f"{token_id} is not a token id. Replace negative values, such as ignored labels, first.")
    return token_id


class Detokenizer:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._steps = build_decoders(pipeline.decoders, pipeline.files[0] if pipeline.files else "the pipeline")
        self._kinds = {stage["type"] for stage in pipeline.decoders}
        self.token = [Memo(partial(self._token, skip_special)) for skip_special in (False, True)]
        self.middle_text: dict[int, str] = {}  # for streams: what an id adds after a token that `settles`
        self._holds_only_bytes = holds_only_bytes(pipeline.decoders)
        self._tables: dict[bool, tuple[str | None, ...]] = {}

    def text(self, ids: Sequence[int], skip_special: bool, clean_up: bool) -> str:
        return self.start(clean_up)(self.tokens(ids, skip_special), True)

    def tokens(self, ids: Sequence[int], skip_special: bool) -> list[str]:
        """What the decoders get for these ids. An id without a token gives nothing."""
        try:
            tokens: list[Any] = look_up(self._table(skip_special, ids), ids)
        except TypeError as error:
            raise InputTypeError(f"Expected a flat sequence of token ids ({error})") from None
        return tokens if all(tokens) else [token for token in tokens if token is not None]

    def _table(self, skip_special: bool, ids: Sequence[int]) -> Sequence[str | None] | Mapping[int, str | None]:
        """All tokens if they have these ids; else the mapping that checks each one."""
        if len(ids) < _MANY_IDS:
            return self.token[skip_special]
        if skip_special not in self._tables:
            table = list(self._pipeline.model.tokens) + [None] * len(self._pipeline.added_tokens)
            for token_id in self._pipeline.added_tokens:
                if token_id < len(table):
                    table[token_id] = self._token(skip_special, token_id)
            self._tables[skip_special] = tuple(table)
        tokens = self._tables[skip_special]
        return tokens if min(ids) >= 0 and max(ids) < len(tokens) else self.token[skip_special]

    def start(self, clean_up: bool) -> Callable[[list[str], bool], str]:
        """A function from the next tokens, and whether they are the last, to the next text."""
        steps = [new() for new in ([*self._steps, space_clean_up] if clean_up else self._steps)]

        def feed(tokens: list[str], last: bool) -> str:
            for step in steps:
                tokens = step(tokens, last)
            return "".join(tokens)

        return feed

    def settles(self, token: str) -> bool:
        """Whether the decoders are sure to hold nothing back once this token has given text."""
        if not self._holds_only_bytes:
            return False
        return _is_whole_utf8(token) if "ByteLevel" in self._kinds else fallback_byte(token) is None

    def token_bytes(self, token_id: int) -> bytes:
        """What the token adds in the middle of a text."""
        token = self._token(False, token_id)
        if token is None:
            return b""
        if "ByteLevel" in self._kinds:
            return byte_level_bytes(token)
        if "ByteFallback" in self._kinds and (byte := fallback_byte(token)) is not None:
            return bytes([byte])
        around, without = (self.start(False)(tokens, True) for tokens in (["(", token, ")"], ["(", ")"]))
        return around[1 : len(around) - len(without) + 1].encode()

    def _token(self, skip_special: bool, value: int) -> str | None:
        token_id = checked_id(value)
        known, added = self._pipeline.model.token_of(token_id), self._pipeline.added_tokens.get(token_id)
        if added is None:
            return known
        if skip_special and added.special:
            return None
        # An added token is plain text, even where its letters also spell bytes.
        literal = "ByteLevel" in self._kinds and (known != added.content or not _spells_text(added.content))
        return spell(added.content.encode()) if literal else added.content


def _spells_text(token: str) -> bool:
    """Whether the model may have produced this token for other text: a single byte, or valid UTF-8."""
    return len(token) == 1 or _is_whole_utf8(token)


def _is_whole_utf8(token: str) -> bool:
    return "\ufffd" not in byte_level_bytes(token).decode(errors="replace")
