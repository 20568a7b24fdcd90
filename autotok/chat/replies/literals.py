"""Values as models write them: JSON, with Python's strings and constants or with a template's own quotes."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any, NoReturn

JSON_STRING = r'"(?:[^"\\]++|\\.)*+"'
PYTHON_STRING = r"'(?:[^'\\]++|\\.)*+'"

_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_ESCAPE = re.compile(r"""\\(?:[\\'"abfnrtv]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})""")


def read_literal(text: str, quotes: Sequence[Sequence[str]] = (), bare_keys: bool = False, python: bool = True) -> Any:
    """Raises `ValueError`. Text between a pair of `quotes` is a string as it stands, without escapes."""
    kinds = [f"{re.escape(left)}(?P<quoted{n}>.*?){re.escape(right)}" for n, (left, right) in enumerate(quotes)]
    kinds.append(f"(?P<json>{JSON_STRING})")
    if python:
        kinds.append(f"(?P<python>{PYTHON_STRING})")
    if bare_keys:
        kinds.append(r"(?<=[{,])\s*+(?P<key>[\w$@.-][\w$@./ -]*+)(?=:)" if python else r"(?<=[{,])(?P<key>\w++)(?=:)")
    if python:
        kinds.append(r"\b(?P<constant>True|False|None)\b")
    spelled = re.sub("|".join(kinds), _as_json, text, flags=re.DOTALL)
    return json.loads(spelled, strict=False, parse_constant=_no_number) if python else json.loads(spelled)


def _as_json(match: re.Match[str]) -> str:
    text = match[match.lastgroup or 0]
    if match.lastgroup == "json":
        return text
    if match.lastgroup == "constant":
        return _CONSTANTS[text]
    if match.lastgroup == "python":
        text = _ESCAPE.sub(lambda escape: ast.literal_eval(f"'{escape[0]}'"), text[1:-1])
    return json.dumps(text)


def _no_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON value")
