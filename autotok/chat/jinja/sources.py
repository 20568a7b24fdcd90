"""Copies a conversation into traced strings that name their message, and the part of it that they are."""

from collections.abc import Collection
from typing import Any

from autotok.chat.conversation import LABEL_FIELDS, RESULT_NAMES, TOOL, Message, role_of
from autotok.chat.forms import is_parts
from autotok.chat.jinja.sandbox.traced import Traced, traced_number
from autotok.chat.prompt import ARGUMENT, CONTENT, FIELD, FUNCTION, LABEL, RESULT, Provenance

# Templates build markers from these, as in '<|' + role + '|>', so they count as the template's own text.
_USUAL_WORDS = frozenset(
    {"system", "developer", "user", "assistant", "tool", "ipython", "function", "observation", "model"}
    | {"text", "image", "audio", "video"}
    | {"role", "content", "type", "name", "id", "tool_calls", "tool_call_id", "arguments"}
)


def trace(value: Any, source: Provenance) -> Any:
    """Plain data with every string and number in it traced to `source`, keys included."""
    kind = type(value)
    if kind is str:
        text = Traced(value)
        text._origin = source
        return text
    if kind is dict:
        return {trace(key, source): trace(item, source) for key, item in value.items()}
    if kind is list or kind is tuple:
        return kind([trace(item, source) for item in value])
    return traced_number(value, source) if kind is int or kind is float else value


def trace_messages(messages: list[Message], words: Collection[str]) -> list[Message]:
    """`words` are those that the template knows by name."""
    return [_trace_message(message, index, words) for index, message in enumerate(messages)]


def _trace_message(message: dict[Any, Any], index: int, words: Collection[str]) -> dict[Any, Any]:
    content, role = message.get("content"), message.get("role")
    if len(message) == 2 and type(content) is str and type(role) is str and role in _USUAL_WORDS:
        return {**message, "content": trace(content, Provenance(index, CONTENT))}
    return _trace_record(message, Provenance(index, FIELD), words)  # type: ignore[no-any-return]


def _trace_record(record: Any, source: Provenance, words: Collection[str]) -> Any:
    """A message, a part of its content or a tool call: a dict whose keys say what its values are."""
    if type(record) is not dict:
        return trace(record, source)
    index, part, call, _ = source
    if RESULT_NAMES.search(str(record.get("type"))):
        source = Provenance(index, part := RESULT)
    label, copy = Provenance(index, RESULT if part == RESULT else LABEL, call), {}
    for key, value in record.items():
        is_list = type(value) in (list, tuple)
        if key in ("role", "type") and type(value) is str and (value in _USUAL_WORDS or value in words):
            pass
        elif key in LABEL_FIELDS:
            value = trace(value, Provenance(index, FUNCTION, call) if call and key == "name" else label)
        elif part == RESULT or RESULT_NAMES.search(str(key)):
            value = trace(value, Provenance(index, RESULT))
        elif key == "tool_calls" and is_list:
            calls = enumerate(value, 1)
            value = type(value)(_trace_record(item, Provenance(index, ARGUMENT, at), words) for at, item in calls)
        elif key in ("function", "function_call"):
            value = _trace_record(value, Provenance(index, ARGUMENT, call or 1), words)
        elif key == "content" and is_list and role_of(record) == TOOL and not is_parts(value, TOOL):
            value = trace(value, Provenance(index, CONTENT))  # the tool's own data, whose keys mean nothing to us
        elif key in ("content", "blocks") and is_list:
            value = type(value)(_trace_part(item, Provenance(index, CONTENT), words) for item in value)
        elif key == "content" and type(value) is dict and "blocks" in value:
            value = _trace_record(value, Provenance(index, CONTENT), words)
        else:
            value = trace(value, Provenance(index, CONTENT) if key == "content" else source)
        copy[key if key in _USUAL_WORDS or key in words else trace(key, label)] = value
    return copy


def _trace_part(part: Any, source: Provenance, words: Collection[str]) -> Any:
    return _trace_record(part, source, words) if type(part) is dict and "type" in part else trace(part, source)
