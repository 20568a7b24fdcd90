"""The content `python-call-list`: calls with keyword arguments, as in `[weather(city="Oslo"), time()]`."""

from typing import Any

import regex

from autotok.chat.replies.errors import INVALID_CALL, REPEATED_ARGUMENT, Unreadable
from autotok.chat.replies.literals import LITERAL, read_literal, well_formed

_NAME = r"(?P<name>[A-Za-z_]\w*+(?:[.-]\w++)*+)"
_CALL = regex.compile(rf"{_NAME}\s*+\(\s*+")
_ARGUMENT = regex.compile(rf"{_NAME}\s*+=\s*+{LITERAL}\s*+(?:,\s*+(?!\))|(?=\)))", regex.DOTALL)
_START, _CALL_END = regex.compile(r"\s*+\[\s*+"), regex.compile(r"\)\s*+(?:,\s*+(?!\])|(?=\]))")


def read_call_list(text: str) -> list[dict[str, Any]]:
    calls, at = [], _expect(_START, text, 0, "a list").end()
    while not text.startswith("]", at):
        call = _expect(_CALL, text, at, "a call")
        arguments, at = {}, call.end()
        while not text.startswith(")", at):
            argument = _expect(_ARGUMENT, text, at, "a keyword argument")
            if argument["name"] in arguments:
                raise Unreadable(REPEATED_ARGUMENT, f"{argument['name']!r} is given twice")
            arguments[argument["name"]], at = well_formed(read_literal(argument["value"])), argument.end()
        calls.append({"name": call["name"], "arguments": arguments})
        at = _expect(_CALL_END, text, at, "another call or the end of the list").end()
    if text[at + 1 :].strip():
        raise Unreadable(INVALID_CALL, "text follows the list of calls")
    return calls


def _expect(pattern: Any, text: str, at: int, what: str) -> Any:
    if match := pattern.match(text, at):
        return match
    raise Unreadable(INVALID_CALL, f"{what} was expected at character {at}")
