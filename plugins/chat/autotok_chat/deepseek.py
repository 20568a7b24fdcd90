"""DeepSeek V4 and V4.1. deepseek-recipe writes the text, with a stand-in for each message's own to show its place."""

import secrets
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

from autotok.chat import ChatFormat, Conversation, MessageForms, Prompt, PromptBuilder, RenderOptions
from autotok.errors import ChatTemplateError
from autotok.plugin import require

recipe = require("deepseek_recipe", "DeepSeek's chat format", "deepseek-recipe")

_TOKENS = recipe.SpecialTokens()
BOS, EOS, SYSTEM, USER, ASSISTANT, REMINDER, THINK, END_THINK, DSML, IMAGE = (
    _TOKENS.token(getattr(recipe.SpecialToken, name))
    for name in (
        "Bos",
        "Eos",
        "System",
        "User",
        "Assistant",
        "LatestReminder",
        "ThinkingStart",
        "ThinkingEnd",
        "Dsml",
        "Image",
    )
)
_SEPARATOR = "\n\n"


class DeepSeekV4Format(ChatFormat):
    stop_tokens = (EOS,)
    turn_tokens = (BOS, EOS, SYSTEM, USER, ASSISTANT, REMINDER)
    control_tokens = (THINK, END_THINK, DSML, IMAGE)
    variables = ("enable_thinking", "thinking", "reasoning_effort")
    forms = MessageForms(part_separator=_SEPARATOR, arguments_as_text=True)

    _model, _encoding = "DeepSeek-V4-Pro", recipe.DeepseekV4Encoding()

    def render(self, conversation: Conversation, options: RenderOptions) -> Prompt:
        stand_ins = _StandIns()
        messages = [_request_message(index, message, stand_ins) for index, message in enumerate(conversation.messages)]
        ends_in_reply = messages[-1]["role"] == "assistant" and not options.add_generation_prompt
        try:
            rendered = self._encoding.render_conversation(
                self._converted(messages, conversation, options, ends_in_reply, stand_ins)
            )
        except (recipe.ConversionError, TypeError, ValueError) as error:
            raise ChatTemplateError(f"DeepSeek's chat format refuses this conversation: {error}") from None
        pieces = list(_pieces(rendered))
        if ends_in_reply:
            pieces.append((EOS, True))
        elif not options.add_generation_prompt:
            del pieces[-2:]  # the assistant's marker, and that of reasoning
        return _prompt(conversation, pieces, stand_ins)

    def _converted(
        self,
        messages: list[dict[str, Any]],
        conversation: Conversation,
        options: RenderOptions,
        ends_in_reply: bool,
        stand_ins: "_StandIns",
    ) -> Any:
        variables = options.variables
        thinks = next((variables[name] for name in self.variables[:2] if variables.get(name) is not None), True)
        request = {
            "model": self._model,
            "messages": messages[:-1] if ends_in_reply else messages,
            "tools": conversation.tools or None,
            "thinking": {"type": "enabled" if thinks else "disabled"},
            "reasoning_effort": variables.get("reasoning_effort"),
        }
        given = {key: value for key, value in request.items() if value is not None}
        converted = recipe.ChatCompletionRequest(given).convert(recipe.ConversionOptions()).conversation
        if not ends_in_reply:
            return converted
        # A request cannot end with a finished reply. As a prefix, the reply is written as the model would write it.
        reply = messages[-1]
        calls = [
            recipe.ToolCall(c["id"], c["function"]["name"], c["function"]["arguments"])
            for c in reply.get("tool_calls", ())
        ]
        content = reply["content"] or stand_ins.add(len(messages) - 1, "", is_content=True)  # or reasoning stays open
        reasoning = reply.get("reasoning_content") if converted.thinking_mode else None
        return recipe.Conversation(
            [*converted.messages, recipe.AssistantMessage(content, reasoning, calls or None, prefix=True)],
            thinking_mode=converted.thinking_mode,
            tools=converted.tools,
            reasoning_effort=converted.reasoning_effort,
        )


class DeepSeekV41Format(DeepSeekV4Format):
    forms = MessageForms(part_separator=_SEPARATOR, arguments_as_text=True, placeholders={"image": IMAGE})

    _model, _encoding = "DeepSeek-V4.1-Flash", recipe.DeepseekV41Encoding()


class _StandIns:
    """Words that no caller can guess, each for one text of a message."""

    def __init__(self) -> None:
        self._word = secrets.token_hex(8)
        self._texts: list[tuple[int, str, bool]] = []

    def add(self, index: int, text: str, is_content: bool) -> str:
        self._texts.append((index, text, is_content))
        return f"{self._word}{len(self._texts) - 1}{self._word}"

    def write(self, builder: PromptBuilder, text: str, write_rest: Any) -> None:
        for at, piece in enumerate(text.split(self._word)):
            if at % 2 == 0:
                write_rest(piece)
            else:
                index, real, is_content = self._texts[int(piece)]
                (builder.content if is_content else builder.field)(index, real)


def _request_message(index: int, message: dict[str, Any], stand_ins: _StandIns) -> dict[str, Any]:
    content, role = message.get("content", ""), message["role"]
    texts = []
    for part in content if isinstance(content, list) else [{"type": "text", "text": content}]:
        if part["type"] == "image" and role not in ("user", "tool"):
            raise ChatTemplateError(
                f"DeepSeek's chat format has no place for the image of a {role} message. Remove it."
            )
        if part["type"] == "image":
            texts.append(IMAGE)
        elif part["text"]:
            texts.append(stand_ins.add(index, part["text"], is_content=True))
    request = {"role": role, "content": _SEPARATOR.join(texts)}
    if reasoning := message.get("reasoning_content"):
        if not isinstance(reasoning, str):
            raise ChatTemplateError(f"DeepSeek's chat format takes reasoning as text, and not {reasoning!r:.60}.")
        request["reasoning_content"] = stand_ins.add(index, reasoning, is_content=False)
    return request | {key: message[key] for key in ("tool_calls", "tool_call_id") if key in message}


def _pieces(rendered: Any) -> Iterator[tuple[str, bool]]:
    """Each stretch of the prompt, and whether it is a control token."""
    text = rendered.prompt
    edges = [0, *chain.from_iterable(rendered.special_ranges), len(text)]
    for at, (start, end) in enumerate(pairwise(edges)):
        if start < end:
            yield text[start:end], at % 2 == 1


def _prompt(conversation: Conversation, pieces: list[tuple[str, bool]], stand_ins: _StandIns) -> Prompt:
    builder, rest = PromptBuilder(conversation), iter(pieces)
    replies = (index for index, message in enumerate(conversation.messages) if message["role"] == "assistant")
    write_other = builder.tools if conversation.tools else builder.write  # the tools are described before any turn
    for text, is_token in rest:
        if not is_token:
            stand_ins.write(builder, text, write_other)
            continue
        builder.write(text)
        if text in (USER, ASSISTANT):
            write_other = builder.write
        if text == ASSISTANT:
            builder.write(next(rest)[0])  # the generation prompt opens or closes the reasoning
            if (index := next(replies, None)) is not None:
                _write_reply(builder, index, rest, stand_ins)
    return builder.prompt()


def _write_reply(builder: PromptBuilder, index: int, pieces: Iterator[tuple[str, bool]], stand_ins: _StandIns) -> None:
    in_calls = False
    with builder.assistant_turn(index):
        for text, is_token in pieces:
            if is_token:
                builder.write(text)
                in_calls = in_calls or text == DSML
                if text == EOS:
                    return
            elif in_calls:
                builder.calls(index, text)
            else:
                stand_ins.write(builder, text, builder.write)
