"""Checks that all that the caller gave has reached the prompt.

A format may drop the assistant's reasoning, and its remarks beside a tool call.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from autotok.chat import prompt as parts
from autotok.chat.conversation import (
    ASSISTANT,
    LABEL_FIELDS,
    REASONING_FIELDS,
    TOOL,
    Conversation,
    Message,
    calls_of,
    function_of,
    role_of,
)
from autotok.chat.errors import ContentLost
from autotok.chat.forms import MessageForms, is_medium, is_parts
from autotok.chat.markers import MARKER
from autotok.chat.prompt import NO_MESSAGE, Prompt

_NOT_TEXT = {*LABEL_FIELDS, *REASONING_FIELDS, "from", "weight"}
_NOT_LETTERS = re.compile(r"[\W_]+")
_ASCII_WORD = re.compile(r"[A-Za-z]+")
_SWITCH = re.compile(r"(?=.*[^\w\s])\S{3,60}")  # such as /no_think, which a template takes out of the text and obeys


def check_nothing_lost(prompt: Prompt, forms: MessageForms, literal_text: str) -> None:
    """`literal_text` is all that the format spells out, with a zero character between the pieces."""
    conversation, written = prompt.conversation, _Written(prompt)
    for index, message in enumerate(conversation.messages):
        role, calls = role_of(message), calls_of(message)
        for number, call in enumerate(calls, 1):
            if not written.has_call(index, number, function_of(call)):
                name = function_of(call).get("name")
                raise ContentLost(
                    f"tool call {number} ({name!r:.60}) of {conversation.describe(index)}", _fix_for_call(number)
                )
        text = "" if calls and role == ASSISTANT else "".join(_texts(message))
        if not written.has_text(index, text) and not written.has_text(index, _without_markup(text, role, literal_text)):
            raise ContentLost(f"the {'result in' if role == TOOL else 'text of'} {conversation.describe(index)}")
    for tool in map(function_of, conversation.tools or ()):
        if not tool.get("defer_loading") and not written.has_given(parts.TOOLS, str(tool.get("name", ""))):
            name = f" ({tool['name']!r:.60})" if "name" in tool else ""
            raise ContentLost(f"`tools`{name}", "Describe them in a message, or use a chat template that writes tools")
    for index, document in enumerate(conversation.documents or ()):
        if not written.has_given(parts.DOCUMENTS, _telling_word(document)):
            raise ContentLost(
                f"the text of `documents`[{index}]",
                "Put it under 'text' or into a message, or use a chat template that writes documents",
            )
    _check_media(prompt, forms)


class _Written:
    """The text of a prompt by where it came from."""

    def __init__(self, prompt: Prompt) -> None:
        self._text = prompt.text
        self._pieces: dict[tuple[int, str, int], list[str]] = defaultdict(list)
        self._texts: dict[int, list[str]] = defaultdict(list)
        for start, end, (message, part, call, _) in prompt.runs:
            if message < 0 or call or part == parts.ARGUMENT:
                self._pieces[message, part, call].append(prompt.text[start:end])
            elif part != parts.LABEL:
                self._texts[message].append(prompt.text[start:end])
        self._given = {
            part: "".join(self._pieces.get((NO_MESSAGE, part, 0), ())) for part in (parts.TOOLS, parts.DOCUMENTS)
        }
        # Where the template has mixed text beyond following, all that is left is to search it.
        self._mixed = _letters("".join(self._pieces.get((NO_MESSAGE, parts.UNKNOWN, 0), ())))

    def has_text(self, index: int, text: str) -> bool:
        """Escaping only lengthens a text, and trimming takes only white space."""
        written = "".join(self._texts.get(index, ()))
        return (
            text.strip() in written
            or size_without_spaces(written) >= size_without_spaces(text)
            or self._is_mixed_in(text)
        )

    def has_call(self, index: int, number: int, function: Message) -> bool:
        keys = [(index, part, call) for part in (parts.FUNCTION, parts.ARGUMENT) for call in (number, 0)]
        written = "".join(piece for key in keys for piece in self._pieces.get(key, ()))
        arguments = function.get("arguments")
        # JSON text has signs and escapes that the format may spell otherwise.
        values = (
            [] if isinstance(arguments, str) and (index, parts.ARGUMENT, 0) in self._pieces else _strings(arguments)
        )
        texts = [str(function.get("name")), *values]
        return size_without_spaces(written) >= size_without_spaces("".join(texts)) or all(map(self._is_mixed_in, texts))

    def has_given(self, part: str, name: str) -> bool:
        if not (written := self._given[part]):
            return self._is_mixed_in(name)
        return name in written or not name.isascii() or _letters(name) in _letters(written)

    def _is_mixed_in(self, text: str) -> bool:
        return bool(self._mixed) and _letters(text) in self._mixed


def _texts(message: Message) -> Iterator[str]:
    """A message without content may have fields that only its template knows."""
    content = message.get("content")
    if "content" not in message:
        own = [value for key, value in message.items() if key not in _NOT_TEXT]
        yield "".join(_strings(own)).strip()[:1]
    elif is_parts(content, str(message.get("role"))):
        yield from (str(part.get("text", "")) for part in content or () if part["type"] == "text")
    elif isinstance(content, str):
        yield content
    elif content is not None:  # of a structure, the template may choose the fields
        yield "".join(_strings(content)).strip()[:1]


def _telling_word(document: Message) -> str:
    """The longest word of its text that no escaping changes."""
    text = max(_strings(document.get("text", document)), key=len, default="")
    return max(_ASCII_WORD.findall(text), key=len, default="")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
    elif type(value) in (int, float):
        yield "0"  # a digit at least


def _without_markup(text: str, role: str, literal_text: str) -> str:
    """Without what the format takes out on purpose: its own markers and switches, and the reasoning before a marker."""
    if role == ASSISTANT:
        text = text[max((m.end() for m in MARKER.finditer(text) if m[0] in literal_text), default=0) :]
    elif role == TOOL:  # a format may spell a result's JSON in its own way
        with suppress(ValueError, RecursionError):
            text = "".join(_strings(json.loads(text))) or text[:1]
    for own in sorted(filter(_SWITCH.fullmatch, literal_text.split("\0")), key=len, reverse=True):
        text = text.replace(own, "")
    return text


def _check_media(prompt: Prompt, forms: MessageForms) -> None:
    """The format has a place for each medium, but may write only the first, or only those of the last turn."""
    needed: Counter[str] = Counter()
    for message in prompt.conversation.messages:
        if "role" in message and isinstance(content := message.get("content"), list):
            needed.update(forms.placeholder(message["role"], part["type"]) or "" for part in filter(is_medium, content))
    for placeholder, count in needed.items():
        if placeholder and (found := prompt.text.count(placeholder)) < count:
            where = ", ".join(_with_media(prompt.conversation))
            raise ContentLost(f"{count - found} of the {count} image, audio or video parts of {where}")


def _with_media(conversation: Conversation) -> Iterator[str]:
    for index, message in enumerate(conversation.messages):
        if isinstance(content := message.get("content"), list) and any(map(is_medium, content)):
            yield conversation.describe(index)


def _fix_for_call(number: int) -> str:
    if number > 1:
        return "Give each call a message of its own, followed by its result"
    return "Put the call into the content, or use a chat template that writes tool calls"


def size_without_spaces(text: str) -> int:
    return sum(map(len, text.split()))


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()
