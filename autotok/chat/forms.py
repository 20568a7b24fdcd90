"""Gives each message the form that a chat format takes: content as text or parts, arguments as a dict or JSON."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from autotok.chat.conversation import (
    ASSISTANT,
    REASONING,
    REASONING_FIELDS,
    SYSTEM,
    TOOL,
    Conversation,
    Message,
    calls_of,
    function_of,
    has_own_fields,
    part_type,
    role_of,
    text_part,
    thinking_of,
    wrapped_function,
)
from autotok.chat.errors import ContentLost, MessageError

ABSENT: Any = object()  # for a field that a message does not have
MEDIA_TYPES = {
    "image": ("image", "image_url", "input_image"),
    "audio": ("audio", "audio_url", "input_audio"),
    "video": ("video", "video_url", "input_video"),
}

_MEDIUM_OF = {spelling: medium for medium, spellings in MEDIA_TYPES.items() for spelling in spellings}
# A tool's own records may have these types too, and then lack the keys.
_KEYS_OF_PARTS = {
    "document": {"source"},
    "search_result": {"source"},
    "file": {"file"},
    "input_file": {"file_id", "file_data", "file_url"},
    "tool_reference": {"name", "tool_name"},
}
_NEWER_ROLE = {"developer": SYSTEM, "function": TOOL}
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")  # as Mistral demands


class MessageForms:
    """What a format takes. This class stands for the plain form, which a format that is code gets:

    - `role` is never "developer" or "function";
    - `content` is a string, or, if the message has media, a list of parts such as `{"type": "image"}`;
    - reasoning is under `reasoning_content`;
    - each call is `{"id": ..., "type": "function", "function": {"name": ..., "arguments": {...}}}`, and each result has
      the `tool_call_id` and `name` of its call;
    - each tool is `{"type": "function", "function": {...}}`.

    part_separator: what stands between two parts of text.
    placeholders: for "image", "audio" or "video", the text that the format writes. Other media are an error.
    arguments_as_text: arguments come as JSON text.
    short_ids: the ids of calls have nine letters and digits.
    """

    def __init__(
        self,
        *,
        part_separator: str = "",
        placeholders: Mapping[str, str] | None = None,
        arguments_as_text: bool = False,
        short_ids: bool = False,
    ) -> None:
        self._separator, self._placeholders = part_separator, placeholders or {}
        self._arguments_as_text, self._short_ids = arguments_as_text, short_ids

    # The questions, which `ProbedForms` answers by trying a template

    def takes_role(self, role: str | None) -> bool:
        """Whether it knows "developer" or "function" as such; for None, whether it does without roles."""
        return False

    def takes_text(self, role: str) -> bool:
        return True

    def takes_parts(self, role: str, several: bool) -> bool:
        """Whether it writes a list with one part of text, or with several."""
        return False

    def takes_value(self, role: str, value: Any) -> bool:
        """Whether it writes this content, which is neither text nor parts."""
        return False

    def takes_part(self, kind: str) -> bool:
        """Whether it knows a part that is neither text nor a medium, such as "thinking"."""
        return False

    def placeholder(self, role: str, kind: str) -> str | None:
        """What it writes for a medium whose type is spelled so, or None if it has no place for one."""
        return self._placeholders.get(kind)

    def takes_arguments(self, as_text: bool) -> bool:
        return as_text == self._arguments_as_text

    def takes_no_content(self, content: Any) -> bool:
        """Whether a message with calls may have this for no content: `ABSENT`, None or ""."""
        return bool(content == "")

    def takes_only_reasoning(self) -> bool:
        """Whether it writes a reply that has neither content nor calls."""
        return False

    def takes_bare_calls(self, wrapped: bool) -> bool:
        """Whether it writes a call without a `type`, whose name and arguments are or are not under `function`."""
        return False

    def takes_bare_tools(self) -> bool:
        return False

    def takes_ids(self, missing: bool) -> bool:
        """Whether it writes calls without an id, or else those with an id of any shape."""
        return not missing and not self._short_ids

    def takes_nameless_results(self, with_id: bool) -> bool:
        return False

    def reasoning_fields(self) -> tuple[str, ...]:
        return (REASONING,)

    # The adapting

    def adapt(self, conversation: Conversation) -> Conversation:
        """The same messages, one for one. Whatever the format takes stays as it is."""
        messages = [self._message(conversation, index) for index in range(len(conversation.messages))]
        if any("tool_calls" in message for message in messages):
            self._link_results(messages)
        tools = conversation.tools
        if tools and any(map(_is_bare, tools)) and not self.takes_bare_tools():
            tools = [wrapped_function(tool) if _is_bare(tool) else tool for tool in tools]
        return conversation._replace(messages=messages, tools=tools)

    def _message(self, conversation: Conversation, index: int) -> Message:
        message = dict(conversation.messages[index])
        role = message.get("role")
        if not isinstance(role, str):
            if self.takes_role(None):
                return message
            raise MessageError(f"Message {conversation.origin(index)} has no role. Give it one, such as 'user'.")
        if role in _NEWER_ROLE and not self.takes_role(role):
            role = message["role"] = _NEWER_ROLE[role]
        if role_of(message) == ASSISTANT:
            self._place_reasoning(message)
            if _says_nothing(message) and not self.takes_only_reasoning():
                message["content"] = ""
        if calls := calls_of(message):
            message["tool_calls"] = [self._call(call, conversation, index) for call in calls]
        if calls and not message.get("content"):
            self._set_no_content(message)
        elif "content" in message:
            message["content"] = self._content(message["content"], role, conversation, index)
        return message

    def _place_reasoning(self, message: Message) -> None:
        content = message.get("content")
        thoughts = thinking_of(content)
        reasoning = next((message[name] for name in REASONING_FIELDS if isinstance(message.get(name), str)), None)
        if thoughts and not self.takes_part("thinking"):
            reasoning = "".join([reasoning or "", *thoughts])
            rest = [part for part in content or () if part_type(part) != "thinking"]
            message["content"] = rest or ""
            if is_parts(rest, ASSISTANT) and all(part["type"] == "text" for part in rest):
                message["content"] = self._joined(rest)
        if reasoning is not None:
            message.update({name: reasoning for name in self.reasoning_fields() if name not in message})
            message[REASONING] = reasoning

    def _content(self, content: Any, role: str, conversation: Conversation, index: int) -> Any:
        if is_parts(content, role):
            if any(part["type"] != "text" for part in content):
                return [self._part(part, role, conversation, index) for part in content]
            if self.takes_parts(role, len(content) > 1):
                return content
            if not (self.takes_text(role) or self.takes_parts(role, False)):
                return content  # no other form is better
            content = self._joined(content)
        elif not isinstance(content, str):
            if self.takes_value(role, content):
                return content
            if isinstance(content, dict | list | tuple) and role_of({"role": role}) != TOOL:
                raise MessageError(
                    f"The content of {conversation.describe(index)} is neither text nor a list of parts: "
                    f"{content!r:.80}. Give a string, or parts such as [{{'type': 'text', 'text': ...}}]."
                )
            content = _as_json(content, conversation, index)
        if self.takes_text(role) or not self.takes_parts(role, False):
            return content
        return [text_part(content)]

    def _joined(self, parts: list[Message]) -> str:
        return self._separator.join(part["text"] for part in parts if part.get("text"))

    def _part(self, part: Message, role: str, conversation: Conversation, index: int) -> Message:
        kind = part["type"]
        if kind == "text":
            return part
        if kind not in _MEDIUM_OF:
            if self.takes_part(kind):
                return part
            raise ContentLost(
                f"the {kind!r:.40} part of {conversation.describe(index)}", "Give its text as a text part"
            )
        for spelling in (kind, *MEDIA_TYPES[_MEDIUM_OF[kind]]):
            if self.placeholder(role, spelling) is not None:
                return part if spelling == kind else medium_part(spelling, _address(part))
        raise ContentLost(f"the {_MEDIUM_OF[kind]} part of {conversation.describe(index)}")

    def _set_no_content(self, message: Message) -> None:
        given = "" if "content" in message else ABSENT
        content = next((form for form in (given, ABSENT, None, "") if self.takes_no_content(form)), given)
        if content is ABSENT:
            message.pop("content", None)
        elif content == "" and not self.takes_text(ASSISTANT) and self.takes_parts(ASSISTANT, False):
            message["content"] = [text_part("")]
        else:
            message["content"] = content

    def _call(self, call: Message, conversation: Conversation, index: int) -> Message:
        function = dict(function_of(call))
        arguments = function.get("arguments")
        is_text = isinstance(arguments, str)
        if not self.takes_arguments(is_text) and self.takes_arguments(not is_text):
            if not is_text:
                function["arguments"] = _as_json(arguments, conversation, index)
            elif (parsed := _parsed(str(arguments))) is not None:
                function["arguments"] = parsed
            else:
                raise MessageError(
                    f"The call of {function['name']!r:.60} in {conversation.describe(index)} has arguments that are no "
                    f"JSON object: {arguments!r:.80}. This chat template takes only objects, so correct them."
                )
        is_wrapped = "function" in call
        if (is_wrapped and "type" in call) or self.takes_bare_calls(is_wrapped):
            return call | {"function": function} if is_wrapped else function
        if is_wrapped:
            return {"type": "function", **call, "function": function}
        labels = {"id": function.pop("id")} if "id" in function else {}
        return labels | wrapped_function(function)

    def _link_results(self, messages: list[Message]) -> None:
        """A result without an id answers the first call that is still open."""
        waiting: list[tuple[Any, Message]] = []  # each open call, with the id that it was given
        count = 0
        for message in messages:
            if calls := calls_of(message):
                waiting = [(call.get("id"), call) for call in calls]
                for call in calls:
                    count += 1
                    self._set_id(call, "id", f"call{count:05}")
            elif role_of(message) == TOOL:
                given = message.get("tool_call_id")
                at = next((at for at, (call_id, _) in enumerate(waiting) if given in (None, call_id)), None)
                call = {} if at is None else waiting.pop(at)[1]
                self._set_id(message, "tool_call_id", call.get("id"))
                if call and "name" not in message and not self.takes_nameless_results("tool_call_id" in message):
                    message["name"] = function_of(call)["name"]

    def _set_id(self, record: Message, key: str, default: str | None) -> None:
        given = record.get(key)
        if given is None and not self.takes_ids(missing=True):
            given = default
        if given is None:
            return
        if not _SHORT_ID.fullmatch(str(given)) and not self.takes_ids(missing=False):
            given = sha256(str(given).encode(errors="replace")).hexdigest()[:9]  # it only links a result to its call
        record[key] = given


def is_parts(content: Any, role: str) -> bool:
    """A tool's result may also be a list of the tool's own data."""
    if not isinstance(content, list | tuple) or not content:
        return False
    is_result = role_of({"role": role}) == TOOL
    return all(_is_part(part, is_result) for part in content)


def _is_part(part: Any, is_result: bool) -> bool:
    if not isinstance(kind := part_type(part), str):
        return False
    if kind == "text":
        return isinstance(part["text"], str) if "text" in part else len(part) == 1
    return not is_result or kind in _MEDIUM_OF or not part.keys().isdisjoint(_KEYS_OF_PARTS.get(kind, ()))


def is_medium(part: Any) -> bool:
    return isinstance(kind := part_type(part), str) and kind in _MEDIUM_OF


def medium_part(kind: str, address: str) -> Message:
    return {"type": kind, kind: {"url": address} if kind.endswith("_url") else address}


def _is_bare(tool: Message) -> bool:
    return "name" in tool and "function" not in tool


def _says_nothing(reply: Message) -> bool:
    """Text under a key that we do not know must reach the prompt, so such a reply is not empty."""
    if reply.keys() & {"content", "tool_calls"}:
        return False
    return REASONING in reply or not has_own_fields(reply)


def _address(part: Message) -> str:
    for key in (part["type"], "url", "image_url", "path", "source"):
        value = part.get(key)
        if isinstance(value := value.get("url") if type(value) is dict else value, str):
            return value
    return ""


def _as_json(value: Any, conversation: Conversation, index: int) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except TypeError as error:
        raise MessageError(f"JSON cannot hold the data of {conversation.describe(index)}: {error}.") from None


def _parsed(arguments: str) -> dict[str, Any] | None:
    try:
        value = json.loads(arguments)
    except (ValueError, RecursionError):
        return None
    return value if type(value) is dict else None
