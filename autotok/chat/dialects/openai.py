"""OpenAI's messages: those of chat completions, and the items of its Responses API. The plain form is one of them.

Arguments stay text and content stays parts, since only the format knows what it takes (see `chat/forms.py`).
"""

from typing import Any

from autotok.chat.conversation import (
    ASSISTANT,
    TOOL,
    Message,
    function_of,
    has_own_fields,
    role_of,
    text_part,
    wrapped_function,
)
from autotok.chat.errors import MessageError

_TEXT_TYPES = ("input_text", "output_text")
_UNTYPED_KEYS = ("text", "image", "image_url", "video", "audio")  # Qwen's examples leave out the type
_CLIENT_KEYS = ("index", "parsed_arguments")  # of a call that was streamed or parsed
_ARGUMENT_KEYS = ("args", "input")  # as LangChain and Anthropic name a call's arguments
_CONTINUES = "continues the reply"  # marks an item that is one part of a reply, until it is joined


def read(message: Message) -> list[Message]:
    """The message has no field that is None. Raises `MessageError` with the end of a sentence about it."""
    if "role" not in message:
        return [_response_item(message)]
    if isinstance(content := message.get("content"), list | tuple):
        message["content"] = _parts(content, role_of(message)) if content or role_of(message) == TOOL else ""
    if refusal := message.pop("refusal", None):
        message["content"] = _with_text(message.get("content"), refusal)
    calls = message.pop("tool_calls", None) or []
    if not isinstance(calls, list | tuple):
        raise MessageError(f"has tool_calls of the type {type(calls).__name__}. Give a list of calls.")
    if function := message.pop("function_call", None):
        calls = [*calls, {"type": "function", "function": function}]
    if calls:
        message["tool_calls"] = list(map(_call, calls))
    if "content" not in message and "tool_calls" not in message:
        _without_content(message)
    return [message]


def read_tool(tool: Message) -> Message:
    """The Responses API has the function's fields beside its type."""
    if tool.get("type") == "function" and "function" not in tool:
        return wrapped_function(tool)
    return tool


def join_response_items(messages: list[Message], origins: list[int]) -> tuple[list[Message], list[int]]:
    """In the Responses API, the reasoning, the text and each call of one reply are items of their own."""
    if not any(_CONTINUES in message for message in messages):
        return messages, origins
    joined: list[Message] = []
    kept: list[int] = []
    for message, origin in zip(messages, origins, strict=True):
        is_item, reply = message.pop(_CONTINUES, False), joined[-1] if joined else {}
        only_reasoning = "reasoning_content" in reply and not reply.get("content") and "tool_calls" not in reply
        if reply.get("role") == message.get("role") == ASSISTANT and (
            only_reasoning or (is_item and "tool_calls" in message)
        ):
            calls = [*reply.get("tool_calls", ()), *message.get("tool_calls", ())]
            thought = reply.get("reasoning_content", "") + message.get("reasoning_content", "")
            reply.update(message, **({"tool_calls": calls} if calls else {}))
            reply.update({"reasoning_content": thought} if thought else {})
        else:
            joined.append(message)
            kept.append(origin)
    return joined, kept


def _response_item(item: Message) -> Message:
    match item:
        case {"type": "function_call", "name": name}:
            call = {
                "id": item.get("call_id"),
                "type": "function",
                "function": {"name": name, "arguments": item.get("arguments")},
            }
            return {"role": ASSISTANT, "tool_calls": [_call(call)], _CONTINUES: True}
        case {"type": "function_call_output", "call_id": call_id, "output": output}:
            return read({"role": TOOL, "tool_call_id": call_id, "content": output})[0]
        case {"type": "reasoning"}:
            parts = item.get("content") or item.get("summary") or ()
            if not isinstance(parts, list | tuple):
                raise MessageError(f"has reasoning of the type {type(parts).__name__}. Give a list of text parts.")
            thought = "\n\n".join(str(part["text"]) for part in parts if type(part) is dict and part.get("text"))
            return {"role": ASSISTANT, "content": "", "reasoning_content": thought, _CONTINUES: True}
    return item


def _parts(content: Any, role: str) -> Any:
    """A tool's result may be any list, which stays as it is."""
    if role == TOOL and not all(type(part) is dict and "type" in part for part in content):
        return content
    return [_part(part, may_be_data=role == TOOL) for part in content]


def _part(part: Any, may_be_data: bool) -> Any:
    if type(part) is str:
        return text_part(part)
    if type(part) is not dict:
        return part
    kind, filled = part.get("type"), {key: value for key, value in part.items() if value is not None}
    if kind == "refusal":
        return text_part(part.get("refusal") or "")
    if kind in _TEXT_TYPES:
        return text_part(filled["text"]) if "text" in filled else filled | {"type": "text"}
    if kind is None:
        kind = next((key for key in _UNTYPED_KEYS if key in filled), None)
        return filled if kind is None else {"type": kind, **filled}
    return part if may_be_data and not str(kind).startswith(_UNTYPED_KEYS) else filled


def _with_text(content: Any, text: str) -> Any:
    if not content or content == text:
        return text
    return [*(content if isinstance(content, list) else [text_part(content)]), text_part(text)]


def _call(call: Any) -> Message:
    if type(call) is not dict or not isinstance(function_of(call).get("name"), str):
        raise MessageError(
            f"has a tool call without a function's name: {call!r:.80}. "
            "Write {'type': 'function', 'function': {'name': ..., 'arguments': ...}}."
        )
    call = _without_client_keys(call)
    function = _without_client_keys(function_of(call))
    if "arguments" not in function and (key := next(filter(function.__contains__, _ARGUMENT_KEYS), None)):
        function["arguments"] = function.pop(key)
    arguments = function.get("arguments", function.get("parameters"))
    if isinstance(arguments, str):  # the client's objects have them before the name
        function = {"name": function["name"], **function, "arguments": arguments if arguments.strip() else "{}"}
    elif "arguments" not in function:
        function["arguments"] = arguments or {}
    return call | {"function": function} if "function" in call else function


def _without_client_keys(record: Message) -> Message:
    return {key: value for key, value in record.items() if value is not None and key not in _CLIENT_KEYS}


def _without_content(message: Message) -> None:
    """Some templates read fields of their own in its place."""
    if role_of(message) == ASSISTANT:
        if (audio := message.get("audio")) is not None:
            if type(audio) is not dict or not audio.get("transcript"):
                raise MessageError("is audio without a transcript. Put its text into `content`.")
            message["content"] = audio["transcript"]
    elif not has_own_fields(message):
        raise MessageError(f"({message['role']!s:.30}) has no content. Give it text, which may be empty, or remove it.")
