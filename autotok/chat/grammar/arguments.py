"""The grammar of one tool's arguments: its JSON schema, in the syntax in which the chat template writes values."""

import re
from typing import Any

from autotok.chat.grammar.formats import (
    Format,
    any_text,
    no_grammar,
    one_of,
    optional,
    pattern,
    repeated,
    sequence,
    space,
    text,
)
from autotok.chat.probes import KEYS, WORDS
from autotok.chat.replies.calls import BARE_KEY, KEY_IN_TAG, CallSyntax, Pair
from autotok.chat.replies.samples import Reply
from autotok.chat.replies.schemas import Schema, alternatives, properties_of, required_of
from autotok.errors import InputError

_STYLE_OF_QUOTE = {'<|"|>': "gemma"}  # xgrammar's JSON with bare keys and other quotes
_DEFINITIONS = ("$defs", "definitions")
_NAMED_SCHEMAS = ("properties", "patternProperties", *_DEFINITIONS)
_SUBSCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_COMBINING = ("$ref", "anyOf", "oneOf", "allOf")
_OUTSIDE_DEFINITIONS = re.compile(r"#(?:$|/(?!\$defs/|definitions/))")
_ROOT = "autotok_parameters"  # the definition that holds the whole schema, for references into it
_MAX_DEPTH = 4  # of a value in Python's spelling; below that, it is JSON

_PYTHON_STRING = r"""'([^'\\\n]|\\[\\'"nrt]|\\x[0-9a-f]{2}|\\u[0-9a-f]{4})*'"""
_PYTHON_VALUES = r"""
value ::= string | number | "True" | "False" | "None" | array | object
array ::= "[" (value (", " value)*)? "]"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
number ::= "-"? ("0" | [1-9] [0-9]*) ("." [0-9]+)? ("e" [+-] [0-9]+)?
string ::= "'" ([^'\\\n] | escape)* "'" | "\"" ([^"\\\n] | escape)* "\""
escape ::= "\\" [\\'"nrt]
"""


class ArgumentGrammar:
    def __init__(self, calls: CallSyntax, excluded: list[str]) -> None:
        """No string may hold one of the `excluded` texts."""
        self._calls, self._excluded = calls, excluded
        sample = calls.writer.turn(Reply(calls=[{KEYS[1]: True, KEYS[0]: [WORDS[0]]}]))
        self._sorts_keys = sample.rfind(KEYS[0]) < sample.rfind(KEYS[1])
        self._writes_python = "True" in sample or f"'{WORDS[0]}'" in sample
        self._style = None if calls.pairs else "json"
        if delimiters := calls.field.get("content_args", {}).get("string_delims"):
            if (quote := delimiters[0][0]) not in _STYLE_OF_QUOTE:
                raise no_grammar(f"xgrammar has no JSON with {quote} for quotes")
            self._style = _STYLE_OF_QUOTE[quote]

    def of(self, name: str, parameters: Schema) -> Format:
        root = self._normalized(parameters)
        if f"'#/$defs/{_ROOT}" in repr(root):
            root["$defs"] = root.get("$defs", {}) | {_ROOT: dict(root)}
        shapes = [shape for shape in alternatives(root, root) if shape.get("type", "object") == "object"]
        if not shapes:
            raise InputError(f"The parameters of the tool {name!r} allow no object. Give them the type 'object'.")
        if self._calls.pairs and not self._style:
            return one_of(self._pairs(name, shape, root, *self._calls.pairs) for shape in shapes)
        closed = [{"additionalProperties": False} | shape | {"type": "object"} for shape in shapes]
        return one_of(self._json(shape | {"properties": self._properties(shape)}, root) for shape in closed)

    def _normalized(self, schema: Any) -> Any:
        """With the keys in the template's order, and in a form that xgrammar reads rightly.

        It knows no `nullable`, and passes over a required name that is no property. A part of the schema may become
        its root, so each reference has to lead through the definitions, which go with every part.
        """
        if isinstance(schema, list):
            return list(map(self._normalized, schema))
        if not isinstance(schema, dict):
            return schema
        result = schema | {key: self._normalized(schema[key]) for key in _SUBSCHEMAS if key in schema}
        if isinstance(reference := schema.get("$ref"), str) and _OUTSIDE_DEFINITIONS.match(reference):
            result["$ref"] = f"#/$defs/{_ROOT}{reference[1:]}"
        if isinstance(properties := schema.get("properties"), dict):
            result["properties"] = {name: _with_required(value) for name, value in properties.items()}
        if "items" in schema:
            result["items"] = _with_required(result["items"])
        for key in _NAMED_SCHEMAS:
            if isinstance(named := result.get(key), dict):
                result[key] = {name: self._normalized(named[name]) for name in self._ordered(named)}
        return {"anyOf": [result, {"type": "null"}]} if result.pop("nullable", False) else result

    def _ordered(self, names: dict[str, Any]) -> list[str]:
        return sorted(names, key=str.lower) if self._sorts_keys else list(names)

    def _properties(self, shape: Schema) -> dict[str, Any]:
        properties = properties_of(shape)
        return {name: properties[name] for name in self._ordered(properties)}

    def _json(self, schema: Schema, root: Schema, closer: str = "") -> Format:
        node = {"type": "json_schema", "json_schema": schema | {key: root[key] for key in _DEFINITIONS if key in root}}
        options = {"style": self._style, "excludes": list(filter(None, [closer, *self._excluded]))}
        return node | {name: value for name, value in options.items() if value}

    # Tags and keywords

    def _pairs(self, name: str, shape: Schema, root: Schema, word: Pair, number: Pair) -> Format:
        items = {}
        for key, schema in self._properties(shape).items():
            if not re.fullmatch(KEY_IN_TAG if number.opener else BARE_KEY, key) or key != key.strip():
                raise InputError(f"The chat template cannot write the parameter {key!r} of {name!r}. Rename it.")
            allowed = alternatives(schema, root)
            values = [self._string(found, word) for found in allowed if found.get("type", "string") == "string"]
            for found in allowed:
                if found.get("type") != "string":
                    values.append(self._other(found, root, number))
            if not values:
                raise InputError(f"The schema of the parameter {key!r} of {name!r} allows no value. Correct it.")
            items[key] = sequence(number.opener + key, one_of(values))
        separator = text(number.separator) if number.separator.strip() else None
        if separator:
            return _members(items, required_of(shape), separator)
        spaced = {key: sequence(item, space()) for key, item in items.items()}
        return sequence(*(item if key in required_of(shape) else optional(item) for key, item in spaced.items()))

    def _string(self, schema: Schema, word: Pair) -> Format:
        closer = word.closer.strip()
        if not self._calls.verbatim:  # a literal with escapes
            return sequence(word.middle.removesuffix(closer), self._literal(schema | {"type": "string"}, {}))
        if "enum" in schema:
            value = one_of(map(text, schema["enum"]))
        elif len(closer) == 1:  # a quote, which ends the value before a comma, a bracket or a control token
            value = pattern(rf"([^{closer}]|{closer}[{closer}\s]*([^{closer}\s,)<]|<[A-Za-z/!]))*{closer}*")
        else:
            value = any_text([closer, *self._excluded])
        return sequence(word.middle, value, word.closer)

    def _other(self, schema: Schema, root: Schema, number: Pair) -> Format:
        return sequence(number.middle, self._literal(schema, root, number.closer.strip()), number.closer)

    def _literal(self, schema: Schema, root: Schema, closer: str = "", depth: int = 0) -> Format:
        as_json = self._json(schema, root, closer)
        as_python = self._python(schema, root, closer, depth) if self._writes_python and depth < _MAX_DEPTH else None
        return one_of([as_json, as_python]) if as_python else as_json

    def _python(self, schema: Schema, root: Schema, closer: str, depth: int) -> Format | None:
        """As `repr` writes the value; None where that is JSON, or could not keep to the schema."""

        def inner(member: Any) -> Format:
            return one_of(self._literal(found, root, closer, depth + 1) for found in alternatives(member, root) or [{}])

        kind = schema.get("type")
        if "enum" in schema:
            return one_of(text(repr(value)) for value in schema["enum"])
        if kind in ("boolean", "null"):
            return pattern("True|False" if kind == "boolean" else "None")
        if kind == "string":
            return pattern(_PYTHON_STRING)
        if kind == "array" and "items" in schema and schema.get("maxItems") != 0 and "prefixItems" not in schema:
            least, item = schema.get("minItems", 0), inner(schema["items"])
            items = sequence(item, repeated(sequence(", ", item), max(least - 1, 0), schema.get("maxItems", 0) - 1))
            return sequence("[", items if least else optional(items), "]")
        if kind == "object" and (properties := self._properties(schema)):
            members = {key: sequence(f"{key!r}: ", inner(member)) for key, member in properties.items()}
            return sequence("{", _members(members, required_of(schema), text(", ")), "}")
        if kind in ("array", "object", None) and schema.keys() <= {"type", "description", "title", "default"}:
            return {"type": "grammar", "grammar": f"root ::= {kind or 'value'}{_PYTHON_VALUES}"}
        return None


def _with_required(schema: Any) -> Any:
    """Only for the whole schema of a value: beside a part of one, another part may declare the names."""
    if not (isinstance(schema, dict) and required_of(schema) and schema.keys().isdisjoint(_COMBINING)):
        return schema
    return {"additionalProperties": "properties" not in schema} | schema | {"properties": properties_of(schema)}


def _members(items: dict[str, Format], required: list[str], separator: Format) -> Format:
    """The items in their order, with a separator between those that are there. Each choice has another one first."""
    later = [sequence(separator, item) for item in items.values()]
    later = [item if key in required else optional(item) for key, item in zip(items, later, strict=True)]
    choices = []
    for index, (key, item) in enumerate(items.items()):
        choices.append(sequence(item, *later[index + 1 :]))
        if key in required:
            return one_of(choices)
    return one_of([*choices, text("")])
