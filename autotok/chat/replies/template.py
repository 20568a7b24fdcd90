"""A response template, as transformers 5 spells it in tokenizer_config.json, checked and compiled."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from autotok.chat.replies.contents import Reader, reader_for
from autotok.chat.replies.delimiters import Delimiter, union
from autotok.chat.replies.errors import InvalidResponseTemplate
from autotok.chat.replies.quotes import Quotes
from autotok.chat.replies.transforms import check_transform

RULES = "autotok_strict"  # among the `content_args` of the field "content", where other parsers pass over it
CALLS, CONTENT = "tool_calls", "content"
INTERRUPTED = "interrupted"  # a group that takes part where a call ends without its closer

_Text = Annotated[str, Field(min_length=1)]
_Literals = _Text | Annotated[list[_Text], Field(min_length=1)] | None


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _FieldSpec(_Closed):
    open: _Literals = None
    open_pattern: str | None = None
    close: _Literals = None
    close_pattern: str | None = None
    content: str = "text"
    content_args: dict[str, Any] = {}
    repeats: bool = False
    join: str | None = None
    optional: bool = True
    transform: Any = None
    transform_each: bool = False


class _TemplateSpec(_Closed):
    version: Literal[1] = 1
    defaults: dict[str, Any] = {}
    fields: Annotated[dict[str, _FieldSpec], Field(min_length=1)]
    start_anchor: _Literals = None
    start_anchor_pattern: str | None = None


class _RulesSpec(_Closed):
    end: list[_Text] | None = None
    stray: _Literals = None
    call_start: _Literals = None
    call_end: list[_Text] = []
    verbatim: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = []


class Part(NamedTuple):
    """One field of the message. The one without `opener` takes all text that is in no other."""

    name: str
    opener: Delimiter | None
    closer: Delimiter | None
    read: Reader
    is_structured: bool  # so that its text is not yet its value
    is_stripped: bool  # its value is its text, without the space around it
    spec: _FieldSpec


class Rules(NamedTuple):
    """What a derived template knows beyond the format of transformers."""

    end: Delimiter | None  # of the turn
    stray: Delimiter | None  # the markers that no answer holds
    end_tokens: tuple[str, ...]
    call_ends: tuple[str, ...] = ()
    quotes: Quotes | None = None  # the strings of a call, in which its closer is text
    broken_call: Part | None = None  # starts with the marker of a call, but does not go on like one


class ResponseTemplate(NamedTuple):
    anchor: Delimiter
    parts: tuple[Part, ...]
    rest: Part | None
    defaults: dict[str, Any]
    rules: Rules | None
    any_between: Delimiter | None  # all delimiters that may follow text between the other parts, for one search


def compile_response_template(template: Mapping[str, Any]) -> ResponseTemplate:
    """Raise `ChatTemplateError` for a template that is not valid."""
    try:
        return _compile(json.dumps(template))
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidResponseTemplate(
            f"{'.'.join(map(str, first['loc'])) or 'its top level'}: {first['msg']}"
        ) from None
    except (TypeError, RecursionError) as error:
        raise InvalidResponseTemplate(f"it has to be plain JSON data ({error})") from None


@lru_cache(maxsize=64)
def _compile(text: str) -> ResponseTemplate:
    spec = _TemplateSpec.model_validate(json.loads(text))
    if not (anchor := _delimiter(spec, "start_anchor", "")):
        raise InvalidResponseTemplate("it needs `start_anchor` or `start_anchor_pattern`")
    given = spec.fields[CONTENT].content_args.pop(RULES, None) if CONTENT in spec.fields else None
    parts = tuple(_part(name, field, given is not None) for name, field in spec.fields.items())
    rules = None
    if given is not None:
        parts, rules = _with_rules(parts, _RulesSpec.model_validate(given))
    rest = [part for part in parts if not part.opener]
    if len(rest) > 1:
        raise InvalidResponseTemplate(
            f"only one field may lack `open` and `open_pattern`, but {[p.name for p in rest]} do"
        )
    between = [part.opener or part.closer for part in (*parts, rules and rules.broken_call) if part]
    any_between = union([delimiter for delimiter in between if delimiter])
    return ResponseTemplate(anchor, parts, rest[0] if rest else None, spec.defaults, rules, any_between)


def _with_rules(parts: tuple[Part, ...], spec: _RulesSpec) -> tuple[tuple[Part, ...], Rules]:
    end, stray, start = (_delimiter(spec, key, "") for key in ("end", "stray", "call_start"))
    calls = next((part for part in parts if part.name == CALLS), None)
    if not (calls and calls.opener and calls.closer):
        return parts, Rules(end, stray, tuple(spec.end or ()))
    broken = None
    if start:
        ending = "|".join([*map(re.escape, spec.call_end), f"(?={_any_of(calls.opener, end)})"])
        broken = calls._replace(opener=start, closer=Delimiter([], ending, RULES))
    closer = Delimiter([], f"{_any_of(calls.closer)}|(?P<{INTERRUPTED}>)(?={_any_of(start, end)})", RULES)
    quotes = Quotes(spec.verbatim, calls.spec.content_args.get("string_delims", ()))
    parts = tuple(part._replace(closer=closer) if part is calls else part for part in parts)
    return parts, Rules(end, stray, tuple(spec.end or ()), tuple(spec.call_end), quotes, broken)


def _any_of(*delimiters: Delimiter | None) -> str:
    return "|".join(f"(?:{delimiter.pattern.pattern})" for delimiter in delimiters if delimiter) or "(?!)"


def _part(name: str, spec: _FieldSpec, derived: bool) -> Part:
    where = f"fields.{name}."
    opener, closer = _delimiter(spec, "open", where), _delimiter(spec, "close", where)
    if spec.join is not None and not spec.repeats:
        raise InvalidResponseTemplate(f"{where}join needs `repeats`")
    if spec.transform is None and spec.transform_each:
        raise InvalidResponseTemplate(f"{where}transform_each needs a `transform`")
    if spec.transform is None and any(side and side.pattern.groupindex for side in (opener, closer)):
        raise InvalidResponseTemplate(f"the named groups of fields.{name} are lost without a `transform`")
    check_transform(spec.transform, f"{where}transform")
    read = reader_for(spec.content, spec.content_args, f"{where}content", derived)
    is_structured = spec.content in ("json", "xml-inline", "kv-lines", "python-call-list")
    is_stripped = spec.content == "text" and spec.content_args.get("strip", True)
    return Part(name, opener, closer, read, is_structured, is_stripped, spec)


def _delimiter(spec: BaseModel, key: str, where: str) -> Delimiter | None:
    literals, pattern = getattr(spec, key), getattr(spec, f"{key}_pattern", None)
    if literals is None and pattern is None:
        return None
    if literals is not None and pattern is not None:
        raise InvalidResponseTemplate(f"{where}{key} and {key}_pattern exclude each other")
    return Delimiter([literals] if isinstance(literals, str) else literals or [], pattern, f"{where}{key}_pattern")
