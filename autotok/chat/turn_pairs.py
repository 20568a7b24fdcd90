"""Cuts a rendered conversation into the user's and the bot's part of each turn, for PaddleNLP's way to train."""

import os

from autotok.chat.conversation import ASSISTANT, USER, Conversation, role_of
from autotok.chat.errors import ContentLost, TurnsNotLocated
from autotok.chat.format import ChatFormat, RenderOptions
from autotok.chat.jinja.analysis.authorship import located_turns
from autotok.chat.jinja.format import JinjaFormat
from autotok.chat.markers import leading_space
from autotok.chat.paddle import PaddleFormat
from autotok.chat.prompt import MessageSpan, Prompt
from autotok.errors import ChatTemplateError, InputError


def turn_pairs(
    chat_format: ChatFormat, conversation: Conversation, options: RenderOptions, header_is_users: bool
) -> tuple[Prompt, int | None, list[int]]:
    """The prompt, the end of the template's system part if it has one, and the end of each part after that."""
    conversation, messages = conversation._replace(from_turns=False), conversation.messages
    if role_of(messages[-1]) != ASSISTANT:
        raise InputError("Every turn needs the user's text and the bot's. Complete the last one, or remove it.")
    try:
        prompt = chat_format.prompt(conversation, options._replace(spans="exact"))
        turns = _turns(chat_format, prompt, options)
    except TurnsNotLocated as error:
        raise _not_told_apart(error.cause) from error
    except ContentLost as error:
        raise _not_told_apart(f"the template leaves out {error.what}") from error
    if not turns or (isinstance(chat_format, PaddleFormat) and len(turns) != len(messages) // 2):
        raise _not_told_apart("the template writes nothing for the bot")
    if isinstance(chat_format, PaddleFormat):
        return prompt, _system_end(chat_format, conversation, options), [end for turn in turns for end in turn[:2]]
    header = ""
    if not header_is_users and isinstance(chat_format, JinjaFormat):
        opening = chat_format.framing(conversation, options).opening(USER)
        header = opening.prompt if opening else ""
    text, ends = prompt.text, []
    line_end = leading_space(text, turns[-1].end)  # it goes with the bot's part
    for start, end, _ in turns:
        ends.append(start - len(header) if text.endswith(header, 0, start) else start)
        ends.append(end + len(os.path.commonprefix([line_end, text[end : end + len(line_end)]])))
    return prompt, None, [*ends[:-1], len(text)]


def _turns(chat_format: ChatFormat, prompt: Prompt, options: RenderOptions) -> list[MessageSpan]:
    """A {% generation %} block may leave out the end of the turn, which the bot's part needs."""
    if type(chat_format) is JinjaFormat and chat_format.compiled.has_generation_block:
        try:
            return located_turns(prompt, options, chat_format.framing(prompt.conversation, options))
        except TurnsNotLocated:
            pass
    return prompt.assistant_turns()


def _system_end(chat_format: PaddleFormat, conversation: Conversation, options: RenderOptions) -> int | None:
    if not (system := chat_format.parts.get("system")):
        return None
    messages = conversation.messages
    alone = conversation._replace(messages=[*messages[: len(messages) % 2], {"role": USER, "content": ""}])
    return len(PaddleFormat({"system": system, "query": ""}, chat_format.vocabulary).render(alone, options).text)


def _not_told_apart(cause: str) -> ChatTemplateError:
    return ChatTemplateError(f"The turns cannot be told apart: {cause}. Correct the chat template, or pass another.")
