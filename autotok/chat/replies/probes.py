"""Renders replies in which each part is a word of its own, to see what a chat template writes around them."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from autotok.chat.render import render_chat
from autotok.chat.replies.markers import IDS, NAMES
from autotok.chat.sandbox.template import compile_template
from autotok.errors import AutotokError

QUESTION, RESULT, FOLLOW_UP = "Zqquestion", "Zqresult", "Zqfollowup"
ANSWER, THOUGHT = "Zqanswer", "Zqthought"
KEYS, WORDS, NUMBERS = ("zqkeya", "zqkeyb"), ("Zqworda", "Zqwordb"), (7001, 7002)
SIMPLE = dict(zip(KEYS, WORDS, strict=True))
AWKWARD = {
    "a_text": 'It\'s "5 €", (or {so}) & <b>\n  C:\\new, é',
    "b_digits": "75001",
    "c_count": -3,
    "d_share": 0.5,
    "e_flag": False,
    "f_list": [1, "two, 'three']", {"four": None, "five": [True]}],
    "g_object": {"key": "value"},
}

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_PROPERTIES = {key: {"type": _TYPES[type(value)], "description": "A value."} for key, value in AWKWARD.items()}
_PARAMETERS = {"type": "object", "properties": _PROPERTIES, "required": []}
TOOLS = [
    {"type": "function", "function": {"name": n, "description": "A tool.", "parameters": _PARAMETERS}} for n in NAMES
]

_SWITCH = re.compile(r"\b\w*(?:think|reasoning)\w*\b")
_MAX_SWITCHES = 12

Message = dict[str, Any]
Switches = Mapping[str, bool]


class Reply(NamedTuple):
    content: str = ""
    reasoning: str = ""
    calls: Sequence[Mapping[str, Any]] = ()  # the arguments of each


class Prober(NamedTuple):
    """A chat template, and the way in which it wants its messages."""

    template: Any
    variables: Mapping[str, Any]
    content_as_parts: bool = False
    with_tools: bool = True
    reasoning_key: str | None = None
    switches: Switches = {}  # that make it write reasoning
    arguments_as_text: bool = False
    no_content: str | None = ""

    @property
    def source(self) -> str:
        return self.template if isinstance(self.template, str) else json.dumps(self.template, ensure_ascii=False)

    def all_switches(self) -> list[Switches]:
        """No keyword, and each one that may turn reasoning on or off."""
        names = compile_template(self.template).names if isinstance(self.template, str) else ()
        likely = sorted(filter(_SWITCH.fullmatch, names), key=lambda name: ("enable" not in name, len(name), name))
        return [{}, *({name: value} for name in likely[:_MAX_SWITCHES] for value in (True, False))]

    def said(self, role: str, text: str) -> Message:
        return {"role": role, "content": [{"type": "text", "text": text}] if self.content_as_parts else text}

    def message(self, reply: Reply) -> Message:
        message = self.said("assistant", reply.content)
        if not reply.content and not self.content_as_parts:
            message["content"] = self.no_content
        if reply.reasoning and self.reasoning_key:
            message[self.reasoning_key] = reply.reasoning
        for name, call_id, arguments in zip(NAMES, IDS, reply.calls, strict=False):
            spelled = json.dumps(arguments, ensure_ascii=False) if self.arguments_as_text else arguments
            call = {"type": "function", "id": call_id, "function": {"name": name, "arguments": spelled}}
            message.setdefault("tool_calls", []).append(call)
        return message

    def is_distinct(self, reply: Reply) -> bool:
        """Some templates write the text beside a call as reasoning, so that no reader can tell which it was."""
        if not (reply.content and reply.calls and self.reasoning_key):
            return True
        return self.turn(Reply(THOUGHT, calls=[SIMPLE])) != self.turn(Reply("", THOUGHT, [SIMPLE]))

    def tool_round(self) -> list[Message]:
        result = self.said("tool", RESULT) | {"name": NAMES[0], "tool_call_id": IDS[0]}
        return [self.message(Reply(calls=[SIMPLE])), result]

    def render(self, messages: Sequence[Message], prompt: bool = False) -> str:
        """The question and these messages; empty if the template refuses them."""
        try:
            return render_chat(
                self.template,
                [self.said("user", QUESTION), *messages],
                tools=TOOLS if self.with_tools else None,
                add_generation_prompt=prompt,
                variables={**self.variables, **self.switches},
            ).text
        except AutotokError:
            return ""

    def after_question(self, *messages: Message, prompt: bool = False) -> str:
        return after(QUESTION, self.render(messages, prompt))

    def turn(self, reply: Reply) -> str:
        """All that follows the question, where this reply is the last message."""
        return self.after_question(self.message(reply))


def after(word: str, text: str) -> str:
    _, found, rest = text.rpartition(word)
    return rest if found else ""
