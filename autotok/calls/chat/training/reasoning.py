"""The reasoning in a message, and the markers that a format puts around it."""

import re
from typing import NamedTuple
from weakref import WeakKeyDictionary

from autotok.chat.conversation import REASONING, REASONING_FIELDS, Message, thinking_of
from autotok.chat.format import ChatFormat, RenderOptions
from autotok.chat.markers import MARKER, OF_REASONING
from autotok.chat.probes import ANSWER, ANSWERED, ASKED, CALLED, QUESTION, THOUGHT, TOOLS, Prober
from autotok.chat.prompt import MessageSpan, Prompt

_END_IN_CONTENT = re.compile(r"</[^<>|\s]*(?:think|thought|reasoning)[^<>\s]*>|\[/THINK\]")


class ReasoningMarkers(NamedTuple):
    opener: str  # with any word after the marker, such as the name of a channel
    closer: str
    closing: str | None  # all between the reasoning and the answer; None if the format never writes that


_markers: WeakKeyDictionary[ChatFormat, ReasoningMarkers | None] = WeakKeyDictionary()


def reasoning_of(message: Message) -> str:
    """From a field, from parts, or from the start of the content."""
    if found := next((message[name] for name in REASONING_FIELDS if message.get(name)), None):
        return str(found).strip()
    content = message.get("content")
    if thoughts := thinking_of(content):
        return "".join(thoughts).strip()
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if type(part) is dict)
    if isinstance(content, str) and (end := _END_IN_CONTENT.search(content)):
        return content[: end.start()].strip().removeprefix(end[0].replace("/", "")).strip()
    return ""


def is_reasoned_twice(prompt: Prompt, turn: MessageSpan) -> bool:
    """Whether the format has put empty reasoning of its own before a content that starts with reasoning."""
    content = prompt.conversation.messages[turn.message].get("content")
    if not (isinstance(content, str) and (end := _END_IN_CONTENT.search(content))):
        return False
    if any(prompt.conversation.messages[turn.message].get(name) for name in REASONING_FIELDS):
        return False  # then the content only speaks of the marker
    written = prompt.own_text_before(turn.start) + prompt.text[turn.start : turn.end]
    return any(written.count(marker) > max(content.count(marker), 1) for marker in (end[0], end[0].replace("/", "")))


def wants_reasoning_apart(prompt: Prompt, turn: MessageSpan) -> bool:
    """Whether the reasoning is in the content, from where the format does not write it rightly."""
    message = prompt.conversation.messages[turn.message]
    if not isinstance(message.get("content"), str) or any(map(message.get, REASONING_FIELDS)):
        return False
    thought, written = reasoning_of(message), prompt.text[turn.start : turn.end]
    is_dropped = bool(thought) and written.count(thought) < message["content"].count(thought)
    return is_dropped or is_reasoned_twice(prompt, turn)


def with_reasoning_apart(message: Message) -> Message:
    """For a message with reasoning at the start of its content."""
    answer = _END_IN_CONTENT.split(message["content"], maxsplit=1)[-1].lstrip()
    return message | {"content": answer, REASONING: reasoning_of(message)}


def reasoning_markers(chat_format: ChatFormat) -> ReasoningMarkers | None:
    if chat_format not in _markers:
        _markers[chat_format] = (
            _written_markers(chat_format) or _prompted_markers(chat_format) or _named_markers(chat_format)
        )
    return _markers[chat_format]


def _written_markers(chat_format: ChatFormat) -> ReasoningMarkers | None:
    for reply, tools in ((ANSWERED, None), (CALLED, TOOLS)):  # some keep it only beside a call
        prober = Prober(chat_format, RenderOptions(), tools).with_reasoning(True)
        text = prober.text([ASKED, reply | {REASONING: THOUGHT}])
        before, thought, after = text.partition(THOUGHT)
        openers, closer = list(MARKER.finditer(before)), MARKER.search(after)
        if thought and openers and closer and OF_REASONING.search(opener := before[openers[-1].start() :].rstrip()):
            return ReasoningMarkers(opener, closer[0], after[: max(after.find(ANSWER), closer.end())])
    return None


def _prompted_markers(chat_format: ChatFormat) -> ReasoningMarkers | None:
    """From a generation prompt that ends in empty reasoning."""
    text = Prober(chat_format, RenderOptions()).text([ASKED], prompt=True).rpartition(QUESTION)[2].rstrip()
    if len(found := list(MARKER.finditer(text))) > 1 and found[-1].end() == len(text):
        opener = text[found[-2].start() : found[-1].start()].rstrip()
        if OF_REASONING.search(opener) and len(opener.split()) == 1 and "/" not in opener:
            return ReasoningMarkers(opener, found[-1][0], None)
    return None


def _named_markers(chat_format: ChatFormat) -> ReasoningMarkers | None:
    """A format may only open the reasoning in its prompt, or only take it out of the history."""
    for marker in MARKER.findall(chat_format.literal_text):
        opener = marker.replace("/", "")
        if _END_IN_CONTENT.fullmatch(closer := f"{opener[0]}/{opener[1:]}"):
            return ReasoningMarkers(opener, closer, None)
    return None
