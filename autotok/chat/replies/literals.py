"""Values as models write them: JSON, with Python's strings and constants or with a template's own quotes."""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from autotok.chat.replies.spelling import unescaped

JSON_STRING = r'"(?:[^"\\]++|\\.)*+"'
PYTHON_STRING = r"'(?:[^'\\]++|\\.)*+'"
_STRING = f"{JSON_STRING}|{PYTHON_STRING}"
_NESTED = rf"""(?P<nested>[\[{{](?:{_STRING}|[^\[\]{{}}"']++|(?&nested))*+[\]}}])"""
LITERAL = rf"(?P<value>{_STRING}|{_NESTED}|[\w.+-]++)"  # for the regex package

_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_ESCAPE = re.compile(r"""\\(?:[\\/'"abfnrtv]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})""")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class RepeatedKeys(dict[str, Any]):
    """An object that was written with the key `repeated` twice. It has the last value."""

    repeated: str


def read_literal(text: str, quotes: Sequence[Sequence[str]] = (), bare_keys: bool = False, python: bool = True) -> Any:
    """Raises `ValueError`. Text between a pair of `quotes` is a string as it stands, without escapes."""
    kinds = [f"{re.escape(left)}(?P<quoted{n}>.*?){re.escape(right)}" for n, (left, right) in enumerate(quotes)]
    openers = [*(re.escape(left) for left, _ in quotes), '"']
    kinds.append(f"(?P<json>{JSON_STRING})")
    if python:
        kinds += f"(?P<python>{PYTHON_STRING})", r"\b(?P<constant>True|False|None)\b"
        openers.append("'")
    if bare_keys:
        key = r"[\w$@.-][\w$@./ -]*+" if python else r"\w++"
        kinds.append(rf"(?<=[{{,])\s*+(?P<key>{key})\s*+(?=:)")
    kinds.append(f"(?P<unclosed>(?:{'|'.join(openers)}).*)")  # or each later quote would be searched to the end again
    spelled = unescaped(re.sub("|".join(kinds), partial(_as_json, python), text, flags=re.DOTALL))
    if not python:
        return json.loads(spelled)
    return json.loads(spelled, strict=False, parse_constant=_no_number, object_pairs_hook=as_object)


def as_object(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        found = RepeatedKeys(found)
        found.repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return found


def well_formed(value: Any) -> Any:
    """Plain data that can be encoded: half of a surrogate pair, which JSON can spell, becomes U+FFFD."""
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [well_formed(item) for item in value]
    return _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


def _as_json(python: bool, match: re.Match[str]) -> str:
    kind = match.lastgroup
    text = unescaped(match[kind or 0])
    if kind == "json" and python and "\\'" in text:
        return _ESCAPE.sub(lambda escape: "'" if escape[0] == "\\'" else escape[0], text)
    if kind == "json":
        return text
    if kind == "unclosed":
        return '"'
    if kind == "constant":
        return _CONSTANTS[text]
    if kind == "python":
        text = _ESCAPE.sub(lambda escape: "/" if escape[0] == "\\/" else ast.literal_eval(f"'{escape[0]}'"), text[1:-1])
    return json.dumps(text)


def _no_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON value")
