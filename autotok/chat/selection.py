"""Chooses among a tokenizer's chat templates."""

from collections.abc import Mapping
from typing import Any

from autotok.chat.format import ChatVocabulary
from autotok.chat.jinja.format import JinjaFormat
from autotok.chat.paddle import PaddleFormat, is_turn_template
from autotok.errors import ChatTemplateError

ChatTemplate = str | Mapping[str, Any]


def select_template(templates: ChatTemplate | None, requested: str | None, *, has_tools: bool) -> ChatTemplate:
    """The requested name or text; else "tool_use" when there are tools; else "default" or the only template."""
    if type(templates) is str and requested is None:
        return templates
    if isinstance(templates, Mapping) and templates and not is_turn_template(templates):
        return _select_named(templates, requested, has_tools)
    if requested is not None and (requested != "default" or not templates):
        return requested
    if templates is None or templates == {}:
        raise ChatTemplateError(
            "This tokenizer has no chat template. "
            "Load the model's chat or instruct variant, set `tokenizer.chat_template`, or pass `chat_template`."
        )
    return templates


def template_format(template: ChatTemplate, vocabulary: ChatVocabulary) -> JinjaFormat:
    """A new format, for Jinja text or for PaddleNLP's parts."""
    return PaddleFormat(template, vocabulary) if isinstance(template, Mapping) else JinjaFormat(template, vocabulary)


def _select_named(templates: Mapping[str, ChatTemplate], requested: str | None, has_tools: bool) -> ChatTemplate:
    if requested is None:
        requested = "tool_use" if has_tools and "tool_use" in templates else "default"
    if not isinstance(requested, str) or (requested not in templates and "{" in requested):
        return requested
    if requested not in templates:
        raise ChatTemplateError(
            f"This tokenizer has no chat template named {requested!r}. "
            f"Pass one of {sorted(templates)}, or a template's text, as `chat_template`."
        )
    return templates[requested]
