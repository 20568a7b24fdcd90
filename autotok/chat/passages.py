"""Groups a trace's runs into passages: stretches of the text that hold one message's data and no other's."""

from dataclasses import dataclass
from typing import Any

from autotok.chat import sources
from autotok.chat.errors import not_established
from autotok.chat.renderer import Trace
from autotok.chat.sandbox.traced import TEMPLATE, UNKNOWN

ASSISTANT, USER, TOOL, SYSTEM = "assistant", "user", "tool", "system"
NOT_DATA = (TEMPLATE, sources.VARIABLE.part)

_SAME_ROLE = {"model": ASSISTANT, "ipython": TOOL, "function": TOOL, "observation": TOOL, "developer": SYSTEM}


@dataclass(slots=True)
class Passage:
    message: int  # negative for tools and documents
    role: str
    start: int
    end: int
    has_calls: bool = False


def role_of(message: dict[str, Any]) -> str:
    role = str(message.get("role")).lower()
    return _SAME_ROLE.get(role, role)


def find_passages(trace: Trace, roles: list[str]) -> list[Passage]:
    passages: list[Passage] = []
    current, seen, named = Passage(-2, "", 0, 0), set(), set()
    for start, end, (message, part, call, _) in trace.runs:
        if part in NOT_DATA:
            continue
        if part == UNKNOWN:
            raise not_established("the chat template mixes messages with its own text in a way that cannot be followed")
        role = USER if message < 0 else TOOL if part == sources.RESULT else roles[message]
        goes_on = message == current.message and role == current.role
        if role == ASSISTANT and (start == end or part != sources.CONTENT):
            # Names and ids also stand in headers, the assistant's own and those of the tools' results.
            if part == sources.LABEL or (
                not goes_on and message in seen and (start == end or part == sources.FUNCTION)
            ):
                continue
            if part == sources.FUNCTION:
                if (message, call) in named:
                    continue
                named.add((message, call))
        if not goes_on:
            passages.append(current := Passage(message, role, start, end))
            seen.add(message)
        current.end = end
        if call:
            current.has_calls = True
    return passages
