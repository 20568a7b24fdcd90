"""Cuts a rendered conversation into what the model is given and what it learns to write."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from autotok.chat.inputs import as_messages, read_conversation
from autotok.chat.render import render_chat
from autotok.errors import ChatTemplateError, InputError


def render_turns(
    template: str | Mapping[str, Any], turns: Sequence[Sequence[str]], variables: Mapping[str, Any]
) -> tuple[str | None, list[tuple[str, str]]]:
    """The text of the template's system part, if it has one, and the user's and the bot's text of each turn."""
    messages = as_messages(read_conversation(turns))
    if len(messages) % 2:
        raise InputError("Every turn needs the user's text and the bot's. Complete the last one, or remove it.")
    render = partial(render_chat, variables=variables)
    system = None
    if isinstance(template, str):
        text = render(template, messages).text
        prompted = variables.get("add_generation_prompt", True)
        heads = [
            render(template, messages[:count], add_generation_prompt=prompted and count % 2 == 1).text
            for count in range(1, len(messages) + 1)
        ]
        ends = [len(head) for head in heads if text.startswith(head)]
    else:
        text, spans = render(template, messages, want_spans=True)
        ends = [end for span in spans for end in span]
        if template.get("system"):
            system = render({"system": template["system"], "query": ""}, "").text
    if len(ends) != len(messages):
        raise ChatTemplateError(
            "The turns cannot be told apart: this template changes earlier turns, or writes nothing for the bot. "
            "Use apply_chat_template with return_assistant_tokens_mask."
        )
    parts = [text[start:end] for start, end in pairwise([len(system or ""), *ends])]
    return system, list(zip(parts[::2], parts[1::2], strict=True))
