"""Sample conversations, to show what a chat template does, and what a change of it does."""

from typing import Any, NamedTuple

from autotok.chat.probes import Message, Prober, call, result_of, said, tool
from autotok.chat.renderer import Renderer, Trace
from autotok.errors import AutotokError

_SYSTEM, _QUESTION = said("system", "Be brief."), said("user", "How warm is it in Oslo?")
_ANSWER, _THANKS = said("assistant", "It is 4 degrees."), said("user", "Thank you.")
_REASONED = _ANSWER | {"reasoning_content": "The user wants a number."}
_TOOL_ROUND = [said("assistant", "", tool_calls=[call()]), result_of(call()) | {"content": "4 degrees"}]


class Sample(NamedTuple):
    description: str
    messages: list[Message]
    with_tools: bool = False

    @property
    def tools(self) -> list[Message] | None:
        return [tool()] if self.with_tools else None

    @property
    def prompted(self) -> bool:
        return bool(self.messages[-1]["role"] != "assistant")

    def trace(self, template: Any, variables: dict[str, Any]) -> Trace | None:
        """In the form of messages that the template takes, or None if it refuses them or cannot be followed."""
        prober = Prober(Renderer(template, self.tools, None, variables))
        rendered = prober.render(self.messages, self.prompted)
        return rendered[0] if rendered else None

    def text(self, template: Any, variables: dict[str, Any]) -> str | None:
        """None only if the template refuses the messages."""
        if trace := self.trace(template, variables):
            return trace.text
        try:
            return Renderer(template, self.tools, None, variables).text(self.messages, self.prompted)
        except AutotokError:
            return None


# From the simplest, in which a difference is easiest to see, to the fullest.
SAMPLES = (
    Sample("one question", [_QUESTION]),
    Sample("a question and its answer", [_QUESTION, _ANSWER]),
    Sample("a chat with a system message", [_SYSTEM, _QUESTION, _REASONED]),
    Sample("a chat with a second turn", [_QUESTION, _REASONED, _THANKS]),
    Sample("a chat with a tool call", [_SYSTEM, _QUESTION, *_TOOL_ROUND, _REASONED], with_tools=True),
)
