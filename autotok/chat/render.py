"""Renders one conversation with one template."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from autotok.chat.authorship import assistant_turns
from autotok.chat.inputs import read_conversation
from autotok.chat.renderer import Renderer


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
    multiplies the sandbox's limits on steps, size and time.
    """
    items = read_conversation(conversation)
    renderer = Renderer(template, tools, documents, variables, template_budget)
    if not want_spans:
        return Rendered(renderer.text(items, add_generation_prompt, continue_final_message), [])
    trace = renderer.trace(items, add_generation_prompt, continue_final_message)
    return Rendered(trace.text, [(turn.start, turn.end) for turn in assistant_turns(renderer, trace)])
