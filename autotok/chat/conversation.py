"""Our one form of a chat: messages with a role and content, and the tools and documents beside them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Message = dict[str, Any]

SYSTEM, USER, ASSISTANT, TOOL = "system", "user", "assistant", "tool"
REASONING = "reasoning_content"
REASONING_FIELDS = (REASONING, "thinking", "reasoning")
LABEL_FIELDS = frozenset({"role", "type", "name", "id", "tool_call_id"})  # they say who speaks, and not what
RESULT_NAMES = re.compile(r"tool_(?:response|result|output)")  # of a field or part that holds a tool's result

_SAME_ROLE = {"model": ASSISTANT, "ipython": TOOL, "function": TOOL, "observation": TOOL, "developer": SYSTEM}


class Conversation(NamedTuple):
    """Plain data that is ours to read. A message is a dict, as in the chat templates of transformers."""

    messages: list[Message]
    tools: list[dict[str, Any]] | None = None
    documents: list[dict[str, Any]] | None = None
    origins: Sequence[int] | None = None  # each message's index in the caller's list, if that differs; -1 for none
    from_turns: bool = False  # the caller gave PaddleNLP's [user, bot] turns

    def origin(self, index: int) -> int:
        return index if self.origins is None else self.origins[index]

    def describe(self, index: int) -> str:
        """What an error calls a message."""
        if (origin := self.origin(index)) < 0:
            return "the system prompt"
        role = self.messages[index].get("role")
        return f"message {origin} ({role!s:.30})" if role else f"message {origin}"

    def only(self, indices: Sequence[int]) -> "Conversation":
        return self._replace(messages=[self.messages[at] for at in indices], origins=list(map(self.origin, indices)))


def role_of(message: Message) -> str:
    """The usual name of the message's role."""
    role = str(message.get("role")).lower()
    return _SAME_ROLE.get(role, role)


def calls_of(message: Message) -> list[Message]:
    calls = message.get("tool_calls")
    return [call for call in calls if type(call) is dict] if isinstance(calls, list | tuple) else []


def function_of(call_or_tool: Message) -> Message:
    """The part with the name. Some callers leave out the wrapping `{"type": "function", "function": ...}`."""
    function = call_or_tool.get("function")
    return function if type(function) is dict else call_or_tool


def wrapped_function(function: Message) -> Message:
    return {"type": "function", "function": {key: value for key, value in function.items() if key != "type"}}


def has_own_fields(message: Message) -> bool:
    """Whether it may say something, other than who speaks. A number or a flag, such as a weight, says nothing."""
    return any(
        value and not isinstance(value, int | float) for key, value in message.items() if key not in LABEL_FIELDS
    )


def part_type(part: Any) -> Any:
    return part.get("type") if type(part) is dict else None


def thinking_of(content: Any) -> list[str]:
    """The text of each part of the type "thinking". Mistral's API has a list of text parts inside such a part."""
    texts = []
    for part in content if isinstance(content, list) else ():
        if part_type(part) == "thinking":
            thinking = part.get("thinking", part.get("text"))
            if isinstance(thinking, list):
                thinking = "".join(str(inner.get("text", "")) for inner in thinking if type(inner) is dict)
            texts.append(str(thinking or ""))
    return texts


def text_part(text: str) -> Message:
    return {"type": "text", "text": text}
