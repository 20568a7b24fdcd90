"""Cuts a rendered conversation into what the model is given and what it learns to write."""

import os
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from autotok.chat.authorship import Span, assistant_turns, located_turns
from autotok.chat.framing import framing_of
from autotok.chat.inputs import as_messages, read_conversation
from autotok.chat.landmarks import leading_space
from autotok.chat.passages import ASSISTANT, SYSTEM, USER, role_of
from autotok.chat.renderer import Renderer, Trace
from autotok.errors import ChatTemplateError, InputError


def render_turns(
    template: str | Mapping[str, Any], conversation: Any, variables: Mapping[str, Any]
) -> tuple[str | None, list[tuple[str, str]]]:
    """The text of the template's system part, if it has one, and the user's and the bot's text of each turn."""
    variables = dict(variables)
    tools, documents, prompted = (variables.pop(name, None) for name in ("tools", "documents", "add_generation_prompt"))
    renderer = Renderer(template, tools, documents, variables, variables.pop("template_budget", 1))
    messages = _with_system(as_messages(read_conversation(conversation)), renderer)
    if role_of(messages[-1]) != ASSISTANT:
        raise InputError("Every turn needs the user's text and the bot's. Complete the last one, or remove it.")
    trace, system = renderer.trace(messages), None
    if isinstance(template, str):
        ends = _ends_in_jinja(renderer, trace, prompted is None or prompted)
    else:
        turns = assistant_turns(renderer, trace)
        ends = [end for turn in turns for end in turn[:2]]
        if len(turns) != len(messages) // 2:
            raise _not_told_apart("the template writes nothing for the bot")
        if template.get("system"):
            head = Renderer({"system": template["system"], "query": ""}, renderer.tools, renderer.documents, variables)
            system = head.text([*messages[: len(messages) % 2], {"role": USER, "content": ""}])
    parts = [trace.text[start:end] for start, end in pairwise([len(system or ""), *ends])]
    return system, list(zip(parts[::2], parts[1::2], strict=True))


def _with_system(messages: list[dict[str, Any]], renderer: Renderer) -> list[dict[str, Any]]:
    system = renderer.variables.get("system")
    if not system or "system" in renderer.compiled.free_names:
        return messages
    if role_of(messages[0]) == SYSTEM:
        raise InputError("The conversation has a system message, and `system` gives another. Pass only one.")
    return [{"role": SYSTEM, "content": system}, *messages]


def _ends_in_jinja(renderer: Renderer, trace: Trace, prompted: bool) -> list[int]:
    """Where each user's part and each bot's part ends. The bot's takes the line end after its turn."""
    try:
        turns: list[Span] = located_turns(renderer, trace)
    except ChatTemplateError as error:
        if not renderer.compiled.has_generation_block:
            raise _not_told_apart(str(error).partition(": ")[2].partition(". ")[0]) from error
        turns = assistant_turns(renderer, trace)
    if not turns:
        raise _not_told_apart("the template writes nothing for the bot")
    written = {source.message for _, _, source in trace.runs}
    for index, message in enumerate(trace.messages):
        if role_of(message) == USER and message.get("content") and index not in written:
            raise _not_told_apart(f"the template leaves out message {index}")
    text, ends = trace.text, []
    opening = None if prompted else framing_of(renderer).opening(USER)
    header, line_end = opening.prompt if opening else "", leading_space(text, turns[-1].end)
    for start, end, _ in turns:
        ends.append(start - len(header) * text.endswith(header, 0, start))
        ends.append(end + len(os.path.commonprefix([line_end, text[end : end + len(line_end)]])))
    return [*ends[:-1], len(text)]


def _not_told_apart(cause: str) -> ChatTemplateError:
    return ChatTemplateError(f"The turns cannot be told apart: {cause}. Correct the chat template, or pass another.")
