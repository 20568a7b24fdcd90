"""Chat templates: from a conversation to the text that a model expects. Nothing here knows of tokens."""

from autotok.chat.errors import TemplateRefusal
from autotok.chat.render import render_chat
from autotok.chat.schema import get_json_schema
from autotok.chat.selection import select_template
from autotok.chat.spans import Rendered
from autotok.chat.template import compile_template

__all__ = ["Rendered", "TemplateRefusal", "compile_template", "get_json_schema", "render_chat", "select_template"]
