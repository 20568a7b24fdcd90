"""The markers with which a chat template ends an assistant's turn."""

from collections.abc import Mapping
from typing import Any

from autotok.chat.framing import END, framing_of
from autotok.chat.landmarks import MARKER
from autotok.chat.passages import ASSISTANT, TOOL, USER
from autotok.chat.probes import QUESTION, call, said, tool
from autotok.chat.renderer import Renderer

_THOUGHT, _ANSWER, _FIRST, _SECOND = "Zqthought", "Zqanswer", "zqfirst", "zqsecond"


def turn_ends(template: Any, variables: Mapping[str, Any]) -> list[str]:
    """After an answer and after tool calls, but none that a reply may also have in its middle."""
    return _turn_ends(Renderer(template, None, None, variables)) or _turn_ends(
        Renderer(template, [tool()], None, variables)  # a template for tool use may fail without tools
    )


def _turn_ends(renderer: Renderer) -> list[str]:
    framing = framing_of(renderer)
    closings = [framing.closing(*case) for case in ((False, USER), (False, END), (True, TOOL), (True, END))]
    last = [marker for closing in closings if closing for marker in MARKER.findall(closing.own)[-1:]]
    reasoned = said(ASSISTANT, _ANSWER, reasoning_content=_THOUGHT)
    two_calls = said(ASSISTANT, "", tool_calls=[call(_FIRST), call(_SECOND, number=2)])
    middle = ""
    for reply, first, second in ((reasoned, _THOUGHT, _ANSWER), (two_calls, _FIRST, _SECOND)):
        if rendered := framing.prober.render([QUESTION, reply]):
            middle += rendered[0].text.partition(first)[2].rpartition(second)[0]
    return [marker for marker in dict.fromkeys(last) if marker not in middle]
