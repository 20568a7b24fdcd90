"""Renders one conversation with one template."""

import warnings
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from autotok.chat.continuation import cut_at_tag, tag_final_message
from autotok.chat.dialect import StrftimeNow
from autotok.chat.inputs import as_messages, read_conversation, read_documents, read_tools, read_variables
from autotok.chat.spans import Rendered, find_spans
from autotok.chat.template import compile_template
from autotok.chat.turns import TurnTemplate
from autotok.errors import AutotokWarning, InputError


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
) -> Rendered:
    """Render messages, [user, bot] turns or one user's text with Jinja text or a system/conversation/query mapping.

    `continue_final_message` may name the field to continue in place of "content". `variables` holds the special
    tokens and the caller's extra keywords. The spans are empty unless `want_spans` is set.
    """
    if continue_final_message and add_generation_prompt:
        raise InputError(
            "add_generation_prompt starts a new message and continue_final_message extends the last. Pass only one."
        )
    try:
        items = read_conversation(conversation)
        inputs = {
            "strftime_now": StrftimeNow(),
            **read_variables(variables),
            "tools": read_tools(tools),
            "documents": read_documents(documents),
            "add_generation_prompt": bool(add_generation_prompt),
        }
    except RecursionError:
        raise InputError("A message, tool or keyword contains itself or is nested too deeply. Flatten it.") from None

    final_text = None
    if continue_final_message:
        items = as_messages(items)
        field = continue_final_message if isinstance(continue_final_message, str) else "content"
        final_text = tag_final_message(items, field)

    render: Callable[[Mapping[str, Any]], str]
    if isinstance(template, str) or not isinstance(template, Mapping):
        compiled = compile_template(template)
        render, inputs["messages"] = compiled.render, as_messages(items)
        if want_spans and not compiled.has_generation_block:
            want_spans = False
            warnings.warn(
                "The chat template has no {% generation %} block, so no token is marked as the assistant's. "
                "Put {% generation %} and {% endgeneration %} around the assistant's text in the template.",
                AutotokWarning,
                stacklevel=3,
            )
    else:
        by_turn = TurnTemplate(template)
        render, inputs = by_turn.render, by_turn.read(items, inputs)

    text = render(inputs)
    rendered = Rendered(text, find_spans(text, lambda: render(inputs)) if want_spans else [])
    return rendered if final_text is None else cut_at_tag(rendered, final_text)
