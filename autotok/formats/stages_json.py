"""Checks the stages of tokenizer.json, and brings their older spellings to the present one."""

from typing import Any

from autotok.errors import FormatError, UnsupportedStageError
from autotok.files.source import REPLACE_IT
from autotok.pipeline.stages import FIELDS, SEQUENCE_KEYS, Stage
from autotok.pipeline.template import Slot, SpecialTokenTemplate
from autotok.tokens import MAX_TOKEN_ID

_CHOICES = {
    "behavior": ("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"),
    "prepend_scheme": ("always", "first", "never"),
}
_PATTERNS = ([("String", str)], [("Regex", str)])


def unsupported(file: str, what: str) -> UnsupportedStageError:
    return UnsupportedStageError(
        file, f"{what} is not supported", "Upgrade autotok, or export the tokenizer without it."
    )


def read_stages(kind: str, value: Any, file: str) -> list[Stage]:
    """A flat list of complete stages."""
    if value is None:
        return []
    if not isinstance(value, dict):
        raise FormatError(file, f"{kind}: expected an object or null, found {value!r:.60}", REPLACE_IT)
    name = value.get("type")
    if name is None:  # the oldest files leave it out
        name = next((name for name, fields in FIELDS[kind].items() if fields and set(fields) == set(value)), None)
        name = name or ("Sequence" if SEQUENCE_KEYS[kind] in value else None)
    if name == "Sequence":
        parts = checked_fields(f"{kind} Sequence", {SEQUENCE_KEYS[kind]: list}, value, file)[SEQUENCE_KEYS[kind]]
        return [stage for part in parts for stage in read_stages(kind, part, file)]
    if not isinstance(name, str) or name not in FIELDS[kind]:
        raise unsupported(file, f"the {kind} {name!r}")
    if name == "Precompiled" and not value.get("precompiled_charsmap"):
        return []
    if name == "Metaspace" and value.get("add_prefix_space") is False:
        value = value | {"prepend_scheme": "never"}
    return [{"type": name} | checked_fields(f"{kind} {name}", FIELDS[kind][name], value, file)]


def checked_fields(where: str, fields: dict[str, Any], given: dict[str, Any], file: str) -> dict[str, Any]:
    """Each of `fields`, from `given` or by default."""
    found = {}
    for field, default in fields.items():
        value = default if given.get(field) is None else given[field]
        if type(value) is type(default) is bool:  # the flags of thousands of added tokens
            found[field] = value
            continue
        if expected := _expectation(field, default, value):
            shown = "nothing" if value is default else f"{value!r:.60}"
            raise FormatError(file, f"{where}: {field}: expected {expected}, found {shown}", REPLACE_IT)
        found[field] = value
    return found


def _expectation(field: str, default: object, value: Any) -> str | None:
    """What `value` should have been, if it is wrong."""
    kind = default if isinstance(default, type) else type(default)
    if default is None:
        kind = {"strip_accents": bool, "unk_id": int, "dropout": type(value)}.get(field, str)
    found: object = type(value)
    if value is not None and found is not kind:
        return {bool: "true or false", int: "a whole number", str: "a string", list: "a list"}.get(kind, "an object")
    if field in _CHOICES and value not in _CHOICES[field]:
        return "one of " + ", ".join(_CHOICES[field])
    if field == "pattern" and kind is dict and [(key, type(text)) for key, text in value.items()] not in _PATTERNS:
        return 'an object with a "String" or a "Regex"'
    if field in ("replacement", "delimiter") and len(value) != 1:
        return "one character"
    if type(value) is int and value < (field == "length"):
        return "a larger number"
    return None


def read_template(processors: list[Stage], file: str) -> SpecialTokenTemplate:
    adding = [stage for stage in processors if stage["type"] != "ByteLevel"]
    if not adding:
        return SpecialTokenTemplate()
    if len(adding) > 1:
        raise unsupported(file, "a post_processor with more than one template")
    stage = adding[0]
    try:
        if stage["type"] == "TemplateProcessing":
            template = SpecialTokenTemplate(_slots(stage["single"], stage, "A"), _slots(stage["pair"], stage, "AB"))
        else:
            pair = "cls A sep B:1 sep:1" if stage["type"] == "BertProcessing" else "cls A sep sep B sep"
            template = SpecialTokenTemplate.parse("cls A sep", pair, lambda name: stage[name][1])
        for slot in (*template.single, *template.pair):
            numbers = (slot.type_id,) if slot.text is not None else (slot.type_id, slot.token_id)
            if not all(type(number) is int and 0 <= number <= MAX_TOKEN_ID for number in numbers):
                raise ValueError(f"an id is not a whole number from 0 to {MAX_TOKEN_ID:,}")
    except (LookupError, TypeError, ValueError) as error:
        cause = f"the post_processor's template is incomplete ({type(error).__name__}: {error})"
        raise FormatError(file, cause, REPLACE_IT) from None
    return template


def _slots(pieces: list[Any], stage: Stage, texts: str) -> tuple[Slot, ...]:
    slots = []
    for piece in pieces:
        if "Sequence" in piece:
            slots.append(Slot(list(texts).index(piece["Sequence"]["id"]), -1, piece["Sequence"]["type_id"]))
        else:
            token = piece["SpecialToken"]
            slots += [Slot(None, id_, token["type_id"]) for id_ in stage["special_tokens"][token["id"]]["ids"]]
    return tuple(slots)
