"""Turns a model's reply into a message, piece by piece."""

import copy
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from autotok.chat.replies.arguments import declared_parameters, with_types
from autotok.chat.replies.delimiters import Delimiter, Match, in_time
from autotok.chat.replies.errors import InvalidResponseTemplate, MalformedReply, ParserFinished, malformed
from autotok.chat.replies.literals import read_literal
from autotok.chat.replies.template import Part, compile_response_template
from autotok.chat.replies.transforms import filled
from autotok.errors import AutotokWarning, InputError, InputTypeError

Event = dict[str, Any]

_LOOKBEHIND = 1024  # characters of parsed text that a pattern can still see
_MAX_FALSE_CLOSERS = 1000  # in one tool call; each costs a reading of it


class ResponseParser:
    """Parses one reply while it is generated: call `feed` with each piece of text, and `finalize` at the end.

    Both give events: dicts with the `field` of the message, and a `type` that is "region_open", "region_chunk" (with
    `text`, and `dirty` if that is not yet the value) or "region_close" (with `value`). `initial_events` has those of
    the prompt, which may have begun the reply. With `tools`, arguments get the types that their tool declares.
    """

    def __init__(self, response_template: Mapping[str, Any], prefix: str | None = None, *, tools: Any = None) -> None:
        self._template = template = compile_response_template(response_template)
        if prefix is None:
            raise InputError(
                "Pass the prompt as `prefix`: a chat template may begin the reply, for example with <think>. "
                'If the reply is complete without it, pass prefix="".'
            )
        self._declared = declared_parameters(tools)
        if self._declared and template.strict and not any(part.name == "tool_calls" for part in template.parts):
            message = "The chat template writes no tool calls, so any that the model makes stay text in `content`."
            warnings.warn(message, AutotokWarning, stacklevel=4)
        self._message = copy.deepcopy(template.defaults)
        self._between = [(part.opener, part) for part in template.parts if part.opener]
        self._body: list[str] = []
        self._events: list[Event] = []
        self._text, self._at, self._after_delimiter, self._finished = "", 0, True, False
        self._enter(template.rest)
        with in_time():
            start = template.anchor.last_end(prefix)
        begun = prefix[start or 0 :]
        if template.strict and (end := template.strict.end) and end.pattern.search(begun):
            raise _not_a_prompt()
        self.initial_events = self.feed(begun)
        if template.strict and start is None and self._part is template.rest and self._body:
            raise _not_a_prompt()

    def feed(self, text: str) -> list[Event]:
        """Take the next piece of the reply, and give the events that it makes certain."""
        if not isinstance(text, str):
            raise InputTypeError(f"feed takes text, not {type(text).__name__}. Decode ids with `tokenizer.stream()`.")
        forgotten = max(self._at - _LOOKBEHIND, 0)
        self._text, self._at = self._text[forgotten:] + text, self._at - forgotten
        return self._advance(growing=True)

    def finalize(self) -> tuple[dict[str, Any], list[Event]]:
        """End the reply, and give the message with the last events. Empty fields are left out."""
        events = self._advance(growing=False)
        message, template = self._message, self._template
        if missing := [part.name for part in template.parts if not part.spec.optional and part.name not in message]:
            raise MalformedReply(f"The reply lacks {', '.join(missing)}, which the response template requires.")
        self._finished = True
        return {k: v for k, v in message.items() if k in template.defaults or v not in (None, "", [], {})}, events

    def _advance(self, growing: bool) -> list[Event]:
        if self._finished:
            raise ParserFinished("This parser has been finalized. Make a new one for each reply.")
        with in_time():
            visited = set()
            while self._step(growing):
                if (place := (self._at, self._part and self._part.name)) in visited:
                    raise InvalidResponseTemplate("the patterns that open and close a field both match empty text")
                visited.add(place)
        events, self._events = self._events, []
        return events

    def _step(self, growing: bool) -> bool:
        """Pass the next delimiter, if one is certain."""
        match, opened, certain = self._next_delimiter(growing)
        if match is None:
            self._take(certain)
            if not growing:
                self._close(cut_short=True)
            return False
        self._take(match.start())
        part, was_open = self._part, self._is_open
        if self._template.strict and part and part.opener and (part.is_structured or not match[0]):
            return self._close_with_care(part, match)
        self._at, self._after_delimiter = match.end(), True
        self._close()
        if opened:
            self._enter(opened, {name: text for name, text in match.groupdict().items() if text is not None})
            self._open(opened)
        return bool(opened or was_open or match[0])

    def _next_delimiter(self, growing: bool) -> tuple[Match, Part | None, int]:
        """The first and longest match, the part that it opens, and the end of the text that no delimiter can claim."""
        part = self._part
        watched: list[tuple[Delimiter, Part | None]] = [] if part and part.opener else [*self._between]
        if part and part.closer:
            watched.append((part.closer, None))
        certain, found = len(self._text), []
        for delimiter, opened in watched:
            match = delimiter.find(self._text, self._at, after_delimiter=self._after_delimiter, growing=growing)
            if match and growing and delimiter.is_open_ended(match):
                certain = min(certain, match.start())
            elif match:
                found.append(((match.start(), -match.end(), not opened, opened and opened.name), match, opened))
        if found:
            _, match, opened = min(found, key=lambda candidate: candidate[0])
            if not growing or match.start() < certain:
                return match, opened, certain
        return None, None, certain

    def _close_with_care(self, part: Part, match: Match) -> bool:
        """A derived template's rules for a closer that may not be what it seems."""
        if not part.is_structured:  # the turn ended in reasoning that was never closed, so that was the answer
            self._text, self._at, self._body = "".join(self._body) + self._text[self._at :], 0, []
            self._close()
            self._between = [entry for entry in self._between if entry[1] is not part]
            return True
        try:
            self._close()
        except MalformedReply:  # the closer stands inside an argument
            self._false_closers += 1
            if self._false_closers > _MAX_FALSE_CLOSERS or match.start() == len(self._text):
                raise
            self._take(match.start() + 1)
        else:
            self._at, self._after_delimiter = match.end(), True
        return True

    def _enter(self, part: Part | None, captures: dict[str, str] | None = None) -> None:
        self._part, self._captures, self._is_open, self._false_closers = part, captures or {}, False, 0
        self._body = []

    def _open(self, part: Part) -> None:
        self._is_open = True
        self._events.append({"type": "region_open", "field": part.name})

    def _take(self, end: int) -> None:
        if end <= self._at:
            return
        text, self._at, self._after_delimiter = self._text[self._at : end], end, False
        if part := self._part:
            if not self._is_open:
                self._open(part)
            self._body.append(text)
            self._events.append({"type": "region_chunk", "field": part.name, "text": text, "dirty": part.is_structured})

    def _close(self, cut_short: bool = False) -> None:
        if (part := self._part) and self._is_open:
            text = "".join(self._body)
            try:
                value = self._value(part, text, cut_short)
            except (ValueError, RecursionError) as error:
                raise malformed(f"in {part.name}, {error}", text) from None
            self._store(part, value)
            self._events.append({"type": "region_close", "field": part.name, "value": value})
        self._enter(self._template.rest)

    def _value(self, part: Part, text: str, cut_short: bool) -> Any:
        strict, spec = self._template.strict, part.spec
        if strict and cut_short and spec.content == "xml-inline":
            raise ValueError("the call has no end")
        if strict and strict.stray and not part.opener and (stray := strict.stray.pattern.search(text)):
            raise ValueError(f"{stray[0]} stands where the chat template never writes it")
        value, optional = part.read(text), ("id",) if strict else ()
        if spec.transform_each:
            if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
                raise ValueError("a list of objects was expected")
            value = [filled(spec.transform, self._captures | item, optional) for item in value]
        elif spec.transform is not None:
            value = filled(spec.transform, self._captures | {"content": value}, optional)
        if spec.join is not None and not isinstance(value, str):
            raise ValueError("`join` needs text")
        if strict and part.name == "tool_calls":
            for call in value if isinstance(value, list) else [value]:
                _require_call(call)
        return with_types(value, self._declared)

    def _store(self, part: Part, value: Any) -> None:
        spec, before = part.spec, self._message.get(part.name)
        if spec.join is not None:
            fresh = before is None or (self._template.strict and not (before and value))
            value = (before or "") + ("" if fresh else spec.join) + value
        elif spec.repeats:
            self._message.setdefault(part.name, []).append(value)
            return
        elif self._template.strict and spec.transform_each:
            value = [*(before or ()), *value]
        self._message[part.name] = value


def _require_call(call: Any) -> None:
    match call:
        case {"function": {"arguments": str(text)} as function}:  # as the APIs of model hosts spell them
            with suppress(ValueError):
                function["arguments"] = read_literal(text)
    match call:
        case {"function": {"name": str(), "arguments": dict()}}:
            return
    raise ValueError("a call needs a name and an object of arguments")


def _not_a_prompt() -> InputError:
    return InputError(
        "`prefix` does not end in an open turn of the assistant. "
        "Pass the prompt as made with add_generation_prompt=True, with its special tokens and without padding after it."
    )
