"""Groups a prompt's runs into passages: stretches of the text that hold one message's data and no other's."""

from dataclasses import dataclass

from autotok.chat.conversation import ASSISTANT, TOOL, USER
from autotok.chat.errors import TurnsNotLocated
from autotok.chat.prompt import CONTENT, FUNCTION, LABEL, RESULT, TEMPLATE, UNKNOWN, VARIABLE, Prompt

NOT_DATA = (TEMPLATE, VARIABLE)


@dataclass(slots=True)
class Passage:
    message: int  # negative for tools and documents
    role: str
    start: int
    end: int
    has_calls: bool = False


def find_passages(prompt: Prompt, roles: list[str]) -> list[Passage]:
    passages: list[Passage] = []
    current, seen, named = Passage(-2, "", 0, 0), set(), set()
    for start, end, (message, part, call, _) in prompt.runs:
        if part in NOT_DATA:
            continue
        if part == UNKNOWN:
            raise TurnsNotLocated("the chat template mixes messages with its own text in a way that cannot be followed")
        role = USER if message < 0 else TOOL if part == RESULT else roles[message]
        goes_on = message == current.message and role == current.role
        if role == ASSISTANT and (start == end or part != CONTENT):
            # Names and ids also stand in headers, the assistant's own and those of the tools' results.
            if part == LABEL or (not goes_on and message in seen and (start == end or part == FUNCTION)):
                continue
            if part == FUNCTION:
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
