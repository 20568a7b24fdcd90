"""Decodes the ids of a reply for its parser, so that only a real control token can delimit."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from autotok.batch.tensors import id_list
from autotok.calls.chat.control import ControlTokens, Policy, control_tokens
from autotok.calls.chat.formats import stop_ids
from autotok.calls.stream import DecodeStream, StopStrings
from autotok.chat.format import ChatFormat
from autotok.chat.replies.spelling import Spellings
from autotok.core.compiled import Compiled
from autotok.errors import InputTypeError

_CONTEXT = 16  # ids of the prompt that can change how the next one decodes


class ReplyTokens(NamedTuple):
    control: Mapping[int, str]
    spellings: Spellings
    stop_ids: frozenset[int]


def reply_tokens(
    compiled: Compiled, formats: Sequence[ChatFormat], listed: tuple[str, ...] | None, eos_id: int | None
) -> ReplyTokens:
    """`listed` are the tokenizer's `chat_control_tokens`."""

    def find() -> ReplyTokens:
        pipeline, ids = compiled.current(), compiled.added.ids
        tokens = control_tokens(pipeline, listed, "").union(
            *(ControlTokens(pipeline, found, Policy(True, listed=listed)).all for found in formats)
        )
        control = {ids[token]: token for token in tokens if token in ids}
        return ReplyTokens(control, Spellings(control.values()), frozenset(stop_ids(compiled, formats, eos_id)))

    return compiled.parts.get("reply tokens", (compiled.state, listed, eos_id, *formats), find)


class ReplyStream:
    """The text of ids, in which each control token that ordinary tokens spell out is escaped.

    `stopped` is true after one of the stop ids or `stop_strings`. With `ends_at_stop`, later ids are then dropped. The
    text leaves out a stop string and the `silent_stops`.
    """

    def __init__(
        self,
        stream_after: Callable[[Sequence[int]], DecodeStream],
        tokens: ReplyTokens,
        *,
        ends_at_stop: bool,
        stop_strings: Sequence[str] = (),
        silent_stops: Collection[int] = (),
    ) -> None:
        self._stream_after, self._stream = stream_after, stream_after(())
        self._spellings, self._control = tokens.spellings, tokens.control
        self._stop_ids, self._silent, self._ends_at_stop = tokens.stop_ids, silent_stops, ends_at_stop
        self._special = {*tokens.stop_ids, *tokens.control}
        self._strings = None
        if stop_strings:
            self._strings = StopStrings([*stop_strings, *map(self._spellings.escaped, stop_strings)])
        self._ordinary = ""  # the last text since a control token
        self.stopped, self.token_count = False, 0

    def prompt(self, ids: Sequence[int]) -> str:
        """The reply goes on from a prompt that ends in text, and else is decoded as if it stood alone."""
        pieces: list[str] = []
        for is_control, group in groupby(ids, self._control.__contains__):
            run = list(group)
            pieces += map(self._control_text, run) if is_control else [self._escaped(self._stream.step(run))]
        pieces.append(self._escaped(self._stream.flush()))
        if ids and ids[-1] not in self._control:
            self._stream = self._stream_after(ids[-_CONTEXT:])
        self._ordinary = ""
        return "".join(pieces)

    def step(self, ids: Any) -> str:
        if type(ids) is int:
            return self._step(ids)
        if isinstance(ids, str):
            raise InputTypeError("This parser takes ids, not text. For text, make one without token_ids=True.")
        return "".join(map(self._step, id_list(ids)))

    def flush(self) -> str:
        if self.stopped and self._ends_at_stop:
            return ""
        return self._before_a_stop_string(self._escaped(self._stream.flush()), final=True)

    def _step(self, token_id: int) -> str:
        if self.stopped and self._ends_at_stop:
            return ""
        self.token_count += 1
        if token_id not in self._special:
            return self._before_a_stop_string(self._escaped(self._stream.step(token_id)), final=False)
        is_stop = token_id in self._stop_ids
        if token_id in self._silent:
            text = self._escaped(self._stream.flush())
        elif token_id in self._control:
            text = self._control_text(token_id)
        else:
            text = self._stream.step(token_id)
        self.stopped |= is_stop
        return self._before_a_stop_string(text, final=is_stop)

    def _control_text(self, token_id: int) -> str:
        token, text = self._control[token_id], self._stream.step(token_id)
        if token not in text:  # a decoder holds it back
            text += self._stream.flush()
        before, found, after = text.rpartition(token)
        before, self._ordinary = self._escaped(before), ""
        return before + found + after

    def _escaped(self, text: str) -> str:
        before = self._ordinary
        self._ordinary = (before + text)[-self._spellings.longest :]
        return self._spellings.escaped(text, before)

    def _before_a_stop_string(self, text: str, final: bool) -> str:
        if not self._strings:
            return text
        text, stop = self._strings.cut(text, final)
        self.stopped |= stop is not None
        return text
