"""Anthropic's messages, whose calls and results are blocks of the content."""

from typing import Any

from autotok.chat.conversation import SYSTEM, TOOL, Message, part_type, text_part

_TYPES = ("tool_use", "tool_result", "redacted_thinking", "document")


def read(message: Message) -> list[Message]:
    """Each result becomes a message of its own. Blocks of text, images and thinking are parts as they stand."""
    blocks = message.get("content")
    if not isinstance(blocks, list | tuple) or not any(part_type(block) in _TYPES for block in blocks):
        return [message]
    if message.get("role") == TOOL:  # such a list is the tool's own data
        return [message]
    messages: list[Message] = []
    parts: list[Any] = []
    calls: list[Message] = []
    for block in blocks:
        kind = part_type(block)
        if kind == "tool_use":
            function = {"name": block.get("name"), "arguments": block.get("input") or {}}
            calls.append({"id": block.get("id"), "type": "function", "function": function})
        elif kind == "tool_result":
            if parts:
                messages.append(message | {"content": _content(parts)})
            parts = []
            messages.append(_result(block))
        elif kind != "redacted_thinking":  # it is encrypted, and only Anthropic can read it
            parts.append(block)
    if parts or calls or not messages:
        messages.append(message | {"content": _content(parts)} | ({"tool_calls": calls} if calls else {}))
    return messages


def read_system(system: Any) -> Message:
    return {"role": SYSTEM, "content": _content(system) if isinstance(system, list | tuple) else system}


def read_tool(tool: Message) -> Message:
    if "input_schema" not in tool:
        return tool
    function = {key: tool[key] for key in ("name", "description") if key in tool} | {"parameters": tool["input_schema"]}
    return {"type": "function", "function": function}


def _result(block: Message) -> Message:
    content = "" if block.get("content") in (None, []) else block["content"]
    result = {"role": TOOL, "content": _content(content) if isinstance(content, list | tuple) else content}
    if block.get("tool_use_id") is not None:
        result["tool_call_id"] = block["tool_use_id"]
    return result | ({"is_error": True} if block.get("is_error") else {})


def _content(blocks: Any) -> Any:
    parts = list(map(_part, blocks))
    match parts:
        case [{"type": "text", "text": str(text)}]:
            return text
    return parts or ""


def _part(block: Any) -> Any:
    match block:
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return text_part("\n".join(str(line) for line in (block.get("title"), block.get("context"), text) if line))
    return block
