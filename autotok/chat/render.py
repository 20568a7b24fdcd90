"""Renders one conversation with one template, without a tokenizer."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from autotok.chat.dialects import read_conversation, read_request
from autotok.chat.format import ChatVocabulary, read_options
from autotok.chat.selection import template_format


class Rendered(NamedTuple):
    """A conversation as text, with the character ranges that the assistant wrote."""

    text: str
    assistant_spans: list[tuple[int, int]]


def render_chat(
    template: str | Mapping[str, Any],
    conversation: Any,
    *,
    tools: Any = None,
    documents: Any = None,
    add_generation_prompt: bool = False,
    continue_final_message: bool | str = False,
    want_spans: bool = False,
    variables: Mapping[str, Any] = MappingProxyType({}),
    template_budget: float = 1,
) -> Rendered:
    """Render messages, [user, bot] turns or one user's text with Jinja text or a system/conversation/query mapping.

    `continue_final_message` may name the field to continue in place of "content". `variables` holds the special
    tokens and the caller's extra keywords. The spans are empty unless `want_spans` is set. `template_budget`
    multiplies the sandbox's limits on steps, size and time. Messages get the form that the template takes, but only
    `apply_chat_template` checks what it leaves out.
    """
    chat_format = template_format(template, ChatVocabulary())
    chat = read_conversation(read_request(conversation, tools, documents), native=chat_format.native_dialects)
    options = read_options(add_generation_prompt, variables, continue_final_message, True, template_budget)
    options = options._replace(spans="exact" if want_spans else "none")
    prompt = chat_format.unchecked_prompt(chat, options)
    return Rendered(prompt.text, [(turn.start, turn.end) for turn in prompt.assistant_turns()] if want_spans else [])
