"""Grammars that hold a model to its own syntax of tool calls, as structural tags of xgrammar. They are plain JSON."""

from autotok.chat.grammar.formats import with_token_ids
from autotok.chat.grammar.reply import structural_tag

__all__ = ["structural_tag", "with_token_ids"]
