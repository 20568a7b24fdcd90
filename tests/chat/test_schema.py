import enum
from collections.abc import Callable
from typing import Any, Literal

import pytest

from autotok.chat import get_json_schema
from autotok.errors import InputError


class Unit(enum.Enum):
    CELSIUS = "c"
    KELVIN = "k"


def tool(hint, docstring="Do.\n\nArgs:\n    x: Text."):
    def function(x): ...

    function.__doc__, function.__annotations__ = docstring, {"x": hint} if hint else {}
    return function


def test_whole_schema():
    def weather(self, city: str, unit: str = "c") -> float:
        """Look up the weather.

        Args:
            city: The city, for
                example: Oslo
            unit (str): The unit (choices: ["c", "f"])

        Returns:
            The temperature.

        Raises:
            KeyError: No such city.
        """

    assert get_json_schema(weather) == {
        "type": "function",
        "function": {
            "name": "weather",
            "description": "Look up the weather.",
            "parameters": {
                "type": "object",
                "properties": {
                    "city": {"type": "string", "description": "The city, for example: Oslo"},
                    "unit": {"type": "string", "enum": ["c", "f"], "description": "The unit"},
                },
                "required": ["city"],
            },
            "return": {"type": "number", "description": "The temperature."},
        },
    }


@pytest.mark.parametrize(
    ("hint", "schema"),
    [
        (Any, {}),
        (list, {"type": "array"}),
        (bool | None, {"type": "boolean", "nullable": True}),
        (str | int, {"type": ["integer", "string"]}),
        (list[int] | str, {"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"type": "string"}]}),
        (Literal["a", 1], {"type": ["string", "integer"], "enum": ["a", 1]}),
        (Unit, {"type": "string", "enum": ["c", "k"]}),
        (dict[str, float], {"type": "object", "additionalProperties": {"type": "number"}}),
        (tuple[int, str], {"type": "array", "prefixItems": [{"type": "integer"}, {"type": "string"}]}),
    ],
)
def test_type_hints(hint, schema):
    properties = get_json_schema(tool(hint))["function"]["parameters"]["properties"]
    assert properties == {"x": schema | {"description": "Text."}}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (tool(int, None), "no docstring"),
        (tool(None), "no type hint"),
        (tool(int, "Do."), "does not describe 'x'"),
        (tool(int, "Do.\nArgs:\n  x: (choices: a, b)"), "JSON list"),
        (tool("Missing"), "cannot be read"),
        (tool(tuple[int, ...]), "no JSON schema"),
        (tool(Callable[[], int]), "no JSON schema"),
        (tool(Literal[b"a"]), "JSON scalars"),
        (3, "named function"),
    ],
)
def test_undescribable(function, message):
    with pytest.raises(InputError, match=message):
        get_json_schema(function)
