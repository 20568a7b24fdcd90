"""Small made-up conversations, rendered to learn what a template writes around messages."""

import json
from collections.abc import Iterator
from itertools import product
from typing import Any

from autotok.chat.passages import ASSISTANT, TOOL, USER, Passage, find_passages, role_of
from autotok.chat.renderer import Renderer, Trace
from autotok.errors import AutotokError

Message = dict[str, Any]

_DOCUMENTS = [{"title": "Rivers", "text": "Rivers flow"}]


def said(role: str, content: str = "Some words", **fields: Any) -> Message:
    return {"role": role, "content": content, **fields}


def call(name: str = "look_up", arguments: dict[str, Any] | None = None, number: int = 1) -> Message:
    function = {"name": name, "arguments": {"place": "Oslo"} if arguments is None else arguments}
    return {"id": f"call{number:05}", "type": "function", "function": function}  # some want an id of nine characters


def result_of(tool_call: Message) -> Message:
    return said(TOOL, name=tool_call["function"]["name"], tool_call_id=tool_call["id"])


def tool(name: str = "look_up", **types: str) -> Message:
    properties = {key: {"type": kind, "description": "A value"} for key, kind in (types or {"place": "string"}).items()}
    parameters = {"type": "object", "properties": properties, "required": []}
    return {"type": "function", "function": {"name": name, "description": "Looks it up", "parameters": parameters}}


QUESTION = said(USER)
ANSWER = said(ASSISTANT)
REASONED = said(ASSISTANT, reasoning_content="Some thought")
THINKS_IN_CONTENT = said(ASSISTANT, "<think>\nSome thought\n</think>\n\nSome words")
EMPTY = said(ASSISTANT, "")
CALL = said(ASSISTANT, "", tool_calls=[call()])
RESULT = result_of(call())


class Prober:
    """Renders with a caller's template and variables, but with none of the caller's data."""

    def __init__(self, like: Renderer, **variables: Any) -> None:
        tools, documents = like.tools and [tool()], like.documents and _DOCUMENTS
        self.renderer = Renderer(like.template, tools, documents, like.variables | variables)

    def render(self, messages: list[Message], prompt: bool = False) -> tuple[Trace, list[Passage]] | None:
        """The first form of the conversation of which the template writes the most, or None if it takes none."""
        best, most, roles = None, 0, list(map(role_of, messages))
        for form in _forms(messages):
            try:
                trace = self.renderer.trace(form, prompt)
                passages = find_passages(trace, roles)
            except AutotokError:
                continue
            written = {(p.message, p.has_calls) for p in passages if p.message >= 0 and p.start < p.end}
            if len(written) > most:
                best, most = (trace, passages), len(written)
            if most >= sum(message != EMPTY for message in messages):
                break
        return best

    def gap(self, messages: list[Message], after: int, prompt: bool = False) -> str | None:
        """The template's text from the data of message `after` to the next data, or to the end."""
        if rendered := self.render(messages, prompt):
            trace, passages = rendered
            passages = [passage for passage in passages if passage.message >= 0]
            for passage, following in zip(passages, [*passages[1:], None], strict=True):
                if passage.message == after and (
                    following.message > after if following else after == len(messages) - 1
                ):
                    return trace.text[passage.end : following.start if following else None]
        return None


def _forms(messages: list[Message]) -> Iterator[list[Message]]:
    """Templates differ in whether content is text or parts, arguments a dict or JSON, and no content "" or None."""
    has_calls = any("tool_calls" in message for message in messages)
    choices = (False, True) if has_calls else (False,)
    for as_parts, as_none, as_json in product((False, True), choices, choices):
        form = [dict(message) for message in messages]
        for message in form:
            if as_none and not message["content"]:
                message["content"] = None
            elif as_parts:
                message["content"] = [{"type": "text", "text": message["content"]}]
            if as_json and "tool_calls" in message:
                message["tool_calls"] = list(map(_with_json_arguments, message["tool_calls"]))
        yield form


def _with_json_arguments(tool_call: Message) -> Message:
    function = tool_call["function"]
    return {**tool_call, "function": {**function, "arguments": json.dumps(function["arguments"], ensure_ascii=False)}}
