"""The `content` of a field: how its text becomes a value. Each reader raises `ValueError` on text that does not fit."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from autotok.chat.replies.arguments import Untyped
from autotok.chat.replies.delimiters import PATTERN_SECONDS, compile_pattern
from autotok.chat.replies.errors import INVALID_CALL, INVALID_JSON, InvalidResponseTemplate, Unreadable
from autotok.chat.replies.literals import as_object, read_literal
from autotok.chat.replies.python_calls import read_call_list
from autotok.chat.replies.spelling import unescaped

Reader = Callable[[str], Any]

_Text = Annotated[str, Field(min_length=1)]


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _ValueParser(_Closed):
    name: str = "text"
    args: dict[str, Any] = {}


class _ValueParserBy(_Closed):
    group: str
    parsers: dict[str, _ValueParser]


class _Options(_Closed):
    """The `content_args` of all kinds of content."""

    strip: bool = True
    unquoted_keys: bool = False
    string_delims: list[tuple[_Text, _Text]] = []
    allow_non_json: bool = False
    tag_pattern: str | None = None
    merge_duplicates: bool = False
    line_sep: _Text = "\n"
    kv_sep: _Text = ":"
    value_parser: _ValueParser | None = None
    value_parser_by: _ValueParserBy | None = None

    def text(self, text: str) -> str:
        return unescaped(text.strip() if self.strip else text)


def reader_for(kind: str, arguments: Mapping[str, Any], where: str, derived: bool) -> Reader:
    """The reader of a `derived` template also takes Python's literals for JSON, and refuses to pass over any text."""
    options = _Options.model_validate(arguments)
    inner = options.value_parser
    value = reader_for(inner.name, inner.args, f"{where}_args.value_parser", derived) if inner else unescaped
    if kind == "xml-inline":
        return _tag_reader(options, value, f"{where}_args", derived)
    readers: dict[str, Reader] = {
        "text": options.text,
        "int": int,
        "float": float,
        "bool": lambda text: options.text(text).lower() in ("true", "1"),
        "json": lambda text: _json(text, options, derived),
        "python-call-list": read_call_list,
        "kv-lines": lambda text: _lines(text, options, value),
    }
    if kind not in readers:
        raise InvalidResponseTemplate(f"{where} is {kind!r}, and not one of {', '.join(readers)} and xml-inline")
    return readers[kind]


def _json(text: str, options: _Options, python: bool) -> Any:
    try:
        return read_literal(text, options.string_delims, options.unquoted_keys, python)
    except ValueError as error:
        if options.allow_non_json:
            return options.text(text)
        raise Unreadable(INVALID_JSON, f"it is not JSON ({getattr(error, 'msg', error)})") from error


def _lines(text: str, options: _Options, value: Reader) -> dict[str, Any]:
    lines = [options.text(line).partition(options.kv_sep) for line in text.split(options.line_sep)]
    return {options.text(key): value(options.text(rest)) for key, separator, rest in lines if separator}


def _tag_reader(options: _Options, value: Reader, where: str, derived: bool) -> Reader:
    pattern, by = compile_pattern(options.tag_pattern or "", f"{where}.tag_pattern"), options.value_parser_by
    for group in ("key", by.group) if by else ("key",):
        if group not in pattern.groupindex:
            raise InvalidResponseTemplate(f"{where}.tag_pattern needs a group named `{group}`")
    readers = {
        captured: reader_for(parser.name, parser.args, f"{where}.value_parser_by", derived)
        for captured, parser in (by.parsers.items() if by else ())
    }

    def typed(match: Any) -> Any:
        """In a derived template, a group named `string` takes part where the reply marks the value as a string."""
        text = match.groupdict().get("value") or ""
        if by:
            return readers.get(match[by.group], value)(text)
        if not derived or options.value_parser:
            return value(text)
        if "string" not in pattern.groupindex:
            return Untyped(unescaped(text))
        return _json(text, options, python=True) if match["string"] is None else unescaped(text)

    def read(text: str) -> dict[str, Any]:
        pairs, end = [], 0
        search = pattern.scanner(text, timeout=PATTERN_SECONDS)
        for match in iter(search.match if derived else search.search, None):
            pairs.append((unescaped(match["key"] or ""), typed(match)))
            end = match.end()
        if derived and text[end:].strip():
            raise Unreadable(INVALID_CALL, f"{unescaped(text[end:]).strip()[:40]!r} starts no whole argument")
        if options.merge_duplicates:
            return _merged(pairs)
        return as_object(pairs) if derived else dict(pairs)

    return read


def _merged(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    grouped: dict[str, list[Any]] = {}
    for key, item in pairs:
        grouped.setdefault(key, []).append(item)
    return {key: items if len(items) > 1 else items[0] for key, items in grouped.items()}
