"""Finds where the output of `{% generation %}` blocks ends up in the text.

A block's output may pass through macros, variables and filters. So the template runs a second time with marks around
that output, and the marks count only if the text is otherwise the same.
"""

import re
from collections.abc import Callable
from contextvars import ContextVar
from itertools import islice
from typing import NamedTuple

from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser

from autotok.chat.operators import keep
from autotok.errors import ChatTemplateError

_SPACES = "\u2000\u2001\u2004\u2005\u2006\u2007\u2008\u200a\u205f\u1680\u2002\u2003\x1c\x1d\x1e\x1f"
_NONCHARACTERS = "".join(map(chr, range(0xFDD0, 0xFDF0)))


class Rendered(NamedTuple):
    """A conversation as text, with the character ranges that the assistant wrote."""

    text: str
    assistant_spans: list[tuple[int, int]]


class _Marks(NamedTuple):
    """The outer marks are spaces, which `trim` removes with the block's own; the inner ones then remain."""

    outer_start: str
    outer_end: str
    inner_start: str
    inner_end: str

    def remove(self, text: str) -> str:
        for mark in self:
            text = text.replace(mark, "")
        return text

    def surround(self, text: str) -> str:
        text = self.remove(text)  # a block inside a block adds nothing
        if core := text.strip():
            before, _, after = text.partition(core)
            text = before + self.inner_start + core + self.inner_end + after
        return text and self.outer_start + text + self.outer_end

    def spans(self, marked: str) -> list[tuple[int, int]]:
        space = f"[^\\S{self.outer_start}{self.outer_end}]*"
        core = f"{self.inner_start}[^{self.inner_start}{self.inner_end}]*{self.inner_end}"
        block = f"(?:{self.outer_start}{space})?{core}(?:{space}{self.outer_end})?"
        spans, position, read_to = [], 0, 0
        for match in re.finditer(f"{block}|{self.outer_start}{space}{self.outer_end}", marked):
            start = position + len(self.remove(marked[read_to : match.start()]))
            position, read_to = start + len(self.remove(match[0])), match.end()
            spans.append((start, position))
        return spans

    def are_paired(self, marked: str) -> bool:
        found = "".join(re.findall(f"[{self.inner_start}{self.inner_end}]", marked))
        return not found.replace(self.inner_start + self.inner_end, "")


_active_marks: ContextVar[_Marks | None] = ContextVar("active_marks", default=None)


def mark_generation(text: str) -> str:
    marks = _active_marks.get()
    return marks.surround(text) if marks else text


class GenerationTag(Extension):
    tags = {"generation"}
    filters = {"<generation>": lambda text: keep(mark_generation(text))}

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.FilterBlock(body, nodes.Filter(None, "<generation>", [], [], None, None, lineno=line), lineno=line)


def find_spans(text: str, render_again: Callable[[], str]) -> list[tuple[int, int]]:
    """The spans in `text`, which `render_again` has already produced once."""
    unused = [mark for pool in (_SPACES, _NONCHARACTERS) for mark in islice((c for c in pool if c not in text), 2)]
    if len(unused) < len(_Marks._fields):
        raise ChatTemplateError(
            "The assistant's text cannot be located: the conversation holds every character that could mark it. "
            "Remove the rare Unicode spaces and the noncharacters U+FDD0 to U+FDEF from the messages."
        )
    marks = _Marks(*unused)
    token = _active_marks.set(marks)
    try:
        marked = render_again()
    finally:
        _active_marks.reset(token)
    if marks.remove(marked) != text or not marks.are_paired(marked):
        raise ChatTemplateError(
            "The assistant's text cannot be located: the chat template cuts or inspects the output of a "
            "{% generation %} block. Move the block to where the finished text is written."
        )
    return marks.spans(marked)
