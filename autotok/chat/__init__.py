"""Chat templates: from a conversation to the text that a model expects. Nothing here knows of tokens."""

from autotok.chat.errors import TemplateRefusal
from autotok.chat.render import Rendered, render_chat
from autotok.chat.sandbox.template import compile_template
from autotok.chat.schema import get_json_schema
from autotok.chat.selection import select_template

__all__ = ["Rendered", "TemplateRefusal", "compile_template", "get_json_schema", "render_chat", "select_template"]
