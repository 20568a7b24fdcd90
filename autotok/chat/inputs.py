"""Checks the caller's conversation, tools and documents, and copies them into plain data.

A template can call any public method of what it is given, and some write files (`image.save`, `array.tofile`).
"""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from enum import Enum
from inspect import getattr_static, isroutine
from types import SimpleNamespace
from typing import Any

from autotok.chat.schema import get_json_schema
from autotok.errors import InputError, InputTypeError

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")

_SCALARS = frozenset({str, int, float, bool, type(None)})


def plain(value: Any) -> Any:
    try:
        return _plain(value)
    except RecursionError:
        raise InputError("A message, tool or keyword contains itself or is nested too deeply. Flatten it.") from None


def _plain(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        for key, item in value.items():
            if type(item) is not str or type(key) is not str:
                return {_plain(key): _plain(item) for key, item in value.items()}
        return value.copy()  # the usual message
    if kind in _SCALARS:
        return value
    if kind is list:
        return [_plain(item) for item in value]
    return _plain_object(value)


def _plain_object(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _plain(dict(value))
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return "".join([value, ""])
    if isinstance(value, bytes | bytearray | memoryview | type):
        return f"<{type(value).__name__}>"
    if isinstance(value, Sequence | Set):
        return [_plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, SimpleNamespace):
        return _plain(vars(value))
    if hasattr(value, "model_dump"):  # pydantic, as in the clients of chat APIs
        return _plain(value.model_dump())
    if getattr(value, "shape", None) == ():  # a scalar of an array library
        return _plain(value.item())
    if hasattr(value, "shape") or getattr_static(value, "__str__") is object.__str__:
        return f"<{type(value).__name__}>"
    return str(value)


def read_variables(variables: Mapping[str, Any]) -> dict[str, Any]:
    """A function given as a keyword stays a function: the caller means the template to call it."""
    return {
        name: value if type(value) in _SCALARS or isroutine(value) else plain(value)
        for name, value in variables.items()
    }


def read_conversation(conversation: Any) -> list[Any]:
    """A list of messages or of turns. A plain string is one turn without an answer."""
    if isinstance(conversation, str):
        return [[plain(conversation)]]
    items = _read_list(getattr(conversation, "messages", conversation), "conversation", "messages")
    if not items:
        raise InputError("The conversation is empty. Pass at least one message, such as {'role': ..., 'content': ...}.")
    return [plain(item) for item in items]


def as_messages(conversation: list[Any], split_dicts: bool = False) -> list[dict[str, Any]]:
    """Messages as they are, and [user, bot] turns as two messages each; with `split_dicts`, dicts of those too."""
    messages: list[dict[str, Any]] = []
    for index, item in enumerate(conversation):
        if split_dicts and type(item) is dict and "role" not in item:
            messages += {"role": "user", "content": item.get("user")}, {"role": "assistant", "content": item.get("bot")}
        elif type(item) is dict:
            messages.append(item)
        else:
            user, bot = read_turn(item, index, is_last=index == len(conversation) - 1)
            messages.append({"role": "user", "content": user})
            if bot is not None:
                messages.append({"role": "assistant", "content": bot})
    return messages


def without_none(messages: list[dict[str, Any]], keep: str | None = None) -> list[dict[str, Any]]:
    """The messages without the fields that are None, as clients of chat APIs leave them. The same list if none is."""
    if not any(None in message.values() for message in messages):
        return messages
    return [{key: value for key, value in m.items() if value is not None or key == keep} for m in messages]


def with_reasoning_aliases(messages: list[dict[str, Any]], words: Collection[str]) -> list[dict[str, Any]]:
    """The messages with their reasoning under each name that templates read. `words` are those of this template."""
    standard, older, newer = REASONING_FIELDS
    only_newer = newer in words and standard not in words and older not in words
    copies = []
    for message in messages:
        if standard in message or older in message or newer in message:
            reasoning = next((message[name] for name in REASONING_FIELDS if message.get(name) is not None), None)
            if reasoning is not None:
                missing = {name: reasoning for name in (older, newer)[: 1 + only_newer] if message.get(name) is None}
                message = {**message, **missing, standard: reasoning}
        copies.append(message)
    return copies


def read_turn(turn: Any, index: int, *, is_last: bool) -> tuple[str, str | None]:
    match turn:
        case [str(user), str(bot)]:
            return user, bot
        case [str(user)] | [str(user), None] if is_last:
            return user, None
    raise InputTypeError(
        f"Item {index} of the conversation is neither a message nor a turn: {turn!r:.80}. "
        "Write {'role': ..., 'content': ...}, or [user, bot], where only the last turn may lack the bot's text."
    )


def read_tools(tools: Any) -> list[dict[str, Any]] | None:
    if tools is None:
        return None
    schemas = [get_json_schema(tool) if isroutine(tool) else tool for tool in _read_list(tools, "tools", "tools")]
    return _read_mappings(schemas, "tools", "a JSON schema as a dict, or a function with type hints and a docstring")


def read_documents(documents: Any) -> list[dict[str, Any]] | None:
    if documents is None:
        return None
    return _read_mappings(_read_list(documents, "documents", "dicts"), "documents", "a dict with 'title' and 'text'")


def _read_list(items: Any, name: str, expected: str) -> list[Any]:
    if type(items) is list:
        return items
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputTypeError(f"`{name}` has the type {type(items).__name__}. Pass a list of {expected}.")
    return list(items)


def _read_mappings(items: list[Any], name: str, expected: str) -> list[dict[str, Any]]:
    copies = [plain(item) for item in items]
    for index, copy in enumerate(copies):
        if not isinstance(copy, dict):
            raise InputTypeError(f"{name}[{index}] has the type {type(items[index]).__name__}. Pass {expected}.")
    return copies
