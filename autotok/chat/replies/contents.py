"""The `content` of a field: how its text becomes a value. Each reader raises `ValueError` on text that does not fit."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from autotok.chat.replies.arguments import Untyped
from autotok.chat.replies.delimiters import PATTERN_SECONDS, compile_pattern
from autotok.chat.replies.errors import InvalidResponseTemplate
from autotok.chat.replies.literals import read_literal

Reader = Callable[[str], Any]

_Text = Annotated[str, Field(min_length=1)]


class _ValueParser(BaseModel):
    name: str = "text"
    args: dict[str, Any] = {}


class _Options(BaseModel):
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

    def text(self, text: str) -> str:
        return text.strip() if self.strip else text


def reader_for(kind: str, arguments: Mapping[str, Any], where: str, strict: bool) -> Reader:
    """A `strict` reader also takes Python's literals for JSON, and refuses to pass over any text."""
    options = _Options.model_validate(arguments)
    inner = options.value_parser
    value = reader_for(inner.name, inner.args, f"{where}_args.value_parser", strict) if inner else str
    if kind == "xml-inline":
        return _tag_reader(options, value, f"{where}_args.tag_pattern", strict)
    readers: dict[str, Reader] = {
        "text": options.text,
        "int": int,
        "float": float,
        "bool": lambda text: options.text(text).lower() in ("true", "1"),
        "json": lambda text: _json(text, options, strict),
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
        raise ValueError(f"it is not JSON ({getattr(error, 'msg', error)})") from None


def _lines(text: str, options: _Options, value: Reader) -> dict[str, Any]:
    lines = [options.text(line).partition(options.kv_sep) for line in text.split(options.line_sep)]
    return {options.text(key): value(options.text(rest)) for key, separator, rest in lines if separator}


def _tag_reader(options: _Options, value: Reader, where: str, strict: bool) -> Reader:
    pattern = compile_pattern(options.tag_pattern or "", where)
    if "key" not in pattern.groupindex:
        raise InvalidResponseTemplate(f"{where} needs a group named `key`")

    def typed(match: Any) -> Any:
        """A group named `string` takes part where the reply marks the value as a string."""
        text = match.groupdict().get("value") or ""
        if not strict or options.value_parser:
            return value(text)
        if "string" not in pattern.groupindex:
            return Untyped(text)
        return read_literal(text) if match["string"] is None else text

    def read(text: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        end = 0
        search = pattern.scanner(text, timeout=PATTERN_SECONDS)
        for match in iter(search.match if strict else search.search, None):
            key, item, end = match["key"], typed(match), match.end()
            if options.merge_duplicates and key in found:
                item = [*found[key], item] if isinstance(found[key], list) else [found[key], item]
            found[key] = item
        if strict and text[end:].strip():
            raise ValueError("it holds more than whole arguments")
        return found

    return read
