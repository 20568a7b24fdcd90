"""The ways in which a chat template may write a tool call's arguments. Each is a guess, until the probes confirm it."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from autotok.chat.probes import ARGUMENTS, IDS, KEYS, NAMES, WORDS
from autotok.chat.replies.literals import JSON_STRING, LITERAL
from autotok.chat.replies.patterns import MarkerPatterns
from autotok.chat.replies.samples import NUMBERS, Reply, ReplyWriter

BODY = "Zqbody"  # stands for the text that the field `tool_calls` reads

BARE_KEY, KEY_IN_TAG = r"[\w$@.-]++", r'[^\n<>"]+?'


class Pair(NamedTuple):
    """The text around one argument, and between two."""

    opener: str
    middle: str
    closer: str
    separator: str

    def spelled(self, values: tuple[Any, ...]) -> str:
        pairs = zip(KEYS, values, strict=True)
        return self.separator.join(f"{self.opener}{key}{self.middle}{value}{self.closer}" for key, value in pairs)


class CallSyntax(NamedTuple):
    writer: ReplyWriter
    field: dict[str, Any]  # of the response template, without its delimiters
    mark: Callable[[str], str]  # replaces each call's body in a rendered probe with BODY
    body_start: str = ""  # a pattern that tells a body from prose, where no marker does
    pairs: tuple[Pair, Pair] | None = None  # around a string and around any other value; None for JSON
    verbatim: Sequence[list[str]] = ()  # the patterns before and after each kind of value that has no escapes


def call_syntaxes(writer: ReplyWriter, markers: MarkerPatterns) -> list[CallSyntax]:
    return list(_as_json(writer, markers)) or list(_as_pairs(writer, markers))


def _field(content: str, name: str = "{name}", arguments: str = "{content}", **options: Any) -> dict[str, Any]:
    transform = {"type": "function", "function": {"name": name, "arguments": arguments}}
    return {"repeats": True, "content": content, "transform": transform} | (
        {"content_args": options} if options else {}
    )


def _json_values(text: str) -> Iterator[tuple[int, int, Any]]:
    """Each object and array, outer ones first."""
    for bracket in re.finditer(r"[\[{]", text):
        with suppress(ValueError, RecursionError):
            value, end = json.JSONDecoder().raw_decode(text, bracket.start())
            yield bracket.start(), end, value


def _path(value: Any, *wanted: Any) -> list[str] | None:
    """The keys that lead to one of the wanted values."""
    if value in wanted:
        return []
    for key, item in value.items() if isinstance(value, dict) else ():
        if re.fullmatch(r"\w+", key) and (path := _path(item, *wanted)) is not None:
            return [key, *path]
    return None


def _is_body(value: Any) -> bool:
    """The arguments, a call that holds them beside its name, or a list of such calls."""
    call = value[0] if isinstance(value, list) and value else value
    return bool(value == ARGUMENTS or (_path(call, *NAMES) and _path(call, ARGUMENTS, json.dumps(ARGUMENTS))))


def _mark_json(text: str, is_body: Callable[[Any], bool] = _is_body) -> str:
    for start, end, value in _json_values(text):
        if is_body(value):
            return text[:start] + BODY + _mark_json(text[end:], is_body)
    return text


def mark_json_arguments(text: str) -> str:
    """Like a syntax's `mark`, but what the JSON has around the arguments stays."""
    return _mark_json(text, lambda value: value == ARGUMENTS)


def _as_json(writer: ReplyWriter, markers: MarkerPatterns) -> Iterator[CallSyntax]:
    text = writer.turn(Reply(calls=[ARGUMENTS]))
    for start, end, value in _json_values(text):
        if value == ARGUMENTS:
            yield CallSyntax(writer, _field("json"), _mark_json, r"\{")
            return
        if _is_body(value):
            listed = isinstance(value, list)
            call, root = (value[0], []) if listed else (value, ["content"])
            paths = [_path(call, *wanted) for wanted in (NAMES, (ARGUMENTS, json.dumps(ARGUMENTS)), IDS)]
            name, arguments, call_id = ("{" + ".".join([*root, *path]) + "}" if path else "" for path in paths)
            field = _field("json", name, arguments)
            if listed:
                field.update(repeats=False, transform_each=True)
            if call_id:
                field["transform"]["id"] = call_id
            opening = text[start:end].partition(KEYS[0])[0].rpartition(":")[0]
            yield CallSyntax(writer, field, _mark_json, _json_start(opening, markers))
            return


def _json_start(opening: str, markers: MarkerPatterns) -> str:
    """Models space their JSON as they like, and may put a `"type": "function"` first."""
    pieces = [markers.pattern(piece) for piece in re.findall(rf"{JSON_STRING}|\S", opening)]
    first_key = pieces.index(r"\{") + 1
    pieces.insert(first_key, r'(?:"type"\s*+:\s*+"function"\s*+,)?')
    return r"\s*+".join(pieces)


def _pair(writer: ReplyWriter, markers: MarkerPatterns, values: tuple[Any, ...]) -> Pair | None:
    text = writer.turn(Reply(calls=[dict(zip(KEYS, values, strict=True))]))
    found = re.fullmatch(f".*{NAMES[0]}(.*?){KEYS[0]}(.*?){values[0]}(.*?){KEYS[1]}.*?{values[1]}(.*)", text, re.DOTALL)
    if not found:
        return None
    before, middle, between, behind = found.groups()
    closer = markers.shared_start(between, behind).rstrip()
    opener = markers.shared_end(before, between[len(closer) :]).lstrip()
    return Pair(opener, middle, closer, between[len(closer) : len(between) - len(opener)])


def _as_pairs(writer: ReplyWriter, markers: MarkerPatterns) -> Iterator[CallSyntax]:
    """Tags as in XML, keywords as in Python, or JSON with quotes of the template's own."""
    word, number = _pair(writer, markers, WORDS), _pair(writer, markers, NUMBERS)
    if not word or not number:
        return
    body = word.spelled(WORDS)
    if number == ("", ":", "", ",") and word.closer:
        field = _field("json", unquoted_keys=True, string_delims=[[word.middle[1:], word.closer]])
        yield CallSyntax(writer, field, lambda text: text.replace(f"{{{body}}}", BODY), r"\{", (word, number))
        return

    def tags(value: str, unescaped: Sequence[Pair], **options: Any) -> CallSyntax:
        tag = rf"\s*+{opener}\s*+(?P<key>{key}){value}" + (rf"(?:\s*+{separator})?" if separator else "")
        before = rf"{opener}\s*+{key}" if opener else ""
        quotes = [[before + markers.pattern(pair.middle), closer(pair)] for pair in unescaped]
        field = _field("xml-inline", tag_pattern=tag, **options)
        return CallSyntax(writer, field, lambda text: text.replace(body, BODY), "", (word, number), quotes)

    def closer(pair: Pair) -> str:
        """Unless another argument or the end of the call follows, it is a part of the value."""
        return rf"{markers.pattern(pair.closer)}(?=\s*+(?:{separator}\s*+{opener}{key}{sign}|\Z))"

    def verbatim(pair: Pair) -> str:
        """Only the white space that the template adds is taken off a value."""
        lead, trail = pair.middle[len(pair.middle.rstrip()) :], pair.closer[: -len(pair.closer.lstrip()) or None]
        lead, trail = (f"(?:{space})?" if space else "" for space in (lead, trail))
        return f"{markers.pattern(pair.middle)}{lead}(?P<value>.*?){trail}{closer(pair)}"

    opener, separator, middle = map(markers.pattern, (number.opener, number.separator, number.middle))
    key = KEY_IN_TAG if opener else BARE_KEY
    sign = markers.pattern(markers.shared_start(word.middle, number.middle))
    if word == number:
        yield tags(verbatim(word), [word])
    elif number.closer:
        yield tags(f"(?:{verbatim(word)}(?P<string>)|{verbatim(number)})", [word, number])
    else:
        yield tags(rf"\s*+{middle}\s*+{LITERAL}", [], value_parser={"name": "json"})
        yield tags(f"(?:{verbatim(word)}(?P<string>)|{middle}{LITERAL})", [word])
