"""Turns a model's reply into a message, piece by piece."""

import re
import warnings
from collections import deque
from collections.abc import Mapping
from typing import Any, Protocol

from autotok.chat.replies.delimiters import Delimiter, Match, too_slow
from autotok.chat.replies.errors import InvalidResponseTemplate, ParserFinished
from autotok.chat.replies.message import Event, MessageBuilder, Region, source_of
from autotok.chat.replies.quotes import QuoteTracker
from autotok.chat.replies.schemas import parameters_by_tool
from autotok.chat.replies.spelling import ESCAPE, unescaped
from autotok.chat.replies.template import CALLS, INTERRUPTED, Part, compile_response_template
from autotok.errors import AutotokWarning, InputError, InputTypeError

_LOOKBEHIND = 1024  # characters of parsed text that a pattern can still see
_SLICE = 4096  # characters that are searched at once, so that no search runs to the end of a long reply
_LONG_WAIT = 256  # characters that are held back, as when a model repeats a line end after a call's marker
_RUN = re.compile(r"\s+|[\w.:/-]+")  # what a derived delimiter may have any amount of
_MAX_REREADS = 8  # of calls whose quotes do not match; after that, a call ends at its first closer
_NAME_FIRST = re.compile(r'\s*\{\s*(?:"type"\s*:\s*"function"\s*,\s*)?"(\w+)"\s*:\s*"([^"\\]+)"')


class IdDecoder(Protocol):
    """Gives the text of ids, in which spelled-out control tokens are escaped."""

    stopped: bool
    token_count: int

    def step(self, ids: Any) -> str: ...

    def flush(self) -> str: ...


class ResponseParser:
    """Parses one reply while it is generated: call `feed` with each piece, and `finalize` at the end.

    Both give events: dicts with the `field` of the message, and a `type` that is "region_open", "region_chunk" (with
    `text`, and `dirty` if that is not yet the value) or "region_close" (with `value`). `initial_events` has those of
    the prompt, which may have begun the reply. With `tools`, arguments get the types that their tool declares. Without
    `strict`, a bad call ends in a "region_malformed" and not in an error. With a `decoder`, the pieces are ids.
    """

    def __init__(
        self,
        response_template: Mapping[str, Any],
        prefix: str | None = None,
        *,
        tools: Any = None,
        strict: bool = True,
        decoder: IdDecoder | None = None,
    ) -> None:
        self._template = template = compile_response_template(response_template)
        if prefix is None:
            raise InputError(
                "Pass the prompt as `prefix`: a chat template may begin the reply, for example with <think>. "
                'If the reply is complete without it, pass prefix="".'
            )
        self._rules, self._decoder = template.rules, decoder
        declared = None if tools is None else parameters_by_tool(tools)
        if declared and self._rules and not any(part.name == CALLS for part in template.parts):
            message = "The chat template writes no tool calls, so any that the model makes stay text in `content`."
            warnings.warn(message, AutotokWarning, stacklevel=4)
        self._builder = MessageBuilder(template, declared, strict)
        self._openable = [part for part in template.parts if part.opener]
        self._events: list[Event] = []
        self._unread: deque[str] = deque()
        self._text, self._at, self._after_delimiter = "", 0, True
        self._rereads, self._ended, self._finished = 0, False, False
        self._quotes: QuoteTracker | None = None
        self._pieces_tracked = 0
        self._enter(template.rest)
        self.initial_events = self._read_prompt(prefix)

    @property
    def stopped(self) -> bool:
        """Whether the token that ends the turn has been fed."""
        return self._decoder.stopped if self._decoder else self._ended

    @property
    def token_count(self) -> int:
        """How many ids have been read, through the stop token."""
        return self._decoder.token_count if self._decoder else 0

    def feed(self, text: Any) -> list[Event]:
        """Take the next piece of the reply, and give the events that it makes certain."""
        if self._decoder:
            return self._advance(self._decoder.step(text), growing=True)
        if not isinstance(text, str):
            raise InputTypeError(
                f"feed takes text, not {type(text).__name__}. For a stream of ids, make the parser with token_ids=True."
            )
        return self._advance(text, growing=True)

    def finalize(self) -> tuple[dict[str, Any], list[Event]]:
        """End the reply, and give the message with the last events."""
        events = self._advance(self._decoder.flush() if self._decoder else "", growing=True)
        self._drop_a_cut_opener()
        events += self._advance("", growing=False)
        message = self._builder.message()
        self._finished = True
        return message, events

    def open_call(self) -> tuple[str, str | None] | None:
        """The name and id of the call that is being written, once both are certain and the tool is a known one."""
        region = self._region
        if not region or region.part.name != CALLS or region.part.spec.transform_each:
            return None
        if self._rules and region.part is self._rules.broken_call:
            return None
        path, id_path = source_of(region.part, "name"), source_of(region.part, "id")
        name = region.captures.get(path[0]) if len(path) == 1 else None
        if len(path) == 2 and (first := _NAME_FIRST.match("".join(region.body[:200]))) and first[1] == path[1]:
            name = unescaped(first[2])
        if not name or len(id_path) > 1 or not self._builder.is_known_tool(name):
            return None
        return name, region.captures.get(id_path[0]) if id_path else None

    def _read_prompt(self, prefix: str) -> list[Event]:
        try:
            start = self._template.anchor.last_end(prefix)
        except TimeoutError:
            raise too_slow() from None
        begun, rules = prefix[start or 0 :], self._rules
        if rules and rules.end and rules.end.pattern.search(begun):
            raise _not_a_prompt()
        events = self._advance(begun, growing=True)
        if rules and start is None and self._region and self._region.body and not self._region.part.opener:
            raise _not_a_prompt()
        return events

    # Finding delimiters

    def _advance(self, text: str, growing: bool) -> list[Event]:
        if self._finished:
            raise ParserFinished("This parser has been finalized. Make a new one for each reply.")
        if len(text) > _SLICE:
            self._put_back(text)
        elif not self._ended:
            is_waiting = growing and len(self._text) - self._at > _LONG_WAIT and _RUN.fullmatch(self._text[-1] + text)
            self._append(text)
            if is_waiting:  # or each piece would search the whole run again
                return []
        visited = set()
        try:
            while True:
                if self._step(growing or bool(self._unread)):
                    place = (self._at, self._region and self._region.part.name, len(self._unread))
                    if place in visited:
                        raise InvalidResponseTemplate("the patterns that open and close a field both match empty text")
                    visited.add(place)
                elif self._unread:
                    self._append(self._unread.popleft())
                    visited.clear()
                else:
                    break
        except TimeoutError:
            raise too_slow() from None
        events, self._events = self._events, []
        return events

    def _append(self, text: str) -> None:
        if self._at > 2 * _LOOKBEHIND:
            self._text, self._at = self._text[self._at - _LOOKBEHIND :], _LOOKBEHIND
        self._text += text

    def _put_back(self, text: str) -> None:
        if not self._ended:
            self._unread.extendleft(text[at : at + _SLICE] for at in reversed(range(0, len(text), _SLICE)))

    def _step(self, growing: bool) -> bool:
        """Pass the next delimiter, if one is certain."""
        match, opened, certain = self._next_delimiter(growing)
        if match is None:
            self._take(certain)
            if not growing:
                return self._close_at_the_end()
            if certain < len(self._text):
                self._look_for_the_end()
            return False
        self._take(match.start())
        region, was_open = self._region, self._is_open
        if self._rules and region and region.part.opener:
            if region.part.is_structured:
                return self._close_call(region, match)
            if not match[0]:
                return self._reread_as_answer(region)
        self._at, self._after_delimiter = match.end(), True
        self._close(None if opened else match)
        if opened:
            self._open(self._enter(opened, match))
        return bool(opened or was_open or match[0])

    def _next_delimiter(self, growing: bool) -> tuple[Match, Part | None, int]:
        """The first and longest match, the part that it opens, and the end of the text that no delimiter can claim."""
        text, at = self._text, self._at
        at_once = self._any_watched if growing and not self._after_delimiter else None
        if at_once and (end := at_once.plain_end(text, at)) is not None:
            return None, None, end
        certain, best, best_opened = len(text), None, None
        for delimiter, opened in self._watched:
            match = delimiter.find(text, at, self._after_delimiter, growing)
            if match is None:
                continue
            if growing and (match.partial or delimiter.is_open_ended(match)):
                certain = min(certain, match.start())
            elif best is None or (match.start(), -match.end()) < (best.start(), -best.end()):
                best, best_opened = match, opened
        if best and (not growing or best.start() < certain):
            return best, best_opened, certain
        return None, None, certain

    def _drop_a_cut_opener(self) -> None:
        """A reply that ends inside the opener of its reasoning has no reasoning yet, and that text is no answer."""
        stray = self._rules and self._rules.stray
        for delimiter, opened in self._watched:
            if stray and opened and not opened.is_structured:
                match = delimiter.find(self._text, self._at, self._after_delimiter, growing=True)
                if match and match.partial and stray.pattern.search(match[0]):
                    self._text = self._text[: match.start()]

    def _look_for_the_end(self) -> None:
        """A derived template drops all text after the end of the turn, so none of it has to be kept."""
        end = self._rules and self._rules.end
        if end and self._region and not self._region.part.opener and end.pattern.match(self._text, self._at):
            self._ended = True
            self._unread.clear()

    # A derived template's rules for a closer that may not be what it seems

    def _reread_as_answer(self, region: Region) -> bool:
        """The turn ended in reasoning that was never closed, so that was the answer."""
        self._openable = [part for part in self._openable if part is not region.part]
        self._rewind(region)
        self._close(None)
        return True

    def _close_call(self, region: Region, match: Match) -> bool:
        if quotes := self._quotes:
            quotes.read("".join(region.body[self._pieces_tracked :]))
            self._pieces_tracked = len(region.body)
            if quotes.is_open and match.start() < len(self._text):
                self._had_false_closer = True
                self._take(match.start() + 1)
                return True
            if self._text.startswith(("{", "}"), match.start()) and not quotes.has_whole_object:
                self._take(match.start() + 1)  # a closer that is only a brace belongs to the arguments
                return True
            if quotes.is_broken and self._had_false_closer:
                return self._reread_call(region)
        self._at, self._after_delimiter = match.end(), True
        self._close(None if match.groupdict().get(INTERRUPTED) is not None else match)
        return True

    def _close_at_the_end(self) -> bool:
        """If a string is still open though the reply is whole, a quote is missing and the closer was real."""
        region, rules = self._region, self._rules
        if region and rules and self._had_false_closer:
            text = "".join(region.body)
            ends_like_a_call = region.part.spec.content == "json" and text.rstrip().endswith(rules.call_ends)
            if ends_like_a_call or (rules.end and rules.end.pattern.search(text)):
                return self._reread_call(region)
        self._close(None)
        return False

    def _reread_call(self, region: Region) -> bool:
        self._rewind(region)
        self._rereads, self._quotes, self._had_false_closer = self._rereads + 1, None, False
        return True

    def _rewind(self, region: Region) -> None:
        self._put_back("".join(region.body) + self._text[self._at :])
        self._text, self._at, self._after_delimiter, region.body = "", 0, True, []

    # Regions and their events

    def _enter(self, part: Part | None, opener: Match = None) -> Region | None:
        self._region = None if part is None else Region(part, opener[0] if opener else "", _captures(opener))
        self._is_open = self._has_text = self._had_false_closer = False
        self._space, self._pieces_tracked = "", 0
        self._quotes = None
        rules, is_between = self._rules, not (part and part.opener)
        self._any_watched = self._template.any_between if is_between else None
        # Of two equal matches, the earlier in this list wins.
        self._watched: list[tuple[Delimiter, Part | None]] = []
        if is_between:
            self._watched += [(p.opener, p) for p in sorted(self._openable, key=lambda p: p.name) if p.opener]
        if part and part.closer:
            self._watched.append((part.closer, None))
        if rules and is_between and rules.broken_call and rules.broken_call.opener:
            self._watched.append((rules.broken_call.opener, rules.broken_call))
        if rules and rules.quotes and part and part.name == CALLS and part is not rules.broken_call:
            self._quotes = QuoteTracker(rules.quotes) if self._rereads < _MAX_REREADS else None
        return self._region

    def _open(self, region: Region | None) -> None:
        if region:
            self._is_open = True
            self._events.append({"type": "region_open", "field": region.part.name})
            self._space = self._builder.separator(region.part)
            if self._space and not self._rules:  # it is a part of the value even if no text follows
                self._show(region.part, self._space)
                self._space = ""

    def _take(self, end: int) -> None:
        if end <= self._at:
            return
        text, self._at, self._after_delimiter = self._text[self._at : end], end, False
        if not (region := self._region):
            return
        if not self._is_open:
            self._open(region)
        region.body.append(text)
        if region.part.is_stripped:  # space is held back until more text follows, so that the chunks join to the value
            if not self._has_text:
                text = text.lstrip()
            if not (kept := text.rstrip()):
                self._space += text
                return
            text, self._space, self._has_text = self._space + kept, text[len(kept) :], True
        self._show(region.part, text)

    def _show(self, part: Part, text: str) -> None:
        text = text.replace(ESCAPE, "")
        self._events.append({"type": "region_chunk", "field": part.name, "text": text, "dirty": part.is_structured})

    def _close(self, closer: Match) -> None:
        if (region := self._region) and self._is_open:
            if closer:
                region.closer = closer[0]
                region.captures |= _captures(closer)
            self._events += self._builder.add(region)
        self._enter(self._template.rest)


def _captures(match: Match) -> dict[str, str]:
    groups = match.groupdict() if match else {}
    return {name: unescaped(text) for name, text in groups.items() if text is not None}


def _not_a_prompt() -> InputError:
    return InputError(
        "`prefix` does not end in an open turn of the assistant. "
        "Pass the prompt as made with add_generation_prompt=True, with its special tokens and without padding after it."
    )
