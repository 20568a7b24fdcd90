"""`truncation="turns"`: drops the oldest whole turns of a conversation until it fits."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from autotok.chat.conversation import ASSISTANT, RESULT_NAMES, SYSTEM, TOOL, USER, Conversation, calls_of, role_of
from autotok.errors import InputError


def shortened(conversation: Conversation, length_of: Callable[[Conversation], int], limit: int) -> Conversation:
    """The system messages at the start, and the most turns that fit after them."""
    roles = list(map(role_of, conversation.messages))
    head = next((at for at, role in enumerate(roles) if role != SYSTEM), len(roles))

    def since(start: int) -> Conversation:
        return conversation.only([*range(head), *range(start, len(roles))])

    starts = [head, *_later_starts(conversation, roles, head)][::-1]
    lengths: dict[int, int] = {}

    def too_long(start: int) -> bool:
        if start not in lengths:
            lengths[start] = length_of(since(start))
        return lengths[start] > limit

    if too_long(head):
        # Doubling from the end, so that the further tries cost about as much as what is kept.
        bound = 1
        while bound < len(starts) and not too_long(starts[bound - 1]):
            bound *= 2
        fitting = bisect_left(starts, True, bound // 2, min(bound, len(starts)), key=too_long)
        if not fitting:
            raise InputError(
                f"The last turn takes {lengths[starts[0]]} tokens with the system message and the tools, and max_length"
                f" is {limit}. Raise max_length, or pass truncation=True to cut inside a message."
            )
        return since(starts[fitting - 1])
    return conversation


def _later_starts(conversation: Conversation, roles: list[str], head: int) -> list[int]:
    """The user's messages after the first, but for those between a tool call and its result."""
    starts: list[int] = []
    caller, callers = len(roles), {}  # the last message that may have called a tool, and the message of each call's id
    for at, item in enumerate(conversation.messages):
        if roles[at] == ASSISTANT:
            caller = at
            for call in calls_of(item):
                if call.get("id") is not None:
                    callers[str(call["id"])] = at
        elif roles[at] == TOOL or _holds_a_result(item.get("content")):
            called_at = callers.get(str(item.get("tool_call_id")), caller)
            while starts and starts[-1] > called_at:
                starts.pop()
        elif roles[at] == USER and at > head and conversation.origin(at) != conversation.origin(at - 1):
            starts.append(at)
    return starts


def _holds_a_result(content: Any) -> bool:
    """Some formats send a tool's result as a message of the user."""
    if isinstance(content, list | tuple):
        return any(isinstance(part, dict) and RESULT_NAMES.search(str(part.get("type"))) for part in content)
    return isinstance(content, str) and content.startswith("<") and bool(RESULT_NAMES.match(content, 1))
