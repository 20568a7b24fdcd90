"""Sample conversations, to show what a chat template does, and what a change of it does."""

from typing import NamedTuple

from autotok.chat import ChatFormat, RenderOptions
from autotok.chat.conversation import Message
from autotok.chat.probes import Prober, said, tool

_SYSTEM, _QUESTION = said("system", "Be brief."), said("user", "How warm is it in Oslo?")
_ANSWER, _THANKS = said("assistant", "It is 4 degrees."), said("user", "Thank you.")
_REASONED = _ANSWER | {"reasoning_content": "The user wants a number."}
_TOOL, _CALL_ID = "look_up", "call00001"
_CALL = {"id": _CALL_ID, "type": "function", "function": {"name": _TOOL, "arguments": {"place": "Oslo"}}}
_TOOL_ROUND = [said("assistant", "", tool_calls=[_CALL]), said("tool", "4 degrees", name=_TOOL, tool_call_id=_CALL_ID)]


class Sample(NamedTuple):
    description: str
    messages: list[Message]
    with_tools: bool = False

    @property
    def tools(self) -> list[Message] | None:
        return [tool(_TOOL, {"place": "string"})] if self.with_tools else None

    @property
    def prompted(self) -> bool:
        return bool(self.messages[-1]["role"] != "assistant")

    def prober(self, chat_format: ChatFormat) -> Prober:
        return Prober(chat_format, RenderOptions(), self.tools)


# From the simplest, in which a difference is easiest to see, to the fullest.
SAMPLES = (
    Sample("one question", [_QUESTION]),
    Sample("a question and its answer", [_QUESTION, _ANSWER]),
    Sample("a chat with a system message", [_SYSTEM, _QUESTION, _REASONED]),
    Sample("a chat with a second turn", [_QUESTION, _REASONED, _THANKS]),
    Sample("a chat with a tool call", [_SYSTEM, _QUESTION, *_TOOL_ROUND, _REASONED], with_tools=True),
)
