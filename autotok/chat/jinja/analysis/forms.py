"""Learns which forms of message a template takes. Each question is tried at first need, and its answer is kept.

A form is only given up for one that is seen to work, so a template that fails on the probes gets what the caller gave.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import count, product
from typing import Any, NamedTuple

from autotok.chat.conversation import ASSISTANT, REASONING_FIELDS, SYSTEM, TOOL, USER, Message, role_of, text_part
from autotok.chat.errors import TemplateLimitError
from autotok.chat.forms import ABSENT, MessageForms, is_medium, medium_part
from autotok.chat.markers import MARKER
from autotok.chat.probes import (
    ANSWER,
    ANSWERED,
    ARGUMENTS,
    FOLLOW_UP,
    IDS,
    NAMES,
    QUESTION,
    RESULT,
    THOUGHT,
    TOOLS,
    WORDS,
    Prober,
    said,
)
from autotok.errors import AutotokError
from autotok.memo import lazy

_FIRST, _SECOND = "Zqfirst", "Zqsecond"
_LEAK = {"zqextra": "Zqleak"}  # no template reads this key, so it shows where one prints a whole part
_NUMBERED = re.compile(r"Zq\d+q")
_REMEMBERED = 64  # answers to each question; roles are the caller's, and may be anything
_MADE_UP_ROLE = "zqrole"
_LONG_ID = "call_Zq0123456789abcdefghij"
_MAX_WORDS_OF_A_PLACEHOLDER = 3  # "Picture 1:" is one; more is a notice that the model cannot see the medium


class _Call(NamedTuple):
    """One way to spell a tool call and its result."""

    as_text: bool = False
    content: Any = ""
    wrapped: bool = True
    typed: bool = True
    call_id: str | None = IDS[0]
    named_result: bool = True


class ProbedForms(MessageForms):
    def __init__(self, prober: Prober, words: Collection[str]) -> None:
        """`prober` renders messages as they are. `words` are the fields and values that the template knows by name."""
        super().__init__()
        self._prober, self._words = prober, words
        for question in (
            "takes_role",
            "takes_text",
            "takes_parts",
            "takes_part",
            "takes_only_reasoning",
            "takes_bare_tools",
            "placeholder",
            "_call_text",
        ):
            setattr(self, question, lru_cache(_REMEMBERED)(getattr(self, question)))

    def takes_role(self, role: str | None) -> bool:
        if role is None:
            return "role" not in self._words
        content = self._content_for(role_of({"role": role}), _FIRST)
        known, made_up = self._holding(role, content), self._holding(role, content, spelled=_MADE_UP_ROLE)
        # Many templates copy any role into the header, though the model has never seen it.
        return _FIRST in known and role in self._words and known.lower() != made_up.lower().replace(_MADE_UP_ROLE, role)

    def takes_text(self, role: str) -> bool:
        return _FIRST in self._holding(role, _FIRST)

    def takes_parts(self, role: str, several: bool) -> bool:
        words = (_FIRST, _SECOND) if several else (_FIRST,)
        return _is_whole(self._holding(role, [text_part(word) | _LEAK for word in words]), *words)

    def takes_value(self, role: str, value: Any) -> bool:
        text, without = self._holding(role, value), self._holding(role, "")
        if not text or text == without:
            return False
        if text.count(str(value)) > without.count(str(value)):
            return _prints_as_json(value)
        if not isinstance(value, dict | list | tuple):
            return True
        # A loop over a dict writes only its keys, and one over a list prints each item as Python does.
        marked = self._with_probe_words(value, count())
        text_of_marked = self._holding(role, marked)
        if re.search(f"'{_NUMBERED.pattern}'", text_of_marked):
            return False
        written = set(_NUMBERED.findall(text_of_marked))
        if role_of({"role": role}) == TOOL:
            return written.issuperset(_NUMBERED.findall(str(marked)))
        # Of a part in a shape of its own, the template may choose the fields.
        items = marked if isinstance(marked, list) else [marked]
        words = (_NUMBERED.findall(str(item)) for item in items if not is_medium(item))
        return not any(written.isdisjoint(of_item) for of_item in words if of_item)

    def takes_part(self, kind: str) -> bool:
        if kind != "thinking":
            return kind in self._words
        parts = [{"type": "thinking", "thinking": THOUGHT} | _LEAK, text_part(ANSWER)]
        return _is_whole(self._holding(ASSISTANT, parts), THOUGHT, ANSWER)

    def placeholder(self, role: str, kind: str) -> str | None:
        medium = medium_part(kind, "zq.png") | _LEAK
        text, without = (self._holding(role, [*media, text_part(_FIRST)]) for media in ([medium], []))
        if not _is_whole(text) or text == without:
            return None
        if not without:  # it insists on a medium, so there is nothing to compare with
            return ""
        if _word_count(text) - _word_count(without) > _MAX_WORDS_OF_A_PLACEHOLDER:
            return None
        if text.lower().count("unsupported") > without.lower().count("unsupported"):
            return None
        if markers := Counter(MARKER.findall(text)) - Counter(MARKER.findall(without)):
            return str(next(iter(markers)))
        return "" if len("".join(text.split())) > len("".join(without.split())) else None

    def takes_arguments(self, as_text: bool) -> bool:
        if not (usual := self._usual_call) or as_text == usual.as_text:
            return True
        return self._writes_alike(usual._replace(as_text=as_text))

    def takes_no_content(self, content: Any) -> bool:
        if not (usual := self._usual_call):  # so that the error is about the call
            return content == "" or not (self.takes_text(ASSISTANT) or self.takes_parts(ASSISTANT, False))
        form = usual._replace(content=content)
        # A template may write the end of the turn together with the content.
        ending, usual_ending = (self._call_text(each).rpartition(WORDS[-1])[2] for each in (form, usual))
        return self._writes(form) and ending == usual_ending

    def takes_only_reasoning(self) -> bool:
        asked, reply = self._said(USER, QUESTION), {"role": ASSISTANT, **dict.fromkeys(REASONING_FIELDS, THOUGHT)}
        text, usual = (
            self._text([asked, reply | more]) for more in ({}, {"content": self._content_for(ASSISTANT, "")})
        )
        return not usual or (
            THOUGHT in text and len(text) <= len(usual) and MARKER.findall(text)[-1:] == MARKER.findall(usual)[-1:]
        )

    def takes_bare_calls(self, wrapped: bool) -> bool:
        if not (usual := self._usual_call):
            return True
        text = self._call_text(bare := usual._replace(wrapped=wrapped, typed=False))
        return self._writes(bare) and not _has_a_gap(text, self._call_text(usual), "function")

    def takes_bare_tools(self) -> bool:
        asked = [self._said(USER, QUESTION)]
        wrapped, bare = (self._text(asked, self._prober._replace(tools=t)) for t in (TOOLS, [TOOLS[0]["function"]]))
        return NAMES[0] in bare or NAMES[0] not in wrapped

    def takes_ids(self, missing: bool) -> bool:
        return not (usual := self._usual_call) or self._writes(usual._replace(call_id=None if missing else _LONG_ID))

    def takes_nameless_results(self, with_id: bool) -> bool:
        if not (usual := self._usual_call):
            return True
        usual = usual if with_id else usual._replace(call_id=None)
        text = self._call_text(nameless := usual._replace(named_result=False))
        return self._writes(nameless) and not _has_a_gap(text, self._call_text(usual), NAMES[0])

    def reasoning_fields(self) -> tuple[str, ...]:
        standard, older, newer = REASONING_FIELDS
        reads_only_newer = newer in self._words and standard not in self._words and older not in self._words
        return REASONING_FIELDS if reads_only_newer else (standard, older)

    # Calls

    @lazy
    def _usual_call(self) -> _Call | None:
        """A form that the template writes, or None if it writes no calls."""
        forms = (_Call(as_text, content) for as_text, content in product((False, True), ("", ABSENT, None)))
        return next((form for form in forms if self._shows_call(form)), None)

    def _shows_call(self, form: _Call) -> bool:
        text = self._call_text(form)
        is_garbled = str(ARGUMENTS) in text or json.dumps(json.dumps(ARGUMENTS)) in text
        return all(word in text for word in WORDS) and not is_garbled

    def _writes(self, form: _Call) -> bool:
        """Whether this form shows all that the usual one does, and nothing that Python made of a missing value."""
        assert self._usual_call
        text, usual = self._call_text(form), self._call_text(self._usual_call)
        has_all = NAMES[0] in text and (RESULT in text or RESULT not in usual)
        return self._shows_call(form) and has_all and text.count("None") <= usual.count("None")

    def _writes_alike(self, form: _Call) -> bool:
        """A template may copy JSON text to where it would have written arguments in a syntax of its own."""
        assert self._usual_call
        text, usual = ("".join(self._call_text(each).split()) for each in (form, self._usual_call))
        return text == usual

    def _call_text(self, form: _Call) -> str:
        called, answer = self._call_messages(form, self._content_for(USER, RESULT))
        asked = self._said(USER, QUESTION)
        text = self._text([asked, called, answer]) or self._text([asked, called, answer | {"content": RESULT}])
        if text or TOOL in self._words:
            return text
        return self._text([asked, called])  # the template knows no results

    def _call_messages(self, form: _Call, output: Any) -> tuple[Message, Message]:
        function = {"name": NAMES[0], "arguments": json.dumps(ARGUMENTS) if form.as_text else ARGUMENTS}
        call: Message = {"id": form.call_id} if form.call_id else {}
        call |= {"type": "function"} if form.typed else {}
        call |= {"function": function} if form.wrapped else function
        called: Message = {"role": ASSISTANT, "tool_calls": [call]}
        if form.content is not ABSENT:
            called["content"] = None if form.content is None else self._content_for(ASSISTANT, "")
        answer = said(TOOL, output)
        answer |= {"tool_call_id": form.call_id} if form.call_id else {}
        answer |= {"name": NAMES[0]} if form.named_result else {}
        return called, answer

    # Content

    def _holding(self, role: str, content: Any, spelled: str | None = None) -> str:
        """The text of a short conversation in which a message of this role has this content."""
        message, usual_role = said(spelled or role, content), role_of({"role": role})
        if usual_role == USER:
            first = self._text([message]) or self._text([self._said(SYSTEM, FOLLOW_UP), message])
            return first + self._text([message, ANSWERED, message])
        asked = self._said(USER, QUESTION)
        if usual_role == SYSTEM:
            return self._text([message, asked]) + self._text([asked, message])
        if usual_role == TOOL and (usual := self._usual_call):
            called, answer = self._call_messages(usual, content)
            return self._text([asked, called, answer | message])
        if usual_role != TOOL:  # some templates drop the last reply, and some the reasoning of earlier ones
            return self._text([asked, message]) + self._text([asked, message, self._said(USER, FOLLOW_UP)])
        return self._text([asked, self._said(ASSISTANT, ANSWER), message])

    def _with_probe_words(self, value: Any, numbers: Iterator[int]) -> Any:
        """With a word of its own for each value, but for those that tell the template what a record is."""
        if isinstance(value, list | tuple):
            return [self._with_probe_words(item, numbers) for item in value]
        if isinstance(value, dict):
            return {
                key: item if self._steers(key, item) else self._with_probe_words(item, numbers)
                for key, item in value.items()
            }
        return f"Zq{next(numbers)}q" if value is not None else None

    def _steers(self, key: Any, value: Any) -> bool:
        return key == "tool_call_id" or (key == "type" and str(value) in self._words)

    def _said(self, role: str, text: str) -> Message:
        return said(role, text if role == SYSTEM else self._content_for(role, text))

    def _content_for(self, role: str, text: str) -> Any:
        return text if self.takes_text(role) or not self.takes_parts(role, False) else [text_part(text)]

    def _text(self, messages: Sequence[Message], prober: Prober | None = None) -> str:
        try:
            return (prober or self._prober).render(messages).text
        except TemplateLimitError:  # each further probe would take as long
            raise
        except AutotokError:
            return ""


def _is_whole(text: str, *words: str) -> bool:
    return bool(text) and all(word in text for word in words) and _LEAK["zqextra"] not in text


def _prints_as_json(value: Any) -> bool:
    return str(value) == json.dumps(value, skipkeys=True)


def _has_a_gap(text: str, whole: str, word: str) -> bool:
    """Whether `text` is `whole` with nothing, or a stand-in, at some of the places of the word."""
    pattern = f"(?:{re.escape(word)}|None|null|unknown|)".join(map(re.escape, whole.split(word)))
    return text != whole and re.fullmatch(pattern, text) is not None


def _word_count(text: str) -> int:
    return len(re.findall(r"\w+", MARKER.sub(lambda marker: marker[0] if " " in marker[0] else "", text)))
