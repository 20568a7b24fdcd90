"""Builds the message from the regions of a reply: reads each one's value, and sets bad tool calls apart."""

import copy
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from autotok.chat.conversation import Message, function_of
from autotok.chat.replies import errors
from autotok.chat.replies.arguments import typed_arguments
from autotok.chat.replies.errors import MalformedReply, Unreadable, malformed
from autotok.chat.replies.literals import RepeatedKeys, read_literal, well_formed
from autotok.chat.replies.schemas import Schema, required_of
from autotok.chat.replies.spelling import unescaped
from autotok.chat.replies.template import CALLS, CONTENT, Part, ResponseTemplate
from autotok.chat.replies.transforms import filled

Event = dict[str, Any]

INVALID_CALLS = "invalid_tool_calls"

_NEXT_ITEM = re.compile(r"\s*[\[,]\s*")


@dataclass(slots=True)
class Region:
    """One occurrence of a field in a reply."""

    part: Part
    opener: str = ""
    captures: dict[str, str] = field(default_factory=dict)
    body: list[str] = field(default_factory=list)
    closer: str | None = None  # None if it never came


class MessageBuilder:
    def __init__(self, template: ResponseTemplate, tools: dict[str, Schema] | None, strict: bool) -> None:
        self._template, self._rules, self._tools, self._strict = template, template.rules, tools, strict
        self._message = copy.deepcopy(template.defaults)
        self._texts: dict[str, list[str]] = {}  # of the fields with `join`

    def is_known_tool(self, name: str) -> bool:
        return self._tools is None or name in self._tools

    def separator(self, part: Part) -> str:
        """What stands before the next text of a field. A derived template says "", since SGLang takes nothing else."""
        if part.spec.join is None or (part.name not in self._texts and self._message.get(part.name) is None):
            return ""
        return part.spec.join or ("\n" if self._rules else "")

    def add(self, region: Region) -> list[Event]:
        """Store the value of a region, and give the events that end it."""
        part, text = region.part, "".join(region.body)
        try:
            if part.name == CALLS and (self._rules or not self._strict):
                return self._add_calls(region, text)
            value = self._typed(self._value(region, text), part)
        except (ValueError, RecursionError) as error:
            if self._strict:
                raise malformed(part.name, error, unescaped(region.opener + text)) from None
            if part.name == CALLS:
                return [self._set_apart(region.opener + text + (region.closer or ""), error)]
            value = unescaped(text).strip()
        return [self._store(part, value)]

    def message(self) -> Message:
        """Empty fields are left out, but a chat template needs either calls or content."""
        template = self._template
        message = self._message | {name: "".join(texts) for name, texts in self._texts.items()}
        missing = [part.name for part in template.parts if not part.spec.optional and part.name not in message]
        if missing and self._strict:
            raise MalformedReply(f"The reply lacks {', '.join(missing)}, which the response template requires.")
        message = {k: v for k, v in message.items() if k in template.defaults or v not in (None, "", [], {})}
        if (self._rules or not self._strict) and CALLS not in message:
            message.setdefault(CONTENT, "")
        return message

    def _value(self, region: Region, text: str) -> Any:
        part, rules = region.part, self._rules
        if self._strict and rules and rules.stray and not part.opener and (stray := rules.stray.pattern.search(text)):
            raise ValueError(f"{stray[0]} stands where the chat template never writes it")
        value = part.read(text)
        if part.spec.transform_each:
            if not isinstance(value, list):
                raise ValueError("a list of objects was expected")
            value = [self._transformed(region, item) for item in value]
        else:
            value = self._transformed(region, value)
        if part.spec.join is not None and not isinstance(value, str):
            raise ValueError("`join` needs text")
        return value

    def _transformed(self, region: Region, value: Any) -> Any:
        spec = region.part.spec
        if spec.transform is None:
            return value
        if spec.transform_each and not isinstance(value, dict):
            raise ValueError("a list of objects was expected")
        values = region.captures | (value if spec.transform_each else {"content": value})
        return filled(spec.transform, values, ("id",) if self._rules else ())

    def _typed(self, value: Any, part: Part) -> Any:
        """A tool call, or a list of them, with typed arguments. Any other value stays as it is."""
        match value:
            case list():
                return [self._typed(item, part) for item in value]
            case {"function": {"name": str(name), "arguments": dict(arguments)}}:
                if "value_parser_by" not in part.spec.content_args:  # there the reply itself says each type
                    quotes_strings = bool(self._rules) or part.spec.content in ("json", "python-call-list")
                    arguments = typed_arguments(arguments, (self._tools or {}).get(name, {}), quotes_strings)
                return value | {"function": value["function"] | {"arguments": arguments}}
        return value

    def _store(self, part: Part, value: Any) -> Event:
        spec, name = part.spec, part.name
        if spec.join is not None:
            if value or not self._rules:
                separator = self.separator(part)
                self._texts.setdefault(name, [self._message.get(name) or ""]).append(separator + value)
        elif spec.repeats:
            self._message.setdefault(name, []).append(value)
        elif self._rules and spec.transform_each:
            self._message.setdefault(name, []).extend(value)
        else:
            self._message[name] = value
        return {"type": "region_close", "field": name, "value": value}

    # Tool calls

    def _add_calls(self, region: Region, text: str) -> list[Event]:
        part, calls, events = region.part, [], []
        try:
            content = self._call_content(region, text)
        except (ValueError, RecursionError) as error:
            content, rest = _whole_items(text) if part.spec.transform_each and not self._strict else ([], text)
            if not content:
                raise
            events.append(self._set_apart(rest, error))
        is_list = isinstance(content, list) and (part.spec.transform_each or part.spec.transform is None)
        for item in content if is_list else [content]:
            try:
                calls.append(self._call(region, item))
            except (ValueError, RecursionError) as error:
                if self._strict or not is_list:
                    raise
                events.append(self._set_apart(json.dumps(well_formed(item), ensure_ascii=False), error))
        return [self._store(part, calls if is_list else calls[0]), *events] if calls else events

    def _call_content(self, region: Region, text: str) -> Any:
        part, is_open = region.part, region.closer is None
        cut_short = Unreadable(errors.CUT_SHORT, "the call is cut short")
        if self._rules and part is self._rules.broken_call:
            raise cut_short if is_open else Unreadable(errors.INVALID_CALL, "the call does not begin like a call")
        if is_open and part.closer and part.spec.content in ("xml-inline", "kv-lines"):
            raise cut_short
        if not is_open and not text.strip() and part.spec.content == "json":
            return {}
        try:
            return part.read(text)
        except ValueError as error:
            if is_open and _could_go_on(text, error.__cause__):
                raise cut_short from None
            raise

    def _call(self, region: Region, content: Any) -> Message:
        is_bare = not any(map(str.strip, region.body))
        if self._rules and (key := _missing_arguments(region.part, content)):
            content, is_bare = content | {key: {}}, True
        call = self._transformed(region, content)
        function = function_of(call) if isinstance(call, dict) else {}
        name, arguments = function.get("name"), function.get("arguments")
        if isinstance(arguments, str):  # as the APIs of model hosts spell them
            with suppress(ValueError):
                arguments = function["arguments"] = read_literal(arguments)
        if not (name and isinstance(name, str) and isinstance(arguments, dict)):
            raise Unreadable(errors.INVALID_CALL, "a call needs a name and an object of arguments")
        for value in (content, arguments):
            if isinstance(value, RepeatedKeys):
                raise Unreadable(errors.REPEATED_ARGUMENT, f"{value.repeated!r} is given twice")
        if not self._strict and not self.is_known_tool(name):
            raise Unreadable(errors.UNKNOWN_TOOL, f"there is no tool {name!r:.80}")
        if is_bare and region.part.spec.content == "json" and required_of((self._tools or {}).get(name, {})):
            raise Unreadable(errors.INVALID_CALL, f"the call has no arguments, but {name!r:.80} requires some")
        return dict(well_formed(self._typed(call, region.part)))

    def _set_apart(self, text: str, error: Exception) -> Event:
        reason = error.reason if isinstance(error, Unreadable) else errors.INVALID_CALL
        report = {"text": unescaped(text).strip(), "reason": reason, "error": str(error)}
        self._message.setdefault(INVALID_CALLS, []).append(report)
        return {"type": "region_malformed", "field": CALLS, **report}


def source_of(part: Part, key: str) -> list[str]:
    """The path of the placeholder that gives a call's "name", "arguments" or "id"; empty if there is none."""
    shape = part.spec.transform
    placeholder = (shape | function_of(shape)).get(key) if isinstance(shape, dict) else None
    return placeholder[1:-1].split(".") if isinstance(placeholder, str) and placeholder.startswith("{") else []


def _missing_arguments(part: Part, content: Any) -> str | None:
    """The key of the arguments, if the JSON of a call has nothing but its name and labels."""
    name, arguments, call_id = (source_of(part, key)[-1:] for key in ("name", "arguments", "id"))
    if arguments == ["content"] or not isinstance(content, dict) or isinstance(content, RepeatedKeys):
        return None
    return arguments[0] if arguments and content.keys() <= {*name, *call_id, "type"} else None


def _could_go_on(text: str, error: BaseException | None) -> bool:
    if isinstance(error, json.JSONDecodeError) and (error.pos >= len(error.doc) or "Unterminated" in error.msg):
        return True
    return not text.rstrip().endswith(("}", "]"))


def _whole_items(text: str) -> tuple[list[Any], str]:
    """The items with which a broken JSON list begins, and the text after them."""
    text, items, at = unescaped(text), [], 0
    with suppress(ValueError, RecursionError):
        while start := _NEXT_ITEM.match(text, at):
            end = json.JSONDecoder().raw_decode(text, start.end())[1]
            items.append(read_literal(text[start.end() : end]))
            at = end
    return items, text[at:].lstrip(", ")
