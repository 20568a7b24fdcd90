"""Renders replies in which each part is a word of its own, to see what a chat format writes around them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from autotok.chat.conversation import ASSISTANT, Message
from autotok.chat.probes import ARGUMENTS, ASKED, NAMES, QUESTION, THOUGHT, Prober, call, result, said, tool
from autotok.chat.replies.schemas import type_of

NUMBERS = (7001, 7002)
AWKWARD = {
    "a_text": 'It\'s "5 €", (or {so}) & <b>\n  C:\\new, é',
    "b_digits": "75001",
    "c_count": -3,
    "d_share": 0.5,
    "e_flag": False,
    "f_list": [1, "two, 'three']", {"four": None, "five": [True]}],
    "g_object": {"key": "value"},
}

TOOLS = [tool(name, {key: type_of(value) for key, value in AWKWARD.items()}) for name in NAMES]

_SWITCH = re.compile(r"\b\w*(?:think|reasoning)\w*\b")
_MAX_SWITCHES = 12

Switches = Mapping[str, bool]


class Reply(NamedTuple):
    content: str = ""
    reasoning: str = ""
    calls: Sequence[Mapping[str, Any]] = ()  # the arguments of each


class ReplyWriter(NamedTuple):
    """Has a chat format write replies."""

    prober: Prober
    reasoning_key: str | None = None
    switches: Switches = {}  # that make it write reasoning

    @property
    def source(self) -> str:
        return self.prober.format.literal_text

    def all_switches(self) -> list[Switches]:
        """No keyword, and each one that may turn reasoning on or off."""
        names = filter(_SWITCH.fullmatch, self.prober.format.variables)
        likely = sorted(names, key=lambda name: ("enable" not in name, len(name), name))
        return [{}, *({name: value} for name in likely[:_MAX_SWITCHES] for value in (True, False))]

    def message(self, reply: Reply) -> Message:
        message = said(ASSISTANT, reply.content)
        if reply.reasoning and self.reasoning_key:
            message[self.reasoning_key] = reply.reasoning
        if reply.calls:
            message["tool_calls"] = [call(number, arguments) for number, arguments in enumerate(reply.calls)]
        return message

    def is_distinct(self, reply: Reply) -> bool:
        """Some templates write the text beside a call as reasoning, so that no reader can tell which it was."""
        if not (reply.content and reply.calls and self.reasoning_key):
            return True
        return self.turn(Reply(THOUGHT, calls=[ARGUMENTS])) != self.turn(Reply("", THOUGHT, [ARGUMENTS]))

    def tool_round(self) -> list[Message]:
        return [self.message(Reply(calls=[ARGUMENTS])), result()]

    def render(self, messages: Sequence[Message], prompt: bool = False) -> str:
        """The question and these messages; empty if the format refuses them."""
        return self.prober.with_variables(self.switches).text([ASKED, *messages], prompt)

    def after_question(self, *messages: Message, prompt: bool = False) -> str:
        return after(QUESTION, self.render(messages, prompt))

    def turn(self, reply: Reply) -> str:
        """All that follows the question, where this reply is the last message."""
        return self.after_question(self.message(reply))


def after(word: str, text: str) -> str:
    _, found, rest = text.rpartition(word)
    return rest if found else ""
