"""`truncation="turns"`: drops the oldest whole turns of a conversation until it fits."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from autotok.chat.passages import ASSISTANT, SYSTEM, TOOL, USER, role_of
from autotok.chat.sources import RESULT_NAMES, is_turn
from autotok.errors import InputError


def shortened(items: list[Any], length_of: Callable[[list[Any]], int], limit: int) -> tuple[list[Any], list[int]]:
    """The most messages or [user, bot] turns that fit, and the index in `items` of each message that they hold."""
    roles = [USER if is_turn(item) else role_of(item) for item in items]
    head = next((at for at, role in enumerate(roles) if role != SYSTEM), len(items))
    starts = [head, *_later_starts(items, roles, head)][::-1]
    lengths: dict[int, int] = {}

    def too_long(start: int) -> bool:
        if start not in lengths:
            lengths[start] = length_of(items[:head] + items[start:])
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
        start = starts[fitting - 1]
    else:
        start = head
    owners = [at for at, item in enumerate(items) for _ in range(1 + is_turn(item))]
    return items[:head] + items[start:], [index for index, at in enumerate(owners) if not head <= at < start]


def _later_starts(items: list[Any], roles: list[str], head: int) -> list[int]:
    """The user's messages after the first, but for those between a tool call and its result."""
    starts: list[int] = []
    caller, callers = len(items), {}  # the last message that may have called a tool, and the message of each call's id
    for at, item in enumerate(items):
        if roles[at] == ASSISTANT:
            caller = at
            calls = item.get("tool_calls")
            for call in calls if isinstance(calls, list | tuple) else ():
                if isinstance(call, dict) and call.get("id") is not None:
                    callers[str(call["id"])] = at
        elif roles[at] == TOOL or (not is_turn(item) and _holds_a_result(item.get("content"))):
            called_at = callers.get(str(item.get("tool_call_id")), caller)
            while starts and starts[-1] > called_at:
                starts.pop()
        elif roles[at] == USER and at > head:
            starts.append(at)
    return starts


def _holds_a_result(content: Any) -> bool:
    """Some formats send a tool's result as a message of the user."""
    if isinstance(content, list | tuple):
        return any(isinstance(part, dict) and RESULT_NAMES.search(str(part.get("type"))) for part in content)
    return isinstance(content, str) and content.startswith("<") and bool(RESULT_NAMES.match(content, 1))
