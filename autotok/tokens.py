"""A token that is matched in the text before the model runs."""

from operator import attrgetter
from typing import Any, Self

from autotok.errors import InputTypeError

MAX_TOKEN_ID = 2**24 - 1  # tokenizers keeps a table as long as the largest id

_FIELDS = ("content", "single_word", "lstrip", "rstrip", "special", "normalized")
_values = attrgetter(*_FIELDS)
_FIELD_SET = frozenset(_FIELDS)


class AddedToken:
    """A token with the rules for finding it.

    `lstrip` and `rstrip` let it swallow the white space on that side. `single_word` keeps it from matching inside a
    word. `normalized` looks for it in the normalized text, and is the opposite of `special` unless given.
    """

    __slots__ = ("_normalized", "content", "lstrip", "rstrip", "single_word", "special")

    def __init__(
        self,
        content: str = "",
        single_word: bool = False,
        lstrip: bool = False,
        rstrip: bool = False,
        special: bool = False,
        normalized: bool | None = None,
    ) -> None:
        self.content = content
        self.single_word, self.lstrip, self.rstrip = single_word, lstrip, rstrip
        self.special, self._normalized = special, normalized

    @property
    def normalized(self) -> bool:
        """Whether the token is looked for in the normalized text, and not in the raw one."""
        return not self.special if self._normalized is None else self._normalized

    def __getstate__(self) -> dict[str, Any]:
        """The token as config files spell it."""
        return dict(zip(_FIELDS, _values(self), strict=True))

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.content, self.single_word, self.lstrip, self.rstrip, self.special, self._normalized)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AddedToken) and _values(self) == _values(other)

    def __hash__(self) -> int:
        return hash(self.content)

    def __str__(self) -> str:
        return self.content

    def __repr__(self) -> str:
        flags = ", ".join(f"{name}={getattr(self, name)}" for name in _FIELDS[1:])
        return f"AddedToken({self.content!r}, {flags})"


def token_fields(value: object) -> dict[str, Any]:
    """The fields of a string, a config's token object, or the AddedToken of any library."""
    fields: dict[str, Any]
    if isinstance(value, str):
        fields = {"content": value}
    elif isinstance(value, AddedToken):
        fields = dict(zip(_FIELDS, value.__reduce__()[1], strict=True))
    elif isinstance(value, dict):
        fields = value if value.keys() <= _FIELD_SET else {name: value[name] for name in _FIELDS if name in value}
    else:
        fields = {name: getattr(value, name) for name in _FIELDS if hasattr(value, name)}
    if not isinstance(fields.get("content"), str):
        raise InputTypeError(f"A token must be a string or an AddedToken, not {value!r}.")
    return fields


def as_token(value: object, **changes: Any) -> AddedToken:
    """A new AddedToken from anything that `token_fields` takes."""
    return AddedToken(**token_fields(value) | changes)
