"""Mistral's own files. mistral-common checks the messages and lays them out, and autotok encodes the text."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from autotok.chat import ChatFormat, ChatVocabulary, Conversation, MessageForms, Prompt, PromptBuilder, RenderOptions
from autotok.errors import ChatTemplateError
from autotok_chat.mistral_layout import Layout, Piece, Section

BOS, EOS, THINK, END_THINK = "<s>", "</s>", "[THINK]", "[/THINK]"
_CALL_TOKENS = ("[TOOL_CALLS]", "[CALL_ID]", "[ARGS]")


class _Forms(MessageForms):
    def __init__(self, version: int) -> None:
        super().__init__(
            part_separator="\n\n" if version < 15 else "", arguments_as_text=True, short_ids=3 <= version < 13
        )
        self._writes_ids = 3 <= version < 13

    def takes_nameless_results(self, with_id: bool) -> bool:
        return True

    def adapt(self, conversation: Conversation) -> Conversation:
        """The calls of a last reply need no ids, and a model should not learn made-up ones."""
        adapted = super().adapt(conversation)
        given, calls = (chat.messages[-1].get("tool_calls", ()) for chat in (conversation, adapted))
        for before, call in zip(given, calls, strict=True):
            if self._writes_ids and before.get("id", "null") == "null":
                del call["id"]
        return adapted


class MistralFormat(ChatFormat):
    """The setting `version` is that of the file, such as "v13". From v15 on there is a `model_settings_builder`."""

    stop_tokens = (EOS,)
    turn_tokens = (
        *(BOS, EOS, "[INST]", "[/INST]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
        *("[TOOL_RESULTS]", "[TOOL_CONTENT]", "[/TOOL_RESULTS]"),
    )
    variables = ("reasoning_effort",)
    sanitizes_all = True

    def __init__(self, vocabulary: ChatVocabulary, settings: Mapping[str, Any]) -> None:
        super().__init__(vocabulary, settings)
        self._layout = Layout(settings, vocabulary.added_tokens)
        self.forms = _Forms(self._layout.version)
        self._reasons = self._layout.version >= 13 and {THINK, END_THINK} <= vocabulary.added_tokens
        known = (
            *_CALL_TOKENS,
            "[AVAILABLE_TOOLS]",
            "[/AVAILABLE_TOOLS]",
            *((THINK, END_THINK) if self._reasons else ()),
        )
        self.control_tokens = [token for token in known if token in vocabulary.added_tokens]

    def render(self, conversation: Conversation, options: RenderOptions) -> Prompt:
        messages = conversation.messages
        sections = self._layout.sections(
            list(map(self._request_message, messages)),
            conversation.tools and list(map(_request_tool, conversation.tools)),
            options.variables.get("reasoning_effort"),
        )
        builder = PromptBuilder(conversation)
        builder.write(BOS)
        for section, indices in zip(sections, _owners(sections, messages), strict=True):
            if section.role == "assistant" and section.pieces:
                with builder.assistant_turn(indices[0]):
                    self._write_reply(builder, section.pieces, indices, messages)
            else:
                self._write_input(builder, section, indices, messages)
        return builder.prompt()

    def _request_message(self, message: dict[str, Any]) -> dict[str, Any]:
        role, content = message["role"], message.get("content", "")
        request = {"role": role, "content": content}
        if role == "tool":
            return request | {key: message[key] for key in ("name", "tool_call_id") if key in message}
        if role == "assistant" and self._reasons and (thought := message.get("reasoning_content")):
            request["content"] = [{"type": "thinking", "thinking": thought}, {"type": "text", "text": content}]
        if role == "assistant" and (calls := message.get("tool_calls")):
            request["tool_calls"] = [
                {
                    "id": call.get("id", "null"),
                    "function": {key: call["function"][key] for key in ("name", "arguments")},
                }
                for call in calls
            ]
        return request

    def _write_input(self, builder: PromptBuilder, section: Section, indices: list[int], messages: list[Any]) -> None:
        opener = ""
        for text, is_token in section.pieces:
            if is_token:
                builder.write(opener := text)
            elif opener == "[AVAILABLE_TOOLS]":
                builder.tools(text)
            elif opener == "[MODEL_SETTINGS]":
                builder.variable(text)
            elif section.role == "tool":  # with its id, and perhaps inside JSON
                builder.content(indices[0], text)
            elif self._layout.version == 1:
                builder.write("[INST] ")
                _write_joined(builder, text.removeprefix("[INST] ").removesuffix(" [/INST]"), indices, messages)
                builder.write(" [/INST]")
            else:
                _write_joined(builder, text, indices, messages)

    def _write_reply(
        self, builder: PromptBuilder, pieces: list[Piece], indices: list[int], messages: list[Any]
    ) -> None:
        waiting, opener = deque(index for index in indices if messages[index].get("content")), ""
        if self._layout.version == 1:  # the reply is encoded by itself, which gives it a space
            builder.write(" ")
        for text, is_token in pieces:
            if is_token:
                builder.write(opener := text)
            elif opener in _CALL_TOKENS:
                builder.calls(indices[-1], text)
            elif opener == THINK:
                builder.field(indices[0], text)
            else:
                _write_joined(builder, text, waiting, messages)


def _request_tool(tool: dict[str, Any]) -> dict[str, Any]:
    function = tool.get("function")
    if not isinstance(function, dict):
        raise ChatTemplateError(f"Mistral's chat format takes only functions as tools, and not {tool!r:.80}.")
    return {
        "function": {"parameters": {}}
        | {key: function[key] for key in ("name", "description", "parameters") if key in function}
    }


def _owners(sections: list[Section], messages: list[Any]) -> Iterator[list[int]]:
    """The messages in each section. Those of one role in a row are merged, and results may be sorted."""
    waiting: dict[str, deque[list[int]]] = {role: deque() for role in ("system", "user", "assistant", "tool")}
    for role, row in groupby(range(len(messages)), lambda index: messages[index]["role"]):
        indices = list(row)
        waiting[role] += [indices] if role in ("user", "assistant") else [[index] for index in indices]
    if sum(section.role == "user" for section in sections) > len(waiting["user"]):
        waiting["user"].appendleft([])  # early versions put an empty question before a first reply
    for section in sections:
        if section.role == "tool":
            owner = next(one for one in waiting["tool"] if messages[one[0]].get("tool_call_id") == section.call_id)
            waiting["tool"].remove(owner)
            yield owner
        elif section.has_system_prompt:
            yield [index for (index,) in waiting["system"]] + waiting[section.role].popleft()
        else:
            yield waiting[section.role].popleft()


def _write_joined(builder: PromptBuilder, text: str, indices: Any, messages: list[Any]) -> None:
    """`text` is the contents of the first of these messages, with empty lines between. They leave `indices`."""
    separator = ""
    while text and indices:
        if content := messages[indices[0]].get("content", ""):
            builder.write(text[: len(separator)])
            builder.content(
                indices[0], text[len(separator) : len(separator) + len(content)]
            )  # a reply loses end spaces
            text, separator = text[len(separator) + len(content) :], "\n\n"
        del indices[0]
    builder.write(text)
