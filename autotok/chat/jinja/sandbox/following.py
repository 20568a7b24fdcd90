"""Carries origins from the arguments of a filter, method or operator to its result.

The operation has already run on the real text. Each rule here only explains that result, and is checked against it.
A result that no rule explains is marked as unknown, so the caller's text never passes for the template's.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from markupsafe import Markup, escape

from autotok.chat.jinja.sandbox.budget import active_budget
from autotok.chat.jinja.sandbox.traced import cut, joined, origin_of, runs_of, stretches, traced
from autotok.chat.prompt import NO_MESSAGE, UNKNOWN, Provenance

Operation = Callable[..., Any]

_KEEP_THE_START = frozenset({"rstrip", "removesuffix"})
_KEEP_THE_END = frozenset({"lstrip", "removeprefix"})
_SPLITS = frozenset({"split", "rsplit", "splitlines", "partition", "rpartition"})
_PICK_AN_ITEM = frozenset({"attr", "max", "min", "random"})
_SLOT = "Zq7slot{}tols7qZ"  # letters and digits, which no escaping changes
_SLOTS = re.compile(_SLOT.format(r"(\d+)"))
_SAME_QUOTES = str.maketrans("'", '"')  # `repr` chooses its quotes by the text between them
_BRACKET = re.compile(r"[<\[]")
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: json.dumps(text)[1:-1],
    lambda text: text,
    lambda text: repr('"' + text)[2:-1],
    lambda text: repr('"' + text)[2:-1].replace("\\'", "'"),
    lambda text: str(escape(text)),
)


def follow(name: str, operation: Operation | None, result: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """`result`, which `operation(*args, **kwargs)` gave, with origins. Without `operation` it is not run again."""
    subject = args[0] if args else None
    if name in _SPLITS and isinstance(subject, str):
        return _split(name, subject, result, args[1] if len(args) > 1 else kwargs.get("sep"))
    if not isinstance(result, str) or name in _PICK_AN_ITEM or (result is subject and name != "replace"):
        return result
    if name in ("string", "tojson", "trim") and isinstance(subject, int | float):
        return traced(result, origin_of(subject)) if origin_of(subject) else result
    if isinstance(subject, str) and (start := _start_of_part(name, subject, result)) is not None:
        return _with_origin_of(cut(subject, start, start + len(result)), result)
    if name == "replace" and len(args) > 1 and isinstance(args[1], str) and result == subject and args[1] not in result:
        return _with_origin_of(subject, result)  # templates that escape text do this many times for each message
    texts: list[str] = []
    _collect([*args, *kwargs.values()], texts)
    if not any(map(origin_of, texts)):
        return result
    if name == "replace" and len(texts) == 3 and not origin_of(texts[2]) and not _BRACKET.search(texts[2]):
        texts = texts[:1]  # tidied text, such as other line ends, is still the message's
    if not (name == "tojson" and isinstance(subject, str)) and (source := _only_source(texts)):
        return traced(result, source)
    active_budget.get().step(len(texts))
    for explanation in _explanations(name, operation, result, args, kwargs) if operation else ():
        if explanation == result:
            return _with_origin_of(explanation, result)
    return traced(result, _common_source(texts))


def written(value: Any) -> str:
    """`str(value)`, with the origins of the strings inside it."""
    return follow("string", str, str(value), (value,), {})  # type: ignore[no-any-return]


def _with_origin_of(model: str, result: str) -> str:
    origin = origin_of(model)
    return traced(result, origin) if origin or origin_of(result) else result


def _start_of_part(name: str, whole: str, part: str) -> int | None:
    if name in _KEEP_THE_START or (name in ("safe", "string") and part == whole):
        return 0
    if name in _KEEP_THE_END:
        return len(whole) - len(part)
    return whole.find(part) if name in ("strip", "trim") else None


def _split(name: str, whole: str, pieces: Sequence[str], separator: Any) -> Sequence[str]:
    if not origin_of(whole):
        return pieces
    skip = len(separator) if isinstance(separator, str) and name.endswith("split") else 0
    parts, done = [], 0
    active_budget.get().step(len(pieces))
    for piece in pieces:
        start = whole.find(piece, done)
        parts.append(_with_origin_of(cut(whole, start, start + len(piece)), piece))
        done = start + len(piece) + skip
    return tuple(parts) if isinstance(pieces, tuple) else parts


def _collect(values: Collection[Any], texts: list[str]) -> None:
    """Every string inside the values, keys included."""
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif type(value) is dict:
            _collect(value, texts)
            _collect(value.values(), texts)
        elif type(value) is list or (value and isinstance(value, Collection) and not isinstance(value, range)):
            _collect(value, texts)


def _only_source(texts: list[str]) -> Provenance | None:
    source = origin_of(texts[0])
    for text in texts:
        if getattr(text, "_origin", None) is not source:
            return None
    return source if type(source) is Provenance else None


def _common_source(texts: list[str]) -> Provenance:
    """One message's, if the template added nothing that could be a marker. Otherwise unknown."""
    sources = [source for text in texts for _, _, source in runs_of(text)]
    own = "".join(piece for text in texts for piece, source in stretches(text) if source is None)
    mixed = any(type(origin_of(text)) is not Provenance and origin_of(text) for text in texts)
    if mixed or _BRACKET.search(own) or len({source.message for source in sources}) > 1:
        return Provenance(NO_MESSAGE, UNKNOWN)
    return sources[-1]


def _explanations(
    name: str, operation: Operation, result: str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Iterator[str | None]:
    subject = args[0]
    if name == "replace" and len(args) > 2 and all(isinstance(text, str) for text in args[:3]) and args[1]:
        count = args[3] if len(args) > 3 else kwargs.get("count")
        pieces = _split("split", subject, str.split(subject, args[1], -1 if count is None else count), args[1])
        yield _join([part for piece in pieces for part in (args[2], piece)][1:])
    try:
        yield _by_slots(operation, result, args, kwargs)
        if isinstance(subject, str) and not any(origin_of(text) for text in args[1:] if isinstance(text, str)):
            yield _respelled(subject, lambda piece: operation(piece, *args[1:], **kwargs))
            if name in ("capitalize", "title") and len(result) == len(subject):
                yield traced(result, origin_of(subject))
    except (TypeError, ValueError, LookupError):  # the operation does not take the stand-ins
        return


def _by_slots(operation: Operation, result: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str | None:
    """Run the operation with a stand-in for each traced string, and find the real strings where those went."""
    values: list[str] = []

    def stand_in(value: Any) -> Any:
        if isinstance(value, str) and origin_of(value):
            values.append(value)
            slot = _SLOT.format(len(values) - 1)
            return Markup(slot) if isinstance(value, Markup) else slot
        if type(value) is dict:
            return {stand_in(key): stand_in(item) for key, item in value.items()}
        return type(value)(map(stand_in, value)) if type(value) in (list, tuple) else value

    frame = _SLOTS.split(str.__str__(operation(*stand_in(tuple(args)), **stand_in(dict(kwargs)))))
    if len(frame) == 1:
        return None
    loose, pieces, done = result.translate(_SAME_QUOTES), [frame[0]], len(frame[0])
    for number, after in zip(frame[1::2], frame[2::2], strict=True):
        value = values[int(number)]
        for spell in _SPELLINGS:
            if loose.startswith((spell(str.__str__(value)) + after).translate(_SAME_QUOTES), done):
                pieces += _respelled(value, spell), after
                done += len(pieces[-2]) + len(after)
                break
        else:
            return None
    return joined(result, pieces) if "".join(pieces).translate(_SAME_QUOTES) == loose else None


def _respelled(text: str, spell: Callable[[str], str]) -> str:
    """The text with each stretch changed on its own."""
    return _join([traced(spell(piece), source) if source else spell(piece) for piece, source in stretches(text)])


def _join(pieces: list[str]) -> str:
    return joined("".join(pieces), pieces)
