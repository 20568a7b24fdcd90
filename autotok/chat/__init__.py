"""Chat formats: from a conversation to the text that a model expects. Nothing here knows of ids."""

from autotok.chat.conversation import Conversation
from autotok.chat.errors import TemplateRefusal
from autotok.chat.format import ChatFormat, ChatVocabulary, RenderOptions
from autotok.chat.forms import MessageForms
from autotok.chat.jinja.sandbox.template import compile_template
from autotok.chat.prompt import Prompt, PromptBuilder
from autotok.chat.render import Rendered, render_chat
from autotok.chat.schema import get_json_schema
from autotok.chat.selection import select_template

__all__ = [
    "ChatFormat",
    "ChatVocabulary",
    "Conversation",
    "MessageForms",
    "Prompt",
    "PromptBuilder",
    "RenderOptions",
    "Rendered",
    "TemplateRefusal",
    "compile_template",
    "get_json_schema",
    "render_chat",
    "select_template",
]
