"""A derived response template for transformers, TRL, vLLM and SGLang, whose parsers know none of our own rules."""

import copy
import re
from collections.abc import Iterator
from typing import Any

from autotok.chat.conversation import REASONING, REASONING_FIELDS
from autotok.chat.format import ChatFormat
from autotok.chat.probes import ARGUMENTS, KEYS, NAMES, WORDS
from autotok.chat.replies.calls import BODY
from autotok.chat.replies.derivation import failures, reply_syntax_of, response_template_of
from autotok.chat.replies.samples import AWKWARD, Reply
from autotok.chat.replies.syntax import ReplySyntax
from autotok.chat.replies.template import CALLS, CONTENT, RULES
from autotok.errors import ChatTemplateError

_SERVED = (CONTENT, CALLS, *REASONING_FIELDS[:2])  # vLLM and SGLang refuse any other field
# Some templates write Python's None into JSON. Other parsers then refuse that one call, and read all others.
_WITHOUT_NONE = AWKWARD | {"f_list": [1, "two, 'three']", {"five": [True]}]}


def portable_response_template(chat_format: ChatFormat) -> dict[str, Any]:
    """`ChatTemplateError` if the probes are not read back without our rules."""
    template = response_template_of(chat_format)
    if chat_format.response_template() or isinstance(syntax := reply_syntax_of(chat_format), str):
        return template
    reason = "lists in Python's spelling would stay text"
    for candidate in _candidates(template, syntax):
        plain = copy.deepcopy(candidate)
        del plain["fields"][CONTENT]["content_args"][RULES]
        if not (reason := next(failures(plain, syntax.writer, _WITHOUT_NONE), "")):
            fields = candidate["fields"].items()
            return candidate | {"fields": {name if name in _SERVED else REASONING: f for name, f in fields}}
    raise ChatTemplateError(
        f"Only autotok could read replies with the derived response template. In other parsers, {reason}. "
        "Leave out --response-template, or write a `response_template` into tokenizer_config.json yourself."
    )


def _candidates(template: dict[str, Any], syntax: ReplySyntax) -> Iterator[dict[str, Any]]:
    if not syntax.calls:
        yield template
        return
    turn = syntax.writer.turn(Reply(calls=[{KEYS[0]: [WORDS[0]]}]))
    if f"['{WORDS[0]}']" not in turn:
        yield template
    marked = syntax.calls.mark(syntax.writer.turn(Reply(calls=[ARGUMENTS])))
    if len(sides := re.split(rf"\s*\[{NAMES[0]}\({BODY}\)\]\s*", marked)) == 2:
        opener, closer = syntax.markers.split(sides[0])[-2:], syntax.markers.split(sides[1])[:2]
        if len(opener) == len(closer) == 2 and not opener[1] and not closer[0]:
            call = {"type": "function", "function": {"name": "{name}", "arguments": "{arguments}"}}
            field = {"open": opener[0], "close": closer[1], "content": "python-call-list"}
            field_of_calls = field | {"transform": call, "transform_each": True}
            yield template | {"fields": template["fields"] | {CALLS: field_of_calls}}
